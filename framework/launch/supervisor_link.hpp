// The socket between a supervisor and the master that it launched.
//
// mpirun drops the master's exit code once it is told to survive lost ranks, turns signals into a
// kill, and stands between the master and the terminal. This link bypasses it: the master gets the
// supervisor's standard streams, its environment and its signals, and gives back its exit code.
// Each end learns of the other's death.
#pragma once

#include <optional>

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/process.hpp"
#include "model/run_end.hpp"

namespace gruppetto {

constexpr const char* supervisor_variable = "GRUPPETTO_SUPERVISOR";
// The supervisor's answer to an ExitStatus in which `ended` is set. Its other messages are signal
// numbers.
constexpr std::int32_t end_is_heard = 0;
// Names the descriptor to which a rank writes a line once MPI is up.
constexpr const char* start_pipe_variable = "GRUPPETTO_START_PIPE";

struct StartData {
    Environment environment;
    Bytes input;  // what the supervisor has read, and the master could not read again
    std::string session_folder{};  // for the master to remove if the supervisor dies

    void fields(auto& visit) { visit(environment, input, session_folder); }
};

// How the supervisor is to end if it hears no more from the master. The master sends one at its
// first progress and at each stage of its ending, because an mpirun that Slurm has signalled may
// kill it at any time.
struct ExitStatus {
    std::int32_t code = exit_code::internal;
    RunEnd end;
    std::string unclosed_run;  // the run's folder, while its record is still to be written
    bool ended = false;
    bool ranks_missing = true;
    bool was_master = false;  // it has had the run, and has not only stood by

    // A signal or a time limit has ended the run, so nothing may wait for a reader of its output.
    bool is_urgent() const {
        return end.cause == RunEnd::Cause::signal || end.cause == RunEnd::Cause::out_of_time ||
               end.cause == RunEnd::Cause::drained;
    }
    void fields(auto& visit) { visit(code, end, unclosed_run, ended, ranks_missing, was_master); }
};

class SupervisorListener {
public:
    SupervisorListener();

    const std::string& address() const { return address_; }
    int fd() const { return socket_.get(); }
    // Returns no descriptor if the peer belongs to another user. `errors` becomes the master's
    // standard error.
    Fd accept_master(const StartData& start_data, int errors) const;

private:
    std::string address_;
    Fd socket_;
};

// The process at the other end.
pid_t peer_of(const Fd& socket);

// The master's end of the link.
class SupervisorLink {
public:
    // Connects, and makes the supervisor's standard streams this process's own. None if the
    // supervisor cannot be reached.
    static std::optional<SupervisorLink> connect(const std::string& name);

    StartData take_start_data() { return std::move(start_data_); }
    // A signal that the supervisor passed on, SIGTERM if it has died, or 0.
    int take_signal();
    void send(const ExitStatus& status) const;
    // Waits for the supervisor to confirm the end. The run cannot end without it, so it is
    // continued in case a signal has stopped it. Once it has confirmed, it keeps itself running.
    void await_end_heard();

private:
    void wake_supervisor() const;

    Fd socket_;
    StartData start_data_;
    std::string session_folder_;
    bool supervisor_died_ = false;
    bool end_heard_ = false;
};

}  // namespace gruppetto
