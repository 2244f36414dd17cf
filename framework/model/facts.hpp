// What the master's machine puts on record. A new field or enumerator reaches the journal only once
// record/stored_fields.hpp or record/stored_codes.hpp lists it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/messages.hpp"

namespace gruppetto {

enum class Outcome : std::uint8_t {
    succeeded,
    failed,
    timed_out,
    cancelled,
    interrupted,
    lost,
    saved,          // ended at a checkpoint, from which the task goes on
    out_of_memory,  // ended for passing its own limit
};

struct AttemptFact {
    AttemptId id{};
    TaskRange tasks;
    std::uint32_t number = 0;
    WorkerId worker{};
    Outcome outcome{};
    bool copy = false;
    bool failed_for_good = false;  // stands unless the worker turns out to be at fault
    Seconds dispatched = 0;
    Seconds start = 0;
    Seconds end = 0;
    Seconds cpu_seconds = 0;
    Usage usage{};  // at its last report
    // Of an attempt that was cut short: its time up to the checkpoint from which its task goes on.
    Seconds kept_seconds = 0;
    std::uint64_t peak_bytes = 0;    // of resident memory; 0 if it was not measured
    std::uint64_t memory_limit = 0;  // 0 if it had none
    std::uint32_t cpus = 0;  // that it was given; the core knows them only if it has a shape

    Seconds seconds() const { return end - start; }
    Seconds seconds_each() const { return seconds() / static_cast<double>(tasks.count); }
    // The share of its CPUs' time that it has used.
    double cpu_efficiency() const { return cpu_seconds / seconds() / std::max(cpus, 1U); }
    // Journals of version 1 have only the last report.
    std::uint64_t peak() const { return std::max(peak_bytes, usage.resident_bytes); }
    bool has_failed() const {
        return outcome == Outcome::failed || outcome == Outcome::timed_out ||
               outcome == Outcome::out_of_memory;
    }
    bool is_final() const { return outcome == Outcome::succeeded || failed_for_good; }
};

// An attempt is old enough to get long leases soon. So it may outlive its master by more than the
// shortest lease, and the next master has to know of it.
struct LongAttempt {
    WorkerId worker{};
    TaskRange tasks;
};

enum class SpeedClass : std::uint8_t { low, average, high };

// Of a running task, or with task 0 of a worker whose tasks are too short to watch.
struct Sample {
    Seconds time = 0;
    TaskNumber task = 0;
    std::uint32_t number = 0;
    WorkerId worker{};
    double done = unknown;
    double total = unknown;
    Speed speed;
    SpeedClass speed_class = SpeedClass::average;
    Seconds cpu_seconds = unknown;
    Usage usage{};
};

// A worker's probe, when it is the first or tells something new.
struct ProbeSample {
    Seconds time = 0;
    WorkerId worker{};
    Probe probe;
    bool host_is_loaded = false;
};

// On what grounds a worker is flagged. The record has their names as the flag's reason.
enum class Grounds : std::uint8_t {
    progress,        // the Im of its tasks
    cpu_share,       // its tasks are denied a CPU
    probe,           // of arithmetic
    memory_probe,    // of memory traffic
    finished_tasks,  // they took longer than their peers
};

// Reasons for which a flag is cleared, apart from new readings.
constexpr std::string_view cleared_for_long_task = "its task is long, and no faster elsewhere";
constexpr std::string_view cleared_for_bad_luck = "its attempt was unlucky";
constexpr std::string_view cleared_by_expiry = "the verdict has expired";

// The numbers behind a verdict: `value` lay beyond `fence`.
struct Evidence {
    double q1 = unknown;
    double median = unknown;
    double q3 = unknown;
    double fence = unknown;
    double value = unknown;
    // For a verdict from finished tasks: 1 less the chance that a healthy cluster gives one as bad
    // in a run, and how many tasks it rests on.
    double confidence = unknown;
    std::uint64_t tasks = 0;
};

enum class Action : std::uint8_t {
    flag,
    clear,
    stall,
    copy,
    rerun,
    cancel,
    refuse,
    silent,
    lost,
    rejoin,
    bench,
    readmit,
    recheck,
    flag_host,  // `worker` is one of its workers, and `reason` its name
    exclude,    // by the policy, until a readmit
    move,
    alert,    // by the policy, about the job
    leave,    // its node leaves the run in good order
    restart,  // its agent was killed, and a new one has taken its place
};

// Why the core turned down a copy, a rerun or a move that a policy proposed.
enum class Refusal : std::uint8_t {
    not_idempotent,
    is_batch,
    target_busy,
    target_slow,
    enough_attempts,
    deadly,
    copies_failed,
    no_time,
    cannot_move,
    no_room,
};

struct Decision {
    Seconds time = 0;
    Action action{};
    WorkerId worker{};
    std::string reason{};
    TaskNumber task = 0;
    WorkerId target{};
    Evidence evidence{};
    Seconds expected_seconds = unknown;         // of a fresh attempt on the target
    Refusal refusal = Refusal::not_idempotent;  // meaningful for Action::refuse only
    std::optional<Action> proposed{};           // what was refused: a copy, a rerun or a move
};

std::string_view name_of(Outcome outcome);
// The same with blanks, for a sentence.
std::string words_for(Outcome outcome);
std::string_view name_of(Action action);
std::string_view name_of(Refusal refusal);
std::string_view name_of(SpeedClass speed_class);
std::string_view name_of(Measure measure);
std::string_view name_of(Grounds grounds);

}  // namespace gruppetto
