#pragma once

#include <functional>
#include <gruppetto/detail/job.hpp>
#include <gruppetto/options.hpp>

#include "base/process.hpp"
#include "model/injection.hpp"
#include "probes/program_files.hpp"
#include "probes/slurm.hpp"

namespace gruppetto {

// How to start the program again, as a node that joins. Empty for commands.
struct Invocation {
    std::vector<std::string> words;
    std::string folder;

    void fields(auto& visit) { visit(words, folder); }
};

// The jobs of one `submit --jobs`. Each has nodes, and a master that stands by until it is needed.
struct Campaign {
    std::string name;
    unsigned jobs = 1;
};

// What a master is started with, already checked.
struct Plan {
    Options options;
    std::vector<Injection> injections;
    Environment environment;  // for tasks
    std::optional<Allocation> allocation;
    bool kernels = false;
    std::vector<ProgramFile> program;
    Invocation invocation{};
    std::optional<Campaign> campaign{};
    std::uint64_t party = 0;  // of the nodes that were started with this master, if they talk TCP
    std::function<void()> stand_by{};  // called while another job is the master; may throw
};

// One call of map, or the list of commands.
struct Submission {
    detail::Job job;
    std::string source{};                // the task file
    std::vector<std::uint64_t> lines{};  // of each command in it
};

}  // namespace gruppetto
