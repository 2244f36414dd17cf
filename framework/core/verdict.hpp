#pragma once

#include "model/facts.hpp"

namespace gruppetto {

// What one kind of evidence now says of a worker.
struct Verdict {
    WorkerId worker{};
    Grounds grounds{};
    bool slow = false;
    Evidence evidence{};
    bool expired = false;  // it is no longer called slow, but only for lack of fresh evidence
};

}  // namespace gruppetto
