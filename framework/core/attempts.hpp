// The attempts under way, and every list that refers to them. Closing an attempt takes it off all.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/work.hpp"
#include "core/workers.hpp"

namespace gruppetto {

enum class AttemptState : std::uint8_t {
    running,     // or waiting at its worker
    saving,      // its state has been asked for, and it goes on afterwards
    halting,     // it ends at its next checkpoint
    cancelling,  // it is being stopped, and its result no longer counts
    hosting,     // it holds ranks for its lead, and has no result of its own
};

class Attempt {
public:
    AttemptId id{};
    Work work;  // its tasks are those not yet answered for
    WorkerId worker{};
    std::uint32_t number = 0;  // 1 for its tasks' first attempt
    Seconds dispatched = 0;
    AttemptId lead{};  // of its gang, if it only hosts ranks
    bool copy = false;
    bool continues = false;     // from a checkpoint, so its duration is not its task's
    bool task_is_long = false;  // a copy ran no faster, so its speed says nothing about its worker
    bool is_leftover = false;   // of an earlier session, and only open so that its end is known
    bool is_known_as_long = false;  // a LongAttempt is on record
    std::uint16_t refusals = 0;     // a bit for each Refusal that is on record
    Seconds saved_at = 0;
    Seconds kept_until = -never;  // when it wrote the state from which its task would go on
    bool is_continued = false;    // by a copy, from that state
    std::optional<Report> report{};
    Seconds reported_at = 0;
    // Its progress stands still, or it has none and is far older than its peers. It may be busy.
    std::optional<Evidence> overdue{};
    bool stalled = false;  // overdue, and it shows no sign of life either

    AttemptState state() const { return state_; }
    // Whether its result would count.
    bool is_live() const { return state_ < AttemptState::cancelling; }
    bool is_on_record() const { return !is_leftover && lead == AttemptId::none; }
    bool is_halting() const { return state_ == AttemptState::halting; }
    TaskNumber task() const { return work.tasks.first; }
    bool was_refused(Refusal why) const {
        return (refusals >> static_cast<unsigned>(why) & 1) != 0;
    }
    // A second attempt has been ruled out for good.
    bool is_left_alone() const { return was_refused(Refusal::not_idempotent); }

private:
    friend class Attempts;
    AttemptState state_ = AttemptState::running;
    bool is_straggler_ = false;
};

// Where the task of a halting attempt is to go on.
struct Move {
    WorkerId target{};
    std::string reason;
    Evidence evidence{};
    bool swaps = false;  // the target is busy, and its task comes here in turn
};

class Attempts {
public:
    explicit Attempts(Workers& workers) : workers_(workers) {}

    const std::unordered_map<AttemptId, Attempt>& all() const { return attempts_; }
    std::size_t live() const { return live_; }
    const Attempt& operator[](AttemptId id) const { return attempts_.at(id); }
    Attempt& operator[](AttemptId id) { return attempts_.at(id); }
    // Null once it is closed.
    const Attempt* find(AttemptId id) const;
    Attempt* find(AttemptId id) { return const_cast<Attempt*>(std::as_const(*this).find(id)); }
    // The same, and null if it is not that worker's.
    Attempt* find_on(WorkerId worker, AttemptId id);
    // The attempt that the worker runs or starts next; null if it has none.
    const Attempt* first_on(WorkerId worker) const {
        return number_of(worker) < firsts_.size() ? firsts_[number_of(worker)] : nullptr;
    }
    AttemptId next_id() const { return AttemptId{last_id_ + 1}; }

    // `last_chance` if one more lost worker would fail the task.
    Attempt& open(Seconds now, WorkerId worker, const Work& work, bool last_chance);
    // The same for one that an earlier master has dispatched.
    Attempt& reopen(Seconds dispatched, const HeldAttempt& held, const Work& work,
                    bool last_chance);
    // For the ranks that `lead` has on that worker's node.
    Attempt& open_host(Seconds now, WorkerId worker, const Attempt& lead);
    void close(Attempt& attempt);
    // So that the ids of all sessions differ, and rise.
    void number_from(AttemptId first) { last_id_ = index_of(first) - 1; }

    // The changes of state. A cancelling attempt stays so, and a halting one can only be cancelled.
    static void begin_saving(Attempt& attempt);
    static void end_saving(Attempt& attempt);
    void begin_halting(Attempt& attempt, std::optional<Move> move);
    void begin_cancelling(Attempt& attempt);
    std::optional<Move> take_move(const Attempt& attempt);

    // The live attempts of a task that has several, oldest first; otherwise none.
    std::span<const AttemptId> race_of(TaskNumber task) const;
    bool is_racing(const Attempt& attempt) const { return !race_of(attempt.task()).empty(); }
    // How many live attempts its task has.
    std::size_t racers(const Attempt& attempt) const;
    // How many of those are on workers that answer.
    std::size_t audible_racers(const Attempt& attempt) const;
    void start_race(const Attempt& original, Attempt& copy);
    // Returns whether another attempt of its task is still live.
    bool leave_race(const Attempt& attempt, bool failed = false);
    // Returns those that were in it.
    std::vector<AttemptId> end_race(TaskNumber task);

    // Attempts that are overdue or are on a flagged worker, and about which nothing is decided.
    const std::set<AttemptId>& stragglers() const { return stragglers_; }
    void set_straggler(Attempt& attempt, bool is_straggler);
    // Attempts on silent workers, which get a copy as soon as a worker is free.
    const std::set<AttemptId>& awaiting_copy() const { return awaiting_copy_; }
    void set_awaiting_copy(AttemptId id, bool awaits);
    const std::set<AttemptId>& last_chances() const { return last_chances_; }
    const std::map<AttemptId, Move>& moves() const { return moves_; }

    void reorder(const std::function<void(Work&)>& update) {
        for (auto& [id, attempt] : attempts_) {
            if (attempt.is_live()) update(attempt.work);
        }
    }
    // Time in which the master did not run does not make reports old.
    void excuse_absence(Seconds now, Seconds away);

private:
    Attempt& insert(AttemptId id, Seconds now, WorkerId worker, const Work& work, bool last_chance);
    void change_attempts_of(WorkerId id, const auto& alter);

    Workers& workers_;
    std::unordered_map<AttemptId, Attempt> attempts_;
    std::vector<Attempt*> firsts_;  // by worker number
    std::uint64_t last_id_ = 0;
    std::size_t live_ = 0;
    std::unordered_map<TaskNumber, std::vector<AttemptId>> races_;
    std::set<AttemptId> stragglers_;
    std::set<AttemptId> awaiting_copy_;
    std::set<AttemptId> last_chances_;
    std::map<AttemptId, Move> moves_;
};

}  // namespace gruppetto
