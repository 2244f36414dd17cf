// Whether a run has to stop before its work is done, and how to tell the user why.
#pragma once

#include "master/deadline.hpp"
#include "master/run.hpp"

namespace gruppetto {

struct StopReason {
    RunEnd::Cause cause{};
    std::string words;
};

class StopCheck {
public:
    StopCheck(const Plan& plan, Run& run);

    // Due at each step, as Slurm may move the job's end.
    void follow_deadline();
    bool time_is_up();

    void note(const Hindrance& hindrance);
    // Due before the run hears of it, as a failure may turn out to be the farm's.
    void review(Completion& completion);

    // Why the run cannot be written any more.
    std::optional<StopReason> cannot_write();
    // Why the open jobs cannot be finished.
    std::optional<StopReason> cannot_finish();

private:
    bool all_are_hindered() const;

    Run& run_;
    Deadline deadline_;
    bool ends_run_;  // in a campaign, the deadline is only that of the master's own job
    std::optional<std::string> no_room_;
    std::size_t hindrances_in_a_row_ = 0;
    std::string last_hindrance_;
};

}  // namespace gruppetto
