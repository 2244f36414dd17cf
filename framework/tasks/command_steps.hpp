// Sorts commands into steps by the program that each calls, as the tasks of one program say nothing
// about those of another. A run and its report do this in the same way.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "model/ids.hpp"

namespace gruppetto {

// The first program of the command that does the work, without its folder and its digits: `sim` for
// `cd run7 && OMP_NUM_THREADS=2 ./sim2 x`. For an interpreter it is the script.
std::string program_of(std::string_view command);

class CommandSteps {
public:
    // Due for every command, and then settle().
    void count(std::string_view command);
    // A program that few commands call has no peers to be judged by. It joins the commonest.
    void settle();

    std::size_t size() const { return steps_.size() + 1; }
    StepId step_of(std::string_view command) const;
    // By id.
    std::vector<std::string> names() const;

private:
    std::map<std::string, std::uint64_t> calls_;
    std::string first_name_;
    std::map<std::string, StepId> steps_;  // but for the commonest program, whose step is 0
};

}  // namespace gruppetto
