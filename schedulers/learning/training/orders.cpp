#include "learning/training/orders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "base/draws.hpp"
#include "base/errors.hpp"
#include "survey.hpp"

namespace gruppetto::learning {
namespace {

constexpr std::size_t worker_count = 8;
constexpr std::size_t warm_up_tasks = 16;
constexpr std::size_t least_logged_tasks = 12;
constexpr std::size_t task_sets = 48;
constexpr std::size_t orders_per_lead = 64;

struct LoggedTask {
    Seconds duration = 0;
    double size = 0;  // as declared; where the log has none, the duration stands for it
    double place = 1;
};

std::vector<LoggedTask> logged_tasks(const RecordedJob& job) {
    std::multimap<Seconds, LoggedTask> by_start;
    for (const RecordedAttempt& attempt : job.attempts) {
        if (attempt.succeeded && attempt.unmitigated > 0)
            by_start.emplace(
                attempt.start,
                LoggedTask{attempt.unmitigated, job.sized ? attempt.size : attempt.unmitigated});
    }
    std::vector<LoggedTask> tasks;
    tasks.reserve(by_start.size());
    for (const auto& [start, task] : by_start) tasks.push_back(task);
    return tasks;
}

// Puts sizes and places in the terms of the formula.
void make_relative(std::vector<LoggedTask>& tasks) {
    const double mean = mean_of(values_of(tasks, &LoggedTask::size));
    double index = 0;
    for (LoggedTask& task : tasks) {
        task.size /= mean;
        task.place = place_in_input(index++, static_cast<double>(tasks.size()));
    }
}

VirtualWorker& first_free(std::vector<VirtualWorker>& workers) {
    return *std::min_element(
        workers.begin(), workers.end(),
        [](const VirtualWorker& a, const VirtualWorker& b) { return a.free_at < b.free_at; });
}

void run_on(VirtualWorker& worker, Seconds duration) {
    worker.free_at += duration / worker.speed;
}

Seconds last_end(const std::vector<VirtualWorker>& workers) {
    Seconds end = 0;
    for (const VirtualWorker& worker : workers) end = std::max(end, worker.free_at);
    return end;
}

double class_of(const VirtualWorker& worker, const std::vector<VirtualWorker>& workers) {
    return speed_class(worker.speed, mean_of(values_of(workers, &VirtualWorker::speed)));
}

// The tasks that one worker could choose from.
struct TaskSet {
    std::vector<Variables> variables;
    Values targets;
};

TaskSet draw_task_set(const std::vector<LoggedTask>& log, Draws& draws) {
    const std::size_t count = std::min(compared_tasks, log.size());
    const auto first =
        log.begin() + static_cast<std::ptrdiff_t>(draws.below(log.size() - count + 1));
    std::vector<LoggedTask> tasks(first, first + static_cast<std::ptrdiff_t>(count));
    make_relative(tasks);
    std::vector<VirtualWorker> workers = workers_with(draws.below(3), draws.between(2, 10));
    for (std::size_t task = 0; task < warm_up_tasks; ++task)
        run_on(first_free(workers), log[draws.below(log.size())].duration);
    const Seconds now = first_free(workers).free_at;
    std::swap(first_free(workers), workers.front());
    for (VirtualWorker& worker : workers) worker.free_at -= now;

    std::vector<Order> orders(orders_per_lead, Order(count));
    for (Order& order : orders) {
        for (std::size_t at = 0; at < count; ++at) {
            order[at] = at;
            std::swap(order[at], order[draws.below(at + 1)]);
        }
    }
    TaskSet set{{}, lead_scores(values_of(tasks, &LoggedTask::duration), workers, orders)};
    for (double& target : set.targets) target = target * static_cast<double>(count) - 1;
    for (const LoggedTask& task : tasks)
        set.variables.push_back({task.size, class_of(workers.front(), workers), task.place});
    return set;
}

// Fits the factors of one form of the formula. Only the order within a set matters, so each set's
// mean is subtracted. Large tasks weigh more.
class FormulaFit {
public:
    FormulaFit(const Formula& form, const std::vector<TaskSet>& sets)
        : formula_(form), sets_(sets) {
        for (const TaskSet& set : sets) {
            for (const Variables& variables : set.variables)
                terms_.push_back(form.transformed(variables));
        }
    }

    // Returns the fit's mean absolute error, and the formula. The error is unknown if the form is
    // undefined for some task.
    std::pair<double, Formula> fit() {
        const Values best = fit_least_squares(
            {-0.1, 1, 1}, [this](const Values& factors, Values& residuals, Values& slopes) {
                evaluate(factors, residuals, slopes);
            });
        Values residuals, slopes;
        evaluate(best, residuals, slopes);
        double error = 0;
        for (const double residual : residuals) error += std::abs(residual);
        return {error / static_cast<double>(residuals.size()), formula_};
    }

private:
    void evaluate(const Values& factors, Values& residuals, Values& slopes) {
        std::copy(factors.begin(), factors.end(), formula_.factors.begin());
        const std::size_t rows = terms_.size();
        residuals.resize(rows);
        slopes.resize(3 * rows);
        std::size_t first = 0;
        for (const TaskSet& set : sets_) {
            for (std::size_t at = 0; at < set.targets.size(); ++at) {
                std::array<double, 3> own{};
                residuals[first + at] = formula_.combine(terms_[first + at], own) - set.targets[at];
                for (std::size_t factor = 0; factor < 3; ++factor)
                    slopes[factor * rows + first + at] = own[factor];
            }
            for (double* values : {&residuals[first], &slopes[first], &slopes[rows + first],
                                   &slopes[2 * rows + first]})
                centre_and_weigh(values, set);
            first += set.targets.size();
        }
    }

    static void centre_and_weigh(double* values, const TaskSet& set) {
        const std::size_t count = set.targets.size();
        const double mean =
            std::accumulate(values, values + count, 0.0) / static_cast<double>(count);
        for (std::size_t at = 0; at < count; ++at)
            values[at] = (values[at] - mean) * set.variables[at][0];
    }

    Formula formula_;
    const std::vector<TaskSet>& sets_;
    std::vector<Variables> terms_;
};

}  // namespace

Values lead_scores(const Values& durations, const std::vector<VirtualWorker>& workers,
                   const std::vector<Order>& orders) {
    Values scores(durations.size());
    for (std::size_t lead = 0; lead < durations.size(); ++lead) {
        for (const Order& order : orders) {
            std::vector<VirtualWorker> taken = workers;
            run_on(taken.front(), durations[lead]);
            for (const std::size_t task : order) {
                if (task != lead) run_on(first_free(taken), durations[task]);
            }
            scores[lead] += last_end(taken);
        }
    }
    const double total = std::accumulate(scores.begin(), scores.end(), 0.0);
    for (double& score : scores) score /= total;
    return scores;
}

Formula fit_formula(const LabelledJobs& labelled_jobs) {
    std::vector<std::vector<LoggedTask>> logs;
    for (const LabelledJob* labelled_job : labelled_jobs) {
        if (auto log = logged_tasks(*labelled_job->job); log.size() >= least_logged_tasks)
            logs.push_back(std::move(log));
    }
    if (logs.empty())
        throw UsageError(fmt::format("too little data: no job to train on has {} finished tasks",
                                     least_logged_tasks));
    Draws draws{1};
    std::vector<TaskSet> sets;
    for (std::size_t set = 0; set < task_sets; ++set)
        sets.push_back(draw_task_set(logs[draws.below(logs.size())], draws));

    std::pair<double, Formula> best{never, {}};
    for (int form = 0; form < 576; ++form) {
        const Formula shape{
            {static_cast<Transform>(form % 4), static_cast<Transform>(form / 4 % 4),
             static_cast<Transform>(form / 16 % 4)},
            {static_cast<Operation>(form / 64 % 3), static_cast<Operation>(form / 192)}};
        if (const auto fitted = FormulaFit(shape, sets).fit(); fitted.first < best.first)
            best = fitted;
    }
    return best.second;
}

std::vector<VirtualWorker> workers_with(std::size_t gpus, double speed_up) {
    std::vector<VirtualWorker> workers(worker_count);
    std::fill_n(workers.begin(), gpus, VirtualWorker{speed_up});
    return workers;
}

Seconds makespan_under(const std::optional<Formula>& formula, bool sorted, const RecordedJob& job,
                       std::vector<VirtualWorker> workers) {
    std::vector<LoggedTask> tasks = logged_tasks(job);
    make_relative(tasks);
    if (sorted)
        std::stable_sort(tasks.begin(), tasks.end(),
                         [](const LoggedTask& a, const LoggedTask& b) { return a.size > b.size; });
    for (std::deque<LoggedTask> queue(tasks.begin(), tasks.end()); !queue.empty();) {
        VirtualWorker& worker = first_free(workers);
        const double speed = class_of(worker, workers);
        const std::size_t chosen =
            !formula ? 0 : formula->choose(queue.size(), [&](std::size_t at) {
                return Variables{queue[at].size, speed, queue[at].place};
            });
        run_on(worker, queue[chosen].duration);
        queue.erase(queue.begin() + static_cast<std::ptrdiff_t>(chosen));
    }
    return last_end(workers);
}

}  // namespace gruppetto::learning
