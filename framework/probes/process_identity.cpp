#include "probes/process_identity.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "probes/host.hpp"
#include "probes/process_tree.hpp"

namespace gruppetto {

ProcessIdentity ProcessIdentity::own() {
    return {gruppetto::pid_space(), getpid(), read_process(getpid()).value_or(ProcessInfo{}).birth};
}

ProcessState ProcessIdentity::state() const {
    if (pid <= 0 || pid_space != gruppetto::pid_space()) return ProcessState::out_of_sight;
    const auto process = read_process(pid);
    if (!process) {
        // /proc may hide other users' processes.
        const bool exists = kill(pid, 0) != 0 && errno == EPERM;
        return exists ? ProcessState::out_of_sight : ProcessState::ended;
    }
    if (process->birth != birth || process->state == 'Z' || process->state == 'X')
        return ProcessState::ended;
    return process->is_stopped() ? ProcessState::stopped : ProcessState::running;
}

}  // namespace gruppetto
