// What Slurm says about a job: through the environment, and when asked.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "base/seconds.hpp"

namespace gruppetto {

struct Allocation {
    std::string job;
    std::string node_list;       // as Slurm abbreviates it
    std::vector<unsigned> cpus;  // of each node
    unsigned cpus_per_task = 0;  // 0 unless the job has several tasks and names a number
    unsigned gpus_per_task = 0;
    std::optional<unsigned> gpus_per_node;
    std::uint32_t restarts = 0;
    bool on_a_node = false;  // false in the shell of salloc

    // None outside Slurm, and inside a task of another farm.
    static std::optional<Allocation> of(const Environment& environment);
};

// `environment`, with the values of `own` for what Slurm sets anew on each node.
Environment on_this_node(Environment environment, const Environment& own);

// "4(x2),1" is 4, 4 and 1. Empty if it cannot be read.
std::vector<unsigned> parse_counts_per_node(std::string_view text);
// "[[DAYS-]HOURS:]MINUTES:SECONDS"; `never` for UNLIMITED.
std::optional<Seconds> parse_slurm_time(std::string_view text);

// From SLURM_JOB_END_TIME, else from squeue. None if Slurm does not answer.
std::optional<Seconds> slurm_time_left(const Allocation& allocation,
                                       const Environment& environment);

// The fields of `scontrol show job`.
class JobStatus {
public:
    explicit JobStatus(std::string_view listing);
    // Throws with Slurm's own words.
    static JobStatus ask(const std::string& job);

    // Empty for a field that is not listed.
    std::string operator[](const std::string& field) const;

private:
    std::map<std::string, std::string> fields_;
};

}  // namespace gruppetto
