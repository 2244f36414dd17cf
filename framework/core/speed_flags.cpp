#include "core/speed_flags.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto {
namespace {

constexpr std::uint32_t readings_to_turn = 3;
constexpr double periods_to_turn = 3.9;

std::string_view label_of(Measure measure) {
    return name_of(measure == Measure::points ? Grounds::progress : Grounds::cpu_share);
}

const char* reason_for_stall(const Evidence& overdue, const Report& report) {
    if (report.has_points) return "its progress stands still, and it uses no CPU and does no I/O";
    return std::isnan(overdue.median)
               ? "it is far older than expected, and uses no CPU and does no I/O"
               : "it is far older than its finished peers, and uses no CPU and does no I/O";
}

}  // namespace

void SpeedFlags::judge_report(Attempt& attempt) {
    const Report& report = *attempt.report;
    const Worker& worker = state_.workers[attempt.worker];
    if (report.speed.level() >= 0 && !attempt.task_is_long)
        rate(worker.id, attempt.work.step, report.speed);
    check_if_overdue(attempt);
    const bool slow = attempt.overdue || (worker.flagged() && !attempt.is_halting());
    state_.attempts.set_straggler(attempt,
                                  slow && !attempt.is_left_alone() && attempt.work.backups == 0);
    orders_.emplace_back(Sample{.time = state_.now,
                                .task = attempt.task(),
                                .number = attempt.number,
                                .worker = worker.id,
                                .done = report.has_points ? report.done : unknown,
                                .total = report.total > 0 ? report.total : unknown,
                                .speed = report.speed,
                                .speed_class = worker.speed_class,
                                .cpu_seconds = report.cpu_seconds,
                                .usage = report.usage});
}

void SpeedFlags::check_if_overdue(Attempt& attempt) {
    const Report& report = *attempt.report;
    const Work& work = attempt.work;
    const auto overdue = state_.baselines.overdue(work.step, work.size, report,
                                                  state_.attempts.live(), work.expected_seconds);
    // It stays overdue until the task moves, however the baseline shifts meanwhile.
    if (overdue || (attempt.overdue && report.still < attempt.overdue->value))
        attempt.overdue = overdue;
    if (!attempt.overdue || report.quiet == 0) attempt.stalled = false;
    if (attempt.stalled || !overdue || !state_.baselines.has_stalled(*overdue, report)) return;
    attempt.stalled = true;
    Evidence evidence = *overdue;
    evidence.value = report.quiet;
    orders_.emplace_back(Decision{.time = state_.now,
                                  .action = Action::stall,
                                  .worker = attempt.worker,
                                  .reason = reason_for_stall(*overdue, report),
                                  .task = attempt.task(),
                                  .evidence = evidence});
}

void SpeedFlags::judge_short_tasks(WorkerId id, StepId step, Speed speed) {
    if (speed.measure == Measure::none) return;
    const Worker& worker = state_.workers[id];
    if (speed.level() >= 0) {
        rate(id, step, speed);
    } else if (worker.speed.measure == Measure::cpu_share &&
               state_.is_stale(worker.rated_at, step)) {
        // Short tasks cannot tell whether they were denied a CPU, so they renew no such reading.
        acquit(id, cleared_by_expiry);
    }
    orders_.emplace_back(Sample{
        .time = state_.now, .worker = id, .speed = speed, .speed_class = worker.speed_class});
}

void SpeedFlags::rate(WorkerId id, StepId step, Speed speed) {
    const Rating rating = state_.baselines.rate(id, step, speed);
    const bool low = rating.speed_class == SpeedClass::low;
    state_.workers.change(id, [&](Worker& worker) {
        worker.speed = speed;
        worker.speed_step = step;
        worker.rated_at = state_.now;
        const bool turned = turns(worker.contrary, low != worker.outlier);
        if (turned) worker.outlier = low;
        if (turned && low) outliers_.insert(id);
        if (low != worker.outlier || (worker.is_slow_apart_from_im() && !low)) return;
        worker.evidence = rating.evidence;
        if (turned || low) update_flag(worker, label_of(speed.measure));
        if (!low) worker.speed_class = rating.speed_class;
    });
}

bool SpeedFlags::turns(Streak& streak, bool contrary) const {
    if (!contrary) {
        streak.readings = 0;
        return false;
    }
    if (streak.readings++ == 0) streak.since = state_.now;
    const Seconds needed = periods_to_turn * state_.settings.timing.report_period;
    if (streak.readings < readings_to_turn || state_.now - streak.since < needed) return false;
    streak.readings = 0;
    return true;
}

bool SpeedFlags::is_stale(const Worker& worker) const {
    return worker.attempts.empty() && state_.is_stale(worker.rated_at, worker.speed_step);
}

void SpeedFlags::clear_outlier(Worker& worker, std::string_view reason) {
    worker.outlier = false;
    worker.contrary = {};
    update_flag(worker, reason);
}

void SpeedFlags::acquit(WorkerId id, std::string_view reason) {
    state_.baselines.forget(id);
    state_.workers.change(id, [&](Worker& worker) {
        worker.speed = {};
        clear_outlier(worker, reason);
    });
}

void SpeedFlags::review() {
    hardware_.forget();
    review_probes_if_due();
    follow(finished_.review(false));
    review_unequal_hardware();
    const auto stale = [&](WorkerId id) { return is_stale(state_.workers[id]); };
    std::erase_if(outliers_, [&](WorkerId id) { return !state_.workers[id].outlier; });
    for (const WorkerId id : outliers_) {
        if (state_.workers[id].contact != Contact::lost && stale(id))
            state_.workers.change(
                id, [&](Worker& worker) { clear_outlier(worker, cleared_by_expiry); });
    }

    const std::vector<Host>& hosts = state_.nodes.hosts();
    if (hosts.size() < 2) return;
    hosts_.resize(hosts.size());
    for (const HostVerdict& verdict : judge_hosts(state_)) follow(verdict);
    for (std::size_t index = 0; index < hosts.size(); ++index) {
        HostFlag& host = hosts_[index];
        if (!host.slow || !std::ranges::all_of(hosts[index].workers, stale)) continue;
        host.slow = false;
        host.contrary = {};
        mark_workers(index, cleared_by_expiry, {});
    }
}

// What its processor's model explains changes with the worker's speed, and with its peers'.
void SpeedFlags::review_unequal_hardware() {
    if (state_.nodes.kinds_of_hardware() < 2) return;
    for (const Worker& each : state_.workers.all()) {
        if (each.contact != Contact::heard || !each.is_slow_apart_from_im()) continue;
        const Grounds grounds = each.slow_in_probe   ? Grounds::probe
                                : each.slow_in_tasks ? Grounds::finished_tasks
                                                     : Grounds::progress;
        state_.workers.change(each.id, [&](Worker& worker) {
            if (!worker.flagged() && worker.slow_in_probe)
                worker.evidence.value = worker.probe_speed;
            update_flag(worker, name_of(grounds));
        });
    }
}

void SpeedFlags::follow(const HostVerdict& verdict) {
    HostFlag& host = hosts_[verdict.host];
    // Old readings may acquit a host, as the others slow down, but they do not accuse it again.
    const bool news = verdict.rated_at > host.rated_at;
    host.rated_at = verdict.rated_at;
    if (verdict.slow && !host.slow && !news) return;
    if (!turns(host.contrary, verdict.slow != host.slow)) return;

    host.slow = verdict.slow;
    const Worker& fastest = state_.workers[verdict.fastest];
    if (host.slow && !slow_apart_from_im_.contains(fastest.host) && !hardware_.explains(fastest)) {
        orders_.emplace_back(Decision{.time = state_.now,
                                      .action = Action::flag_host,
                                      .worker = fastest.id,
                                      .reason = state_.host_of(fastest.id).name,
                                      .evidence = verdict.evidence});
    }
    mark_workers(verdict.host, label_of(fastest.speed.measure), verdict.evidence);
}

void SpeedFlags::mark_workers(std::size_t host, std::string_view reason, const Evidence& evidence) {
    for (const WorkerId id : state_.nodes.hosts()[host].workers) {
        state_.workers.change(id, [&](Worker& worker) {
            worker.on_slow_host = hosts_[host].slow;
            if (!worker.flagged()) worker.evidence = evidence;
            update_flag(worker, reason);
        });
    }
}

void SpeedFlags::follow(const std::vector<Verdict>& verdicts) {
    if (!verdicts.empty()) hardware_.forget();
    for (const Verdict& verdict : verdicts) {
        state_.workers.change(verdict.worker, [&](Worker& worker) {
            const bool by_tasks = verdict.grounds == Grounds::finished_tasks;
            (by_tasks ? worker.slow_in_tasks : worker.slow_in_probe) = verdict.slow;
            const bool was_flagged = worker.flagged();
            if (verdict.slow || !worker.outlier) worker.evidence = verdict.evidence;
            update_flag(worker, verdict.expired ? cleared_by_expiry : name_of(verdict.grounds));
            // These grounds are firmer than an Im, so the record gets them too.
            if (verdict.slow && was_flagged && worker.flagged())
                record_flag(worker, name_of(verdict.grounds));
        });
        name_host_if_slow(verdict);
    }
}

void SpeedFlags::name_host_if_slow(const Verdict& verdict) {
    if (state_.nodes.hosts().size() < 2) return;
    const HostId id = state_.workers[verdict.worker].host;
    const Host& host = state_.nodes.host(id);
    const bool slow =
        verdict.slow && std::ranges::all_of(host.workers, [&](WorkerId member) {
            const Worker& worker = state_.workers[member];
            return (worker.flagged() && (worker.slow_in_probe || worker.slow_in_tasks)) ||
                   worker.contact == Contact::lost;
        });
    if (!slow) {
        slow_apart_from_im_.erase(id);
    } else if (slow_apart_from_im_.insert(id).second &&
               !state_.workers[verdict.worker].on_slow_host) {
        orders_.emplace_back(Decision{.time = state_.now,
                                      .action = Action::flag_host,
                                      .worker = verdict.worker,
                                      .reason = host.name,
                                      .evidence = verdict.evidence});
    }
}

void SpeedFlags::update_flag(Worker& worker, std::string_view reason) {
    const bool slow =
        (worker.outlier || worker.is_slow_apart_from_im()) && !hardware_.explains(worker);
    if (slow == worker.flagged()) return;
    worker.speed_class = slow ? SpeedClass::low : SpeedClass::average;
    record_flag(worker, reason);
}

void SpeedFlags::record_flag(const Worker& worker, std::string_view reason) {
    orders_.emplace_back(Decision{.time = state_.now,
                                  .action = worker.flagged() ? Action::flag : Action::clear,
                                  .worker = worker.id,
                                  .reason = std::string(reason),
                                  .evidence = worker.evidence});
}

}  // namespace gruppetto
