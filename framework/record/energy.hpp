// A run's energy, by host and interval: measured where a host's counters were read, and else
// modelled as idle + utilisation x (peak - idle), where utilisation is the tasks' CPU time over the
// host's. Attempts are charged by their CPU time, and what is left is idle energy.
#pragma once

#include <map>

#include "record/history.hpp"

namespace gruppetto {

// A bit for each EnergySource behind a figure.
using EnergySources = unsigned;

// "rapl", or "model+nvml" for several.
std::string name_of_sources(EnergySources sources);
// "measured by RAPL", "modelled, not measured" and the like.
std::string describe_sources(EnergySources sources);
std::string_view name_of(EnergySource source);
// What it covers.
std::string_view scope_of(EnergySource source);

struct EnergyInterval {
    Seconds start = 0;
    Seconds end = 0;
    EnergySource source{};
    double joules = 0;
    double utilisation = 0;
    double price = 0;  // of a CPU second in it
};

struct Charge {
    double joules = unknown;
    EnergySources sources = 0;
};

class EnergyLedger {
public:
    explicit EnergyLedger(const History& history);

    Charge charge_of(const AttemptEnded& ended) const;
    Charge total() const;
    // A host's intervals overlap only where its GPUs are counted beside it.
    void each_interval(
        const std::function<void(const std::string& host, const EnergyInterval&)>& visit) const;

private:
    using Intervals = std::vector<EnergyInterval>;  // in order of time
    struct Stay {
        Seconds from = 0;
        Seconds until = never;
    };
    struct Host {
        std::uint32_t cpus = 1;
        std::vector<Stay> stays;  // in the session, in order
        std::size_t present = 0;  // workers, and the master
        Intervals own;
        Intervals gpus;
    };
    struct Session {
        Seconds start = 0;
        Seconds end = 0;
        double idle_watts = 0;
        double peak_watts = 0;
        std::map<std::string, Host> hosts;
        std::map<WorkerId, Host*> host_of;

        void take(const HostSample& sample);
        void arrive(Host& host, Seconds time) const;
        void take(const Decision& decision);
        void model_gaps(Host& host) const;
        void set_prices(Host& host) const;
    };

    Host* host_of(const AttemptEnded& ended) const;

    std::map<std::uint32_t, Session> sessions_;
};

}  // namespace gruppetto
