#include "core/probe_speeds.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto {
namespace {

constexpr double loaded_from = 0.5;  // of a host's CPUs in use
// By so much a processor with one busy core may outrun itself with all cores busy.
constexpr double most_turbo = 1.5;
// Memory readings scatter widely, with what the caches happen to hold.
constexpr double memory_margin = 0.7;
// A review looks at all workers, so it waits until one in so many has a new reading.
constexpr std::size_t workers_per_new_reading = 8;
constexpr double change_worth_recording = 1.2;
constexpr Seconds longest_between_records = 60;

// For a reading that is compared with those under the other load.
double with_benefit_of_doubt(double speed, bool loaded) {
    return loaded ? std::clamp(1.0, speed, speed * most_turbo)
                  : std::clamp(1.0, speed / most_turbo, speed);
}

Evidence evidence_of(const Quartiles& peers, double fence, double share) {
    return {peers.q1 / peers.median, 1, peers.q3 / peers.median, fence, share};
}

}  // namespace

void ProbeSpeeds::note(WorkerId id, const Probe& probe) {
    if (!(probe.cpu > 0)) return;
    workers_.resize(state_.workers.all().size());
    Readings& own = workers_[number_of(id)];
    if (std::isnan(own.latest[0].cpu)) {
        ++probed_;
        state_.workers.change(id, [&](Worker& worker) { worker.first_probe = probe; });
    }
    const bool loaded = state_.host_of(id).load.cpu_use >= loaded_from;
    std::shift_right(own.latest.begin(), own.latest.end(), 1);
    own.latest[0] = own.by_load[loaded ? 1 : 0] = {
        static_cast<float>(probe.cpu_score()), static_cast<float>(probe.memory_score()), loaded};
    ++news_;
    record_if_new(id, probe);
}

void ProbeSpeeds::record_if_new(WorkerId id, const Probe& probe) {
    Readings& own = workers_[number_of(id)];
    const Reading& reading = own.latest[0];
    const double change = std::abs(std::log(reading.cpu / own.on_record.cpu));
    if (change < std::log(change_worth_recording) &&
        state_.now - own.recorded_at < longest_between_records)
        return;
    own.on_record = reading;
    own.recorded_at = state_.now;
    orders_.emplace_back(ProbeSample{state_.now, id, probe, reading.loaded});
}

bool ProbeSpeeds::has_news() const {
    return news_ > 0 && news_ * workers_per_new_reading >= probed_;
}

// The IQR rule is blind to a slow quarter, and to one slow worker in three. So the quartiles are of
// the readings near the middle one. There is no yardstick unless most workers have a reading.
ProbeSpeeds::Yardstick ProbeSpeeds::yardstick(bool loaded, float Reading::*score,
                                              double margin) const {
    std::vector<double> scores;
    for (const Readings& own : workers_) {
        if (const float value = own.by_load[loaded ? 1 : 0].*score; value > 0)
            scores.push_back(value);
    }
    if (2 * scores.size() <= probed_) return {};
    const double middle = upper_median(scores);
    std::erase_if(scores, [&](double value) {
        return value < middle * (1 - margin) || value * (1 - margin) > middle;
    });
    const Quartiles peers = quartiles_of(std::move(scores));
    return {peers, peers.low_fence(state_.baselines.settings().k, margin) / peers.median};
}

std::vector<Verdict> ProbeSpeeds::review() {
    news_ = 0;
    const double margin = state_.baselines.settings().margin;
    const Yardsticks usual{
        {yardstick(false, &Reading::cpu, margin), yardstick(true, &Reading::cpu, margin)},
        yardstick(false, &Reading::memory, std::max(margin, memory_margin))};
    std::vector<Verdict> turned;
    std::vector<double> speeds(workers_.size(), unknown);
    for (std::uint32_t number = 1; number < workers_.size(); ++number) {
        if (workers_[number].latest[0].cpu > 0)
            speeds[number] = judge(WorkerId{number}, usual, turned);
    }
    set_speeds(speeds);
    return turned;
}

// A change that all workers share reaches the yardstick before it reaches their speeds, which are
// of several readings. So those are measured against their own middle.
void ProbeSpeeds::set_speeds(const std::vector<double>& by_number) {
    std::vector<double> known = by_number;
    std::erase_if(known, [](double speed) { return std::isnan(speed); });
    const double middle = upper_median(known);
    const double margin = state_.baselines.settings().margin;
    for (std::uint32_t number = 1; number < by_number.size(); ++number) {
        const double speed = by_number[number] / middle;
        if (std::isnan(speed)) continue;
        const bool is_usual = speed > 1 - margin && speed * (1 - margin) < 1;
        state_.workers.change(WorkerId{number}, [&](Worker& worker) {
            worker.probe_speed = is_usual ? 1 : static_cast<float>(speed);
        });
    }
}

double ProbeSpeeds::judge(WorkerId id, const Yardsticks& usual, std::vector<Verdict>& turned) {
    std::array<double, remembered> speeds{};
    std::size_t known = 0;
    std::size_t slow_cpu = 0;
    std::size_t slow_memory = 0;
    Evidence of_cpu;
    Evidence of_memory;
    for (const Reading& reading : workers_[number_of(id)].latest) {
        const bool has_like = usual.cpu[reading.loaded ? 1 : 0].peers.median > 0;
        const Yardstick& cpu = usual.cpu[reading.loaded == has_like ? 1 : 0];
        double speed = reading.cpu / cpu.peers.median;
        if (std::isnan(speed)) continue;
        if (!has_like) speed = with_benefit_of_doubt(speed, reading.loaded);
        speeds[known++] = speed;
        if (speed < cpu.fence && slow_cpu++ == 0) of_cpu = evidence_of(cpu.peers, cpu.fence, speed);
        const double memory = reading.loaded ? unknown : reading.memory / usual.memory.peers.median;
        if (memory < usual.memory.fence && slow_memory++ == 0)
            of_memory = evidence_of(usual.memory.peers, usual.memory.fence, memory);
    }
    if (known == 0) return unknown;

    const double speed = upper_median(std::span(speeds).first(known));
    if (state_.workers[id].slow_in_probe) {
        if (slow_cpu + slow_memory == 0) turned.push_back({id, Grounds::probe, false});
    } else if (slow_cpu == remembered) {
        of_cpu.value = speed;
        turned.push_back({id, Grounds::probe, true, of_cpu});
    } else if (slow_memory == remembered) {
        turned.push_back({id, Grounds::memory_probe, true, of_memory});
    }
    return speed;
}

}  // namespace gruppetto
