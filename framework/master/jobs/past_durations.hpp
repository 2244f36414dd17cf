// What a run's own earlier attempts say of how long its tasks take, for a resume.
#pragma once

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

}  // namespace gruppetto
