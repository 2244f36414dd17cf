// Sends a batch to its node with all that it needs: its inputs, its checkpoint, and those shared
// arguments that the node does not hold already. Nothing is copied on the way.
#pragma once

#include <set>

#include "master/allotment.hpp"
#include "master/recorder.hpp"
#include "master/shared_stock.hpp"

namespace gruppetto {

class Shipper {
public:
    Shipper(const Plan& plan, Roster& roster, Recorder& recorder, Allotment& allotment)
        : plan_(plan), roster_(roster), recorder_(recorder), allotment_(allotment) {}

    void ship(int peer, WorkerId worker, const Assign& assign, const NumberedJob& job);
    // Large inputs are sent from the caller's own memory. Due before a caller gets its results, and
    // so may free that memory.
    void end_borrowing();
    SharedStock& stock() { return stock_; }

private:
    const Plan& plan_;
    Roster& roster_;
    Recorder& recorder_;
    Allotment& allotment_;
    SharedStock stock_{roster_};
    std::set<int> borrowers_;
};

}  // namespace gruppetto
