// Runs this program again from its start, to make one more keeper.
//
// What a program does before its Farm is each worker's own. If all runners were forked from one
// process, they would share its random generators' seeds and its files' offsets.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "base/process.hpp"

namespace gruppetto {

// What this process was started with, before main could change it.
struct Beginning {
    std::vector<std::string> arguments;
    Environment environment;
    std::filesystem::path folder;  // empty if it was not known
};

const Beginning& beginning();

// Replaces this process by its own program, with the arguments and the folder that it began with.
// Returns only if that fails, with errno set.
void run_again(const Environment& environment);

// The same with the environment that it began with, as a keeper that has these descriptors.
void start_afresh(std::span<const Fd> descriptors);

// Those given to start_afresh(), in the process that it started. None in any other.
std::vector<Fd> take_descriptors_of_fresh_start();

}  // namespace gruppetto
