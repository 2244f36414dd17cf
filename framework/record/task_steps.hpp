// The step of each task of a run, by its name: the declared one, the kernel, or else the program
// that the command calls.
#pragma once

#include "record/declarations.hpp"

namespace gruppetto {

class TaskSteps {
public:
    TaskSteps(const History& history, const Declarations& declared);

    // In the order in which they first occur.
    const std::vector<std::string>& names() const { return names_; }
    std::size_t index_of(TaskNumber task) const;
    const std::string& name_of(TaskNumber task) const { return names_[index_of(task)]; }
    std::size_t longest_name() const;

private:
    std::vector<std::string> names_;
    std::vector<std::pair<TaskNumber, std::uint32_t>> runs_;  // from each task on, until the next
};

}  // namespace gruppetto
