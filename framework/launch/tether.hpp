// The socket between a supervisor and the master that it launched.
//
// mpirun drops the master's exit code once it is told to survive lost ranks, turns signals into a
// kill, and stands between the master and the terminal. The tether goes round it: the master gets
// the supervisor's standard streams, its environment and its signals, and gives back its exit code.
// Each end learns of the other's death.
#pragma once

#include <optional>

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "base/process.hpp"
#include "master/run_end.hpp"

namespace gruppetto {

constexpr const char* tether_variable = "GRUPPETTO_SUPERVISOR";

struct Handover {
    Environment environment;
    Bytes input;  // what the supervisor has read, and the master could not read again

    void fields(auto& visit) { visit(environment, input); }
};

struct Farewell {
    std::int32_t code = 0;
    bool ranks_missing = false;
    RunEnd end;

    void fields(auto& visit) { visit(code, ranks_missing, end); }
};

class TetherListener {
public:
    TetherListener();

    const std::string& address() const { return address_; }
    int fd() const { return socket_.get(); }
    // None for a caller that is not this user's.
    Fd accept_master(const Handover& handover) const;

private:
    std::string address_;
    Fd socket_;
};

// The master's end.
class Tether {
public:
    // Makes the supervisor's standard streams this process's own. None if it is out of reach.
    static std::optional<Tether> connect(const std::string& address);

    Handover take_handover() { return std::move(handover_); }
    // A signal that the supervisor passed on, SIGTERM if it has died, or 0.
    int take_signal();
    void send(const Farewell& farewell) const;

private:
    Fd socket_;
    Handover handover_;
};

}  // namespace gruppetto
