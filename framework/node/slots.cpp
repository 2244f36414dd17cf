#include "node/slots.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "node/task_setting.hpp"
#include "probes/host.hpp"
#include "probes/node_environment.hpp"

namespace gruppetto {
namespace {

// A runner reads no clock, so the agent has to look this often to time its progress.
constexpr Seconds visit_period = 0.002;
constexpr Seconds sweep_period = 0.05;
constexpr Seconds longest_pass = 0.05;

WorkerSetup setup_of(const Welcome& welcome, std::size_t index, const Environment& of_run,
                     const Environment& own) {
    WorkerSetup setup{welcome.workers[index], welcome.run, welcome.shares.at(index)};
    setup.run.environment = task_environment(of_run, setup.share, own);
    for (const Injection& injection : welcome.injections) {
        if (injection.worker == setup.worker) setup.injections.push_back(injection);
    }
    return setup;
}

}  // namespace

Slots::Slots(NodeParts node, const Bell& bell, Keepers& keepers, const Welcome& welcome,
             bool is_guest)
    : node_(std::move(node)), bell_(bell), workers_(welcome.workers), keepers_(keepers) {
    const Environment own = current_environment();
    const Environment of_run =
        is_guest ? on_guest(welcome.run.environment, own) : welcome.run.environment;
    for (std::size_t index = 0; index < workers_.count; ++index) {
        Slot& slot =
            slots_.emplace_back(node_, keepers_[index], setup_of(welcome, index, of_run, own)).slot;
        node_.core.add_worker(slot.worker(), slot);
        keeper_sockets_.add(slot.keeper().fd(), index);
        for (const Stream stream : {Stream::out, Stream::err})
            output_pipes_.add(slot.output().fd(stream), index);
    }
    for (Injection injection : welcome.injections) {
        injection.at += steady_now();
        if (injection.fault == Injection::Fault::kill ||
            injection.fault == Injection::Fault::freeze)
            injections_.push_back(injection);
    }
}

void Slots::wait(Seconds timeout, bool takes_output) {
    std::array<pollfd, 3> watched{{{},
                                   {keeper_sockets_.fd(), POLLIN, 0},
                                   {takes_output ? output_pipes_.fd() : -1, POLLIN, 0}}};
    bell_.wait(watched, due_.empty() ? timeout : 0);
    keepers_have_word_ = watched[1].revents != 0;
    has_output_ = watched[2].revents != 0;
}

bool Slots::serve(Seconds now) {
    bool eventful = false;
    node_.processes.expire();
    if (std::exchange(has_output_, false)) {
        for (const std::size_t index : output_pipes_.readable())
            eventful = slots_[index].slot.read_output() || eventful;
    }
    if (std::exchange(keepers_have_word_, false)) {
        for (const std::size_t index : keeper_sockets_.readable()) {
            slots_[index].slot.keeper().note_readable();
            make_due(index);
        }
    }
    const bool visits_all = now >= next_visit_;
    if (visits_all) next_visit_ = now + visit_period;
    if (bell_.was_rung() || visits_all) {
        for (std::size_t index = 0; index < slots_.size(); ++index) {
            if (slots_[index].slot.keeper().channels().take_news() || visits_all) make_due(index);
        }
    }
    while (!due_.empty()) {
        Entry& entry = slots_[due_.front()];
        due_.pop_front();
        entry.is_due = false;
        if (!serve(entry)) continue;
        eventful = true;
        if (steady_now() - now > longest_pass) break;
    }
    if (now >= next_sweep_) sweep(now);
    for (; !injections_.empty() && now >= injections_.front().at; injections_.pop_front())
        inject(injections_.front());
    return eventful;
}

void Slots::make_due(std::size_t index) {
    if (!std::exchange(slots_[index].is_due, true)) due_.push_back(index);
}

// Whatever goes wrong with one worker must not end the others.
bool Slots::serve(Entry& entry) {
    if (entry.missing) return false;
    try {
        if (!entry.slot.serve()) return false;
        last_duration_ = entry.slot.last_duration();
    } catch (const std::exception& cause) {
        lose(entry, cause);
    }
    return true;
}

void Slots::sweep(Seconds now) {
    next_sweep_ = now + sweep_period;
    for (Entry& entry : slots_) {
        try {
            if (!entry.missing) entry.slot.keeper().keep_watch();
        } catch (const KeeperLost& loss) {
            lose(entry, loss);
        }
    }
    keepers_.tidy_if_due(now);
}

// An agent with one worker takes the fault itself and for good, so that MPI really loses a rank.
void Slots::inject(const Injection& injection) {
    const bool kills = injection.fault == Injection::Fault::kill;
    if (slots_.size() == 1) {
        node_.forgo_restart();
        kill(getpid(), kills ? SIGKILL : SIGSTOP);
        return;
    }
    Entry& entry = slots_.at(workers_.index_of(injection.worker));
    take_out(entry);
    if (kills) keepers_.give_up(entry.slot.keeper());
}

void Slots::take_out(Entry& entry) {
    if (std::exchange(entry.missing, true)) return;
    Slot& slot = entry.slot;
    node_.core.set_missing(steady_now(), slot.worker(), true);
    keeper_sockets_.remove(slot.keeper().fd());
    for (const Stream stream : {Stream::out, Stream::err})
        output_pipes_.remove(slot.output().fd(stream));
}

void Slots::lose(Entry& entry, const std::exception& cause) {
    take_out(entry);
    keepers_.give_up(entry.slot.keeper());
    const std::string text = fmt::format("worker {} on {} ends: {}", number_of(entry.slot.worker()),
                                         host_name(), cause.what());
    node_.post(Notice{text, text});
}

bool Slots::all_busy() const {
    return std::ranges::all_of(slots_, [this](const Entry& entry) {
        return entry.missing || node_.core.is_busy(entry.slot.worker());
    });
}

}  // namespace gruppetto
