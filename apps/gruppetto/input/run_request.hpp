// What a supervisor hands to the master: a pipe or <(...) can be read only once, and only there.
// Neither process holds the commands' text twice.
#pragma once

#include "base/bytes.hpp"
#include "task_input.hpp"

namespace gruppetto {

struct RunRequest {
    std::vector<std::string> arguments;
    TaskList tasks;
    std::uint64_t seen = 0;  // the last task that the run had when they were read
};

Bytes pack_request(RunRequest request);
RunRequest unpack_request(Bytes packed);

}  // namespace gruppetto
