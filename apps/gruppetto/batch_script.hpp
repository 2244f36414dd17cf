// The batch script that `gruppetto submit` writes.
#pragma once

#include <gruppetto/options.hpp>

#include "launch/command_line.hpp"

namespace gruppetto {

struct BatchJob {
    Options options;   // `out` is absolute
    Arguments sbatch;  // all options for sbatch
    Arguments flags;   // the run's own options
    Arguments words;   // what `gruppetto run` is to run, or a linked program and its arguments
    bool is_program = false;
    unsigned copies = 1;     // jobs that run the script
    std::string campaign{};  // if there are several
};

// Throws UsageError for what a script cannot hold.
std::string batch_script(const BatchJob& job);

}  // namespace gruppetto
