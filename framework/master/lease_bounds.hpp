// Keeps a task from overlapping itself across sessions. An agent on a host that is cut off does not
// learn that its master has ended, and goes on until its lease runs out. So each session journals
// how long its leases can last, and the next one waits for the nodes that it does not hear from.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "master/run.hpp"
#include "record/history.hpp"

namespace gruppetto {

// The leases that a journal's sessions may have left.
class EarlierLeases {
public:
    EarlierLeases(const History& past, double unix_now);

    // What may still run under one, `elapsed` after this was made, and for how long from when it
    // was made. Agents that are seen to have ended do not count.
    Strays strays(Seconds elapsed);
    // The node has come to this session, and says itself what it runs.
    void account_for(std::uint32_t session, WorkerId first) { holders_.erase({session, first}); }
    bool empty() const { return holders_.empty(); }

private:
    using Key = std::pair<std::uint32_t, WorkerId>;  // a session, and a node's first worker

    struct Holder {
        ProcessIdentity process;
        bool is_in_sight = true;
        Seconds young_lease = 0;
        Seconds long_lease = 0;
        std::set<TaskNumber> long_tasks{};
        Key earlier{};  // the same node
        bool has_left = false;
    };

    void add(Key key, Holder holder);

    std::map<Key, Holder> holders_;
};

class LeaseBounds {
public:
    LeaseBounds(const Plan& plan, Run& run);

    // Due between a node's enrolment and its first lease. It waits for the journal, or a master
    // that is killed right away would leave tasks running that the next one knows nothing of.
    void announce();
    void account_for(const NodePast& node);
    // Due once a heartbeat period.
    void update();
    // Once the run is closed, only attempts whose workers did not answer can still run.
    void close();

private:
    void pass_on_strays();
    void journal_bound();

    Run& run_;
    Seconds started_at_;
    Seconds last_look_ = started_at_;
    bool may_overlap_;
    Seconds margin_;
    std::optional<EarlierLeases> earlier_;  // until they have run out
    Seconds journalled_ = 0;
};

}  // namespace gruppetto
