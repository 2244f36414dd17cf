// Names a process so that a later one, on any host, can ask whether it still lives.
#pragma once

#include <cstdint>
#include <string>

namespace gruppetto {

enum class ProcessState : std::uint8_t {
    out_of_sight,  // on another host, or in another container
    running,
    stopped,  // by a signal or a debugger
    ended
};

struct ProcessIdentity {
    std::string pid_space;  // equal where process ids mean the same
    std::int32_t pid = 0;
    std::uint64_t birth = 0;  // tells it from a later process with the same id

    static ProcessIdentity own();
    ProcessState state() const;

    void fields(auto& visit) { visit(pid_space, pid, birth); }
};

}  // namespace gruppetto
