#pragma once

#include <gruppetto/detail/codec.hpp>
#include <gruppetto/detail/ticket.hpp>

#include <filesystem>  // for durations, without the calendars of <chrono>, which are slow to compile
#include <optional>

namespace gruppetto {

namespace detail {
struct Handles;
}

/// A task from Farm::submit. Copies stand for the same task, and any thread may use them.
template <class T>
class Future {
public:
    /// Waits for the result. Throws TaskError if the task failed for good or was cancelled.
    T get() const {
        [[maybe_unused]] std::string_view result = detail::await_result(*ticket_);
        if constexpr (!std::is_void_v<T>) return detail::load<T>(result);
    }

    /// Waits until the task has ended, in any way, but no longer than that. Returns ready().
    bool wait_for(std::chrono::duration<double> limit) const {
        return detail::await_for(*ticket_, limit.count());
    }
    /// Whether the task has ended, in any way.
    bool ready() const { return detail::has_ended(*ticket_); }
    /// Stops the task, or keeps it from starting. False if it had ended already.
    bool cancel() { return detail::cancel(*ticket_); }
    /// The task's number in the run, as Task::id() gives it.
    std::uint64_t id() const noexcept { return detail::first_task(*ticket_); }

private:
    friend struct detail::Handles;
    template <class>
    friend class AsCompleted;
    explicit Future(std::shared_ptr<detail::Ticket> ticket) : ticket_(std::move(ticket)) {}

    std::shared_ptr<detail::Ticket> ticket_;
};

/// Hands futures back in the order in which their tasks end. More may be added meanwhile.
/// One thread at a time may use it.
template <class T>
class AsCompleted {
public:
    AsCompleted() = default;
    AsCompleted(const AsCompleted&) = delete;
    AsCompleted& operator=(const AsCompleted&) = delete;

    void add(const Future<T>& future) {
        detail::deliver_to(inbox_, future.ticket_);
        ++size_;
    }

    /// Waits for a task to end. Empty once every future has been handed back.
    std::optional<Future<T>> next() {
        if (size_ == 0) return std::nullopt;
        --size_;
        return Future<T>(detail::take_from(*inbox_));
    }

    /// Waits until next() would return at once, but no longer than that. Returns whether it would.
    bool wait_for(std::chrono::duration<double> limit) {
        return size_ == 0 || detail::await_for(*inbox_, limit.count());
    }

    /// Cancels those of its futures that have not ended, and returns how many there were. They are
    /// still handed back.
    std::size_t cancel_all() { return detail::cancel_all(*inbox_); }

    /// The futures that have yet to be handed back.
    std::size_t size() const noexcept { return size_; }

private:
    std::shared_ptr<detail::Inbox> inbox_ = detail::make_inbox();
    std::size_t size_ = 0;
};

}  // namespace gruppetto
