#include "master/lease_bounds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "probes/process_state.hpp"

namespace gruppetto {

EarlierLeases::EarlierLeases(const History& past, double unix_now) {
    std::vector<LeaseBound> bounds;                            // the last of each session
    std::map<std::pair<std::size_t, WorkerId>, Holder> nodes;  // by index of session
    const auto node_of = [&](WorkerId worker) {
        const auto after = nodes.upper_bound({bounds.size() - 1, worker});
        const bool is_known =
            after != nodes.begin() && std::prev(after)->first.first == bounds.size() - 1;
        return is_known ? std::prev(after) : nodes.end();
    };
    past.replay_of<SessionStarted, WorkerProcess, LeaseBound, LongAttempt, Decision>(Overloaded{
        [&](const SessionStarted&) { bounds.emplace_back(); },
        [&](const WorkerProcess& worker) {
            if (bounds.empty()) return;
            const Holder first{.process = {},
                               .earlier = {worker.earlier_session, worker.earlier_worker}};
            Holder& node =
                nodes.try_emplace({bounds.size() - 1, worker.worker}, first).first->second;
            node = {.process = worker.process(), .earlier = node.earlier};  // it may be a new agent
        },
        [&](const LeaseBound& bound) {
            if (!bounds.empty()) bounds.back() = bound;
        },
        [&](const LongAttempt& attempt) {
            const auto node = node_of(attempt.worker);
            for (TaskNumber task = attempt.tasks.first;
                 node != nodes.end() && task < std::min(attempt.tasks.end(), past.last_task() + 1);
                 ++task) {
                if (past.status(task) != TaskStatus::succeeded)
                    node->second.long_tasks.insert(task);
            }
        },
        [&](const Decision& decision) {
            const auto node =
                decision.action == Action::leave ? node_of(decision.worker) : nodes.end();
            if (node != nodes.end()) node->second.has_left = true;
        }});

    for (auto& [key, holder] : nodes) {
        const auto [index, first] = key;
        const SessionStarted& session = past.sessions()[index];
        const double ended = session.unix_time + past.end_of_session(index) - session.time;
        // Hosts' clocks agree only roughly, but the session has not ended in the future.
        const Seconds since = std::max(unix_now - ended, 0.0);
        holder.long_lease = bounds[index].seconds - since;
        holder.young_lease = std::min(bounds[index].young_seconds - since, holder.long_lease);
        add({session.session, first}, std::move(holder));
    }
}

// A node that has served several masters is one holder, or it could never account for all of
// itself.
void EarlierLeases::add(Key key, Holder holder) {
    if (auto earlier = holders_.extract(holder.earlier); !earlier.empty()) {
        holder.young_lease = std::max(holder.young_lease, earlier.mapped().young_lease);
        holder.long_lease = std::max(holder.long_lease, earlier.mapped().long_lease);
        holder.long_tasks.merge(earlier.mapped().long_tasks);
    }
    if (holder.long_lease > 0 && !holder.has_left) holders_[key] = std::move(holder);
}

// A keeper kills its task as soon as its agent has ended.
Strays EarlierLeases::strays(Seconds elapsed) {
    Strays strays;
    for (auto each = holders_.begin(); each != holders_.end();) {
        Holder& holder = each->second;
        const ProcessState state =
            holder.is_in_sight ? state_of(holder.process) : ProcessState::out_of_sight;
        holder.is_in_sight = state != ProcessState::out_of_sight;
        const Seconds lease = holder.long_tasks.empty() ? holder.young_lease : holder.long_lease;
        if (state == ProcessState::ended || elapsed >= lease) {
            each = holders_.erase(each);
            continue;
        }
        strays.any_until = std::max(strays.any_until, holder.young_lease);
        strays.tasks.insert(holder.long_tasks.begin(), holder.long_tasks.end());
        ++each;
    }
    return strays;
}

// The margin allows for the second that may pass between the journal's last entry and the master's
// end. In a campaign it also covers a master that has lost the file server, until it notices that.
LeaseBounds::LeaseBounds(const Plan& plan, Run& run)
    : run_(run),
      started_at_(run.recorder().now()),
      // Two attempts of an idempotent task may overlap, but not in one folder.
      may_overlap_(plan.options.idempotent && !plan.has_exclusive_task &&
                   run.recorder().checkpoints().latest().empty()),
      margin_(plan.campaign ? 3 : 2) {
    Recorder& recorder = run.recorder();
    // In a campaign the wait also lets nodes come and offer what they run.
    if (!may_overlap_ || plan.campaign)
        earlier_.emplace(recorder.past(), read_clock(CLOCK_REALTIME));
    update();
    if (!earlier_) return;
    const Strays strays = earlier_->strays(0);
    if (strays.any_until > 0) {
        recorder.say(
            fmt::format("waiting up to {}, as workers of the last session may still run its tasks",
                        format_duration(strays.any_until)));
    }
    if (!strays.tasks.empty() && !may_overlap_) {
        recorder.say(
            fmt::format("{} of the last session may still run for minutes, and will not start "
                        "again before that is known",
                        counted(strays.tasks.size(), "long task")));
    }
}

void LeaseBounds::announce() {
    journal_bound();
    run_.recorder().catch_up();
}

void LeaseBounds::account_for(const NodePast& node) {
    if (!earlier_) return;
    earlier_->account_for(node.session, node.workers.first);
    pass_on_strays();
}

void LeaseBounds::update() {
    if (earlier_) pass_on_strays();
    journal_bound();
}

void LeaseBounds::pass_on_strays() {
    const Seconds now = run_.recorder().now();
    // The whole job may have been paused, and a pause does not use up a lease.
    const Seconds gap = now - std::exchange(last_look_, now);
    if (gap > run_.state().nodes.silence_limit()) started_at_ += gap;
    Strays strays = earlier_->strays(now - started_at_);
    strays.any_until += started_at_;
    if (may_overlap_) strays.tasks.clear();
    run_.core().expect_strays(now, std::move(strays));
    if (earlier_->empty()) earlier_.reset();
}

// The bound stays ahead of the leases' growth.
void LeaseBounds::journal_bound() {
    const Nodes& nodes = run_.state().nodes;
    const Seconds longest = std::max(nodes.longest_lease(), nodes.shortest_lease());
    if (longest + margin_ - 0.5 <= journalled_) return;
    journalled_ = longest + margin_;
    run_.recorder().append(LeaseBound{journalled_, nodes.shortest_lease() + margin_});
}

void LeaseBounds::close() {
    const Seconds left = std::max(run_.core().strays_end() - run_.recorder().now(), 0.0);
    if (!run_.core().hands_over()) run_.recorder().append(LeaseBound{left});
}

}  // namespace gruppetto
