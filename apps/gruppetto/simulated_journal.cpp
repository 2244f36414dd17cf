#include "simulated_journal.hpp"

#include <unordered_map>
#include <utility>

#include "record/journal.hpp"
#include "sim/simulation.hpp"

namespace gruppetto {
namespace {

class JournalObserver : public sim::Observer {
public:
    void add(const Entry& entry) { append_record(journal, journal.size(), entry); }

    void submitted(const std::vector<Work>& job) override {
        for (const Work& work : job) {
            add(TasksAdded{work.tasks.first, Bytes(work.tasks.count * sizeof(std::uint64_t), '\0'),
                           "kind " + std::to_string(static_cast<std::uint32_t>(work.step))});
            if (work.size > 0)
                add(TaskSizes{work.tasks.first, std::vector(work.tasks.count, work.size)});
        }
    }
    void attempt_recorded(const AttemptFact& attempt) override {
        add(AttemptEnded{1, attempt, {}, {}, {}, {}});
    }
    void decision_recorded(const Decision& decision) override { add(decision); }
    void probe_recorded(const ProbeSample& sample) override { add(sample); }

    // On a large farm, only readings 1, 2, 4, 8... of an attempt are kept, so that they fit in
    // memory.
    void sample_recorded(const Sample& sample) override {
        Kept& kept = kept_[sample.worker];
        const std::pair state(sample.task, sample.speed_class);
        if (std::exchange(kept.state, state) != state) kept.readings = 0;
        if (sample.speed.measure == Measure::none) return;
        if (std::has_single_bit(++kept.readings) || kept_.size() <= 64) add(sample);
    }

    Bytes journal = journal_header();

private:
    struct Kept {
        std::pair<TaskNumber, SpeedClass> state;
        std::uint64_t readings = 0;
    };
    std::unordered_map<WorkerId, Kept> kept_;
};

}  // namespace

Bytes journal_of(const sim::Trial& trial, const sim::Conditions& conditions,
                 const std::string& policy) {
    sim::Scenario scenario = trial.scenario();
    scenario.policy = policy;
    const sim::WorkerClass power =
        conditions.classes.empty() ? sim::WorkerClass{} : conditions.classes[0];
    JournalObserver observer;
    observer.add(SessionStarted{.session = 1,
                                .gruppetto_version = GRUPPETTO_VERSION,
                                .kernels = true,
                                .policy = policy,
                                .idempotent = scenario.settings.idempotent,
                                .idle_watts = power.idle_watts,
                                .peak_watts = power.peak_watts,
                                .master_host = scenario.workers[0].host,
                                .program = {}});
    std::unordered_map<std::string, std::uint32_t> cpus;
    for (const sim::WorkerModel& worker : scenario.workers) ++cpus[worker.host];
    std::uint32_t number = 0;
    for (const sim::WorkerModel& worker : scenario.workers)
        observer.add(WorkerEnrolled{WorkerId{++number}, worker.host, "", cpus[worker.host]});
    const sim::RunResult result = sim::simulate(scenario, observer);
    const bool finished = result.end == sim::SimulationEnd::finished;
    observer.add(SessionEnded{finished ? result.makespan : result.ended_at, finished});
    return std::move(observer.journal);
}

}  // namespace gruppetto
