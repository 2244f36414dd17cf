// Serves requests while no master is at work: for a command that has taken the run's claim to get
// its own answer, and for a master before it begins its session.
#pragma once

#include "master/jobs/amendment.hpp"
#include "record/request_box.hpp"
#include "record/run_writer.hpp"

namespace gruppetto {

// First it adds the tasks of attempts that won just before a master died. `run.past` is up to date
// afterwards. Throws std::runtime_error if the run cannot be written.
void serve_waiting_requests(WritableRun& run);

// Keeps and reports additions that cannot be taken. Returns what is to be journalled in their
// place.
Transaction refuse_additions(const WonAdditions& additions, std::string_view why,
                             const RequestBox& box);

}  // namespace gruppetto
