#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/hints.hpp"
#include "base/text.hpp"
#include "record/summary.hpp"

namespace gruppetto {
namespace {

std::string describe_tasks(const Summary& summary) {
    if (summary.tasks() == 0) return "there were no tasks to run";
    std::string line =
        fmt::format("{} of {} succeeded", summary.succeeded, counted(summary.tasks(), "task"));
    if (summary.failed > 0) line += fmt::format(", {} failed", summary.failed);
    if (summary.cancelled > 0) line += fmt::format(", {} cancelled", summary.cancelled);
    if (summary.skipped > 0) line += fmt::format(", {} skipped", summary.skipped);
    if (summary.unfinished > 0) line += fmt::format(", {} unfinished", summary.unfinished);
    if (summary.policy.empty()) return line;  // it has not been started
    return line + fmt::format(" in {} on {} (policy {})", format_duration(summary.makespan),
                              counted(summary.workers_in_last_session, "worker"),
                              printable(summary.policy));
}

struct Remark {
    Seconds time = 0;  // that it is about, which tells the worker's host
    std::string text;
};

// A line for each of the first few workers that `describe` has something to say about.
void add_workers(std::vector<std::string>& lines, const Summary& summary, std::string_view label,
                 const auto& describe) {
    constexpr std::size_t most_named = 8;
    std::size_t count = 0;
    for (const auto& [id, worker] : summary.workers) {
        const std::optional<Remark> detail = describe(worker);
        if (!detail || ++count > most_named) continue;
        lines.push_back(fmt::format("{}: worker {} on {}{}", label, number_of(id),
                                    printable(worker.host_at(detail->time)), detail->text));
    }
    if (count > most_named) {
        lines.push_back(fmt::format("{}: {} more", label, counted(count - most_named, "worker")));
    }
}

std::string describe_response(const Summary& summary) {
    std::vector<std::string> parts;
    if (summary.copies > 0) {
        parts.push_back(fmt::format("{} started, {} won", counted(summary.copies, "copy", "copies"),
                                    summary.copies_won));
    }
    if (summary.reruns > 0) {
        parts.push_back(counted(summary.reruns, "task") + " cancelled and rerun elsewhere");
    }
    if (summary.moves > 0) parts.push_back(counted(summary.moves, "move") + " at a checkpoint");
    if (summary.refused_copies > 0) {
        std::string part = counted(summary.refused_copies, "slow task") +
                           " left alone, because two attempts may not run at once";
        part += summary.saving_if_idempotent >= 0.05
                    ? "; --idempotent would have saved about " +
                          format_duration(summary.saving_if_idempotent)
                    : " without --idempotent";
        if (!where_options_go().empty()) part += fmt::format(" (give it{})", where_options_go());
        parts.push_back(part);
    }
    return parts.empty() ? "no task was copied" : join(parts, "; ");
}

std::string why_cleared(std::string_view reason) {
    const bool is_telling = reason == cleared_for_long_task || reason == cleared_for_bad_luck ||
                            reason == cleared_by_expiry;
    return is_telling ? fmt::format(", as {}", reason) : "";
}

void add_slow_ones(std::vector<std::string>& lines, const Summary& summary) {
    std::set<std::string_view> recovered;
    for (const auto& [id, worker] : summary.workers) {
        const FlagSpan* const span = worker.main_flag();
        if (span != nullptr && !span->cleared_because.empty())
            recovered.insert(worker.host_at(span->flag.time));
    }
    for (const std::string& host : summary.flagged_hosts)
        lines.push_back(fmt::format("slow{}: all of host {}",
                                    recovered.contains(host) ? " for a time" : "",
                                    printable(host)));
    for (const bool cleared : {false, true}) {
        add_workers(lines, summary, cleared ? "slow for a time" : "slow",
                    [&](const WorkerSummary& worker) -> std::optional<Remark> {
                        const FlagSpan* const span = worker.main_flag();
                        if (span == nullptr || span->cleared_because.empty() == cleared)
                            return std::nullopt;
                        const std::string end =
                            cleared ? fmt::format("; cleared after {}{}",
                                                  format_duration(span->until - span->flag.time),
                                                  why_cleared(span->cleared_because))
                                    : "";
                        return Remark{span->flag.time, ": " + describe_flag(span->flag) + end};
                    });
    }
}

// "a copy to worker 4"
std::string describe_proposal(const Decision& refusal) {
    const std::string what =
        refusal.proposed ? fmt::format("a {}", name_of(*refusal.proposed)) : "sending it";
    return refusal.target == WorkerId::none
               ? what + " to another worker"
               : fmt::format("{} to worker {}", what, number_of(refusal.target));
}

std::string input_clause(const AttemptEnded& failure) {
    return failure.input.empty() ? "" : "; its input: " + printable(failure.input, 1000);
}

}  // namespace

std::string describe_flag(const Decision& flag) {
    const Evidence& evidence = flag.evidence;
    std::string numbers =
        fmt::format("{} {:.3g}, against a median of {:.3g} and a fence at {:.3g}",
                    printable(flag.reason), evidence.value, evidence.median, evidence.fence);
    if (std::isnan(evidence.confidence)) return numbers;
    // Rounded down, so that it never reads as certain.
    return fmt::format("{}, from {} and with a confidence of {:.1f}%", numbers,
                       counted(evidence.tasks, "finished task"),
                       std::min(std::floor(evidence.confidence * 1000), 999.0) / 10);
}

// Of a node that leaves, the user is told once, and not for each worker.
bool is_routine(const Decision& decision) {
    return decision.action == Action::cancel || decision.action == Action::leave ||
           (decision.action == Action::refuse && decision.refusal != Refusal::not_idempotent);
}

std::string describe(const Decision& decision, std::string_view host, std::string_view task) {
    const std::string worker =
        fmt::format("worker {} on {}", number_of(decision.worker), printable(host));
    const std::string reason = printable(decision.reason);
    switch (decision.action) {
        case Action::flag:
            return fmt::format("{} is slow: {}", worker, describe_flag(decision));
        case Action::flag_host:
            return fmt::format("host {} is slow as a whole", reason);
        case Action::clear:
            return fmt::format("{} is no longer flagged as slow{}", worker,
                               why_cleared(decision.reason));
        case Action::stall:
            return fmt::format("task {} has stalled on {}: {}", task, worker, reason);
        case Action::copy:
        case Action::rerun:
            if (decision.target == WorkerId::none)
                return fmt::format("task {} is taken from {} and queued again: {}", task, worker,
                                   reason);
            return fmt::format("task {} is {} from worker {} to worker {}: {}", task,
                               decision.action == Action::copy ? "copied" : "restarted",
                               number_of(decision.worker), number_of(decision.target), reason);
        case Action::move:
            return fmt::format("task {} is moved from {}: {}", task, worker, reason);
        case Action::alert:
            return fmt::format("alert: {}", reason);
        case Action::refuse:
            return fmt::format("task {} is left on {}, as {} is refused: {}", task, worker,
                               describe_proposal(decision), reason);
        case Action::recheck:
            return fmt::format("task {} runs again to test {}: {}", task, worker, reason);
        case Action::silent:
            return fmt::format("{} is silent", worker);
        case Action::lost:
            return fmt::format("{} is lost: {}", worker, reason);
        case Action::bench:
            return fmt::format("{} is benched: {}", worker, reason);
        case Action::exclude:
            return fmt::format("{} gets no more tasks: {}", worker, reason);
        case Action::leave:
            return fmt::format("{} leaves: {}", worker, reason);
        case Action::restart:
        case Action::rejoin:
        case Action::readmit:
            return fmt::format("{} is back: {}", worker, reason);
        case Action::cancel:
            return fmt::format("task {} is cancelled on {}: {}", task, worker, reason);
    }
    return {};
}

std::string describe_failure(const AttemptEnded& failure, std::string_view task,
                             std::string_view content) {
    const AttemptFact& attempt = failure.attempt;
    return fmt::format("task {} ({}{}) failed on worker {}{}: {}{}", task,
                       failure.origin.empty() ? "" : printable(failure.origin) + ": ",
                       printable(content), number_of(attempt.worker),
                       attempt.number > 1 ? fmt::format(" in attempt {}", attempt.number) : "",
                       printable(failure.cause, 1000), input_clause(failure));
}

std::string brief_failure(const AttemptEnded& failure, std::string_view task) {
    return fmt::format("task {} on worker {}: {}{}", task, number_of(failure.attempt.worker),
                       printable(failure.cause), input_clause(failure));
}

std::vector<std::string> describe(const Summary& summary) {
    std::vector<std::string> lines{describe_tasks(summary)};
    if (summary.tasks() == 0) return lines;
    add_slow_ones(lines, summary);
    if (summary.stalled_tasks > 0)
        lines.push_back("stalled: " + counted(summary.stalled_tasks, "task"));
    add_workers(lines, summary, "lost", [](const WorkerSummary& worker) {
        return worker.lost ? std::optional(Remark{worker.lost_at, " stopped answering"})
                           : std::nullopt;
    });
    add_workers(lines, summary, "benched", [](const WorkerSummary& worker) {
        return worker.benched ? std::optional(Remark{worker.benched_at,
                                                     " failed tasks that succeed elsewhere"})
                              : std::nullopt;
    });
    lines.push_back(lines.size() == 1 && summary.copies + summary.reruns + summary.moves +
                                                 summary.refused_copies ==
                                             0
                        ? "no worker was flagged as slow"
                        : "response: " + describe_response(summary));
    for (const std::string& sentence : summary.refused_additions)
        lines.push_back("missing: " + printable(sentence, 4096));
    lines.push_back(fmt::format("waste: {} of {} of worker time",
                                format_duration(summary.wasted_seconds),
                                format_duration(summary.busy_seconds)));
    lines.push_back(fmt::format(
        "energy: {} ({}), {} of it in wasted attempts", format_energy(summary.energy_joules),
        describe_sources(summary.energy_sources), format_energy(summary.wasted_joules)));
    return lines;
}

}  // namespace gruppetto
