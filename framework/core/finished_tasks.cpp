#include "core/finished_tasks.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto {
namespace {

constexpr std::size_t tasks_kept_a_worker = 32;
constexpr std::size_t fewest_kept = 512;
// A test sorts all the tasks, so it waits until one in so many is new; or with many, all.
constexpr std::size_t tasks_per_new_one = 16;
constexpr std::size_t many_kept = 32'768;
constexpr std::size_t most_kept = 65'536;
// A place is tested again and again as tasks end. That gives luck about so many fresh chances.
constexpr double chances_in_a_run = 5;
// Of accusing any healthy host in a run, and any one worker.
constexpr double tolerated_for_hosts = 0.006;
constexpr double tolerated_for_workers = 0.001;
constexpr double recovered_speed = 0.85;

double chance_for_any(const TestResult& result, std::size_t places) {
    return result.chance * static_cast<double>(places) * chances_in_a_run;
}

}  // namespace

void FinishedTasks::note(const Attempt& attempt, const Ended& ended) {
    const Worker& worker = state_.workers[attempt.worker];
    const Work& work = attempt.work;
    pools_.resize(state_.workers.all().size());
    Pool& pool = pools_[number_of(worker.id)];
    // Tasks that were picked for a worker, or that ran again, are no fair sample, and can only keep
    // a verdict from expiring. Slowness that is known already would blur the comparison of the
    // others.
    if (attempt.number > 1 || work.out_of_turn || worker.slow_in_probe) {
        const Seconds usual = state_.typical_seconds(work) * static_cast<double>(ended.tasks.count);
        const bool is_still_slow = usual < recovered_speed * (ended.end - ended.start);
        if (is_still_slow) pool.last_noted = state_.now;
        return;
    }
    const double size = work.size > 0 ? work.size : 1;
    if (pool.step != work.step || pool.size != size) pool = {work.step, size};
    pool.seconds += ended.end - ended.start;
    pool.tasks += ended.tasks.count;
    pool.last_noted = state_.now;
    if (pool.seconds < state_.settings.timing.report_period) return;

    const Seconds each =
        std::exchange(pool.seconds, 0) / static_cast<double>(std::exchange(pool.tasks, 0));
    Step& step = steps_[work.step];
    step.tasks.push_back({ended.tasks.first, worker.id, worker.host,
                          static_cast<float>(std::log(each)), static_cast<float>(std::log(size))});
    ++step.news;
    if (step.tasks.size() > std::clamp(tasks_kept_a_worker * pools_.size(), fewest_kept, most_kept))
        step.tasks.pop_front();
}

std::vector<Verdict> FinishedTasks::review(bool thorough) {
    pools_.resize(state_.workers.all().size());
    std::vector<Verdict> turned;
    for (auto& [id, step] : steps_) {
        const std::size_t kept = step.tasks.size();
        const bool is_due = step.news * (kept < many_kept ? tasks_per_new_one : 1) >= kept;
        if (step.news == 0 || !(thorough || is_due)) continue;
        step.news = 0;
        const bool has_tasks_for_each_worker = state_.workers.enrolled() < most_kept;
        judge(id,
              {{step.tasks.begin(), step.tasks.end()},
               state_.baselines.settings().host,
               has_tasks_for_each_worker},
              turned);
    }
    if (!thorough) expire(turned);
    forget_acquitted(turned);
    return turned;
}

void FinishedTasks::judge(StepId step, const DurationTest& test, std::vector<Verdict>& turned) {
    const double far_slower = 1 / state_.baselines.settings().host;
    const auto is_slow = [&](const TestResult& result, std::size_t places, double tolerated) {
        return result.speed < far_slower && chance_for_any(result, places) < tolerated;
    };
    const auto result_of = [&](WorkerId id) {
        const auto found = test.workers.find(id);
        return found == test.workers.end() ? TestResult{.speed = unknown} : found->second;
    };
    const auto is_slow_alone = [&](WorkerId id) {
        return is_slow(result_of(id), test.workers.size(), tolerated_for_workers);
    };
    for (const auto& [host, of_host] : test.hosts) {
        const std::vector<WorkerId>& members = state_.nodes.host(host).workers;
        if (test.workers.empty() && slow_.empty() && of_host.speed >= far_slower) continue;
        // One very slow worker is not its host's fault.
        const auto keeps_up = [&](WorkerId id) { return result_of(id).speed > recovered_speed; };
        const auto alone = std::ranges::count_if(members, is_slow_alone);
        const bool as_a_whole = is_slow(of_host, test.hosts.size(), tolerated_for_hosts) &&
                                std::ranges::count_if(members, keeps_up) * 2 <
                                    (alone > 0 ? 1 : std::ssize(members) + 1);
        for (const WorkerId id : members) {
            const auto known = slow_.find(id);
            const TestResult own = result_of(id);
            const bool was_slow = known != slow_.end() && known->second == step;
            if ((as_a_whole ? of_host : own).recent_speed > recovered_speed) {
                if (was_slow) acquit(id, turned);
            } else if (as_a_whole) {
                turn(id, step, of_host, test.hosts.size(), turned);
            } else if (is_slow_alone(id)) {
                turn(id, step, own, test.workers.size(), turned);
            } else if (was_slow && keeps_up(id) && of_host.speed > far_slower) {
                acquit(id, turned);
            }
        }
    }
}

void FinishedTasks::turn(WorkerId id, StepId step, const TestResult& result, std::size_t places,
                         std::vector<Verdict>& turned) {
    state_.workers.change(
        id, [&](Worker& worker) { worker.task_speed = static_cast<float>(result.speed); });
    if (!slow_.insert_or_assign(id, step).second) return;
    pools_[number_of(id)].last_noted = state_.now;
    turned.push_back({id,
                      Grounds::finished_tasks,
                      true,
                      {.median = 1,
                       .fence = 1 / state_.baselines.settings().host,
                       .value = result.speed,
                       .confidence = 1 - chance_for_any(result, places),
                       .tasks = result.tasks}});
}

void FinishedTasks::acquit(WorkerId id, std::vector<Verdict>& turned) {
    slow_.erase(id);
    state_.workers.change(id, [](Worker& worker) { worker.task_speed = 1; });
    turned.push_back({id, Grounds::finished_tasks, false});
}

// A worker that is kept from tasks cannot show that it has recovered, so it gets a fresh start.
void FinishedTasks::expire(std::vector<Verdict>& turned) {
    std::vector<WorkerId> stale;
    for (const auto& [id, step] : slow_) {
        if (state_.workers[id].attempts.empty() &&
            state_.is_stale(pools_[number_of(id)].last_noted, step))
            stale.push_back(id);
    }
    for (const WorkerId id : stale) {
        acquit(id, turned);
        turned.back().expired = true;
    }
}

// Drops the tasks of acquitted workers, which would otherwise accuse them again.
void FinishedTasks::forget_acquitted(const std::vector<Verdict>& turned) {
    std::set<WorkerId> acquitted;
    for (const Verdict& verdict : turned) {
        if (!verdict.slow) acquitted.insert(verdict.worker);
    }
    if (acquitted.empty()) return;
    for (auto& [id, step] : steps_)
        std::erase_if(step.tasks,
                      [&](const TimedTask& task) { return acquitted.contains(task.worker); });
}

}  // namespace gruppetto
