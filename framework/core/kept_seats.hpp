// A task's children come only once its result is committed, a moment after its worker is free. A
// less urgent task that took that worker meanwhile would keep them waiting for all its length.
#pragma once

#include <cmath>
#include <vector>

#include "core/work.hpp"

namespace gruppetto {

class KeptSeats {
public:
    void keep_for_children_of(const Work& parent, Seconds now) {
        if (parent.path_after > 0) seats_.emplace_back(parent, now);
    }
    // Returns whether there was one.
    bool give_up(TaskNumber parent) {
        return std::erase_if(seats_, [&](const Seat& seat) { return seat.parent == parent; }) > 0;
    }

    // A commit can take long, as when it copies a large folder. So a task waits for at most a small
    // share of its own length.
    std::uint64_t cpus_kept_from(const Work& work, Seconds its_length, Seconds now) {
        constexpr Seconds longest_wait = 1;
        constexpr double share = 0.1;
        std::erase_if(seats_, [&](const Seat& seat) { return now - seat.since > longest_wait; });
        std::uint64_t cpus = 0;
        for (const Seat& seat : seats_) {
            const bool goes_first = std::pair(seat.priority, seat.path) >
                                    std::pair(work.precedence.priority, work.precedence.seconds);
            if (goes_first && !(now - seat.since >= share * its_length)) cpus += seat.cpus;
        }
        return cpus;
    }

private:
    struct Seat {
        Seat(const Work& work, Seconds now)
            : parent(work.tasks.first),
              priority(work.precedence.priority),
              path(work.path_after),
              cpus(work.shape().all_cpus()),
              since(now) {}

        TaskNumber parent;
        std::int32_t priority;
        float path;
        std::uint64_t cpus;
        Seconds since;
    };

    std::vector<Seat> seats_;
};

}  // namespace gruppetto
