// A phase, as each rank goes through it.
//
// MPI serves only to agree on its start and its end. In between, the ranks' nodes talk to the
// master over TCP. So the farm goes on whatever the program does on rank 0, at any level of thread
// support.
#include "embedded/embedded_rank.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/float_environment.hpp"
#include "base/hints.hpp"
#include "base/text.hpp"
#include "embedded/phase_end.hpp"
#include "embedded/phase_plan.hpp"
#include "kernels/kernel_table.hpp"
#include "launch/early_threads.hpp"
#include "launch/rank.hpp"
#include "probes/host.hpp"
#include "record/hdf5/hdf5_table.hpp"
#include "wire/mpi/mpi_world.hpp"

namespace gruppetto {
namespace {

// What rank 0 broadcasts: an invitation if the run could be opened, and then the end.
using Announcement = std::variant<Invitation, PhaseEnd>;

void check_node(const NodeReport& node, std::size_t rank) {
    const std::string name = fmt::format("rank {} on {}", rank, printable(node.host));
    if (!node.failure.empty())
        throw std::runtime_error(fmt::format("{} cannot start its worker: {}", name, node.failure));
    if (node.build == kernels_fingerprint()) return;
    throw UsageError(name +
                     " has other kernels than the master; run one build in all ranks, and load its "
                     "libraries before Runners is made");
}

void lead_other_ranks(Plan plan, Collectives& ranks, const std::vector<Bytes>& reports,
                      const PhaseBody& phase) {
    for (std::size_t rank = 1; rank < reports.size(); ++rank) {
        const auto node = decode<NodeReport>(reports[rank]);
        check_node(node, rank);
        plan.spans_hosts = plan.spans_hosts || node.host != host_name();
    }
    const auto invite = [&](const Invitation& invitation) {
        ranks.broadcast(encode(Announcement{invitation}));
    };
    lead_phase(std::move(plan), std::vector(reports.size() - 1, 1U), invite, phase);
}

// The only rank has the workers too.
void lead_own_node(Plan plan, const NodeServer& server, const PhaseBody& phase) {
    const auto workers = static_cast<unsigned>(std::max(plan.options.workers, 1));
    const PhaseNode node(server, workers);
    check_node(node.report(), 0);
    const auto invite = [&](const Invitation& invitation) { node.invite(invitation, 1); };
    lead_phase(std::move(plan), {workers}, invite, phase);
}

PhaseEnd lend_worker(Collectives& ranks, const NodeServer& server) {
    const PhaseNode node(server, 1);
    ranks.gather(encode(node.report()));
    for (;;) {
        const auto announcement = decode<Announcement>(ranks.broadcast());
        if (const auto* end = std::get_if<PhaseEnd>(&announcement)) return *end;
        node.invite(std::get<Invitation>(announcement), static_cast<std::uint32_t>(ranks.rank()));
    }
}

}  // namespace

EmbeddedRank::EmbeddedRank(std::function<void()> init) : init_(std::move(init)) {
    const FloatEnvironment floats(FloatsOf::library);
    if (mpi_world::already_started())
        throw std::logic_error("runners are forked, so they must be started before MPI_Init");
    expect_options_for_phases();
    // For `gruppetto join`, the program is run again up to here.
    become_keeper_if_asked(init_);
    become_node_if_asked(init_, KeeperStart::afresh);
    early_threads_ = end_restartable_threads();
    server_.emplace(with_deadlock_watch(init_, early_threads_));
    hdf5::initialise();
}

void EmbeddedRank::run_on(MPI_Comm comm, const std::function<Options()>& options,
                          const PhaseBody& phase) {
    const FloatEnvironment floats(FloatsOf::library);
    Collectives ranks(comm);
    if (ranks.rank() != 0) return lend_worker(ranks, *server_).throw_if_failed();

    const std::vector<Bytes> reports = ranks.gather({});
    std::exception_ptr failure;
    try {
        lead(ranks, reports, options, phase);
    } catch (...) {
        failure = std::current_exception();
    }
    ranks.broadcast(encode(Announcement{PhaseEnd::of(failure)}));
    if (failure) std::rethrow_exception(failure);
}

void EmbeddedRank::lead(Collectives& ranks, const std::vector<Bytes>& reports,
                        const std::function<Options()>& options, const PhaseBody& phase) try {
    const PhaseId id{ranks.rank_in_world(), ++phases_led_};
    Plan plan = plan_phase(options(), id);
    if (plan.options.serial) return run_phase_serially(std::move(plan), init_, phase);
    warn_of_early_threads(early_threads_.exchange(0), "Runners", "its init hook");
    if (ranks.size() == 1) return lead_own_node(std::move(plan), *server_, phase);
    lead_other_ranks(std::move(plan), ranks, reports, phase);
} catch (const UsageError& error) {
    throw std::invalid_argument(error.what());
}

}  // namespace gruppetto
