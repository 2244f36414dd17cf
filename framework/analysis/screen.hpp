// The screen of `gruppetto status --watch`. Each part shows what matters most first, and gets as
// many lines as the terminal leaves it.
#pragma once

#include "record/history.hpp"
#include "record/snapshot.hpp"

namespace gruppetto {

// A Slurm job of the run, in Slurm's words.
struct AllocationLine {
    std::string id;
    std::string state;
    std::string nodes;
    std::string time_left;
    std::string reason;  // for which it is pending
};

struct ScreenSize {
    std::size_t columns = 80;
    std::size_t rows = 40;
};

// `headline` says what state the run is in. No line is wider than the screen.
std::vector<std::string> draw_screen(const std::string& headline, const Snapshot& run, bool is_live,
                                     const std::vector<AllocationLine>& allocations,
                                     ScreenSize size);

// For a run that has no master to say how it stands.
Snapshot snapshot_from(const History& history);

// "12 of 20 tasks succeeded, 1 failed"
std::string describe_counts(const Snapshot& run);

}  // namespace gruppetto
