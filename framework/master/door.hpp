// Listens for nodes over TCP, but only while one needs it, and on no more addresses than they need.
#pragma once

#include <atomic>

#include "master/access.hpp"
#include "master/recorder.hpp"
#include "master/roster.hpp"

namespace gruppetto {

// Throws UsageError unless this host has an address on the interface that the options name.
void check_interface(const Options& options);

class Door {
public:
    Door(const Plan& plan, Roster& roster, Recorder& recorder);

    // Due at each step. `is_needed` while a node that talks TCP is part of the run.
    void mind(const std::function<bool()>& is_needed);
    void close();
    // How the door was last opened, if it ever was.
    const std::optional<Access>& access() const { return access_; }

private:
    enum class Width : std::uint8_t { closed, this_host, all_hosts };

    // The folder is read on another thread, so that a slow file server holds up nothing.
    struct Knocks {
        std::atomic<bool> is_looking{false};
        std::atomic<Width> wanted{Width::closed};
    };

    void look_for_knock();
    void open(Width width);

    const Plan& plan_;
    Roster& roster_;
    Recorder& recorder_;
    tcp::Listener* listener_ = nullptr;  // the wire's, from the first knock on
    std::shared_ptr<Knocks> knocks_ = std::make_shared<Knocks>();
    std::optional<Access> access_;
    Width width_ = Width::closed;
    Seconds next_look_ = 0;
    Seconds close_at_ = never;
};

}  // namespace gruppetto
