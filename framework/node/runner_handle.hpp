// The agent's handle on the process that runs its tasks, for kernels and for commands.
#pragma once

#include <memory>

#include "core/worker_core.hpp"
#include "node/keeper.hpp"
#include "node/shared_store.hpp"
#include "probes/process_census.hpp"
#include "probes/usage_meter.hpp"

namespace gruppetto {

// A batch with all that it needs. Later batches may come with other shared arguments.
struct HeldBatch {
    Assign assign;
    AttemptFolder folder{};
    Stored inputs{};
    Stored state{};  // if it continues
    std::vector<SharedValue> shared{};
};

struct RunnerParts {
    Keeper& keeper;
    Arena& arena;
    ProcessCensus& processes;
};

class RunnerHandle {
public:
    explicit RunnerHandle(const RunnerParts& parts) : parts_(parts) {
        parts.processes.watch(parts.keeper.pid());
    }
    virtual ~RunnerHandle() = default;

    virtual bool ready() const = 0;
    // As WorkerDriver's.
    virtual bool prepare_for(const Grant& /*grant*/) { return true; }
    // `batch` stays until it has ended.
    virtual void start(const HeldBatch& batch) = 0;
    // Call often: it also notes when progress moves.
    virtual std::optional<BatchEnd> poll() = 0;
    virtual Observation observe() = 0;
    virtual std::uint64_t trim() = 0;
    virtual void stop() = 0;

    struct State {
        Saved saved;
        std::string_view bytes;  // valid until the next call of any kind
        bool halted = false;
    };
    virtual void ask_for_state(bool halt) = 0;
    // The state that was asked for, once the task has it. Call go_on() after passing it on.
    virtual std::optional<State> take_state() = 0;
    virtual void go_on() {}

    // The position in the batch of the task that is writing output.
    virtual std::uint64_t position() const = 0;
    // Adds the results of the next tasks that ended, or the cause of a failure. Valid until the
    // next call of any kind.
    virtual void complete(Completion& completion) = 0;

    // By the task's reads and writes, as of the latest observe().
    double bytes_moved() const { return meter_.bytes_moved(); }

    // What the user should know.
    std::vector<Notice> take_notices() { return std::exchange(notices_, {}); }
    // Why the batch that has just ended as stopped could not run, if the farm is to blame.
    std::optional<Hindrance> take_hindrance() { return std::exchange(hindrance_, {}); }

protected:
    // An estimate for a network, as no agent can measure it.
    static Seconds time_to_carry(std::size_t bytes) { return static_cast<double>(bytes) / 200e6; }

    // Fills in `usage`, and returns the CPU time of all the processes that the task has now.
    Seconds measure(Usage& usage);
    // Its tasks are not held to the CPUs to which the launcher has bound the agent.
    void note_own_binding() { has_own_binding_ = true; }
    UsageMeter& meter() { return meter_; }
    Arena& arena() const { return parts_.arena; }
    // As they are at this moment.
    const std::vector<ProcessInfo>& processes() const;
    void hinder(Hindrance hindrance) { hindrance_ = std::move(hindrance); }

    Keeper& keeper() const { return parts_.keeper; }
    void notice(Notice notice) { notices_.push_back(std::move(notice)); }

private:
    RunnerParts parts_;
    UsageMeter meter_;
    std::vector<Notice> notices_;
    std::optional<Hindrance> hindrance_;
    unsigned most_threads_seen_ = 1;
    bool has_own_binding_ = false;
};

std::unique_ptr<RunnerHandle> make_kernel_runner(const RunnerParts& parts,
                                                 const WorkerSetup& setup);
std::unique_ptr<RunnerHandle> make_command_runner(const RunnerParts& parts,
                                                  const WorkerSetup& setup);

struct ProgressLine {
    double done = 0;
    double total = 0;
    Phase phase{};
};

// The last whole line of the form `0.4`, `40/100` or `40%`, perhaps after `phase 2/3`.
std::optional<ProgressLine> parse_progress(std::string_view text);

}  // namespace gruppetto
