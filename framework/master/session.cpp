#include "master/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/hints.hpp"
#include "base/text.hpp"
#include "master/outlook.hpp"
#include "policies.hpp"
#include "probes/host.hpp"

namespace gruppetto {
namespace {

constexpr Seconds status_period = 0.25;

FarmSettings settings_for(const Options& options, int workers) {
    constexpr double heartbeats_per_second = 2000;  // from all workers together
    Timing timing;
    timing.report_period = std::max(timing.report_period, workers / heartbeats_per_second);
    timing.lost_after = std::max(options.lost_after, 10 * timing.report_period);
    if (options.timeout > 0) timing.timeout = options.timeout;
    return {timing, options.idempotent, static_cast<std::uint32_t>(options.retries),
            options.fail_fast};
}

// With or without the domain.
bool names_host(std::string_view name, std::string_view host) {
    const auto short_name = [](std::string_view full) { return full.substr(0, full.find('.')); };
    return name == host || name == short_name(host) || short_name(name) == host;
}

bool is_excluded(const Options& options, std::string_view host) {
    return std::any_of(options.exclude.begin(), options.exclude.end(),
                       [&](const std::string& name) { return names_host(name, host); });
}

// Slurm may count CPUs that the ranks cannot see, and then its word holds.
Placement placement_for(const Plan& plan) {
    const auto wanted = static_cast<unsigned>(plan.options.cpus_per_task);
    return {plan.options,
            plan.allocation && wanted <= *std::max_element(plan.allocation->cpus.begin(),
                                                           plan.allocation->cpus.end())};
}

// How long tasks may run, which leaves time to stop them and to write the record.
Seconds time_for_tasks(const Plan& plan) {
    Seconds left = never;
    if (plan.options.walltime > 0) left = plan.options.walltime;
    if (plan.allocation) {
        const auto in_job = slurm_time_left(*plan.allocation, plan.environment);
        if (!in_job && left == never)
            say(fmt::format("warning: Slurm does not say when the job ends; --walltime{} would",
                            where_options_go()));
        left = std::min(left, in_job.value_or(never));
    }
    return left - std::min(std::clamp(left / 20, 5.0, 60.0), left / 4);
}

// Runs before the run's folder is touched.
Plan checked_against(Plan plan, const Crew& crew) {
    for (const Injection& injection : plan.injections) {
        if (rank_of(injection.worker) > static_cast<std::uint32_t>(crew.workers())) {
            throw UsageError(
                fmt::format("--inject names rank {}, but the workers are ranks 1 to {}",
                            rank_of(injection.worker), crew.workers()));
        }
    }
    const auto& present = crew.present();
    const auto excluded = [&](const auto& rank) {
        return is_excluded(plan.options, rank.second.host);
    };
    if (!present.empty() && std::all_of(present.begin(), present.end(), excluded)) {
        throw UsageError("--exclude leaves no worker");
    }
    for (const std::string& name : plan.options.exclude) {
        const auto named = [&](const auto& rank) { return names_host(name, rank.second.host); };
        if (std::none_of(present.begin(), present.end(), named)) {
            say(fmt::format("warning: --exclude {} matches no worker's host", printable(name)));
        }
    }
    Placement trial = placement_for(plan);
    for (const auto& rank : present) {
        if (!excluded(rank)) trial.take(rank.first, rank.second);
    }
    if (!trial.crowded_host().empty()) {
        say(fmt::format(
            "warning: {} has too few CPUs for --cpus-per-task {}, so its workers share them",
            printable(trial.crowded_host()), plan.options.cpus_per_task));
    }
    return plan;
}

}  // namespace

Session::Session(Plan plan, Crew& crew)
    : plan_(checked_against(std::move(plan), crew)),
      crew_(crew),
      placement_(placement_for(plan_)),
      recorder_(plan_),
      core_(settings_for(plan_.options, crew.workers()), make_policy(plan_.options.policy), *this) {
    const Seconds start = recorder_.now();
    core_.set_deadline(start + time_for_tasks(plan_));
    for (const auto& [rank, hello] : crew.present()) ++workers_on_[hello.pid_space];
    for (const auto& [rank, hello] : crew.present()) enrol(rank, hello);
}

void Session::enrol(int rank, const Hello& hello) {
    const WorkerId id{static_cast<std::uint32_t>(rank)};
    Welcome welcome{id,
                    core_.state().settings.timing,
                    plan_.kernels,
                    recorder_.folder().path(),
                    plan_.options.workdir,
                    plan_.environment,
                    plan_.injections,
                    {},
                    core_.wants_probe(),
                    plan_.options.progress_regex,
                    static_cast<double>(workers_on_[hello.pid_space]) / hello.host_cpus};
    std::erase_if(welcome.injections, [&](const Injection& fault) { return fault.worker != id; });
    // An excluded rank holds no task, but needs leases as a sign that the master lives.
    const bool excluded = is_excluded(plan_.options, hello.host);
    if (excluded) {
        welcome.kernels = false;
    } else {
        welcome.share = placement_.take(rank, hello);
        const std::string cpu_set =
            format_cpus(welcome.share.cpus.empty() ? hello.cpus : welcome.share.cpus);
        core_.enrol(recorder_.now(), id, hello.host, cpu_set);
        recorder_.enrol({id, hello.host, cpu_set, hello.host_cpus});
    }
    crew_.send(rank, welcome);
    if (!excluded) watchers_.enrol(core_.state().workers[id]);
}

void Session::start(NumberedJob& job) {
    const Seconds now = recorder_.now();
    pass_on_cancels();
    if (jobs_.empty()) next_status_ = now + status_period;
    jobs_.add(job, now);
    core_.submit(now, with_checkpoints_apart(job.work));
}

void Session::cancel(NumberedJob& job) {
    jobs_.cancel(job);
    cancelled_.insert(job.first_task);
    recorder_.append(TaskCancelled{job.first_task});
    if (jobs_.empty()) recorder_.end_job();
}

// Together, as each call searches the queue. Due before any other event.
void Session::pass_on_cancels() {
    if (!cancelled_.empty()) core_.cancel(recorder_.now(), std::exchange(cancelled_, {}));
}

// Tells the core of the job's checkpoints, and makes each of their tasks a range of its own.
std::vector<Work> Session::with_checkpoints_apart(const std::vector<Work>& job) {
    const auto& checkpoints = recorder_.checkpoints().latest();
    std::vector<Work> apart;
    for (const Work& work : job) {
        const auto add = [&](TaskNumber first, TaskNumber end) {
            apart.emplace_back(work).tasks = {first, end - first};
        };
        TaskNumber next = work.tasks.first;
        for (auto found = checkpoints.lower_bound(next);
             found != checkpoints.end() && work.tasks.contains(found->first); ++found) {
            const auto& [task, stored] = *found;
            core_.recall_checkpoint(task, work.kind,
                                    {stored->points, stored->cost, stored->has_folder});
            add(next, task);
            add(task, next = task + 1);
        }
        add(next, work.tasks.end());
    }
    return apart;
}

bool Session::step() {
    pass_on_cancels();
    bool eventful = false;
    Wire& wire = crew_.wire();
    wire.hold(recording_ && recorder_.overloaded());
    const bool transferring = wire.exchange([&](int rank, const Bytes& message) {
        eventful = handle(rank, decode<WorkerMessage>(message)) || eventful;
    });
    const Seconds now = recorder_.now();
    if (transferring) last_transfer_ = now;
    if (now >= next_tick_) {
        next_tick_ = now + core_.state().settings.timing.report_period;
        core_.tick(now);
    }
    wire.flush();
    if (recording_) keep_time(now);
    return eventful || transferring;
}

void Session::keep_time(Seconds now) {
    constexpr Seconds notable_delay = 0.05;  // it never means to sleep for more than 0.01
    // While the journal is behind, results are held back at the workers.
    const Seconds away = recorder_.overloaded() ? 0 : now - std::exchange(last_step_, now);
    if (has_job() && away > notable_delay) recorder_.append(MasterDelay{now, away});
    const FarmState& state = core_.state();
    if (has_job() && now >= next_status_) {
        next_status_ = now + status_period;
        recorder_.show(status_of(state, jobs_, now));
    }
    if (now >= next_snapshot_) {
        next_snapshot_ = now + 5 * state.settings.timing.report_period;
        recorder_.keep(snapshot_of(state, jobs_, now));
    }
    recorder_.flush();
}

void Session::take_news(const Worker& worker, const HostNews& news) {
    if (!watchers_.hear(worker, news)) return;
    recorder_.append(HostSample{recorder_.now(), worker.id, news.reading});
    core_.receive(recorder_.now(), worker.id, news.reading.load);
}

bool Session::handle(int rank, const WorkerMessage& message) {
    const WorkerId id{static_cast<std::uint32_t>(rank)};
    const Seconds now = recorder_.now();
    if (const auto* event = std::get_if<ToMaster>(&message)) {
        const auto* heartbeat = std::get_if<Heartbeat>(event);
        if (heartbeat != nullptr && !core_.state().workers.has(id)) {
            send(id, Lease{heartbeat->stamp, {}});
        }
        core_.receive(now, id, *event);
        return heartbeat == nullptr && !std::holds_alternative<Report>(*event);
    }
    if (!recording_) return false;
    std::visit(
        Overloaded{[&](const Delivery& delivery) {
                       delivery_ = &delivery;
                       core_.receive(now, id, delivery.ended);
                       delivery_ = nullptr;
                   },
                   [&](const Handin& handin) {
                       handin_ = &handin;
                       core_.receive(now, id, handin.saved);
                   },
                   [&](const Output& output) {
                       const auto& attempts = core_.state().attempts;
                       const auto attempt = attempts.find(output.attempt);
                       const bool wanted = attempt != attempts.end() && !attempt->second.superseded;
                       if (wanted || output.attempt == AttemptId::none) recorder_.store(output);
                   },
                   [&](const Hello& hello) {
                       crew_.greet(rank, hello);
                       enrol(rank, hello);
                   },
                   [&](const HostNews& news) { take_news(core_.state().workers[id], news); },
                   [&](const DrainWanted&) { drain_wanted_ = true; },
                   [&](const Notice& notice) { recorder_.notice(notice); }, [](const auto&) {}},
        message);
    // It comes by the clock, so nothing else is likely to follow it soon.
    return !std::holds_alternative<HostNews>(message);
}

std::vector<NumberedJob*> Session::take_ended() {
    auto ended = jobs_.take_ended([this](TaskNumber task) { return core_.may_reopen(task); });
    if (ended.empty()) return ended;
    for (const int rank : std::exchange(borrowers_, {})) crew_.wire().copy_loans(rank);
    if (jobs_.empty()) recorder_.end_job();
    return ended;
}

Seconds Session::slack() const {
    constexpr Seconds most = 0.004;
    const FarmState& state = core_.state();
    const std::size_t workers = state.workers.usable();
    if (!has_job() || recorder_.now() < last_transfer_ + most || workers == 0 ||
        state.attempts.size() < 2 * workers)
        return 0;
    const OpenJobs::Tally& tally = jobs_.tally();
    const std::uint64_t elsewhere = tally.ended() + state.queue.tasks();
    const auto held = static_cast<double>(tally.tasks - std::min(elsewhere, tally.tasks));
    const Seconds work_each =
        held * state.checker.typical_seconds(tally.kind) / static_cast<double>(workers);
    return std::isnan(work_each) ? 0 : std::min(work_each / 4, most);
}

void Session::drain() {
    pass_on_cancels();
    core_.drain(recorder_.now());
}

void Session::stop() {
    pass_on_cancels();
    core_.stop(recorder_.now());
    watchers_.ask_for_last_readings();
}

std::vector<NumberedJob*> Session::give_up() {
    core_.give_up(recorder_.now());
    try {
        core_.save_history();
    } catch (const std::exception& error) {
        recorder_.say(fmt::format("warning: the policy's history is not kept: {}", error.what()));
    }
    recording_ = false;
    next_status_ = never;
    std::vector<NumberedJob*> open = std::exchange(jobs_, {}).all();
    for (NumberedJob* job : open) recorder_.print(job->output_order.release_all());
    return open;
}

std::set<int> Session::silent_ranks() const {
    std::set<int> ranks;
    for (const Worker& worker : core_.state().workers.all()) {
        if (worker.contact == Contact::silent || worker.contact == Contact::lost) {
            ranks.insert(static_cast<int>(rank_of(worker.id)));
        }
    }
    return ranks;
}

std::optional<std::string> Session::out_of_time() const {
    const FarmState& state = core_.state();
    if (!has_job()) return std::nullopt;
    const Seconds left = state.deadline - recorder_.now();
    if (left <= 0) return "the time is up";
    if (!core_.out_of_time()) return std::nullopt;
    return fmt::format(
        "the waiting tasks take about {} each, and {} is left for them",
        format_duration(state.typical_seconds(state.postponed.begin()->second.front())),
        format_duration(left));
}

void Session::send(WorkerId worker, const ToWorker& message) {
    const auto rank = static_cast<int>(rank_of(worker));
    const auto* assign = std::get_if<Assign>(&message);
    if (assign == nullptr) {
        return crew_.send(rank, message,
                          std::holds_alternative<Lease>(message) ? Lane::pulse : Lane::ordered);
    }
    const NumberedJob& job = *jobs_.running(assign->tasks.first);
    for (std::size_t index = 0; index < job.shared().size(); ++index) {
        const std::uint64_t hash = job.shared_hashes()[index];
        const auto [held, is_new] =
            shared_at_workers_.try_emplace({worker, assign->kind, index}, hash);
        if (!is_new && std::exchange(held->second, hash) == hash) continue;
        crew_.send(rank, SharedArgument{assign->kind, static_cast<std::uint32_t>(index), {}}, {},
                   {job.shared()[index], job.owner()});
    }
    const std::uint64_t position = job.position_of(assign->tasks.first);
    const Batch batch{*assign, recorder_.origin_of(*assign), {}};
    const std::string_view loan = job.loan(position);
    if (loan.empty())
        return crew_.send(rank, batch, {},
                          {job.inputs(position, assign->tasks.count), job.owner()});
    const std::string_view start = job.input(position);
    const Bytes item = encode(static_cast<std::uint32_t>(start.size() + loan.size())).append(start);
    crew_.send(rank, batch, item, {loan, nullptr});
    borrowers_.insert(rank);
}

void Session::record(const AttemptFact& attempt) {
    if (!recording_) return;
    failed_fast_ = failed_fast_ || (attempt.failed_for_good && plan_.options.fail_fast);
    made_progress_ = made_progress_ || attempt.outcome == Outcome::succeeded ||
                     attempt.outcome == Outcome::failed || attempt.outcome == Outcome::timed_out;
    const bool delivered = delivery_ != nullptr && delivery_->ended.attempt == attempt.id;
    NumberedJob* const job = jobs_.running(attempt.tasks.first);
    const std::string cause = recorder_.record(attempt, delivered ? delivery_ : nullptr, job);
    if (attempt.settles_tasks()) jobs_.settle(*job, attempt, delivery_->results, cause);
}

void Session::keep_state(TaskNumber task) {
    made_progress_ = true;
    recorder_.keep_state(task, *handin_);
}

void Session::drop_state(TaskNumber task) {
    recorder_.drop_state(task);
}

void Session::record(const Decision& decision) {
    if (!recording_) return;
    recorder_.record(decision);
    if (decision.action == Action::lost)
        watchers_.replace_if_watching(core_.state().workers[decision.worker]);
}

void Session::record(const Sample& sample) {
    if (recording_) recorder_.record(sample);
}

}  // namespace gruppetto
