#include "sim/trial.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/quartiles.hpp"
#include "base/text.hpp"
#include "sim/bound.hpp"
#include "sim/capacity.hpp"
#include "sim/simulation.hpp"
#include "sim/tally.hpp"

namespace gruppetto::sim {
namespace {

// A simulation costs what its reports cost, so long and large jobs get fewer than real ones.
constexpr double periods_per_task = 100;
constexpr double most_reports = 1e7;
// Before a run is given up: a policy may keep its workers out for many minutes.
constexpr double periods_of_grace = 1e5;
constexpr Seconds shortest_ideal_length = 1e-3;

std::vector<WorkerClass> classes_for(const Job& job, std::vector<WorkerClass> classes) {
    if (classes.empty() && job.workers == 0) {
        throw UsageError(fmt::format("--workers is needed, since {} does not say how many it had",
                                     printable(job.name)));
    }
    if (classes.empty()) classes.push_back({job.workers});
    std::uint64_t count = 0;
    for (WorkerClass& workers : classes) {
        if (workers.per_host == 0) workers.per_host = job.workers_per_host;
        count += workers.count;
    }
    if (count > most_workers) {
        throw UsageError(fmt::format("at most {} workers can be simulated", most_workers));
    }
    return classes;
}

// As in a bare start.
std::vector<NodeModel> node_for_each_host(const std::vector<WorkerModel>& workers) {
    std::vector<NodeModel> nodes;
    for (std::size_t index = 0; index < workers.size(); ++index) {
        if (index > 0 && workers[index].host == workers[index - 1].host) {
            ++nodes.back().workers;
        } else {
            nodes.emplace_back();
        }
    }
    return nodes;
}

// Unless its class says otherwise, a node has as many GPUs as the largest rank needs.
void equip_nodes(Scenario& scenario, const std::vector<WorkerClass>& classes) {
    std::uint32_t gpus = 0;
    for (const auto& [shape, place] : scenario.table->shapes())
        gpus = std::max(gpus, (shape.gpus + whole_gpu - 1) / whole_gpu);
    std::vector<Capacity> capacities;
    auto workers = classes.begin();
    std::uint64_t placed = 0;
    for (NodeModel& node : scenario.nodes) {
        if (placed >= workers->count) placed -= workers++->count;
        placed += node.workers;
        node.gpus = workers->gpus.value_or(gpus);
        node.memory = workers->memory;
        capacities.push_back({node.workers, node.gpus, node.memory});
    }
    if (scenario.table->has_shapes()) check_shapes(scenario.table->shapes(), capacities);
}

Seconds longest_path(const TaskTable& table, const std::function<Seconds(TaskNumber)>& work_of) {
    const Dependencies& dependencies = table.dependencies();
    std::vector<Seconds> starts(dependencies.joins());
    Seconds longest = 0;
    for (const Position task : dependencies.order()) {
        const JoinId before = dependencies.join_before(task);
        const Seconds end =
            (before == JoinId::none ? 0 : starts[index_of(before)]) + work_of(task + 1);
        for (const JoinId join : dependencies.joins_after(task))
            starts[index_of(join)] = std::max(starts[index_of(join)], end);
        longest = std::max(longest, end);
    }
    return longest;
}

double least_share_of(const std::vector<Load>& loads) {
    double least = 1;
    for (const Load& load : loads) least = std::min(least, load.share);
    return least;
}

}  // namespace

Trial::Trial(const Job& job, const Conditions& conditions, Slowness slowness, std::uint64_t seed)
    : tasks_(job, slowness, conditions.progress.value_or(job.progress), seed) {
    const std::vector<WorkerClass> classes = classes_for(job, conditions.classes);
    scenario_.jobs = tasks_.stages();
    if (job.commands) {
        TaskList commands = *job.commands;
        scenario_.table =
            std::make_shared<const TaskTable>(commands, Terms{.idempotent = conditions.idempotent});
    }
    cluster_ = build_cluster(classes, seed);
    const Seconds ideal_length =
        std::max(shortest_ideal_length,
                 earliest_end_of([this](TaskNumber task) { return tasks_.work(task, 1); }));
    add_loads(cluster_, classes, ideal_length, seed);
    add_faults(cluster_, conditions.faults, ideal_length, seed);
    bound_ = earliest_end_of([this](TaskNumber task) { return tasks_.least_work(task); });

    scenario_.seed = seed;
    scenario_.workers = cluster_.workers;
    scenario_.nodes = node_for_each_host(cluster_.workers);
    if (scenario_.table) equip_nodes(scenario_, classes);
    scenario_.behaviour = [this, checkpoints = conditions.checkpoints,
                           cost = conditions.checkpoint_cost](const Execution& execution) {
        Behaviour behaviour = tasks_.behaviour(execution);
        behaviour.checkpoints = checkpoints;
        behaviour.saving_cost = cost;
        return behaviour;
    };
    scenario_.network.delay = conditions.delay;
    scenario_.settings.idempotent = conditions.idempotent;
    scenario_.sends_host_loads = true;
    Timing& timing = scenario_.settings.timing;
    timing.report_period = conditions.report_period.value_or(default_report_period(ideal_length));
    // A period that the user names holds whatever the farm's size.
    const bool scales = !conditions.report_period;
    timing.scale_to(scales ? scenario_.nodes.size() : 0, scales ? scenario_.workers.size() : 0);
    scenario_.horizon = horizon();
}

Seconds Trial::earliest_end_of(const std::function<Seconds(TaskNumber)>& work_of) const {
    Seconds end = 0;
    for (const std::vector<Work>& stage : scenario_.jobs) {
        std::vector<Seconds> work;
        for (TaskNumber task = stage.front().tasks.first; task < stage.back().tasks.end(); ++task) {
            const std::uint32_t cpus =
                scenario_.table
                    ? scenario_.table->terms_of(static_cast<Position>(task - 1))->shape.all_cpus()
                    : 1;
            work.insert(work.end(), cpus, work_of(task));
        }
        end = earliest_end(std::move(work), cluster_.workers, end);
    }
    if (!scenario_.table) return end;
    return std::max(end, longest_path(*scenario_.table, work_of) /
                             std::ranges::max(cluster_.workers, {}, &WorkerModel::speed).speed);
}

Seconds Trial::default_report_period(Seconds ideal_length) const {
    std::vector<Seconds> durations;
    for (TaskNumber task = 1; task <= tasks_.count(); ++task)
        durations.push_back(tasks_.work(task, 1));
    double fastest = 0;
    for (const WorkerModel& worker : cluster_.workers) fastest = std::max(fastest, worker.speed);
    const auto workers = static_cast<double>(cluster_.workers.size());
    return std::max({Timing{}.report_period,
                     quartiles_of(std::move(durations)).median / fastest / periods_per_task,
                     ideal_length * workers / most_reports});
}

// Several times what the slowest worker would need for its even part of the largest tasks.
Seconds Trial::horizon() const {
    Seconds largest = 0;
    for (TaskNumber task = 1; task <= tasks_.count(); ++task) {
        largest = std::max(largest, tasks_.most_work(task));
    }
    double slowest = never;
    Seconds last_outage = 0;
    std::size_t survivors = 0;
    for (const WorkerModel& worker : cluster_.workers) {
        double speed = worker.speed * least_share_of(worker.loads) *
                       least_share_of(worker.cpu_loads) * least_share_of(worker.io_loads);
        for (const auto& cycle : worker.cycles) speed *= least_share_of(cycle->loads);
        slowest = std::min(slowest, speed);
        for (const Outage& outage : worker.outages) {
            last_outage = std::max(last_outage, outage.until == never ? outage.from : outage.until);
        }
        if (gone_at(worker) == never) ++survivors;
    }
    const std::size_t rounds =
        tasks_.count() / (scenario_.table ? 1 : std::max<std::size_t>(survivors, 1)) +
        scenario_.jobs.size();
    return last_outage + periods_of_grace * scenario_.settings.timing.heartbeat_period +
           4 * static_cast<double>(rounds) * (largest / slowest + scenario_.network.delay);
}

Figures Trial::run(const std::string& policy) {
    scenario_.policy = policy;
    Tally tally(tasks_, cluster_);
    const RunResult result = simulate(scenario_, tally);
    Figures figures = tally.figures(result.makespan);
    if (result.end != SimulationEnd::finished) {
        figures.energy_joules += cluster_.idle_watts * (result.ended_at - result.makespan);
    }
    figures.bound = bound_;
    return figures;
}

}  // namespace gruppetto::sim
