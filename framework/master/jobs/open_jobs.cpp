#include "master/jobs/open_jobs.hpp"

#include <algorithm>

namespace gruppetto {

void OpenJobs::add(NumberedJob& job, Seconds now) {
    if (empty()) {
        earlier_ = all_so_far();
        tally_ = {.since = now};
    }
    tally_.step = job.step();
    tally_.tasks += job.count();
    tally_.reused += job.reused;
    tally_.failed += job.answers.errors.size();
    if (job.count() == 1) {
        singles_[job.first_task] = &job;
    } else {
        maps_.push_back(&job);
    }
    if (job.answered()) answered_.push_back(&job);
}

OpenJobs::Tally OpenJobs::all_so_far() const {
    return {0,
            tally_.step,
            earlier_.tasks + tally_.tasks,
            earlier_.reused + tally_.reused,
            earlier_.succeeded + tally_.succeeded,
            earlier_.failed + tally_.failed,
            earlier_.skipped + tally_.skipped};
}

std::vector<NumberedJob*> OpenJobs::all() const {
    std::vector<NumberedJob*> jobs = maps_;
    for (const auto& [task, job] : singles_) jobs.push_back(job);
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
    if (attempt.failed_for_good) {
        job.answers.errors.emplace(position, TaskError(task, cause));
        ++tally_.failed;
    } else {
        job.succeeded += attempt.tasks.count;
        tally_.succeeded += attempt.tasks.count;
        if (!results.empty()) {
            std::string& block = job.answers.results[position];
            detail::reserve_at_once(block, results.size());
            block = results;
        }
    }
    job.answered_at = attempt.end;
    if (job.answered()) answered_.push_back(&job);
}

void OpenJobs::reopen(TaskNumber task) {
    NumberedJob& job = *running(task);
    tally_.failed -= job.answers.errors.erase(job.position_of(task));
    std::erase(answered_, &job);
}

void OpenJobs::set_skipped(NumberedJob& job, std::uint64_t skipped) {
    tally_.skipped += skipped - std::exchange(job.skipped, skipped);
    std::erase(answered_, &job);
    if (job.answered()) answered_.push_back(&job);
}

void OpenJobs::cancel(NumberedJob& job) {
    --tally_.tasks;
    job.answers.errors = {{0, TaskError(job.first_task, "it was cancelled")}};
    singles_.erase(job.first_task);
}

std::vector<NumberedJob*> OpenJobs::take_ended(
    Seconds now, const std::function<std::optional<Seconds>(TaskNumber)>& time_to_doubt) {
    std::vector<NumberedJob*> ended;
    std::erase_if(answered_, [&](NumberedJob* job) {
        const auto in_doubt = [&](const auto& error) {
            const std::optional<Seconds> doubt = time_to_doubt(error.second.task());
            return doubt && (!job->awaited || now < job->answered_at + *doubt);
        };
        if (std::any_of(job->answers.errors.begin(), job->answers.errors.end(), in_doubt))
            return false;
        if (job->count() == 1) singles_.erase(job->first_task);
        std::erase(maps_, job);
        ended.push_back(job);
        return true;
    });
    return ended;
}

}  // namespace gruppetto
