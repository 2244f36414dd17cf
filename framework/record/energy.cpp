#include "record/energy.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto {
namespace {

// One impossible figure must not spoil a whole run's total.
double plausible(double amount) {
    constexpr double largest = 1e15;
    return amount > 0 && amount < largest ? amount : 0;
}

}  // namespace

std::size_t EnergyModel::Session::interval_count() const {
    constexpr double most_intervals = 500;
    return static_cast<std::size_t>(std::clamp(std::ceil(end - start), 1.0, most_intervals));
}

EnergyModel::EnergyModel(const History& history) {
    Session* session = nullptr;
    history.replay([&](const Entry& entry) {
        if (const auto* started = std::get_if<SessionStarted>(&entry)) {
            session = &(sessions_[started->session] = {});
            session->start = session->end = started->time;
            session->idle_watts = plausible(started->idle_watts);
            session->peak_watts = std::max(session->idle_watts, plausible(started->peak_watts));
            session->hosts[started->master_host];
        }
        if (session == nullptr) return;
        session->end = std::max(session->end, time_of(entry));
        if (const auto* enrolled = std::get_if<WorkerEnrolled>(&entry)) {
            Host& host = session->hosts[enrolled->host];
            host.cpus = std::max(host.cpus, enrolled->host_cpus);
            session->host_of[enrolled->worker] = &host;
        }
    });
    for (auto& [number, each] : sessions_) {
        for (auto& [name, host] : each.hosts) host.cpu_seconds.resize(each.interval_count());
    }
    history.replay_only<AttemptEnded>([this](const AttemptEnded& ended) { spread(ended); });
}

auto EnergyModel::place_of(const AttemptEnded& ended) const -> std::pair<const Session*, Host*> {
    const auto session = sessions_.find(ended.session);
    if (session == sessions_.end()) return {};
    const auto host = session->second.host_of.find(ended.attempt.worker);
    if (host == session->second.host_of.end()) return {};
    return {&session->second, host->second};
}

// Evenly over the attempt's time.
void EnergyModel::spread(const AttemptEnded& ended) {
    const auto [session, host] = place_of(ended);
    if (host == nullptr || session->end <= session->start) return;
    const std::size_t count = host->cpu_seconds.size();
    const auto position = [&, session = session](Seconds time) {
        return std::clamp((time - session->start) / session->interval_length(), 0.0,
                          std::nextafter(static_cast<double>(count), 0.0));
    };
    const double from = position(ended.attempt.start);
    const double to = position(ended.attempt.end);
    for (auto index = static_cast<std::size_t>(from); index <= static_cast<std::size_t>(to);
         ++index) {
        const auto edge = static_cast<double>(index);
        const double share =
            to > from ? (std::min(to, edge + 1) - std::max(from, edge)) / (to - from) : 1;
        host->cpu_seconds[index] += share * plausible(ended.attempt.cpu_seconds);
    }
}

double EnergyModel::joules_of(const AttemptEnded& ended) const {
    const auto [session, host] = place_of(ended);
    return host == nullptr
               ? unknown
               : plausible(ended.attempt.cpu_seconds) * session->joules_per_cpu_second(*host);
}

std::vector<EnergyInterval> EnergyModel::intervals() const {
    std::vector<EnergyInterval> intervals;
    for (const auto& [number, session] : sessions_) {
        const Seconds length = session.interval_length();
        if (length <= 0) continue;
        for (const auto& [name, host] : session.hosts) {
            Seconds start = session.start;
            for (const Seconds cpu : host.cpu_seconds) {
                intervals.push_back(
                    {name, start, start + length, cpu / (length * host.cpus),
                     session.idle_watts * length + cpu * session.joules_per_cpu_second(host)});
                start += length;
            }
        }
    }
    return intervals;
}

double EnergyModel::total_joules() const {
    double total = 0;
    for (const EnergyInterval& interval : intervals()) total += interval.joules;
    return total;
}

}  // namespace gruppetto
