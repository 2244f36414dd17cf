// A run in figures: behind the closing summary, `gruppetto report` and run.h5's /workers.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "record/energy.hpp"
#include "record/task_steps.hpp"
#include "record/totals.hpp"

namespace gruppetto {

// A time for which a worker was flagged as slow.
struct FlagSpan {
    Decision flag;
    Seconds session_start = 0;
    Seconds until = never;
    std::string cleared_because{};  // empty if its session ended first

    bool rests_on(Grounds grounds) const { return flag.reason == name_of(grounds); }
    // Then it is about the worker, and cannot come from the task that it happened to run.
    bool is_of_worker() const {
        return !rests_on(Grounds::progress) && !rests_on(Grounds::cpu_share);
    }
    // Of its tasks, against a usual worker's; 1 if the flag does not tell.
    double speed() const;
};

// Over all sessions; host, CPUs and speed are the latest.
struct WorkerSummary {
    WorkerEnrolled enrolled;
    Speed speed;
    SpeedClass speed_class = SpeedClass::average;
    std::vector<FlagSpan> flags;
    std::optional<Probe> probe;
    bool lost = false;  // or silent to the end
    bool benched = false;
    Seconds lost_at = never;  // when it fell silent for that
    Seconds benched_at = never;
    std::vector<std::pair<Seconds, std::string>> earlier_hosts;  // each with the time until which
    std::uint64_t succeeded = 0;
    Seconds busy_seconds = 0;

    // A resume may give its number to a worker on another host.
    const std::string& host_at(Seconds time) const;
    // The flag that says most about its speed in this attempt; null if there is none.
    const FlagSpan* flag_over(const AttemptFact& attempt) const;
    // The one that says most about the worker; null if it was never flagged.
    const FlagSpan* main_flag() const;
};

struct Summary : Totals {
    std::uint64_t succeeded = 0;
    std::uint64_t failed = 0;
    std::uint64_t skipped = 0;
    std::uint64_t cancelled = 0;
    std::uint64_t unfinished = 0;
    std::size_t workers_in_last_session = 0;
    std::map<WorkerId, WorkerSummary> workers;
    std::string policy;
    Seconds makespan = 0;
    std::uint64_t stalled_tasks = 0;
    Seconds saving_if_idempotent = 0;
    double energy_joules = 0;
    double useful_joules = 0;
    double wasted_joules = 0;
    EnergySources energy_sources = 0;

    double idle_joules() const { return energy_joules - useful_joules - wasted_joules; }
    std::vector<std::string> refused_additions{};

    std::uint64_t tasks() const { return succeeded + failed + skipped + cancelled + unfinished; }
};

Summary summarise(const History& history);

// A history with the figures that several tables need, worked out once.
struct RunFigures {
    explicit RunFigures(const History& run);
    const TaskSteps& steps() const { return steps_ ? *steps_ : steps_.emplace(history, declared); }

    const History& history;
    Declarations declared{history};
    EnergyLedger energy;
    Summary summary;

private:
    mutable std::optional<TaskSteps> steps_;
};

std::vector<std::string> describe(const Summary& summary);

// Whether the user need not be told of it.
bool is_routine(const Decision& decision);
// One sentence. `host` is that of the decision's worker, and `task` is its task's label.
std::string describe(const Decision& decision, std::string_view host, std::string_view task);
// The rest of a sentence that starts with a flagged worker: "Im 10, against a median of 99 ...".
std::string describe_flag(const Decision& flag);

// One line that says what failed and how. `content` is the command or the kernel.
std::string describe_failure(const AttemptEnded& failure, std::string_view task,
                             std::string_view content);

// The same in few words.
std::string brief_failure(const AttemptEnded& failure, std::string_view task);

}  // namespace gruppetto
