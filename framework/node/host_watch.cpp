#include "node/host_watch.hpp"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "base/clock.hpp"
#include "probes/energy_counters.hpp"
#include "probes/gpu_energy.hpp"
#include "probes/host.hpp"
#include "probes/host_load.hpp"

namespace gruppetto {
namespace {

// RAPL's smallest ranges, of 65 kJ, last two minutes at 500 W, so no wrap can go unseen.
constexpr Seconds longest_reading_period = 30;
constexpr double readings_per_age = 100;

}  // namespace

HostWatch::~HostWatch() {
    end();
    thread_.join();
}

void HostWatch::end() {
    const std::lock_guard lock(mutex_);
    ending_ = true;
    wake_.notify_one();
}

std::vector<AgentMessage> HostWatch::take_news() {
    if (!has_news_) return {};
    const std::lock_guard lock(mutex_);
    has_news_ = false;
    return std::exchange(news_, {});
}

void HostWatch::tell(AgentMessage message) {
    const std::lock_guard lock(mutex_);
    news_.push_back(std::move(message));
    has_news_ = true;
}

void HostWatch::watch(Seconds shortest_period) {
    const Seconds start = steady_now();
    EnergyCounters counters("/sys");
    HostLoadMeter load("/proc", host_cpus());
    if (!counters.forbidden().empty()) {
        tell(Notice{"energy", fmt::format("{} cannot be read on {}, so energy is modelled",
                                          counters.forbidden().string(), host_name())});
    }
    std::optional<GpuEnergy> gpus;
    if (counters.source() != EnergySource::cray) gpus.emplace();  // Cray's count has them
    bool is_last = false;
    for (Seconds last = start; !is_last;) {
        const std::chrono::duration<double> period(std::min(
            std::max(shortest_period, (last - start) / readings_per_age), longest_reading_period));
        std::unique_lock lock(mutex_);
        is_last = wake_.wait_for(lock, period, [this] { return ending_; });
        lock.unlock();
        const Seconds before = std::exchange(last, steady_now());
        tell(HostNews{{last - before, load.read(last - before), counters.source(),
                       counters.take_joules(), gpus ? gpus->take_joules() : unknown},
                      is_last});
    }
}

}  // namespace gruppetto
