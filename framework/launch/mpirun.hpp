// How a bare start launches itself.
#pragma once

#include "base/process.hpp"
#include "launch/command_line.hpp"

namespace gruppetto {

struct Launch {
    Arguments command;
    Environment environment;
};

// This executable with `arguments`, as a master and `workers` workers, or one per core if that is
// 0.
Launch plan_mpirun(int workers, const Arguments& arguments, Environment environment);

}  // namespace gruppetto
