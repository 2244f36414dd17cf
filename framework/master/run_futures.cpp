// The run's part in futures and streams: work that is withheld from the core, or taken back.
#include "master/run.hpp"

namespace gruppetto {

std::uint64_t Run::release(NumberedJob& job, std::uint64_t most) {
    // A request may have cancelled some while they waited.
    std::vector<TaskNumber> answered;
    for (auto error = job.answers.errors.begin();
         job.cancelled > 0 && error != job.answers.errors.end(); ++error)
        answered.push_back(error->second.task());
    const TaskSet unwanted(std::move(answered));

    std::vector<Work> released;
    std::uint64_t count = 0;
    auto next = job.work.begin();
    while (next != job.work.end() && count < most) {
        const TaskRange taken{next->tasks.first, std::min(next->tasks.count, most - count)};
        for (const TaskRange rest : unwanted.rest_of(taken))
            released.emplace_back(*next).tasks = rest;
        count += taken.count;
        next->tasks = {taken.end(), next->tasks.count - taken.count};
        if (next->tasks.count == 0) ++next;
    }
    job.work.erase(job.work.begin(), next);
    withheld_tasks_ -= count;
    if (!released.empty()) core_.submit(recorder_.now(), std::move(released));
    carry_out_orders({});
    return count;
}

void Run::drop_withheld(NumberedJob& job) {
    if (!job.is_released_later()) return;
    withheld_tasks_ -= job.withheld();
    job.work.clear();
}

void Run::skip(NumberedJob& future, std::string cause) {
    future.skipped_because = std::move(cause);
    jobs_.set_skipped(future, 0, true);
    recorder_.append(TasksSkipped{{{future.first_task, 1}}});
}

void Run::cancel(NumberedJob& future) {
    jobs_.remove(future);
    drop_withheld(future);
    future.answers.errors = {{0, TaskError(future.first_task, "it was cancelled")}};
    ++settlements_;
    recorder_.append(TaskDropped{future.first_task});
    core_.cancel(recorder_.now(), future.first_task);
    carry_out_orders({});
    if (jobs_.empty()) recorder_.end_job();
}

void Run::give_up(NumberedJob& job) {
    jobs_.remove(job);
    drop_withheld(job);
    withdraw(TaskSet(job.tasks_that_run()), job.is_streamed()
                                                ? "the program has given up its for_each"
                                                : "the program has given up its map");
    if (jobs_.empty()) recorder_.end_job();
}

void Run::note_unread(const void* stream, std::optional<std::uint64_t> inputs) {
    unread_[stream] = inputs;
    if (inputs == 0U) unread_.erase(stream);
}

std::optional<std::uint64_t> Run::unread_inputs() const {
    std::uint64_t all = 0;
    for (const auto& [stream, inputs] : unread_) {
        if (!inputs) return std::nullopt;
        all += *inputs;
    }
    return all;
}

bool Run::is_end_in_sight() const {
    return withheld_tasks_ == 0 && unread_.empty() &&
           !(expects_more_ && jobs_.may_be_window(state().workers.not_lost()));
}

}  // namespace gruppetto
