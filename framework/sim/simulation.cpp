#include "sim/simulation.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include "base/bytes.hpp"
#include "master/jobs/task_graph.hpp"
#include "policies.hpp"
#include "sim/fleet.hpp"
#include "sim/simulated_node.hpp"

namespace gruppetto::sim {
namespace {

// What one session leaves to the next, beside the observer's journal.
struct CarriedOver {
    std::map<TaskNumber, KeptState> checkpoints;
    std::uint32_t sessions = 0;
    Seconds last_result = 0;
    Seconds paused_for = 0;
    Seconds leases_end = -never;   // on the master's clock
    std::unique_ptr<Fleet> fleet;  // if its nodes have outlived their master
};

Fleet& fleet_for_next_session(const Scenario& scenario, Observer& observer, CarriedOver& carried,
                              Seconds start) {
    if (!carried.fleet) {
        const Seconds leases_end = scenario.settings.idempotent ? -never : carried.leases_end;
        carried.fleet = std::make_unique<Fleet>(
            World{scenario, observer, start, 0, carried.paused_for, leases_end});
    }
    carried.fleet->world().session = ++carried.sessions;
    return *carried.fleet;
}

// One life of the master.
class SimulatedSession {
public:
    SimulatedSession(const Scenario& scenario, Observer& observer, CarriedOver& carried,
                     Seconds start, Interruption interruption)
        : inherits_nodes_(carried.fleet != nullptr),
          fleet_(fleet_for_next_session(scenario, observer, carried, start)),
          world_(fleet_.world()),
          started_at_(start),
          carried_(carried),
          interruption_(interruption),
          core_(scenario.settings, scenario.unlisted_policy ? scenario.unlisted_policy()
                                                            : make_policy(scenario.policy)),
          next_tick_(start) {
        core_.use_virtual_time();
        if (scenario.is_campaign()) core_.number_attempts_from(first_attempt_of(world_.session));
        inherits_nodes_ ? observer.master_replaced(core_) : observer.session_started(core_);
        if (world_.leases_end > clock()) core_.expect_strays(clock(), {world_.leases_end});
        fleet_.serve(core_, [this](Seconds time, std::function<void()> action) {
            script_.emplace(time, [this, action = std::move(action)] {
                action();
                carry_out_orders();
            });
        });
        for (const Pause& pause : scenario.pauses) {
            if (pause.at >= start) script_.emplace(pause.at, [this, pause] { skip(pause.length); });
        }
        for (const Future& future : scenario.futures) plan(future);
        for (const auto& [task, state] : carried.checkpoints) {
            const Saved& saved = state.saved;
            core_.restore_checkpoint(task, {saved.points, saved.cost, saved.has_folder});
        }

        if (has_deadline()) core_.set_deadline(deadline());
    }

    SimulationEnd run() {
        const SimulationEnd end = work();
        if (!crashed_ && end != SimulationEnd::past_horizon) close();
        carried_.paused_for = world_.paused_for;
        if (spares_nodes_) {
            fleet_.leave_master();
            return end;
        }
        carried_.leases_end =
            std::max({carried_.leases_end, fleet_.end(),
                      crashed_ ? clock() + core_.state().nodes.longest_lease() / slowest_clock
                               : core_.strays_end()});
        return end;
    }

    bool spares_nodes() const { return spares_nodes_; }
    Seconds now() const { return world_.now; }
    std::uint64_t events() const { return events_; }

private:
    Seconds clock() const { return world_.now + world_.paused_for; }

    bool has_deadline() const { return interruption_.kind == Interruption::Kind::deadline; }
    Seconds deadline() const { return interruption_.at + world_.paused_for; }

    // Slurm does not count a suspension against a job's limit.
    void skip(Seconds pause) {
        world_.paused_for += pause;
        world_.observer.paused(pause);
        if (!has_deadline()) return;
        core_.move_deadline(clock(), deadline());
        carry_out_orders();
    }

    void plan(const Future& future) {
        const TaskNumber task = future.work.tasks.first;
        ++futures_to_come_;
        script_.emplace(world_.now + future.submitted_after, [this, &future, task] {
            --futures_to_come_;
            if (!closing_ && submit({future.work})) open_futures_[task] = future.awaited;
        });
        script_.emplace(world_.now + future.cancelled_after, [this, task] {
            if (closing_ || failed_futures_.contains(task) || open_futures_.erase(task) == 0)
                return;
            world_.observer.cancelled(task);
            core_.cancel(clock(), task);
            carry_out_orders();
        });
    }

    // False if nothing is left to do.
    bool submit(const std::vector<Work>& whole) {
        const std::vector<Work> job = world_.observer.still_to_do(whole);
        world_.observer.submitted(job);
        if (world_.scenario.table) {
            begin_graph(job);
        } else {
            core_.submit(clock(), job);
        }
        carry_out_orders();
        return !job.empty();
    }

    void begin_graph(const std::vector<Work>& job) {
        const TaskTable& table = *world_.scenario.table;
        graph_.emplace(world_.scenario.table);
        for (Position position = 0; position < table.count(); ++position) {
            if (world_.observer.failure_stands(position + 1)) graph_->add_failed(position);
        }
        for (Work work : job) {
            for (const TaskRange tasks = work.tasks; tasks.contains(work.tasks.first);
                 ++work.tasks.first)
                graph_->add(static_cast<Position>(work.tasks.first - 1), work);
        }
        graph_->settle();
        follow_graph();
    }

    void note_skipped() {
        for (const TaskNumber task : graph_->take_skipped()) world_.observer.skipped(task, true);
        for (const TaskNumber task : graph_->take_unskipped()) world_.observer.skipped(task, false);
    }

    void follow_graph() {
        note_skipped();
        std::vector<Work> tasks = graph_->release(core_);
        if (tasks.empty()) return;
        world_.observer.released(tasks);
        core_.submit(clock(), std::move(tasks));
        carry_out_orders();
    }

    bool has_work_to_come() const {
        const WorkToCome& to_come = core_.state().to_come;
        return futures_to_come_ > 0 || (graph_ && (to_come.tasks > 0 || graph_->awaits_commits()));
    }

    void pass_on_failures() {
        std::erase_if(failed_futures_, [this](const auto& failure) {
            const auto [task, time] = failure;
            const std::optional<Seconds> doubt = core_.time_to_doubt(task);
            if (doubt && (!open_futures_.at(task) || clock() < time + *doubt)) return false;
            core_.confirm_failure(task);
            return open_futures_.erase(task) > 0;
        });
    }

    SimulationEnd work() {
        for (const std::vector<Work>& job : world_.scenario.jobs) {
            submit(job);
            while (!core_.state().all_answered() || has_work_to_come()) {
                if (const auto end = reason_to_end()) return *end;
                if (!step_before(interruption_.at) && !interrupt())
                    return SimulationEnd::interrupted;
                if (graph_) follow_graph();
            }
        }
        return SimulationEnd::finished;
    }

    std::optional<SimulationEnd> reason_to_end() const {
        using Cause = RunEnd::Cause;
        if (const auto cause = core_.reason_to_stop()) {
            if (cause == Cause::workers_lost) return SimulationEnd::all_lost;
            return cause == Cause::out_of_time ? SimulationEnd::out_of_time
                                               : SimulationEnd::interrupted;
        }
        constexpr Seconds patience_for_first_node = 10;
        if (inherits_nodes_ && core_.state().workers.enrolled() == 0 &&
            world_.now > started_at_ + patience_for_first_node)
            return SimulationEnd::all_lost;
        if (world_.now > world_.scenario.horizon) return SimulationEnd::past_horizon;
        return std::nullopt;
    }

    // Whether the session goes on.
    bool interrupt() {
        world_.now = std::max(world_.now, interruption_.at);
        interruption_.at = never;
        crashed_ = interruption_.kind == Interruption::Kind::crash ||
                   interruption_.kind == Interruption::Kind::master_dies;
        spares_nodes_ = interruption_.spares_nodes();
        if (interruption_.kind != Interruption::Kind::drain) return false;
        core_.drain(clock());
        carry_out_orders();
        return true;
    }

    void close() {
        closing_ = true;
        spares_nodes_ ? core_.hand_over(clock()) : core_.stop(clock());
        carry_out_orders();
        while (!core_.has_stopped() && step_before(never)) continue;
        core_.close(clock());
        carry_out_orders();
    }

    // False if the next event lies beyond `limit`.
    bool step_before(Seconds limit) {
        const Seconds scripted =
            script_.empty()
                ? never
                : first_time_without(Outage::Kind::freeze, world_.scenario.master_freezes,
                                     script_.begin()->first);
        const Seconds next = std::min({world_.agenda.next_time(), next_tick_, scripted});
        if (next >= limit) return false;
        world_.now = next;
        ++events_;
        if (next == scripted) {
            script_.extract(script_.begin()).mapped()();
            return true;
        }
        if (world_.agenda.next_time() > next_tick_) {
            tick();
            return true;
        }
        if (world_.agenda.alarm_is_next()) {
            const Sleeper woken = world_.agenda.take_alarm();
            fleet_.agent(woken.node).wake(woken.worker);
        } else {
            deliver(world_.agenda.take_letter());
        }
        return true;
    }

    void deliver(const Letter& letter) {
        const bool is_for_master = std::holds_alternative<ToMaster>(letter.message) ||
                                   std::holds_alternative<Heartbeat>(letter.message) ||
                                   std::holds_alternative<HostLoad>(letter.message);
        if (!is_for_master) return fleet_.agent(letter.node).receive(letter);
        const std::optional<NodeId> from = fleet_.admit(letter);
        if (!from) return;
        std::visit(Overloaded{[&](const ToMaster& message) {
                                  core_.receive(clock(), letter.worker, message);
                                  carry_out_orders(std::get_if<Saved>(&message));
                              },
                              [&](const Heartbeat& heartbeat) {
                                  core_.receive(clock(), *from, heartbeat);
                                  carry_out_orders();
                              },
                              [&](const HostLoad& load) {
                                  world_.observer.load_recorded(world_.now, letter.worker, load);
                                  core_.note_load(*from, load);
                              },
                              [](const auto&) {}},
                   letter.message);
    }

    void tick() {
        const Scenario& scenario = world_.scenario;
        next_tick_ = first_time_without(Outage::Kind::freeze, scenario.master_freezes,
                                        world_.now + scenario.settings.timing.heartbeat_period);
        pass_on_failures();
        fleet_.tick();
        core_.tick(clock());
        carry_out_orders();
    }

    // `saved` is the event, if that was a saved state.
    void carry_out_orders(const Saved* saved = nullptr) {
        Observer& observer = world_.observer;
        const Overloaded carry_out{
            [&](const Tell& order) { tell(order.worker, order.message); },
            [&](GrantLeases& order) { fleet_.post(order.node, {}, std::move(order.leases)); },
            [&](const KeepState& order) {
                carried_.checkpoints[order.task] = {*saved, world_.folder_of(saved->attempt)};
            },
            [&](const DropState& order) { carried_.checkpoints.erase(order.task); },
            [&](const Reopen& order) { reopen(order.task); },
            [&](const AttemptFact& attempt) { record(attempt); },
            [&](const SendOff& order) { fleet_.post(order.node, {}, Dismiss{}); },
            [&](const Adopt& order) {
                observer.adopted(order);
                fleet_.post(order.node, {}, GoOn{});
            },
            [&](const LongAttempt& attempt) { fleet_.note(attempt); },
            [&](const Decision& decision) { observer.decision_recorded(decision); },
            [&](const Sample& sample) { observer.sample_recorded(sample); },
            [&](const ProbeSample& sample) { observer.probe_recorded(sample); }};
        for (Order& order : core_.orders()) std::visit(carry_out, order);
        core_.orders().clear();
        observer.after_master_event();
    }

    void tell(WorkerId worker, const ToWorker& message) {
        world_.observer.sent(worker, message);
        const auto* assign = std::get_if<Assign>(&message);
        if (assign != nullptr && assign->continues)
            world_.starting_states[assign->attempt] = carried_.checkpoints.at(assign->tasks.first);
        fleet_.post(core_.state().workers[worker].node, worker, message);
    }

    void reopen(TaskNumber task) {
        if (graph_) {
            graph_->reopen(task);
            note_skipped();
        }
        const auto is_it = [task](const Future& future) { return future.work.tasks.first == task; };
        const std::vector<Future>& futures = world_.scenario.futures;
        if (failed_futures_.erase(task) == 0 && std::any_of(futures.begin(), futures.end(), is_it))
            throw std::logic_error("a failure is taken back after its caller was told");
    }
    void record(const AttemptFact& attempt) {
        const TaskNumber task = attempt.tasks.first;
        if (attempt.outcome == Outcome::succeeded) {
            carried_.checkpoints.erase(task);
            open_futures_.erase(task);
        }
        if (attempt.failed_for_good && open_futures_.contains(task))
            failed_futures_[task] = attempt.end;
        if (attempt.is_final()) carried_.last_result = std::max(carried_.last_result, attempt.end);
        world_.observer.attempt_recorded(attempt);
        if (!graph_ || !attempt.is_final()) return;
        graph_->ended(attempt);
        note_skipped();
        if (attempt.failed_for_good) return;
        script_.emplace(world_.now + world_.scenario.commit_delay, [this, task] {
            world_.observer.committed(task);
            graph_->committed(task);
            follow_graph();
            core_.committed(clock(), task);
            carry_out_orders();
        });
    }

    bool inherits_nodes_;
    Fleet& fleet_;
    World& world_;
    Seconds started_at_;
    CarriedOver& carried_;
    Interruption interruption_;
    MasterCore core_;
    std::optional<TaskGraph> graph_;
    std::multimap<Seconds, std::function<void()>> script_;  // what is to happen to the master
    std::size_t futures_to_come_ = 0;
    std::map<TaskNumber, bool> open_futures_;       // and whether each is awaited
    std::map<TaskNumber, Seconds> failed_futures_;  // whose callers have not been told
    bool closing_ = false;
    Seconds next_tick_;
    bool crashed_ = false;
    bool spares_nodes_ = false;
    std::uint64_t events_ = 0;
};

}  // namespace

RunResult simulate(const Scenario& scenario, Observer& observer) {
    CarriedOver carried;
    RunResult result;
    for (Seconds start = 0;;) {
        const auto next = std::find_if(scenario.interruptions.begin(), scenario.interruptions.end(),
                                       [&](const Interruption& one) { return one.at > start; });
        const Interruption interruption =
            next == scenario.interruptions.end() ? Interruption{.at = never} : *next;
        SimulatedSession session(scenario, observer, carried, start, interruption);
        result = {session.run(), carried.last_result, session.now(), result.sessions + 1,
                  result.events + session.events()};
        if (result.end == SimulationEnd::finished || result.end == SimulationEnd::past_horizon ||
            result.sessions >= scenario.most_sessions) {
            return result;
        }
        if (session.spares_nodes()) {
            start = session.now();
            continue;
        }
        start = (result.end == SimulationEnd::out_of_time ? interruption.at : session.now()) +
                scenario.between_sessions;
        carried.fleet.reset();
    }
}

}  // namespace gruppetto::sim
