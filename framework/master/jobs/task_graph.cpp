#include "master/jobs/task_graph.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto {
namespace {

constexpr std::uint64_t most_queued = 2048;  // beyond one for each worker

}  // namespace

TaskGraph::TaskGraph(std::shared_ptr<const TaskTable> table)
    : table_(std::move(table)),
      lengths_(*table_),
      tasks_(table_->count()),
      joins_(table_->dependencies().joins()) {}

void TaskGraph::add(Position position, const Work& past) {
    tasks_[position] = {past.tasks.first, static_cast<std::uint16_t>(past.attempts), State::waiting,
                        static_cast<std::uint16_t>(past.failures),
                        static_cast<std::uint8_t>(past.losses)};
    lengths_.expect(position, past.expected_seconds);
}

void TaskGraph::add_failed(Position position) {
    tasks_[position].state = State::failed;
}

void TaskGraph::raise_memory(Position position, std::uint64_t bytes) {
    raised_memory_[position] = bytes;
}

void TaskGraph::settle() {
    const Dependencies& dependencies = table_->dependencies();
    lengths_.update();
    for (Position position = 0; position < tasks_.size(); ++position) {
        if (tasks_[position].state == State::done) continue;
        for (const JoinId join : dependencies.joins_after(position))
            ++joins_[index_of(join)].open_parents;
    }
    for (Position position = 0; position < tasks_.size(); ++position) {
        if (tasks_[position].state != State::waiting) continue;
        count_in(position, 1);
        const JoinId join = dependencies.join_before(position);
        if (join == JoinId::none || joins_[index_of(join)].open_parents == 0) make_ready(position);
    }
    for (Position position = 0; position < tasks_.size(); ++position) {
        if (tasks_[position].state == State::failed) block_children(position, true);
    }
}

void TaskGraph::count_in(Position position, int sign) {
    to_come_.tasks += static_cast<std::uint64_t>(sign);
    to_come_.cpu_seconds += sign * lengths_.cpu_seconds_of(position);
}

Precedence TaskGraph::precedence_of(Position position) const {
    const Terms& terms = *table_->terms_of(position);
    return {terms.priority, lengths_.urgency_of(position), terms.shape.all_cpus(),
            lengths_.path_of(position)};
}

void TaskGraph::make_ready(Position position) {
    ready_.push_back(position);
    std::ranges::push_heap(ready_, {},
                           [this](Position one) { return std::pair(precedence_of(one), ~one); });
}

Work TaskGraph::work_of(Position position) const {
    const Task& task = tasks_[position];
    Work work{.tasks = {task.number, 1},
              .step = table_->step_of(position),
              .attempts = task.attempts,
              .failures = task.failures,
              .expected_seconds = lengths_.expected_seconds_of(position),
              .size = lengths_.size_of(position),
              .losses = task.losses,
              .terms = table_->terms_of(position),
              .precedence = precedence_of(position),
              .path_after = lengths_.path_after(position),
              .time_is_declared = !std::isnan(table_->time_of(position))};
    // One that waits at a worker keeps its children waiting too.
    work.most_held = work.path_after > 0 || work.time_is_declared ? 0 : most_held_commands;
    if (const auto raised = raised_memory_.find(position); raised != raised_memory_.end()) {
        Terms terms = *work.terms;
        terms.shape.memory = std::clamp(raised->second, terms.shape.memory, terms.most_memory);
        work.terms = std::make_shared<const Terms>(terms);
    }
    return work;
}

void TaskGraph::reorder(MasterCore& core) {
    to_come_ = {};
    for (Position position = 0; position < tasks_.size(); ++position) {
        if (tasks_[position].state == State::waiting) count_in(position, 1);
    }
    for (const Position position : std::exchange(ready_, {})) make_ready(position);
    core.reorder([this](Work& work) {
        const auto released = released_.find(work.tasks.first);
        if (released == released_.end()) return;
        work.precedence = precedence_of(released->second);
        work.path_after = lengths_.path_after(released->second);
    });
}

std::vector<Work> TaskGraph::release(MasterCore& core) {
    const FarmState& state = core.state();

    if (table_->has_shapes()) core.begin_packing();
    if (lengths_.update_if_due(state.pools.all_cpus())) reorder(core);
    // A task that goes before the queue does not wait for room in it.
    const auto is_wanted = [&](std::size_t released) {
        const Backlog& backlog = state.backlog;
        const std::uint64_t queued = backlog.queued_tasks() + released;
        const std::uint64_t enough = most_queued + state.workers.enrolled();
        return queued < enough || (queued < 2 * enough && backlog.has_queued() &&
                                   precedence_of(ready_.front()) > backlog.next().precedence);
    };
    std::vector<Work> job;
    while (!ready_.empty() && state.phase == RunPhase::running && is_wanted(job.size())) {
        std::ranges::pop_heap(ready_, {},
                              [this](Position one) { return std::pair(precedence_of(one), ~one); });
        const Position position = ready_.back();
        ready_.pop_back();
        if (tasks_[position].state != State::waiting) continue;
        mark_released(position);
        job.push_back(work_of(position));
    }
    to_come_.is_estimated = to_come_.tasks == 0 || lengths_.knows_every_step();
    to_come_.is_imminent = !ready_.empty() || uncommitted_ > 0;
    to_come_.longest_path = ready_.empty() ? 0 : lengths_.path_of(ready_.front());
    core.foresee(to_come_);
    return job;
}

void TaskGraph::mark_released(Position position) {
    tasks_[position].state = State::released;
    released_[tasks_[position].number] = position;
    count_in(position, -1);
}

void TaskGraph::adopt(Position position, Work& work) {
    if (tasks_[position].state == State::waiting) mark_released(position);
    if (!work.terms) work.terms = table_->terms_of(position);
    work.precedence = precedence_of(position);
    work.path_after = lengths_.path_after(position);
}

// All are marked first, so that none of them is skipped on another's account.
std::vector<Position> TaskGraph::cancel(const std::vector<Position>& positions) {
    std::vector<Position> were_skipped;
    std::vector<Position> were_open;
    for (const Position position : positions) {
        const State before = std::exchange(tasks_[position].state, State::failed);
        if (before == State::waiting) count_in(position, -1);
        if (before == State::released) released_.erase(tasks_[position].number);
        (before == State::skipped ? were_skipped : were_open).push_back(position);
    }
    skipped_ -= were_skipped.size();
    for (const Position position : were_open) block_children(position, true);
    return were_skipped;
}

void TaskGraph::ended(const AttemptFact& attempt) {
    const Position position = released_.at(attempt.tasks.first);
    if (attempt.failed_for_good) {
        tasks_[position].state = State::failed;
        return block_children(position, true);
    }
    ++uncommitted_;
    lengths_.learn(position, attempt.seconds());
}

void TaskGraph::committed(TaskNumber task, bool is_usable) {
    const Position position = released_.extract(task).mapped();
    --uncommitted_;
    tasks_[position].state = State::done;
    if (!is_usable) return block_children(position, true);
    const Dependencies& dependencies = table_->dependencies();
    for (const JoinId join : dependencies.joins_after(position)) {
        if (--joins_[index_of(join)].open_parents > 0) continue;
        for (const Position child : dependencies.children(join)) {
            if (tasks_[child].state == State::waiting) make_ready(child);
        }
    }
}

void TaskGraph::reopen(TaskNumber task) {
    const Position position = released_.at(task);
    tasks_[position].state = State::released;
    block_children(position, false);
}

bool TaskGraph::set_skipped(Position position, bool skips) {
    Task& task = tasks_[position];
    if (task.state != (skips ? State::waiting : State::skipped)) return false;
    task.state = skips ? State::skipped : State::waiting;
    count_in(position, skips ? -1 : 1);
    skipped_ = skips ? skipped_ + 1 : skipped_ - 1;
    (skips ? newly_skipped_ : unskipped_).push_back(task.number);
    return true;
}

void TaskGraph::block_children(Position position, bool blocks) {
    const Dependencies& dependencies = table_->dependencies();

    for (std::vector<Position> open{position}; !open.empty();) {
        const Position parent = open.back();
        open.pop_back();
        for (const JoinId join : dependencies.joins_after(parent)) {
            std::uint32_t& blocked = joins_[index_of(join)].blocked_parents;
            if (blocks ? ++blocked > 1 : --blocked > 0) continue;
            for (const Position child : dependencies.children(join)) {
                if (set_skipped(child, blocks)) open.push_back(child);
            }
        }
    }
}

}  // namespace gruppetto
