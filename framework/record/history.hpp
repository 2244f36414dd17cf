// A journal, read: what each task has come to. Whoever needs more replays the entries. Only
// the first reading checks them, and a replay touches only those of the kinds that it asks for.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/file.hpp"
#include "base/page_releaser.hpp"
#include "record/journal.hpp"
#include "record/placements.hpp"
#include "record/task_statuses.hpp"

namespace gruppetto {

class History {
public:
    // Keeps a view of the journal. A success whose output lies beyond `output_size` does not count.
    History(std::string_view journal, std::uint64_t output_size);
    // The same, but the scan and each replay release the file's pages behind them.
    History(const MappedFile& journal, std::uint64_t output_size);

    // Skips entries that contradict the rest, so the ranges that `visit` sees are in bounds.
    void replay(const std::function<void(const Entry&)>& visit) const;
    template <class... Wanted>
    void replay_of(const auto& visit) const {
        replay_kinds(((1U << Entry(Wanted{}).index()) | ...), [&](const Entry& entry) {
            ((std::holds_alternative<Wanted>(entry) ? visit(std::get<Wanted>(entry)) : void()),
             ...);
        });
    }
    template <class Wanted>
    void replay_only(const auto& visit) const {
        replay_of<Wanted>([&](const Wanted& entry) { visit(entry); });
    }

    TaskNumber last_task() const { return statuses_.last_task(); }
    TaskStatus status(TaskNumber task) const { return statuses_[task]; }
    std::uint32_t attempts(TaskNumber task) const { return tasks_[task - 1].attempts; }
    // The same with those that have printed something, and whose end is not on record.
    std::uint32_t begun_attempts(TaskNumber task) const {
        return std::max<std::uint32_t>(attempts(task), tasks_[task - 1].logged_attempts);
    }
    // How many results it has had. 0 for a task that is not known.
    std::uint32_t wins(TaskNumber task) const {
        return task >= 1 && task <= last_task() ? tasks_[task - 1].wins : 0;
    }
    const TaskStatuses& statuses() const { return statuses_; }
    const Placements& placements() const { return placements_; }
    // Its failed attempts since a person last started the run. A requeued job goes on counting.
    std::uint32_t failures(TaskNumber task) const { return tasks_[task - 1].failures; }
    // How many workers were lost while they ran it, in any session, and did not come back.
    std::uint32_t losses(TaskNumber task) const;
    // The entry behind each task that stands as failed.
    std::map<TaskNumber, AttemptEnded> final_failures() const;
    // A sentence for each task whose result stands, and whose additions were refused.
    std::vector<std::string> refused_additions() const;
    std::uint64_t count(TaskStatus status) const { return statuses_.count(status); }
    // The entry that added the task, read from the journal; none for an absent task. For all tasks,
    // a replay is cheaper.
    std::optional<TasksAdded> group_of(TaskNumber task) const;

    const std::vector<SessionStarted>& sessions() const { return sessions_; }
    // The time of the last entry of sessions()[index].
    Seconds end_of_session(std::size_t index) const { return session_ends_[index]; }
    std::uint32_t last_session() const { return last_session_; }
    Seconds last_time() const { return last_time_; }
    // Its last session has. Tasks may have been added or redone since.
    bool ended() const { return ended_; }
    bool has_declarations() const { return has_declarations_; }
    bool has_blocks() const { return has_blocks_; }
    bool has_kernels() const { return !sessions_.empty() && sessions_.back().kernels; }
    // Whether `gruppetto close` holds for the next session.
    bool is_closed(bool to_requeued_job) const {
        return is_closed_ahead_ || (to_requeued_job && is_closed_);
    }
    // Its last session was one of a campaign, and has left the run to another.
    bool awaits_successor() const {
        return !sessions_.empty() && !sessions_.back().campaign.empty() &&
               (!ended_ || was_handed_over_);
    }
    std::uint64_t sound_end() const { return scan_.sound_end; }
    // What is wrong with the files, in sentences.
    std::vector<std::string> complaints() const;

    // Those of a mapped journal that have been read. They come back when they are read again.
    void release_pages() const { page_releaser().release_before(journal_.size()); }

private:
    struct TaskState {
        std::uint16_t attempts = 0;
        std::uint16_t logged_attempts = 0;
        std::uint16_t failures = 0;
        std::uint16_t wins = 0;

        bool operator==(const TaskState&) const = default;
    };

    // Adjacent records of one kind. Each command has a record, so a place for each would cost more
    // than all else that is kept of it.
    struct Span {
        std::uint64_t offset : 48;
        std::uint64_t kind : 8;  // the index in Entry
        std::uint64_t records : 8;
    };
    // A span of TasksAdded.
    struct TaskSpan {
        TaskNumber first;
        std::uint64_t offset;
    };

    // `kinds` has a bit for each index of Entry.
    void replay_kinds(std::uint32_t kinds, const std::function<void(const Entry&)>& visit) const;
    static_assert(std::variant_size_v<Entry> <= 32);
    void scan();
    PageReleaser page_releaser() const;
    void add_to_spans(const Entry& entry, std::uint64_t offset, bool follows_last);

    void take(const Entry& entry);
    void take_session(const SessionStarted& started);
    void take_attempt(const AttemptEnded& ended);
    void take_decision(const Decision& decision);
    void take_output(const OutputStored& stored);
    void forgive_failures(const RequestServed& served);

    std::string_view journal_;
    bool is_mapped_ = false;
    std::uint64_t output_size_;
    JournalScan scan_;
    std::vector<Span> spans_;  // of the entries that count
    TaskStatuses statuses_;
    Placements placements_;
    TaskCells<TaskState> tasks_;
    std::map<TaskNumber, std::uint32_t> losses_;
    std::map<TaskNumber, std::string> refused_additions_;
    std::map<WorkerId, std::vector<TaskNumber>> lost_on_;  // in the last session
    std::vector<TaskSpan> task_spans_;                     // in order of their tasks
    std::vector<SessionStarted> sessions_;
    std::vector<Seconds> session_ends_;
    std::uint32_t last_session_ = 0;
    Seconds last_time_ = 0;
    bool ended_ = false;
    bool has_declarations_ = false;
    bool has_blocks_ = false;
    bool was_handed_over_ = false;
    bool is_closed_ = false;
    bool is_closed_ahead_ = false;
    std::uint64_t wins_without_output_ = 0;
};

// For reading a journal out of order, which brings back pages that a replay has released. It keeps
// them from piling up.
class PageTrimmer {
public:
    explicit PageTrimmer(const History& history) : history_(history) {}

    void note_read(std::size_t bytes) {
        if ((read_bytes_ += bytes) <= 8 * PageReleaser::step) return;
        read_bytes_ = 0;
        history_.release_pages();
    }

private:
    const History& history_;
    std::size_t read_bytes_ = 0;
};

}  // namespace gruppetto
