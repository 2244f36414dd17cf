#include "core/backlog.hpp"

#include <algorithm>
#include <utility>

namespace gruppetto {
namespace {

auto holds(TaskRange tasks) {
    return [tasks](const Work& work) {
        return work.tasks.contains(tasks.first) && tasks.count <= work.tasks.end() - tasks.first;
    };
}

// Leaves the tasks before and behind them in their place.
std::optional<Work> cut_out(auto& list, TaskRange tasks) {
    auto found = std::ranges::find_if(list, holds(tasks));
    if (found == list.end()) return std::nullopt;
    Work work = *found;
    const TaskRange whole = work.tasks;
    found = list.erase(found);
    for (const TaskRange rest : {TaskRange{tasks.end(), whole.end() - tasks.end()},
                                 TaskRange{whole.first, tasks.first - whole.first}}) {
        work.tasks = rest;
        if (rest.count > 0) found = list.insert(found, work);
    }
    work.tasks = tasks;
    return work;
}

}  // namespace

double StepQueue::sum_of(const std::function<double(const Work&)>& each_task) const {
    constexpr std::size_t most_ranges = 64;
    const std::size_t stride = ranges.size() / most_ranges + 1;
    double sum = 0;
    double sampled = 0;
    for (std::size_t index = stride / 2; index < ranges.size(); index += stride) {
        const auto count = static_cast<double>(ranges[index].tasks.count);
        sum += each_task(ranges[index]) * count;
        sampled += count;
    }
    return sampled > 0 ? sum * static_cast<double>(tasks) / sampled : 0;
}

void Backlog::add(const Work& work) {
    holds_graph_ = holds_graph_ || work.is_of_graph();
    if (losses_.has_last_chance(work)) {
        put_back(work);
    } else if (work.tasks.count > 0) {
        queue_last(work);
    }
}

void Backlog::put_back(Work work) {
    work.backups = 0;
    if (losses_.has_last_chance(work)) {
        const TaskRange tasks = work.tasks;
        for (std::uint64_t left = tasks.count; left > 0; --left) {
            work.tasks = tasks.part(left - 1, left);
            retry_first(work);
        }
    } else if (work.avoid == WorkerId::none) {
        queue_first(work);
    } else {
        retry_first(work);
    }
}

void Backlog::put_all_back(const std::vector<Work>& work) {
    for (auto last = work.rbegin(); last != work.rend(); ++last) put_back(*last);
}

void Backlog::queue_first(Work work) {
    work.turn = --first_turn_;
    insert(work);
}

void Backlog::queue_last(Work work) {
    work.turn = ++last_turn_;
    insert(work);
}

void Backlog::insert(const Work& work) {
    StepQueue& queue = queues_[work.step];
    std::deque<Work>& ranges = queue.ranges;
    const Turn turn = turn_of(work);
    if (ranges.empty() || turn < turn_of(ranges.front())) {
        if (!ranges.empty()) turns_.erase(turn_of(ranges.front()));
        turns_[turn] = &queue;
        ranges.push_front(work);
    } else if (!(turn < turn_of(ranges.back()))) {
        ranges.push_back(work);
    } else {
        ranges.insert(std::ranges::upper_bound(ranges, turn, std::less{}, turn_of), work);
    }
    queue.tasks += work.tasks.count;
    queued_tasks_ += work.tasks.count;
}

Work Backlog::remove(StepQueue& queue, std::size_t index) {
    Work work = std::move(queue.ranges[index]);
    queue.ranges.erase(queue.ranges.begin() + static_cast<std::ptrdiff_t>(index));
    queue.tasks -= work.tasks.count;
    queued_tasks_ -= work.tasks.count;
    if (index > 0) return work;
    turns_.erase(turn_of(work));
    if (!queue.ranges.empty()) turns_[turn_of(queue.ranges.front())] = &queue;
    return work;
}

void Backlog::list_turns() {
    turns_.clear();
    for (auto& [step, queue] : queues_) {
        if (!queue.ranges.empty()) turns_[turn_of(queue.ranges.front())] = &queue;
    }
}

// False if `pick` has called a stop.
bool Backlog::offer_retries(const std::function<Pick(const Work&, bool)>& pick) {
    for (auto retry = retries_.begin(); retry != retries_.end();) {
        const bool is_late = !may_start(*retry);
        const Pick choice = is_late ? Pick{1} : pick(*retry, true);
        if (choice.stops) return false;
        if (is_late) postpone(*retry);
        retry = choice.tasks > 0 ? retries_.erase(retry) : retry + 1;
    }
    return true;
}

void Backlog::offer_in_order(const std::function<Pick(const Work&, bool)>& pick) {
    if (!offer_retries(pick)) return;
    struct Cursor {
        Turn turn;
        StepQueue* queue;
        std::size_t index;
    };
    const auto is_later = [](const Cursor& one, const Cursor& other) {
        return other.turn < one.turn;
    };
    std::vector<Cursor> heap;  // in order, so it is one
    heap.reserve(turns_.size());
    for (const auto& [turn, queue] : turns_) heap.push_back({turn, queue, 0});
    std::vector<Work> late;
    while (!heap.empty()) {
        std::ranges::pop_heap(heap, is_later);
        auto& [turn, queue, index] = heap.back();
        if (!may_start(queue->ranges[index])) {
            late.push_back(remove(*queue, index));
        } else if (const Pick choice = pick(queue->ranges[index], false); choice.tasks > 0) {
            take_from(*queue, index, choice.tasks);
        } else if (!choice.stops) {
            ++index;
        } else {
            break;
        }
        if (index == queue->ranges.size()) {
            heap.pop_back();
            continue;
        }
        turn = turn_of(queue->ranges[index]);
        std::ranges::push_heap(heap, is_later);
    }
    for (Work& work : late) set_aside(std::move(work));
}

void Backlog::reorder(const std::function<void(Work&)>& update) {
    for (auto& [step, queue] : queues_) {
        std::ranges::for_each(queue.ranges, update);
        std::ranges::sort(queue.ranges, std::less{}, turn_of);
    }
    std::ranges::for_each(retries_, update);
    for (auto& [step, work] : postponed_) std::ranges::for_each(work, update);
    for (auto& [task, work] : withheld_) update(work);
    list_turns();
}

Work Backlog::take(std::uint64_t most) {
    return take_from(next_queue(), 0, most);
}

Work Backlog::take_from(StepQueue& queue, std::size_t index, std::uint64_t most) {
    Work& rest = queue.ranges[index];
    if (rest.tasks.count <= most) return remove(queue, index);
    Work taken = rest;
    taken.tasks.count = most;
    rest.tasks = rest.tasks.part(most, rest.tasks.count);
    queue.tasks -= most;
    queued_tasks_ -= most;
    return taken;
}

Work Backlog::take_last(std::uint64_t most) {
    StepQueue& queue = next_queue();
    Work& rest = queue.ranges.back();
    Work taken = rest;
    taken.out_of_turn = true;
    rest.tasks.count -= std::min(most, rest.tasks.count);
    taken.tasks = taken.tasks.part(rest.tasks.count, taken.tasks.count);
    queue.tasks -= taken.tasks.count;
    queued_tasks_ -= taken.tasks.count;
    if (rest.tasks.count == 0) queue.ranges.pop_back();
    if (queue.ranges.empty()) turns_.erase(turns_.begin());
    return taken;
}

Work Backlog::take_retry() {
    Work work = std::move(retries_.front());
    retries_.pop_front();
    return work;
}

std::optional<std::size_t> Backlog::split_after(std::uint64_t tasks) {
    std::deque<Work>& ranges = next_queue().ranges;
    std::size_t index = 0;
    for (; index < ranges.size() && tasks >= ranges[index].tasks.count; ++index)
        tasks -= ranges[index].tasks.count;
    if (index == ranges.size()) return std::nullopt;
    if (tasks == 0) return index;
    Work rest = ranges[index];
    rest.tasks = rest.tasks.part(tasks, rest.tasks.count);
    ranges[index].tasks.count = tasks;
    ranges.insert(ranges.begin() + static_cast<std::ptrdiff_t>(index + 1), rest);
    return index + 1;
}

void Backlog::bring_forward(std::size_t index) {
    if (index > 0) queue_first(remove(next_queue(), index));
}

const Work* Backlog::find(TaskRange tasks) const {
    const Work* work = nullptr;
    const auto search = [&](const auto& list) {
        if (work != nullptr) return;
        if (const auto found = std::ranges::find_if(list, holds(tasks)); found != list.end())
            work = &*found;
    };
    search(retries_);
    for (const auto& [step, queue] : queues_) search(queue.ranges);
    return work != nullptr && !is_cancelled(*work) ? work : nullptr;
}

Work Backlog::extract(TaskRange tasks) {
    if (const auto retry = cut_out(retries_, tasks)) return *retry;
    StepQueue& queue = queues_.at(find(tasks)->step);
    turns_.erase(turn_of(queue.ranges.front()));
    Work work = cut_out(queue.ranges, tasks).value();
    if (!queue.ranges.empty()) turns_[turn_of(queue.ranges.front())] = &queue;
    queue.tasks -= tasks.count;
    queued_tasks_ -= tasks.count;
    return work;
}

void Backlog::withhold_only(const std::set<TaskNumber>& tasks) {
    std::erase_if(withheld_, [&](const auto& each) {
        if (tasks.contains(each.first)) return false;
        put_back(each.second);
        return true;
    });
    for (const TaskNumber task : tasks) {
        if (!withheld_.contains(task) && find({task, 1}) != nullptr)
            withheld_[task] = extract({task, 1});
    }
}

bool Backlog::pass_over_last_chances() {
    constexpr std::size_t most_at_once = 256;
    const auto is_last_chance = [&] { return losses_.has_last_chance(retries_.front()); };
    if (!is_last_chance()) return false;
    for (auto left = std::min(retries_.size(), most_at_once); left > 0 && is_last_chance(); --left)
        retry_last(take_retry());
    return !is_last_chance();
}

// A task that is larger than all that have run may yet take no longer than they did. It goes to the
// back, and gets the time that no other task needs.
void Backlog::set_aside(Work late) {
    const bool had_its_shot = std::exchange(late.long_shot, true);
    if (had_its_shot || !may_start(late)) return postpone(std::move(late));
    late.precedence.path = 0;
    queue_last(std::move(late));
}

bool Backlog::prepare_next() {
    while (has_queued() && !may_start(next())) set_aside(take(next().tasks.count));
    return has_queued();
}

bool Backlog::prepare_next_retry() {
    while (!retries_.empty() && !may_start(retries_.front())) postpone(take_retry());
    return !retries_.empty();
}

void Backlog::postpone(Work work) {
    if (cancelled_.erase(work.tasks.first) > 0) return;
    work.long_shot = false;
    std::vector<Work>& postponed = postponed_[work.step];
    postponed.push_back(work);
    if (work.size < postponed.front().size) std::swap(postponed.front(), postponed.back());
}

// A step's tasks share one baseline, so if the smallest has no time, none has.
void Backlog::reconsider(StepId step) {
    const auto found = postponed_.find(step);
    if (found == postponed_.end() || !has_time_(found->second.front())) return;
    put_all_back(postponed_.extract(found).mapped());
}

void Backlog::reconsider_all() {
    for (const auto& [step, work] : std::exchange(postponed_, {})) put_all_back(work);
    prepare_next_retry();
    prepare_next();
}

// Searching the queues for each task would make cancelling quadratic. So a task is only marked, and
// is dropped when its turn comes, or with all others once they are many.
void Backlog::cancel(TaskNumber task) {
    constexpr std::size_t waiting_per_mark = 8;
    if (withheld_.erase(task) > 0) return;
    cancelled_.insert(task);
    std::size_t waiting = retries_.size();
    for (const auto& [step, queue] : queues_) waiting += queue.ranges.size();
    for (const auto& [step, work] : postponed_) waiting += work.size();
    if (cancelled_.size() * waiting_per_mark >= waiting) drop_cancelled();
}

void Backlog::drop_cancelled() {
    if (cancelled_.empty()) return;
    const auto unwanted = [this](const Work& work) { return is_cancelled(work); };
    for (auto& [step, queue] : queues_) {
        const std::size_t dropped = std::erase_if(queue.ranges, unwanted);
        queue.tasks -= dropped;
        queued_tasks_ -= dropped;
    }
    list_turns();
    std::erase_if(retries_, unwanted);
    for (auto& [step, work] : postponed_) std::erase_if(work, unwanted);
    std::erase_if(postponed_, [](const auto& step) { return step.second.empty(); });
    cancelled_ = {};
}

void Backlog::sift(const std::function<std::vector<TaskRange>(const Work&)>& rest_of) {
    const auto sift_list = [&](auto& list) {
        std::uint64_t left = 0;
        for (Work& work : std::exchange(list, {})) {
            for (const TaskRange rest : rest_of(work)) {
                list.emplace_back(work).tasks = rest;
                left += rest.count;
            }
        }
        return left;
    };
    queued_tasks_ = 0;
    for (auto& [step, queue] : queues_) queued_tasks_ += queue.tasks = sift_list(queue.ranges);
    list_turns();
    sift_list(retries_);
    for (auto& [step, work] : postponed_) sift_list(work);
    std::erase_if(postponed_, [](const auto& step) { return step.second.empty(); });
    std::erase_if(withheld_, [&](const auto& task) { return rest_of(task.second).empty(); });
}

void Backlog::withdraw(const TaskSet& tasks) {
    sift([&](const Work& work) { return tasks.rest_of(work.tasks); });
}

void Backlog::hand_over_to_graph() {
    holds_graph_ = true;
    sift([](const Work& work) {
        const bool stays = work.attempts > 0 && work.tasks.count == 1;
        return stays ? std::vector{work.tasks} : std::vector<TaskRange>();
    });
}

}  // namespace gruppetto
