// All work that waits: a queue for each step, tasks to be retried, and what has no time left before
// the deadline. Steps take turns in the order in which their work was queued.
// Work with a higher precedence goes before all that.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_set>
#include <vector>

#include "core/losses.hpp"
#include "model/task_set.hpp"

namespace gruppetto {

struct StepQueue {
    std::deque<Work> ranges;
    std::uint64_t tasks = 0;

    // Over its tasks. For a long queue it is estimated from evenly spaced ranges.
    double sum_of(const std::function<double(const Work&)>& each_task) const;
};

class Backlog {
public:
    // Whether a task of this work could end before the deadline, if it started now.
    using HasTime = std::function<bool(const Work&)>;

    Backlog(const Losses& losses, HasTime has_time)
        : losses_(losses), has_time_(std::move(has_time)) {}

    bool empty() const {
        return !has_queued() && retries_.empty() && postponed_.empty() && withheld_.empty();
    }
    bool has_queued() const { return queued_tasks_ > 0; }
    std::uint64_t queued_tasks() const { return queued_tasks_; }
    const std::map<StepId, StepQueue>& queues() const { return queues_; }
    // The queue of the step whose turn it is, and its first range. Only if has_queued().
    const std::deque<Work>& next_ranges() const { return next_queue().ranges; }
    const Work& next() const { return next_ranges().front(); }
    // Single tasks, which go before the queues.
    const std::deque<Work>& retries() const { return retries_; }
    // The smallest task of each step is first.
    const std::map<StepId, std::vector<Work>>& postponed() const { return postponed_; }
    // Tasks that a node of an earlier session may still be running.
    const std::map<TaskNumber, Work>& withheld() const { return withheld_; }
    // A cancelled task may still be listed in any of the above.
    bool is_cancelled(const Work& work) const {
        return !cancelled_.empty() && cancelled_.contains(work.tasks.first);
    }
    bool may_start(const Work& work) const { return !is_cancelled(work) && has_time_(work); }

    void add(const Work& work);
    // For work that has been handed out and came back unfinished. It goes before all other.
    void put_back(Work work);
    void retry_first(const Work& work) { retries_.push_front(work); }
    void retry_last(const Work& work) { retries_.push_back(work); }

    // These two first set aside what cannot end before the deadline, so that shorter work behind it
    // still runs. They return whether something is left to take.
    bool prepare_next();
    bool prepare_next_retry();
    // Removes up to `most` tasks from next().
    Work take(std::uint64_t most);
    // The same from the other end of next_ranges().
    Work take_last(std::uint64_t most);
    Work take_retry();
    // Splits next_ranges() so that one begins after so many tasks, and returns its index.
    std::optional<std::size_t> split_after(std::uint64_t tasks);
    // Makes next_ranges()[index] the next.
    void bring_forward(std::size_t index);
    // Sends tasks on their last chance to the back of the retries, as they may wait for long. True
    // if that has brought another task to the front.
    bool pass_over_last_chances();

    // Whether it holds or has held tasks of a graph. Those are taken only through offer_in_order().
    bool holds_graph() const { return holds_graph_; }
    struct Pick {
        std::uint64_t tasks = 0;  // from the front of the work; with none it is passed over
        bool stops = false;
    };
    // Shows all work that may start to `pick`, retries first, and removes the tasks that it takes.
    // The rest of a range is shown again.
    void offer_in_order(const std::function<Pick(const Work&, bool is_retry)>& pick);
    void reorder(const std::function<void(Work&)>& update);

    // Whether these tasks wait as one piece of work, or as part of one. It searches the queues.
    const Work* find(TaskRange tasks) const;
    // Removes tasks that find() finds.
    Work extract(TaskRange tasks);
    // Sets aside those of the tasks that wait, and takes back all others that were set aside.
    void withhold_only(const std::set<TaskNumber>& tasks);

    // Takes postponed work back, now that the step's baseline or the deadline has changed.
    void reconsider(StepId step);
    void reconsider_all();

    // Only for a task that was submitted alone.
    void cancel(TaskNumber task);
    void drop_cancelled();
    // At once, and wherever they wait.
    void withdraw(const TaskSet& tasks);
    // Removes the tasks that have had no attempt, as a graph will release them in its own order.
    void hand_over_to_graph();

private:
    struct Turn {
        Precedence precedence;
        std::int64_t turn = 0;

        bool operator<(const Turn& other) const {
            return precedence != other.precedence ? precedence > other.precedence
                                                  : turn < other.turn;
        }
    };
    static Turn turn_of(const Work& work) { return {work.precedence, work.turn}; }

    StepQueue& next_queue() const { return *turns_.begin()->second; }
    void queue_first(Work work);
    void queue_last(Work work);
    void insert(const Work& work);
    Work remove(StepQueue& queue, std::size_t index);
    Work take_from(StepQueue& queue, std::size_t index, std::uint64_t most);
    // Each piece of waiting work becomes the parts of it that `rest_of` returns.
    void sift(const std::function<std::vector<TaskRange>(const Work&)>& rest_of);
    void list_turns();
    bool offer_retries(const std::function<Pick(const Work&, bool)>& pick);
    // For work that has no time before the deadline.
    void set_aside(Work late);
    void postpone(Work work);
    void put_all_back(const std::vector<Work>& work);

    const Losses& losses_;
    HasTime has_time_;
    std::map<StepId, StepQueue> queues_;
    std::map<Turn, StepQueue*> turns_;  // of each queue's first range
    std::int64_t first_turn_ = 0;
    std::int64_t last_turn_ = 0;
    std::uint64_t queued_tasks_ = 0;
    bool holds_graph_ = false;
    std::deque<Work> retries_;
    std::map<StepId, std::vector<Work>> postponed_;
    std::map<TaskNumber, Work> withheld_;
    std::unordered_set<TaskNumber> cancelled_;
};

}  // namespace gruppetto
