// The queued and running Slurm jobs of a run, for a screen that is drawn again and again.
#pragma once

#include "analysis/screen.hpp"

namespace gruppetto {

class Allocations {
public:
    // Those that `gruppetto submit` has queued, and those `at_work`. To spare the controller, it
    // is asked once for all, and only now and then.
    const std::vector<AllocationLine>& of(const RunFolder& folder,
                                          const std::vector<std::string>& at_work);

private:
    std::vector<AllocationLine> lines_;
    std::vector<std::string> at_work_;
    Seconds asked_at_ = -never;
};

}  // namespace gruppetto
