#pragma once

#include <gruppetto/detail/codec.hpp>
#include <gruppetto/detail/gauge.hpp>

#include <cstdint>
#include <filesystem>
#include <optional>

namespace gruppetto {
namespace detail {

inline thread_local std::atomic<std::uint64_t>* this_threads_ticks = nullptr;
// Gives this thread a counter of its own, until it ends.
std::atomic<std::uint64_t>* claim_counter(Gauge& gauge) noexcept;

class TaskHost;
struct RunningTask;

}  // namespace detail

/// A kernel's view of its own task. Any thread of the kernel may use it.
class Task {
public:
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;

    /// `done` of `total` units are finished. Use one unit for all of a kernel's tasks: a worker's
    /// speed is units per second, so a larger task does not look slow.
    template <class Done, class Total>
    void progress(Done done, Total total) noexcept {
        gauge_->total.store(static_cast<double>(total), std::memory_order_relaxed);
        gauge_->done.store(static_cast<double>(done), std::memory_order_relaxed);
    }

    /// Phase `number` of `count` begins, counting from 1. Progress counts anew within each phase.
    void phase(std::uint16_t number, std::uint16_t count) noexcept {
        progress(0, 0);
        gauge_->phase.store(std::uint32_t{count} << 16U | number, std::memory_order_relaxed);
    }

    /// `n` more units are finished, where the total is not known.
    void tick(std::uint64_t n = 1) noexcept {
        auto*& ticks = detail::this_threads_ticks;
        if (ticks == nullptr) [[unlikely]] {
            ticks = detail::claim_counter(*gauge_);
        }
        ticks->store(ticks->load(std::memory_order_relaxed) + n, std::memory_order_relaxed);
    }

    /// This attempt's result is no longer wanted. A kernel that asks gets a second to return any
    /// value, which keeps its runner alive; one that never asks is ended at once.
    bool cancelled() const noexcept {
        gauge_->kernel_checks_cancelled.store(true, std::memory_order_relaxed);
        return gauge_->cancelled.load(std::memory_order_relaxed);
    }

    /// Offers the state from which the task could go on, and so agrees to be moved. It costs a flag
    /// test unless the state is wanted now. If the task is being moved, the call never returns.
    /// Call it from one thread, while no other changes the state.
    template <class State>
    void checkpoint(const State& state) {
        if (gauge_->wants_checkpoint.load(std::memory_order_relaxed)) [[unlikely]] {
            offer([](std::string& bytes,
                     const void* value) { detail::save(bytes, *static_cast<const State*>(value)); },
                  &state);
        }
    }

    /// The state of the checkpoint from which this attempt goes on, if there is one.
    template <class State>
    std::optional<State> restore() const {
        std::optional<std::string_view> bytes = restored_state();
        if (!bytes) return std::nullopt;
        return detail::load<State>(*bytes);
    }

    /// The task's number in the run, from 1.
    std::uint64_t id() const noexcept { return id_; }
    /// The same in every attempt, and different for every task.
    std::uint64_t seed() const noexcept { return seed_; }
    /// The number of the worker that runs this attempt, from 1.
    int worker() const noexcept { return worker_; }
    /// A folder private to this attempt, made on first use. The winner's becomes RUN/results/ID.
    std::filesystem::path output_dir() const;

private:
    friend class detail::TaskHost;
    friend struct detail::RunningTask;
    Task(detail::TaskHost* runner, detail::Gauge& gauge, int worker)
        : runner_(runner), gauge_(&gauge), worker_(worker) {}
    void offer(void (*save)(std::string&, const void*), const void* state);
    std::optional<std::string_view> restored_state() const;

    detail::TaskHost* runner_;
    detail::Gauge* gauge_;
    int worker_;
    std::uint64_t id_ = 0;
    std::uint64_t seed_ = 0;
};

}  // namespace gruppetto
