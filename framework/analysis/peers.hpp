// What was measured of an attempt, and what is usual among the finished tasks of its step.
#pragma once

#include <array>

#include "analysis/run_view.hpp"

namespace gruppetto {

namespace figure {
enum Name : std::uint8_t {
    task_seconds,
    seconds_for_size,  // with its declared size allowed for; unknown without one
    task_cpu,
    cpu_share,
    im,
    points,
    size,
    queued,  // this and the next two are shares of its time
    held,
    blocked,
    fault_rate,
    disk_rate,
    count
};
}  // namespace figure
using AttemptFigures = std::array<double, figure::count>;

class Peers {
public:
    explicit Peers(const RunView& run);

    AttemptFigures figures_of(const AttemptView& attempt) const;
    // The medians; each may be unknown.
    const AttemptFigures& usual_in(std::uint32_t step) const { return usual_[step]; }
    // The power of the declared size with which durations grow, from 0 to 1.
    double power_of_size(std::uint32_t step) const { return powers_[step]; }

private:
    std::vector<double> powers_;
    std::vector<AttemptFigures> usual_;
};

}  // namespace gruppetto
