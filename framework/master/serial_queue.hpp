#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

namespace gruppetto {

// Runs actions in order on a thread of its own.
class SerialQueue {
public:
    ~SerialQueue() { finish(); }

    void post(std::function<void()> action) {
        const std::lock_guard lock(mutex_);
        if (action) ++unfinished_;
        actions_.push_back(std::move(action));
        work_.notify_one();
    }

    void wait_until_idle() {
        std::unique_lock lock(mutex_);
        idle_.wait(lock, [this] { return unfinished_ == 0; });
    }

    // What the first action to throw said. The later ones still run.
    std::optional<std::string> failure() const {
        const std::lock_guard lock(mutex_);
        return failure_;
    }

    // Returns when all that was posted has run.
    void finish() {
        post({});
        if (thread_.joinable()) thread_.join();
    }

private:
    void serve() {
        for (;;) {
            std::unique_lock lock(mutex_);
            work_.wait(lock, [this] { return !actions_.empty(); });
            const std::function<void()> action = std::move(actions_.front());
            actions_.pop_front();
            lock.unlock();
            if (!action) return;
            try {
                action();
            } catch (const std::exception& error) {
                const std::lock_guard failed(mutex_);
                if (!failure_) failure_ = error.what();
            }
            lock.lock();
            if (--unfinished_ == 0) idle_.notify_all();
        }
    }

    mutable std::mutex mutex_;
    std::condition_variable work_;
    std::condition_variable idle_;
    std::deque<std::function<void()>> actions_;
    std::size_t unfinished_ = 0;
    std::optional<std::string> failure_;
    std::thread thread_{[this] { serve(); }};
};

}  // namespace gruppetto
