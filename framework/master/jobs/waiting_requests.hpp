// Serves requests while no master is at work: for a command that has taken the run's claim to get
// its own answer, and for a master before it begins its session.
#pragma once

#include "record/run_writer.hpp"

namespace gruppetto {

// The id under which the journal notes that it has the tasks which an attempt has added.
std::string id_of_additions(std::uint32_t session, AttemptId attempt);

// First it adds the tasks of attempts that won just before a master died. `run.past` is up to date
// afterwards. Throws std::runtime_error if the run cannot be written.
void serve_waiting_requests(WritableRun& run);

std::string describe_refused_additions(TaskNumber task, std::string_view why);

}  // namespace gruppetto
