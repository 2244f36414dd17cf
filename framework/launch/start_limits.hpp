// The limits of a host that can keep a run from starting: processes, descriptors, memory and files.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>

namespace gruppetto {

// Lets this process and its children hold descriptors for so many ranks, as far as the hard limit
// allows. Returns the soft limit from before, if it had to be raised.
std::optional<std::uint64_t> allow_descriptors_for(unsigned ranks);

// Throws UsageError if so many ranks cannot possibly start on this host.
void refuse_too_many_ranks(unsigned ranks);
// For a start that has failed: names the limits that leave so many ranks little room, if any do.
void name_tight_limits(unsigned ranks);

// What the error says, and where to look if it comes from such a limit.
std::string with_limit_named(const std::exception& error);

}  // namespace gruppetto
