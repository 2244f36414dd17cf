// The agent's end of a keeper. The two guard each other: the keeper ends its task when the agent
// dies, and the agent wakes a keeper that is frozen and ends the task of one that is killed.
#include "node/keeper.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/socket.hpp"
#include "probes/process_tree.hpp"

namespace gruppetto {
namespace {

// A job is not stopped or continued all at once, so a short stop means nothing.
constexpr Seconds patience_for_stopped_keeper = 1;
constexpr Seconds patience_for_stop = 30;

}  // namespace

void Keeper::await_start() {
    const auto message = receive_message(socket_.get());
    if (!message) throw std::runtime_error("a worker's process ended before it had made its Farm");
    const auto keeper = decode<std::int32_t>(*message);
    if (keeper < 0)
        throw std::system_error(-keeper, std::generic_category(), "cannot start a keeper of tasks");
    // A process that was started afresh has forked the keeper, and ends.
    const pid_t started = std::exchange(pid_, keeper);
    while (started != keeper && waitpid(started, nullptr, 0) < 0 && errno == EINTR) continue;
}

void Keeper::ask(const keeper::Request& request) {
    if (const auto* settings = std::get_if<keeper::Configure>(&request))
        scratch_ = settings->scratch;
    if (const auto* run = std::get_if<keeper::RunCommand>(&request)) grace_ = run->setting.grace;
    if (std::holds_alternative<keeper::Stop>(request))
        stop_due_ = clock_.now() + grace_ + patience_for_stop;
    send_message(socket_.get(), encode(request));
}

std::optional<keeper::Exit> Keeper::take_exit() {
    if (!std::exchange(has_word_, false)) return std::nullopt;
    const auto message = receive_message(socket_.get());
    if (!message) throw KeeperLost("the process that starts its tasks was killed");
    stop_due_ = never;
    return decode<keeper::Exit>(*message);
}

void Keeper::keep_watch() {
    const Seconds now = clock_.now();
    if (now < next_look_) return;
    next_look_ = now + patience_for_stopped_keeper / 2;
    if (now > stop_due_) throw KeeperLost("the process that ends its tasks does not answer");
    if (!is_stopped_child(pid_)) seen_running_at_ = now;
    if (now - seen_running_at_ > patience_for_stopped_keeper) ::kill(pid_, SIGCONT);
}

void Keeper::kill() {
    if (!status_) ::kill(pid_, SIGKILL);
    was_killed_ = true;
    dismiss();
}

bool Keeper::has_ended() {
    if (status_) return true;
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) == 0) {
        ::kill(pid_, SIGCONT);
        return false;
    }
    status_ = status;
    return true;
}

void Keeper::remove_scratch() {
    std::error_code gone;
    if (!scratch_.empty()) std::filesystem::remove_all(std::exchange(scratch_, {}), gone);
}

}  // namespace gruppetto
