// Which transport a bare start uses, and what that survives.
#pragma once

#include <string>

#include "base/process.hpp"
#include "wire/mpi/mpi_world.hpp"

namespace gruppetto {

struct Transport {
    bool is_tcp = false;
    std::string why;  // for the user
};

// `wanted` is the value of --transport. Throws UsageError if that cannot be had.
Transport choose_transport(const std::string& wanted, const Environment& environment,
                           mpi_world::Stack stack = mpi_world::stack());

// Whether Open MPI would use UCX or OFI, over which a send to a dead rank may abort or hang.
bool has_fragile_mpi(const Environment& environment, mpi_world::Stack stack = mpi_world::stack());

}  // namespace gruppetto
