// A past run as a job: each task takes as long as its winning attempt did.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "record/declarations.hpp"
#include "record/stored_run.hpp"
#include "sim/workload.hpp"

namespace gruppetto::sim {
namespace {

class PastRun {
public:
    explicit PastRun(const History& history)
        : history_(history), tasks_(history.last_task() + 1, {.duration = unknown}) {
        history.replay([this](const Entry& entry) {
            std::visit([this](const auto& content) { this->take(content); }, entry);
        });
    }

    // A task's parents have succeeded if it has, so the graph of those that have is whole.
    Job finish_with_attributes() {
        const Declarations declared(history_);
        TaskList commands;
        for (const TaskRange held : declared.held()) {
            for (TaskNumber number = held.first; number < held.end(); ++number) {
                if (history_.status(number) != TaskStatus::succeeded ||
                    std::isnan(tasks_[number].duration)) {
                    ++job_.left_out;
                    continue;
                }
                job_.tasks.push_back(tasks_[number]);
                commands.add(history_.group_of(number)->name, declared.text_of(number));
                commands.origins.lines.push_back(Origins::of_run + number);
            }
        }
        add_table(job_, std::move(commands));
        return std::move(job_);
    }

    Job finish() {
        if (history_.has_declarations()) return finish_with_attributes();
        bool barrier = false;
        for (TaskNumber number = 1; number < tasks_.size(); ++number) {
            RecordedTask& task = tasks_[number];
            barrier = barrier || task.after_barrier;
            const TaskStatus status = history_.status(number);
            if (status == TaskStatus::succeeded && !std::isnan(task.duration)) {
                task.after_barrier = std::exchange(barrier, false);
                job_.tasks.push_back(std::move(task));
            } else if (status != TaskStatus::absent && status != TaskStatus::dropped) {
                ++job_.left_out;
            }
        }
        return std::move(job_);
    }

private:
    void take(const auto& /*other*/) {}

    void take(const SessionStarted& started) {
        job_.kernels = started.kernels;
        job_.workers = 0;
        job_.workers_per_host = 1;
        workers_on_.clear();
    }

    void take(const WorkerEnrolled& enrolled) {
        ++job_.workers;
        job_.workers_per_host = std::max(job_.workers_per_host, ++workers_on_[enrolled.host]);
    }

    // Tasks that a linked program adds after a result mark a barrier: it has waited for a map.
    void take(const TasksAdded& added) {
        const TaskRange range = added.tasks();
        if (!job_.kernels || range.count == 0 || range.end() > tasks_.size()) return;
        const StepId next{static_cast<std::uint32_t>(steps_.size())};
        const StepId step = steps_.emplace(added.name, next).first->second;
        for (TaskNumber task = range.first; task < range.end(); ++task) tasks_[task].step = step;
        tasks_[range.first].after_barrier = std::exchange(result_since_adding_, false);
    }

    void take(const TaskSizes& declared) {
        TaskNumber task = declared.first;
        for (const double size : declared.sizes) {
            if (task < tasks_.size() && size > 0 && std::isfinite(size)) tasks_[task].size = size;
            ++task;
        }
    }

    void take(const Sample& sample) {
        if (sample.speed.measure == Measure::points || !std::isnan(sample.done)) {
            job_.progress = Progress::exact;
        }
    }

    void take(const AttemptEnded& ended) {
        const AttemptFact& attempt = ended.attempt;
        const Seconds seconds = attempt.end - attempt.start;
        if (attempt.outcome == Outcome::saved) saved_seconds_[attempt.tasks.first] += seconds;
        if (attempt.outcome != Outcome::succeeded || !(seconds >= 0 && seconds <= longest_task)) {
            return;
        }
        result_since_adding_ = true;
        for (TaskNumber task = attempt.tasks.first; task < attempt.tasks.end(); ++task) {
            tasks_[task].duration = seconds / static_cast<double>(attempt.tasks.count);
            tasks_[task].cpu_share = std::fmin(std::fmax(attempt.cpu_efficiency(), 0), 1);
            tasks_[task].resources = {
                std::min(static_cast<float>(
                             attempt.memory_limit > 0
                                 ? std::min(attempt.peak(), attempt.memory_limit / 100 * 99)
                                 : attempt.usage.resident_bytes),
                         1e18F),
                attempt.usage.major_faults, attempt.usage.disk_bytes};
        }
        if (const auto before = saved_seconds_.extract(attempt.tasks.first); !before.empty()) {
            tasks_[attempt.tasks.first].duration += before.mapped();
        }
    }

    const History& history_;
    std::vector<RecordedTask> tasks_;  // by number
    Job job_{.name = "", .progress = Progress::none};
    std::map<std::string, std::uint32_t> workers_on_;
    std::map<std::string_view, StepId> steps_;
    std::map<TaskNumber, Seconds> saved_seconds_;  // time in attempts that ended at a checkpoint
    bool result_since_adding_ = false;
};

}  // namespace

Job read_past_run(const std::filesystem::path& folder) {
    const StoredRun run{RunFolder(folder)};
    for (const std::string& complaint : run.history().complaints()) say(complaint);
    Job job = PastRun(run.history()).finish();
    job.name = folder.string();
    if (job.tasks.empty()) {
        throw UsageError(fmt::format("no task of {} has succeeded", printable(job.name)));
    }
    return job;
}

}  // namespace gruppetto::sim
