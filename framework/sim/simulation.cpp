#include "sim/simulation.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include "policies.hpp"
#include "sim/simulated_worker.hpp"

namespace gruppetto::sim {
namespace {

constexpr Seconds patience_for_cancels = 2;

// As much of the journal as a resume needs.
class Journal {
public:
    void add(const AttemptFact& attempt) {
        if (attempt.tasks.end() > tasks_.size()) tasks_.resize(attempt.tasks.end());
        for (TaskNumber task = attempt.tasks.first; task < attempt.tasks.end(); ++task) {
            tasks_[task].attempts = std::max(tasks_[task].attempts, attempt.number);
            if (attempt.outcome == Outcome::succeeded) tasks_[task].succeeded = true;
        }
        if (attempt.outcome == Outcome::succeeded) checkpoints.erase(attempt.tasks.first);
        if (attempt.settles_tasks()) last_result_ = std::max(last_result_, attempt.end);
    }

    std::vector<Work> still_to_do(const std::vector<Work>& job) const {
        std::vector<Work> rest;
        for (const Work& whole : job) {
            bool joins = false;
            for (TaskNumber task = whole.tasks.first; task < whole.tasks.end(); ++task) {
                const Past past = task < tasks_.size() ? tasks_[task] : Past{};
                joins = joins && !checkpoints.contains(task);
                if (!past.succeeded && !(joins && rest.back().attempts == past.attempts)) {
                    rest.push_back(whole);
                    rest.back().tasks = {task, 0};
                    rest.back().attempts = past.attempts;
                }
                if (!past.succeeded) ++rest.back().tasks.count;
                joins = !past.succeeded && !checkpoints.contains(task);
            }
        }
        return rest;
    }

    Seconds last_result() const { return last_result_; }

    std::map<TaskNumber, SavedState> checkpoints;
    std::uint32_t sessions = 0;

private:
    struct Past {
        std::uint32_t attempts = 0;
        bool succeeded = false;
    };
    std::vector<Past> tasks_;
    Seconds last_result_ = 0;
};

// One life of the master, with workers of its own.
class Session : private MasterOrders {
public:
    Session(const Scenario& scenario, Observer& observer, Journal& journal, Seconds start,
            Interruption interruption)
        : world_{scenario, observer, start, ++journal.sessions},
          journal_(journal),
          interruption_(interruption),
          core_(
              scenario.settings,
              scenario.unlisted_policy ? scenario.unlisted_policy() : make_policy(scenario.policy),
              *this),
          next_tick_(start) {
        core_.use_virtual_time();
        observer.session_started(core_);
        for (const WorkerModel& model : scenario.workers) {
            const WorkerId id{static_cast<std::uint32_t>(workers_.size() + 1)};
            workers_.emplace_back(world_, id, core_.wants_probe());
            core_.enrol(start, id, model.host, "");
        }
        std::map<std::string_view, SimulatedWorker*> first_on_host;
        for (std::size_t index = 0; scenario.sends_host_loads && index < workers_.size(); ++index) {
            first_on_host.emplace(scenario.workers[index].host, &workers_[index])
                .first->second->report_load_of(workers_[index]);
        }
        if (interruption.kind == Interruption::Kind::deadline) core_.set_deadline(interruption.at);
    }

    RunEnd run() {
        const RunEnd end = work();
        if (!crashed_ && end != RunEnd::past_horizon) close();
        for (SimulatedWorker& worker : workers_) worker.die();
        return end;
    }

    Seconds now() const { return world_.now; }
    std::uint64_t events() const { return events_; }

private:
    RunEnd work() {
        const Scenario& scenario = world_.scenario;
        for (const std::vector<Work>& whole : scenario.jobs) {
            const std::vector<Work> job = journal_.still_to_do(whole);
            world_.observer.submitted(job);
            for (const Work& work : job) {
                const auto found = journal_.checkpoints.find(work.tasks.first);
                if (found == journal_.checkpoints.end()) continue;
                const Saved& saved = found->second.saved;
                core_.recall_checkpoint(found->first, work.kind,
                                        {saved.points, saved.cost, saved.has_folder});
            }
            core_.submit(world_.now, job);
            world_.observer.after_master_event();
            while (!core_.settled()) {
                if (const auto end = reason_to_end()) return *end;
                if (!step_before(interruption_.at) && !interrupt()) return RunEnd::interrupted;
            }
        }
        return RunEnd::finished;
    }

    std::optional<RunEnd> reason_to_end() const {
        if (core_.all_lost()) return RunEnd::all_lost;
        if (core_.out_of_time()) return RunEnd::out_of_time;
        if (core_.state().draining && core_.state().live_attempts == 0) return RunEnd::interrupted;
        if (world_.now > world_.scenario.horizon) return RunEnd::past_horizon;
        return std::nullopt;
    }

    // Whether the session goes on.
    bool interrupt() {
        world_.now = std::max(world_.now, interruption_.at);
        interruption_.at = never;
        crashed_ = interruption_.kind == Interruption::Kind::crash;
        if (interruption_.kind != Interruption::Kind::drain) return false;
        core_.drain(world_.now);
        return true;
    }

    void close() {
        core_.stop(world_.now);
        world_.observer.after_master_event();
        const Seconds give_up_at = world_.now + patience_for_cancels;
        while (!core_.quiet() && step_before(give_up_at)) {
        }
        core_.give_up(world_.now);
        world_.observer.after_master_event();
    }

    // False if the next event lies beyond `limit`.
    bool step_before(Seconds limit) {
        const Seconds next = std::min(world_.agenda.next_time(), next_tick_);
        if (next >= limit) return false;
        world_.now = next;
        ++events_;
        if (world_.agenda.next_time() > next_tick_) {
            tick();
            return true;
        }
        if (world_.agenda.alarm_is_next()) {
            const WorkerId woken = world_.agenda.take_alarm();
            fetch_worker(world_.agenda.next_to_wake());
            workers_[rank_of(woken) - 1].wake();
        } else {
            fetch_worker(world_.agenda.next_addressee());
            deliver(world_.agenda.take_letter());
        }
        return true;
    }

    // In a large farm an event costs what its cache misses cost. Always inlined, because GCC drops
    // calls to a function that only prefetches.
    [[gnu::always_inline]] void fetch_worker(WorkerId id) const {
        constexpr std::size_t cache_line = 64;
        if (id == WorkerId::none) return;
        const auto* worker = reinterpret_cast<const char*>(&workers_[rank_of(id) - 1]);
        for (std::size_t at = 0; at < sizeof(SimulatedWorker); at += cache_line) {
            __builtin_prefetch(worker + at);
        }
        __builtin_prefetch(&core_.state().workers[id]);
        __builtin_prefetch(&world_.scenario.workers[rank_of(id) - 1].speed);
        __builtin_prefetch(&world_.scenario.workers[rank_of(id) - 1].cycles);
    }

    void deliver(const Letter& letter) {
        if (const auto* order = std::get_if<ToWorker>(&letter.message)) {
            return workers_[rank_of(letter.worker) - 1].receive(*order);
        }
        const auto& message = std::get<ToMaster>(letter.message);
        saved_ = std::get_if<Saved>(&message);
        if (const auto* load = std::get_if<HostLoad>(&message))
            world_.observer.load_recorded(world_.now, letter.worker, *load);
        core_.receive(world_.now, letter.worker, message);
        world_.observer.after_master_event();
    }

    void tick() {
        const Scenario& scenario = world_.scenario;
        next_tick_ = first_time_without(Outage::Kind::freeze, scenario.master_freezes,
                                        world_.now + scenario.settings.timing.report_period);
        core_.tick(world_.now);
        world_.observer.after_master_event();
    }

    void send(WorkerId worker, const ToWorker& message) override {
        world_.observer.sent(worker, message);
        if (const auto* assign = std::get_if<Assign>(&message);
            assign != nullptr && assign->continues) {
            world_.origins[assign->attempt] = journal_.checkpoints.at(assign->tasks.first);
        }
        workers_[rank_of(worker) - 1].post(message);
    }
    void keep_state(TaskNumber task) override {
        journal_.checkpoints[task] = {*saved_, world_.folder_of(saved_->attempt)};
    }
    void drop_state(TaskNumber task) override { journal_.checkpoints.erase(task); }
    void record(const AttemptFact& attempt) override {
        journal_.add(attempt);
        world_.observer.attempt_recorded(attempt);
    }
    void record(const Decision& decision) override { world_.observer.decision_recorded(decision); }
    void record(const Sample& sample) override { world_.observer.sample_recorded(sample); }

    World world_;
    Journal& journal_;
    Interruption interruption_;
    MasterCore core_;
    std::deque<SimulatedWorker> workers_;
    Seconds next_tick_;
    const Saved* saved_ = nullptr;  // while the core handles it
    bool crashed_ = false;
    std::uint64_t events_ = 0;
};

}  // namespace

RunResult simulate(const Scenario& scenario, Observer& observer) {
    Journal journal;
    RunResult result;
    for (Seconds start = 0;;) {
        const auto next = std::find_if(scenario.interruptions.begin(), scenario.interruptions.end(),
                                       [&](const Interruption& one) { return one.at > start; });
        const Interruption interruption =
            next == scenario.interruptions.end() ? Interruption{.at = never} : *next;
        Session session(scenario, observer, journal, start, interruption);
        result = {session.run(), journal.last_result(), session.now(), result.sessions + 1,
                  result.events + session.events()};
        if (result.end == RunEnd::finished || result.end == RunEnd::past_horizon ||
            result.sessions >= scenario.most_sessions) {
            return result;
        }
        start = (result.end == RunEnd::out_of_time ? interruption.at : session.now()) +
                scenario.between_sessions;
    }
}

}  // namespace gruppetto::sim
