#include "launch/rank.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/awake_clock.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "launch/early_threads.hpp"
#include "launch/launcher.hpp"
#include "launch/mpirun.hpp"
#include "launch/options.hpp"
#include "launch/process_end.hpp"
#include "launch/requeue.hpp"
#include "launch/signals.hpp"
#include "launch/start_limits.hpp"
#include "launch/supervisor_link.hpp"
#include "launch/transport.hpp"
#include "launch/warden.hpp"
#include "master/open_run.hpp"
#include "node/agent.hpp"
#include "node/fresh_start.hpp"
#include "probes/host.hpp"
#include "record/hdf5/hdf5_table.hpp"
#include "runtime/master.hpp"
#include "wire/guarded_link.hpp"
#include "wire/mpi/mpi_world.hpp"

namespace gruppetto {
namespace {

// Only once MPI has started, or MPICH would call the handler without the signal's details.
void pass_over_hydras_signals() {
    const char* hydra = std::getenv(hydra_variable);
    if (hydra == nullptr) return;
    static const pid_t hydra_pid = std::atoi(hydra);
    struct sigaction action {};
    action.sa_flags = SA_RESTART | SA_SIGINFO;
    action.sa_sigaction = [](int signal, siginfo_t* details, void*) {
        if (details->si_pid != hydra_pid) note_signal(signal);
    };
    sigaction(SIGUSR1, &action, nullptr);
}

// The pipe on which this rank has to say that it has started, if there is one.
Fd take_start_pipe() {
    const char* number = std::getenv(start_pipe_variable);
    if (number == nullptr) return {};
    Fd pipe(std::atoi(number));
    fcntl(pipe.get(), F_SETFD, FD_CLOEXEC);
    return pipe;
}

bool mpirun_survives_lost_ranks() {
    const char* recovery = std::getenv("OMPI_MCA_orte_enable_recovery");
    return (recovery != nullptr && std::string_view(recovery) != "0") ||
           std::getenv(supervisor_variable) != nullptr;
}

// Under another MPI's launcher each process takes itself for the only rank.
void refuse_foreign_launcher(mpi_world::Place place) {
    for (const char* name : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
        const char* started = std::getenv(name);
        if (started == nullptr) continue;
        if (place.size > 1 || parse_count(started) <= 1U) return;
        throw UsageError(fmt::format(
            "{} processes were started, but {} does not connect them; start without a launcher, "
            "with {}, or with srun and this MPI's --mpi",
            started, mpi_world::library_version(), mpirun_path()));
    }
}

void refuse_single_threaded_mpi(mpi_world::Place place) {
    if (place.threads_may_take_turns) return;
    throw std::runtime_error(fmt::format(
        "{} does not grant MPI_THREAD_SERIALIZED, which the master's threads need; use an MPI "
        "that was built with thread support",
        mpi_world::library_version()));
}

void refuse_fault_of_only_rank(const Plan& plan, mpi_world::Place place) {
    for (const Injection& injection : plan.injections) {
        if (place.size == 1 && injection.fault != Injection::Fault::slow)
            throw UsageError("--inject cannot freeze or kill the only rank, which is the master");
    }
}

// For ranks 1, 2, ... Empty unless this is a bare start.
std::vector<unsigned> planned_workers() {
    std::vector<unsigned> workers;
    if (const char* const counts = std::getenv(agents_variable)) {
        for (const std::string_view count : split(counts, ','))
            workers.push_back(static_cast<unsigned>(parse_count(count).value_or(1)));
    }
    return workers;
}

// Under a launcher of the user's, each agent has one.
std::vector<unsigned> workers_of_agents(mpi_world::Place place) {
    const std::vector<unsigned> planned = planned_workers();
    const auto agents = static_cast<std::size_t>(place.size - 1);
    return planned.size() == agents ? planned : std::vector(agents, 1U);
}

unsigned workers_of_own_rank() {
    const std::vector<unsigned> planned = planned_workers();
    const std::uint64_t rank = rank_from_launcher();
    return rank > 0 && rank <= planned.size() ? planned[rank - 1] : 1;
}

std::optional<Understudy> understudy_for_own_rank() {
    if (rank_from_launcher() == 0 || !mpirun_survives_lost_ranks()) return std::nullopt;
    return Understudy(workers_of_own_rank());
}

// 0 unless this is a master whose nodes talk TCP.
std::uint64_t own_party() {
    const char* const party = std::getenv(party_variable);
    return party == nullptr ? 0 : parse_count(party).value_or(0);
}

// A master that stands by was told to stop.
struct StoodDown {};

// Never destroyed: its thread outlives main.
class Rank {
public:
    Rank(const Prepare& prepare, const std::function<void()>& init, KeeperStart keeper_start)
        : environment_(without_rank_identity(current_environment())),
          start_pipe_(take_start_pipe()),
          early_threads_(end_restartable_threads()),
          init_(with_deadlock_watch(init, early_threads_)),
          understudy_(understudy_for_own_rank()),
          fork_server_(init_) {
        if (const char* address = std::getenv(supervisor_variable)) supervisor_address_ = address;
        // After the fork, so that tasks keep the user's limit.
        allow_descriptors(descriptors_for_ranks(1));
        hdf5::initialise();
        mpi_world::prefer_safe_settings();
        if (understudy_) keepers_->spare(understudy_->pid());
        start_planned_keepers(keeper_start);
        std::promise<void> serving;
        std::future<void> is_serving = serving.get_future();
        thread_ = std::thread([&] { live(prepare, std::move(serving)); });
        is_serving.wait();
    }

    std::shared_ptr<Master> master() const { return master_; }

    void exit_with(int code) {
        const bool whole = master_->close();
        flush_standard_output();  // here, as the workers are still served however long the reader
                                  // takes
        leaving_ = true;
        master_->leave(code == 0 && !whole ? exit_code::internal : code);
        thread_.join();
        if (code == 0 && !whole) end_process(exit_code::internal);
    }

private:
    // Before MPI, so that the farm begins with all its workers, or says why it cannot.
    void start_planned_keepers(KeeperStart how) {
        const std::vector<unsigned> planned = planned_workers();
        const std::uint64_t rank = rank_from_launcher();
        if (rank == 0 || rank > planned.size() || planned[rank - 1] == 0) return;
        allow_descriptors(descriptors_for_workers(planned[rank - 1]));
        keepers_->start(fork_server_, planned[rank - 1], how);
    }

    AgentEnd be_agent(std::unique_ptr<Link> link) {
        if (keepers_->empty()) keepers_->start(fork_server_, 1, KeeperStart::fork);
        AgentSetup setup{std::move(link), fork_server_.channels(), std::move(keepers_),
                         signalled_.drain};
        if (understudy_) {
            setup.node.token = understudy_->token();
            setup.leave_note = [this](const AgentNote& note) { understudy_->tell(note); };
        }
        return run_agent(std::move(setup));
    }

    void live(const Prepare& prepare, std::promise<void> serving) {
        std::thread own_agent;
        try {
            const mpi_world::Place place = party_ != 0 ? mpi_world::Place{} : start_mpi();
            if (place.rank != 0) work(place.rank);
            open_roster(place, own_agent);
            const int code = lead(prepare, place, serving);
            part(code, own_agent);
            if (!leaving_) _exit(code);
        } catch (...) {
            _exit(report_current_exception());
        }
    }

    mpi_world::Place start_mpi() {
        const mpi_world::Place place = mpi_world::start();
        if (start_pipe_) dprintf(std::exchange(start_pipe_, {}).get(), "\n");
        // MPI may complain at the end that the file is gone, and only a supervisor hides that.
        if (!supervisor_address_.empty()) mpi_world::unlink_own_shared_memory();
        pass_over_hydras_signals();
        return place;
    }

    void open_roster(mpi_world::Place place, std::thread& own_agent) {
        allow_descriptors(descriptors_for_ranks(static_cast<unsigned>(place.size)));
        if (party_ != 0) {
            fork_server_.end();
            roster_.emplace(
                nullptr, campaign_in(environment_) ? std::vector<unsigned>{} : planned_workers());
        } else if (place.size > 1) {
            fork_server_.end();
            auto link = mpi_world::make_link();
            if (mpirun_survives_lost_ranks() && has_fragile_mpi(current_environment()))
                link = guard_link(std::move(link));
            roster_.emplace(std::move(link), workers_of_agents(place));
        } else {
            auto [ours, workers] = make_local_links();
            roster_.emplace(std::move(ours), std::vector{1U});
            own_agent = std::thread([this, link = std::move(workers)]() mutable {
                try {
                    be_agent(std::move(link));
                } catch (...) {
                    report_current_exception();
                }
            });
        }
    }

    [[noreturn]] void work(int rank) {
        int code = exit_code::success;
        try {
            const AgentEnd::How end = be_agent(mpi_world::make_link()).how;
            if (end == AgentEnd::How::finalize) mpi_world::finalize(code);
            if (end == AgentEnd::How::abandoned)
                throw std::runtime_error("the master does not answer");
        } catch (const std::exception& error) {
            say(fmt::format("the agent in rank {} on {} ends: {}", rank, host_name(),
                            with_limit_named(error)));
            code = exit_code::internal;
        }
        end_process(code);
    }

    int lead(const Prepare& prepare, mpi_world::Place place, std::promise<void>& serving) {
        try {
            std::optional<StartData> start_data;
            if (!supervisor_address_.empty())
                supervisor_ = SupervisorLink::connect(supervisor_address_);
            if (supervisor_) start_data = supervisor_->take_start_data();
            if (party_ == 0) {
                roster_->call_roll();
                refuse_foreign_launcher(place);
                refuse_single_threaded_mpi(place);
            }
            Plan plan = start_data ? prepare(start_data->environment, &start_data->input)
                                   : prepare(environment_, nullptr);
            start_data.reset();
            if (party_ == 0) refuse_fault_of_only_rank(plan, place);
            warn_of_start(plan.options, place);
            plan.party = party_;
            if (party_ == 0) plan.campaign.reset();
            if (plan.campaign) plan.stand_by = [this] { stand_by(); };
            master_ = std::make_shared<Master>(std::move(plan), *roster_);
            exit_status_.was_master = true;
            exit_status_.unclosed_run = master_->run_folder();
            exit_status_.end = master_->end();
            if (supervisor_) supervisor_->send(exit_status_);
            if (party_ != 0) master_->await_planned_agents();
            serving.set_value();
            return master_->serve(signalled_, [this] { mind_supervisor(); });
        } catch (const StoodDown&) {
            return exit_code::resumable;
        } catch (const CampaignIsOver&) {
            return exit_code::success;
        } catch (...) {
            return report_current_exception();
        }
    }

    void stand_by() {
        if (const int signal = supervisor_ ? supervisor_->take_signal() : 0) note_signal(signal);
        if (signalled_.stop || signalled_.drain) throw StoodDown{};
        sleep_for(0.05);
    }

    void warn_of_start(const Options& options, mpi_world::Place place) const {
        warn_of_early_threads(early_threads_, "Farm", "Options::init");
        if (party_ == 0 && place.size == 1 && options.workers > 1) {
            say(
                fmt::format("warning: the launcher has started one rank, so there is one worker "
                            "and not {}; start without mpirun or srun to get them",
                            options.workers));
        }
    }

    // A reader that has stalled must not keep a run that was told to end from ending.
    void flush_output_unless_stopped() {
        constexpr Seconds patience_when_stopped = 1;
        std::packaged_task<void()> flush(flush_standard_output);
        const std::future<void> flushed = flush.get_future();
        try {
            std::thread(std::move(flush)).detach();
        } catch (const std::system_error&) {
            return flush_standard_output();  // there is no room for a thread
        }
        AwakeClock clock;
        while (flushed.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
            if (const int signal = supervisor_ ? supervisor_->take_signal() : 0)
                note_signal(signal);
            if (clock.now() > patience_when_stopped &&
                (signalled_.stop || exit_status_.is_urgent()))
                return;
        }
    }

    void mind_supervisor() {
        constexpr Seconds period = 0.01;
        if (!supervisor_) return;
        if (const RunEnd end = master_->end(); end != exit_status_.end) {
            if (end.cause != exit_status_.end.cause) exit_status_.code = exit_code::resumable;
            exit_status_.end = end;
            supervisor_->send(exit_status_);
        }
        if (steady_now() < next_look_at_supervisor_) return;
        next_look_at_supervisor_ = steady_now() + period;
        if (const int signal = supervisor_->take_signal()) note_signal(signal);
    }

    // When a run is cut short, the program's thread goes on, and MPI_Finalize would pull MPI from
    // under it. Leaving without that is silent only where mpirun survives lost ranks.
    bool program_may_be_in_mpi() const {
        if (party_ != 0 || !master_ || leaving_ || master_->has_waiting_caller()) return false;
        const std::optional<std::string> call = mpi_world::call_of_main_thread();
        if (call) {
            say(fmt::format(
                "the program was waiting in {}, but only the master runs the code after Farm; use "
                "MPI_COMM_SELF there, or gruppetto::run_on in a program that needs all its ranks",
                *call));
        }
        return call || mpirun_survives_lost_ranks();
    }

    void part(int code, std::thread& own_agent) {
        const std::set<int> silent = master_ ? master_->silent_peers() : std::set<int>{};
        exit_status_ = {
            code, master_ ? master_->end() : RunEnd{}, "", true, true, master_ != nullptr};
        if (supervisor_) supervisor_->send(exit_status_);
        const bool must_keep_off_mpi = program_may_be_in_mpi();
        Roster::Missing missing = roster_->dismiss(silent);
        missing.any_rank = missing.any_rank || must_keep_off_mpi;
        for (const int rank : missing.peers) {
            if (!silent.contains(rank))
                say(fmt::format("{} does not answer; ending without it", roster_->name_of(rank)));
        }
        flush_output_unless_stopped();
        exit_status_.ranks_missing = party_ != 0 ? !missing.peers.empty() : missing.any_rank;
        if (supervisor_) {
            supervisor_->send(exit_status_);
            supervisor_->await_end_heard();
        } else {
            requeue_if_worthwhile(exit_status_.end, environment_);
        }
        // Plain mpirun takes a rank that leaves without MPI_Finalize for a failure of the job.
        if (missing.any_rank && !mpirun_survives_lost_ranks()) mpi_world::abort(code);
        roster_->release(missing);
        roster_->kill(missing.peers);
        if (own_agent.joinable()) own_agent.join();
        if (party_ == 0 && !missing.any_rank) mpi_world::finalize(code);
    }

    Environment environment_;
    Fd start_pipe_;
    unsigned early_threads_;
    std::function<void()> init_;
    std::optional<Understudy> understudy_;
    ForkServer fork_server_;
    std::uint64_t party_ = own_party();
    // Agents note signals too and do nothing: launchers signal every rank, and the master decides.
    const Interruptions& signalled_ = handle_signals();
    std::unique_ptr<Keepers> keepers_ = std::make_unique<Keepers>();
    std::string supervisor_address_;
    std::optional<SupervisorLink> supervisor_;
    ExitStatus exit_status_;
    Seconds next_look_at_supervisor_ = 0;
    std::optional<Roster> roster_;
    std::shared_ptr<Master> master_;
    std::atomic<bool> leaving_{false};
    std::thread thread_;
};

}  // namespace

std::shared_ptr<detail::Runtime> join_farm(const Prepare& prepare,
                                           const std::function<void()>& init,
                                           KeeperStart keeper_start) {
    const auto rank = std::make_shared<Rank>(prepare, init, keeper_start);
    close_at_process_end(rank->master(), [rank](int code) { rank->exit_with(code); });
    return rank->master();
}

void become_keeper_if_asked(const std::function<void()>& init) {
    std::vector<Fd> descriptors = take_descriptors_of_fresh_start();
    if (descriptors.empty()) return;
    become_keeper(std::move(descriptors), with_deadlock_watch(init, end_restartable_threads()));
}

bool is_started_for_farm() {
    return started_by_launcher() || own_party() != 0;
}

void become_node_if_asked(const std::function<void()>& init, KeeperStart keeper_start) {
    auto orders = own_orders();
    if (!orders) return;
    end_process(be_warden(std::move(*orders), with_deadlock_watch(init, end_restartable_threads()),
                          keeper_start));
}

int report_current_exception() {
    try {
        throw;
    } catch (const PrintAndExit& help) {
        std::fputs(help.text.c_str(), stdout);
        return exit_code::success;
    } catch (const std::exception& error) {
        say(with_limit_named(error));
        return exit_code_for(error);
    }
}

}  // namespace gruppetto
