#include "probes/energy_counters.hpp"

#include <cmath>
#include <set>

#include "base/file.hpp"
#include "probes/proc_text.hpp"

namespace gruppetto {
namespace {

double leading_number(const std::filesystem::path& file) {
    return number_at(try_read_file(file).value_or(""), 0);
}

// AMD and Hygon have one counter a package. Before Linux 6.12, each of its dies could be listed as
// a zone that reads this same counter. The kernel numbers these vendors 2 and 9.
bool dies_share_a_counter(const std::filesystem::path& sys) {
    const std::string cpu = try_read_file(sys / "devices/system/cpu/modalias").value_or("");
    return cpu.starts_with("cpu:type:x86,ven0002") || cpu.starts_with("cpu:type:x86,ven0009");
}

}  // namespace

// Zones overlap: psys holds the packages, a package its cores, and intel-rapl-mmio repeats a
// package. Memory is beside the packages.
EnergyCounters::EnergyCounters(const std::filesystem::path& sys) {
    std::vector<Counter> packages;
    std::vector<Counter> memory;
    std::vector<Counter> platform;
    const bool once_a_package = dies_share_a_counter(sys);
    std::set<std::string> counted_packages;
    std::error_code absent;
    for (const auto& zone : std::filesystem::directory_iterator(sys / "class/powercap", absent)) {
        if (!zone.path().filename().string().starts_with("intel-rapl:")) continue;
        const std::string name = try_read_file(zone.path() / "name").value_or("");
        const Counter counter{zone.path() / "energy_uj", 1e-6,
                              leading_number(zone.path() / "max_energy_range_uj")};
        if (name.starts_with("package") &&
            (!once_a_package || counted_packages.insert(name.substr(0, name.find("-die-"))).second))
            packages.push_back(counter);
        if (trim(name) == "dram") memory.push_back(counter);
        if (name.starts_with("psys")) platform = {counter};
    }
    if (!packages.empty()) packages.insert(packages.end(), memory.begin(), memory.end());
    const std::vector<Counter> cray{{sys / "cray/pm_counters/energy"}};
    if (use(EnergySource::cray, cray) || use(EnergySource::rapl_packages, packages) ||
        use(EnergySource::rapl_platform, platform))
        forbidden_.clear();
}

// Uses these counters only if all of them can be read, so that a part of the host's energy is never
// reported as the whole.
bool EnergyCounters::use(EnergySource source, std::vector<Counter> counters) {
    for (Counter& counter : counters) {
        counter.last = leading_number(counter.file);
        if (!std::isnan(counter.last)) continue;
        std::error_code absent;
        if (std::filesystem::exists(counter.file, absent)) forbidden_ = counter.file;
        return false;
    }
    if (counters.empty()) return false;
    source_ = source;
    counters_ = std::move(counters);
    return true;
}

double EnergyCounters::take_joules() {
    double joules = counters_.empty() ? unknown : 0;
    for (Counter& counter : counters_) {
        const double before = std::exchange(counter.last, leading_number(counter.file));
        const double step = counter.last - before + (counter.last < before ? counter.range : 0);
        joules += step >= 0 ? step * counter.joules_per_unit : unknown;
    }
    return joules;
}

}  // namespace gruppetto
