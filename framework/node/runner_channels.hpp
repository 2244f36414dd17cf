// What an agent shares with its keepers and their runners.
#pragma once

#include <gruppetto/detail/gauge.hpp>

#include <array>
#include <atomic>
#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "node/shared_memory.hpp"
#include "wire/protocol.hpp"

namespace gruppetto {

// A place in the node's arena.
struct Extent {
    std::size_t offset = 0;
    std::size_t size = 0;

    std::string_view in(const char* arena) const { return {arena + offset, size}; }
    void fields(auto& visit) { visit(offset, size); }
};

// What came of `--inject slowcpu`, if it fell short.
struct SlowCpuOutcome {
    int error = 0;  // as errno
    double factor_reached = unknown;
};

struct ControlBlock {
    detail::Gauge gauge;
    BellState to_runner;
    std::atomic<bool> has_news{false};  // for the agent, whose bell has rung
    Probe probe;
    std::atomic<bool> has_probe{false};  // that the agent has not sent yet
    SlowCpuOutcome slow_cpu_outcome;     // written before the first probe

    // The agent's word to the keeper: a task runs, and may until then.
    std::atomic<bool> busy{false};
    std::atomic<Seconds> lease_until{0};
    std::atomic<bool> being_stopped{false};  // the keeper has signalled the task

    // The low half counts the batch's tasks that have started, the high half is how many may. Being
    // one word lets the agent cut a batch short without racing the runner.
    std::atomic<std::uint64_t> cursor{0};
    std::atomic<std::uint64_t> finished{0};  // their results are in the result buffer
    Extent request;              // a KernelRequest, written before the runner's bell rings
    std::size_t arena_size = 0;  // likewise
    std::atomic<double> earlier_progress{0};  // of the batch's finished tasks
    std::atomic<Seconds> cpu_at_start{0};     // the runner's total when it took the batch
    std::atomic<Seconds> cpu_at_end{0};
    std::atomic<bool> runner_ready{false};
    std::atomic<bool> batch_over{false};
    std::atomic<bool> threw{false};  // its message and its payload follow the results
    std::atomic<int> folder_error{
        0};  // the errno value of the farm's trouble with the task's folder
    // The batch's tasks that have a folder, in order. The batch ends early when this is full.
    std::array<std::atomic<TaskNumber>, 256> folders{};
    std::atomic<std::size_t> folder_count{0};
    std::atomic<bool> kernels_print{false};

    std::atomic<bool> checkpoints{false};        // the task has offered its state
    std::atomic<std::uint32_t> restart_sets{0};  // whole ones, that a command has written
    std::atomic<bool> state_asked_for{false};
    std::atomic<bool> state_ready{false};  // the runner waits until the agent clears this
    std::atomic<std::uint64_t> state_size{0};
    std::atomic<Seconds> saving_cost{0};

    static constexpr std::uint64_t started_in(std::uint64_t cursor) { return cursor & 0xFFFFFFFFU; }
    static constexpr std::uint64_t limit_in(std::uint64_t cursor) { return cursor >> 32U; }
    static constexpr std::uint64_t cursor_of(std::uint64_t started, std::uint64_t limit) {
        return limit << 32U | started;
    }
};

// For the whole node: the agent makes them, and every runner has them.
struct NodeChannels {
    NodeChannels() : to_agent(bell_state.get()) {}
    // From what keepers_ends() has named.
    explicit NodeChannels(std::span<Fd> ends)
        : bell_state(std::move(ends[0])),
          to_agent(bell_state.get(), std::move(ends[1])),
          arena(std::move(ends[2])) {}

    std::array<int, 3> keepers_ends() const { return {bell_state.fd(), to_agent.fd(), arena.fd()}; }

    SharedObject<BellState> bell_state;
    Bell to_agent;
    SharedBuffer arena;
};

// For one worker. The agent makes them, and its keeper gets their descriptors.
class RunnerChannels {
    SharedObject<ControlBlock> control_memory_;

public:
    static constexpr std::size_t descriptors = 6;

    explicit RunnerChannels(NodeChannels& of_node);
    // From what keepers_ends() has named.
    RunnerChannels(NodeChannels& of_node, std::span<Fd> ends);

    std::vector<int> keepers_ends() const;
    // Closes those that only the keeper needs, once it has them.
    void close_keepers_ends();

    void tell_agent() const {
        control.has_news = true;
        node.to_agent.ring();
    }
    bool take_news() const { return control.has_news && control.has_news.exchange(false); }

    NodeChannels& node;
    ControlBlock& control = control_memory_.get();
    SharedBuffer results;
    SharedBuffer state;
    Bell to_runner;
    // Pipes, not files: `> /dev/stderr` would truncate a file, and a pipe makes a flood wait.
    Pipe out;
    Pipe err;
};

// Enough for an agent with so many workers.
constexpr std::uint64_t descriptors_for_workers(std::uint64_t workers) {
    return 128 + RunnerChannels::descriptors * workers;
}

// What a runner needs for a batch of kernels.
struct KernelRequest {
    struct Argument {
        std::uint64_t version = 0;
        Extent bytes;

        void fields(auto& visit) { visit(version, bytes); }
    };

    Assign assign;
    AttemptFolder folder;
    Extent inputs;
    Extent state;  // if the attempt continues
    std::vector<Argument> shared{};
    std::vector<std::uint64_t>
        forgotten{};  // versions that the runner has had, and the node no more

    void fields(auto& visit) { visit(assign, folder, inputs, state, shared, forgotten); }
};

}  // namespace gruppetto
