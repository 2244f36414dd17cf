// The run that --history names. A task is known again by its content: a command by its text, and a
// kernel's task by its identity.
#pragma once

#include <filesystem>
#include <map>
#include <unordered_map>

#include "master/jobs/numbered_job.hpp"
#include "record/history.hpp"

namespace gruppetto {

class EarlierRun {
public:
    struct Sizes {
        std::vector<double> by_position;  // empty if the job is better off with its own
        bool knows_a_task = false;
    };

    // Keeps nothing open, so the run may be the one that is about to be overwritten. Throws
    // UsageError.
    explicit EarlierRun(const std::filesystem::path& folder);

    const std::string& name() const { return name_; }
    // `seed` is that of the job's identities.
    Sizes sizes_of(const NumberedJob& job, std::uint64_t seed) const;

private:
    void read(const History& history);
    // Unknown for a task that the run did not have.
    Seconds of_task(std::uint64_t content) const;
    // Of its tasks that called this kernel or program; may be unknown.
    Seconds median_of(const std::string& name) const;

    std::string name_;
    std::unordered_map<std::uint64_t, Seconds> seconds_;  // by content
    std::map<std::string, Seconds> medians_;
};

}  // namespace gruppetto
