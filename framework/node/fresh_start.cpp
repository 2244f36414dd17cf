#include "node/fresh_start.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/process.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

// PID,DESCRIPTOR,... The id tells the keeper from any program that it starts on its way.
constexpr const char* keeper_variable = "GRUPPETTO_KEEPER";

std::vector<std::string> words_in(const char* path) {
    const std::string text = try_read_file(path).value_or("");
    std::vector<std::string_view> words = split(text, '\0');
    words.pop_back();
    return {words.begin(), words.end()};
}

// Before main, which may change any of it.
[[gnu::constructor]] void note_beginning() {
    beginning();
}

}  // namespace

const Beginning& beginning() {
    std::error_code unknown_folder;
    static const Beginning noted{words_in("/proc/self/cmdline"), words_in("/proc/self/environ"),
                                 std::filesystem::current_path(unknown_folder)};
    return noted;
}

void run_again(const Environment& environment) {
    if (!beginning().folder.empty() && chdir(beginning().folder.c_str()) != 0) return;
    unblock_all_signals();
    // Not by its name, which a new build may have taken meanwhile.
    execve("/proc/self/exe", c_strings(beginning().arguments).data(),
           c_strings(environment).data());
}

void start_afresh(std::span<const Fd> descriptors) {
    std::string numbers = std::to_string(getpid());
    for (const Fd& descriptor : descriptors) {
        fcntl(descriptor.get(), F_SETFD, 0);
        numbers += "," + std::to_string(descriptor.get());
    }
    Environment environment = beginning().environment;
    set_in(environment, keeper_variable, numbers);
    run_again(environment);
}

std::vector<Fd> take_descriptors_of_fresh_start() {
    const auto numbers =
        split(value_in(beginning().environment, keeper_variable).value_or(""), ',');
    if (numbers.front() != std::to_string(getpid())) return {};
    prctl(PR_SET_NAME, program_invocation_short_name);  // or `top` would show "exe"
    std::vector<Fd> descriptors;
    for (const std::string_view number : std::span(numbers).subspan(1)) {
        descriptors.emplace_back(static_cast<int>(parse_count(number).value()));
        fcntl(descriptors.back().get(), F_SETFD, FD_CLOEXEC);
    }
    return descriptors;
}

}  // namespace gruppetto
