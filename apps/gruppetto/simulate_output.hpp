// What `gruppetto simulate` prints.
#pragma once

#include "sim/trial.hpp"

namespace gruppetto {

struct PolicyRuns {
    std::string policy;
    std::vector<sim::Figures> by_seed{};
};

// Every policy on one job, under one reading of its slowness.
struct Comparison {
    std::string job;
    std::uint64_t tasks = 0;
    std::uint64_t left_out = 0;
    std::size_t workers = 0;
    Seconds report_period = 0;  // with the first seed
    sim::Slowness slowness{};
    std::vector<PolicyRuns> policies{};  // the others are measured against the first
};

std::string comparison_table(const Comparison& comparison);
std::string comparisons_json(const std::vector<Comparison>& comparisons);

}  // namespace gruppetto
