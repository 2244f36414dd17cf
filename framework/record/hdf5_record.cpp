// The tables of run.h5; docs/record.md describes them.
#include "record/hdf5_record.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"
#include "record/energy.hpp"
#include "record/hdf5_table.hpp"
#include "record/summary.hpp"

namespace gruppetto {
namespace {

using hdf5::File;
using hdf5::integer;
using hdf5::real;
using hdf5::Table;
using hdf5::text;

constexpr std::size_t word = 12;  // room for any of the name_of() words
constexpr std::string_view im_units = "points/s, or CPUs where measure is cpu_share";

template <class Items, class Text>
std::size_t longest(const Items& items, Text text_of) {
    std::size_t size = 0;
    for (const auto& item : items) size = std::max(size, text_of(item).size());
    return size;
}

void write_tasks(const File& file, const History& history) {
    const bool kernels = !history.sessions().empty() && history.sessions().back().kernels;
    const auto width =
        longest(history.groups(), [](const TasksAdded& group) { return group.name; });
    Table table(
        file, "tasks",
        {integer("task"), text(kernels ? "kernel" : "command", width), text("status", word)});
    for (const TasksAdded& group : history.groups()) {
        for (TaskNumber task = group.first; task < group.tasks().end(); ++task) {
            table.add(task, group.name, name_of(history.status(task)));
        }
    }
    table.flush();
}

void write_workers(const File& file, const Summary& summary) {
    const auto& workers = summary.workers;
    Table table(
        file, "workers",
        {integer("worker"),
         text("host", longest(workers, [](auto& each) { return each.second.enrolled.host; })),
         text("cpu_set", longest(workers, [](auto& each) { return each.second.enrolled.cpu_set; })),
         real("im", im_units), text("measure", word), text("class", word), integer("flagged"),
         integer("lost"), integer("benched"), integer("succeeded", "tasks"),
         real("busy_seconds", "s")});
    for (const auto& [id, worker] : workers) {
        table.add(rank_of(id), worker.enrolled.host, worker.enrolled.cpu_set, worker.speed.im,
                  name_of(worker.speed.measure), name_of(worker.speed_class),
                  worker.flag.has_value(), worker.lost, worker.benched, worker.succeeded,
                  worker.busy_seconds);
    }
    table.flush();
}

void write_attempts(const File& file, const History& history, const EnergyModel& energy) {
    Table table(file, "attempts",
                {integer("task"), integer("count", "tasks"), integer("attempt"), integer("worker"),
                 integer("session"), integer("copy"), real("dispatched", "s"), real("start", "s"),
                 real("end", "s"), text("outcome", word), real("cpu_seconds", "s"),
                 real("energy_joules", "J"), text("energy_source", word)});
    history.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        const AttemptFact& attempt = ended.attempt;
        table.add(attempt.tasks.first, attempt.tasks.count, attempt.number, rank_of(attempt.worker),
                  ended.session, attempt.copy, attempt.dispatched, attempt.start, attempt.end,
                  name_of(attempt.outcome), attempt.cpu_seconds, energy.joules_of(ended),
                  energy_source);
    });
    table.flush();
}

void write_progress(const File& file, const History& history) {
    Table table(file, "progress",
                {real("time", "s"), integer("task"), integer("attempt"), integer("worker"),
                 real("done", "points"), real("total", "points"), real("im", im_units),
                 text("measure", word), text("class", word), real("cpu_seconds", "s"),
                 integer("resident_bytes", "B")});
    history.replay_only<Sample>([&](const Sample& sample) {
        table.add(sample.time, sample.task, sample.number, rank_of(sample.worker), sample.done,
                  sample.total, sample.speed.im, name_of(sample.speed.measure),
                  name_of(sample.speed_class), sample.cpu_seconds, sample.usage.resident_bytes);
    });
    table.flush();
}

void write_decisions(const File& file, const History& history) {
    std::size_t width = 0;
    history.replay_only<Decision>(
        [&](auto& decision) { width = std::max(width, decision.reason.size()); });
    constexpr std::string_view units = "as Im, or s for a stall";
    Table table(file, "decisions",
                {real("time", "s"), text("action", word), integer("task"), integer("worker"),
                 integer("target"), real("q1", units), real("median", units), real("q3", units),
                 real("fence", units), real("value", units), text("reason", width)});
    history.replay_only<Decision>([&](const Decision& decision) {
        const Evidence& evidence = decision.evidence;
        table.add(decision.time, name_of(decision.action), decision.task, rank_of(decision.worker),
                  rank_of(decision.target), evidence.q1, evidence.median, evidence.q3,
                  evidence.fence, evidence.value, decision.reason);
    });
    table.flush();
}

void write_sessions(const File& file, const History& history) {
    const auto& sessions = history.sessions();
    Table table(
        file, "sessions",
        {integer("session"), real("start", "s"), real("unix_time", "s"),
         text("slurm_job", longest(sessions, [](auto& each) { return each.slurm_job; })),
         text("slurm_nodes", longest(sessions, [](auto& each) { return each.slurm_nodes; })),
         integer("slurm_restarts")});
    for (const SessionStarted& session : sessions) {
        table.add(session.session, session.time, session.unix_time, session.slurm_job,
                  session.slurm_nodes, session.slurm_restarts);
    }
    table.flush();
}

void write_energy(const File& file, const EnergyModel& energy) {
    const std::vector<EnergyInterval> intervals = energy.intervals();
    Table table(file, "energy",
                {text("host", longest(intervals, [](auto& interval) { return interval.host; })),
                 real("start", "s"), real("end", "s"), real("utilisation", "1"),
                 real("energy_joules", "J"), text("source", word)});
    for (const EnergyInterval& interval : intervals) {
        table.add(interval.host, interval.start, interval.end, interval.utilisation,
                  interval.joules, energy_source);
    }
    table.flush();
}

void write_file(const History& history, const std::filesystem::path& path) {
    const File file(path);
    file.set_attribute("format_version", record_format_version);
    if (!history.sessions().empty()) {
        const SessionStarted& latest = history.sessions().back();
        file.set_attribute("gruppetto_version", latest.gruppetto_version);
        file.set_attribute("start_unix_time", history.sessions().front().unix_time);
        file.set_attribute("policy", latest.policy);
        file.set_attribute("slurm_job", latest.slurm_job);
        file.set_attribute("slurm_nodes", latest.slurm_nodes);
        file.set_attribute("idle_watts", latest.idle_watts);
        file.set_attribute("peak_watts", latest.peak_watts);
    }
    const EnergyModel energy(history);
    write_tasks(file, history);
    write_workers(file, summarise(history));
    write_attempts(file, history, energy);
    write_progress(file, history);
    write_decisions(file, history);
    write_sessions(file, history);
    write_energy(file, energy);
    file.finish();
}

}  // namespace

void write_hdf5_record(const History& history, const std::filesystem::path& path) {
    const std::filesystem::path temporary = path.string() + ".part";
    try {
        // A file that cannot even be begun is beyond what File can clean up.
        write_all(open_file(temporary, O_WRONLY | O_CREAT | O_TRUNC).get(), std::string(4096, '\0'),
                  path);
        write_file(history, temporary);
        std::filesystem::rename(temporary, path);
    } catch (...) {
        unlink(temporary.c_str());
        throw;
    }
}

}  // namespace gruppetto
