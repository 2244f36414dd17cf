// Keeps a real journal of a simulated run, and asks the real catalogue what a resume has left to
// do.
#pragma once

#include <optional>

#include "master/jobs/catalogue.hpp"
#include "sim/observer.hpp"

namespace gruppetto::sim {

class JournalledRun : public Observer {
public:
    explicit JournalledRun(const Scenario& scenario)
        : last_task_(last_task_of(scenario)), resumes_(scenario.most_sessions > 1) {
        options_.retries = static_cast<int>(scenario.settings.retries);
    }

    static TaskNumber last_task_of(const Scenario& scenario) {
        TaskNumber end = 1;
        for (const std::vector<Work>& job : scenario.jobs) {
            for (const Work& work : job) end = std::max(end, work.tasks.end());
        }
        for (const Future& future : scenario.futures) end = std::max(end, future.work.tasks.end());
        return end - 1;
    }

    // To the catalogue, the tasks are one list of commands, so it gives them the scenario's
    // numbers.
    void session_started(const MasterCore& /*core*/) override {
        if (!resumes_) return;
        const Bytes before = journal_;
        const History past(before, 0);
        SessionStarted started;
        started.session = session_ = past.last_session() + 1;
        started.requeued = requeued_;
        add(started);
        Submission commands;
        commands.job.count = last_task_;
        for (TaskNumber task = 1; task <= last_task_; ++task)
            Encoder{commands.job.inputs}(std::to_string(task));
        NumberedJob job(std::move(commands));
        Catalogue(past, "/run", options_, requeued_).admit(job, [this](const Entry& entry) {
            add(entry);
        });
        left_ = job.work;
    }

    std::vector<Work> still_to_do(const std::vector<Work>& job) override {
        if (!resumes_) return job;
        std::vector<Work> rest;
        for (const Work& whole : job) {
            for (const Work& left : left_) {
                const TaskNumber first = std::max(whole.tasks.first, left.tasks.first);
                const TaskNumber end = std::min(whole.tasks.end(), left.tasks.end());
                if (first >= end) continue;
                Work& work = rest.emplace_back(whole);
                work.tasks = {first, end - first};
                work.attempts = left.attempts;
                work.failures = left.failures;
                work.losses = left.losses;
                if (left.losses > 0) work.largest_batch = left.largest_batch;
            }
        }
        return rest;
    }

    void cancelled(TaskNumber task) override { add(TaskDropped{task}); }
    void attempt_recorded(const AttemptFact& attempt) override {
        add(AttemptEnded{session_, attempt, {}, {}, {}, {}});
        if (attempt.failed_for_good && attempt.outcome == Outcome::lost) requeued_ = true;
    }
    void decision_recorded(const Decision& decision) override { add(decision); }

    bool is_left_to_do(TaskNumber task) const {
        return !resumes_ || std::ranges::any_of(left_, [task](const Work& work) {
            return work.tasks.contains(task);
        });
    }

    // Once a task has proved deadly, nobody asks for it again: the job is requeued, and failures
    // stand.
    bool is_requeued() const { return requeued_; }

private:
    void add(const Entry& entry) {
        if (resumes_) append_record(journal_, journal_.size(), entry);
    }

    TaskNumber last_task_;
    bool resumes_;
    bool requeued_ = false;
    Options options_;
    Bytes journal_ = journal_header();
    std::uint32_t session_ = 0;
    std::vector<Work> left_;
};

}  // namespace gruppetto::sim
