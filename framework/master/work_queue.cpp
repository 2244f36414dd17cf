#include "master/work_queue.hpp"

#include <algorithm>
#include <utility>

#include "base/clock.hpp"

namespace gruppetto {

// The first thread starts now, before tasks can have used up a limit on processes.
WorkQueue::WorkQueue(std::size_t most_threads) : most_threads_(most_threads) {
    threads_.emplace_back([this] { serve(); });
}

WorkQueue::~WorkQueue() {
    wait_for(last());
    {
        const std::lock_guard lock(mutex_);
        ending_ = true;
    }
    work_.notify_all();
    for (std::thread& thread : threads_) thread.join();
}

WorkQueue::Mark WorkQueue::post(std::function<void()> action, std::uint64_t key) {
    const std::lock_guard lock(mutex_);
    if (unfinished_.size() >= threads_.size() && threads_.size() < most_threads_) {
        try {
            threads_.emplace_back([this] { serve(); });
        } catch (const std::system_error&) {
            most_threads_ = threads_.size();  // under a limit of processes, fewer will do
        }
    }
    unfinished_[last_ + 1] = {std::move(action), key, steady_now()};
    work_.notify_one();
    return ++last_;
}

void WorkQueue::wait_for(Mark mark) {
    if (has_done(mark)) return;
    std::unique_lock lock(mutex_);
    progress_.wait(lock, [&] { return has_done(mark); });
}

void WorkQueue::wait_unless_behind(Mark mark) {
    if (has_done(mark)) return;
    std::unique_lock lock(mutex_);
    while (!has_done(mark) && time_until_behind() > 0)
        progress_.wait_for(lock, std::chrono::duration<double>(time_until_behind()));
}

bool WorkQueue::is_behind() const {
    const std::lock_guard lock(mutex_);
    return time_until_behind() <= 0;
}

Seconds WorkQueue::time_until_behind() const {
    constexpr Seconds longest_delay = 0.5;
    if (unfinished_.empty()) return longest_delay;
    return unfinished_.begin()->second.posted_at + longest_delay - steady_now();
}

std::optional<std::string> WorkQueue::failure() const {
    const std::lock_guard lock(mutex_);
    return failure_;
}

void WorkQueue::serve() {
    const auto may_start = [this](const auto& item) {
        return !busy_keys_.contains(item.second.key);
    };
    std::unique_lock lock(mutex_);
    while (!ending_) {
        const auto next = std::find_if(unfinished_.begin(), unfinished_.end(), may_start);
        if (next == unfinished_.end()) {
            work_.wait(lock);
            continue;
        }
        Item& item = next->second;
        busy_keys_.insert(item.key);
        lock.unlock();
        std::optional<std::string> failure;
        try {
            std::exchange(item.action, {})();
        } catch (const std::exception& error) {
            failure = error.what();
        }
        lock.lock();
        if (!failure_) failure_ = std::move(failure);
        busy_keys_.erase(item.key);
        unfinished_.erase(next);
        done_ = unfinished_.empty() ? last_.load() : unfinished_.begin()->first - 1;
        progress_.notify_all();
    }
}

}  // namespace gruppetto
