// RUN/status: how a live run stands. The master replaces it about once a second and removes it at
// its end, so that `gruppetto status` need not read a journal that may be long.
#pragma once

#include <optional>
#include <vector>

#include "model/resources.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {

struct WorkerSnapshot {
    WorkerId worker{};
    std::string host;
    std::string activity;
    SpeedClass speed_class = SpeedClass::average;
    TaskNumber task = 0;
    Seconds age = unknown;
    double progress = unknown;

    std::uint64_t tasks = 0;  // in its batch
    std::string name{};       // of its task
    std::string command{};    // its start, and only for the oldest tasks

    void fields(auto& visit) {
        visit(worker, host, activity, speed_class, task, age, progress, tasks, name, command);
    }
};

// Why tasks that are ready have not started.
struct Wait {
    TaskRange tasks;
    std::string reason;

    void fields(auto& visit) { visit(tasks, reason); }
};

struct StepSnapshot {
    std::string name;
    std::uint64_t tasks = 0;
    std::uint64_t succeeded = 0;
    std::uint64_t failed = 0;
    std::uint64_t unwanted = 0;  // skipped or cancelled
    std::uint64_t running = 0;
    Seconds left = unknown;  // if it had all workers

    std::uint64_t unfinished() const { return tasks - succeeded - failed - unwanted; }
    void fields(auto& visit) { visit(name, tasks, succeeded, failed, unwanted, running, left); }
};

struct HostSnapshot {
    std::string name;
    float cpu_use = unmeasured;  // shares of the whole host's
    float memory_use = unmeasured;

    void fields(auto& visit) { visit(name, cpu_use, memory_use); }
};

// Something that the user has been told.
struct Event {
    Seconds time = 0;
    std::string text;

    void fields(auto& visit) { visit(time, text); }
};

struct Snapshot {
    static constexpr std::size_t most_events = 8;
    static constexpr std::size_t most_commands = 16;

    std::uint64_t tasks = 0;
    std::uint64_t succeeded = 0;
    std::uint64_t failed = 0;
    Seconds elapsed = 0;
    Seconds left = unknown;
    std::vector<WorkerSnapshot> workers{};

    std::uint64_t skipped = 0;
    std::vector<Wait> waits{};
    std::uint64_t cancelled = 0;
    bool is_open = false;
    std::vector<StepSnapshot> steps{};
    std::vector<HostSnapshot> hosts{};
    std::vector<std::string> slurm_jobs{};  // whose nodes are at work
    std::vector<Capacity> capacities{};     // of those nodes
    std::vector<Event> failures{};          // the latest, and the oldest of them first
    std::vector<Event> decisions{};

    std::uint64_t unfinished() const { return tasks - succeeded - failed - skipped - cancelled; }
    // Null unless the task is running.
    const WorkerSnapshot* worker_on(TaskNumber task) const;
    void fields(auto& visit) {
        visit(tasks, succeeded, failed, elapsed, left, workers, skipped, waits, cancelled, is_open,
              steps, hosts, slurm_jobs, capacities, failures, decisions);
    }
};

// The places in `workers` of up to `most_commands` running tasks, the oldest first.
std::vector<std::size_t> oldest_tasks_in(const Snapshot& snapshot);

// Adds an event, and drops the oldest beyond `most_events`.
void remember(std::vector<Event>& latest, Seconds time, std::string text);

// A failure is ignored: the run does not depend on it.
void write_snapshot(const RunFolder& folder, const Snapshot& snapshot);
// None if it is missing, damaged or from another version.
std::optional<Snapshot> read_snapshot(const RunFolder& folder);
void remove_snapshot(const RunFolder& folder);

}  // namespace gruppetto
