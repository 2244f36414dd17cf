#pragma once

#include <cstdint>
#include <queue>
#include <vector>

#include "base/seconds.hpp"

namespace gruppetto::sim {

// Events in order of time, and at equal times in the order of their adding.
template <class Event>
class Agenda {
public:
    void add(Seconds time, const Event& event) {
        if (time == never) return;
        if (free_slots_.empty()) {
            free_slots_.push_back(events_.size());
            events_.emplace_back();
        }
        const std::size_t slot = free_slots_.back();
        free_slots_.pop_back();
        events_[slot] = event;
        order_.push({time, ++added_, slot});
    }

    Seconds next_time() const { return order_.empty() ? never : order_.top().time; }

    Event take() {
        const std::size_t slot = order_.top().slot;
        order_.pop();
        free_slots_.push_back(slot);
        return events_[slot];
    }

private:
    // Events are large, so the heap moves only these.
    struct Entry {
        Seconds time;
        std::uint64_t sequence;
        std::size_t slot;

        bool operator<(const Entry& other) const {
            return time != other.time ? time > other.time : sequence > other.sequence;
        }
    };

    std::priority_queue<Entry> order_;
    std::vector<Event> events_;
    std::vector<std::size_t> free_slots_;
    std::uint64_t added_ = 0;
};

}  // namespace gruppetto::sim
