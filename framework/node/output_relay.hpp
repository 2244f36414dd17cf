// Passes what tasks print on to the master: when a task ends, when there is much of it, and now and
// then while it runs. A task waits when the wire is full.
#pragma once

#include <array>
#include <functional>

#include "node/runner_channels.hpp"

namespace gruppetto {

// What Options::init prints belongs to no task, and goes under this number.
constexpr TaskNumber init_task = 0;

class OutputRelay {
public:
    using Send = std::function<void(const Output&)>;
    using CurrentTask = std::function<TaskNumber()>;

    OutputRelay(RunnerChannels& channels, Send send, Seconds shortest_period);

    // What is read from now on belongs to this attempt.
    void begin(AttemptId attempt, Seconds now);
    // Reads what waits in the pipes, and shows it to `watch`. True if there was any.
    bool read(const CurrentTask& current_task, const Send& watch);
    // Sends what is held for tasks before `end`, which have ended.
    void release(TaskNumber end);
    // The same for a task that goes on.
    void send_early();
    // Each piece costs the master memory and an entry in the journal, so an old task sends rarely.
    void send_early_if_due();

    int fd(Stream stream) const { return held_[static_cast<std::size_t>(stream)].pipe; }

private:
    struct Held {
        int pipe;
        Stream stream;
        TaskNumber task = init_task;
        std::string bytes{};
    };
    void send(Held& held, bool is_early);

    std::array<Held, 2> held_;
    Send send_;
    Seconds shortest_period_;
    AttemptId attempt_{};
    Seconds begun_at_ = 0;
    Seconds sent_at_ = 0;
};

}  // namespace gruppetto
