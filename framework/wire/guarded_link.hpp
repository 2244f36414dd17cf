// Keeps a link that may hang or abort from taking its caller with it.
//
// Over OFI, Open MPI tries a send to a dead rank for ever, and UCX aborts the process when such a
// send fails. So the link is used from a thread of its own, which is left behind when that happens.
#pragma once

#include <memory>

#include "wire/link.hpp"

namespace gruppetto {

std::unique_ptr<Link> guard_link(std::unique_ptr<Link> link);

}  // namespace gruppetto
