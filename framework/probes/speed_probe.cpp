#include "probes/speed_probe.hpp"

#include <sys/mman.h>

#include <cstring>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "base/quartiles.hpp"

namespace gruppetto {
namespace {

constexpr int steps_a_round = 50'000;
constexpr std::size_t bytes_a_round = 512U << 10U;
constexpr double arithmetic_part = 0.7;  // of a probe's length

Seconds cpu_now() {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

// The median, as an interrupt or a hypervisor may take most of one round.
double rounds_a_cpu_second(Seconds length, Seconds (*clock)(), bool (*round)()) {
    std::vector<double> speeds;
    const Seconds end = clock() + length;
    for (Seconds before = cpu_now(); speeds.empty() || clock() < end;) {
        if (!round()) return unknown;
        const Seconds after = cpu_now();
        speeds.push_back(1 / std::max(after - std::exchange(before, after), 1e-9));
    }
    return quantile_of(std::move(speeds), 0.5);
}

bool do_arithmetic() {
    static volatile double kept = 1;  // so that the compiler cannot drop the loop
    double value = kept;
    for (int step = 0; step < steps_a_round; ++step) value = value * 0.999 + 0.5;
    kept = value;
    return true;
}

// Fresh pages, so that no worker keeps memory for this. The kernel fills them, and half are copied.
bool move_memory() {
    void* const pages = mmap(nullptr, bytes_a_round, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (pages == MAP_FAILED) return false;
    std::memcpy(pages, static_cast<char*>(pages) + bytes_a_round / 2, bytes_a_round / 2);
    munmap(pages, bytes_a_round);
    return true;
}

}  // namespace

double arithmetic_speed(Seconds length) {
    return steps_a_round * rounds_a_cpu_second(length, cpu_now, do_arithmetic);
}

Probe SpeedProbe::run(Seconds length) {
    // Opening a counter can take the kernel milliseconds, which the first task should not wait for.
    if (std::exchange(has_run_, true) && !counters_)
        counters_ = Counters{EventCounter::of_cycles(), EventCounter::of_instructions()};
    const auto counts = [this] {
        return counters_ ? std::pair(counters_->cycles.count(), counters_->instructions.count())
                         : std::pair(unknown, unknown);
    };
    const bool is_long = length >= Probe::long_length;
    Seconds (*const clock)() = is_long ? steady_now : cpu_now;
    const Seconds start = steady_now();
    const Seconds cpu_at_start = cpu_now();
    const auto before = counts();

    Probe probe;
    probe.cpu = steps_a_round * rounds_a_cpu_second(arithmetic_part * length, clock, do_arithmetic);
    const auto after = counts();
    const Seconds computed = cpu_now() - cpu_at_start;
    probe.cycles = (after.first - before.first) / computed;
    probe.instructions = (after.second - before.second) / computed;
    probe.memory =
        bytes_a_round * rounds_a_cpu_second((1 - arithmetic_part) * length, clock, move_memory);
    if (is_long) probe.cpu_share = (cpu_now() - cpu_at_start) / (steady_now() - start);
    return probe;
}

}  // namespace gruppetto
