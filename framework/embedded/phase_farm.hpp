// The master's side of a phase: a farm that begins and ends within a process that goes on.
#pragma once

#include <gruppetto/farm.hpp>

#include "embedded/node_server.hpp"

namespace gruppetto {

using PhaseBody = std::function<void(Farm&)>;

// Opens the run, has `invite` call the nodes, which have so many `workers` each, and calls `phase`.
// No thread is left on return. Throws what run_on does.
void lead_phase(Plan plan, const std::vector<unsigned>& workers,
                const std::function<void(const Invitation&)>& invite, const PhaseBody& phase);

// The same for --serial.
void run_phase_serially(Plan plan, const std::function<void()>& init, const PhaseBody& phase);

}  // namespace gruppetto
