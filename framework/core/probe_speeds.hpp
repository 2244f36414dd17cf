// Compares the workers' probes. It needs no task, and works from two workers on.
//
// A loaded host has a lower clock and busy memory, so a reading is compared with those that were
// taken under a like load. Memory counts only on a quiet host, as tasks may take all its bandwidth.
#pragma once

#include <array>
#include <vector>

#include "core/farm_state.hpp"
#include "core/orders.hpp"
#include "core/verdict.hpp"

namespace gruppetto {

class ProbeSpeeds {
public:
    ProbeSpeeds(FarmState& state, Orders& orders) : state_(state), orders_(orders) {}

    void note(WorkerId id, const Probe& probe);
    // Whether enough readings are new for a review to be worth its time.
    bool has_news() const;
    // Sets each Worker::probe_speed. Returns the verdicts that have turned.
    std::vector<Verdict> review();

private:
    // One reading may be a fluke, so a verdict takes this many in a row.
    static constexpr std::size_t remembered = 3;

    struct Reading {
        float cpu = unmeasured;
        float memory = unmeasured;
        bool loaded = false;
    };
    struct Readings {
        std::array<Reading, remembered> latest{};  // the newest first
        std::array<Reading, 2> by_load{};          // the newest on a quiet and on a loaded host
        Reading on_record;
        Seconds recorded_at = -never;
    };
    // What is usual under one load. The fence is a share of the median.
    struct Yardstick {
        Quartiles peers;
        double fence = unknown;
    };
    struct Yardsticks {
        std::array<Yardstick, 2> cpu;  // quiet, loaded
        Yardstick memory;
    };

    void record_if_new(WorkerId id, const Probe& probe);
    Yardstick yardstick(bool loaded, float Reading::*score, double margin) const;
    // Returns its speed, which is unknown without a yardstick.
    double judge(WorkerId id, const Yardsticks& usual, std::vector<Verdict>& turned);
    void set_speeds(const std::vector<double>& by_number);

    FarmState& state_;
    Orders& orders_;
    std::vector<Readings> workers_;  // by number
    std::size_t probed_ = 0;
    std::size_t news_ = 0;
};

}  // namespace gruppetto
