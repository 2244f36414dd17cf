// The run's part in serving requests. master/steering.hpp says how they get here.
#include <fmt/format.h>

#include "base/text.hpp"
#include "master/jobs/task_graph.hpp"
#include "master/run.hpp"

namespace gruppetto {

void Run::add(std::unique_ptr<NumberedJob> job) {
    // Whoever waits for its failure is to learn of it, as one who waits for a future would.
    job->awaited = is_open_;
    if (job->table()->has_shapes()) core_.begin_packing();
    NumberedJob& added = *job;
    seeds_.give_to(added);
    added_jobs_[&added] = std::move(job);
    start(added);
}

bool Run::takes_added_job() const {
    // Each look for a seat may pass over all that is queued, so a graph holds back the rest.
    const std::uint64_t most_queued = 4096 + 2 * state().workers.enrolled();
    return list_ != nullptr && list_->graph && !recorder_.keeps_order() &&
           state().backlog.queued_tasks() < most_queued;
}

void Run::replace_list(NumberedJob fresh) {
    // The new graph could not take a failure back.
    for (const auto& [position, error] : fresh.answers.errors) core_.confirm_failure(error.task());
    if (list_->receipt) fresh.receipt = list_->receipt;
    fresh.awaited = list_->awaited;
    fresh.outdated.clear();
    recorder_.print(fresh.take_over_output(*list_), fresh);
    *list_ = std::move(fresh);
    seeds_.give_to(*list_);
    must_reload_ = false;

    const Seconds since = jobs_.tally().since;
    jobs_ = {};
    added_jobs_.clear();
    jobs_.add(*list_, since);
    core_.hand_over_to_graph();
    std::vector<TaskNumber> unwanted;
    core_.reorder([&](Work& work) {
        const TaskNumber task = work.tasks.first;
        if (!list_->runs(task)) return unwanted.push_back(task);
        list_->graph->adopt(static_cast<Position>(list_->position_of(task)), work);
    });
    if (!unwanted.empty()) withdraw(TaskSet(unwanted), "it is no longer among the run's tasks");
    note_skipped();
}

Run::Standing Run::standing_of(const TaskSet& tasks) const {
    Standing standing;
    for (const auto& [id, attempt] : state().attempts.all()) {
        if (!tasks.overlaps(attempt.work.tasks)) continue;
        standing.is_being_stopped =
            !attempt.is_live() && (standing.is_being_stopped || !standing.has_attempts);
        standing.has_attempts = true;
        standing.is_in_batch = standing.is_in_batch || attempt.work.tasks.count > 1;
        standing.is_on_silent_worker = standing.is_on_silent_worker ||
                                       state().workers[attempt.worker].contact != Contact::heard;
    }
    return standing;
}

void Run::withdraw(const TaskSet& tasks, const std::string& reason) {
    core_.withdraw(recorder_.now(), tasks, reason);
    carry_out_orders({});
}

void Run::note_cancelled(const TaskSet& tasks) {
    std::vector<Position> in_graph;
    each_task(tasks.ranges(), [&](TaskNumber task) {
        NumberedJob* const job = jobs_.running(task);
        if (job == nullptr) return;
        jobs_.note_cancelled(*job, task);
        if (job->graph) in_graph.push_back(static_cast<Position>(job->position_of(task)));
        pass_over_in_output(*job, task);
    });
    if (in_graph.empty()) return;
    for (const Position position : list_->graph->cancel(in_graph))
        jobs_.set_skipped(*list_, position, false);
    note_skipped();
}

void Run::fetch_output(TaskNumber task) {
    for (const auto& [id, attempt] : state().attempts.all()) {
        if (attempt.task() != task || !attempt.is_on_record() ||
            state().workers[attempt.worker].contact != Contact::heard)
            continue;
        if (workforce_.fetch_output(attempt.worker)) owe_output_.insert(attempt.worker);
    }
}

void Run::note_additions_served(bool were_refused) {
    --unserved_additions_;
    has_refused_additions_ = has_refused_additions_ || were_refused;
}

// The list stands for the whole run, which ends with it.
bool Run::keeps_list_open() {
    const Seconds now = recorder_.now();
    const bool has_work = !list_->answered() || jobs_.has_other_than(*list_) || is_held_ ||
                          unserved_additions_ > 0 || must_reload_;
    if (has_work || !state().attempts.all().empty()) last_busy_ = now;
    if (is_open_ && now - last_busy_ > idle_timeout_) {
        is_open_ = false;
        recorder_.say(
            fmt::format("closing: no task has come for {}", format_duration(idle_timeout_)));
    }
    // Until then, the last changes reach the snapshot.
    constexpr Seconds time_to_rest = 1.5;
    recorder_.set_idle(is_open_ && state().phase == RunPhase::running &&
                       now - last_busy_ > time_to_rest);
    return has_work || is_open_;
}

}  // namespace gruppetto
