// Releases tasks to the core as their parents are committed, the longest remaining path first. It
// has no clock or file, so the simulator runs it too.
//
// The core gets only the best few thousand of the tasks that are ready. The others cost a few bytes
// each here.
#pragma once

#include <unordered_map>

#include "core/master_core.hpp"
#include "master/jobs/path_lengths.hpp"

namespace gruppetto {

class TaskGraph {
public:
    // Each task counts as done, unless one of the next two calls says otherwise.
    explicit TaskGraph(std::shared_ptr<const TaskTable> table);
    // `past` has the task's number, what it has been through, and how long it should take if
    // earlier attempts tell.
    void add(Position position, const Work& past);
    // For one that is cancelled too.
    void add_failed(Position position);
    // For a task that has been added, and has run out of memory in an earlier session.
    void raise_memory(Position position, std::uint64_t bytes);
    PathLengths& lengths() { return lengths_; }
    // Due once, after those calls.
    void settle();

    // Returns the tasks that the core should be given now, and tells it of the others.
    std::vector<Work> release(MasterCore& core);
    // For each attempt that is final. The children of a success wait for committed().
    void ended(const AttemptFact& attempt);
    // Its result is journalled, and its folder is in place. Without `is_usable`, what comes after
    // it is skipped.
    void committed(TaskNumber task, bool is_usable = true);
    // For a result of an earlier session that is not usable.
    void skip_children(Position position) { block_children(position, true); }
    // Its failure is taken back.
    void reopen(TaskNumber task);
    // For tasks that have neither succeeded nor failed. Returns those of them that were skipped.
    std::vector<Position> cancel(const std::vector<Position>& positions);
    // The core has the task already, from the graph or the plain list that this one replaces.
    void adopt(Position position, Work& work);

    bool awaits_commits() const { return uncommitted_ > 0; }
    std::uint64_t skipped() const { return skipped_; }
    // The tasks that have been skipped, or are no longer, since the last call.
    std::vector<TaskNumber> take_skipped() { return std::exchange(newly_skipped_, {}); }
    std::vector<TaskNumber> take_unskipped() { return std::exchange(unskipped_, {}); }

private:
    enum class State : std::uint8_t { done, waiting, released, failed, skipped };
    struct Task {
        TaskNumber number = 0;
        std::uint16_t attempts = 0;
        State state = State::done;
        std::uint16_t failures = 0;
        std::uint8_t losses = 0;
    };
    struct Join {
        std::uint32_t open_parents = 0;
        std::uint32_t blocked_parents = 0;  // failed or skipped
    };

    Precedence precedence_of(Position position) const;
    Work work_of(Position position) const;
    void mark_released(Position position);
    void make_ready(Position position);
    void reorder(MasterCore& core);
    void block_children(Position position, bool blocks);
    // Returns whether that has changed it.
    bool set_skipped(Position position, bool skips);
    void count_in(Position position, int sign);

    std::shared_ptr<const TaskTable> table_;
    PathLengths lengths_;
    std::vector<Task> tasks_;
    std::vector<Join> joins_;
    std::unordered_map<Position, std::uint64_t> raised_memory_;
    std::vector<Position> ready_;                        // a heap
    std::unordered_map<TaskNumber, Position> released_;  // until they are committed
    WorkToCome to_come_;
    std::uint64_t uncommitted_ = 0;
    std::uint64_t skipped_ = 0;
    std::vector<TaskNumber> newly_skipped_;
    std::vector<TaskNumber> unskipped_;
};

}  // namespace gruppetto
