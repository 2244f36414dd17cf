// `adaptive` forecasts when the job could end, and acts only on the tasks that would delay that.
//
// This file passes events to its parts. In order of cost, they keep the last tasks from slow
// workers (placement, and path_placement where tasks are packed or in a graph), move or swap tasks
// that checkpoint (moves), and copy the others (rescues). Copies are ended once their race is
// decided (races), or their bet is lost (bets).
#include <algorithm>
#include <cmath>

#include "adaptive/path_placement.hpp"
#include "adaptive/placement.hpp"
#include "adaptive/rescues.hpp"
#include "policies.hpp"

namespace gruppetto {
namespace adaptive {
namespace {

// A plan takes time in proportion to the workers. So between ticks, it is made again only once this
// share of the attempts has ended.
constexpr std::size_t attempts_per_ending = 8;

// Sizes that are all but equal say less than the order in which the user has listed the tasks.
void put_largest_first(std::vector<Work>& job) {
    constexpr double notable_difference = 1.05;
    if (job.empty()) return;
    const auto size_of = [](const Work& work) { return std::fmax(work.size, 0); };
    const auto [smallest, largest] = std::ranges::minmax_element(job, {}, size_of);
    if (size_of(*largest) > notable_difference * size_of(*smallest))
        std::ranges::stable_sort(job, std::greater{}, size_of);
}

class AdaptivePolicy : public Policy {
public:
    explicit AdaptivePolicy(const PolicyArguments& arguments)
        : long_probe_(arguments.choice("probe", {"yes", "no"}) == "yes"),
          bets_(forecast_, arguments.number("budget", 0, 100)),
          rescues_(forecast_, races_, bets_, moves_,
                   arguments.choice("goal", {"time", "energy"}) == "energy") {}

    bool wants_long_probe() const override { return long_probe_; }
    bool waits_for_probes() const override { return true; }

    void submitted(const FarmState& state, std::vector<Work>& job, Proposals& core) override {
        const bool is_of_graph = !job.empty() && job.front().is_of_graph();
        if (!is_of_graph) put_largest_first(job);
        forecast_.submitted(job);
        ++submissions_;
        if (is_of_graph) return;
        placement_.readmit_all(core, "a new job begins");
        rescues_.forget();
        if (!state.all_answered()) return;
        races_.forget_tasks();
        bets_.forget_tasks();
    }

    void ended(const FarmState& state, const Attempt& attempt, const AttemptFact& fact) override {
        forecast_.ended(state, attempt, fact);
        bets_.ended(fact);
        moves_.ended(state, fact.id);
        // Tasks too short for a report come too fast to plan for, unless a worker is slow.
        if (attempt.report || placement_.has_slow_workers() || paths_.has_slow_workers())
            ++endings_;
    }

    void tick(const FarmState& state, Proposals& core) override { plan(state, core); }

    void before_dispatch(const FarmState& state, Proposals& core) override {
        const auto& idle = state.workers.idle();
        if (idle.empty()) return;  // a blacklist has just excluded the only one
        if (state.uses_packer()) {
            if (paths_.has_slow_workers() && is_outdated(state, endings_ + submissions_))
                plan(state, core);
            return rescues_.carry_out(state, core);
        }
        const bool is_surprised = std::ranges::any_of(idle, [&](const Workers::IdleKey& key) {
            return placement_.is_surprised_by(state.workers[key.id]);
        });
        const bool speeds_differ =
            placement_.has_slow_workers() || state.workers[idle.begin()->id].probe_speed > 1;
        if (is_surprised || (speeds_differ && is_outdated(state, endings_ + submissions_)))
            plan(state, core);
        placement_.before_dispatch(state, core);
        rescues_.carry_out(state, core);
    }

    double slowness_for(const FarmState& state, const Work& work,
                        const Worker& worker) const override {
        return paths_.slowness_for(state, work, worker);
    }

    void consider(const FarmState& state, Proposals& core) override {
        if (is_outdated(state, endings_)) plan(state, core);
        rescues_.carry_out(state, core);
    }

private:
    static bool is_outdated(const FarmState& state, std::size_t changes) {
        return changes > 0 && changes * attempts_per_ending >= state.attempts.all().size();
    }

    void plan(const FarmState& state, Proposals& core) {
        if (state.workers.usable() == 0 && state.attempts.all().empty()) return;
        endings_ = submissions_ = 0;
        rescues_.forget();
        if (state.attempts.all().empty() && !state.backlog.has_queued()) return;
        forecast_.update(state);
        bets_.review(state, core);
        std::vector<TaskForecast> tasks = best_attempts(state, core);
        bets_.count_late(state, tasks);
        forecast_.foresee_end(state, tasks);
        state.uses_packer() ? paths_.plan(state) : placement_.plan(state, core);
        rescues_.plan(state, tasks);
        rescues_.carry_out(state, core);
        if (!state.backlog.has_queued() && !state.checkpoints.empty())
            moves_.swap_late_tasks(state, std::move(tasks), core);
    }

    // One for each running task.
    std::vector<TaskForecast> best_attempts(const FarmState& state, Proposals& core) {
        std::vector<TaskForecast> tasks;
        tasks.reserve(state.attempts.live());
        std::map<TaskNumber, std::vector<TaskForecast>> races;
        for (const Worker& worker : state.workers.all()) {
            if (worker.attempts.empty() || worker.contact != Contact::heard) continue;
            const Attempt& attempt = *state.attempts.first_on(worker.id);
            if (!attempt.is_live()) continue;
            (state.attempts.is_racing(attempt) ? races[attempt.task()] : tasks)
                .push_back(forecast_.of(attempt).outlook(state, attempt));
        }
        for (auto& [task, race] : races) tasks.push_back(races_.judge(race, core));
        return tasks;
    }

    bool long_probe_;
    Forecast forecast_;
    Placement placement_{forecast_};
    PathPlacement paths_{forecast_};
    Races races_{forecast_};
    Bets bets_;
    Moves moves_{forecast_};
    Rescues rescues_;
    // Since the latest plan.
    std::size_t endings_ = 0;
    std::size_t submissions_ = 0;
};

}  // namespace
}  // namespace adaptive

PolicyInfo adaptive_policy() {
    return {
        "adaptive",
        "places, moves and copies tasks by a forecast of the job's end",
        {{"goal", "time", "time; or energy, which restarts rather than races, and bets less"},
         {"budget", "0.02", "share of the workers' time that copies on a mere suspicion may lose"},
         {"probe", "no", "yes: a first probe of 0.12 s, which also sees a CPU that is taken away"}},
        construct<adaptive::AdaptivePolicy>};
}

}  // namespace gruppetto
