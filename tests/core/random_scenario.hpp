// Makes a small run full of faults out of one seed. Every such run can finish, unless chance kills
// so many copies of a hung task that it counts as deadly.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "base/draws.hpp"
#include "graph_scenario.hpp"
#include "policies.hpp"
#include "policy_examples.hpp"
#include "sim/scenario.hpp"

namespace gruppetto::sim {

class RandomScenario {
public:
    // With `is_graph` its tasks have attributes.
    explicit RandomScenario(std::uint64_t seed, bool is_graph = false)
        : draws_{seed}, is_graph_(is_graph) {
        scenario_.seed = seed;
        pick_settings();
        pick_workers();
        pick_tasks();
        pick_master_faults();
        pick_latecomers_and_pauses();
        pick_comings_and_goings();
        if (is_graph) pick_attributes();
    }

    const Scenario& scenario() const { return scenario_; }
    // The task that only a copy can end; 0 if there is none.
    TaskNumber needs_copy() const { return needs_copy_; }

private:
    static constexpr Seconds last_fault = 4;
    // Where only a copy can end a hang, these workers stay sound, so that there is room for one.
    static constexpr std::size_t sound_workers = 2;

    // Agents end themselves when the master is silent for long, and the sound ones must not.
    Seconds longest_master_silence() const {
        return (copy_must_end_hang_ ? 0.7 : 3) * scenario_.settings.timing.lost_after;
    }

    void pick_settings() {
        constexpr std::array policies{"none", "iqr", "iqr", "iqr:action=rerun"};
        FarmSettings& settings = scenario_.settings;
        scenario_.policy = policies.at(draws_.below(policies.size()));
        settings.idempotent = draws_.chance(0.6);
        settings.retries = static_cast<std::uint32_t>(draws_.below(3));
        settings.timing.lost_after = draws_.between(1, 2.5);
        copy_must_end_hang_ =
            !is_graph_ && settings.idempotent && scenario_.policy != "none" && draws_.chance(0.3);
        // Only iqr and adaptive promise to end a hang.
        if (copy_must_end_hang_) {
            if (draws_.chance(0.5))
                scenario_.policy = draws_.chance(0.7) ? "adaptive" : "adaptive:goal=energy";
        } else if (draws_.chance(0.5)) {
            static const std::vector<PolicyInfo> all = all_policies();
            scenario_.policy = example_of(all.at(draws_.below(all.size())).name);
            if (draws_.chance(0.3)) scenario_.policy = "adaptive";
            if (scenario_.policy == "dolly") {
                scenario_.policy += ":budget=1,load=1,risk=0.5";
            } else if (draws_.chance(0.3)) {
                scenario_.policy += scenario_.policy.find(':') == std::string::npos
                                        ? ":blacklist=1"
                                        : ",blacklist=1";
            }
        }
        if (!copy_must_end_hang_ && draws_.chance(0.3)) {
            settings.timing.timeout = draws_.between(0.5, 3);
        }
        scenario_.network.delay = draws_.chance(0.8) ? 1e-4 : draws_.between(0, 0.05);
        if (draws_.chance(0.3)) {
            scenario_.network.late_share = draws_.between(0, 0.05);
            scenario_.network.latest = draws_.between(0, longest_master_silence() / 2);
            scenario_.network.punctual_from = 2 * last_fault;
        }
        // As in a large farm, where heartbeats are further apart than an agent's looks.
        if (draws_.chance(0.15)) {
            settings.timing.heartbeat_period = 0.25;
            settings.timing.lost_after = 2.5;
        }
        scenario_.most_sessions = 50;
        scenario_.between_sessions = 0.1;
        scenario_.horizon = 1000;
    }

    // Some nodes have one worker, as under plain mpirun, and some several. Hosts have any number.
    void pick_workers() {
        const std::size_t sound = copy_must_end_hang_ ? sound_workers : 0;
        const std::size_t count = 1 + draws_.below(8) + sound;
        const std::uint64_t largest_node = 1 + draws_.below(4);
        const std::uint64_t hosts = 1 + draws_.below(3);
        while (scenario_.workers.size() < count) {
            const bool is_sound = scenario_.workers.size() < sound;
            NodeModel& node = scenario_.nodes.emplace_back();
            node.workers = static_cast<std::uint32_t>(
                std::min(1 + draws_.below(largest_node), count - scenario_.workers.size()));
            node.clock_offset = draws_.between(-1e5, 1e5);
            node.clock_rate = draws_.between(0.99, 1.01);
            if (!is_sound && node.workers > 1) node.outages = pick_outages(0.3, true);
            for (std::uint32_t slot = 0; slot < node.workers; ++slot) {
                WorkerModel& worker = scenario_.workers.emplace_back();
                worker.host = std::to_string(scenario_.nodes.size() % hosts);
                worker.speed = draws_.between(0.8, 1.25);
                if (draws_.chance(0.3)) worker.runner_start = draws_.between(0, 0.3);
                if (draws_.chance(0.3)) worker.runner_stop = draws_.between(0, 1);
                if (scenario_.workers.size() <= sound) continue;
                pick_faults(worker);
                worker.outages = pick_outages(0.4, node.workers == 1);
            }
        }
    }

    std::vector<Outage> pick_outages(double chance, bool has_own_link) {
        std::vector<Outage> outages;
        for (Seconds time = 0; draws_.chance(chance);) {
            auto kind = static_cast<Outage::Kind>(draws_.below(3));
            if (kind == Outage::Kind::cut && !has_own_link) kind = Outage::Kind::freeze;
            const Seconds from = time + draws_.between(0, last_fault / 2);
            time = draws_.chance(0.15) ? never : from + draws_.between(0, 4);
            outages.push_back({kind, from, time});
        }
        return outages;
    }

    void pick_faults(WorkerModel& worker) {
        if (draws_.chance(0.25)) {
            const Seconds from = draws_.between(-1, last_fault);
            const double share = draws_.chance(0.2) ? 0 : draws_.between(0.05, 0.5);
            const std::array kinds{&worker.loads, &worker.cpu_loads, &worker.io_loads};
            *kinds.at(scenario_.seed % kinds.size()) = {{from, share},
                                                        {from + draws_.between(0.5, 4), 1}};
        }
        // Failed copies are capped, so broken nodes could use them all up.
        if (!copy_must_end_hang_ && draws_.chance(0.1)) {
            worker.broken_from = draws_.between(-2, last_fault);
        }
    }

    // Returns the number after their last task's.
    TaskNumber pick_jobs(std::uint64_t most, Seconds usual) {
        TaskNumber next = 1;
        scenario_.jobs.resize(1 + draws_.below(2));
        for (std::vector<Work>& job : scenario_.jobs) {
            job.resize(1 + draws_.below(2));
            for (Work& work : job) {
                work.tasks = {next, 1 + draws_.below(most / job.size())};
                work.step = StepId{static_cast<std::uint32_t>(draws_.below(2))};
                work.largest_batch = draws_.chance(0.7) ? 1000 : 1;
                if (copy_must_end_hang_ || draws_.chance(0.3)) work.expected_seconds = usual;
                next = work.tasks.end();
            }
        }
        return next;
    }

    void pick_tasks() {
        const bool tiny = draws_.chance(0.3);
        const Seconds usual = tiny ? draws_.between(1e-4, 0.01) : draws_.between(0.05, 0.8);
        const TaskNumber next = pick_jobs((tiny ? 30 : 3) * scenario_.workers.size(), usual);
        const TaskNumber deadly =
            !copy_must_end_hang_ && scenario_.workers.size() > 1 && draws_.chance(0.1)
                ? 1 + draws_.below(next - 1)
                : 0;
        deadly_ = deadly;
        const bool kills_node = draws_.chance(0.5);
        pick_futures(next);
        const bool timeout = scenario_.settings.timing.timeout != never;
        const TaskNumber hanging = copy_must_end_hang_ || timeout ? 1 + draws_.below(next - 1) : 0;
        if (copy_must_end_hang_) needs_copy_ = hanging;
        const double failing = draws_.chance(0.3) ? draws_.uniform() * draws_.uniform() : 0;
        const double reporting = draws_.between(-1, 2);
        const double checkpointing = draws_.between(-1, 2);
        scenario_.behaviour = [=, seed = scenario_.seed](const Execution& execution) {
            Draws of_task{seed, execution.task};
            Draws of_attempt{seed, execution.task, execution.number, number_of(execution.worker)};
            const bool large = of_task.chance(tiny ? 0.01 : 0.05);
            Behaviour task{large ? of_task.between(0.2, 2.5) : usual * of_task.between(0.5, 1.5)};
            if (of_task.chance(reporting)) task.points = 100 * task.work;
            if (of_task.chance(checkpointing)) {
                task.checkpoints = of_task.between(2, 50);
                task.has_folder = of_task.chance(0.5);
            }
            (kills_node ? task.kills_node : task.kills_worker) = execution.task == deadly;
            if (execution.task != hanging) {
                task.fails = of_task.chance(failing) || of_attempt.chance(failing / 2);
            } else if (execution.number == 1) {
                task.hangs_at = of_task.uniform();
            }
            return task;
        };
    }

    void pick_futures(TaskNumber first) {
        const std::uint64_t count = draws_.chance(0.4) ? draws_.below(30) : 0;
        const Seconds spread = draws_.between(0, last_fault / 2);
        for (TaskNumber task = first; task < first + count; ++task) {
            Future future{{.tasks = {task, 1}}, draws_.between(0, spread)};
            if (draws_.chance(0.4))
                future.cancelled_after = future.submitted_after + draws_.between(0, 1);
            future.awaited = draws_.chance(0.5);
            scenario_.futures.push_back(future);
        }
    }

    void pick_latecomers_and_pauses() {
        for (NodeModel& node : scenario_.nodes) {
            if (draws_.chance(0.1)) node.joins_after = draws_.between(0, last_fault);
        }
        for (Seconds time = 0; draws_.chance(0.2);) {
            time += draws_.between(0, last_fault / 2);
            scenario_.pauses.push_back({time, draws_.between(1, 100)});
        }
    }

    // The first node and the sound ones stay, so that each session can get on.
    void pick_comings_and_goings() {
        std::size_t workers_before = 0;
        const bool is_elastic = draws_.chance(0.4);
        for (NodeModel& node : scenario_.nodes) {
            const bool may_leave = is_elastic && scenario_.nodes[0].joins_after == 0 &&
                                   workers_before >= (copy_must_end_hang_ ? sound_workers : 1);
            workers_before += node.workers;
            if (may_leave && draws_.chance(0.3)) node.time_limit = draws_.between(0, last_fault);
            if (may_leave && !copy_must_end_hang_ && draws_.chance(0.2))
                node.drains_after = draws_.between(0, last_fault);
            if (is_elastic && draws_.chance(0.5)) node.restarts_after = draws_.between(0, 3);
            node.finds_new_master_after = draws_.between(0, longest_master_silence() / 2);
            if (is_elastic && !copy_must_end_hang_ && draws_.chance(0.2)) node.processor = "older";
        }
        if (!draws_.chance(0.35)) return;
        std::vector<Interruption>& interruptions = scenario_.interruptions;
        for (Seconds time = 0; time == 0 || draws_.chance(0.5);) {
            time += draws_.between(0, draws_.chance(0.1) ? 5 * last_fault : last_fault / 2);
            interruptions.push_back({draws_.chance(0.5) ? Interruption::Kind::master_dies
                                                        : Interruption::Kind::master_hands_over,
                                     time});
        }
        std::ranges::stable_sort(interruptions, {}, &Interruption::at);
    }

    // Each shape fits the first node, or the nodes that never leave together.
    std::string pick_shape() {
        const NodeModel& first = scenario_.nodes[0];
        std::map<std::string, std::uint32_t> lasting;  // the most CPUs of a node on each host
        std::size_t worker = 0;
        for (const NodeModel& node : scenario_.nodes) {
            std::uint32_t& cpus = lasting[scenario_.workers[worker].host];
            if (node.time_limit == never && node.drains_after == never && node.joins_after < 1)
                cpus = std::max(cpus, node.workers);
            worker += node.workers;
        }
        std::uint64_t all = 0;
        for (const auto& [host, cpus] : lasting) all += cpus;
        if (all > 0 && draws_.chance(0.25)) return fmt::format(" ranks={}", 1 + draws_.below(all));
        std::string shape = fmt::format(" cpus={}", 1 + draws_.below(first.workers));
        if (draws_.chance(0.3)) shape += draws_.chance(0.5) ? " gpus=1" : " gpus=0.4";
        if (draws_.chance(0.4)) shape += draws_.chance(0.5) ? " mem=1G..4G" : " mem=3G";
        return shape;
    }

    void pick_attributes() {
        scenario_.nodes[0].joins_after = 0;  // a session would give up waiting for it
        for (NodeModel& node : scenario_.nodes) {
            node.gpus = static_cast<std::uint32_t>(draws_.below(2)) +
                        (&node == scenario_.nodes.data() ? 1 : 0);
            node.memory = (4 + draws_.below(4)) << 30U;
        }
        const bool has_shapes = draws_.chance(0.7);
        const double linked = draws_.uniform();
        std::vector<std::string> tasks(
            std::min<TaskNumber>(scenario_.jobs.back().back().tasks.end() - 1, 40));
        for (std::size_t task = 0; task < tasks.size(); ++task) {
            std::string& text = tasks[task] =
                fmt::format("name=t{}-{} step=s{}", task / 4, task, draws_.below(3));
            if (task >= 4 && draws_.chance(linked)) {
                const std::uint64_t parent = draws_.below(task);
                text += draws_.chance(0.3) ? fmt::format(" after=t{}-*", draws_.below(task / 4))
                                           : fmt::format(" after=t{}-{}", parent / 4, parent);
            }
            const std::string shape = has_shapes ? pick_shape() : "";
            // Killing the only node that holds it would end each session before it has failed.
            if (task + 1 != deadly_ || shape.starts_with(" ranks")) text += shape;
            if (draws_.chance(0.3)) text += fmt::format(" time={:.3f}", draws_.between(0.01, 0.5));
            if (draws_.chance(0.1)) text += fmt::format(" priority={}", draws_.below(3));
            if (draws_.chance(0.1))
                text += fmt::format(" retries={}", scenario_.settings.retries + 1);
            if (draws_.chance(0.1) && !scenario_.settings.idempotent) text += " idempotent=yes";
        }
        give_attributes(scenario_, tasks);
        scenario_.commit_delay = draws_.chance(0.8) ? 0.001 : draws_.between(0, 0.5);
        scenario_.behaviour = [plain = scenario_.behaviour,
                               seed = scenario_.seed](const Execution& execution) {
            Behaviour task = plain(execution);
            task.resources.resident_bytes =
                static_cast<float>(Draws{seed, execution.task, 0}.between(0, 0x1p32));
            return task;
        };
    }

    void pick_master_faults() {
        if (draws_.chance(0.15)) {
            const Seconds from = draws_.between(0, last_fault);
            scenario_.master_freezes = {
                {Outage::Kind::freeze, from, from + draws_.between(0, longest_master_silence())}};
        }
        for (Seconds time = 0; draws_.chance(0.3);) {
            time += draws_.between(0, last_fault / 2);
            const auto kind = static_cast<Interruption::Kind>(draws_.below(4));
            // A drain waits for running tasks and starts no copy.
            if (kind == Interruption::Kind::drain && copy_must_end_hang_) continue;
            scenario_.interruptions.push_back({kind, time});
        }
    }

    Draws draws_;
    bool is_graph_;
    Scenario scenario_;
    bool copy_must_end_hang_ = false;
    TaskNumber needs_copy_ = 0;
    TaskNumber deadly_ = 0;
};

}  // namespace gruppetto::sim
