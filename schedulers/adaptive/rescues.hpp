// Picks the running tasks that would delay the job's end, and as workers fall idle, moves or copies
// them there.
#pragma once

#include <deque>

#include "adaptive/bets.hpp"
#include "adaptive/moves.hpp"
#include "adaptive/races.hpp"

namespace gruppetto::adaptive {

class Rescues {
public:
    Rescues(const Forecast& forecast, const Races& races, Bets& bets, Moves& moves,
            bool saves_energy)
        : forecast_(forecast),
          races_(races),
          bets_(bets),
          moves_(moves),
          saves_energy_(saves_energy) {}

    // `tasks` has the best attempt of each running task.
    void plan(const FarmState& state, const std::vector<TaskForecast>& tasks);
    void carry_out(const FarmState& state, Proposals& core);
    void forget() { wishes_.clear(); }

private:
    // The most pressing first.
    enum class Motive : std::uint8_t {
        frees_worker,  // the attempt is at fault and not its worker, so ending it adds to the farm
        delays_end,
        bet,
    };
    struct Wish {
        Motive motive{};
        std::size_t racers = 1;
        AttemptId attempt{};
        TaskForecast task;  // its pointer holds only while the attempt is open
    };

    std::optional<Motive> motive_for(const FarmState& state, const TaskForecast& task) const;
    bool is_critical(const TaskForecast& task) const;
    bool holds_up_children(const TaskForecast& task) const;
    bool frees_worker(const FarmState& state, const TaskForecast& task) const;
    bool waits_for_queue(const FarmState& state, const Wish& wish, Seconds work) const;
    WorkerId best_target(const FarmState& state, const Attempt& attempt) const;
    void bet_on(const FarmState& state, const Wish& wish, WorkerId target, Proposals& core);
    void rescue(const FarmState& state, const Wish& wish, WorkerId target, Seconds work,
                Proposals& core);

    const Forecast& forecast_;
    const Races& races_;
    Bets& bets_;
    Moves& moves_;
    bool saves_energy_;
    std::deque<Wish> wishes_;
};

}  // namespace gruppetto::adaptive
