// RUN/status: how a live run stands. The master replaces it about once a second and removes it at
// its end, so that `gruppetto status` need not read a journal that may be long.
#pragma once

#include <optional>
#include <vector>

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

    void fields(auto& visit) {
        visit(worker, host, activity, speed_class, task, age, progress, tasks, name);
    }
};

// Why tasks that are ready have not started.
struct Wait {
    TaskRange tasks;
    std::string reason;

    void fields(auto& visit) { visit(tasks, reason); }
};

struct Snapshot {
    std::uint64_t tasks = 0;
    std::uint64_t succeeded = 0;
    std::uint64_t failed = 0;
    Seconds elapsed = 0;
    Seconds left = unknown;
    std::vector<WorkerSnapshot> workers{};

    std::uint64_t skipped = 0;
    std::vector<Wait> waits{};

    std::uint64_t unfinished() const { return tasks - succeeded - failed - skipped; }
    void fields(auto& visit) {
        visit(tasks, succeeded, failed, elapsed, left, workers, skipped, waits);
    }
};

// A failure is ignored: the run does not depend on it.
void write_snapshot(const RunFolder& folder, const Snapshot& snapshot);
// None if it is missing, damaged or from another version.
std::optional<Snapshot> read_snapshot(const RunFolder& folder);
void remove_snapshot(const RunFolder& folder);

}  // namespace gruppetto
