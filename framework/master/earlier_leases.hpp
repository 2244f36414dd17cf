// Workers of an earlier session may still run tasks: one on a host that is cut off does not learn
// that its master has ended, and goes on until its lease runs out.
#pragma once

#include "record/history.hpp"

namespace gruppetto {

class EarlierLeases {
public:
    EarlierLeases() = default;
    EarlierLeases(const History& past, double unix_now);

    // For how long, from when this was made, such a task may run. Workers that are seen to have
    // ended do not count, so the figure may fall from one call to the next.
    Seconds last_for();

private:
    struct Holder {
        ProcessIdentity process;
        Seconds lease = 0;
    };
    std::vector<Holder> holders_;
};

}  // namespace gruppetto
