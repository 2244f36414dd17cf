#include "record/history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"

namespace gruppetto {
namespace {

// What `gruppetto add` and `gruppetto redo` write.
bool needs_no_session(const Entry& entry) {
    return std::visit(
        []<class Kind>(const Kind&) {
            return std::is_same_v<Kind, TasksAdded> || std::is_same_v<Kind, TasksRequeued> ||
                   std::is_same_v<Kind, TaskSizes> || std::is_same_v<Kind, TaskDeclared> ||
                   std::is_same_v<Kind, TasksListed> || std::is_same_v<Kind, TaskCancelled> ||
                   std::is_same_v<Kind, WorkFolder>;
        },
        entry);
}

}  // namespace

std::string_view name_of(TaskStatus status) {
    constexpr std::array names{"absent", "unfinished", "succeeded", "failed", "dropped", "skipped"};
    return names.at(static_cast<std::size_t>(status));
}

Seconds time_of(const Entry& entry) {
    return std::visit(Overloaded{[](const AttemptEnded& ended) { return ended.attempt.end; },
                                 [](const auto& other) -> Seconds {
                                     if constexpr (requires { other.time; }) return other.time;
                                     return 0;
                                 }},
                      entry);
}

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
        if (!in_bounds(entry)) return;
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

// Every task takes up room in the journal, which bounds the numbers that can be true.
bool History::in_bounds(const Entry& entry) const {
    const auto fits = [&](TaskRange tasks) {
        return tasks.first >= 1 && tasks.first <= journal_.size() && tasks.count <= journal_.size();
    };
    constexpr Seconds longest_run = 1e10;
    if (!(time_of(entry) >= 0 && time_of(entry) < longest_run)) return false;
    return std::visit(Overloaded{[&](const TasksAdded& added) {
                                     return fits(added.tasks()) && added.first > last_task();
                                 },
                                 [&](const TaskDeclared& declared) {
                                     return std::ranges::all_of(declared.parents, fits);
                                 },
                                 [&](const AttemptEnded& ended) {
                                     const AttemptFact& attempt = ended.attempt;
                                     return fits(attempt.tasks) && attempt.dispatched >= 0 &&
                                            attempt.start >= 0 && attempt.start <= attempt.end;
                                 },
                                 [&](const auto& other) {
                                     if constexpr (requires { other.ranges; })
                                         return std::ranges::all_of(other.ranges, fits);
                                     return true;
                                 }},
                      entry);
}

void History::take(const Entry& entry) {
    last_time_ = std::max(last_time_, time_of(entry));
    ended_ = std::holds_alternative<SessionEnded>(entry) || (ended_ && needs_no_session(entry));
    std::visit(
        Overloaded{
            [&](const SessionStarted& started) { take_session(started); },
            [&](const TasksAdded& added) {
                tasks_.resize(added.first - 1);
                tasks_.resize(added.tasks().end() - 1, {TaskStatus::unfinished, true});
            },
            [&](const TasksRequeued& again) { set_open(again.ranges, TaskStatus::unfinished); },
            [&](const TasksSkipped& skipped) { set_open(skipped.ranges, TaskStatus::skipped); },
            [&](const TaskDeclared&) { has_declarations_ = true; },
            [&](const AttemptEnded& ended) { take_attempt(ended); },
            [&](const Decision& decision) { take_decision(decision); },
            [&](const TaskCancelled& cancelled) {
                if (status(cancelled.task) != TaskStatus::absent)
                    tasks_[cancelled.task - 1].status = TaskStatus::dropped;
            },
            [&](const SessionEnded& ended) {
                was_handed_over_ = ended.hands_over;
                if (!ended.complete) return;
                for (TaskState& task : tasks_) {
                    const bool open = task.status == TaskStatus::unfinished ||
                                      task.status == TaskStatus::failed ||
                                      task.status == TaskStatus::skipped;
                    if (open && !task.in_last_session) task.status = TaskStatus::dropped;
                }
            },
            [](const auto&) {}},
        entry);
}

void History::take_session(const SessionStarted& started) {
    sessions_.push_back(started);
    session_ends_.push_back(started.time);
    lost_on_.clear();
    last_session_ = std::max(last_session_, started.session);
    for (TaskState& task : tasks_) {
        if (!started.requeued) task.failures = 0;
        if (!started.requeued || task.status != TaskStatus::failed) task.in_last_session = false;
    }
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

void History::set_open(const std::vector<TaskRange>& ranges, TaskStatus status) {
    for (const TaskRange tasks : ranges) {
        for (TaskNumber task = tasks.first; task < tasks.end(); ++task) {
            if (this->status(task) == TaskStatus::absent) continue;
            tasks_[task - 1].status = status;
            tasks_[task - 1].in_last_session = true;
        }
    }
}

void History::take_attempt(const AttemptEnded& ended) {
    const AttemptFact& attempt = ended.attempt;
    last_session_ = std::max(last_session_, ended.session);
    // Numbers that were in use stay taken, even where the tasks' own entry is lost.
    if (attempt.tasks.end() - 1 > last_task()) tasks_.resize(attempt.tasks.end() - 1);
    const bool has_output =
        std::all_of(ended.output.begin(), ended.output.end(), [&](auto& extent) {
            return extent.offset <= output_size_ && extent.size <= output_size_ - extent.offset;
        });
    const bool won = attempt.outcome == Outcome::succeeded;
    if (won && !has_output) ++wins_without_output_;
    if (attempt.outcome == Outcome::lost && attempt.tasks.count == 1) {
        ++losses_[attempt.tasks.first];
        lost_on_[attempt.worker].push_back(attempt.tasks.first);
    }
    for (TaskNumber number = attempt.tasks.first; number < attempt.tasks.end(); ++number) {
        TaskState& task = tasks_[number - 1];
        if (task.status == TaskStatus::absent) continue;
        task.in_last_session = true;
        task.attempts = std::max(task.attempts, static_cast<std::uint16_t>(attempt.number));
        if (attempt.outcome == Outcome::failed || attempt.outcome == Outcome::timed_out ||
            attempt.failed_for_good)
            ++task.failures;
        if (won && has_output) task.status = TaskStatus::succeeded;
        if (attempt.failed_for_good) task.status = TaskStatus::failed;
    }
}

TaskStatus History::status(TaskNumber task) const {
    return task >= 1 && task <= last_task() ? tasks_[task - 1].status : TaskStatus::absent;
}

std::uint64_t History::count(TaskStatus status) const {
    return static_cast<std::uint64_t>(
        std::count_if(tasks_.begin(), tasks_.end(),
                      [&](const TaskState& task) { return task.status == status; }));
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

std::vector<double> History::declared_sizes() const {
    std::vector<double> sizes;
    replay_only<TaskSizes>([&](const TaskSizes& declared) {
        sizes.resize(last_task() + 1, unknown);
        TaskNumber task = declared.first;
        for (const double size : declared.sizes) {
            if (task < sizes.size() && size > 0 && size < never) sizes[task] = size;
            ++task;
        }
    });
    return sizes;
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
