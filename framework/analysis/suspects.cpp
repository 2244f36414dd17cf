#include "analysis/suspects.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gruppetto {
namespace {

// A flag that was cleared sooner may have been a passing disturbance.
constexpr Seconds lasting_flag = 10;
// Without such a flag, its stragglers must have taken this share of a worker's busy time, and have
// cost this much.
constexpr double telling_share = 1.0 / 3;
constexpr Seconds least_cost = 1;

using Stragglers = std::vector<const Straggler*>;

// What speaks against one worker on one host.
struct Case {
    const FlagSpan* flag = nullptr;
    Stragglers stragglers;
};
using Cases = std::map<std::pair<WorkerId, std::string>, Case>;

void add_firm_flags(const Summary& summary, Cases& cases) {
    for (const auto& [id, worker] : summary.workers) {
        for (const FlagSpan& span : worker.flags) {
            const bool lasted = span.cleared_because.empty() ||
                                span.cleared_because == cleared_by_expiry ||
                                span.until - span.flag.time >= lasting_flag;
            if (span.is_of_worker() && lasted)
                cases[{id, worker.host_at(span.flag.time)}].flag = &span;
        }
    }
}

// Where the farm has more workers than the host has CPUs, they are in each other's way.
std::set<std::string> crowded_hosts(const Summary& summary) {
    std::map<std::string, std::uint32_t> workers;
    std::set<std::string> crowded;
    for (const auto& [id, worker] : summary.workers) {
        const WorkerEnrolled& enrolled = worker.enrolled;
        if (++workers[enrolled.host] > enrolled.host_cpus) crowded.insert(enrolled.host);
    }
    return crowded;
}

// One task may itself be costly, or hungry for memory or I/O. It does not throttle itself, or bring
// strangers to its CPU.
bool point_to_worker(const Stragglers& stragglers, const WorkerSummary& worker) {
    Seconds seconds = 0;
    Seconds cost = 0;
    bool is_from_outside = false;
    for (const Straggler* straggler : stragglers) {
        const Cause cause = straggler->findings[0].cause;
        seconds += straggler->attempt->seconds();
        cost += straggler->lost_seconds();
        is_from_outside = is_from_outside || cause == Cause::throttling ||
                          cause == Cause::cpu_contention || straggler->was_faster_elsewhere;
    }
    constexpr std::size_t repeated = 3;
    return (is_from_outside || stragglers.size() >= repeated) && cost >= least_cost &&
           seconds >= telling_share * worker.busy_seconds;
}

void add_slow_worker(SuspectHost& host, WorkerId id, const FlagSpan* flag,
                     const Stragglers& stragglers) {
    const Seconds lost_before = host.lost_seconds;
    const Straggler* worst = nullptr;
    for (const Straggler* straggler : stragglers) {
        host.lost_seconds += straggler->lost_seconds();
        if (worst == nullptr || straggler->lost_seconds() > worst->lost_seconds())
            worst = straggler;
    }
    host.stragglers += stragglers.size();
    host.slow.insert(id);
    if (host.slow.size() > 1 &&
        host.lost_seconds - lost_before <= lost_before / static_cast<double>(host.slow.size() - 1))
        return;
    if (flag != nullptr) host.evidence = describe_flag(flag->flag);
    host.slowdown = flag != nullptr ? 1 / flag->speed() : worst->slowdown;
    if (worst == nullptr) return;
    host.findings = worst->findings;
    std::erase_if(host.findings, [](const Finding& finding) {
        return finding.cause == Cause::larger_task || finding.cause == Cause::overloaded_master;
    });
}

void add_stragglers(const RunView& run, const std::vector<Straggler>& stragglers, Cases& cases) {
    const std::set<std::string> crowded = crowded_hosts(run.summary);
    for (const Straggler& straggler : stragglers) {
        const AttemptView& attempt = *straggler.attempt;
        const std::string& host = run.host_of(attempt.worker, attempt.start);
        const bool is_farms_doing =
            straggler.findings[0].cause == Cause::cpu_contention && crowded.contains(host);
        if (straggler.slowdown > 1 && !is_farms_doing)
            cases[{attempt.worker, host}].stragglers.push_back(&straggler);
    }
}

}  // namespace

std::vector<SuspectHost> rank_hosts(const RunView& run, const std::vector<Straggler>& stragglers) {
    std::map<std::string, SuspectHost> hosts;
    const auto named = [&](const std::string& host) -> SuspectHost& {
        return hosts.try_emplace(host, SuspectHost{host}).first->second;
    };
    Cases cases;
    add_firm_flags(run.summary, cases);
    add_stragglers(run, stragglers, cases);
    for (const auto& [accused, against] : cases) {
        const auto& [id, host] = accused;
        if (against.flag != nullptr ||
            point_to_worker(against.stragglers, run.summary.workers.at(id)))
            add_slow_worker(named(host), id, against.flag, against.stragglers);
    }
    for (const auto& [id, worker] : run.summary.workers) {
        if (worker.benched) named(worker.host_at(worker.benched_at)).benched.insert(id);
        if (worker.lost) named(worker.host_at(worker.lost_at)).lost.insert(id);
    }
    for (const AttemptView& attempt : run.attempts) {
        const WorkerSummary& worker = run.summary.workers.at(attempt.worker);
        const bool gone = worker.lost && attempt.outcome == Outcome::lost;
        const auto host = hosts.find(worker.host_at(attempt.start));
        if (host != hosts.end() && (gone || (worker.benched && attempt.outcome == Outcome::failed)))
            host->second.lost_seconds += attempt.seconds();
    }
    std::vector<SuspectHost> ranked;
    ranked.reserve(hosts.size());
    for (auto& [name, host] : hosts) ranked.push_back(std::move(host));
    const auto gravity = [](const SuspectHost& host) {
        return std::pair(host.lost.size() + host.benched.size(), host.lost_seconds);
    };
    std::stable_sort(ranked.begin(), ranked.end(),
                     [&](const auto& a, const auto& b) { return gravity(a) > gravity(b); });
    return ranked;
}

std::string describe(const SuspectHost& suspect) {
    std::vector<std::string> parts;
    const auto add = [&](const std::set<WorkerId>& workers, std::string_view what) {
        if (workers.size() == 1)
            parts.push_back(fmt::format("worker {} {}", number_of(*workers.begin()), what));
        if (workers.size() > 1) parts.push_back(fmt::format("{} workers {}", workers.size(), what));
    };
    add(suspect.lost, "stopped answering");
    add(suspect.benched, "failed tasks that succeed elsewhere");
    add(suspect.slow, "ran slowly");
    return join(parts, " and ");
}

}  // namespace gruppetto
