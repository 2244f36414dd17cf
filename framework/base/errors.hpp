#pragma once

#include <stdexcept>

namespace gruppetto {

namespace exit_code {
constexpr int success = 0;
constexpr int tasks_failed = 1;
constexpr int usage = 2;
constexpr int internal = 70;
constexpr int resumable = 75;
}  // namespace exit_code

// Something that the user gave is wrong. The message names the cause and the place.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

inline int exit_code_for(const std::exception& error) {
    return dynamic_cast<const UsageError*>(&error) != nullptr ? exit_code::usage
                                                              : exit_code::internal;
}

}  // namespace gruppetto
