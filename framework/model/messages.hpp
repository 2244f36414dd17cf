// What the master's core and a node's tell each other. Inputs, results and output travel
// beside these and are the drivers' business.
//
// An attempt is a range of tasks. The worker answers for each of them once: `Ended` takes tasks off
// the range's front, `Returned` off its back. Heartbeat and Leases may overtake the others.
#pragma once

#include <algorithm>
#include <cmath>
#include <variant>
#include <vector>

#include "base/seconds.hpp"
#include "model/ids.hpp"
#include "model/resources.hpp"
#include "model/usage.hpp"

namespace gruppetto {

struct Timing {
    Seconds report_period = 0.1;     // between an agent's looks at a young task
    Seconds heartbeat_period = 0.1;  // between the messages that carry those reports
    Seconds lost_after = 10;         // the least silence after which a node is given up
    Seconds timeout = never;         // per attempt of a task
    Seconds probe_period = 0.5;      // between the probes of a worker that has a CPU to itself

    // Spaces heartbeats so that one master can take them all. Agents measure as often as before.
    void scale_to(std::size_t nodes, std::size_t workers) {
        constexpr double heartbeats_per_second = 2000;
        constexpr double reports_per_second = 256'000;
        constexpr double heartbeats_to_loss = 10;
        constexpr double reports_per_probe = 5;
        constexpr double probes_per_second = 2000;
        heartbeat_period =
            std::max({report_period, static_cast<double>(nodes) / heartbeats_per_second,
                      static_cast<double>(workers) / reports_per_second});
        lost_after = std::max(lost_after, heartbeats_to_loss * heartbeat_period);
        probe_period = std::max(reports_per_probe * report_period,
                                static_cast<double>(workers) / probes_per_second);
    }

    // A node with old tasks gets longer leases, but they hold only for attempts of this age.
    Seconds long_lease_age() const { return 10 * lost_after; }

    void fields(auto& visit) {
        visit(report_period, heartbeat_period, lost_after, timeout, probe_period);
    }
};

enum class Measure : std::uint8_t { none, points, cpu_share };

struct Speed {
    Measure measure = Measure::none;
    double im = unknown;  // Im, the instrumented speed: progress a second, or a share of a CPU
    // With a share of a CPU: the share of the time in which the task was not denied one. A task
    // that waits for its input uses little CPU, but is not hindered.
    double unhindered = unknown;

    // What workers are compared by; may be unknown.
    double level() const { return measure == Measure::cpu_share ? unhindered : im; }

    void fields(auto& visit) { visit(measure, im, unhindered); }
};

struct Assign {
    AttemptId attempt{};
    TaskRange tasks;
    StepId step{};
    std::uint32_t number = 0;  // 1 for the tasks' first attempt
    bool continues = false;    // from the task's latest checkpoint

    Seconds timeout = unknown;  // in place of the run's
    Grant grant{};
    std::vector<std::uint64_t> seeds{};  // one a task, with --seed; the driver fills them in

    std::uint64_t seed_at(std::uint64_t index) const {
        return index < seeds.size() ? seeds[index] : seed_of(tasks.first + index);
    }
    void fields(auto& visit) {
        visit(attempt, tasks, step, number, continues, timeout, grant, seeds);
    }
};

struct Cancel {
    AttemptId attempt{};

    void fields(auto& visit) { visit(attempt); }
};

// Give back every task that has not started.
struct Recall {};

// The right to run tasks. It counts from the stamp of the node's own heartbeat, so clocks need not
// agree and a late answer grants nothing.
struct Lease {
    Seconds until = 0;
    AttemptId void_before{};  // earlier attempts were given to others

    Seconds young_until = never;  // for an attempt that is younger than Timing::long_lease_age()

    void fields(auto& visit) { visit(until, void_before, young_until); }
};

// The answer to a heartbeat.
struct Leases {
    struct OfWorker {
        WorkerId worker{};
        Lease lease;

        void fields(auto& visit) { visit(worker, lease); }
    };

    Lease of_node;
    std::vector<OfWorker> own{};  // of workers that have been missing, in order

    void fields(auto& visit) { visit(of_node, own); }
};

// Send the task's state at its next checkpoint.
struct Save {
    AttemptId attempt{};
    bool halt = false;         // and end the attempt there
    Seconds patience = never;  // after which it is ended without one

    void fields(auto& visit) { visit(attempt, halt, patience); }
};

using ToWorker = std::variant<Assign, Cancel, Recall, Save>;

// False while the runner starts up.
struct Availability {
    bool ready = false;

    void fields(auto& visit) { visit(ready); }
};

// How often a fixed piece of work ran on a worker's CPUs, for each second of CPU time.
struct Probe {
    static constexpr Seconds first_length = 0.002;
    static constexpr Seconds later_length = 0.0006;
    static constexpr Seconds long_length = 0.12;  // of the first, if the policy asks for that

    double cpu = unknown;           // steps of arithmetic
    double memory = unknown;        // bytes
    double cpu_share = unknown;     // that it got; only a long probe can tell
    double cycles = unknown;        // of the clock, where the kernel counts them
    double instructions = unknown;  // retired, likewise

    // The share of a CPU counts where it is known.
    double cpu_score() const { return cpu * std::fmin(cpu_share, 1); }
    double memory_score() const { return memory * std::fmin(cpu_share, 1); }

    void fields(auto& visit) { visit(cpu, memory, cpu_share, cycles, instructions); }
};

// Where a task is among the phases that it declares. Its progress counts within the phase.
struct Phase {
    std::uint32_t index = 0;  // from 0
    std::uint32_t count = 1;

    // As a task says it, from 1. Nonsense is no phase.
    static Phase numbered(std::uint64_t number, std::uint64_t count) {
        if (number < 1 || number > count || count > 0xFFFF) return {};
        return {static_cast<std::uint32_t>(number - 1), static_cast<std::uint32_t>(count)};
    }

    void fields(auto& visit) { visit(index, count); }
};

// About a task that has outlived a report period. Its attempt is a range of one by then.
struct Report {
    AttemptId attempt{};
    Seconds age = 0;
    double done = 0;
    double total = 0;         // 0 where the task names none
    bool has_points = false;  // whether it has reported any progress
    Seconds still = 0;        // since its progress last moved
    Seconds longest_gap = 0;  // between two earlier moves
    Seconds quiet = 0;        // since it last made progress, used CPU, printed or did I/O
    Seconds cpu_seconds = 0;
    Usage usage{};
    Speed speed;
    Phase phase{};
    bool checkpoints = false;  // the task has offered its state
    std::uint64_t peak_bytes = 0;

    // The share of the current phase that is done, from 0 to 1.
    double share() const { return total > 0 ? std::clamp(done / total, 0.0, 1.0) : 0; }
    // The share of the whole task that is done, if all its phases take equally long.
    double share_of_task() const { return (phase.index + share()) / phase.count; }

    void fields(auto& visit) {
        visit(attempt, age, done, total, has_points, still, longest_gap, quiet, cpu_seconds, usage,
              speed, phase, checkpoints, peak_bytes);
    }
};

// A node's sign of life. All times from a node are on its own clock.
struct Heartbeat {
    struct Entry {
        WorkerId worker{};
        Report report;

        void fields(auto& visit) { visit(worker, report); }
    };

    Seconds stamp = 0;
    std::vector<Entry> reports{};
    std::vector<WorkerId> missing{};  // workers that are dead or frozen, in order

    void fields(auto& visit) { visit(stamp, reports, missing); }
};

enum class Ending : std::uint8_t {
    succeeded,
    failed,
    timed_out,
    out_of_memory,  // over its own limit
    stopped,
    halted,
};

// Only a success covers more than one task.
struct Ended {
    AttemptId attempt{};
    TaskRange tasks;
    Ending ending{};
    Seconds start = 0;
    Seconds end = 0;
    Seconds cpu_seconds = 0;
    Seconds longest_gap = unknown;  // known if the task reported progress
    Speed speed;

    std::uint64_t peak_bytes = 0;  // of resident memory

    void fields(auto& visit) {
        visit(attempt, tasks, ending, start, end, cpu_seconds, longest_gap, speed, peak_bytes);
    }
};

struct Returned {
    AttemptId attempt{};
    TaskRange tasks;
    bool overdue = false;  // the tasks before these took much longer than planned

    void fields(auto& visit) { visit(attempt, tasks, overdue); }
};

// The answer to a Save.
struct Saved {
    AttemptId attempt{};
    double points = 0;        // how far the task was
    Seconds cost = 0;         // of saving the state and carrying it one way
    bool has_folder = false;  // of files that belong to the state
    Seconds age = 0;          // since the task wrote it

    void fields(auto& visit) { visit(attempt, points, cost, has_folder, age); }
};

using ToMaster = std::variant<Availability, Ended, Returned, Probe, Saved>;

// An attempt that a node has from an earlier master, and offers to the next.
struct HeldAttempt {
    WorkerId worker{};
    Assign assign;  // with the tasks that the journal may have no answer for
    Seconds age = 0;

    void fields(auto& visit) { visit(worker, assign, age); }
};

}  // namespace gruppetto
