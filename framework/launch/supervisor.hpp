#pragma once

#include <gruppetto/options.hpp>
#include <optional>

#include "base/bytes.hpp"
#include "launch/command_line.hpp"

namespace gruppetto {

// Launches this executable under mpirun and stays beside it: passes signals on to the master, ends
// whatever is left after it, and returns its exit code. `input` is handed to the master.
int supervise(const Options& options, const Arguments& arguments, Bytes input);

// Does the same for a relay, if one has started this process.
std::optional<int> supervise_if_relayed();

}  // namespace gruppetto
