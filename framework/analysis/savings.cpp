#include "analysis/savings.hpp"

#include <algorithm>
#include <queue>
#include <unordered_map>

namespace gruppetto {
namespace {

// A worker's slowdown holds from the start of the attempt that showed it until its next one.
class SeenSpeeds {
public:
    void add(Seconds from, double slowdown) {
        if (slowdown != steps_.back().slowdown) steps_.push_back({from, slowdown});
    }

    Seconds end_of(Seconds start, Seconds work) const {
        auto next = std::partition_point(steps_.begin(), steps_.end(),
                                         [&](const Step& step) { return step.from <= start; });
        for (; next != steps_.end() && start + work * next[-1].slowdown > next->from; ++next) {
            work -= (next->from - start) / next[-1].slowdown;
            start = next->from;
        }
        return start + work * next[-1].slowdown;
    }

    Seconds gone_at = never;

private:
    struct Step {
        Seconds from;
        double slowdown;
    };
    std::vector<Step> steps_{{-never, 1}};
};

void add_verdicts(const RunView& run, std::unordered_map<WorkerId, SeenSpeeds>& speeds) {
    for (const auto& [id, worker] : run.summary.workers) {
        // Of a worker that was kept from all tasks, only its probe is known.
        const FlagSpan* const flag = worker.main_flag();
        if (worker.busy_seconds == 0 && flag != nullptr && flag->rests_on(Grounds::probe))
            speeds[id].add(0, 1 / flag->speed());
    }
    for (const Decision& decision : run.decisions) {
        if (decision.action == Action::silent || decision.action == Action::leave)
            speeds[decision.worker].gone_at = decision.time;
        if (decision.action == Action::rejoin || decision.action == Action::restart)
            speeds[decision.worker].gone_at = never;
    }
}

// Tasks that a program added once all earlier ones had ended.
std::set<TaskNumber> barriers_in(const History& history) {
    std::set<TaskNumber> barriers;
    std::uint64_t settled = 0;
    history.replay([&](const Entry& entry) {
        if (const auto* added = std::get_if<TasksAdded>(&entry);
            added != nullptr && settled > 0 && settled + 1 >= added->first)
            barriers.insert(added->first);
        if (const auto* ended = std::get_if<AttemptEnded>(&entry);
            ended != nullptr && ended->attempt.is_final())
            settled += ended->attempt.tasks.count;
    });
    return barriers;
}

}  // namespace

Seconds makespan_unmitigated(const RunView& run, const std::vector<Straggler>& stragglers) {
    const auto intervenes = [](const Decision& decision) {
        const Action action = decision.action;
        return action == Action::copy || action == Action::rerun || action == Action::move ||
               action == Action::exclude;
    };
    if (std::none_of(run.decisions.begin(), run.decisions.end(), intervenes)) return unknown;

    std::unordered_map<WorkerId, SeenSpeeds> speeds;
    std::vector<std::pair<TaskNumber, Seconds>> work;
    Seconds origin = never;
    auto straggler = stragglers.begin();
    for (const AttemptView& attempt : run.attempts) {
        const bool straggled = straggler != stragglers.end() && straggler->attempt == &attempt;
        const double slowdown = straggled ? straggler++->slowdown : 1;
        // A short attempt that lost shows nothing.
        if (straggled || attempt.useful()) speeds[attempt.worker].add(attempt.start, slowdown);
        if (const Seconds useful = useful_seconds(attempt); useful > 0 || attempt.useful())
            work.emplace_back(attempt.tasks.first, useful / slowdown);
        origin = std::min(origin, attempt.dispatched);
    }
    add_verdicts(run, speeds);
    std::sort(work.begin(), work.end());

    using Free = std::pair<Seconds, WorkerId>;
    std::priority_queue<Free, std::vector<Free>, std::greater<>> free;
    for (const auto& [id, worker] : run.summary.workers) free.emplace(origin, id);
    const std::set<TaskNumber> barriers = barriers_in(run.history);
    Seconds end = origin;
    Seconds earliest = origin;
    for (auto next = work.begin(); next != work.end();) {
        const TaskNumber task = next->first;
        Seconds seconds = 0;
        for (; next != work.end() && next->first == task; ++next) seconds += next->second;
        if (barriers.contains(task)) earliest = end;
        for (Seconds ready = earliest; !free.empty();) {
            const auto [time, worker] = free.top();
            free.pop();
            const Seconds done = speeds[worker].end_of(std::max(time, ready), seconds);
            if (done <= speeds[worker].gone_at) {
                free.emplace(done, worker);
                end = std::max(end, done);
                break;
            }
            ready = std::max(ready, speeds[worker].gone_at);
        }
    }
    return free.empty() ? unknown : end - origin;
}

}  // namespace gruppetto
