// A run's attempts in memory, each with what was measured around it.
#pragma once

#include "record/summary.hpp"

namespace gruppetto {

struct AttemptView : AttemptFact {
    std::uint32_t step = 0;
    std::int32_t exit_code = no_exit_code;
    float size = unmeasured;    // as declared
    float points = unmeasured;  // its total of progress
    float im = unmeasured;      // in points a second, at its last reading
    float master_wait = 0;      // before it, for which its worker idled because the master was away

    double cpu_share() const { return cpu_seconds / seconds(); }
    bool useful() const { return is_useful(*this); }
};

class RunView {
public:
    // `run` must outlive it.
    explicit RunView(const History& run);

    // At that time of the run; by default, in its latest session.
    const std::string& host_of(WorkerId worker, Seconds time = never) const;
    // The command or the kernel.
    std::string_view name_of_task(TaskNumber task) const;

    std::string describe(const Decision& decision) const {
        return gruppetto::describe(decision, host_of(decision.worker, decision.time),
                                   declared.label_of(decision.task));
    }

    const History& history;
    Declarations declared{history};
    TaskSteps task_steps{history, declared};
    Summary summary;
    std::vector<AttemptView> attempts;  // in the order of their ends
    std::vector<Decision> decisions;
    std::uint32_t steps = 1;
};

}  // namespace gruppetto
