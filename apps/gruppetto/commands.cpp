#include "commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "held_run.hpp"
#include "launch/launcher.hpp"
#include "launch/mpirun.hpp"
#include "launch/supervisor_link.hpp"
#include "master/committer.hpp"
#include "master/open_run.hpp"
#include "probes/memory.hpp"

namespace gruppetto {
namespace {

// They are the user's latest word on every task.
void override_attributes(TaskList& tasks, const Attributes& flags) {
    if (flags.text().empty()) return;
    if (flags.text().find('{') != std::string::npos)
        throw UsageError("replacement strings need arguments, and a run's tasks have none");
    const IndexedTexts before(std::exchange(tasks.attributes, {}));
    for (std::size_t task = 0; task < tasks.commands.count; ++task) {
        Attributes attributes(before[task]);
        attributes.override_with(flags);
        tasks.attributes.add(attributes.text());
    }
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

}  // namespace

TaskList tasks_named(const Arguments& words, const CommandOptions& commands,
                     const Options& options) {
    if (!names_run(words)) return with_added_tasks(read_tasks(words, commands.input), options);
    const StoredRun run{RunFolder(words[0])};
    TaskList tasks = held_tasks(run.history(), Held::all);
    override_attributes(tasks, commands.input.attributes);
    warn_of_former_paths(tasks, run.history(), options.workdir);
    if (run.history().has_declarations()) tasks.give_all_attributes();
    return tasks;
}

TaskList with_added_tasks(TaskList tasks, const Options& options) {
    const auto run = options.resume ? open_if_begun(RunFolder(options.out)) : nullptr;
    if (!run || !run->history().has_declarations()) return tasks;
    if (const TaskList added = held_tasks(run->history(), Held::added); added.commands.count > 0)
        tasks = merged(tasks, added, false);
    // If its tasks have no attributes any more, the run has to learn that.
    tasks.give_all_attributes();
    return tasks;
}

std::shared_ptr<TaskTable> table_of(TaskList& tasks, const Options& options) {
    if (tasks.attributes.count == 0) return nullptr;
    Terms defaults{
        .shape = {.cpus = static_cast<std::uint32_t>(std::max(options.cpus_per_task, 1)),
                  .gpus =
                      static_cast<std::uint32_t>(std::max(options.gpus_per_task, 0)) * whole_gpu},
        .idempotent = options.idempotent,
        .retries = static_cast<std::uint32_t>(options.retries),
        .timeout = options.timeout};
    return std::make_shared<TaskTable>(tasks, defaults);
}

void fit_plan(Plan& plan, const Options& options, const CommandOptions& commands,
              const TaskTable& table) {
    if (table.uses(Key::restart)) plan.grace = commands.grace;
    plan.has_exclusive_task = !std::ranges::all_of(table.all_terms(), &Terms::idempotent);
    if (!table.has_shapes()) return;
    // Unless the user has said how many workers there are, each CPU gets one.
    const bool by_launcher = started_by_launcher() && std::getenv(supervisor_variable) == nullptr;
    auto cpus =
        static_cast<unsigned>(options.workers > 0 || by_launcher ? options.cpus_per_task : 0);
    if (cpus == 0 && by_launcher && plan.allocation) cpus = plan.allocation->cpus_per_task;
    plan.packing = {
        .shapes = table.shapes(),
        .cpus_per_worker = std::max(cpus, 1U),
        .node_memory = commands.node_memory,
        .counts_cpus = table.uses(Key::cpus) || table.uses(Key::ranks) || options.cpus_per_task > 0,
        .counts_gpus = table.uses(Key::gpus) || options.gpus_per_task > 0};
    plan.options.cpus_per_task = plan.options.gpus_per_task = 0;
}

Submission submission_of(TaskList tasks, std::shared_ptr<const TaskTable> table) {
    Submission submission{{}, std::move(tasks.origins), std::move(table)};
    submission.job.count = tasks.commands.count;
    submission.job.inputs = std::move(tasks.commands.block);
    if (std::ranges::none_of(tasks.sizes, [](double size) { return std::isnan(size); }))
        submission.job.sizes = std::move(tasks.sizes);
    return submission;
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
    const RunFolder run(catalogue_.place().run_folder);
    for (Position position = 0; position < job_.count(); ++position) {
        const Attributes attributes = job_.table()->attributes_of(position);
        if (!revision_.runs(position) || !attributes.has(Key::publish)) continue;
        const std::filesystem::path target = publish_path_of(attributes, plan_.options.workdir);
        const bool touches_run = (run.path() / "").string().starts_with((target / "").string()) ||
                                 target.string().starts_with((run.path() / "").string());
        std::string complaint =
            touches_run ? "it would publish inside or in place of the run's own folder" : "";
        try {
            if (!touches_run && publication_of(attributes, run, plan_.options.workdir).is_blocked())
                complaint = describe_blocked(target);
        } catch (const std::system_error& error) {
            complaint = fmt::format("cannot publish to {}: {}", printable(target.string(), 4096),
                                    error.code().message());
        }
        if (!complaint.empty())
            throw UsageError(fmt::format("{}: {}", job_.place_of(position), complaint));
    }
}

void check_shapes_before_launch(const Plan& plan) {
    if (!plan.packing) return;
    constexpr std::uint32_t any_gpus = 1U << 10U;
    const Launch launch = plan_workers(plan.options, current_environment());
    const bool is_here = !plan.allocation || plan.allocation->on_a_node;
    std::uint64_t memory = plan.packing->node_memory;
    if (memory == 0)
        memory = is_here && launch.workers.size() == 1 ? allowed_memory() : unknown_memory;
    std::vector<Capacity> nodes;
    for (std::size_t node = 0; node < launch.workers.size(); ++node) {
        if (launch.workers[node] > 0)
            nodes.push_back({launch.workers[node] * plan.packing->cpus_per_worker,
                             is_here ? launch.gpus[node] : any_gpus, memory});
    }
    check_shapes(plan.packing->shapes, nodes);
}

}  // namespace gruppetto
