#include "record/tables.hpp"

#include <algorithm>

#include "record/declared_sizes.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t word_size = 12;  // room for most of the name_of() words
constexpr std::string_view im_units = "points/s, or CPUs where measure is cpu_share";

template <class Items, class Text>
std::size_t longest(const Items& items, Text text_of) {
    std::size_t size = 0;
    for (const auto& item : items) size = std::max(size, text_of(item).size());
    return size;
}

std::vector<Column> with_usage(std::vector<Column> columns, const std::vector<Column>& later) {
    columns.insert(columns.end(),
                   {integer_column("resident_bytes", "B"), real_column("queue_seconds", "s"),
                    real_column("throttled_seconds", "s"), real_column("blocked_seconds", "s"),
                    real_column("stopped_seconds", "s"), real_column("major_faults", "1"),
                    real_column("disk_bytes", "B")});
    columns.insert(columns.end(), later.begin(), later.end());
    return columns;
}

// Columns keep their places, so those that are newer than the usage follow it.
void add_with_usage(TableWriter& table, const Usage& usage, const auto& later,
                    const auto&... values) {
    std::apply(
        [&](const auto&... last) {
            table.add(values..., usage.resident_bytes, usage.queue_seconds, usage.throttled_seconds,
                      usage.blocked_seconds, usage.stopped_seconds, usage.major_faults,
                      usage.disk_bytes, last...);
        },
        later);
}

Column name_column(const RunFigures& run) {
    return text_column("name", run.declared.longest_name());
}

std::size_t longest_host(const History& history) {
    std::size_t width = longest(history.sessions(), [](auto& each) { return each.master_host; });
    history.replay_only<WorkerEnrolled>(
        [&](auto& worker) { width = std::max(width, worker.host.size()); });
    return width;
}

void write_tasks(TableWriter& table, const RunFigures& run) {
    const bool kernels = run.history.has_kernels();
    const TaskSteps& steps = run.steps();
    std::size_t width = 0;
    run.history.replay_only<TasksAdded>(
        [&](auto& group) { width = std::max(width, group.name.size()); });
    table.begin({integer_column("task"), text_column(kernels ? "kernel" : "command", width),
                 text_column("status", word_size), real_column("size", "as declared"),
                 name_column(run), text_column("step", steps.longest_name()),
                 integer_column("count", "tasks")});
    const DeclaredSizes sizes(run.history);
    run.history.replay_only<TasksAdded>([&](const TasksAdded& group) {
        const auto add = [&](TaskStatus status, TaskRange tasks) {
            const TaskNumber task = tasks.first;
            table.add(task, group.name, name_of(status), sizes[task], run.declared.name_of(task),
                      steps.name_of(task), tasks.count);
        };
        if (group.is_block()) return run.history.statuses().each_run(group.tasks(), add);
        for (TaskNumber task = group.first; task < group.tasks().end(); ++task)
            add(run.history.status(task), {task, 1});
    });
}

void write_workers(TableWriter& table, const RunFigures& run) {
    const auto& workers = run.summary.workers;
    table.begin(
        {integer_column("worker"),
         text_column("host",
                     longest(workers, [](auto& each) { return each.second.enrolled.host; })),
         text_column("cpu_set",
                     longest(workers, [](auto& each) { return each.second.enrolled.cpu_set; })),
         real_column("im", im_units), text_column("measure", word_size),
         text_column("class", word_size), integer_column("flagged"), integer_column("lost"),
         integer_column("benched"), integer_column("succeeded", "tasks"),
         real_column("busy_seconds", "s")});
    for (const auto& [id, worker] : workers) {
        table.add(number_of(id), worker.enrolled.host, worker.enrolled.cpu_set, worker.speed.im,
                  name_of(worker.speed.measure), name_of(worker.speed_class), !worker.flags.empty(),
                  worker.lost, worker.benched, worker.succeeded, worker.busy_seconds);
    }
}

void write_attempts(TableWriter& table, const RunFigures& run) {
    table.begin(with_usage(
        {integer_column("task"), integer_column("count", "tasks"), integer_column("attempt"),
         integer_column("worker"), integer_column("session"), integer_column("copy"),
         real_column("dispatched", "s"), real_column("start", "s"), real_column("end", "s"),
         text_column("outcome", name_of(Outcome::out_of_memory).size()),
         real_column("cpu_seconds", "s"), real_column("energy_joules", "J"),
         text_column("energy_source", 2 * word_size)},
        {name_column(run), text_column("step", run.steps().longest_name()),
         integer_column("exit_code"), integer_column("cpus"), real_column("cpu_efficiency", "1"),
         integer_column("peak_memory_bytes", "B"), integer_column("memory_limit_bytes", "B")}));
    run.history.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        const AttemptFact& attempt = ended.attempt;
        const Charge charge = run.energy.charge_of(ended);
        const TaskNumber task = attempt.tasks.first;
        const std::tuple later(run.declared.name_of(task),
                               std::string_view(run.steps().name_of(task)), ended.exit_code,
                               std::max(attempt.cpus, 1U), attempt.cpu_efficiency(), attempt.peak(),
                               attempt.memory_limit);
        add_with_usage(table, attempt.usage, later, task, attempt.tasks.count, attempt.number,
                       number_of(attempt.worker), ended.session, attempt.copy, attempt.dispatched,
                       attempt.start, attempt.end, name_of(attempt.outcome), attempt.cpu_seconds,
                       charge.joules, name_of_sources(charge.sources));
    });
}

void write_progress(TableWriter& table, const RunFigures& run) {
    table.begin(with_usage(
        {real_column("time", "s"), integer_column("task"), integer_column("attempt"),
         integer_column("worker"), real_column("done", "points"), real_column("total", "points"),
         real_column("im", im_units), text_column("measure", word_size),
         text_column("class", word_size), real_column("cpu_seconds", "s")},
        {name_column(run)}));
    run.history.replay_only<Sample>([&](const Sample& sample) {
        add_with_usage(table, sample.usage, std::tuple(run.declared.name_of(sample.task)),
                       sample.time, sample.task, sample.number, number_of(sample.worker),
                       sample.done, sample.total, sample.speed.im, name_of(sample.speed.measure),
                       name_of(sample.speed_class), sample.cpu_seconds);
    });
}

void write_decisions(TableWriter& table, const RunFigures& run) {
    std::size_t width = 0;
    run.history.replay_only<Decision>(
        [&](auto& decision) { width = std::max(width, decision.reason.size()); });
    constexpr std::string_view units = "as Im, or s for a stall";
    table.begin({real_column("time", "s"), text_column("action", word_size), integer_column("task"),
                 integer_column("worker"), integer_column("target"), real_column("q1", units),
                 real_column("median", units), real_column("q3", units),
                 real_column("fence", units), real_column("value", units),
                 text_column("reason", width), text_column("refusal", 2 * word_size),
                 text_column("proposed", word_size), real_column("confidence", "1"),
                 name_column(run)});
    run.history.replay_only<Decision>([&](const Decision& decision) {
        const Evidence& evidence = decision.evidence;
        table.add(decision.time, name_of(decision.action), decision.task,
                  number_of(decision.worker), number_of(decision.target), evidence.q1,
                  evidence.median, evidence.q3, evidence.fence, evidence.value, decision.reason,
                  decision.action == Action::refuse ? name_of(decision.refusal) : "",
                  decision.proposed ? name_of(*decision.proposed) : "", evidence.confidence,
                  run.declared.name_of(decision.task));
    });
}

void write_sessions(TableWriter& table, const RunFigures& run) {
    const auto& sessions = run.history.sessions();
    table.begin(
        {integer_column("session"), real_column("start", "s"), real_column("unix_time", "s"),
         text_column("slurm_job", longest(sessions, [](auto& each) { return each.slurm_job; })),
         text_column("slurm_nodes", longest(sessions, [](auto& each) { return each.slurm_nodes; })),
         integer_column("slurm_restarts")});
    for (const SessionStarted& session : sessions) {
        table.add(session.session, session.time, session.unix_time, session.slurm_job,
                  session.slurm_nodes, session.slurm_restarts);
    }
}

void write_energy(TableWriter& table, const RunFigures& run) {
    table.begin({text_column("host", longest_host(run.history)), real_column("start", "s"),
                 real_column("end", "s"), real_column("utilisation", "1"),
                 real_column("energy_joules", "J"), text_column("source", word_size),
                 text_column("scope", word_size)});
    run.energy.each_interval([&](const std::string& host, const EnergyInterval& interval) {
        table.add(host, interval.start, interval.end, interval.utilisation, interval.joules,
                  name_of(interval.source), scope_of(interval.source));
    });
}

void write_hosts(TableWriter& table, const RunFigures& run) {
    table.begin({real_column("time", "s"), text_column("host", longest_host(run.history)),
                 real_column("cpu_use", "1"), real_column("load", "threads/CPU"),
                 real_column("memory_use", "1"), real_column("disk_use", "1"),
                 real_column("disk_rate", "B/s"), real_column("network_rate", "B/s")});
    std::map<WorkerId, std::string> hosts;
    run.history.replay_of<WorkerEnrolled, HostSample>(Overloaded{
        [&](const WorkerEnrolled& enrolled) { hosts[enrolled.worker] = enrolled.host; },
        [&](const HostSample& sample) {
            const HostLoad& load = sample.reading.load;
            table.add(sample.time, hosts[sample.worker], load.cpu_use, load.load, load.memory_use,
                      load.disk_use, load.disk_bytes_per_second, load.network_bytes_per_second);
        }});
}

void write_probes(TableWriter& table, const RunFigures& run) {
    table.begin({real_column("time", "s"), integer_column("worker"),
                 real_column("arithmetic", "steps/s"), real_column("memory", "B/s"),
                 real_column("clock", "Hz"), real_column("instructions", "1/s"),
                 integer_column("loaded")});
    run.history.replay_only<ProbeSample>([&](const ProbeSample& sample) {
        const Probe& probe = sample.probe;
        table.add(sample.time, number_of(sample.worker), probe.cpu_score(), probe.memory_score(),
                  probe.cycles, probe.instructions, sample.host_is_loaded);
    });
}

// A row for each task that was made from a table, and a column for each of the tables' columns.
void write_parameters(TableWriter& table, const RunFigures& run) {
    constexpr std::size_t most_columns = 400;  // HDF5 keeps a row's type within 64 KiB
    constexpr std::size_t longest_head = 64;
    constexpr std::size_t longest_cell_in_place = 256;
    std::vector<std::string> heads;
    std::vector<std::size_t> widths;
    std::map<std::string, std::size_t> places;
    const auto each_row = [&](const auto& visit) {
        for (TaskNumber task = 1; !run.declared.empty() && task <= run.history.last_task();
             ++task) {
            if (const auto row = run.declared.attributes_of(task).row; !row.empty())
                visit(task, row);
        }
    };
    each_row([&](TaskNumber, const std::vector<Cell>& row) {
        for (const Cell& cell : row) {
            if (!places.contains(cell.column) && heads.size() < most_columns) {
                std::string head = cell.column.substr(0, longest_head);
                while (head == "task" || std::ranges::count(heads, head) > 0) head += '_';
                places[cell.column] = heads.size();
                heads.push_back(std::move(head));
                widths.push_back(0);
            }
            if (const auto place = places.find(cell.column); place != places.end())
                widths[place->second] = std::max(widths[place->second], cell.value.size());
        }
    });
    std::vector<Column> columns{integer_column("task")};
    for (std::size_t index = 0; index < heads.size(); ++index)
        columns.push_back(text_column(heads[index].c_str(), widths[index] > longest_cell_in_place
                                                                ? SIZE_MAX
                                                                : widths[index]));
    table.begin(std::move(columns));
    each_row([&](TaskNumber task, const std::vector<Cell>& row) {
        std::vector<std::string_view> cells(heads.size());
        for (const Cell& cell : row) {
            if (const auto place = places.find(cell.column); place != places.end())
                cells[place->second] = cell.value;
        }
        table.add_texts(static_cast<std::int64_t>(task), cells);
    });
}

}  // namespace

const std::array<RecordTable, 10> record_tables{{{"tasks", write_tasks},
                                                 {"workers", write_workers},
                                                 {"attempts", write_attempts},
                                                 {"progress", write_progress},
                                                 {"decisions", write_decisions},
                                                 {"sessions", write_sessions},
                                                 {"energy", write_energy},
                                                 {"hosts", write_hosts},
                                                 {"probes", write_probes},
                                                 {"parameters", write_parameters}}};

}  // namespace gruppetto
