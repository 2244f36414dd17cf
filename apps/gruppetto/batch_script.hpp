// The batch script that `gruppetto submit` writes.
#pragma once

#include <gruppetto/options.hpp>

#include "launch/command_line.hpp"

namespace gruppetto {

struct BatchJob {
    Options options;   // `out` is absolute
    Arguments sbatch;  // all its options
    Arguments flags;   // for the run
    Arguments words;   // what `gruppetto run` is to run, or a linked program and its arguments
    bool is_program = false;
};

// Throws UsageError for what a script cannot hold.
std::string batch_script(const BatchJob& job);

}  // namespace gruppetto
