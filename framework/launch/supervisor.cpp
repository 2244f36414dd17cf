#include "launch/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "base/awake_clock.hpp"
#include "base/errors.hpp"
#include "base/hints.hpp"
#include "base/socket.hpp"
#include "base/text.hpp"
#include "launch/buffered_errors.hpp"
#include "launch/campaign_job.hpp"
#include "launch/launch_watch.hpp"
#include "launch/mpirun.hpp"
#include "launch/options.hpp"
#include "launch/party.hpp"
#include "launch/relay.hpp"
#include "launch/requeue.hpp"
#include "launch/session_folder.hpp"
#include "launch/signals.hpp"
#include "launch/srun_shell.hpp"
#include "launch/start_limits.hpp"
#include "launch/supervisor_link.hpp"
#include "launch/transport.hpp"
#include "node/runner_channels.hpp"
#include "probes/node_environment.hpp"
#include "probes/process_tree.hpp"
#include "record/hdf5/mending.hpp"
#include "wire/mpi/mpi_world.hpp"

namespace gruppetto {
namespace {

constexpr Seconds time_for_clean_exit = 2;
constexpr Seconds time_for_mpirun_to_end = 5;
constexpr Seconds time_for_party_to_leave = 4;
constexpr Seconds time_for_keepers = 0.5;
constexpr Seconds time_for_last_errors = 0.3;  // for a failed rank's message to come through
constexpr Seconds time_for_urgent_exit = 10;   // on top of the master's own time limits
constexpr Seconds longest_stop_at_end = 2;
constexpr Seconds between_looks_at_start = 0.25;
constexpr Seconds between_looks_at_run = 1;

class Supervisor {
public:
    // `relay` brings signals from another host, if there is one. With a `party`, `launch` starts
    // the master itself, which then takes mpirun's place here.
    Supervisor(LaunchRequest request, Launch launch, std::optional<Party> party, Fd relay)
        : start_data_(std::move(request.start_data)),
          overwrote_(request.overwrite),
          signals_(watch_signals(true)),
          relay_(std::move(relay)),
          one_host_(launch.workers.size() == 1),
          this_host_{launch.ranks[0], launch.workers[0]},
          launch_(std::move(launch)),
          party_(std::move(party)) {
        become_subreaper();
        // Children that the program had started earlier must be left running.
        for (const ProcessInfo& process : tree_.scan()) bystanders_.push_back(process.pid);
        set_in(launch_.environment, supervisor_variable, listener_.address());
        if (!party_) {
            start_data_.session_folder = session_.emplace(launch_).path();
            report_early_deaths(launch_);
        }
        start_master();
        if (!party_) {
            errors_.write = {};
            watch_.emplace(mpirun_, launch_, clock_.now());
        } else if (campaign_in(start_data_.environment)) {
            const std::filesystem::path folder = std::filesystem::absolute(request.out);
            campaign_.emplace(RunFolder(folder), start_data_.environment);
            party_->start(folder, errors_.write.get());
        }
    }

    int run() {
        do {
            while (mpirun_ != 0 && !master_gone_ && start_failure_.empty()) {
                step(never);
                keep_watch();
            }
            while (master_ && readable(master_.get())) step(0);
            if (!exit_status_.ended && stops_ == 0) explain_early_end();
        } while (starts_master_again());
        master_gone_ = true;
        if (stops_ > 0) consider_requeue();
        if (!exit_status_.ranks_missing) wait_for_mpirun(time_for_clean_exit);
        if (party_) see_party_off();
        end_all();
        if (!exit_status_.unclosed_run.empty() && !campaign_)
            open_and_mend(exit_status_.unclosed_run);
        consider_requeue();
        int code = !exit_status_.ended && stops_ > 0 ? exit_code::resumable : exit_status_.code;
        if (campaign_) code = campaign_->conclude(exit_status_, party_->exit_code(), stops_ > 0);
        const int all_written = own_errors_.finish();
        while (stops_ == 0 && !exit_status_.is_urgent() && !readable(all_written, 0.05)) step(0);
        return code;
    }

private:
    // mpirun complains on standard output too. The master is handed the real one.
    void start_master() {
        mpirun_ = start_apart(launch_.command, launch_.environment,
                              open_file("/dev/null", O_RDONLY).get(), errors_.write.get(),
                              errors_.write.get());
    }

    // In a campaign the job's nodes outlive its master, and may be all that the run has.
    bool starts_master_again() {
        constexpr int most_restarts = 2;
        if (!campaign_ || exit_status_.ended || stops_ > 0 || masters_restarted_++ == most_restarts)
            return false;
        campaign_->note_death_of_master();
        wait_for_mpirun(time_for_clean_exit);
        master_ = {};
        exit_status_ = {};
        connected_ = master_gone_ = has_told_of_party_ = false;
        start_master();
        return true;
    }

    // Nodes whose job's master only stood by may drain for as long as they need.
    void see_party_off() {
        if (!party_->has_started()) return;
        const bool may_drain =
            campaign_ && !exit_status_.was_master && exit_status_.code == exit_code::resumable;
        while (may_drain && stops_ == 0 && !party_->has_ended()) step(never);
        if (campaign_) party_->signal(SIGTERM);
        const auto wait = [this](Seconds patience) {
            for (const Seconds end = clock_.now() + patience;
                 !party_->has_ended() && clock_.now() < end;)
                step(end - clock_.now());
        };
        if (campaign_ || !exit_status_.ranks_missing)
            wait(campaign_ ? time_for_party_to_leave : time_for_clean_exit);
        party_->cancel();
        if (!one_host_) wait(1);
    }

    void mind_party() {
        if (campaign_ && exit_status_.was_master && !exit_status_.ended) campaign_->mind_others();
        if (!party_->has_ended() || !master_ || exit_status_.ended) return;
        kill(peer_of(master_), SIGCONT);  // its agents give up on a master that is stopped
        if (campaign_ && !std::exchange(has_told_of_party_, true))
            send_message(master_.get(), encode(SIGUSR1));
    }

    void step(Seconds timeout) {
        stay_awake_if_last();
        std::array<pollfd, 5> watched{
            {{errors_.read.get(), POLLIN, 0},
             {connected_ || master_gone_ ? -1 : listener_.fd(), POLLIN, 0},
             {master_.get(), POLLIN, 0},
             {signals_.get(), POLLIN, 0},
             {relay_.get(), POLLIN, 0}}};
        wait_for_any(watched, std::min(timeout, AwakeClock::longest_step));
        if (watched[2].revents != 0) hear_master();
        if (watched[0].revents != 0) pass_on_errors();
        if (watched[1].revents != 0) accept_master();
        if (watched[3].revents != 0) take_signals();
        if (watched[4].revents != 0) hear_relay();
    }

    // Once the master has ended, nobody is left to continue this process if a signal stops it, so a
    // timer must.
    void stay_awake_if_last() const {
        if (exit_status_.ended || master_gone_) continue_this_process_after(longest_stop_at_end);
    }

    void accept_master() {
        master_ = listener_.accept_master(start_data_, own_errors_.real_stream());
        connected_ = static_cast<bool>(master_);
        if (!connected_) return;
        if (!campaign_) {
            start_data_ = {};
            start_data_.input.shrink_to_fit();
        }
        if (watch_) watch_->note_master(peer_of(master_));
        if (drain_wanted_) send_message(master_.get(), encode(SIGUSR1));
    }

    void keep_watch() {
        const Seconds now = clock_.now();
        // The master may be stuck writing its last output, if nobody reads it.
        if (exit_status_.ended && (stops_ > 0 || exit_status_.is_urgent()))
            give_up_at_ = std::min(give_up_at_, now + time_for_urgent_exit);
        if (now > give_up_at_) master_gone_ = true;
        if (party_) return mind_party();
        if (now < next_look_ || mpirun_ == 0) return;
        next_look_ = now + (connected_ ? between_looks_at_run : between_looks_at_start);
        if (connected_) return watch_->look_at_run();
        start_failure_ = watch_->look_at_start(now).value_or("");
    }

    void explain_early_end() {
        if (connected_) {
            const std::string& run = exit_status_.unclosed_run;
            say(fmt::format("{} died{}", master_gone_ || party_ ? "the master" : "mpirun",
                            run.empty() || campaign_ ? "" : "; " + resume_hint(run, overwrote_)));
            name_tight_limits(this_host_);
            return;
        }
        for (const Seconds end = clock_.now() + time_for_last_errors;
             errors_.read && clock_.now() < end;) {
            if (readable(errors_.read.get(), end - clock_.now())) pass_on_errors();
        }
        say(start_failure_.empty()
                ? fmt::format("{} ended before the master started: {}",
                              party_ ? "the program" : "mpirun", describe_exit(mpiruns_status_))
                : "cannot start: " + start_failure_);
        name_tight_limits(this_host_);
        if (session_ && !session_->has_room())
            say("MPI needs 32 MiB in a writable TMPDIR, /tmp or /dev/shm, and none has that");
    }

    // Copies what mpirun prints to our standard error. Once the master has ended it is dropped,
    // because mpirun then only complains about the way in which ranks leave.
    void pass_on_errors() {
        std::array<char, 4096> buffer{};
        const ssize_t size = read(errors_.read.get(), buffer.data(), buffer.size());
        if (size <= 0) {
            errors_.read = {};
        } else if (!exit_status_.ended && !master_gone_ && stops_ == 0) {
            const std::string_view text(buffer.data(), static_cast<std::size_t>(size));
            if (watch_) watch_->overhear(text);
            std::fwrite(text.data(), 1, text.size(), stderr);
        }
    }

    void hear_master() {
        if (const auto message = receive_message(master_.get())) {
            exit_status_ = decode<ExitStatus>(*message);
            if (exit_status_.ended) confirm_end();
            if (party_ && !party_->has_started() && !exit_status_.unclosed_run.empty())
                party_->start(exit_status_.unclosed_run, errors_.write.get());
            // Slurm's signal is followed by a kill, perhaps before the ranks have ended.
            if (exit_status_.end.cause == RunEnd::Cause::signal) consider_requeue();
        } else {
            master_ = {};
            master_gone_ = true;
        }
    }

    void confirm_end() {
        stay_awake_if_last();
        send_message(master_.get(), encode(end_is_heard));
        if (mpirun_ != 0 && watch_) watch_->continue_mpirun();
    }

    void consider_requeue() {
        if (campaign_ || std::exchange(requeue_considered_, true)) return;
        RunEnd end = exit_status_.end;
        // The signal can kill the master before the master has reported it.
        if (stops_ > 0 && !exit_status_.ended && end.cause == RunEnd::Cause::finished)
            end.cause = RunEnd::Cause::signal;
        requeue_if_worthwhile(end, current_environment());
    }

    void hear_relay() {
        const auto message = receive_message(relay_.get());
        if (!message) relay_ = {};
        pass_on(message ? decode<std::int32_t>(*message) : SIGTERM);
    }

    void pass_on(std::int32_t signal) {
        if (master_) send_message(master_.get(), encode(signal));
        if (campaign_) party_->signal(signal);
        drain_wanted_ = drain_wanted_ || signal == SIGUSR1;
        if (signal == SIGUSR1) return;
        if (master_) kill(peer_of(master_), SIGCONT);  // a stopped master could not act on it
        // A second stop signal ends the wait for the master, but only if it comes over a second
        // after the first: tools such as timeout(1) send one signal twice.
        if (stops_++ == 0) first_stop_ = steady_now();
        if (!connected_ || steady_now() - first_stop_ > 1) master_gone_ = true;
    }

    void take_signals() {
        signalfd_siginfo received{};
        while (read(signals_.get(), &received, sizeof received) > 0) {
            const auto signal = static_cast<std::int32_t>(received.ssi_signo);
            if (signal == SIGTSTP) {
                pause(received.ssi_code == SI_KERNEL);
            } else if (signal != SIGCHLD) {
                pass_on(signal);
            }
        }
        int status = 0;
        for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (party_) party_->note_end(ended, status);
            if (ended != mpirun_) continue;
            mpirun_ = 0;
            mpiruns_status_ = status;
        }
    }

    // Pauses the run only if it is on one host. Workers on other hosts cannot be stopped from here,
    // and would give up on a master that had stopped.
    void pause(bool at_terminal) {
        if (at_terminal && !one_host_) say("the run goes on, as its other hosts cannot be paused");
        continue_this_process_after(never);
        pause_with_descendants_of(one_host_ ? getpid() : 0);
        stay_awake_if_last();
    }

    void wait_for_mpirun(Seconds patience) {
        const Seconds deadline = clock_.now() + patience;
        while (mpirun_ != 0 && clock_.now() < deadline) {
            if (watch_) watch_->continue_mpirun();
            step(deadline - clock_.now());
        }
    }

    // Ends the ranks first, so that their keepers end the tasks and tidy up. mpirun gets the chance
    // to exit by itself, because it then ends the ranks on other hosts.
    void end_all() {
        for (const pid_t pid : leftovers()) {
            if (!connected_) mpi_world::unlink_shared_memory_of(pid);
            if (mpirun_ == 0 && watch_ && watch_->ranks().contains(pid)) kill(pid, SIGKILL);
        }
        if (party_) {
            if (mpirun_ != 0) kill(mpirun_, SIGKILL);
            party_->kill_first();
        } else if (mpirun_ != 0 && (connected_ || one_host_)) {
            for (const ProcessInfo& process : tree_.scan()) {
                if (process.parent == mpirun_) kill(process.pid, SIGKILL);
            }
            wait_for_mpirun(connected_ ? 1 : 0);
        }
        if (mpirun_ != 0) kill(mpirun_, SIGTERM);
        wait_for_mpirun(one_host_ ? 1 : time_for_mpirun_to_end);

        const Seconds start = clock_.now();
        for (std::vector<pid_t> left = leftovers(); !left.empty(); left = leftovers()) {
            const Seconds waited = clock_.now() - start;
            if (waited > time_for_keepers + time_for_mpirun_to_end) return;
            for (const pid_t pid : left) kill(pid, waited > time_for_keepers ? SIGKILL : SIGCONT);
            step(0.01);
        }
    }

    std::vector<pid_t> leftovers() {
        tree_.forget();
        std::vector<pid_t> left;
        for (const ProcessInfo& process : tree_.scan()) {
            const auto is_bystander = [&](pid_t pid) {
                return std::count(bystanders_.begin(), bystanders_.end(), pid) > 0;
            };
            if (is_bystander(process.parent)) bystanders_.push_back(process.pid);
            if (!is_bystander(process.pid)) left.push_back(process.pid);
        }
        return left;
    }

    StartData start_data_;
    bool overwrote_;
    Fd signals_;
    Fd relay_;
    bool one_host_;
    HostPlan this_host_;
    BufferedErrors own_errors_;
    Launch launch_;
    std::optional<SessionFolder> session_;  // mpirun's
    std::optional<Party> party_;
    std::optional<CampaignJob> campaign_;
    int masters_restarted_ = 0;
    bool has_told_of_party_ = false;
    SupervisorListener listener_;
    AwakeClock clock_;
    std::optional<LaunchWatch> watch_;
    Seconds next_look_ = between_looks_at_start;
    std::string start_failure_;
    Seconds give_up_at_ = never;
    ProcessTree tree_{getpid()};
    std::vector<pid_t> bystanders_;
    pid_t mpirun_ = 0;
    int mpiruns_status_ = 0;
    Pipe errors_ = make_pipe();
    Fd master_;
    bool connected_ = false;
    bool master_gone_ = false;  // or no longer waited for
    ExitStatus exit_status_;
    bool requeue_considered_ = false;
    bool drain_wanted_ = false;
    int stops_ = 0;
    Seconds first_stop_ = 0;
};

int launch_and_supervise(LaunchRequest request, Fd relay) {
    const Environment& environment = request.start_data.environment;
    const bool over_tcp = choose_transport(request.transport, environment).is_tcp;
    Launch launch = over_tcp ? plan_workers(request.sizes(), environment)
                             : plan_mpirun(request.sizes(), request.arguments, environment);
    for (const std::string& warning : launch.warnings) say("warning: " + warning);
    warn_of_narrow_binding(launch.workers[0], environment);
    std::optional<Party> party;
    if (over_tcp) {
        const bool in_campaign = campaign_in(environment).has_value();
        const NodeOrders orders{.run_folder = {},
                                .party = draw_token(),
                                .is_guest = in_campaign,
                                .in_campaign = in_campaign,
                                .walltime = request.walltime};
        Launch master = plan_tcp_master(launch, request.arguments, environment, orders.party);
        party.emplace(std::exchange(launch, master), master.command, environment, orders);
    }
    const unsigned ranks = std::accumulate(launch.ranks.begin(), launch.ranks.end(), 0U);
    // Tasks keep the user's limit: a program that uses select() needs it low.
    const auto users =
        over_tcp ? std::nullopt
                 : allow_descriptors(std::max(descriptors_for_ranks(ranks),
                                              descriptors_for_workers(launch.workers[0])));
    if (users) run_first_in_ranks(launch, fmt::format("ulimit -Sn {}", *users));
    if (!over_tcp) refuse_too_many_workers({launch.ranks[0], launch.workers[0]});
    return Supervisor(std::move(request), std::move(launch), std::move(party), std::move(relay))
        .run();
}

}  // namespace

int supervise(const Options& options, const Arguments& arguments, Bytes input) {
    // A closed standard stream would be taken by the next file that is opened.
    for (int fd = 0; fd <= STDERR_FILENO;) {
        fd = open("/dev/null", O_RDWR);
        if (fd > STDERR_FILENO) close(fd);
        if (fd < 0) break;
    }
    if (!take_over_srun_step()) return exit_code::success;
    LaunchRequest request = request_for(options, arguments, std::move(input));
    const auto allocation = Allocation::of(request.start_data.environment);
    if (allocation && !allocation->on_a_node)
        return relay(request, *allocation, watch_signals(false));
    return launch_and_supervise(std::move(request), {});
}

std::optional<int> supervise_if_relayed() {
    auto relayed = take_relayed_request();
    if (!relayed) return std::nullopt;
    return launch_and_supervise(std::move(relayed->request), std::move(relayed->signals));
}

}  // namespace gruppetto
