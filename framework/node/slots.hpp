// All of an agent's workers, and the wait for news from any of them. What that costs grows with the
// news, and hardly with the number of workers.
#pragma once

#include <deque>

#include "base/watch_list.hpp"
#include "node/keepers.hpp"
#include "node/slot.hpp"

namespace gruppetto {

class Slots {
public:
    Slots(NodeParts node, const Bell& bell, Keepers& keepers, const Welcome& welcome,
          bool is_guest);

    Slot& operator[](WorkerId worker) { return slots_.at(workers_.index_of(worker)).slot; }

    // Returns at a slot's news, or after `timeout`. Without `takes_output`, tasks that print wait.
    void wait(Seconds timeout, bool takes_output);
    // Serves those that have news, and every few milliseconds all. True if anything has happened.
    // It leaves some for the next call if they take long, so that heartbeats go out in between.
    bool serve(Seconds now);

    bool all_busy() const;
    // How long the latest batch to end took.
    Seconds last_duration() const { return last_duration_; }

private:
    struct Entry {
        Entry(const NodeParts& node, Keeper& keeper, WorkerSetup setup)
            : slot(node, keeper, std::move(setup)) {}

        Slot slot;
        bool missing = false;
        bool is_due = false;
    };

    void make_due(std::size_t index);
    bool serve(Entry& entry);
    void sweep(Seconds now);
    void inject(const Injection& injection);
    void take_out(Entry& entry);
    void lose(Entry& entry, const std::exception& cause);

    NodeParts node_;
    const Bell& bell_;
    WorkerRange workers_;
    Keepers& keepers_;
    std::deque<Entry> slots_;
    std::deque<std::size_t> due_;  // to be served, in order
    WatchList keeper_sockets_;
    WatchList output_pipes_;
    bool keepers_have_word_ = false;
    bool has_output_ = false;

    std::deque<Injection> injections_;  // kills and freezes to come, with times on the steady clock
    Seconds next_visit_ = 0;
    Seconds next_sweep_ = 0;
    Seconds last_duration_ = 0;
};

}  // namespace gruppetto
