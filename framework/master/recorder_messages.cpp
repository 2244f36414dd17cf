// What the recorder tells the user while a run goes on.
#include <fmt/format.h>

#include "base/text.hpp"
#include "master/recorder.hpp"
#include "record/summary.hpp"

namespace gruppetto {
namespace {

constexpr int most_told_per_action = 20;

}  // namespace

std::string Recorder::cause_of(const AttemptFact& attempt, const Completion* completion,
                               const NumberedJob& job) const {
    const auto position = static_cast<Position>(job.position_of(attempt.tasks.first));
    switch (attempt.outcome) {
        case Outcome::timed_out:
            return "timed out after " +
                   format_duration(job.table() ? job.table()->terms_of(position)->timeout
                                               : timeout_);
        case Outcome::out_of_memory:
            return fmt::format("it ran out of memory: its limit is {}, and it had reached {}",
                               format_bytes(attempt.memory_limit),
                               format_bytes(attempt.peak_bytes));
        case Outcome::lost:
            return fmt::format(
                "{} workers were lost while they ran it, so it may be what takes them down",
                losses_to_fail);
        default:
            return completion->cause;
    }
}

void Recorder::tell_setback(const AttemptEnded& ended, const NumberedJob& job) {
    const AttemptFact& attempt = ended.attempt;
    if (attempt.failed_for_good && failures_told_.insert(attempt.tasks.first).second)
        tell_failure(ended, job);
    if (attempt.outcome == Outcome::out_of_memory && !attempt.failed_for_good &&
        ++memory_kills_told_ <= most_told_per_action)
        say(fmt::format("task {} runs again, as {}",
                        label_for(attempt.tasks.first, job.given_name(attempt.tasks.first)),
                        ended.cause));
}

void Recorder::tell_failure(const AttemptEnded& failure, const NumberedJob& job) {
    const TaskNumber task = failure.attempt.tasks.first;
    std::string sentence = describe_failure(failure, label_for(task, job.given_name(task)),
                                            job.name(job.position_of(task)));
    remember(latest_failures_, failure.attempt.end,
             brief_failure(failure, label_for(task, job.given_name(task))));
    if (is_quiet_) return say(std::move(sentence));
    journal_.then([this, failure, sentence = std::move(sentence)] {
        publisher_.say([this, failure, sentence] {
            std::string message = sentence;
            for (const std::string& line : output_.error_lines(failure.output))
                message += "\n    " + line;
            return message;
        });
    });
}

void Recorder::record(const Decision& decision, const std::string& task) {
    journal_.append(decision);
    if (is_routine(decision)) return;
    const std::string sentence = gruppetto::describe(decision, hosts_.at(decision.worker), task);
    remember(latest_decisions_, decision.time, sentence);
    const bool always = decision.action == Action::lost || decision.action == Action::bench;
    const int told = always ? 0 : ++decisions_told_[decision.action];
    if (told < most_told_per_action) say(sentence);
    if (told == most_told_per_action) say(sentence + " (more of this kind go to the record only)");
}

void Recorder::notice(const Notice& notice) {
    if (topics_.insert(notice.topic).second) say("warning: " + printable(notice.text, 1000));
}

// In its place among the tasks' output, which passes through the journal, while that can be
// written.
void Recorder::say(std::string message) {
    const auto post = [this, message = std::move(message)] {
        publisher_.say([message] { return message; });
    };
    if (failure()) return post();
    journal_.finally(post);
}

}  // namespace gruppetto
