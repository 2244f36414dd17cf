#include "record/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace gruppetto {
namespace {

// What a request may write.
bool needs_no_session(const Entry& entry) {
    return std::visit(
        []<class Kind>(const Kind&) {
            return std::is_same_v<Kind, TasksAdded> || std::is_same_v<Kind, TasksRequeued> ||
                   std::is_same_v<Kind, TaskSizes> || std::is_same_v<Kind, TaskDeclared> ||
                   std::is_same_v<Kind, TasksListed> || std::is_same_v<Kind, TaskDropped> ||
                   std::is_same_v<Kind, WorkFolder> || std::is_same_v<Kind, TasksCancelled> ||
                   std::is_same_v<Kind, TasksSkipped> || std::is_same_v<Kind, RequestServed> ||
                   std::is_same_v<Kind, RunClosed> || std::is_same_v<Kind, AdditionsRefused>;
        },
        entry);
}

}  // namespace

History::History(std::string_view journal, std::uint64_t output_size)
    : journal_(journal), output_size_(output_size) {
    scan();
}

History::History(const MappedFile& journal, std::uint64_t output_size)
    : journal_(journal.bytes()), is_mapped_(true), output_size_(output_size) {
    scan();
}

PageReleaser History::page_releaser() const {
    return is_mapped_ ? PageReleaser(journal_) : PageReleaser();
}

void History::scan() {
    PageReleaser pages = page_releaser();
    std::uint64_t last_end = 0;
    scan_ = scan_journal(journal_, [&](const Entry& entry, RecordPlace place) {
        pages.release_before(place.offset);
        if (!is_plausible(entry, journal_.size(), last_task())) return;
        add_to_spans(entry, place.offset, std::exchange(last_end, place.end) == place.offset);
        take(entry);
        if (!sessions_.empty())
            session_ends_.back() = std::max(session_ends_.back(), time_of(entry));
    });
}

void History::add_to_spans(const Entry& entry, std::uint64_t offset, bool follows_last) {
    constexpr unsigned longest_span = 16;  // group_of() reads through one
    const auto kind = static_cast<std::uint8_t>(entry.index());
    if (follows_last && spans_.back().kind == kind && spans_.back().records < longest_span) {
        ++spans_.back().records;
        return;
    }
    spans_.push_back({offset & 0xFFFF'FFFF'FFFFU, kind, 1});
    if (const auto* added = std::get_if<TasksAdded>(&entry))
        task_spans_.push_back({added->first, offset});
}

void History::replay(const std::function<void(const Entry&)>& visit) const {
    replay_kinds(UINT32_MAX, visit);
}

void History::replay_kinds(std::uint32_t kinds,
                           const std::function<void(const Entry&)>& visit) const {
    static_assert(std::variant_size_v<Entry> <= 32);
    PageReleaser pages = page_releaser();
    for (const Span span : spans_) {
        if ((kinds >> span.kind & 1U) == 0) continue;
        std::uint64_t offset = span.offset;
        for (unsigned record = 0; record < span.records; ++record) {
            pages.release_before(offset);
            visit(take_entry(journal_, offset));
        }
    }
}

void History::take(const Entry& entry) {
    last_time_ = std::max(last_time_, time_of(entry));
    ended_ = std::holds_alternative<SessionEnded>(entry) || (ended_ && needs_no_session(entry));
    statuses_.take(entry, output_size_);
    placements_.take(entry);
    tasks_.grow_to(last_task());
    std::visit(Overloaded{[&](const SessionStarted& started) { take_session(started); },
                          [&](const TasksAdded& added) { has_blocks_ |= added.is_block(); },
                          [&](const TaskDeclared&) { has_declarations_ = true; },
                          [&](const AttemptEnded& ended) { take_attempt(ended); },
                          [&](const Decision& decision) { take_decision(decision); },
                          [&](const OutputStored& stored) { take_output(stored); },
                          [&](const SessionEnded& ended) { was_handed_over_ = ended.hands_over; },
                          [&](const RunClosed& closed) {
                              (closed.is_ahead ? is_closed_ahead_ : is_closed_) = true;
                          },
                          [&](const RequestServed& served) { forgive_failures(served); },
                          [&](const AdditionsRefused& refused) {
                              refused_additions_[refused.task] = refused.sentence;
                          },
                          [](const auto&) {}},
               entry);
}

// A task that is redone has all its retries again. One that is added or cancelled has no use for
// its count.
void History::forgive_failures(const RequestServed& served) {
    for (const TaskRange tasks : served.tasks)
        tasks_.change(tasks.first - 1, tasks.count, [](TaskState& task) { task.failures = 0; });
}

// An attempt that was cut off by its master's death has no other entry. Its log keeps its number.
void History::take_output(const OutputStored& stored) {
    if (stored.output.empty() || status(stored.output[0].task) == TaskStatus::absent) return;
    tasks_.change(stored.output[0].task - 1, 1, [&](TaskState& task) {
        task.logged_attempts =
            std::max(task.logged_attempts, static_cast<std::uint16_t>(stored.number));
    });
}

std::vector<std::string> History::refused_additions() const {
    std::vector<std::string> sentences;
    for (const auto& [task, sentence] : refused_additions_) {
        if (status(task) == TaskStatus::succeeded) sentences.push_back(sentence);
    }
    return sentences;
}

void History::take_session(const SessionStarted& started) {
    sessions_.push_back(started);
    session_ends_.push_back(started.time);
    lost_on_.clear();
    last_session_ = std::max(last_session_, started.session);
    is_closed_ = is_closed(started.requeued);
    is_closed_ahead_ = false;
    if (started.requeued) return;
    tasks_.change(0, tasks_.size(), [](TaskState& task) { task.failures = 0; });
}

void History::take_decision(const Decision& decision) {
    if (decision.action == Action::restart) lost_on_.erase(decision.worker);
    if (decision.action != Action::rejoin) return;
    for (const TaskNumber task : std::exchange(lost_on_[decision.worker], {})) --losses_[task];
}

std::uint32_t History::losses(TaskNumber task) const {
    const auto found = losses_.find(task);
    return found == losses_.end() ? 0 : found->second;
}

void History::take_attempt(const AttemptEnded& ended) {
    if (ended.attempt.outcome == Outcome::succeeded)
        refused_additions_.erase(ended.attempt.tasks.first);
    const AttemptFact& attempt = ended.attempt;
    last_session_ = std::max(last_session_, ended.session);
    if (attempt.outcome == Outcome::succeeded && !has_its_output(ended, output_size_))
        ++wins_without_output_;
    if (attempt.outcome == Outcome::lost && attempt.tasks.count == 1) {
        ++losses_[attempt.tasks.first];
        lost_on_[attempt.worker].push_back(attempt.tasks.first);
    }
    const bool has_failed = attempt.outcome == Outcome::failed ||
                            attempt.outcome == Outcome::timed_out || attempt.failed_for_good;
    tasks_.change(attempt.tasks.first - 1, attempt.tasks.count, [&](TaskState& task) {
        task.attempts = std::max(task.attempts, static_cast<std::uint16_t>(attempt.number));
        if (has_failed) ++task.failures;
        if (attempt.outcome == Outcome::succeeded) ++task.wins;
    });
}

std::map<TaskNumber, AttemptEnded> History::final_failures() const {
    std::map<TaskNumber, AttemptEnded> failures;
    replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        const TaskNumber task = ended.attempt.tasks.first;
        if (ended.attempt.failed_for_good && status(task) == TaskStatus::failed)
            failures[task] = ended;
    });
    return failures;
}

std::optional<TasksAdded> History::group_of(TaskNumber task) const {
    if (status(task) == TaskStatus::absent) return std::nullopt;
    const auto after =
        std::partition_point(task_spans_.begin(), task_spans_.end(),
                             [&](const TaskSpan& span) { return span.first <= task; });
    for (std::uint64_t offset = std::prev(after)->offset;;) {
        const auto group = std::get<TasksAdded>(take_entry(journal_, offset));
        if (group.tasks().contains(task)) return group;
    }
}

std::vector<std::string> History::complaints() const {
    std::vector<std::string> complaints;
    if (!scan_.damage.empty()) {
        std::uint64_t bytes = 0;
        for (const JournalScan::Damage& damage : scan_.damage) bytes += damage.size;
        complaints.push_back(
            fmt::format("the journal is damaged in {}, the first at byte {}: {} are skipped and "
                        "the rest is used",
                        counted(scan_.damage.size(), "place"), scan_.damage.front().offset,
                        counted(bytes, "byte")));
    }
    if (scan_.sound_end < journal_.size()) {
        complaints.push_back(
            fmt::format("the journal's end is cut off or damaged: its last {} are skipped",
                        counted(journal_.size() - scan_.sound_end, "byte")));
    }
    if (scan_.unknown_entries > 0) {
        complaints.push_back(
            fmt::format("the journal has {} from a newer Gruppetto, kept but not used",
                        counted(scan_.unknown_entries, "entry", "entries")));
    }
    if (wins_without_output_ > 0) {
        complaints.push_back(fmt::format("the stored output is cut short: {} no longer count",
                                         counted(wins_without_output_, "result")));
    }
    return complaints;
}

}  // namespace gruppetto
