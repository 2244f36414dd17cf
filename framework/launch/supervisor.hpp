#pragma once

#include "base/bytes.hpp"
#include "launch/command_line.hpp"

namespace gruppetto {

// Launches this executable under mpirun and stays beside it: passes signals on to the master, ends
// whatever is left after it, and returns its exit code. `input` is handed to the master.
int supervise(int workers, const Arguments& arguments, Bytes input);

}  // namespace gruppetto
