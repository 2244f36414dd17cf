#include "analysis/stories.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/task_standing.hpp"
#include "base/quartiles.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

class Chronicle {
public:
    void add(Seconds time, std::string sentence, bool always_shown = false) {
        events_.emplace(time, Event{std::move(sentence), always_shown});
    }

    // A long chronicle leaves out the events in its middle.
    std::string text() const {
        constexpr std::size_t kept_at_each_end = 40;
        std::string text;
        std::size_t index = 0;
        std::size_t left_out = 0;
        for (const auto& [time, event] : events_) {
            const std::string& sentence = event.sentence;
            if (index < kept_at_each_end || index + kept_at_each_end >= events_.size() ||
                event.always_shown) {
                if (left_out > 0)
                    text += fmt::format("{:11}  ({} more are in run.h5.)\n", "",
                                        std::exchange(left_out, 0));
                text +=
                    fmt::format("{:9.2f} s  {}{}.\n", time,
                                static_cast<char>(std::toupper(sentence[0])), sentence.substr(1));
            } else {
                ++left_out;
            }
            ++index;
        }
        return text;
    }

private:
    struct Event {
        std::string sentence;
        bool always_shown;
    };

    std::multimap<Seconds, Event> events_;
};

std::string numbers_behind(const Decision& decision, bool by_forecast) {
    const Evidence& evidence = decision.evidence;
    const double value = evidence.value;
    const double fence = evidence.fence;
    const bool has_quartiles = !std::isnan(evidence.q1) && !std::isnan(evidence.q3);
    if (decision.action == Action::stall)
        return fmt::format("; that has lasted {}, and the limit was {}", format_duration(value),
                           format_duration(fence));
    if (decision.action == Action::flag && has_quartiles)
        return fmt::format("; the workers' quartiles are {:.3g} and {:.3g}", evidence.q1,
                           evidence.q3);
    const bool needs_none = decision.action == Action::cancel || decision.action == Action::flag ||
                            decision.action == Action::clear;
    if (needs_none || std::isnan(value)) return "";
    if (has_quartiles)
        return fmt::format(
            " ({:.3g}, against quartiles of {:.3g} and {:.3g} and a fence at {:.3g})", value,
            evidence.q1, evidence.q3, fence);
    if (decision.action == Action::flag_host) return "";
    if (!by_forecast) {
        return std::isnan(fence)
                   ? fmt::format(" (the policy's figure is {:.3g})", value)
                   : fmt::format(" (the policy's figure is {:.3g}, and its threshold {:.3g})",
                                 value, fence);
    }
    if (!std::isnan(evidence.median))
        return fmt::format(" (it had run for {}, where a usual task takes {})",
                           format_duration(value), format_duration(evidence.median));
    // Version 0.1.0 recorded a forecast even for a copy that did not rest on it.
    if (!(value > fence)) return "";
    return fmt::format(" (it was forecast to need {} where it was, against {})",
                       value == never ? "for ever" : format_duration(value) + " more",
                       format_duration(fence));
}

std::string sentence_for(const RunView& run, const Decision& decision) {
    return run.describe(decision) +
           numbers_behind(decision, run.summary.policy.starts_with("adaptive"));
}

std::string ending_of(const AttemptView& attempt) {
    switch (attempt.outcome) {
        case Outcome::succeeded:
            return "won";
        case Outcome::timed_out:
            return "timed out";
        case Outcome::failed:
            return "failed";
        case Outcome::out_of_memory:
            return "ran out of memory";
        case Outcome::saved:
            return "stopped at a checkpoint";
        default:
            return fmt::format("was {}", name_of(attempt.outcome));
    }
}

std::string verdict_on(const Straggler& straggler) {
    return fmt::format("it was {:.1f} times as slow as its peers; likely cause: {}",
                       straggler.lateness, describe(straggler.findings));
}

std::string describe(const Probe& probe, const Summary& summary) {
    std::vector<double> scores;
    for (const auto& [id, worker] : summary.workers) {
        if (worker.probe) scores.push_back(worker.probe->cpu_score());
    }
    const std::string counters =
        probe.cycles > 0 && probe.instructions > 0
            ? fmt::format(", at {:.2f} GHz and {:.2f} instructions a cycle", probe.cycles / 1e9,
                          probe.instructions / probe.cycles)
            : "";
    return fmt::format("Its last probe on record ran at {:.2f} of the middle worker's speed{}.\n",
                       probe.cpu_score() / upper_median(scores), counters);
}

// `ended` counts its attempts that are on record.
std::string status_sentence(const RunView& run, TaskNumber task, std::size_t ended,
                            const Snapshot* live) {
    const TaskStatus status = run.history.status(task);
    if (status == TaskStatus::unfinished && live != nullptr && live->worker_on(task) != nullptr)
        return fmt::format(
            "It is running, in attempt {}",
            std::max(run.history.attempts(task) + 1, run.history.begun_attempts(task)));
    return fmt::format("Its status is {}, after {}", name_of(status), counted(ended, "attempt"));
}

std::string present_of(const RunView& run, TaskNumber task, const Snapshot* live) {
    Attributes attributes = run.declared.attributes_of(task);
    attributes[Key::added_from].clear();
    attributes.row.clear();
    std::string text = attributes.text();
    if (!text.empty()) text = fmt::format("It is task {}, with {}.\n", task, printable(text, 1000));
    const TaskStanding standing = standing_of_task(run.history, run.declared, task, live);
    if (standing.worker != nullptr)
        return text + fmt::format("It has been running on worker {} on {} for {}.\n",
                                  number_of(standing.worker->worker),
                                  printable(standing.worker->host),
                                  format_duration(standing.worker->age));
    if (standing.reason.empty()) return text;
    return text + fmt::format("It {}: {}.\n",
                              standing.state == "skipped" ? "is skipped" : "is not running yet",
                              standing.reason);
}

std::string why_left_alone(const RunView& run, const Straggler& straggler) {
    const AttemptView& attempt = *straggler.attempt;
    if (run.summary.policy == "none") return "the policy `none` does nothing about stragglers";
    if (straggler.slowdown == 1)
        return "nothing shows that its worker was to blame, or that another would have been faster";
    const auto& sessions = run.history.sessions();
    if (!sessions.empty() && !sessions.back().idempotent)
        return "copies need --idempotent, and moves need checkpoints";
    const auto queued_later = [&](const AttemptView& other) {
        return other.number == 1 && other.dispatched >= attempt.end;
    };
    if (std::any_of(run.attempts.begin(), run.attempts.end(), queued_later))
        return "tasks were still waiting when it ended, so no worker was to spare";
    return fmt::format("it met no rule of the policy `{}` while a healthy worker was idle",
                       printable(run.summary.policy));
}

}  // namespace

std::string story_of_task(const RunView& run, TaskNumber task, const Snapshot* live) {
    Chronicle chronicle;
    std::vector<const AttemptView*> attempts;
    for (const AttemptView& attempt : run.attempts) {
        if (!attempt.tasks.contains(task)) continue;
        attempts.push_back(&attempt);
        chronicle.add(attempt.start,
                      fmt::format("attempt {}{} started on worker {} on {}{}", attempt.number,
                                  attempt.copy ? ", a copy," : "", number_of(attempt.worker),
                                  printable(run.host_of(attempt.worker, attempt.start)),
                                  attempt.tasks.count > 1
                                      ? fmt::format(", in a batch of {}", attempt.tasks.count)
                                      : ""));
        chronicle.add(attempt.end,
                      fmt::format("attempt {} {} after {}, with {} of CPU time", attempt.number,
                                  ending_of(attempt), format_duration(attempt.seconds()),
                                  format_duration(attempt.cpu_seconds)));
    }
    run.history.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        if (ended.attempt.tasks.first != task) return;
        if (ended.attempt.outcome == Outcome::failed ||
            ended.attempt.outcome == Outcome::out_of_memory)
            chronicle.add(ended.attempt.end, "the cause: " + printable(ended.cause, 1000));
        if (ended.attempt.failed_for_good && !ended.input.empty())
            chronicle.add(ended.attempt.end, "its input: " + printable(ended.input, 1000));
    });
    bool acted_on = false;
    for (const Decision& decision : run.decisions) {
        const bool about_its_worker =
            decision.task == 0 &&
            std::any_of(attempts.begin(), attempts.end(), [&](const AttemptView* attempt) {
                return attempt->worker == decision.worker && attempt->start <= decision.time &&
                       decision.time <= attempt->end;
            });
        if (decision.task == task || about_its_worker)
            chronicle.add(decision.time, sentence_for(run, decision),
                          decision.action == Action::refuse);
        acted_on = acted_on || (decision.task == task && decision.action != Action::stall);
    }
    std::string text = fmt::format("Task {} is `{}`. {}.\n{}\n{}", run.declared.label_of(task),
                                   printable(run.name_of_task(task)),
                                   status_sentence(run, task, attempts.size(), live),
                                   present_of(run, task, live), chronicle.text());
    for (const Straggler& straggler : find_stragglers(run)) {
        if (!straggler.attempt->tasks.contains(task)) continue;
        text += fmt::format("\nAttempt {} straggled: {}.\n", straggler.attempt->number,
                            verdict_on(straggler));
        if (!acted_on)
            text += fmt::format("It was neither copied nor moved: {}.\n",
                                why_left_alone(run, straggler));
    }
    return text;
}

std::string story_of_worker(const RunView& run, WorkerId worker) {
    const WorkerSummary& summary = run.summary.workers.at(worker);
    std::string text = fmt::format(
        "Worker {} ran on {}, with CPUs {}. It finished {} and was busy for {}.\n",
        number_of(worker), printable(summary.enrolled.host), printable(summary.enrolled.cpu_set),
        counted(summary.succeeded, "task"), format_duration(summary.busy_seconds));
    if (summary.speed.measure != Measure::none) {
        text += fmt::format("Its last {} was {:.3g}, which is {}.\n",
                            summary.speed.measure == Measure::points ? "Im" : "share of a CPU",
                            summary.speed.im, name_of(summary.speed_class));
    }
    if (summary.probe) text += describe(*summary.probe, run.summary);
    if (summary.flags.empty()) text += "It was never flagged as slow.\n";
    Chronicle chronicle;
    for (const Decision& decision : run.decisions) {
        if (decision.worker == worker || decision.target == worker)
            chronicle.add(decision.time, sentence_for(run, decision));
    }
    Seconds lost = 0;
    for (const Straggler& straggler : find_stragglers(run)) {
        const AttemptView& attempt = *straggler.attempt;
        if (attempt.worker != worker) continue;
        lost += straggler.lost_seconds();
        chronicle.add(attempt.end, fmt::format("its attempt at task {} {}: {}", attempt.tasks.first,
                                               ending_of(attempt), verdict_on(straggler)));
    }
    if (lost > 0) text += fmt::format("Its slowness cost {} of its time.\n", format_duration(lost));
    const std::string events = chronicle.text();
    return events.empty() ? text : text + "\n" + events;
}

std::string main_finding(const RunView& run, const std::vector<Straggler>& stragglers,
                         const std::vector<SuspectHost>& suspects) {
    if (run.attempts.empty()) return "No task has run.";
    if (suspects.empty()) {
        const auto causes = count_causes(stragglers);
        if (causes.empty())
            return run.summary.flagged_workers.empty()
                       ? "No worker was seen to be slow, and no task straggled."
                       : "No host is suspect, and no task straggled.";
        const auto commonest = std::max_element(
            causes.begin(), causes.end(), [](auto& a, auto& b) { return a.second < b.second; });
        return fmt::format("No host is suspect. {} straggled; the commonest cause is {}.",
                           counted(stragglers.size(), "attempt"), words_for(commonest->first));
    }
    const SuspectHost& first = suspects.front();
    std::string text = fmt::format("On {}, {}", printable(first.host), describe(first));
    if (first.slowdown > 1) {
        text += fmt::format(", by a factor of {:.1f}", first.slowdown);
        if (!first.findings.empty() && first.findings[0].cause != Cause::unknown_cause)
            text += fmt::format(", likely from {}", words_for(first.findings[0].cause));
    }
    if (suspects.size() > 1)
        text += fmt::format(". {} suspect too",
                            counted(suspects.size() - 1, "more host is", "more hosts are"));
    return text + ".";
}

}  // namespace gruppetto
