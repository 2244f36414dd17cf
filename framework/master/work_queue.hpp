// Runs actions that may block, on a thread of its own, and on more as it needs them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/seconds.hpp"

namespace gruppetto {

class WorkQueue {
public:
    // Stands for an action and all that were posted before it.
    using Mark = std::uint64_t;

    explicit WorkQueue(std::size_t most_threads = 1);
    WorkQueue(const WorkQueue&) = delete;
    WorkQueue& operator=(const WorkQueue&) = delete;
    // Runs what is left.
    ~WorkQueue();

    // Actions with one key run one after another, in order.
    Mark post(std::function<void()> action, std::uint64_t key = 0);
    Mark last() const { return last_; }

    bool has_done(Mark mark) const { return mark <= done_; }
    void wait_for(Mark mark);
    // The same, but only while the queue keeps up.
    void wait_unless_behind(Mark mark);
    bool is_behind() const;
    // What the first action to throw said. The later ones still run.
    std::optional<std::string> failure() const;

private:
    struct Item {
        std::function<void()> action;
        std::uint64_t key = 0;
        Seconds posted_at = 0;
    };

    void serve();
    Seconds time_until_behind() const;

    std::size_t most_threads_;
    std::atomic<Mark> last_{0};
    std::atomic<Mark> done_{0};

    mutable std::mutex mutex_;
    std::condition_variable work_;
    std::condition_variable progress_;
    std::map<Mark, Item> unfinished_;
    std::set<std::uint64_t> busy_keys_;
    std::optional<std::string> failure_;
    bool ending_ = false;
    std::vector<std::thread> threads_;
};

}  // namespace gruppetto
