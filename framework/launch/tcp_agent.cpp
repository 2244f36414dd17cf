#include "launch/tcp_agent.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/socket.hpp"
#include "base/text.hpp"
#include "kernels/kernel_table.hpp"
#include "launch/master_search.hpp"
#include "launch/signals.hpp"
#include "launch/start_limits.hpp"
#include "master/deadline.hpp"
#include "node/agent.hpp"
#include "probes/host.hpp"
#include "wire/near_link.hpp"

namespace gruppetto {
namespace {

NodeIdentity identity_of(const NodeOrders& orders, const Environment& environment) {
    const auto among_others =
        parse_count(value_in(environment, "SLURM_PROCID").value_or("")).value_or(0);
    const unsigned first_of_step = orders.first_is_by_srun ? 1 : 2;
    const auto place =
        static_cast<std::uint32_t>(orders.by_srun ? first_of_step + among_others : 1);
    const auto allocation = Allocation::of(environment);
    return {orders.token,
            orders.party,
            place,
            orders.is_guest,
            orders.workers.at(place - 1),
            allocation ? allocation->job : ""};
}

// Only the first node of a party asks Slurm, and speaks for the others.
std::function<Plans()> plans_of(const NodeOrders& orders, const Environment& environment,
                                const Interruptions& signalled) {
    if (!orders.is_guest) return {};
    std::shared_ptr<Deadline> deadline;
    if (!orders.by_srun) {
        Plan plan;
        plan.options.walltime = orders.walltime;
        plan.environment = environment;
        plan.allocation = Allocation::of(environment);
        deadline = std::make_shared<Deadline>(plan, steady_now());
    }
    return [deadline, &signalled] {
        Plans plans;
        if (signalled.drain) plans.wish = Plans::Wish::drain;
        if (signalled.stop) plans.wish = Plans::Wish::stop;
        if (!deadline) return plans;
        deadline->follow(steady_now());
        plans.time_left = deadline->time() - steady_now();
        plans.for_party = true;
        return plans;
    };
}

int exit_code_of(const AgentEnd& end, bool was_welcomed, bool was_told_to_leave) {
    using Why = Dismiss::Why;
    const Dismiss& dismissal = end.dismissal;
    if (!dismissal.words.empty())
        say(fmt::format("{} is out of the run: {}", host_name(), printable(dismissal.words, 2000)));
    if (end.how == AgentEnd::How::abandoned) {
        if (was_told_to_leave)
            return end.made_progress ? node_exit::left : node_exit::left_without_progress;
        return was_welcomed ? node_exit::start_over : node_exit::no_master;
    }
    if (dismissal.why == Why::its_own_plans)
        return end.made_progress || dismissal.run_made_progress ? node_exit::left
                                                                : node_exit::left_without_progress;
    if (dismissal.why == Why::idle) return node_exit::idle;
    if (dismissal.why == Why::start_over) return node_exit::start_over;
    return dismissal.why == Why::refused ? node_exit::refused : node_exit::run_has_ended;
}

}  // namespace

int be_tcp_agent(const NodeOrders& orders, const std::function<void()>& init,
                 KeeperStart keeper_start, const Fd& notes) try {
    const Environment environment = current_environment();
    const NodeIdentity node = identity_of(orders, environment);
    if (node.is_guest && node.workers == 0 && orders.by_srun) return node_exit::idle;

    forget_watched_signals();
    const Fd near_memory(orders.near_link);
    if (near_memory) fcntl(near_memory.get(), F_SETFD, FD_CLOEXEC);
    ForkServer fork_server(init);
    const Interruptions& signalled = handle_signals();
    unblock_all_signals();
    allow_descriptors(descriptors_for_workers(node.workers));
    auto keepers = std::make_unique<Keepers>();
    keepers->start(fork_server, node.workers, keeper_start);

    const auto run = std::make_shared<Acquaintance>();
    bool was_welcomed = false;
    const AgentEnd end =
        run_agent({.link = near_memory ? make_agents_near_link(near_memory)
                                       : tcp::make_dialler(kernels_fingerprint(),
                                                           search_for_master(orders, run)),
                   .channels = fork_server.channels(),
                   .keepers = std::move(keepers),
                   .drain = signalled.drain,
                   .node = node,
                   .past = orders.past,
                   .talks_tcp = true,
                   .plans = plans_of(orders, environment, signalled),
                   .leave_note = [&](const AgentNote& note) {
                       was_welcomed = !note.run_folder.empty();
                       run->learn(note.past);
                       send_message(notes.get(), encode(note));
                   }});
    return exit_code_of(end, was_welcomed, orders.is_guest && (signalled.stop || signalled.drain));
} catch (const std::exception& error) {
    say(fmt::format("the agent on {} ends: {}", host_name(), with_limit_named(error)));
    return node_exit::failed;
}

}  // namespace gruppetto
