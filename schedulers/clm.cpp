// The combinatory late-machine (Katrawi et al., 2020): a test of every worker, and then LATE.
#include <fmt/format.h>

#include <utility>

#include "late.hpp"

namespace gruppetto {
namespace {

class ClmPolicy : public LatePolicy {
public:
    explicit ClmPolicy(const PolicyArguments& arguments)
        : LatePolicy(arguments), least_score_(arguments.number("score", 0, 100)) {}

    bool wants_long_probe() const override { return true; }

    void tick(const FarmState& state, Proposals& core) override {
        const std::vector<Worker>& workers = state.workers.all();
        const auto probed = std::count_if(workers.begin(), workers.end(), [](const Worker& worker) {
            return worker.first_probe.cpu > 0;
        });
        if (std::exchange(probed_, probed) != probed) drop_low_scorers(state, core);
        LatePolicy::tick(state, core);
    }

private:
    double score(const Worker& worker) const {
        return 100 * std::min(worker.first_probe.cpu_score() / best_.cpu,
                              worker.first_probe.memory_score() / best_.memory);
    }

    void drop_low_scorers(const FarmState& state, Proposals& core) {
        const std::vector<Worker>& workers = state.workers.all();
        for (const Worker& worker : workers)
            best_ = {std::fmax(best_.cpu, worker.first_probe.cpu_score()),
                     std::fmax(best_.memory, worker.first_probe.memory_score())};
        double top = 0;
        for (const Worker& worker : workers) top = std::fmax(top, score(worker));
        for (const Worker& worker : workers) {
            if (score(worker) == top) core.readmit(worker.id, "it has the top score");
        }
        for (const Worker& worker : workers) {
            if (!(score(worker) < std::min(least_score_, top))) continue;
            const std::string reason =
                fmt::format("it scored {:.0f} of 100 in the probe", score(worker));
            if (!core.exclude(worker.id, never, reason) || worker.attempts.empty()) continue;
            core.propose({Action::rerun, worker.attempts.front(), WorkerId::none,
                          "its worker has a low score"});
        }
    }

    WorkerId target_for(const FarmState& state, const Attempt& /*attempt*/) const override {
        WorkerId best = WorkerId::none;
        for (const Workers::IdleKey& idle : state.workers.idle()) {
            if (idle.flagged) break;
            if (best == WorkerId::none ||
                score(state.workers[idle.id]) > score(state.workers[best]))
                best = idle.id;
        }
        return best;
    }

    double least_score_;
    Probe best_;
    std::ptrdiff_t probed_ = 0;
};

}  // namespace

PolicyInfo clm_policy() {
    return {"clm",
            "drops workers that do badly in a CPU and memory probe, then acts as late",
            {{"score", "85", "of 100, against the best CPU and the best memory"},
             late_age_parameter,
             {"cap", "0.1", "live copies, as a share of the workers"},
             times_parameter},
            construct<ClmPolicy>};
}

}  // namespace gruppetto
