// Every message between the master and an agent. Both must run the same build, which Hello checks.
// Views point into the message that was decoded.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "model/host_reading.hpp"
#include "model/injection.hpp"
#include "model/messages.hpp"
#include "model/output_extent.hpp"
#include "model/process_identity.hpp"
#include "model/topology.hpp"
#include "wire/channel.hpp"

namespace gruppetto {

// A process stuck in the kernel, on a dead file server say, must not hold up its worker.
constexpr Seconds time_for_task_to_die = 5;
// From an agent's dismissal to the end of its keepers.
constexpr Seconds longest_keeper_exit = time_for_task_to_die + 1;

// What an attempt has in the run's folder.
struct AttemptFolder {
    FolderOwner owner;                   // itself, unless it goes on in an earlier attempt's folder
    bool has_files = false;              // in that folder already
    std::vector<OutputExtent> output{};  // that is stored, though no journal entry names it yet

    void fields(auto& visit) { visit(owner, has_files, output); }
};

// From an agent.

// How long a guest stays. A guest is a node that has joined a run, and may leave before its end.
struct Plans {
    enum class Wish : std::uint8_t { stay, drain, stop };

    Seconds time_left = never;  // for tasks
    Wish wish = Wish::stay;
    bool for_party = false;  // it holds for all that were started together

    bool operator==(const Plans&) const = default;
    void fields(auto& visit) { visit(time_left, wish, for_party); }
};

// Who a node is, whichever agent speaks for it.
struct NodeIdentity {
    std::uint64_t token = 0;  // drawn at random
    std::uint64_t party = 0;  // the same for nodes that were started together; 0 under MPI
    std::uint32_t place = 0;  // among those, from 1
    bool is_guest = false;
    std::uint32_t workers = 0;  // that a guest offers
    std::string slurm_job{};

    void fields(auto& visit) { visit(token, party, place, is_guest, workers, slurm_job); }
};

struct KeptAttempt {
    HeldAttempt held;
    AttemptFolder folder;

    void fields(auto& visit) { visit(held, folder); }
};

// What a node was, when it last had a master.
struct NodePast {
    std::uint32_t session = 0;  // 0 if it never had one
    std::string campaign{};
    WorkerRange workers{};
    bool agent_was_killed = false;
    // Only if this is still the same agent.
    bool goes_on = false;
    Seconds lease_left = 0;
    std::vector<KeptAttempt> attempts{};

    void fields(auto& visit) {
        visit(session, campaign, workers, agent_was_killed, goes_on, lease_left, attempts);
    }
};

struct Hello {
    std::uint64_t build = 0;
    std::string host;
    Topology topology;
    ProcessIdentity process;
    NodeIdentity node{};
    Plans plans{};
    NodePast past{};

    void fields(auto& visit) { visit(build, host, topology, process, node, plans, past); }
};

struct FromWorker {
    WorkerId worker{};
    ToMaster message;

    void fields(auto& visit) { visit(worker, message); }
};

// Comes before the Completion that ends its task.
struct Output {
    AttemptId attempt{};
    TaskNumber task = 0;
    Stream stream{};
    std::string_view bytes;
    bool is_early = false;  // its task is still running

    void fields(auto& visit) { visit(attempt, task, stream, bytes, is_early); }
};

// An Ended, with what the core does not need.
struct Completion {
    WorkerId worker{};
    Ended ended;
    std::string_view results{};         // or the payload of a KernelFailure
    std::string cause{};                // of a failure
    std::vector<TaskNumber> folders{};  // the tasks that have one
    std::int32_t status = 0;            // of a failed process, as wait() gives it

    void fields(auto& visit) { visit(worker, ended, results, cause, folders, status); }
};

// A Saved, with the state.
struct SavedState {
    WorkerId worker{};
    Saved saved;
    std::string_view state;

    void fields(auto& visit) { visit(worker, saved, state); }
};

// For the user. Each topic is shown once a run.
struct Notice {
    std::string topic;
    std::string text;

    void fields(auto& visit) { visit(topic, text); }
};

// Trouble of the farm's own, such as a full disk, that kept a task from running. It comes before
// the task's Completion, which costs no retry.
struct Hindrance {
    std::string cause;
    bool stops_run = false;  // as no other worker would fare better
    WorkerId worker{};

    void fields(auto& visit) { visit(cause, stops_run, worker); }
};

// The agent has heard its dismissal, and is ending its keepers.
struct Leaving {};

// Its keepers and their tasks are gone.
struct Goodbye {};

// Slurm's SIGUSR1 reaches job steps, and under mpirun the master is in none.
struct DrainWanted {};

// From the one agent of each host that watches it.
struct HostNews {
    HostReading reading;
    bool is_last = false;

    void fields(auto& visit) { visit(reading, is_last); }
};

// The answer to SendOutput, which follows the Output.
struct OutputFetched {
    WorkerId worker{};

    void fields(auto& visit) { visit(worker); }
};

using AgentMessage =
    std::variant<Hello, Heartbeat, FromWorker, Output, Completion, SavedState, Notice, Hindrance,
                 HostNews, DrainWanted, Leaving, Goodbye, Plans, OutputFetched>;

// Whether it says something about an attempt that a later master would need to hear too.
inline bool is_answer(const AgentMessage& message) {
    if (const auto* event = std::get_if<FromWorker>(&message))
        return std::holds_alternative<Returned>(event->message);
    return std::holds_alternative<Completion>(message) || std::holds_alternative<Output>(message) ||
           std::holds_alternative<SavedState>(message);
}

// From the master.

// What is the same for every worker of a run.
struct RunSettings {
    Timing timing;
    bool kernels = false;
    bool long_probe = false;  // each worker's first probe is a long one
    std::string run_folder;
    std::string workdir;
    std::vector<std::string> environment;
    std::string progress_regex;
    double progress_total = 0;
    ProcessIdentity master;
    std::uint32_t session = 0;
    std::string campaign{};  // if there is one, agents keep their answers until they are Confirmed
    std::string preamble{};  // for an interpreter's runners

    void fields(auto& visit) {
        visit(timing, kernels, long_probe, run_folder, workdir, environment, progress_regex,
              progress_total, master, session, campaign, preamble);
    }
};

// The answer to Hello.
struct Welcome {
    RunSettings run;
    WorkerRange workers;        // none for an agent that is to take no tasks
    std::vector<Share> shares;  // one for each
    std::vector<Injection> injections;
    double agents_per_cpu = 1;  // on the host
    double workers_per_cpu = 1;

    void fields(auto& visit) {
        visit(run, workers, shares, injections, agents_per_cpu, workers_per_cpu);
    }
};

struct ForWorker {
    WorkerId worker{};
    ToWorker message;

    void fields(auto& visit) { visit(worker, message); }
};

// Of a shared argument, which the node keeps for the batches of all its workers. Pieces come in
// order.
struct SharedPiece {
    std::uint64_t key = 0;
    std::uint64_t size = 0;  // of the whole
    std::uint64_t offset = 0;
    Remainder bytes{};

    void fields(auto& visit) { visit(key, size, offset, bytes); }
};

struct ForgetShared {
    std::uint64_t key = 0;

    void fields(auto& visit) { visit(key); }
};

// The checkpoint from which the Batch that follows goes on.
struct StartingState {
    Remainder bytes{};

    void fields(auto& visit) { visit(bytes); }
};

// An Assign, with its inputs. A command that has attributes is followed by its CommandSetting.
struct Batch {
    WorkerId worker{};
    Assign assign;
    AttemptFolder folder;
    std::vector<std::uint64_t> shared{};  // the keys of its shared arguments
    Remainder inputs{};

    void fields(auto& visit) { visit(worker, assign, folder, shared, inputs); }
};

// Begin to send HostNews, or send the last.
struct WatchHost {
    bool goes_on = true;

    void fields(auto& visit) { visit(goes_on); }
};

// So many more of the agent's answers are in the journal.
struct Confirmed {
    struct Piece {
        AttemptId attempt{};
        OutputExtent extent;

        void fields(auto& visit) { visit(attempt, extent); }
    };

    std::uint64_t answers = 0;
    std::vector<Piece> output{};  // where their output was stored

    void fields(auto& visit) { visit(answers, output); }
};

// The attempts in the agent's Hello are open again, so it can go on answering for them.
struct GoOn {};

// End the keepers and say Goodbye.
struct Dismiss {
    enum class Why : std::uint8_t {
        run_has_ended,
        idle,
        its_own_plans,
        refused,
        start_over,  // this master has no use for what the agent holds, but would take a new one
    };

    Why why = Why::run_has_ended;
    std::string words{};  // for the user
    bool run_made_progress = false;

    void fields(auto& visit) { visit(why, words, run_made_progress); }
};

// MPI_Finalize waits for every rank, so it is called only if every agent said Goodbye.
struct Release {
    bool finalize = false;

    void fields(auto& visit) { visit(finalize); }
};

// Send what the worker's task has printed so far.
struct SendOutput {
    WorkerId worker{};

    void fields(auto& visit) { visit(worker); }
};

using MasterMessage =
    std::variant<Welcome, Leases, ForWorker, SharedPiece, ForgetShared, StartingState, Batch,
                 WatchHost, Dismiss, Release, Confirmed, GoOn, SendOutput>;

}  // namespace gruppetto
