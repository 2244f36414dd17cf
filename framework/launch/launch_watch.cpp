#include "launch/launch_watch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/text.hpp"
#include "launch/supervisor_link.hpp"
#include "wire/mpi/mpi_world.hpp"

namespace gruppetto {
namespace {

constexpr std::string_view early_death_words = "ended before MPI had started";
// A rank of Open MPI that has failed may then hang, and not exit.
constexpr std::string_view open_mpis_words = "before MPI_INIT completed";
// mpirun could not answer a rank, which may then wait in MPI_Init for ever.
constexpr std::string_view shortage_words = "PMIX ERROR: OUT-OF-RESOURCE";
constexpr Seconds patience_for_next_rank = 3;
constexpr Seconds patience_for_first_rank = 120;  // mpirun may be waiting for a name server
constexpr Seconds first_notice_after = 10;
constexpr Seconds between_notices = 60;

// As ps shows it, or '?' for a process that is gone.
char state_of(pid_t pid) {
    return read_process(pid).value_or(ProcessInfo{}).state;
}

}  // namespace

// A shell beside each rank reads from a pipe, to which the rank writes a line once MPI is up.
void report_early_deaths(Launch& launch) {
    if (launch.workers.size() == 1) return;
    run_first_in_ranks(
        launch,
        fmt::format("exec {{{0}}}> >(read -r || echo \"gruppetto: a rank on $HOSTNAME {1}\" "
                    ">&2); export {0}",
                    start_pipe_variable, early_death_words));
}

LaunchWatch::LaunchWatch(pid_t mpirun, const Launch& launch, Seconds now)
    : mpirun_(mpirun),
      tree_(mpirun),
      program_(std::filesystem::read_symlink("/proc/self/exe")),
      one_host_(launch.workers.size() == 1),
      // Another launcher places the ranks as it likes.
      expected_(one_host_ || mpi_world::stack() != mpi_world::Stack::other ? launch.ranks[0] : 0),
      this_host_{launch.ranks[0], launch.workers[0]},
      last_progress_(now),
      next_notice_(now + first_notice_after) {}

void LaunchWatch::overhear(std::string_view text) {
    last_heard_.erase(0,
                      last_heard_.size() - std::min(last_heard_.size(), early_death_words.size()));
    last_heard_ += text;
    const auto heard = [this](std::string_view words) {
        return last_heard_.find(words) != std::string::npos;
    };
    heard_of_death_ = heard_of_death_ || heard(early_death_words) || heard(open_mpis_words);
    heard_of_shortage_ = heard_of_shortage_ || heard(shortage_words);
}

// Those that run this program, and are not below another that does. Parents come first.
std::set<pid_t> LaunchWatch::ranks_among(const std::vector<ProcessInfo>& processes) const {
    std::set<pid_t> ranks;
    std::set<pid_t> ranks_and_theirs;
    for (const ProcessInfo& process : processes) {
        if (!ranks_and_theirs.contains(process.parent)) {
            // Only here: a rank's dying helper keeps its children until its last thread has ended.
            if (process.state == 'Z') continue;
            std::error_code error;
            const auto program =
                std::filesystem::read_symlink(fmt::format("/proc/{}/exe", process.pid), error);
            // A program that may be run but not read hides its name.
            const bool is_ours = program == program_ || error == std::errc::permission_denied;
            if (!is_ours && !ranks_.contains(process.pid)) continue;
            ranks.insert(process.pid);
        }
        ranks_and_theirs.insert(process.pid);
    }
    return ranks;
}

// A slow disk or a crowded host is no failure. An mpirun that has complained may be spinning.
bool LaunchWatch::is_still_launching(const std::vector<ProcessInfo>& processes) const {
    const char mpirun = state_of(mpirun_);
    if (mpirun == 'D' || (mpirun == 'R' && last_heard_.empty())) return true;
    std::set<pid_t> launched = ranks_;
    return std::any_of(processes.begin(), processes.end(), [&](const ProcessInfo& process) {
        if (launched.contains(process.parent)) launched.insert(process.pid);
        return !launched.contains(process.pid) && (process.state == 'R' || process.state == 'D');
    });
}

std::optional<std::string> LaunchWatch::look_at_start(Seconds now) {
    tree_.forget();
    const std::vector<ProcessInfo> processes = tree_.scan();
    const std::set<pid_t> ranks = ranks_among(processes);
    const bool one_is_gone =
        !std::includes(ranks.begin(), ranks.end(), ranks_.begin(), ranks_.end());
    const bool more = ranks.size() > ranks_.size();
    ranks_ = ranks;
    if (one_is_gone || heard_of_death_) return "a rank died while MPI was starting";

    std::set<pid_t> stopped;
    for (const ProcessInfo& process : processes) {
        if (process.state == 'T') stopped.insert(process.pid);
    }
    if (state_of(mpirun_) == 'T') stopped.insert(mpirun_);
    continue_if_still_stopped(stopped);

    if (more || !stopped.empty() || is_still_launching(processes)) last_progress_ = now;
    Seconds patience = patience_for_next_rank;
    // Across hosts, the first rank waits until Slurm has started every host's daemon.
    if (ranks_.empty() && !one_host_) patience = never;
    if (ranks_.empty() && one_host_ && last_heard_.empty()) patience = patience_for_first_rank;
    const std::string count =
        fmt::format("{} of this host's {} ranks are running", ranks_.size(), expected_);
    if (ranks_.size() < expected_ && now - last_progress_ > patience)
        return fmt::format("{}, and mpirun starts no more", count);
    if (heard_of_shortage_ && now - last_progress_ > patience)
        return "mpirun ran out of a resource while MPI was starting";
    if (now > next_notice_) {
        next_notice_ = now + between_notices;
        say(fmt::format("still starting: {}{}", count,
                        ranks_.size() < expected_ ? "" : ", but not all have joined the farm"));
        name_tight_limits(this_host_);
    }
    return std::nullopt;
}

void LaunchWatch::note_master(pid_t master) {
    master_ = master;
    tree_.forget();
    ranks_ = ranks_among(tree_.scan());
}

// If no worker has ended, the whole job may merely be paused.
bool LaunchWatch::is_master_abandoned() const {
    bool one_has_ended = false;
    for (const pid_t pid : ranks_) {
        if (pid == master_) continue;
        const char state = state_of(pid);
        if (state != '?' && state != 'Z' && state != 'T') return false;
        one_has_ended = one_has_ended || state != 'T';
    }
    return one_has_ended || ranks_.size() <= 1;
}

void LaunchWatch::look_at_run() {
    std::set<pid_t> stopped;
    if (state_of(master_) == 'T') {
        if (is_master_abandoned()) stopped.insert(master_);
    } else if (state_of(mpirun_) == 'T') {
        // Open MPI reports a broken connection through mpirun, and the rank waits for that.
        stopped.insert(mpirun_);
    }
    continue_if_still_stopped(stopped);
}

void LaunchWatch::continue_mpirun() const {
    if (state_of(mpirun_) == 'T') kill(mpirun_, SIGCONT);
}

// Not at the first look, which may fall in the moment when the whole job is being paused.
void LaunchWatch::continue_if_still_stopped(const std::set<pid_t>& stopped) {
    for (const pid_t pid : stopped) {
        if (stopped_.contains(pid)) kill(pid, SIGCONT);
    }
    stopped_ = stopped;
}

}  // namespace gruppetto
