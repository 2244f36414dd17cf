#include "master/joblog.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/controls.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr std::string_view joblog_header =
    "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n";

std::pair<int, int> exit_value_and_signal(Outcome outcome, int status) {
    if (outcome == Outcome::succeeded) return {0, 0};
    if (outcome == Outcome::timed_out) return {-1, SIGTERM};
    if (outcome == Outcome::out_of_memory) return {0, SIGKILL};
    if (WIFSIGNALED(status)) return {0, WTERMSIG(status)};
    return {std::max(WEXITSTATUS(status), 1), 0};  // a kernel that throws has no status
}

}  // namespace

std::optional<JobLog> JobLog::open(const std::filesystem::path& path) {
    if (path.empty()) return std::nullopt;
    JobLog log;
    log.name_ = printable(path.string(), 4096);
    log.file_ = Fd(::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (!log.file_) throw UsageError(fmt::format("--joblog {}: {}", log.name_, errno_text(errno)));
    if (file_size(log.file_.get()) > 0 &&
        read_at(log.file_.get(), 0, joblog_header.size()) != joblog_header) {
        throw UsageError(
            fmt::format("--joblog {} holds something else, which would be lost", log.name_));
    }
    return log;
}

void JobLog::begin(bool resuming) const {
    if (file_size(file_.get()) > 0) {
        if (resuming) return;
        if (ftruncate(file_.get(), 0) != 0) throw_errno("cannot empty " + name_);
    }
    write_all(file_.get(), joblog_header, name_);
}

void JobLog::add(const AttemptFact& attempt, int status, std::string_view host,
                 std::string_view name, double origin) const {
    const auto [exit_value, signal] = exit_value_and_signal(attempt.outcome, status);
    const Seconds each = (attempt.end - attempt.start) / static_cast<double>(attempt.tasks.count);
    std::string command = escape_controls(name, "\t");
    std::replace(command.begin(), command.end(), '\t', ' ');
    std::string lines;
    for (std::uint64_t index = 0; index < attempt.tasks.count; ++index) {
        lines +=
            fmt::format("{}\t{}\t{:.3f}\t{:10.3f}\t0\t0\t{}\t{}\t{}\n", attempt.tasks.first + index,
                        host, origin + attempt.start + each * static_cast<double>(index), each,
                        exit_value, signal, command);
    }
    write_all(file_.get(), lines, name_);
}

}  // namespace gruppetto
