// The one grammar of `--inject`, for real and simulated runs:
//
//   slow:WHO:FACTOR[@T[..UNTIL]], and likewise slowcpu and slowio
//   freeze:WHO[@T[..UNTIL]]   kill:WHO[@T]   bursts:WHO:FACTOR:BURST:CALM
//
// WHO is a worker's number, a percentage of the workers, or a host such as node3. A time is a
// duration, or a percentage of the job's ideal length. Each caller refuses what it cannot do, in
// its own words.
#pragma once

#include <optional>
#include <string_view>

#include "model/injection.hpp"

namespace gruppetto {

// In seconds, or as a share of the job's ideal length, so that one fault suits any job.
struct FaultTime {
    double value = 0;
    bool is_share = false;

    Seconds in(Seconds ideal_length) const { return is_share ? value * ideal_length : value; }
};

struct FaultSpec {
    enum class Kind : std::uint8_t { slow, slow_cpu, slow_io, bursts, freeze, kill };
    Kind kind{};
    std::uint32_t worker = 0;  // from 1; 0 if `host` or `share` is given instead
    std::uint32_t host = 0;    // from 1
    double share = 0;          // the share of the workers that the fault hits
    double factor = 1;         // how many times slower they become
    FaultTime from{};
    FaultTime until{never};
    FaultTime mean_burst{};  // the mean length of a slow spell
    FaultTime mean_calm{};   // the mean time between two of them
};

// None if the text does not follow the grammar.
std::optional<FaultSpec> parse_fault_spec(std::string_view text);

// None for what only a simulation can do: slowio, bursts, hosts, percentages, and a fault that
// ends.
std::optional<Injection> as_injection(const FaultSpec& fault);

}  // namespace gruppetto
