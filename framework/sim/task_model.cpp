#include "sim/task_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/draws.hpp"
#include "base/quartiles.hpp"

namespace gruppetto::sim {
namespace {

constexpr double points_per_second = 100;
constexpr std::size_t noisy_parts = 8;
constexpr double noise = 0.4;  // the standard deviation of the logarithm of a part's length
// Half the progress in a sixth of the time: Katrawi et al.'s example of what misleads LATE.
constexpr double first_phase_end = 1.0 / 6;
constexpr std::uint64_t largest_kernel_batch = 1U << 16U;

std::vector<double> noisy_part_ends(Draws draws) {
    std::vector<double> ends(noisy_parts);
    for (double& length : ends) length = std::exp(noise * draws.normal());
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    const double whole = ends.back();
    ends.pop_back();
    for (double& end : ends) end /= whole;
    return ends;
}

}  // namespace

TaskModel::TaskModel(const Job& job, Slowness slowness, Progress progress, std::uint64_t seed)
    : job_(job), slowness_(slowness), progress_(progress), seed_(seed) {
    places_.reserve(count());
    for (TaskNumber task = 1; task <= count(); ++task) {
        peers_.resize(std::max(peers_.size(), peer_group(task) + 1));
        Peers& peers = peers_[peer_group(task)];
        const Seconds pace = job.tasks[task - 1].duration / units(task);
        places_.push_back(peers.paces.size());
        peers.paces.push_back(pace);
        peers.fastest = std::min(peers.fastest, pace);
        peers.slowest = std::max(peers.slowest, pace);
    }
    for (Peers& peers : peers_) peers.median = quartiles_of(peers.paces).median;
}

double TaskModel::size(TaskNumber task) const {
    const RecordedTask& recorded = job_.tasks[task - 1];
    const bool own_work = job_.drawn && slowness_ == Slowness::task && recorded.duration > 0;
    return own_work ? recorded.duration : recorded.size;
}

double TaskModel::units(TaskNumber task) const {
    return std::isnan(size(task)) ? 1 : size(task);
}

std::size_t TaskModel::peer_group(TaskNumber task) const {
    return 2 * static_cast<std::size_t>(job_.tasks[task - 1].step) +
           (std::isnan(size(task)) ? 0 : 1);
}

Seconds TaskModel::work(TaskNumber task, std::uint32_t attempt) const {
    const Seconds recorded = job_.tasks[task - 1].duration;
    if (slowness_ == Slowness::task || attempt == 1) return recorded;
    const std::vector<Seconds>& paces = peers_[peer_group(task)].paces;
    if (paces.size() == 1) return recorded;
    std::size_t other = Draws{seed_, draws_for::luck, task, attempt}.below(paces.size() - 1);
    if (other >= places_[task - 1]) ++other;
    return std::min(paces[other] * units(task), longest_task);
}

Seconds TaskModel::least_work(TaskNumber task) const {
    if (slowness_ == Slowness::task) return work(task, 1);
    return std::min(work(task, 1), peers_[peer_group(task)].fastest * units(task));
}

Seconds TaskModel::most_work(TaskNumber task) const {
    if (slowness_ == Slowness::task) return work(task, 1);
    return std::min(peers_[peer_group(task)].slowest * units(task), longest_task);
}

Behaviour TaskModel::behaviour(const Execution& execution) const {
    const TaskNumber task = execution.task;
    const RecordedTask& recorded = job_.tasks[task - 1];
    // An attempt that goes on from a checkpoint has only changed its worker, not its luck.
    Behaviour behaviour{.work = work(task, execution.from_share > 0 ? 1 : execution.number),
                        .cpu_share = recorded.cpu_share,
                        .resources = recorded.resources};
    if (progress_ == Progress::none) return behaviour;
    // A large task has more points of progress. An unlucky attempt has the usual number, and passes
    // them slowly.
    const Seconds usual = peers_[peer_group(task)].median * units(task);
    const bool by_luck = slowness_ == Slowness::attempt && usual > 0;
    behaviour.points = points_per_second * (by_luck ? usual : behaviour.work);
    if (progress_ == Progress::noisy) {
        behaviour.part_ends = noisy_part_ends({seed_, draws_for::progress, task, execution.number});
    } else if (progress_ == Progress::phased) {
        behaviour.parts_are_phases = true;
        behaviour.part_ends =
            job_.progress == Progress::phased ? recorded.phase_ends : std::vector{first_phase_end};
    }
    return behaviour;
}

std::vector<std::vector<Work>> TaskModel::stages() const {
    std::vector<std::vector<Work>> stages;
    for (TaskNumber task = 1; task <= count(); ++task) {
        const RecordedTask& recorded = job_.tasks[task - 1];
        if (stages.empty() || recorded.after_barrier) stages.emplace_back();
        std::vector<Work>& stage = stages.back();
        if (!stage.empty() && peer_group(task - 1) == peer_group(task) &&
            units(task - 1) == units(task)) {
            ++stage.back().tasks.count;
            continue;
        }
        stage.push_back({.tasks = {task, 1},
                         .step = recorded.step,
                         .largest_batch = job_.kernels ? largest_kernel_batch : 1,
                         .most_held = job_.kernels ? 1 : most_held_commands,
                         .size = size(task)});
    }
    return stages;
}

}  // namespace gruppetto::sim
