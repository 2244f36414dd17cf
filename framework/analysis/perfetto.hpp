#pragma once

#include "analysis/run_view.hpp"
#include "analysis/stream.hpp"

namespace gruppetto {

// In the JSON trace-event format that Perfetto and Chrome read: a process for each host, with its
// power, and a thread for each worker, with its attempts and the decisions about it.
void write_perfetto(const RunView& run, BufferedOutput& out);

}  // namespace gruppetto
