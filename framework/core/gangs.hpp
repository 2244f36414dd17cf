// Attempts whose ranks lie on several nodes. The *lead* runs the command. On each other node a
// *host* attempt holds that node's share, and starts the ranks that the lead's launcher sends it.
// So every process has a keeper and a lease.
//
// The lead's answer waits until all hosts have ended. Only then is it known whether a failure was
// the task's own, or came of a lost node; and only then are all its processes gone.
#pragma once

#include "core/departures.hpp"

namespace gruppetto {

class Gangs {
public:
    struct Part {
        WorkerId worker{};
        Grant grant;
    };
    // The lead's answer, for all nodes together.
    struct Answer {
        Ended ended;
        bool lost_a_node = false;
    };

    Gangs(FarmState& state, Orders& orders, Dispatcher& dispatcher, Departures& departures)
        : state_(state), orders_(orders), dispatcher_(dispatcher), departures_(departures) {}

    // The first part is the lead's.
    void start(const Work& work, const std::vector<Part>& parts);
    // True if the message is a gang's, and is kept for later.
    bool take(const Attempt& attempt, const Ended& ended);
    // Due after each event. Returns the answers that are complete; with `at_close`, all.
    std::vector<Answer> review(bool at_close = false);
    // Ranks of an earlier attempt may still be running.
    bool is_winding_down(TaskNumber task) const;

private:
    struct Gang {
        TaskNumber task = 0;
        std::map<AttemptId, WorkerId> hosts{};  // that have not answered
        std::set<AttemptId> told{};             // to stop, the lead among them
        std::optional<Ended> answer{};
        WorkerId answered_by{};
        Seconds cpu_seconds = 0;  // of the hosts
        std::uint64_t peak_bytes = 0;
        bool is_broken = false;      // a host has gone, or has to, before the lead has ended
        bool was_disturbed = false;  // so a failure may not be the task's own
        bool lost_a_node = false;
        bool is_out_of_memory = false;
    };

    void look_at_hosts(Gang& gang);
    void wind_down(AttemptId lead, Gang& gang);
    static Answer conclude(Gang& gang);

    FarmState& state_;
    Orders& orders_;
    Dispatcher& dispatcher_;
    Departures& departures_;
    std::map<AttemptId, Gang> gangs_;  // by lead
};

}  // namespace gruppetto
