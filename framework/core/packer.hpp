// Hands out tasks that have attributes or shapes: strictly by their precedence, and each to a node
// that has room for its shape. One that has to wait does not hold up those behind it.
#pragma once

#include "core/gangs.hpp"
#include "core/policy.hpp"
#include "core/reservations.hpp"

namespace gruppetto {

class Packer {
public:
    Packer(FarmState& state, Dispatcher& dispatcher, Gangs& gangs, const Policy& policy)
        : state_(state), dispatcher_(dispatcher), gangs_(gangs), policy_(policy) {}

    // A pass costs time for each node, so in a large farm some events share one, unless `at_once`.
    void dispatch(bool at_once);
    // Since when tasks wait, and the nodes that are left could hold none of them.
    Seconds stuck_since() const { return stuck_since_; }

private:
    struct Seat {
        WorkerId worker{};
        double slowness = never;
    };

    bool has_open_seat() const;
    bool would_take_kept_seat(const Work& work);
    Backlog::Pick consider(const Work& work, bool is_retry);
    // Each of these returns how many of its tasks have started.
    std::uint64_t start_retry(const Work& work);
    std::uint64_t start_anywhere(const Work& work);
    std::uint64_t start_on_a_node(const Work& work);
    std::uint64_t start_across_nodes(const Work& work);
    void start_a_retry_anyway();
    // The idle worker that would run it fastest, among `workers` or their keys.
    Seat best_seat(const Work& work, const auto& workers) const;
    // Of the workers beside `seat` that are as fast, the one whose runner suits the kernel best.
    WorkerId with_best_runner(const Work& work, const Seat& seat) const;
    // What the nodes in service could do for the shape if they were idle.
    enum class Fit : std::uint8_t { nowhere, across_nodes, on_a_node };
    Fit fit_of(const Shape& shape);
    void note_workers_short_of_time(const Work& shortest);

    FarmState& state_;
    Dispatcher& dispatcher_;
    Gangs& gangs_;
    const Policy& policy_;
    Reservations reservations_{state_};
    std::size_t events_ = 0;  // since the last pass
    Seconds stuck_since_ = never;

    // Of the current pass.
    std::vector<PoolId> open_;  // with a free CPU and an idle worker
    std::map<Shape, Fit> fits_;
    std::optional<Work> shortest_passed_;
    std::size_t passed_ = 0;
    bool saw_task_that_fits_ = false;
};

}  // namespace gruppetto
