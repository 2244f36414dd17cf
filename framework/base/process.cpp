#include "base/process.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

bool sets(std::string_view entry, std::string_view name) {
    return entry.starts_with(name) && entry.substr(name.size()).starts_with('=');
}

}  // namespace

Environment current_environment() {
    Environment environment;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        environment.emplace_back(*entry);
    }
    return environment;
}

std::optional<std::string_view> value_in(const Environment& environment, std::string_view name) {
    for (const std::string_view entry : environment) {
        if (sets(entry, name)) return entry.substr(name.size() + 1);
    }
    return std::nullopt;
}

void erase_from(Environment& environment, std::string_view name) {
    std::erase_if(environment, [&](const std::string& entry) { return sets(entry, name); });
}

void erase_by_prefix(Environment& environment, std::initializer_list<std::string_view> prefixes) {
    std::erase_if(environment,
                  [&](const std::string& entry) { return starts_with_any(entry, prefixes); });
}

void set_in(Environment& environment, std::string_view name, std::string_view value) {
    std::string entry = fmt::format("{}={}", name, value);
    erase_from(environment, name);
    environment.push_back(std::move(entry));
}

void replace_environment(const Environment& environment) {
    clearenv();
    for (const std::string& entry : environment) {
        const auto equals = entry.find('=');
        if (equals == std::string::npos) continue;
        setenv(entry.substr(0, equals).c_str(), entry.c_str() + equals + 1, 1);
    }
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

pid_t fork_dependent(int signal) {
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) throw_errno("cannot start a process");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, signal);
        if (getppid() != parent) _exit(exit_code::internal);
    }
    return child;
}

pid_t start_apart(const std::vector<std::string>& words, const Environment& environment, int input,
                  int output, int errors) {
    std::fflush(nullptr);
    if (const pid_t child = fork_dependent(SIGTERM); child != 0) return child;
    setsid();
    unblock_all_signals();
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    execvpe(words[0].c_str(), c_strings(words).data(), c_strings(environment).data());
    say(fmt::format("cannot start {}: {}", words[0], errno_text(errno)));
    _exit(exit_code::internal);
}

void become_subreaper() {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void block_all_signals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
}

void unblock_all_signals() {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
}

std::optional<std::uint64_t> allow_descriptors(std::uint64_t count) {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return std::nullopt;
    const rlim_t before = limit.rlim_cur;
    limit.rlim_cur = std::min<rlim_t>(count, limit.rlim_max);
    if (limit.rlim_cur <= before || setrlimit(RLIMIT_NOFILE, &limit) != 0) return std::nullopt;
    return before;
}

}  // namespace gruppetto
