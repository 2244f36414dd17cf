#include "commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "held_run.hpp"
#include "launch/launcher.hpp"
#include "launch/mpirun.hpp"
#include "launch/supervisor_link.hpp"
#include "master/jobs/publish_paths.hpp"
#include "master/open_run.hpp"
#include "probes/memory.hpp"
#include "record/run_writer.hpp"
#include "record/task_index.hpp"

namespace gruppetto {
namespace {

// They are the user's latest word on every task.
void apply_flags_to(TaskList& tasks, const Attributes& flags) {
    if (flags.text().empty()) return;
    if (flags.text().find('{') != std::string::npos)
        throw UsageError("replacement strings need arguments, and a run's tasks have none");
    override_attributes(tasks, flags);
}

Terms default_terms_of(const Options& options) {
    return {.shape = {.cpus = static_cast<std::uint32_t>(std::max(options.cpus_per_task, 1)),
                      .gpus = static_cast<std::uint32_t>(std::max(options.gpus_per_task, 0)) *
                              whole_gpu},
            .idempotent = options.idempotent,
            .retries = static_cast<std::uint32_t>(options.retries),
            .timeout = options.timeout};
}

// A task that is cancelled must not keep the run from starting. Nor must one that has been added
// to a job in the queue, whose other tasks can still run.
ShapesInUse shapes_to_hold(const TaskTable& table, const TaskList& tasks, const Options& options) {
    const std::vector<std::uint64_t>& lines = tasks.origins.lines;
    const auto is_from_run = [](std::uint64_t line) { return line > Origins::of_run; };
    if (std::ranges::none_of(lines, is_from_run)) return table.shapes();
    const TaskIndex index{RunFolder(options.out)};
    ShapesInUse shapes;
    for (Position position = 0; position < table.count(); ++position) {
        const Shape& shape = table.terms_of(position)->shape;
        const std::uint64_t line = lines[position];
        const bool is_excused =
            is_from_run(line) &&
            (options.requeue || index.status(line - Origins::of_run) == TaskStatus::cancelled);
        if (!is_excused && !shapes.contains(shape))
            shapes[shape] = tasks.origins.place_of(position);
    }
    return shapes;
}

// Whether the list is one that a job was submitted with, and the run has had already. Then a task
// that has been replaced since is the user's later word.
bool is_older_than_requests(const Options& options) {
    const RunFolder folder(options.out);
    const auto job = Allocation::of(current_environment());
    return job && options.requeue && !std::filesystem::exists(folder.job_tasks()) &&
           (job->restarts > 0 || std::filesystem::exists(folder.job_id()));
}

// They keep the paths that {abs} or the user's shell gave them.
void warn_of_former_paths(const TaskList& tasks, const History& history,
                          const std::filesystem::path& workdir) {
    const std::string now = std::filesystem::weakly_canonical(workdir.empty() ? "." : workdir) / "";
    std::set<std::string> former;
    history.replay_only<WorkFolder>(
        [&](const WorkFolder& place) { former.insert(place.workdir + '/'); });
    for (const std::string& path : former) {
        if (now.starts_with(path) || tasks.commands.block.find(path) == std::string::npos) continue;
        say(
            fmt::format("warning: some commands name paths in {}, where the run worked before; to "
                        "use those here, give the tasks again",
                        printable(path, 4096)));
    }
}

void warn_of_displaced(const TaskList& tasks, const TaskList& added) {
    const std::vector<std::string> names = names_with_other_commands(tasks, added);
    if (names.empty()) return;
    say(fmt::format(
        "warning: the list takes the place of {} that `gruppetto add` gave the run, such as {}",
        counted(names.size(), "task"), printable(names[0])));
}

}  // namespace

NamedTasks tasks_named(const Arguments& words, const CommandOptions& commands,
                       const Options& options) {
    if (!names_run(words)) return with_added_tasks(read_own_tasks(words, commands), options);
    const StoredRun run{RunFolder(words[0])};
    TaskList tasks = held_tasks(run.history());
    apply_flags_to(tasks, commands.input.attributes);
    warn_of_former_paths(tasks, run.history(), options.workdir);
    if (run.history().has_declarations()) tasks.give_all_attributes();
    return {std::move(tasks), run.history().last_task()};
}

TaskList read_own_tasks(const Arguments& words, const CommandOptions& commands) {
    return words.empty() && commands.is_open ? TaskList{} : read_tasks(words, commands.input);
}

NamedTasks with_added_tasks(TaskList tasks, const Options& options) {
    const bool goes_on =
        options.resume || (!options.out.empty() && is_older_than_requests(options));
    const auto run = goes_on ? open_if_begun(RunFolder(options.out)) : nullptr;
    if (!run) return {std::move(tasks)};
    const History& history = run->history();
    if (const TaskList added = added_tasks(history); added.commands.count > 0) {
        const bool added_ones_win = is_older_than_requests(options);
        if (!added_ones_win) warn_of_displaced(tasks, added);
        tasks = merged(tasks, added, added_ones_win);
    }
    // If its tasks have no attributes any more, the run has to learn that.
    if (history.has_declarations()) tasks.give_all_attributes();
    return {std::move(tasks), history.last_task()};
}

std::shared_ptr<TaskTable> table_of(TaskList& tasks, const Options& options, bool is_open) {
    if (is_open) tasks.give_all_attributes();
    if (tasks.attributes.count == 0 && !is_open) return nullptr;
    return std::make_shared<TaskTable>(tasks, default_terms_of(options));
}

void fit_plan(Plan& plan, const Options& options, const CommandOptions& commands,
              const TaskTable* table, const TaskList& tasks) {
    plan.wanted_grace = commands.grace;
    plan.is_open = commands.is_open;
    if (commands.idle_timeout > 0) plan.idle_timeout = commands.idle_timeout;
    plan.default_terms = default_terms_of(options);
    Packing& packing = plan.packing;
    packing.node_memory = commands.node_memory;
    // An open run may get tasks of any shape.
    packing.is_from_start = plan.is_open || (table != nullptr && table->has_shapes());
    if (packing.is_from_start) {
        // Unless the user has said how many workers there are, each CPU gets one.
        const bool by_launcher =
            started_by_launcher() && std::getenv(supervisor_variable) == nullptr;
        auto cpus =
            static_cast<unsigned>(options.workers > 0 || by_launcher ? options.cpus_per_task : 0);
        if (cpus == 0 && by_launcher && plan.allocation) cpus = plan.allocation->cpus_per_task;
        packing.shapes = shapes_to_hold(*table, tasks, options);
        packing.cpus_per_worker = std::max(cpus, 1U);
        packing.counts_cpus = options.cpus_per_task > 0;
        packing.counts_gpus = options.gpus_per_task > 0;
        plan.options.cpus_per_task = plan.options.gpus_per_task = 0;
    } else {
        packing.cpus_per_worker = plan.default_terms.shape.cpus =
            static_cast<std::uint32_t>(std::max(plan.options.cpus_per_task, 1));
    }
    if (table == nullptr) return;
    plan.provide_for(*table);
    plan.has_exclusive_task = !std::ranges::all_of(table->all_terms(), &Terms::idempotent);
}

Preview::Preview(const Plan& plan, Submission submission)
    : plan_(plan),
      run_(plan.options.resume ? open_if_begun(RunFolder(plan.options.out)) : nullptr),
      job_(std::move(submission)),
      catalogue_(run_ ? run_->history() : no_past_,
                 plan.options.out.empty() ? ""
                                          : std::filesystem::weakly_canonical(
                                                std::filesystem::absolute(plan.options.out)),
                 plan.options, run_ && is_requeued(plan, run_->history())),
      revision_(catalogue_.revise(job_)) {}

void Preview::check_publish_paths() const {
    // Without --out, the run's folder is yet to be named.
    const RunFolder run(
        plan_.options.out.empty()
            ? std::filesystem::weakly_canonical(std::filesystem::absolute(dated_folder_name()))
            : std::filesystem::path(catalogue_.place().run_folder));
    for (Position position = 0; position < job_.count(); ++position) {
        if (revision_.runs(position))
            check_publish_path(job_, position, run, plan_.options.workdir);
    }
}

void check_shapes_before_launch(const Plan& plan) {
    if (plan.packing.shapes.empty()) return;
    constexpr std::uint32_t any_gpus = 1U << 10U;
    const Launch launch = plan_workers(plan.options, current_environment());
    const bool is_here = !plan.allocation || plan.allocation->on_a_node;
    std::uint64_t memory = plan.packing.node_memory;
    if (memory == 0)
        memory = is_here && launch.workers.size() == 1 ? allowed_memory() : unknown_memory;
    std::vector<Capacity> nodes;
    for (std::size_t node = 0; node < launch.workers.size(); ++node) {
        if (launch.workers[node] > 0)
            nodes.push_back({launch.workers[node] * plan.packing.cpus_per_worker,
                             is_here ? launch.gpus[node] : any_gpus, memory});
    }
    check_shapes(plan.packing.shapes, nodes);
}

}  // namespace gruppetto
