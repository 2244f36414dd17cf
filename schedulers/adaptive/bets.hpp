// A copy of a silent task on a healthy worker is a bet: that the attempt is unlucky or hangs, and
// not that the task is long. This keeps the account. Bets are made while their losses stay within a
// budget, and a copy that proves as slow as the original is given up.
#pragma once

#include <array>
#include <map>

#include "adaptive/forecast.hpp"
#include "core/policy.hpp"

namespace gruppetto::adaptive {

// A task of this lateness is far beyond its peers.
constexpr double very_late = 3;

class Bets {
public:
    // `budget` is a share of the workers' time.
    Bets(const Forecast& forecast, double budget) : forecast_(forecast), budget_(budget) {}

    // Due after each update of the forecast. Gives up the copies that have had their chance.
    void review(const FarmState& state, Proposals& core);
    // Due after that. `tasks` has the best attempt of each running task.
    void count_late(const FarmState& state, const std::vector<TaskForecast>& tasks);
    bool allows(const FarmState& state, const TaskForecast& task) const;
    // `copy` is the id of the attempt that has just been started.
    void make(const FarmState& state, const TaskForecast& task, AttemptId copy);
    void ended(const AttemptFact& fact);
    void forget_tasks() { tries_.clear(); }

private:
    struct Bet {
        AttemptId original{};
        int tries = 0;            // earlier bets on its task
        bool on_suspect = false;  // something points to the original's worker
        Seconds stake = 0;        // what it is expected to lose
    };

    struct Score {
        double wins = 0;
        double losses = 0;
    };

    bool points_to_worker(const FarmState& state, const Attempt& attempt) const;
    // The work after which a copy is given up.
    Seconds patience_for(const Attempt& attempt, int tries, bool on_suspect) const;
    int tries_of(const Attempt& attempt) const;
    Bet terms_for(const FarmState& state, const Attempt& attempt) const;

    const Forecast& forecast_;
    double budget_;
    std::map<AttemptId, Bet> open_;    // by copy
    std::map<TaskNumber, int> tries_;  // of running tasks
    Seconds at_stake_ = 0;
    Seconds lost_ = 0;
    Seconds workers_time_ = 0;  // while there was work
    Seconds reviewed_at_ = never;
    std::array<Score, 2> scores_{};  // by Bet::on_suspect
    std::ptrdiff_t late_tasks_ = 0;
};

}  // namespace gruppetto::adaptive
