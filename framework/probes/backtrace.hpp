// Names the calls on a stack, from the symbol tables and debug information of the program's files.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace gruppetto {

// "solve at heat.cpp:12 <- run at heat.cpp:40". `addresses` lie in the calls' instructions, from
// the innermost on, and `maps` is the text of their process's /proc/PID/maps.
std::string describe_calls(std::span<const std::uintptr_t> addresses, std::string maps);

}  // namespace gruppetto
