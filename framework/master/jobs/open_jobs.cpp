#include "master/jobs/open_jobs.hpp"

#include <algorithm>

#include "kernels/kernel_table.hpp"

namespace gruppetto {

void OpenJobs::add(NumberedJob& job, Seconds now) {
    if (empty()) {
        earlier_ = all_so_far();
        tally_ = {.since = now};
    }
    tally_.step = job.step();
    tally_.tasks += job.count();
    tally_.reused += job.reused;
    tally_.failed += job.failed();
    tally_.cancelled += job.cancelled;
    const auto count_in = [this](StepId step, const StepCount& more) {
        StepCount& count = steps_[step];
        count = {count.tasks + more.tasks, count.succeeded + more.succeeded,
                 count.failed + more.failed, count.unwanted + more.unwanted};
    };
    for (std::uint32_t step = 0; step < job.step_counts.size(); ++step)
        count_in(StepId{step}, job.step_counts[step]);
    if (job.step() != command_step)
        count_in(job.step(), {job.count(), job.reused, job.failed(), job.cancelled});
    if (job.step_names.size() > step_names_.size()) step_names_ = job.step_names;
    if (job.count() == 1 || job.is_added) {
        for (std::uint64_t task = 0; task < job.count(); ++task)
            singles_[job.first_task + task] = &job;
    } else {
        maps_.push_back(&job);
    }
    job.is_among_answered = false;
    review(job);
    if (!job.is_future()) return;
    ++futures_;
    ended_at_last_future_ = tally_.ended();
}

OpenJobs::Tally OpenJobs::all_so_far() const {
    return {0,
            tally_.step,
            earlier_.tasks + tally_.tasks,
            earlier_.reused + tally_.reused,
            earlier_.succeeded + tally_.succeeded,
            earlier_.failed + tally_.failed,
            earlier_.skipped + tally_.skipped,
            earlier_.cancelled + tally_.cancelled};
}

std::string OpenJobs::name_of(StepId step) const {
    if (index_of(step) < step_names_.size()) return step_names_[index_of(step)];
    return step == command_step ? "" : kernel_name(step);
}

bool OpenJobs::has_other_than(const NumberedJob& job) const {
    const auto is_other = [&](const NumberedJob* open) { return open != &job; };
    return std::ranges::any_of(maps_, is_other) ||
           std::ranges::any_of(singles_, is_other, [](const auto& one) { return one.second; });
}

std::vector<NumberedJob*> OpenJobs::all() const {
    std::vector<NumberedJob*> jobs = maps_;
    for (const auto& [task, job] : singles_) {
        if (task == job->first_task) jobs.push_back(job);
    }
    return jobs;
}

NumberedJob* OpenJobs::running(TaskNumber task) const {
    for (NumberedJob* job : maps_) {
        if (job->runs(task)) return job;
    }
    const auto found = singles_.find(task);
    return found == singles_.end() ? nullptr : found->second;
}

void OpenJobs::settle(NumberedJob& job, const AttemptFact& attempt, std::string_view results,
                      const std::string& cause) {
    const TaskNumber task = attempt.tasks.first;
    const std::uint64_t position = job.position_of(task);
    StepCount& step = steps_[job.step_at(position)];
    if (attempt.failed_for_good) {
        ++step.failed;
        job.answers.errors.emplace(position, TaskError(task, cause));
        job.note_payload(position, results);
        ++tally_.failed;
    } else {
        job.succeeded += attempt.tasks.count;
        tally_.succeeded += attempt.tasks.count;
        step.succeeded += attempt.tasks.count;
        if (!results.empty() && job.step() != command_step) {
            std::string& block = job.answers.results[position];
            detail::reserve_at_once(block, results.size());
            block = results;
        }
    }
    job.answered_at = attempt.end;
    review(job);
}

void OpenJobs::reopen(TaskNumber task) {
    NumberedJob& job = *running(task);
    const std::uint64_t position = job.position_of(task);
    const std::size_t failures = job.answers.errors.erase(position);
    job.failure_payloads.erase(position);
    tally_.failed -= failures;
    steps_[job.step_at(position)].failed -= failures;
    review(job);
}

void OpenJobs::review(NumberedJob& job) {
    if (std::exchange(job.is_among_answered, job.answered()) == job.answered()) return;
    if (job.answered()) return answered_.push_back(&job);
    std::erase(answered_, &job);
}

void OpenJobs::set_skipped(NumberedJob& job, std::uint64_t position, bool is_skipped) {
    for (std::uint64_t* count :
         {&job.skipped, &tally_.skipped, &steps_[job.step_at(position)].unwanted})
        is_skipped ? ++*count : --*count;
    review(job);
}

void OpenJobs::note_cancelled(NumberedJob& job, TaskNumber task) {
    const std::uint64_t position = job.position_of(task);
    job.note_cancelled(task, position);
    ++tally_.cancelled;
    ++steps_[job.step_at(position)].unwanted;
    review(job);
}

void OpenJobs::remove(NumberedJob& job) {
    const std::uint64_t open =
        job.count() - job.reused - job.succeeded - job.failed() - job.skipped - job.cancelled;
    tally_.tasks -= open;
    steps_[job.step()].tasks -= open;
    if (job.is_among_answered) std::erase(answered_, &job);
    unlist(job);
}

void OpenJobs::unlist(NumberedJob& job) {
    for (std::uint64_t task = 0; task < job.count() && (job.count() == 1 || job.is_added); ++task)
        singles_.erase(job.first_task + task);
    std::erase(maps_, &job);
    if (job.is_future()) --futures_;
}

std::vector<NumberedJob*> OpenJobs::take_ended(
    Seconds now, const std::function<std::optional<Seconds>(TaskNumber)>& time_to_doubt,
    const NumberedJob* kept) {
    std::vector<NumberedJob*> ended;
    std::erase_if(answered_, [&](NumberedJob* job) {
        if (job == kept) return false;
        const auto in_doubt = [&](const auto& error) {
            const std::optional<Seconds> doubt = time_to_doubt(error.second.task());
            return doubt && (!job->awaited || now < job->answered_at + *doubt);
        };
        if (std::any_of(job->answers.errors.begin(), job->answers.errors.end(), in_doubt))
            return false;
        unlist(*job);
        ended.push_back(job);
        return true;
    });
    return ended;
}

}  // namespace gruppetto
