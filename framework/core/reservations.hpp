// Keeps nodes for the tasks that do not fit yet, so that narrower ones cannot starve them. This is
// EASY backfilling: a later task may use a reserved node if it ends before the reserved task can
// start, or if it leaves that one enough.
#pragma once

#include "core/farm_state.hpp"

namespace gruppetto {

class Reservations {
public:
    explicit Reservations(FarmState& state) : state_(state) {}

    // Due before each pass over the waiting tasks, which reserves anew in their order.
    void clear();
    // Reserves the nodes on which the task can start soonest, unless too many are reserved.
    void reserve_for(const Work& work);

private:
    // A pool at the time when some ranks of a shape first fit.
    struct Opening {
        PoolId pool{};
        std::uint32_t ranks = 0;
        Seconds likely_at = 0;  // to choose by
        Seconds due_at = 0;     // to backfill by; may be unknown
        Room room{};
    };

    Opening opening_of(PoolId id, const Shape& shape, std::uint32_t ranks) const;
    // Soonest last.
    std::vector<Opening> openings_for(const Work& work) const;

    FarmState& state_;
    std::map<Shape, std::vector<Opening>> openings_;
    std::size_t reserved_ = 0;
};

// The pools that can take a task now or later.
bool is_in_service(const FarmState& state, const Pool& pool);

}  // namespace gruppetto
