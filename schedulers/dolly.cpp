// Dolly (Ananthanarayanan et al., 2013): a small job starts with clones of every task.
#include <cmath>

#include "policies.hpp"

namespace gruppetto {
namespace {

class DollyPolicy : public Policy {
public:
    explicit DollyPolicy(const PolicyArguments& arguments)
        : straggle_(arguments.number("straggle", 1e-9, 0.999)),
          risk_(arguments.number("risk", 1e-9, 0.999)),
          budget_(arguments.number("budget", 0, 1)),
          load_(arguments.number("load", 0, 1)) {}

    void submitted(const FarmState& state, std::vector<Work>& job, Proposals& /*core*/) override {
        double tasks = 0;
        for (const Work& work : job) tasks += static_cast<double>(work.tasks.count);
        const double workers = static_cast<double>(state.workers.all().size()) - 1;
        const double attempts =
            std::ceil(std::log(1 - std::pow(1 - risk_, 1 / tasks)) / std::log(straggle_));
        const bool fits =
            tasks * (attempts - 1) <= budget_ * workers && tasks * attempts <= load_ * workers;
        attempts_ = fits && tasks > 0 && state.is_idempotent(job.front())
                        ? static_cast<std::size_t>(attempts)
                        : 1;
        clones_.clear();
        clones_owed_ = static_cast<std::size_t>(tasks) * (attempts_ - 1);
    }

    void consider(const FarmState& state, Proposals& core) override {
        if (clones_owed_ == 0) return;
        std::set<AttemptId> originals;
        for (const auto& [id, attempt] : state.attempts.all()) {
            if (!attempt.copy) originals.insert(id);
        }
        for (const AttemptId id : originals) {
            const Attempt& attempt = state.attempts[id];
            for (std::size_t& clones = clones_[attempt.work.tasks.first]; clones + 1 < attempts_;
                 ++clones, --clones_owed_) {
                if (!core.propose({.action = Action::copy,
                                   .attempt = id,
                                   .target = state.backup_target(attempt),
                                   .reason = "the job is small enough to clone",
                                   .most_attempts = attempts_}))
                    break;
            }
        }
    }

private:
    double straggle_;
    double risk_;
    double budget_;
    double load_;
    std::size_t attempts_ = 1;  // how many attempts each task of this job gets
    std::size_t clones_owed_ = 0;
    std::map<TaskNumber, std::size_t> clones_;
};

}  // namespace

PolicyInfo dolly_policy() {
    return {"dolly",
            "starts several attempts of every task of a small job at once",
            {{"straggle", "0.1", "chance that an attempt is slow"},
             {"risk", "0.05", "accepted chance that the job is slow"},
             {"budget", "0.05", "share of the workers that clones may take"},
             {"load", "0.8", "share of the workers that may be busy with the clones"}},
            construct<DollyPolicy>};
}

}  // namespace gruppetto
