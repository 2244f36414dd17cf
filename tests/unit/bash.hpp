#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/file.hpp"

namespace gruppetto {

// What real bash prints for a command, which reaches it unchanged through the environment.
inline std::string bash_output(const std::string& command) {
    setenv("COMMAND_UNDER_TEST", command.c_str(), 1);
    FILE* shell = popen(R"(exec bash --norc -c -- "$COMMAND_UNDER_TEST" 2>&1 </dev/null)", "r");
    if (shell == nullptr) throw_errno("cannot start bash");
    std::string output = read_all(fileno(shell), "bash's output");
    pclose(shell);
    return output;
}

}  // namespace gruppetto
