#include "node/output_relay.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/clock.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t most_held = 1U << 20U;

}  // namespace

OutputRelay::OutputRelay(RunnerChannels& channels, Send send, Seconds shortest_period)
    : held_{{{channels.out.read.get(), Stream::out}, {channels.err.read.get(), Stream::err}}},
      send_(std::move(send)),
      shortest_period_(shortest_period) {}

void OutputRelay::begin(AttemptId attempt, Seconds now) {
    attempt_ = attempt;
    begun_at_ = sent_at_ = now;
}

bool OutputRelay::read(const CurrentTask& current_task, const Send& watch) {
    bool any = false;
    for (Held& held : held_) {
        const std::size_t waiting = bytes_waiting(held.pipe);
        if (waiting == 0) continue;
        any = true;
        // Asked between the look and the read: a runner cannot move on while its pipe holds bytes.
        const TaskNumber task = current_task();
        if (task != held.task) send(held, false);
        held.task = task;
        const std::size_t before = held.bytes.size();
        held.bytes.resize(before + waiting);
        const ssize_t got = ::read(held.pipe, held.bytes.data() + before, waiting);
        held.bytes.resize(before + static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
        watch({attempt_, task, held.stream, std::string_view(held.bytes).substr(before)});
        if (held.bytes.size() >= most_held) send(held, true);
    }
    return any;
}

void OutputRelay::release(TaskNumber end) {
    for (Held& held : held_) {
        if (held.task < end) send(held, false);
    }
}

void OutputRelay::send_early() {
    for (Held& held : held_) send(held, true);
}

void OutputRelay::send_early_if_due() {
    constexpr double pieces_per_age = 40;
    constexpr Seconds longest_period = 60;
    if (held_[0].bytes.empty() && held_[1].bytes.empty()) return;
    const Seconds now = steady_now();
    const Seconds period = std::min((now - begun_at_) / pieces_per_age, longest_period);
    if (now < sent_at_ + std::max(period, shortest_period_)) return;
    sent_at_ = now;
    send_early();
}

void OutputRelay::send(Held& held, bool is_early) {
    if (held.bytes.empty()) return;
    send_({held.task == init_task ? AttemptId::none : attempt_, held.task, held.stream, held.bytes,
           is_early});
    held.bytes.clear();
}

}  // namespace gruppetto
