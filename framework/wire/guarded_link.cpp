#include "wire/guarded_link.hpp"

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "base/awake_clock.hpp"
#include "base/waiting.hpp"

namespace gruppetto {
namespace {

constexpr Seconds longest_call = 2;

thread_local bool is_links_thread = false;
struct sigaction earlier_action {};

// abort() ends the process only if this returns.
void park_on_abort(int signal) {
    while (is_links_thread) pause();
    sigaction(signal, &earlier_action, nullptr);
    raise(signal);
}

// It outlives the GuardedLink if the thread is stuck.
struct Exchange {
    std::unique_ptr<Link> link;
    std::mutex mutex;
    std::condition_variable has_work;
    std::deque<Frame> outgoing;
    std::deque<Frame> arrived;
    std::set<int> dropped;
    bool closing = false;
    std::atomic<std::uint64_t> rounds{0};
    std::atomic<bool> has_closed{false};

    void serve();
};

void Exchange::serve() {
    std::unique_lock lock(mutex);
    for (Seconds last_event = steady_now(); !closing || !outgoing.empty(); ++rounds) {
        std::optional<Frame> frame;
        if (!outgoing.empty()) {
            frame = std::move(outgoing.front());
            outgoing.pop_front();
        }
        const bool sends = frame && !dropped.contains(frame->peer);
        lock.unlock();
        if (sends) link->send(std::move(*frame));
        frame = link->receive();
        lock.lock();
        if (frame) arrived.push_back(std::move(*frame));
        if (sends || frame) {
            last_event = steady_now();
        } else if (outgoing.empty()) {
            has_work.wait_for(lock,
                              std::chrono::duration<double>(poll_pause(steady_now() - last_event)));
        }
    }
    has_closed = true;
}

class GuardedLink : public Link {
public:
    explicit GuardedLink(std::unique_ptr<Link> link) {
        exchange_->link = std::move(link);
        struct sigaction action {};
        action.sa_handler = park_on_abort;
        struct sigaction before {};
        sigaction(SIGABRT, &action, &before);
        if (before.sa_handler != park_on_abort) earlier_action = before;
        std::thread([exchange = exchange_] {
            is_links_thread = true;
            exchange->serve();
        }).detach();
    }
    ~GuardedLink() override { GuardedLink::close(); }

    void send(Frame frame) override {
        const std::lock_guard lock(exchange_->mutex);
        exchange_->outgoing.push_back(std::move(frame));
        exchange_->has_work.notify_one();
    }

    std::optional<Frame> receive() override {
        watch();
        const std::lock_guard lock(exchange_->mutex);
        if (exchange_->arrived.empty()) return std::nullopt;
        Frame frame = std::move(exchange_->arrived.front());
        exchange_->arrived.pop_front();
        return frame;
    }

    void drop(int peer) override {
        const std::lock_guard lock(exchange_->mutex);
        exchange_->dropped.insert(peer);
    }

    bool is_fragile() const override { return true; }
    bool has_failed() const override { return is_stuck_; }

    void close() override {
        {
            const std::lock_guard lock(exchange_->mutex);
            exchange_->closing = true;
            exchange_->has_work.notify_one();
        }
        for (watch(); !exchange_->has_closed && !is_stuck_; watch()) sleep_for(0.001);
    }

private:
    void watch() {
        const Seconds now = clock_.now();
        const std::uint64_t rounds = exchange_->rounds;
        if (std::exchange(rounds_seen_, rounds) != rounds) moved_at_ = now;
        is_stuck_ = now - moved_at_ > longest_call;
    }

    std::shared_ptr<Exchange> exchange_ = std::make_shared<Exchange>();
    AwakeClock clock_;
    std::uint64_t rounds_seen_ = 0;
    Seconds moved_at_ = 0;
    bool is_stuck_ = false;
};

}  // namespace

std::unique_ptr<Link> guard_link(std::unique_ptr<Link> link) {
    return std::make_unique<GuardedLink>(std::move(link));
}

}  // namespace gruppetto
