// The tasks that a running command adds to its own run. `gruppetto add` appends them to a file in
// the worker's scratch folder. They travel with the attempt's checkpoints and with its success, so
// they count exactly if its other results do.
#pragma once

#include <optional>

#include "base/bytes.hpp"
#include "base/seconds.hpp"

namespace gruppetto {

// In a task's environment: its run's folder, and the path of that file.
constexpr const char* run_variable = "GRUPPETTO_RUN";
constexpr const char* additions_variable = "GRUPPETTO_ADDITIONS";
constexpr const char* additions_file = "/additions";

class OwnAdditions {
public:
    explicit OwnAdditions(const std::string& scratch) : path_(scratch + additions_file) {}

    // For each task, with what wrap() has made of the state that it goes on from. Returns the
    // task's own part of that. Throws std::system_error.
    std::optional<std::string_view> begin(std::optional<std::string_view> state);
    // A state of that age, with what the task had added by then.
    Bytes wrap(Bytes state, Seconds age) const;
    // Once the task's processes are gone.
    Bytes take();

private:
    std::string path_;
};

}  // namespace gruppetto
