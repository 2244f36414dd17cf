// How well tasks of 1 to 16 CPUs fill 4 nodes of 16, in virtual time. It prints the share of the
// CPUs in use until the last task has started, and how late the widest tasks start.
//
// Usage: packing [FIRST_SEED [SEEDS]]
#include <fmt/format.h>

#include <cmath>

#include "base/draws.hpp"
#include "base/text.hpp"
#include "sim/simulation.hpp"

namespace gruppetto::sim {
namespace {

constexpr std::uint32_t nodes = 4;
constexpr std::uint32_t cpus_per_node = 16;
constexpr std::size_t tasks = 2000;

struct Workload {
    std::string_view widths;  // even, powers (of two), or narrow (mostly)
    double sigma;             // of the logarithm of the lengths
    std::string_view times;   // exact, rough (up to twice the true one) or none
};

struct Task {
    std::uint32_t cpus = 1;
    Seconds seconds = 0;
    Seconds start = never;
};

class Starts : public Observer {
public:
    explicit Starts(std::vector<Task>& all) : all_(all) {}
    void execution_started(const Execution& execution) override {
        all_[execution.task - 1].start = execution.start;
    }

private:
    std::vector<Task>& all_;
};

std::uint32_t draw_width(std::string_view widths, Draws& draws) {
    if (widths == "powers") return 1U << draws.below(5);
    const bool is_narrow = widths == "narrow" && draws.chance(0.9);
    return 1 + static_cast<std::uint32_t>(draws.below(is_narrow ? 2 : cpus_per_node));
}

struct Packed {
    double use = 0;
    double last_widest_start = 0;  // as a share of the run
};

Packed pack(const Workload& workload, std::uint64_t seed) {
    Draws draws{seed};
    std::vector<Task> all;
    TaskList list;
    while (all.size() < tasks) {
        const Task& task = all.emplace_back(Task{draw_width(workload.widths, draws),
                                                 60 * std::exp(workload.sigma * draws.normal())});
        const Seconds declared =
            task.seconds * (workload.times == "rough" ? draws.between(1, 2) : 1);
        list.add(
            "work",
            fmt::format("cpus={}{}", task.cpus,
                        workload.times == "none" ? "" : fmt::format(" time={:.3f}", declared)));
    }
    Scenario scenario;
    scenario.policy = "adaptive";
    scenario.settings.timing.report_period = 2;
    scenario.settings.timing.scale_to(0, 0);
    scenario.table = std::make_shared<const TaskTable>(list, Terms{});
    scenario.jobs = {{Work{.tasks = {1, tasks}}}};
    scenario.behaviour = [&](const Execution& execution) {
        return Behaviour{all[execution.task - 1].seconds};
    };
    for (std::uint32_t node = 0; node < nodes; ++node) {
        scenario.nodes.push_back({cpus_per_node});
        scenario.workers.insert(scenario.workers.end(), cpus_per_node,
                                {fmt::format("node{}", node)});
    }
    Starts starts(all);
    const RunResult result = simulate(scenario, starts);
    if (result.end != SimulationEnd::finished) throw std::runtime_error("the run has not finished");

    const Seconds queue_empty = std::ranges::max(all, {}, &Task::start).start;
    Packed packed;
    for (const Task& task : all) {
        packed.use += task.cpus * std::min(task.seconds, queue_empty - task.start) /
                      (queue_empty * nodes * cpus_per_node);
        if (task.cpus == cpus_per_node)
            packed.last_widest_start =
                std::max(packed.last_widest_start, task.start / result.makespan);
    }
    return packed;
}

void print_table(std::uint64_t first_seed, std::uint64_t seeds) {
    fmt::print(
        "| widths | sigma | times | CPUs in use: mean | worst | the last task of 16 starts at |\n");
    fmt::print("| --- | --: | --- | --: | --: | --: |\n");
    for (const std::string_view widths : {"even", "powers", "narrow"}) {
        for (const double sigma : {0.3, 1.0}) {
            for (const std::string_view times : {"exact", "rough", "none"}) {
                double sum = 0;
                Packed worst{1, 0};
                for (std::uint64_t seed = first_seed; seed < first_seed + seeds; ++seed) {
                    const Packed packed = pack({widths, sigma, times}, seed);
                    sum += packed.use;
                    worst = {std::min(worst.use, packed.use),
                             std::max(worst.last_widest_start, packed.last_widest_start)};
                }
                fmt::print("| {} | {} | {} | {:.1f}% | {:.1f}% | {:.0f}% of the run |\n", widths,
                           sigma, times, 100 * sum / static_cast<double>(seeds), 100 * worst.use,
                           100 * worst.last_widest_start);
            }
        }
    }
}

}  // namespace
}  // namespace gruppetto::sim

int main(int argc, char** argv) try {
    const auto argument = [&](int index, std::uint64_t otherwise) {
        return index < argc ? gruppetto::parse_count(argv[index]).value() : otherwise;
    };
    gruppetto::sim::print_table(argument(1, 101), argument(2, 10));
} catch (const std::exception& error) {
    gruppetto::say(error.what());
    return 1;
}
