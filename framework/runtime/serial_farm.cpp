#include "runtime/serial_farm.hpp"

#include "base/clock.hpp"
#include "base/float_environment.hpp"
#include "kernels/kernel_table.hpp"
#include "probes/host.hpp"
#include "runtime/future_arguments.hpp"
#include "runtime/stream_reader.hpp"

namespace gruppetto {
namespace {

// One task runs at a time, with whatever this host has.
constexpr Capacity room_for_any_shape{1U << 20U, 1U << 10U};

class WorkingIn {
public:
    explicit WorkingIn(const std::filesystem::path& folder) {
        std::filesystem::current_path(folder);
    }
    WorkingIn(const WorkingIn&) = delete;
    WorkingIn& operator=(const WorkingIn&) = delete;
    ~WorkingIn() {
        std::error_code gone;
        std::filesystem::current_path(before_, gone);
    }

private:
    std::filesystem::path before_ = std::filesystem::current_path();
};

// Whoever sits in a debugger must not be stopped by the limit of the Slurm job around it.
Plan without_slurms_limit(Plan plan) {
    plan.allocation.reset();
    return plan;
}

}  // namespace

SerialFarm::SerialFarm(Plan plan, std::function<void()> init, const std::atomic<bool>& stop,
                       std::function<void(const std::string&)> end_early)
    : plan_(std::move(plan)),
      init_(std::move(init)),
      stop_(stop),
      end_early_(std::move(end_early)),
      run_(plan_, {}, "none", *this),
      stop_check_(without_slurms_limit(plan_), run_) {
    run_.recorder().enrol(
        {SerialWorker::id, host_name(), format_cpus(allowed_cpus()), host_cpus()});
    run_.core().enrol(run_.recorder().now(), host_name(), {SerialWorker::id, 1}, {},
                      {{}, room_for_any_shape});
    run_.receive(FromWorker{SerialWorker::id, Availability{true}});
}

detail::Answers SerialFarm::run(Submission submission) {
    return std::move(submit(std::move(submission))->answers);
}

std::shared_ptr<detail::Ticket> SerialFarm::submit(Submission submission) {
    if (plan_.options.keep_values) fill_in_reused_input(submission);
    return work_through(std::make_shared<NumberedJob>(std::move(submission)));
}

void SerialFarm::for_each(const detail::StreamedJob& stream) {
    StreamReader reader(stream);
    for (std::uint64_t start = 0; const auto job = reader.next(1); start = reader.position()) {
        const detail::Answers answers = std::move(work_through(job)->answers);
        for (const auto& [position, results] : job->stored_results)
            reader.consume(*job, position, results);
        for (const auto& [position, results] : answers.results)
            reader.consume(*job, position, results);
        reader.note_errors(answers, start);
    }
    reader.finish();
}

bool SerialFarm::release(NumberedJob& job) {
    if (job.answered()) return false;
    if (job.lineage()) {
        for (const auto& parent : parents_of(job)) {
            if (const auto hindrance = hindrance_by(*parent)) {
                run_.skip(job, *hindrance);
                return false;
            }
        }
        give_results_to(job);
    }
    if (job.is_released_later()) run_.release(job, job.count());
    return true;
}

const detail::SharedValues& SerialFarm::shared_values_of(const NumberedJob& job) {
    std::pair keys(job.step(), std::vector<std::uint64_t>());
    for (const auto& argument : job.shared()) keys.second.push_back(argument->key());
    if (keys == shared_keys_) return shared_;
    shared_keys_ = {};
    shared_.clear();
    for (const auto& argument : job.shared())
        shared_.push_back(kernel_entry(job.step()).load_shared(shared_.size(), argument->joined()));
    shared_keys_ = std::move(keys);
    return shared_;
}

std::shared_ptr<detail::Ticket> SerialFarm::work_through(const std::shared_ptr<NumberedJob>& next) {
    const std::lock_guard turn(turn_);
    if (closed_whole_ || is_in_job_) throw std::logic_error("the farm has ended");
    run_.check_options(*next);
    NumberedJob& job = *(job_ = next);
    job.wants_graph = plan_.is_open;
    run_.admit(job);
    run_.recorder().catch_up();
    auto ticket = std::make_shared<detail::Ticket>(std::weak_ptr<Master>(), id(), job_);

    const WorkingIn here(plan_.options.workdir);
    if (const auto init = std::exchange(init_, {})) {
        const FloatEnvironment floats(FloatsOf::program);
        init();
    }

    // One task at a time, so that each is on record before the next can crash the program.
    for (Work& work : job.work) {
        work.largest_batch = 1;
        work.most_held = 0;
    }
    has_run_.lock();
    is_in_job_ = true;
    try {
        steering_.note_job(job);
        run_.start(job);
        const detail::SharedValues& shared = release(job) ? shared_values_of(job) : shared_;
        while (run_.take_ended().empty()) {
            make_way();
            stop_check_.follow_deadline();
            stop_if_due();
            run_.follow_graph();
            run_next(shared);
        }
    } catch (...) {
        if (has_run_) has_run_.unlock();
        throw;
    }
    has_run_.unlock();
    is_in_job_ = false;
    ticket->end();
    job_.reset();
    return ticket;
}

void SerialFarm::tell(const Tell& order) {
    if (const auto* assign = std::get_if<Assign>(&order.message)) assigned_.push_back(*assign);
    if (const auto* cancel = std::get_if<Cancel>(&order.message))
        cancelled_.insert(cancel->attempt);
}

bool SerialFarm::with_run(const std::function<void()>& action) {
    ++waiting_for_run_;
    const std::lock_guard lock(run_mutex_);
    --waiting_for_run_;
    if (run_.state().phase >= RunPhase::stopping) return false;
    action();
    return true;
}

void SerialFarm::make_way(Seconds pause) {
    constexpr Seconds moment = 0.001;
    while (pause > 0 || waiting_for_run_ > 0 || (run_.is_held() && !run_.recorder().failure())) {
        has_run_.unlock();
        sleep_for(pause > 0 ? std::exchange(pause, 0) : moment);
        has_run_.lock();
    }
}

void SerialFarm::run_next(const detail::SharedValues& shared) {
    if (assigned_.empty()) {
        run_.receive(NodeId{0}, Heartbeat{steady_now()});
        run_.tick();
        run_.recorder().flush();
        return make_way(assigned_.empty() ? 0.005 : 0);
    }
    Assign assign = assigned_.front();
    assign.grant = {};
    assigned_.pop_front();
    if (cancelled_.erase(assign.attempt) > 0)
        return run_.receive(FromWorker{SerialWorker::id, Returned{assign.attempt, assign.tasks}});
    running_ = assign.attempt;
    const NumberedJob& job = *run_.jobs().running(assign.tasks.first);
    const Completion completion =
        worker_.run(assign, run_.recorder().folder_for(assign, job).owner, job, shared);
    make_way();
    cancelled_.erase(assign.attempt);
    if (auto hindrance = worker_.take_hindrance()) {
        hindrance->stops_run = true;  // there is no other worker
        stop_check_.note(*hindrance);
    }
    run_.receive(completion);
    run_.recorder().flush();
    run_.recorder().settle_files();
    if (!run_.recorder().catch_up(job_->receipt.get())) stop_if_due();
}

void SerialFarm::stop_if_due() {
    auto reason = stop_check_.cannot_write();
    if (!reason && stop_) reason = {RunEnd::Cause::signal, "stopping on a signal"};
    if (!reason) reason = stop_check_.cannot_finish();
    if (!reason) return;
    run_.recorder().say(reason->words);
    finish(true);
    end_early_(reason->words);
}

bool SerialFarm::finish(bool abandoned) {
    const std::lock_guard turn(turn_);
    if (closed_whole_) return *closed_whole_;
    if (!has_run_) has_run_.lock();
    const bool complete = !abandoned && !run_.has_job();
    run_.stop();
    has_run_.unlock();
    steering_.stop();
    for (const Assign& unstarted : std::exchange(assigned_, {}))
        run_.receive(FromWorker{SerialWorker::id, Returned{unstarted.attempt, unstarted.tasks}});
    run_.close();
    return *(closed_whole_ = run_.recorder().close(complete, stop_));
}

}  // namespace gruppetto
