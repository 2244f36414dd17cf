// GRUPPETTO_SIM_SEEDS sets the number of seeds, and GRUPPETTO_SIM_FIRST_SEED the first.
// A run of one seed prints its story.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>

#include "base/text.hpp"
#include "invariants.hpp"
#include "random_scenario.hpp"
#include "sim/simulation.hpp"

namespace gruppetto::sim {
namespace {

std::uint64_t from_environment(const char* name, std::uint64_t otherwise) {
    const char* text = std::getenv(name);
    if (text == nullptr) return otherwise;
    if (const auto count = parse_count(text)) return *count;
    throw std::invalid_argument(fmt::format("{} must be a count, not '{}'", name, text));
}

class Chronicle : public Invariants {
public:
    Chronicle(const Scenario& scenario, bool tell) : Invariants(scenario), tell_(tell) {}

    void attempt_recorded(const AttemptFact& attempt) override {
        if (tell_) {
            story += fmt::format("{:9.4f} worker {}: attempt {} of task {} (+{}) {}\n", attempt.end,
                                 number_of(attempt.worker), attempt.number, attempt.tasks.first,
                                 attempt.tasks.count - 1, name_of(attempt.outcome));
        }
        Invariants::attempt_recorded(attempt);
    }
    void decision_recorded(const Decision& decision) override {
        if (tell_) {
            story += fmt::format("{:9.4f} worker {}: {}, task {}, target {}: {}\n", decision.time,
                                 number_of(decision.worker), name_of(decision.action),
                                 decision.task, number_of(decision.target), decision.reason);
        }
        actions.push_back(decision.action);
        if (decision.refusal == Refusal::deadly) too_deadly_to_copy_.insert(decision.task);
        Invariants::decision_recorded(decision);
    }

    // Empty if all went well.
    std::string breach_in(const RandomScenario& random) {
        try {
            if (simulate(random.scenario(), *this).end != SimulationEnd::finished) {
                return too_deadly_to_copy_.contains(random.needs_copy()) ? ""
                                                                         : "the run does not end";
            }
            return every_task_is_settled() ? "" : "the run ends with a task unsettled";
        } catch (const std::exception& breach) {
            return breach.what();
        }
    }

    std::string story;
    std::vector<Action> actions;

private:
    bool tell_;
    std::set<TaskNumber> too_deadly_to_copy_;
};

void check_seeds(bool of_graphs) {
    const std::uint64_t first = from_environment("GRUPPETTO_SIM_FIRST_SEED", 1);
    const std::uint64_t seeds = from_environment("GRUPPETTO_SIM_SEEDS", 10'000);
    for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
        const RandomScenario random(seed, of_graphs);
        Chronicle chronicle(random.scenario(), seeds == 1);
        const std::string breach = chronicle.breach_in(random);
        fmt::print("{}", chronicle.story);
        ASSERT_TRUE(breach.empty())
            << "seed " << seed << ": " << breach
            << "\nFor its story, set GRUPPETTO_SIM_SEEDS=1 GRUPPETTO_SIM_FIRST_SEED=" << seed;
    }
}

TEST(FaultSimulation, InvariantsHoldForEverySeed) {
    check_seeds(false);
}

TEST(FaultSimulation, InvariantsHoldForGraphsAndShapes) {
    check_seeds(true);
}

// Each of these is the first seed with its kind of case, and lies beyond the usual number.
TEST(FaultSimulation, InvariantsHoldForRareCases) {
    constexpr std::uint64_t pause_while_a_stray_runs = 24'021;
    constexpr std::uint64_t third_loss_during_a_stop = 36'301;
    constexpr std::uint64_t queued_under_the_last_master = 128'174;
    constexpr std::uint64_t rerun_from_a_silent_worker = 287'001;
    constexpr std::uint64_t join_just_after_a_later_deadline = 624'503;
    for (const std::uint64_t seed :
         {pause_while_a_stray_runs, third_loss_during_a_stop, queued_under_the_last_master,
          rerun_from_a_silent_worker, join_just_after_a_later_deadline}) {
        const RandomScenario random(seed);
        EXPECT_EQ(Chronicle(random.scenario(), false).breach_in(random), "") << seed;
    }
}

TEST(FaultSimulation, InvariantsHoldForRareGraphs) {
    constexpr std::uint64_t last_chance_on_a_failing_worker = 908;
    constexpr std::uint64_t last_worker_with_work_that_fits_nowhere = 1'443;
    constexpr std::uint64_t lead_falls_silent_after_its_answer = 4'840;
    constexpr std::uint64_t nodes_of_two_sizes_on_a_host = 5'835;
    constexpr std::uint64_t ranks_need_an_excluded_worker = 139'592;
    for (const std::uint64_t seed :
         {last_chance_on_a_failing_worker, last_worker_with_work_that_fits_nowhere,
          lead_falls_silent_after_its_answer, nodes_of_two_sizes_on_a_host,
          ranks_need_an_excluded_worker}) {
        const RandomScenario random(seed, true);
        EXPECT_EQ(Chronicle(random.scenario(), false).breach_in(random), "") << seed;
    }
}

TEST(FaultSimulation, TheSeedsProvokeEveryKindOfDecision) {
    std::map<Action, int> counts;
    for (std::uint64_t seed = 1; seed <= 500; ++seed) {
        const RandomScenario random(seed);
        Chronicle chronicle(random.scenario(), false);
        chronicle.breach_in(random);
        for (const Action action : chronicle.actions) ++counts[action];
    }
    for (std::uint8_t index = 0; name_of(Action{index}) != "unknown"; ++index) {
        EXPECT_GT(counts[Action{index}], 0) << name_of(Action{index});
    }
}

TEST(FaultSimulation, ASeedAlwaysGivesTheSameRun) {
    const auto story_of = [](std::uint64_t seed) {
        const RandomScenario random(seed);
        Chronicle chronicle(random.scenario(), true);
        chronicle.breach_in(random);
        return chronicle.story;
    };
    for (std::uint64_t seed = 1; seed <= 20; ++seed) {
        EXPECT_EQ(story_of(seed), story_of(seed));
        EXPECT_NE(story_of(seed), story_of(seed + 1));
    }
}

}  // namespace
}  // namespace gruppetto::sim
