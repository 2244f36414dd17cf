// Traces: tasks.csv has a row for each attempt, and samples.csv what was seen of them meanwhile.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "sim/trace_table.hpp"

namespace gruppetto::sim {
namespace {

constexpr double most_phases = 100;
constexpr double smallest_size = 1e-30;
constexpr double largest_size = 1e30;

struct Success {
    Span span;
    double attempt = unknown;
    double size = unknown;
    std::string host;
    Seconds cpu_seconds = unknown;
    std::map<double, Seconds> phase_ends{};  // by the number of phases done
    double memory = 0;                       // the most of any sample, as a share of the host
    double disk_use = unknown;               // the most of any sample, as a share of the time
};

struct TracedTask {
    Seconds first_start = never;
    std::optional<Success> success;  // the task's last successful attempt
};

// Sorts shorter names first, so that names which are numbers come in numerical order.
struct ByNumber {
    bool operator()(const std::string& a, const std::string& b) const {
        return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
};

struct TracedJob {
    std::map<std::string, TracedTask, ByNumber> tasks;
    std::vector<Span> spans;
};

using Trace = std::map<std::string, TracedJob>;

std::string name_in(const TraceTable& table, TraceTable::Column column) {
    if (table.text(column).empty()) table.refuse(column, "a name");
    return std::string(table.text(column));
}

double known_number(TraceTable& table, TraceTable::Column column) {
    const double value = table.number(column);
    if (std::isnan(value)) table.refuse(column, "a number");
    return value;
}

double declared_size(TraceTable& table, TraceTable::Column column) {
    const double size = table.number(column);
    if (size < 0 || size > largest_size) table.refuse(column, "a size from 0 to 1e30");
    return size >= smallest_size ? size : unknown;
}

Trace read_attempts(const TextFile& source) {
    AttemptTable table(source);
    Trace trace;
    while (table.next_row()) {
        TracedJob& traced_job = trace[name_in(table, table.job)];
        TracedTask& traced = traced_job.tasks[name_in(table, table.task)];
        const std::string ending = lower_case(table.text(table.status));
        if (ending != "ok" && ending != "killed" && ending != "failed") {
            table.refuse(table.status, "a status of ok, killed or failed");
        }
        if (ending != "ok") {
            traced.first_start = std::fmin(traced.first_start, table.number(table.start));
            continue;
        }
        const Span span{known_number(table, table.start), known_number(table, table.end)};
        if (span.end < span.start) table.fail(table.end, "the attempt ends before it starts");
        if (span.end - span.start > longest_task) {
            table.fail(table.end, "the attempt lasts for years; times must be in seconds");
        }
        traced.first_start = std::min(traced.first_start, span.start);
        traced_job.spans.push_back(span);
        const Success success{span, table.number(table.attempt), declared_size(table, table.size),
                              std::string(table.text(table.host))};
        if (!traced.success || span.end > traced.success->span.end) traced.success = success;
    }
    return trace;
}

Success* success_of(Trace& trace, const std::string& job, const std::string& task) {
    const auto found_job = trace.find(job);
    if (found_job == trace.end()) return nullptr;
    const auto found = found_job->second.tasks.find(task);
    if (found == found_job->second.tasks.end() || !found->second.success) return nullptr;
    return &*found->second.success;
}

void add_samples(Trace& trace, const TextFile& source) {
    TraceTable table(source, {"job", "task", "time"});
    const auto job = table.column("job"), task = table.column("task"), time = table.column("time"),
               attempt = table.column("attempt"), phases = table.column("phases_done"),
               cpu = table.column("cpu_s"), memory = table.column("mem"),
               disk = table.column("disk_io");
    while (table.next_row()) {
        Success* success = success_of(trace, name_in(table, job), name_in(table, task));
        const Seconds at = known_number(table, time);
        const double phases_done = table.number(phases);
        const Seconds cpu_seconds = table.number(cpu);
        if (phases_done < 0 || phases_done > most_phases) table.refuse(phases, "from 0 to 100");
        if (cpu_seconds < 0) table.refuse(cpu, "a time from 0");
        if (success == nullptr || std::islessgreater(table.number(attempt), success->attempt)) {
            continue;
        }
        success->cpu_seconds = std::fmax(success->cpu_seconds, cpu_seconds);
        success->memory = std::fmax(success->memory, table.number(memory));
        success->disk_use = std::fmax(success->disk_use, table.number(disk));
        if (phases_done >= 1) {
            Seconds& end = success->phase_ends.emplace(std::floor(phases_done), at).first->second;
            end = std::min(end, at);
        }
    }
}

RecordedTask as_recorded(const Success& success) {
    RecordedTask task{success.span.end - success.span.start, success.size};
    if (task.duration == 0) return task;
    task.cpu_share = std::fmin(success.cpu_seconds / task.duration, 1);
    task.resources = {
        .resident_bytes = static_cast<float>(std::min(success.memory, 1e6) * traced_host_bytes),
        .disk_bytes = static_cast<float>(std::clamp(success.disk_use, 0.0, 1e6) * task.duration *
                                         traced_disk_bytes_per_second)};
    double share = 0;
    for (const auto& [phase, end] : success.phase_ends) {
        share = std::clamp((end - success.span.start) / task.duration, share, 1.0);
        task.phase_ends.push_back(share);
    }
    return task;
}

std::vector<const Success*> in_order_of_start(const TracedJob& job) {
    std::multimap<Seconds, const Success*> by_start;
    for (const auto& [name, task] : job.tasks) {
        if (task.success) by_start.emplace(task.first_start, &*task.success);
    }
    std::vector<const Success*> ordered;
    ordered.reserve(by_start.size());
    for (const auto& [start, success] : by_start) ordered.push_back(success);
    return ordered;
}

}  // namespace

std::vector<Job> read_trace(const TextFile& tasks, const TextFile* samples) {
    Trace trace = read_attempts(tasks);
    if (samples != nullptr) add_samples(trace, *samples);
    std::vector<Job> jobs;
    for (const auto& [name, traced] : trace) {
        Job job{.name = name, .workers = most_at_once(traced.spans)};
        for (const Success* success : in_order_of_start(traced)) {
            job.tasks.push_back(as_recorded(*success));
            if (!job.tasks.back().phase_ends.empty()) job.progress = Progress::phased;
        }
        job.left_out = traced.tasks.size() - job.tasks.size();
        if (!job.tasks.empty()) jobs.push_back(std::move(job));
    }
    if (jobs.empty()) throw UsageError(fmt::format("{} has no attempt that is ok", tasks.name));
    return jobs;
}

std::vector<std::vector<Seconds>> read_durations_by_host(const TextFile& tasks,
                                                         std::string_view job) {
    const Trace trace = read_attempts(tasks);
    const auto found = job.empty() ? trace.begin() : trace.find(std::string(job));
    if (found == trace.end()) {
        throw UsageError(fmt::format("{} has no job '{}'", tasks.name, printable(job)));
    }
    std::map<std::string, std::vector<Seconds>, ByNumber> by_host;
    for (const Success* success : in_order_of_start(found->second)) {
        const Seconds length = success->span.end - success->span.start;
        if (length > 0 && !success->host.empty()) by_host[success->host].push_back(length);
    }
    if (by_host.empty()) {
        throw UsageError(fmt::format("{} names no host whose speed could be replayed", tasks.name));
    }
    std::vector<std::vector<Seconds>> durations;
    durations.reserve(by_host.size());
    for (auto& [host, lengths] : by_host) durations.push_back(std::move(lengths));
    return durations;
}

}  // namespace gruppetto::sim
