// --seed: a task's seed follows from the run's and from the task's content, so it does not depend
// on the order of submission. Equal tasks are replicas, and the nth of them gets the nth seed.
// Far into a stream, a task's position takes the place of that count.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "master/jobs/numbered_job.hpp"

namespace gruppetto {

class Seeds {
public:
    // Without a seed, tasks take theirs from their numbers.
    explicit Seeds(std::optional<std::uint64_t> seed) : seed_(seed) {}

    // Due once for each job, also if its tasks have results.
    void give_to(NumberedJob& job);

private:
    std::uint64_t next_for(std::uint64_t content);
    std::uint64_t next_for_command(std::uint64_t content);

    std::optional<std::uint64_t> seed_;
    std::unordered_map<std::uint64_t, std::uint64_t> replicas_;  // so far, by content
    std::unordered_set<std::uint64_t> of_commands_;
};

}  // namespace gruppetto
