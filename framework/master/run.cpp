#include "master/run.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "master/jobs/task_graph.hpp"
#include "master/jobs/waiting_requests.hpp"
#include "master/open_run.hpp"
#include "policies.hpp"

namespace gruppetto {

Run::Run(const Plan& plan, const Timing& timing, const std::string& policy, Workforce& workforce)
    : workforce_(workforce),
      recorder_(plan),
      core_({.timing = timing,
             .idempotent = plan.options.idempotent,
             .retries = static_cast<std::uint32_t>(plan.options.retries),
             .fail_fast = plan.options.fail_fast,
             .grace = plan.grace},
            make_policy(policy)),
      seeds_(plan.options.seed),
      kernel_terms_(plan.options),
      is_open_(plan.is_open && !recorder_.past().is_closed(is_requeued(plan, recorder_.past()))),
      idle_timeout_(plan.idle_timeout) {
    note_refused_additions(recorder_.past());
    if (plan.packing.is_from_start) core_.begin_packing();
    if (plan.campaign) core_.number_attempts_from(first_attempt_of(recorder_.session()));
}

void Run::admit(NumberedJob& job) {
    recorder_.admit(job);
    seeds_.give_to(job);
}

void Run::start(NumberedJob& job) {
    const Seconds now = recorder_.now();
    jobs_.add(job, now);
    for (const TaskNumber task : std::exchange(job.outdated, {})) {
        core_.forget_checkpoint(task);
        recorder_.drop_state(task);
    }
    last_busy_ = now;
    if (job.step() == StepId{} && !job.is_added) list_ = &job;
    if (job.graph) {
        follow_graph();
    } else if (job.is_released_later()) {
        withheld_tasks_ += job.withheld();
    } else {
        core_.submit(now, std::exchange(job.work, {}));
    }
    carry_out_orders({});
}

bool Run::follow_graph() {
    // What a task has added may bear on those that come after it.
    if (graph() == nullptr || is_held_ || must_reload_ || unserved_additions_ > 0) return false;
    const std::vector<Committer::Commit> commits = recorder_.take_commits();
    for (const auto& [task, is_published] : commits) graph()->committed(task, is_published);
    note_skipped();
    if (auto work = graph()->release(core_); !work.empty())
        core_.submit(recorder_.now(), std::move(work));
    for (const Committer::Commit& commit : commits) core_.committed(recorder_.now(), commit.task);
    carry_out_orders({});
    return !commits.empty();
}

bool Run::awaits_commits() const {
    return graph() != nullptr && graph()->awaits_commits() && state().to_come.tasks > 0;
}

void Run::note_skipped() {
    const auto note = [this](std::vector<TaskNumber> tasks, bool are_skipped) {
        for (const TaskNumber task : tasks)
            jobs_.set_skipped(*list_, list_->position_of(task), are_skipped);
        return TaskSet(std::move(tasks)).ranges();
    };
    if (must_reload_) return;  // the journal may say otherwise of them by now
    if (const auto tasks = graph()->take_skipped(); !tasks.empty()) {
        recorder_.append(TasksSkipped{note(tasks, true)});
        for (const TaskNumber task : tasks) pass_over_in_output(*list_, task);
    }
    if (auto tasks = graph()->take_unskipped(); !tasks.empty())
        recorder_.append(TasksRequeued{note(std::move(tasks), false)});
}

void Run::pass_over_in_output(NumberedJob& job, TaskNumber task) {
    if (recorder_.keeps_order()) recorder_.print(job.release_output({task, 1}, {}), job);
}

std::string Run::label_of(TaskNumber task) const {
    const NumberedJob* const job = jobs_.running(task);
    return label_for(task, job != nullptr ? job->given_name(task) : "");
}

std::vector<NumberedJob*> Run::take_ended() {
    auto ended = jobs_.take_ended(
        state().now, [this](TaskNumber task) { return core_.time_to_doubt(task); },
        list_ != nullptr && keeps_list_open() ? list_ : nullptr);
    for (NumberedJob* job : ended) {
        drop_withheld(*job);
        for (const auto& [position, error] : job->answers.errors)
            core_.confirm_failure(error.task());
        if (job != list_) continue;
        list_ = nullptr;
        const OpenJobs::Tally& all = jobs_.tally();
        if (all.failed + all.cancelled > 0 || has_refused_additions_)
            job->answers.errors.try_emplace(0, job->first_task, "some task has no result");
    }
    std::erase_if(ended, [this](NumberedJob* job) { return added_jobs_.erase(job) > 0; });
    if (!ended.empty() && jobs_.empty()) recorder_.end_job();
    return ended;
}

void Run::receive(NodeId from, const Heartbeat& heartbeat) {
    core_.receive(recorder_.now(), from, heartbeat);
    carry_out_orders({});
}

void Run::receive(const FromWorker& event) {
    // These two mean nothing without their bytes.
    if (std::holds_alternative<Ended>(event.message) ||
        std::holds_alternative<Saved>(event.message))
        return;
    core_.receive(recorder_.now(), event.worker, event.message);
    carry_out_orders({});
}

void Run::receive(const Completion& completion) {
    const Attempt* const attempt = state().attempts.find(completion.ended.attempt);
    if (attempt != nullptr && attempt->is_on_record() && attempt->work.shape().ranks > 1)
        leads_answers_[attempt->id] = {completion, Bytes(completion.results)};
    core_.receive(recorder_.now(), completion.worker, completion.ended);
    carry_out_orders({.completion = &completion});
}

void Run::receive(const SavedState& state) {
    core_.receive(recorder_.now(), state.worker, state.saved);
    carry_out_orders({.state = &state});
}

std::optional<OutputExtent> Run::receive(const Output& output) {
    if (is_closed()) return std::nullopt;
    if (output.attempt == AttemptId::none) recorder_.print_at_once(output);
    const Attempt* const attempt = state().attempts.find(output.attempt);
    if (attempt == nullptr || !attempt->is_on_record()) return std::nullopt;
    return recorder_.logs().store(output, attempt->number);
}

void Run::apply(const std::function<void(MasterCore&, Seconds)>& event) {
    event(core_, recorder_.now());
    carry_out_orders({});
}

void Run::tick() {
    core_.tick(recorder_.now());
    carry_out_orders({});
}

void Run::drain() {
    core_.drain(recorder_.now());
    carry_out_orders({});
}

void Run::stop() {
    core_.stop(recorder_.now());
    carry_out_orders({});
}

std::vector<NumberedJob*> Run::close() {
    core_.close(recorder_.now());
    for (const Order& order : std::exchange(core_.orders(), {})) {
        if (const auto* attempt = std::get_if<AttemptFact>(&order)) commit(*attempt, nullptr);
    }
    try {
        core_.save_history();
    } catch (const std::exception& error) {
        recorder_.say(fmt::format("warning: the policy's history is not kept: {}", error.what()));
    }
    list_ = nullptr;
    std::vector<NumberedJob*> open = std::exchange(jobs_, {}).all();
    for (NumberedJob* job : open) {
        recorder_.print(job->output_order.release_all(), *job);
        job->graph.reset();  // the record, which is written next, needs the memory
    }
    std::erase_if(open, [this](NumberedJob* job) { return added_jobs_.erase(job) > 0; });
    return open;
}

void Run::carry_out_orders(Attachment attachment) {
    const Overloaded carry_out{
        [&](const Tell& order) { workforce_.tell(order); },
        [&](GrantLeases& order) { workforce_.grant(order); },
        [&](const KeepState& order) { recorder_.keep_state(order.task, *attachment.state); },
        [&](const DropState& order) { recorder_.drop_state(order.task); },
        [&](const Reopen& order) {
            ++settlements_;
            jobs_.reopen(order.task);
            if (!jobs_.running(order.task)->graph) return;
            graph()->reopen(order.task);
            note_skipped();
        },
        [&](const SendOff& order) { workforce_.send_off(order.node); },
        [&](const Adopt& order) { workforce_.adopt(order); },
        [&](const LongAttempt& attempt) {
            if (!is_closed()) recorder_.append(attempt);
        },
        [&](const AttemptFact& attempt) { commit(attempt, attachment.completion); },
        [&](const Decision& decision) {
            if (is_closed()) return;
            recorder_.record(decision, label_of(decision.task));
            if (decision.action == Action::lost || decision.action == Action::leave)
                workforce_.note_contact(decision);
        },
        [&](const Sample& sample) { recorder_.record(sample); },
        [&](const ProbeSample& sample) { recorder_.append(sample); }};
    for (Order& order : core_.orders()) std::visit(carry_out, order);
    core_.orders().clear();
}

void Run::commit(const AttemptFact& attempt, const Completion* completion) {
    if (completion != nullptr && completion->ended.attempt != attempt.id) completion = nullptr;
    const auto held = leads_answers_.extract(attempt.id);
    if (!held.empty()) {
        held.mapped().first.results = held.mapped().second;
        completion = &held.mapped().first;
    }
    NumberedJob* const job = jobs_.running(attempt.tasks.first);
    const std::string cause = recorder_.record(attempt, completion, job);
    if (!attempt.is_final()) return;
    jobs_.settle(*job, attempt, completion != nullptr ? completion->results : "", cause);
    ++settlements_;
    if (attempt.outcome == Outcome::succeeded && list_ != nullptr && !completion->results.empty()) {
        additions_.emplace_back(recorder_.session(), attempt, completion->results);
        ++unserved_additions_;
        steering_bell_.ring();
    }
    if (!job->graph) return;
    job->graph->ended(attempt);
    note_skipped();
}

}  // namespace gruppetto
