// Lets one thread wake another that waits for a descriptor too.
#pragma once

#include <sys/eventfd.h>

#include <array>

#include "base/file.hpp"

namespace gruppetto {

class Doorbell {
public:
    void ring() const { eventfd_write(event_.get(), 1); }
    // Returns once it has been rung since the last call, `other` is readable, or the time is up.
    void wait(Seconds timeout, int other = -1) const {
        std::array<pollfd, 2> both{{{event_.get(), POLLIN, 0}, {other, POLLIN, 0}}};
        wait_for_any(both, timeout);
        if (eventfd_t rings = 0; both[0].revents != 0) eventfd_read(event_.get(), &rings);
    }

private:
    Fd event_ = owned(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an eventfd");
};

}  // namespace gruppetto
