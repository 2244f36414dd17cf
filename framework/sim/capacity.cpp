#include "sim/capacity.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto::sim {
namespace {

struct SteadySpeed {
    double speed = 1;
    Seconds until = never;
};

// The loads' times count from `origin`.
SteadySpeed under_loads(const std::vector<Load>& loads, Seconds origin, Seconds time) {
    const auto next = std::partition_point(
        loads.begin(), loads.end(), [&](const Load& load) { return origin + load.from <= time; });
    return {next == loads.begin() ? 1 : next[-1].share,
            next == loads.end() ? never : origin + next->from};
}

SteadySpeed under_cycle(const LoadCycle& cycle, Seconds time) {
    double round = std::floor(time / cycle.period);
    // The division may have been rounded across the boundary between two rounds of the cycle.
    if (round * cycle.period > time) --round;
    if ((round + 1) * cycle.period <= time) ++round;
    SteadySpeed steady = under_loads(cycle.loads, round * cycle.period, time);
    steady.until = std::min(steady.until, (round + 1) * cycle.period);
    return steady;
}

SteadySpeed operator*(SteadySpeed a, SteadySpeed b) {
    return {a.speed * b.speed, std::min(a.until, b.until)};
}

SteadySpeed cpu_share_at(const WorkerModel& worker, Seconds time) {
    SteadySpeed steady = under_loads(worker.loads, 0, time);
    for (const auto& cycle : worker.cycles) steady = steady * under_cycle(*cycle, time);
    return steady;
}

SteadySpeed speed_at(const WorkerModel& worker, Seconds time) {
    return SteadySpeed{worker.speed} * cpu_share_at(worker, time) *
           under_loads(worker.cpu_loads, 0, time) * under_loads(worker.io_loads, 0, time);
}

}  // namespace

TimeSpent time_spent(const WorkerModel& worker, Seconds from, Seconds until) {
    TimeSpent spent;
    while (from < until) {
        const SteadySpeed offered = cpu_share_at(worker, from);
        const SteadySpeed used = offered * under_loads(worker.io_loads, 0, from);
        const Seconds length = std::min(used.until, until) - from;
        spent.denied += length * std::max(1 - offered.speed, 0.0);
        spent.computing += length * used.speed;
        from = used.until;
    }
    return spent;
}

double processor_speed(const WorkerModel& worker, Seconds time) {
    return worker.speed * under_loads(worker.cpu_loads, 0, time).speed;
}

Seconds work_between(const WorkerModel& worker, Seconds from, Seconds until) {
    Seconds work = 0;
    while (from < until) {
        const SteadySpeed steady = speed_at(worker, from);
        work += (std::min(steady.until, until) - from) * steady.speed;
        from = steady.until;
    }
    return work;
}

Seconds time_of_work(const WorkerModel& worker, Seconds from, Seconds work) {
    while (work > 0 && from != never) {
        const SteadySpeed steady = speed_at(worker, from);
        if (steady.speed > 0) {
            const Seconds end = from + work / steady.speed;
            if (end <= steady.until) return end;
            work -= (steady.until - from) * steady.speed;
        }
        from = steady.until;
    }
    return from;
}

double strangers_share(const WorkerModel& worker, Seconds time) {
    return worker.host_load ? 1 - under_cycle(*worker.host_load, time).speed : 0;
}

Seconds gone_at(const WorkerModel& worker) {
    for (const Outage& outage : worker.outages) {
        if (outage.kind == Outage::Kind::death || outage.until == never) return outage.from;
    }
    return never;
}

}  // namespace gruppetto::sim
