// Work that cannot finish before the deadline is set aside as it reaches the front of its queue, so
// that shorter work behind it still runs. It comes back if its kind turns out to be quicker.
#include <utility>

#include "core/master_core.hpp"

namespace gruppetto {

void MasterCore::set_deadline(Seconds end) {
    state_.deadline = end;
    for (const auto& [kind, work] : std::exchange(state_.postponed, {})) requeue_all(work);
    next_retry_has_time();
    next_in_queue_has_time();
}

bool MasterCore::out_of_time() const {
    return !state_.postponed.empty() && state_.queue.empty() && state_.retries.empty() &&
           state_.live_attempts == 0;
}

bool MasterCore::next_in_queue_has_time() {
    TaskQueue& queue = state_.queue;
    while (!queue.empty() && !state_.has_time_for(queue.front())) {
        const Work late = queue.take(queue.front().tasks.count);
        state_.postponed[late.kind].push_back(late);
    }
    return !queue.empty();
}

bool MasterCore::next_retry_has_time() {
    std::deque<Work>& retries = state_.retries;
    for (; !retries.empty() && !state_.has_time_for(retries.front()); retries.pop_front()) {
        state_.postponed[retries.front().kind].push_back(retries.front());
    }
    return !retries.empty();
}

// Once a task of the kind has finished, its tasks share one baseline, so one speaks for all.
void MasterCore::reconsider_postponed(KindId kind) {
    const auto found = state_.postponed.find(kind);
    if (found == state_.postponed.end() || !state_.has_time_for(found->second.front())) return;
    requeue_all(found->second);
    state_.postponed.erase(found);
}

void MasterCore::requeue_all(const std::vector<Work>& work) {
    for (auto last = work.rbegin(); last != work.rend(); ++last) requeue(*last);
}

}  // namespace gruppetto
