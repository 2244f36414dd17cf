#include "node/slot.hpp"

#include "base/clock.hpp"
#include "node/slow_cpu.hpp"
#include "node/task_setting.hpp"

namespace gruppetto {

Slot::Slot(const NodeParts& node, Keeper& keeper, WorkerSetup setup)
    : node_(node),
      keeper_(keeper),
      control_(keeper.channels().control),
      worker_(setup.worker),
      output_(
          keeper.channels(), [this](const Output& output) { node_.post(output); },
          2 * setup.run.timing.probe_period),
      rest_(setup.run.timing.lost_after) {
    setup_ = std::move(setup);
}

bool Slot::take_step_of_start() {
    const RunSettings& run = setup_->run;
    if (!awaits_probe_) {
        bind_to(setup_->share, keeper_.pid());
        if (!run.progress_regex.empty()) printed_.emplace(run.progress_regex, run.progress_total);
        if (run.long_probe) {
            keeper_.ask(keeper::Configure{*setup_, ""});
            keeper_.ask(keeper::RunLongProbe{});
            awaits_probe_ = true;
            return true;
        }
    } else if (!keeper_.take_exit()) {
        return false;
    }
    const RunnerParts parts{keeper_, node_.arena, node_.processes};
    runner_ = (run.kernels ? make_kernel_runner : make_command_runner)(parts, *setup_);
    setup_.reset();
    if (!send_probe()) keeper_.ask(keeper::RunProbe{Probe::first_length});
    awaits_probe_ = !was_probed_;
    node_.core.runner_ready(steady_now(), worker_);
    return true;
}

void Slot::probe() {
    if (was_probed_ && !std::exchange(awaits_probe_, true))
        keeper_.ask(keeper::RunProbe{Probe::later_length});
}

bool Slot::send_probe() {
    if (!control_.has_probe) return false;
    send(control_.probe);
    control_.has_probe = awaits_probe_ = false;
    if (std::exchange(was_probed_, true)) return false;
    if (const auto notice = slow_cpu_notice(control_.slow_cpu_outcome)) node_.post(*notice);
    return true;
}

bool Slot::serve() {
    if (!runner_) return take_step_of_start();
    const bool has_started = send_probe();
    const std::optional<BatchEnd> ended = runner_->poll();
    if (ended) read_output();
    const bool saved = send_saved_state();
    if (ended) {
        end_batch(*ended);
    } else if (!control_.busy) {
        node_.core.runner_ready(steady_now(), worker_);
    } else {
        output_.send_early_if_due();
    }
    for (const Notice& notice : runner_->take_notices()) node_.post(notice);
    return ended || saved || has_started;
}

void Slot::end_batch(BatchEnd end) {
    const Seconds now = steady_now();
    control_.busy = false;
    last_duration_ = now - started_at_;
    if (auto hindrance = runner_->take_hindrance()) {
        hindrance->worker = worker_;
        node_.post(*hindrance);
        resting_until_ = now + rest_;
    }
    add_printed_progress(end.last);
    running_ = {.assign = running_.assign};  // frees its part of the arena
    node_.core.batch_ended(now, worker_, end);
}

bool Slot::send_saved_state() {
    auto state = runner_->take_state();
    if (!state) return false;
    send_output();
    state->saved.attempt = running_.assign.attempt;
    node_.post(SavedState{worker_, state->saved, state->bytes});
    if (state->halted) node_.core.halted(worker_);
    runner_->go_on();
    return true;
}

bool Slot::read_output() {
    const auto current_task = [this] {
        return control_.busy ? running_.assign.tasks.first + runner_->position() : init_task;
    };
    const auto watch = [this](const Output& output) {
        if (printed_) printed_->read(output, steady_now());
    };
    const bool any = output_.read(current_task, watch);
    output_.release(init_task + 1);
    if (printed_ && printed_->take_gave_up()) node_.post(slow_pattern_notice());
    return any;
}

void Slot::send_output() {
    read_output();
    output_.send_early();
}

void Slot::add_printed_progress(Observation& seen) const {
    if (printed_) printed_->add_to(seen, running_.assign.tasks.first + runner_->position());
}

void Slot::send(const ToMaster& message) {
    if (const auto* ended = std::get_if<Ended>(&message)) {
        output_.release(ended->tasks.end());
        Completion completion{worker_, *ended};
        runner_->complete(completion);
        return node_.post(completion);
    }
    if (const auto* returned = std::get_if<Returned>(&message)) held_.erase(returned->attempt);
    node_.post(FromWorker{worker_, message});
}

bool Slot::runner_ready() const {
    if (resting_until_ > 0 && steady_now() < resting_until_) return false;
    return was_probed_ && runner_->ready();
}

void Slot::start(const Assign& batch) {
    read_output();
    running_ = std::move(held_.extract(batch.attempt).mapped());
    started_at_ = steady_now();
    output_.begin(batch.attempt, started_at_);
    control_.busy = true;
    if (printed_) printed_->begin();
    runner_->start(running_);
}

Observation Slot::observe() {
    Observation seen = runner_->observe();
    seen.bytes_moved = runner_->bytes_moved();
    add_printed_progress(seen);
    return seen;
}

}  // namespace gruppetto
