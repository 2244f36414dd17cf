// The energy model: a host draws idle + utilisation x (peak - idle), where utilisation is the
// tasks' CPU time over the host's. An attempt is charged what its CPU time adds, so the attempts
// and the hosts' idle draw add up to the total.
#pragma once

#include <map>

#include "record/history.hpp"

namespace gruppetto {

constexpr std::string_view energy_source = "model";

struct EnergyInterval {
    std::string host;
    Seconds start = 0;
    Seconds end = 0;
    double utilisation = 0;
    double joules = 0;
};

class EnergyModel {
public:
    explicit EnergyModel(const History& history);

    double joules_of(const AttemptEnded& ended) const;
    double total_joules() const;
    std::vector<EnergyInterval> intervals() const;

private:
    struct Host {
        std::uint32_t cpus = 1;
        std::vector<Seconds> cpu_seconds;  // per interval
    };
    struct Session {
        Seconds start = 0;
        Seconds end = 0;
        double idle_watts = 0;
        double peak_watts = 0;
        std::map<std::string, Host> hosts;
        std::map<WorkerId, Host*> host_of;

        std::size_t interval_count() const;
        Seconds interval_length() const {
            return (end - start) / static_cast<double>(interval_count());
        }
        double joules_per_cpu_second(const Host& host) const {
            return (peak_watts - idle_watts) / host.cpus;
        }
    };

    std::pair<const Session*, Host*> place_of(const AttemptEnded& ended) const;
    void spread(const AttemptEnded& ended);

    std::map<std::uint32_t, Session> sessions_;
};

}  // namespace gruppetto
