// The simulated part of learning.py: trains on simulated jobs, and runs every learning policy on
// others. Prints CSV. It adds what `gruppetto simulate` lacks: HML's metrics, and adaptive joined
// with a classifier.
//
//   learning_sim FOLDER_FOR_MODELS (sweeps | TRACE noisy | TRACE none)
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "base/draws.hpp"
#include "learning/training/trainer.hpp"
#include "sim/capacity.hpp"
#include "sim/simulation.hpp"
#include "sim/trial.hpp"

namespace gruppetto::sim {
namespace {

constexpr std::uint32_t per_host = 4;
constexpr std::size_t resources = 4;  // CPU, memory, disk and network

// A task wants its whole core, and a random share of a worker's part of the other resources.
// Reserved load takes the same share of all four. Only the CPU slows a task.
class HmlMeter : public Observer {
public:
    explicit HmlMeter(const Scenario& scenario)
        : scenario_(scenario), demands_(scenario.workers.size() / per_host) {}

    std::string row(Seconds makespan) const {
        const double host_seconds = now_ * static_cast<double>(demands_.size());
        const WorkerClass watts;
        const double energy =
            watts.idle_watts * host_seconds + (watts.peak_watts - watts.idle_watts) * use_[0];
        return fmt::format("{},{},{},{},{},{},{},{},{}", makespan, wasted_, energy,
                           completions_ / tasks_, contention_, use_[0] / host_seconds,
                           use_[1] / host_seconds, use_[2] / host_seconds, use_[3] / host_seconds);
    }

private:
    void session_started(const MasterCore& core) override { state_ = &core.state(); }
    void execution_started(const Execution& execution) override { add_demand(execution, 1); }
    void execution_ended(const Execution& execution, Ending /*ending*/) override {
        add_demand(execution, -1);
    }

    void add_demand(const Execution& execution, double sign) {
        Draws draws{execution.task};
        auto& demand = demands_[(number_of(execution.worker) - 1) / per_host];
        for (std::size_t at = 0; at < resources; ++at)
            demand[at] += sign * (at == 0 ? 1 : draws.uniform()) / per_host;
    }

    void attempt_recorded(const AttemptFact& attempt) override {
        const auto count = static_cast<double>(attempt.tasks.count);
        if (attempt.outcome != Outcome::succeeded) {
            wasted_ += attempt.end - attempt.start;
            return;
        }
        tasks_ += count;
        completions_ += count * attempt.end;
    }

    void after_master_event() override {
        const Seconds passed = state_->now - now_;
        if (passed < scenario_.settings.timing.report_period / 2 && state_->attempts.live() > 0)
            return;
        now_ = state_->now;
        for (std::size_t host = 0; host < demands_.size(); ++host) {
            const double reserved = strangers_share(scenario_.workers[host * per_host], now_);
            for (std::size_t at = 0; at < resources; ++at) {
                const double demand = demands_[host][at];
                use_[at] +=
                    passed * std::min(1.0, reserved + demand * (at == 0 ? 1 - reserved : 1));
                if (reserved + demand > 1 + 1e-9) contention_ += passed * demand;
            }
        }
    }

    const Scenario& scenario_;
    const FarmState* state_ = nullptr;
    std::vector<std::array<double, resources>> demands_;  // by host
    std::array<double, resources> use_{};
    Seconds now_ = 0, wasted_ = 0, completions_ = 0;
    double tasks_ = 0, contention_ = 0;
};

// The second policy gets the idle workers that the first leaves.
class Joined : public Policy {
public:
    Joined(const std::string& first, const std::string& second)
        : both_{make_policy(first), make_policy(second)} {}

    bool waits_for_probes() const override { return both_[0]->waits_for_probes(); }
    void submitted(const FarmState& state, std::vector<Work>& job, Proposals& core) override {
        for (const auto& one : both_) one->submitted(state, job, core);
    }
    void ended(const FarmState& state, const Attempt& attempt, const AttemptFact& fact) override {
        for (const auto& one : both_) one->ended(state, attempt, fact);
    }
    void tick(const FarmState& state, Proposals& core) override {
        for (const auto& one : both_) one->tick(state, core);
    }
    void before_dispatch(const FarmState& state, Proposals& core) override {
        for (const auto& one : both_) one->before_dispatch(state, core);
    }
    void consider(const FarmState& state, Proposals& core) override {
        for (const auto& one : both_) one->consider(state, core);
    }

private:
    std::array<std::unique_ptr<Policy>, 2> both_;
};

struct Case {
    std::string name;
    Job job;
    double load = 0;
    std::uint64_t seed = 1;
};

using NamedPolicies = std::vector<std::pair<std::string, std::string>>;

class Experiment {
public:
    Experiment(std::string folder, Progress progress)
        : folder_(std::move(folder)), progress_(progress) {}

    void run(const std::vector<Case>& training, const std::vector<Case>& test) const {
        const NamedPolicies policies = train(training);
        for (const Case& one : test) {
            const Trial trial(one.job, conditions_for(one), Slowness::attempt, one.seed);
            for (const auto& [name, policy] : policies) {
                Scenario scenario = trial.scenario();
                scenario.policy = policy;
                if (name.starts_with("adaptive + ")) {
                    scenario.unlisted_policy = [&] {
                        return std::make_unique<Joined>("adaptive", scenario.policy);
                    };
                }
                HmlMeter meter(scenario);
                const RunResult result = simulate(scenario, meter);
                if (result.end != SimulationEnd::finished)
                    throw std::runtime_error(name + " did not finish " + one.name);
                fmt::print("{},{},{},{}\n", one.name, one.seed, name, meter.row(result.makespan));
            }
        }
    }

private:
    Conditions conditions_for(const Case& one) const {
        return {.classes = {{.count = 32, .per_host = per_host, .load = one.load}},
                .progress = progress_};
    }

    NamedPolicies train(const std::vector<Case>& cases) const {
        std::deque<learning::RecordedJob> jobs;
        std::deque<learning::LabelledJob> labelled;
        learning::LabelledJobs labelled_jobs;
        for (const Case& one : cases) {
            const Trial trial(one.job, conditions_for(one), Slowness::attempt, one.seed);
            Scenario scenario = trial.scenario();
            scenario.policy = "none";
            learning::JobRecorder recorder(one.name);
            simulate(scenario, recorder);
            labelled_jobs.push_back(&labelled.emplace_back(
                jobs.emplace_back(recorder.take_jobs().at(0)), std::nullopt));
        }
        const auto trained = [&](const std::string& name, const std::string& policy) {
            const learning::Model model =
                learning::train_model(parse_policy(policy), labelled_jobs);
            save_model(model, folder_ + "/" + name);
            return fmt::format("{}:model={}/{}", model.policy, folder_, name);
        };
        const std::string hml = trained("hml", "hml");
        NamedPolicies policies{{"none", "none"},
                               {"late", "late"},
                               {"iqr", "iqr"},
                               {"adaptive", "adaptive"},
                               {"hml", hml + ",deadline=yes"},
                               {"hml rerun", hml},
                               {"hml direct", "hml:deadline=yes"},
                               {"nurd", "nurd"},
                               {"nurd unweighted", "nurd:weights=no"},
                               {"wrangler", trained("wrangler", "wrangler")}};
        for (const std::string& kind : learning::classifier_kinds())
            policies.emplace_back(kind, trained(kind, "classifier:kind=" + kind));
        policies.emplace_back("adaptive + forest", policies.back().second);
        policies.emplace_back("adaptive + age",
                              "duration:factor=1");  // the same, with nothing learned
        return policies;
    }

    std::string folder_;
    Progress progress_;
};

void sweep(const std::string& folder) {
    constexpr std::uint64_t seeds = 5;
    const auto drawn = [](const std::string& name, std::uint64_t tasks, double load,
                          std::uint64_t seed) {
        return Case{name, draw_job("pareto:10:3", tasks, seed), load, seed};
    };
    std::vector<Case> training, test;
    for (std::uint64_t step = 1; step <= 4; ++step) {
        const double load = 0.2 * static_cast<double>(step);
        for (const std::uint64_t tasks : {64U, 256U})
            training.push_back(drawn("training", tasks, load, 100 + training.size()));
        for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
            test.push_back(drawn(fmt::format("load {}", 20 * step), 128, load, seed));
            test.push_back(
                drawn(fmt::format("tasks {}", 32U << step), 32U << step, 0.4, seeds + seed));
        }
    }
    Experiment(folder, Progress::noisy).run(training, test);
}

// Every other family of jobs trains the models for the rest.
void swap_halves(const std::string& folder, const std::string& trace, Progress progress) {
    std::map<std::string, std::size_t> families;
    std::array<std::vector<Case>, 2> halves;
    for (const Job& job : load_jobs(trace)) {
        const auto family =
            families.emplace(job.name.substr(0, job.name.find('-')), families.size()).first;
        halves.at(family->second % 2).push_back({job.name, job});
    }
    const Experiment experiment(folder, progress);
    experiment.run(halves[0], halves[1]);
    experiment.run(halves[1], halves[0]);
}

}  // namespace
}  // namespace gruppetto::sim

int main(int argc, char** argv) {
    using namespace gruppetto::sim;
    const std::vector<std::string> words(argv + 1, argv + argc);
    try {
        if (words.size() != 3 && (words.size() != 2 || words[1] != "sweeps"))
            throw std::invalid_argument(
                "usage: learning_sim FOLDER (sweeps | TRACE noisy | TRACE none)");
        fmt::print(
            "case,seed,policy,makespan,waste,energy,time,contention,CPU,memory,disk,network\n");
        if (words.size() == 2) {
            sweep(words[0]);
        } else {
            swap_halves(words[0], words[1], words[2] == "none" ? Progress::none : Progress::noisy);
        }
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
        return 1;
    }
}
