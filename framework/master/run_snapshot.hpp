#pragma once

#include "master/run.hpp"

namespace gruppetto {

// `left` is the time that the open jobs still need, and may be unknown.
Snapshot snapshot_of(const Run& run, Seconds now, Seconds left);

}  // namespace gruppetto
