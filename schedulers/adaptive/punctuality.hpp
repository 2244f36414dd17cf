// What declared times say of the workers. A task that has one can be held against it from the
// start, whatever its step, where other silent tasks need many peers.
//
// Users' times may be off by any factor, and differ by chance. So only a worker counts as slow that
// is later than the others by more than those differ among themselves.
#pragma once

#include <deque>
#include <map>

#include "core/farm_state.hpp"

namespace gruppetto::adaptive {

class Punctuality {
public:
    void ended(const FarmState& state, const Attempt& attempt, const AttemptFact& fact);
    // Takes time in proportion to the workers, and is due before the calls below.
    void update(const FarmState& state);

    // At most 1.
    double speed(WorkerId worker) const {
        return number_of(worker) < speeds_.size() ? speeds_[number_of(worker)] : 1;
    }
    // How many seconds a declared one usually is.
    double scale() const;
    // On a usual worker, for a task whose time is declared: what it takes, and what few would
    // exceed.
    Seconds usual_seconds(const Work& work) const;
    Seconds most_seconds(const Work& work) const;

private:
    // Delays are logarithms of the time taken over the time declared.
    struct Sample {
        WorkerId worker{};
        StepId step{};
        double delay = 0;
        bool is_whole = true;  // else the attempt was cut short, and this is a guess
    };

    void fit(const FarmState& state);
    double usual_delay(StepId step) const;
    double tolerance(std::size_t samples) const;

    std::deque<Sample> samples_;
    std::size_t unfitted_ = 0;
    double usual_delay_ = 0;
    std::map<StepId, double> of_steps_;
    double spread_ = unknown;
    std::vector<double> speeds_;  // by worker number
};

}  // namespace gruppetto::adaptive
