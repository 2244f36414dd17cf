#pragma once

#include <gruppetto/detail/kernel.hpp>
#include <gruppetto/detail/ticket.hpp>

#include <optional>

namespace gruppetto {

/// A task from Farm::submit. Copies stand for the same task, and any thread may use them.
template <class T>
class Future {
public:
    /// Waits for the result. Throws TaskError if the task failed for good or was cancelled.
    T get() const {
        const detail::Answers& answers = detail::await(*ticket_);
        if (!answers.errors.empty()) throw TaskError(answers.errors.begin()->second);
        if constexpr (!std::is_void_v<T>) {
            std::string_view items = answers.results.begin()->second;
            std::string_view item = detail::format_of<T>.take(items);
            return detail::load<T>(item);
        }
    }

    /// Whether the task has ended, in any way.
    bool ready() const { return detail::has_ended(*ticket_); }
    /// Stops the task, or keeps it from starting. False if it had ended already.
    bool cancel() { return detail::cancel(*ticket_); }
    /// The task's number in the run, as Task::id() gives it.
    std::uint64_t id() const noexcept { return detail::first_task(*ticket_); }

private:
    friend class Farm;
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

    /// The futures that have yet to be handed back.
    std::size_t size() const noexcept { return size_; }

private:
    std::shared_ptr<detail::Inbox> inbox_ = detail::make_inbox();
    std::size_t size_ = 0;
};

}  // namespace gruppetto
