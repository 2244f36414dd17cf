// The truth of a simulated run. The cores learn of it only through their messages.
// Times are true times, which the master's clock shows until the first Pause.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/policy.hpp"
#include "sim/workload.hpp"
#include "tasks/task_table.hpp"

namespace gruppetto::sim {

// One task, started on one worker.
struct Execution {
    TaskNumber task = 0;
    std::uint32_t number = 0;  // of the attempt, from 1
    WorkerId worker{};
    AttemptId attempt{};
    Seconds start = 0;
    Seconds due = never;    // its end if it is left alone; not yet known to Scenario::behaviour
    double from_share = 0;  // of its work, which a checkpoint holds
    FolderOwner folder{};
    Grant grant{};
};

struct Behaviour {
    Seconds work = 1;         // its duration at speed 1
    double points = 0;        // the total of its progress; 0 if it reports none
    double steps = 1000;      // in which its progress moves
    double hangs_at = never;  // the share of its work after which it stands still
    bool fails = false;       // when its work is done
    double cpu_share = 1;     // of a core that it has to itself
    // The shares of its work at which equal parts of its progress end, but for the last part.
    std::vector<double> part_ends{};
    bool parts_are_phases = false;  // which the task declares
    double checkpoints = 0;         // at which it offers its state, evenly over its work
    Seconds saving_cost = 0;        // of carrying its state one way; going on from it costs two
    bool has_folder = false;
    ResourceUse resources{};
    bool kills_worker = false;  // as it starts
    bool kills_node = false;    // likewise
};

// From this time on the worker runs at only this share of its speed.
struct Load {
    Seconds from = 0;
    double share = 1;
};

// Loads that repeat for ever.
struct LoadCycle {
    std::vector<Load> loads;  // in order of time, the first from 0
    Seconds period = 1;
};

// It lasts at most to the end of the session in which it begins.
struct Outage {
    enum class Kind : std::uint8_t {
        freeze,  // its tasks go on while the lease lasts
        cut,     // messages wait until the node's link is back
        death,
    };
    Kind kind{};
    Seconds from = 0;
    Seconds until = never;
};

struct WorkerModel {
    std::string host = "host";
    double speed = 1;  // of its hardware, which no CPU share betrays
    // Three ways to be slow, each in order of time.
    std::vector<Load> loads{};      // its tasks are denied the CPU
    std::vector<Load> cpu_loads{};  // its processor is slower, which the probe sees
    std::vector<Load>
        io_loads{};  // its tasks wait, as for a slow mount; only their length shows it
    std::vector<Outage> outages{};  // in order of time
    Seconds broken_from = never;    // every task that it starts from then on fails at once
    Seconds runner_start = 0;       // also after each kill
    Seconds runner_stop = 0;        // from a cancellation to the task's end
    std::vector<std::shared_ptr<const LoadCycle>> cycles{};  // their shares multiply the loads'
    std::shared_ptr<const LoadCycle> host_load{};  // the one among them that strangers cause
};

// An agent with the next `workers` workers, which are on one host. The outages of an only worker
// are its agent's, as under plain mpirun.
struct NodeModel {
    std::uint32_t workers = 1;
    std::vector<Outage> outages{};  // of the agent, and so of all its workers
    Seconds clock_offset = 0;       // at most about 1e6
    double clock_rate = 1;
    Seconds joins_after = 0;  // the start of each session
    // These two count from its enrolment.
    Seconds time_limit = never;
    Seconds drains_after = never;
    Seconds restarts_after = never;  // the end of its agent
    Seconds finds_new_master_after = 0;
    std::string processor{};
    // For tasks with shapes. It has a CPU for each worker.
    std::uint32_t gpus = 0;
    std::uint64_t memory = unknown_memory;
};

struct NetworkModel {
    Seconds delay = 50e-6;
    double late_share = 0;  // of the messages, which are held up for up to `latest`
    Seconds latest = 0;
    Seconds punctual_from = never;
};

// Ends a session. The next resumes from what was recorded.
struct Interruption {
    enum class Kind : std::uint8_t {
        crash,     // every process is killed
        stop,      // as on SIGTERM
        drain,     // as on SIGUSR1
        deadline,  // a stop that the master knows of from the session's start
        // With these two the nodes live on, as in a campaign.
        master_dies,
        master_hands_over,
    };
    Kind kind{};
    Seconds at = 0;

    bool spares_nodes() const { return kind >= Kind::master_dies; }
};

// Every process is stopped and continued. No true time passes, but all clocks jump.
struct Pause {
    Seconds at = 0;
    Seconds length = 0;
};

// A task that is submitted alone, while other work runs. Its times count from each session's start.
struct Future {
    Work work;
    Seconds submitted_after = 0;
    Seconds cancelled_after = never;
    bool awaited = true;  // so its caller is soon told of a failure
};

struct Scenario {
    std::uint64_t seed = 1;
    FarmSettings settings;
    std::string policy = "iqr";
    std::function<std::unique_ptr<Policy>()> unlisted_policy{};  // takes its place, in experiments
    bool sends_host_loads = false;

    // Each job is submitted when the one before it is settled.
    std::vector<std::vector<Work>> jobs;
    std::vector<Future> futures;
    // If tasks have attributes: those of task 1, 2, ... There is then one job, and no future.
    std::shared_ptr<const TaskTable> table{};
    Seconds commit_delay = 0.0005;  // from a result to the release of its children
    // Must depend on nothing but its argument; see Draws.
    std::function<Behaviour(const Execution&)> behaviour;

    std::vector<WorkerModel> workers;  // worker 1 first
    std::vector<NodeModel> nodes;      // workers beyond theirs are each a node of their own
    NetworkModel network;
    std::vector<Outage> master_freezes;       // in order of time
    std::vector<Pause> pauses;                // in order of time
    std::vector<Interruption> interruptions;  // in order of time
    std::uint32_t most_sessions = 1;          // more need an Observer that keeps a journal
    Seconds between_sessions = 1;
    Seconds horizon = 1e6;  // a run that lasts longer is given up

    bool is_campaign() const {
        return std::ranges::any_of(interruptions, &Interruption::spares_nodes);
    }
};

inline Seconds time_of_death(const std::vector<Outage>& outages) {
    Seconds time = never;
    for (const Outage& outage : outages) {
        if (outage.kind == Outage::Kind::death) time = std::min(time, outage.from);
    }
    return time;
}

// The first moment from `time` on that no outage of this kind covers.
inline Seconds first_time_without(Outage::Kind kind, const std::vector<Outage>& outages,
                                  Seconds time) {
    for (const Outage& outage : outages) {
        if (outage.kind == kind && outage.from <= time && time < outage.until) time = outage.until;
    }
    return time;
}

}  // namespace gruppetto::sim
