#include "analysis/run_view.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/text.hpp"
#include "record/declared_sizes.hpp"
#include "tasks/command_steps.hpp"

namespace gruppetto {
namespace {

class ViewBuilder {
public:
    explicit ViewBuilder(RunView& view) : view_(view), sizes_(view.history) {
        const auto& sessions = view.history.sessions();
        if (sessions.empty() || sessions.back().kernels) return;
        for (TaskNumber task = 1;
             !view.declared.empty() && task <= view.history.last_task() && !by_declared_steps_;
             ++task) {
            const Attributes attributes = view.declared.attributes_of(task);
            by_declared_steps_ = attributes.has(Key::step) || attributes.has(Key::after);
        }
        view.steps = static_cast<std::uint32_t>(view.task_steps.names().size());
        if (by_declared_steps_) return;
        view.history.replay_only<TasksAdded>(
            [&](const TasksAdded& group) { programs_.count(group.name); });
        programs_.settle();
        view.steps = static_cast<std::uint32_t>(programs_.size());
    }

    void take(const auto& /*other*/) {}
    void take(const SessionStarted& started) { kernels_ = started.kernels; }
    void take(const Decision& decision) { view_.decisions.push_back(decision); }
    void take(const MasterDelay& delay) { delays_.push_back(delay); }

    void take(const Sample& sample) {
        if (sample.task == 0) return;
        Sample& kept = workers_[sample.worker].sample;
        const Sample earlier = std::exchange(kept, sample);
        if (sample.speed.measure == Measure::none && earlier.task == sample.task &&
            earlier.number == sample.number)
            kept.speed = earlier.speed;
    }

    void take(const AttemptEnded& ended) {
        const TaskNumber task = ended.attempt.tasks.first;
        if (ended.attempt.tasks.count == 0) return;
        AttemptView& attempt = view_.attempts.emplace_back(AttemptView{ended.attempt});
        attempt.exit_code = ended.exit_code;
        if (by_declared_steps_) {
            attempt.step = static_cast<std::uint32_t>(view_.task_steps.index_of(task));
        } else if (kernels_) {
            const auto next = static_cast<std::uint32_t>(steps_.size());
            attempt.step = steps_.try_emplace(view_.name_of_task(task), next).first->second;
            view_.steps = std::max(view_.steps, static_cast<std::uint32_t>(steps_.size()));
        } else if (programs_.size() > 1) {
            attempt.step = static_cast<std::uint32_t>(programs_.step_of(view_.name_of_task(task)));
        }
        if (!sizes_.empty()) attempt.size = static_cast<float>(sizes_[task]);
        if (std::isnan(attempt.size) && !view_.declared.empty())
            attempt.size = static_cast<float>(
                parse_duration(view_.declared.attributes_of(task)[Key::time]).value_or(unknown));
        Trail& worker = workers_[attempt.worker];
        if (worker.sample.task == task && worker.sample.number == attempt.number) {
            attempt.points = static_cast<float>(worker.sample.total);
            if (worker.sample.speed.measure == Measure::points)
                attempt.im = static_cast<float>(worker.sample.speed.im);
        }
        attempt.master_wait = static_cast<float>(
            delay_within(std::exchange(worker.last_end, attempt.end), attempt.start));
    }

private:
    struct Trail {
        Sample sample;
        Seconds last_end = never;
    };

    Seconds delay_within(Seconds from, Seconds to) const {
        Seconds sum = 0;
        auto delay =
            std::partition_point(delays_.begin(), delays_.end(),
                                 [&](const MasterDelay& each) { return each.time <= from; });
        for (; delay != delays_.end() && delay->time - delay->seconds < to; ++delay)
            sum += std::max(
                0.0, std::min(to, delay->time) - std::max(from, delay->time - delay->seconds));
        return sum;
    }

    RunView& view_;
    DeclaredSizes sizes_;
    bool kernels_ = false;
    std::map<std::string_view, std::uint32_t> steps_;  // by kernel
    CommandSteps programs_;
    bool by_declared_steps_ = false;
    std::unordered_map<WorkerId, Trail> workers_;
    std::vector<MasterDelay> delays_;
};

}  // namespace

RunView::RunView(const History& run) : history(run), summary(summarise(run)) {
    ViewBuilder builder(*this);
    history.replay([&](const Entry& entry) {
        std::visit([&](const auto& content) { builder.take(content); }, entry);
    });
}

const std::string& RunView::host_of(WorkerId worker, Seconds time) const {
    static const std::string none;
    const auto found = summary.workers.find(worker);
    return found == summary.workers.end() ? none : found->second.host_at(time);
}

std::string_view RunView::name_of_task(TaskNumber task) const {
    const auto group = history.group_of(task);
    return group ? group->name : "";
}

}  // namespace gruppetto
