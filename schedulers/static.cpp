// A baseline that gives each worker a fixed share of the tasks, as when a list is split before a
// job starts. Which tasks make up a share is left to the queue.
#include "policies.hpp"

namespace gruppetto {
namespace {

class StaticPolicy : public Policy {
public:
    explicit StaticPolicy(const PolicyArguments& /*arguments*/) {}

    void submitted(const FarmState& state, std::vector<Work>& job, Proposals& core) override {
        // The tasks of a graph come a few at a time, and are shared out when the first do.
        if (state.backlog.holds_graph()) return;
        std::uint64_t tasks = state.to_come.tasks;
        for (Work& work : job) {
            tasks += work.tasks.count;
            work.largest_batch = 1;
            work.most_held = 0;
        }
        std::vector<WorkerId> workers;
        for (const Worker& worker : state.workers.all()) {
            if (worker.contact == Contact::heard) workers.push_back(worker.id);
        }
        owed_.clear();
        finished_.clear();
        for (std::size_t index = 0; index < workers.size(); ++index) {
            core.readmit(workers[index], "a new job begins");
            owed_[workers[index]] =
                std::max<std::uint64_t>((tasks + workers.size() - 1 - index) / workers.size(), 1);
        }
    }

    void ended(const FarmState& /*state*/, const Attempt& /*attempt*/,
               const AttemptFact& fact) override {
        if (fact.is_final() && --owed_[fact.worker] == 0) finished_.push_back(fact.worker);
    }

    void before_dispatch(const FarmState& /*state*/, Proposals& core) override {
        for (; !finished_.empty(); finished_.pop_back())
            core.exclude(finished_.back(), never, "it has done its share");
    }

private:
    std::map<WorkerId, std::uint64_t> owed_;
    std::vector<WorkerId> finished_;
};

}  // namespace

PolicyInfo static_policy() {
    return {"static",
            "a baseline: every worker does the same number of tasks",
            {},
            construct<StaticPolicy>};
}

}  // namespace gruppetto
