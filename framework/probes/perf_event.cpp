#include "probes/perf_event.hpp"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace gruppetto {
namespace {

int open_event(perf_event_attr attributes) {
    attributes.size = sizeof attributes;
    return static_cast<int>(
        syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

}  // namespace

EventCounter::EventCounter(std::uint32_t type, std::uint64_t event) {
    perf_event_attr attributes{};
    attributes.type = type;
    attributes.config = event;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    // A pinned event counts all of the time, or else reads as empty.
    attributes.pinned = 1;
    event_ = Fd(open_event(attributes));
}

EventCounter EventCounter::of_cycles() {
    return {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES};
}

EventCounter EventCounter::of_instructions() {
    return {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS};
}

double EventCounter::count() const {
    std::uint64_t count = 0;
    const bool is_read = event_ && read(event_.get(), &count, sizeof count) == sizeof count;
    return is_read ? static_cast<double>(count) : unknown;
}

InterruptTimer::InterruptTimer(Seconds period) {
    perf_event_attr attributes{};
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_TASK_CLOCK;
    attributes.sample_period = static_cast<std::uint64_t>(period * 1e9);
    attributes.inherit = attributes.disabled = 1;
    // The interrupt comes all the same, and this needs no privilege.
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    event_ = owned(open_event(attributes), "perf_event_open");
}

// This reaches the copies that other processes have inherited too.
void InterruptTimer::switch_to(bool on) const {
    ioctl(event_.get(), on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

}  // namespace gruppetto
