#include "hosted_farm.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/socket.hpp"
#include "base/text.hpp"
#include "embedded/phase_plan.hpp"
#include "launch/launcher.hpp"
#include "launch/options.hpp"
#include "launch/requeue.hpp"
#include "launch/srun_shell.hpp"
#include "party_leader.hpp"
#include "runtime/future_arguments.hpp"
#include "runtime/serial_farm.hpp"

namespace gruppetto::python {
namespace {

// Of all farms of this process together.
struct Farms {
    std::mutex mutex;
    unsigned opened = 0;
    RunEnd end;
} all_farms;

std::vector<std::any>& never_destroyed = *new std::vector<std::any>;

void refuse_several_ranks(const Environment& environment) {
    const auto count = [&](const char* name) {
        return parse_count(value_in(environment, name).value_or("")).value_or(0);
    };
    // A shell under `srun --pty` has its step's variables, and so has a job that it submits.
    const bool is_marked = value_in(environment, "PMIX_RANK") ||
                           value_in(environment, "PMI_RANK") ||
                           value_in(environment, "OMPI_COMM_WORLD_RANK");
    if (is_marked ? !started_by_launcher() : value_in(environment, "SLURM_PTY_PORT").has_value())
        return;
    const std::uint64_t of_mpirun = std::max(count("OMPI_COMM_WORLD_SIZE"), count("PMI_SIZE"));
    const std::uint64_t ranks = of_mpirun > 0 ? of_mpirun : count("SLURM_STEP_NUM_TASKS");
    if (ranks <= 1) return;
    throw std::runtime_error(fmt::format(
        "this script was started as {} ranks, and each would be a farm of its own; leave mpirun or "
        "srun out and run `python script.py` once: an Executor starts its workers itself, inside a "
        "Slurm job on all its nodes",
        ranks));
}

Plan plan_for_python(Options options) {
    refuse_several_ranks(current_environment());
    const Environment environment = without_rank_identity(current_environment());
    {
        const std::lock_guard lock(all_farms.mutex);
        apply_variable_to_phase(environment, {.number = ++all_farms.opened}, options);
    }
    if (campaign_in(environment)) {
        throw UsageError(
            "`gruppetto submit --jobs` would run this script in each of its jobs; submit one job, "
            "and add others with `gruppetto join`");
    }
    if (options.transport == "mpi")
        throw UsageError("--transport mpi is not for an Executor, which leaves MPI to the script");
    if (options.keep_values)
        throw UsageError("--keep-values is not for an Executor, as run.h5 cannot hold pickles");
    // make_plan would refuse these two under a launcher, even of one rank.
    options.transport = "auto";
    const bool serial = std::exchange(options.serial, false);
    Plan plan = make_plan(std::move(options), environment);
    plan.options.serial = serial;
    plan.kernels = true;
    return plan;
}

std::string words_of(const std::exception_ptr& failure) {
    try {
        if (failure) std::rethrow_exception(failure);
    } catch (const std::exception& error) {
        return error.what();
    }
    return {};
}

}  // namespace

HostedFarm::HostedFarm(Options options, std::string preamble, std::vector<std::string> program) {
    Plan plan = plan_for_python(std::move(options));
    options_ = plan.options;
    plan.preamble = std::move(preamble);
    plan.invocation = {std::move(program), plan.options.workdir};
    plan.messages = [this](std::string_view message) {
        const std::lock_guard lock(mutex_);
        messages_.emplace_back(message);
    };
    without_signals([&] { open(std::move(plan)); }).get();
}

HostedFarm::~HostedFarm() {
    // A child that the user's process has forked would wait for threads that it does not have.
    if (getpid() != owner_) {
        never_destroyed.emplace_back(std::pair(runtime_, serving_));
        return;
    }
    stop();
    close();
}

void HostedFarm::open(Plan plan) {
    if (plan.options.serial) {
        const auto end_early = [this](const std::string& why) {
            const std::lock_guard lock(mutex_);
            throw RunStopped(serial_stop_ = why);
        };
        const auto farm =
            std::make_shared<SerialFarm>(std::move(plan), nullptr, interruptions_.stop, end_early);
        run_folder_ = farm->run_folder();
        runtime_ = farm;
        return;
    }
    const Launch nodes = plan_workers(plan.options, plan.environment);
    for (const std::string& warning : nodes.warnings) plan.messages("warning: " + warning);
    warn_of_narrow_binding(nodes.workers[0], plan.environment);
    workers_ = std::accumulate(nodes.workers.begin(), nodes.workers.end(), 0U);
    plan.party = draw_token();
    plan.spans_hosts = plan.allocation && !plan.allocation->on_a_node;
    plan.has_near_node = !plan.spans_hosts;
    LeaderOrders orders{plan.invocation.words,
                        plan.environment,
                        nodes.environment,
                        {.run_folder = {},
                         .party = plan.party,
                         .workers = nodes.workers,
                         .first_is_by_srun = plan.spans_hosts}};
    runtime_ = master_ = std::make_shared<PhaseMaster>(std::move(plan), nodes.workers,
                                                       make_masters_near_link(near_memory_));
    if ((orders.node.first_is_by_srun || nodes.workers.size() > 1) && !master_->access())
        throw std::runtime_error("the master cannot listen for its workers");
    orders.node.run_folder = run_folder_ = master_->run_folder();
    leaders_orders_ = encode(orders);
}

void HostedFarm::start(int leaders_input) {
    const auto master = this->master();
    without_signals([&] {
        send_message(leaders_input, leaders_orders_);
        send_descriptors(leaders_input, std::array{std::exchange(near_memory_, {}).get()});
        master->await_planned_agents();
    }).get();
    auto serving = without_signals([this, master] { return master->see_through(interruptions_); });
    const std::lock_guard lock(mutex_);
    serving_ = std::move(serving);
}

std::shared_ptr<detail::Runtime> HostedFarm::runtime() const {
    const std::lock_guard lock(mutex_);
    if (!runtime_) throw RunStopped("the farm has ended");
    if (!serial_stop_.empty()) throw RunStopped(serial_stop_);
    return runtime_;
}

std::shared_ptr<PhaseMaster> HostedFarm::master() const {
    const std::lock_guard lock(mutex_);
    return master_;
}

TicketPtr HostedFarm::submit(detail::Job job, TaskKeys keys) {
    const auto runtime = this->runtime();
    // The key stands for the input in the lineage of a task that takes futures.
    Bytes input = std::exchange(job.inputs, encode(keys.arguments.at(0)));
    Submission future = future_of(std::move(job), runtime->id());
    future.job.inputs = std::move(input);
    future.keys = std::move(keys);
    TicketPtr ticket = runtime->submit(std::move(future));
    // A serial farm has no master, whose lock would guard the inbox.
    std::unique_lock lock(mutex_, std::defer_lock);
    if (options_.serial) lock.lock();
    detail::deliver_to(inbox_, ticket);
    return ticket;
}

TicketPtr HostedFarm::start_map(detail::Job job, TaskKeys keys) {
    Submission map{.job = std::move(job), .keys = std::move(keys)};
    const auto master = this->master();
    if (!master) return runtime()->submit(std::move(map));
    TicketPtr ticket = master->start_map(std::move(map));
    const std::lock_guard lock(mutex_);
    if (maps_.size() == maps_.capacity())
        std::erase_if(maps_, [](const auto& each) { return each.expired(); });
    maps_.push_back(ticket);
    return ticket;
}

std::deque<TicketPtr> HostedFarm::take_ended(Seconds limit) {
    if (const auto master = this->master()) return master->poll_inbox(*inbox_, limit);
    const std::lock_guard lock(mutex_);
    return std::exchange(inbox_->tickets, {});
}

std::vector<std::string> HostedFarm::take_messages() {
    const std::lock_guard lock(mutex_);
    return std::exchange(messages_, {});
}

void HostedFarm::give_up_maps() {
    std::unique_lock lock(mutex_);
    const auto master = master_;
    const auto maps = std::exchange(maps_, {});
    lock.unlock();
    for (const auto& map : maps) {
        if (const TicketPtr ticket = map.lock(); ticket && master) master->give_up_map(*ticket);
    }
}

bool HostedFarm::has_stopped() const {
    const std::lock_guard lock(mutex_);
    if (!serving_.valid()) return interruptions_.stop || !serial_stop_.empty();
    return serving_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

bool HostedFarm::has_worker_within(Seconds limit) {
    const auto master = this->master();
    return !master || master->poll_first_worker(limit);
}

bool HostedFarm::is_done_within(Seconds limit) {
    const auto master = this->master();
    return !master || master->poll_end(limit);
}

std::string HostedFarm::close() {
    std::unique_lock lock(mutex_);
    const auto runtime = runtime_;
    const auto master = master_;
    std::string trouble = serial_stop_;
    auto serving = serving_;
    lock.unlock();
    if (!runtime) return {};
    if (master && !serving.valid())
        serving = without_signals([&] { return master->see_through(interruptions_); });

    // The master's thread closes a run that is told to stop.
    const bool is_whole = (master && interruptions_.stop) || runtime->finish(false);
    if (master) {
        if (!interruptions_.stop) master->leave(exit_code::success);
        trouble = words_of(serving.get());
        const RunEnd end = master->end();
        const std::lock_guard of_all(all_farms.mutex);
        all_farms.end.made_progress = all_farms.end.made_progress || end.made_progress;
        all_farms.end.wants_requeue = all_farms.end.wants_requeue || end.wants_requeue;
        if (all_farms.end.cause == RunEnd::Cause::finished) all_farms.end.cause = end.cause;
    }
    lock.lock();
    runtime_ = master_ = nullptr;
    serving_ = {};
    lock.unlock();
    return trouble.empty() && !is_whole ? "some of the run could not be written" : trouble;
}

void requeue_if_due(bool was_signalled) {
    const std::lock_guard lock(all_farms.mutex);
    RunEnd& end = all_farms.end;
    if (was_signalled && end.cause == RunEnd::Cause::finished) end.cause = RunEnd::Cause::signal;
    if (end.cause == RunEnd::Cause::finished) return;
    requeue_if_worthwhile(std::exchange(end, {}), current_environment());
}

}  // namespace gruppetto::python
