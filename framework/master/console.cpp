#include "master/console.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "base/controls.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr Seconds first_line_at = 5;
constexpr Seconds longest_between_lines = 600;

// mpirun gives its ranks pipes, but copies them to its own standard error.
std::optional<std::string> find_terminal() {
    const char* term = std::getenv("TERM");
    if (term != nullptr && std::string_view(term) == "dumb") return std::nullopt;
    if (isatty(STDERR_FILENO) != 0) return "/proc/self/fd/2";
    const std::string parent = fmt::format("/proc/{}", getppid());
    const std::string name = try_read_file(parent + "/comm").value_or("");
    if (!name.starts_with("mpi") && !name.starts_with("orterun") && !name.starts_with("prterun")) {
        return std::nullopt;
    }
    std::error_code unreadable;
    const std::string target = std::filesystem::read_symlink(parent + "/fd/2", unreadable);
    if (target.starts_with("/dev/pts/") || target.starts_with("/dev/tty")) return target;
    return std::nullopt;
}

std::size_t columns_of(const std::string& terminal) {
    winsize size{};
    const Fd file(open(terminal.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    const bool known = ioctl(file ? file.get() : STDERR_FILENO, TIOCGWINSZ, &size) == 0;
    return known && size.ws_col > 0 ? size.ws_col : 80;
}

void write_error_stream(std::string_view text) {
    try {
        write_all(STDERR_FILENO, text, "standard error");
    } catch (const std::system_error&) {
        return;  // there is nowhere left to say so
    }
}

}  // namespace

std::string status_line(const Status& status) {
    constexpr std::size_t most_named = 6;
    std::string line = fmt::format("{}/{} tasks", status.done, status.tasks);
    if (status.failed > 0) line += fmt::format(", {} failed", status.failed);
    const char* const why_not = status.done == 0 ? ", no baseline yet" : ", time left unknown";
    line +=
        std::isnan(status.left) ? why_not : fmt::format(", {} left", format_duration(status.left));
    for (std::size_t index = 0; index < std::min(most_named, status.flagged.size()); ++index) {
        line += fmt::format("{}{}", index == 0 ? ", slow: worker " : " ", status.flagged[index]);
    }
    if (status.flagged.size() > most_named) {
        line += fmt::format(" and {} more", status.flagged.size() - most_named);
    }
    return line;
}

std::string progress_bar(const Status& status, std::size_t columns) {
    const std::size_t width = std::min<std::size_t>(columns / 4, 30);
    const std::size_t filled =
        width * std::min(status.done, status.tasks) / std::max<std::uint64_t>(status.tasks, 1);
    // A line that wraps could not be erased.
    return fmt::format("[{}{}] {}", std::string(filled, '#'), std::string(width - filled, '-'),
                       status_line(status))
        .substr(0, columns - 1);
}

Console::Console(MessageSink messages)
    : messages_(std::move(messages)),
      terminal_(messages_ ? std::nullopt : find_terminal()),
      next_line_at_(first_line_at) {}

void Console::say(std::string_view message) {
    if (messages_) return messages_(escape_controls(message, "\n"));
    erase_bar();
    const bool mid_line = error_stream_mid_line_ || (mid_line_ && terminal_);
    write_error_stream(
        fmt::format("{}gruppetto: {}\n", mid_line ? "\n" : "", escape_controls(message, "\n")));
    mid_line_ = error_stream_mid_line_ = false;
}

void Console::print(std::string_view output, bool is_error_stream) {
    if (output.empty()) return;
    erase_bar();
    if (is_error_stream) {
        error_stream_mid_line_ = output.back() != '\n';
        return write_error_stream(output);
    }
    if (output_closed_) return;
    mid_line_ = output.back() != '\n' && isatty(STDOUT_FILENO) != 0;
    try {
        write_all(STDOUT_FILENO, output, "standard output");
    } catch (const std::system_error& error) {
        output_closed_ = true;
        if (error.code() != std::errc::broken_pipe) output_failure_ = error.what();
        say(fmt::format("{}; the run goes on, and `gruppetto output RUN` will have it all",
                        error.what()));
    }
}

void Console::show(const Status& status) {
    if (terminal_) {
        if (mid_line_ || error_stream_mid_line_) return;  // the bar would erase that line
        write_error_stream("\r" + progress_bar(status, columns_of(*terminal_)) + "\x1b[K");
        bar_shown_ = true;
    } else if (status.elapsed >= next_line_at_) {
        next_line_at_ = status.elapsed + std::min(status.elapsed, longest_between_lines);
        say(status_line(status));
    }
}

void Console::end_job() {
    erase_bar();
    next_line_at_ = first_line_at;
}

void Console::erase_bar() {
    if (bar_shown_.exchange(false)) write_error_stream("\r\x1b[K");
}

}  // namespace gruppetto
