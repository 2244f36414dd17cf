// A simulated run as a journal, so that it can be shown as a real one is.
#pragma once

#include "base/bytes.hpp"
#include "sim/trial.hpp"

namespace gruppetto {

Bytes journal_of(const sim::Trial& trial, const sim::Conditions& conditions,
                 const std::string& policy);

}  // namespace gruppetto
