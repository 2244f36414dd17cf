#include "record/energy.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"

namespace gruppetto {
namespace {

// Readings are timed as they reach the master, so they do not quite meet.
constexpr Seconds seam = 0.4;

// One impossible figure must not spoil a whole run's total.
double plausible(double amount) {
    constexpr double largest = 1e15;
    return amount > 0 && amount < largest ? amount : 0;
}

constexpr EnergySources bit_of(EnergySource source) {
    return 1U << static_cast<unsigned>(source);
}

void add_reading(std::vector<EnergyInterval>& intervals, EnergyInterval reading, Seconds origin) {
    const Seconds last_end = intervals.empty() ? origin : intervals.back().end;
    if (reading.end <= last_end && !intervals.empty()) intervals.back().joules += reading.joules;
    // A counter may not move in a moment, but no host runs on nothing: that is no measurement.
    if (reading.end <= last_end || reading.joules == 0) return;
    if (reading.start < last_end + seam || reading.start >= reading.end) reading.start = last_end;
    intervals.push_back(reading);
}

// Calls `visit` with each interval that the attempt lies in, and its CPU time there.
template <class Intervals>
void over_intervals(Intervals& intervals, const AttemptFact& attempt, const auto& visit) {
    const Seconds length = attempt.end - attempt.start;
    auto interval = std::partition_point(intervals.begin(), intervals.end(), [&](const auto& each) {
        return length > 0 ? each.end <= attempt.start : each.end < attempt.start;
    });
    for (; interval != intervals.end() && interval->start <= attempt.end; ++interval) {
        if (length <= 0) return visit(*interval, plausible(attempt.cpu_seconds));
        const Seconds inside =
            std::min(attempt.end, interval->end) - std::max(attempt.start, interval->start);
        if (inside > 0) visit(*interval, plausible(attempt.cpu_seconds) * inside / length);
    }
}

}  // namespace

std::string_view name_of(EnergySource source) {
    constexpr std::array names{"model", "rapl", "rapl", "cray", "nvml"};
    return names.at(static_cast<std::size_t>(source));
}

std::string_view scope_of(EnergySource source) {
    constexpr std::array scopes{"host", "packages", "platform", "host", "gpus"};
    return scopes.at(static_cast<std::size_t>(source));
}

std::string name_of_sources(EnergySources sources) {
    std::vector<std::string> names;
    for (unsigned index = 0; sources >> index != 0; ++index) {
        const std::string_view name = name_of(static_cast<EnergySource>(index));
        if ((sources >> index & 1U) != 0 && (names.empty() || names.back() != name))
            names.emplace_back(name);
    }
    return names.empty() ? "model" : join(names, "+");
}

std::string describe_sources(EnergySources sources) {
    const EnergySources measured = sources & ~bit_of(EnergySource::model);
    if (measured == 0) return "modelled, not measured";
    return (measured == sources ? "measured by " : "partly modelled, partly measured by ") +
           name_of_sources(measured);
}

EnergyLedger::EnergyLedger(const History& history) {
    Session* session = nullptr;
    std::size_t index = 0;
    history.replay_of<SessionStarted, HostSample, WorkerEnrolled, Decision>(Overloaded{
        [&](const SessionStarted& started) {
            session = &(sessions_[started.session] = {});
            session->start = started.time;
            session->end = history.end_of_session(index++);
            session->idle_watts = plausible(started.idle_watts);
            session->peak_watts = std::max(session->idle_watts, plausible(started.peak_watts));
            session->arrive(session->hosts[started.master_host], started.time);
        },
        [&](const Decision& decision) {
            if (session != nullptr) session->take(decision);
        },
        [&](const HostSample& sample) {
            if (session != nullptr) session->take(sample);
        },
        [&](const WorkerEnrolled& enrolled) {
            if (session == nullptr) return;
            Host& host = session->hosts[enrolled.host];
            host.cpus = std::max(host.cpus, enrolled.host_cpus);
            session->host_of[enrolled.worker] = &host;
            session->arrive(host, enrolled.joined_at);
        }});
    for (auto& [number, each] : sessions_) {
        for (auto& [name, host] : each.hosts) each.model_gaps(host);
    }
    history.replay_only<AttemptEnded>([this](const AttemptEnded& ended) {
        Host* const host = host_of(ended);
        if (host == nullptr) return;
        const auto occupy = [&](EnergyInterval& interval, Seconds cpu) {
            interval.utilisation += cpu / ((interval.end - interval.start) * host->cpus);
        };
        over_intervals(host->own, ended.attempt, occupy);
        over_intervals(host->gpus, ended.attempt, occupy);
    });
    for (auto& [number, each] : sessions_) {
        for (auto& [name, host] : each.hosts) each.set_prices(host);
    }
}

void EnergyLedger::Session::take(const HostSample& sample) {
    const auto host = host_of.find(sample.worker);
    if (host == host_of.end()) return;
    const HostReading& reading = sample.reading;
    const Seconds from = sample.time - plausible(reading.seconds);
    if (reading.source > EnergySource::model && reading.source < EnergySource::nvml)
        add_reading(host->second->own,
                    {from, sample.time, reading.source, plausible(reading.joules)}, start);
    add_reading(host->second->gpus,
                {from, sample.time, EnergySource::nvml, plausible(reading.gpu_joules)}, start);
}

void EnergyLedger::Session::arrive(Host& host, Seconds time) const {
    if (host.present++ > 0) return;
    host.stays.push_back({std::fmax(time, host.stays.empty() ? start : host.stays.back().until)});
}

void EnergyLedger::Session::take(const Decision& decision) {
    const auto found = host_of.find(decision.worker);
    if (decision.action != Action::leave || found == host_of.end()) return;
    Host& host = *found->second;
    if (host.present > 0 && --host.present == 0) host.stays.back().until = decision.time;
}

// A host that has joined is counted only for as long as it stays.
void EnergyLedger::Session::model_gaps(Host& host) const {
    Intervals& measured = host.own;
    constexpr double most_intervals = 500;
    const Seconds step = std::max(1.0, (end - start) / most_intervals);
    if (!measured.empty() && end - measured.back().end < seam) measured.back().end = end;
    Intervals all;
    const auto model_between = [&](Seconds from, Seconds until) {
        const double count = std::ceil((until - from) / step);
        for (int index = 1; index <= count; ++index) {
            all.push_back({index == 1 ? from : all.back().end,
                           index == count ? until : from + (until - from) * index / count});
        }
    };
    const auto model_until = [&](Seconds until) {
        for (const Stay& stay : host.stays)
            model_between(std::max(stay.from, all.empty() ? start : all.back().end),
                          std::min(stay.until, until));
    };
    for (const EnergyInterval& interval : measured) {
        model_until(interval.start);
        all.push_back(interval);
    }
    model_until(end);
    measured = std::move(all);
}

// A measured interval's joules go to all of the host's CPU time alike, used or not.
void EnergyLedger::Session::set_prices(Host& host) const {
    for (Intervals* intervals : {&host.own, &host.gpus}) {
        for (EnergyInterval& interval : *intervals) {
            const Seconds length = interval.end - interval.start;
            if (interval.source == EnergySource::model) {
                interval.price = (peak_watts - idle_watts) / host.cpus;
                interval.joules =
                    length * (idle_watts + interval.utilisation * (peak_watts - idle_watts));
            } else {
                interval.price =
                    interval.joules / (length * host.cpus * std::max(interval.utilisation, 1.0));
            }
        }
    }
}

EnergyLedger::Host* EnergyLedger::host_of(const AttemptEnded& ended) const {
    const auto session = sessions_.find(ended.session);
    if (session == sessions_.end()) return nullptr;
    const auto host = session->second.host_of.find(ended.attempt.worker);
    return host == session->second.host_of.end() ? nullptr : host->second;
}

Charge EnergyLedger::charge_of(const AttemptEnded& ended) const {
    const Host* const host = host_of(ended);
    if (host == nullptr) return {};
    Charge charge{0};
    const auto add = [&](const EnergyInterval& interval, Seconds cpu) {
        charge.joules += cpu * interval.price;
        charge.sources |= bit_of(interval.source);
    };
    over_intervals(host->own, ended.attempt, add);
    over_intervals(host->gpus, ended.attempt, add);
    return charge;
}

void EnergyLedger::each_interval(
    const std::function<void(const std::string&, const EnergyInterval&)>& visit) const {
    for (const auto& [number, session] : sessions_) {
        for (const auto& [name, host] : session.hosts) {
            for (const EnergyInterval& interval : host.own) visit(name, interval);
            for (const EnergyInterval& interval : host.gpus) visit(name, interval);
        }
    }
}

Charge EnergyLedger::total() const {
    Charge total{0};
    each_interval([&](const std::string& /*host*/, const EnergyInterval& interval) {
        total.joules += interval.joules;
        total.sources |= bit_of(interval.source);
    });
    return total;
}

}  // namespace gruppetto
