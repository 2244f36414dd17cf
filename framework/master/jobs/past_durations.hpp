// What earlier attempts say of how long tasks take: those of the run's own past, for a resume, and
// those of another run, for --history.
#pragma once

#include <filesystem>
#include <map>
#include <unordered_map>

#include "record/history.hpp"

namespace gruppetto {

// Of the tasks of one step that have succeeded.
class Pace {
public:
    void add(Seconds each, double size);
    // Reduces it to medians, as a program may call map thousands of times. Due before expected().
    void settle();
    // `size` may be unknown, and so may the result.
    Seconds expected(double size) const;

private:
    std::vector<Seconds> durations_;
    std::vector<Seconds> seconds_per_size_;
    double largest_size_ = 0;
    Seconds seconds_of_largest_ = unknown;
};

// A duration as a size. Tasks of nearly the same length get the same, so that they share batches.
double size_from(Seconds seconds);

// Sizes for a resume whose tasks declare none: those that the run had before; or else, if tasks
// were cut short after more than the usual time, how long they ran.
class OwnSizes {
public:
    explicit OwnSizes(const History& past);

    // Unknown for all tasks or for none. `task` is 0 for a new one.
    double of(TaskNumber task) const;

private:
    std::unordered_map<TaskNumber, double> sizes_;  // of tasks without a result
    double usual_ = unknown;
};

// The run that --history names. A task is known again by its content: a command by its text, and a
// kernel's task by its identity.
class EarlierRun {
public:
    // Keeps nothing open, so the run may be the one that is about to be overwritten. Throws
    // UsageError.
    explicit EarlierRun(const std::filesystem::path& folder);

    const std::string& name() const { return name_; }
    static std::uint64_t content_of(std::string_view command);
    // Unknown for a task that the run did not have.
    Seconds of_task(std::uint64_t content) const;
    // Of its tasks that called this kernel or program; may be unknown.
    Seconds median_of(const std::string& name) const;

private:
    void read(const History& history);

    std::string name_;
    std::unordered_map<std::uint64_t, Seconds> seconds_;  // by content
    std::map<std::string, Seconds> medians_;
};

}  // namespace gruppetto
