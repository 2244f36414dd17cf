#include "base/program.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

// Returns an errno value.
int spawn(pid_t& child, const std::vector<std::string>& words, const Environment& environment,
          const Pipe& out, const Pipe& err) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, out.write.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, err.write.get(), STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    // A rank's own PATH is not the user's: mpirun puts its folder in front.
    const std::string found = find_program(words[0], environment);
    const int error =
        posix_spawnp(&child, (found.empty() ? words[0] : found).c_str(), &files, &attributes,
                     c_strings(words).data(), c_strings(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

void read_some(Fd& pipe, std::string& into) {
    std::array<char, 4096> buffer{};
    const ssize_t size = read(pipe.get(), buffer.data(), buffer.size());
    if (size > 0) into.append(buffer.data(), static_cast<std::size_t>(size));
    if (size == 0) pipe = {};
}

}  // namespace

ProgramAnswer ask_program(const std::vector<std::string>& words, Seconds patience,
                          const Environment& environment) {
    Pipe out = make_pipe();
    Pipe err = make_pipe();
    pid_t child = 0;
    if (const int error = spawn(child, words, environment, out, err); error != 0) {
        return {false, "", fmt::format("cannot start {}: {}", words[0], errno_text(error))};
    }
    out.write = {};
    err.write = {};
    ProgramAnswer answer;
    for (const Seconds deadline = steady_now() + patience; out.read || err.read;) {
        if (steady_now() > deadline) {
            kill(-child, SIGKILL);
            answer.err +=
                fmt::format("{} gave no answer in {}", words[0], format_duration(patience));
            break;
        }
        std::array<pollfd, 2> watched{{{out.read.get(), POLLIN, 0}, {err.read.get(), POLLIN, 0}}};
        wait_for_any(watched, deadline - steady_now());
        if (watched[0].revents != 0) read_some(out.read, answer.out);
        if (watched[1].revents != 0) read_some(err.read, answer.err);
    }
    int status = -1;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    answer.succeeded = status == 0;
    return answer;
}

std::string find_program(const std::string& name, const Environment& environment) {
    const auto runnable = [](const std::string& path) {
        std::error_code absent;
        return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, absent);
    };
    if (name.find('/') != std::string::npos) return runnable(name) ? name : "";
    for (const std::string_view folder : split(value_in(environment, "PATH").value_or(""), ':')) {
        std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
        if (runnable(path)) return path;
    }
    return {};
}

}  // namespace gruppetto
