// large_farm NODES WORKERS_EACH SECONDS: the real master, with its wire, journal and default
// policy, against real agents' cores whose tasks are only played. One node is five times slower
// from the start. It runs in real time, and prints the seconds until that node is flagged, the
// share of a core that the master used, how many other workers are flagged, and how many tasks have
// ended. MPI is not in it: frames pass through memory.
#include <fmt/format.h>

#include <deque>
#include <mutex>
#include <thread>

#include "base/clock.hpp"
#include "base/draws.hpp"
#include "base/waiting.hpp"
#include "core/node_core.hpp"
#include "kernels/kernel_table.hpp"
#include "master/session.hpp"
#include "node/command_spawner.hpp"

namespace gruppetto {
namespace {

constexpr Seconds usual_task = 30;
constexpr double points_per_second = 100;
constexpr int slow_peer = 2;

struct PlayedWorker : WorkerDriver {
    PlayedWorker(Wire& to_master, int own_peer, WorkerId own_id)
        : wire(to_master), peer(own_peer), id(own_id) {
        speed = (peer == slow_peer ? 0.2 : 1) * Draws{number_of(id)}.between(0.95, 1.05);
    }

    void send(const ToMaster& message) override {
        const auto* ended = std::get_if<Ended>(&message);
        const AgentMessage whole =
            ended != nullptr ? AgentMessage(Completion{id, *ended}) : FromWorker{id, message};
        wire.send(peer, Lane::ordered, encode(whole));
    }
    void hold_lease(Seconds /*until*/) override {}
    bool runner_ready() const override { return true; }
    void start(const Assign& batch) override {
        started_at = steady_now();
        work = usual_task * Draws{batch.tasks.first, 1}.between(0.1, 1.9);
        ends_at = started_at + work / speed;
    }
    Observation observe() override {
        const double done = points_per_second * speed * std::max(now - started_at, 0.0);
        return {.task_start = started_at,
                .done = done,
                .total = points_per_second * work,
                .task_points = done,
                .moved_at = now,
                .batch_points = done,
                .batch_cpu_seconds = now - started_at};
    }
    std::uint64_t trim() override { return 1; }
    void stop() override { ends_at = 0; }

    Wire& wire;
    int peer;
    WorkerId id;
    double speed = 1;
    Seconds now = 0;
    Seconds work = 0;
    Seconds started_at = 0;
    Seconds ends_at = never;
};

struct PlayedNode {
    std::optional<NodeCore> core;
    std::deque<PlayedWorker> workers;
};

// All agents share one end of the link, where the peer of a frame says whose it is.
class PlayedAgents {
public:
    PlayedAgents(std::unique_ptr<Link> link, std::size_t count)
        : wire_(std::move(link)), nodes_(count) {}

    void run(const std::atomic<bool>& stop) {
        for (int peer = 1; peer <= std::ssize(nodes_); ++peer) {
            const Hello hello{kernels_fingerprint(),
                              fmt::format("node{}", peer),
                              {.cores = {{.cpus = {0}}}, .host_cpus = 1},
                              {"elsewhere", 1}};
            wire_.send(peer, Lane::ordered, encode(AgentMessage(hello)));
        }
        for (int peer = 1; !stop; peer = peer % static_cast<int>(nodes_.size()) + 1) {
            wire_.exchange([this](int to, const Message& message) { receive(to, message); });
            work(peer);
            if (peer == 1) sleep_for(0.002);
        }
    }

private:
    PlayedNode& node(int peer) { return nodes_[static_cast<std::size_t>(peer - 1)]; }

    void receive(int peer, const Message& message) {
        auto& [core, workers] = node(peer);
        const Seconds now = steady_now();
        const MasterMessage order = decode<MasterMessage>(message.view());
        if (const auto* welcome = std::get_if<Welcome>(&order)) {
            // Real agents start at different moments, so their heartbeats are spread out.
            const Timing& timing = welcome->run.timing;
            const double phase = peer / static_cast<double>(nodes_.size());
            core.emplace(timing, now + phase * timing.heartbeat_period);
            for (const WorkerId id : welcome->workers.list())
                core->add_worker(id, workers.emplace_back(wire_, peer, id));
        }
        if (const auto* leases = std::get_if<Leases>(&order)) core->renew(now, *leases);
        if (const auto* batch = std::get_if<Batch>(&order))
            core->receive(now, batch->worker, batch->assign);
        if (const auto* told = std::get_if<ForWorker>(&order))
            core->receive(now, told->worker, told->message);
    }

    void work(int peer) {
        auto& [core, workers] = node(peer);
        const Seconds now = steady_now();
        if (!core || now < core->next_tick()) return;
        for (PlayedWorker& worker : workers) {
            worker.now = now;
            if (now < worker.ends_at) continue;
            const bool stopped = std::exchange(worker.ends_at, never) == 0;
            const auto next = stopped ? std::optional(Ending::stopped) : std::nullopt;
            core->batch_ended(now, worker.id, {stopped ? 0U : 1U, next, worker.observe()});
        }
        if (auto heartbeat = core->tick(now))
            wire_.send(peer, Lane::urgent, encode(AgentMessage(std::move(*heartbeat))));
    }

    Wire wire_;
    std::deque<PlayedNode> nodes_;
};

struct Mailboxes {
    std::mutex mutex;
    std::array<std::deque<Frame>, 2> of_end;
};

class MemoryLink : public Link {
public:
    MemoryLink(Mailboxes& mail, std::size_t end) : mail_(mail), end_(end) {}

    void send(Frame frame) override {
        const std::lock_guard lock(mail_.mutex);
        mail_.of_end.at(1 - end_).push_back(std::move(frame));
    }
    std::optional<Frame> receive() override {
        const std::lock_guard lock(mail_.mutex);
        std::deque<Frame>& inbox = mail_.of_end.at(end_);
        if (inbox.empty()) return std::nullopt;
        Frame frame = std::move(inbox.front());
        inbox.pop_front();
        return frame;
    }

private:
    Mailboxes& mail_;
    std::size_t end_;
};

Submission commands(std::uint64_t count) {
    Submission submission;
    submission.job.count = count;
    for (std::uint64_t task = 0; task < count; ++task)
        Encoder{submission.job.inputs}(std::to_string(task));
    return submission;
}

void serve_until(Session& session, const auto& is_done) {
    for (Seconds last_event = steady_now(); !is_done();) {
        if (session.step()) last_event = steady_now();
        sleep_for(std::max(session.slack(), poll_pause(steady_now() - last_event)));
    }
}

void measure(std::size_t nodes, unsigned workers_each, Seconds length, const std::string& folder) {
    Mailboxes mail;
    std::atomic<bool> stop{false};
    PlayedAgents agents(std::make_unique<MemoryLink>(mail, 1), nodes);
    std::thread agents_thread([&] { agents.run(stop); });
    clockid_t agents_clock{};
    pthread_getcpuclockid(agents_thread.native_handle(), &agents_clock);
    const auto masters_cpu = [&] {
        return read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(agents_clock);
    };

    Roster roster(std::make_unique<MemoryLink>(mail, 0), std::vector(nodes, workers_each));
    roster.call_roll();
    Plan plan;
    plan.options.idempotent = true;
    plan.options.out = folder + "/run";
    plan.options.workdir = folder;
    Session session(plan, roster);
    NumberedJob job(commands(8 * std::uint64_t{roster.workers()}));
    session.run().recorder().admit(job);
    const FarmState& state = session.run().state();
    serve_until(session, [&] { return state.workers.usable() == roster.workers(); });

    const Seconds start = steady_now();
    const Seconds cpu_before = masters_cpu();
    session.run().start(job);
    const WorkerRange slow = roster.of(slow_peer).workers;
    Seconds flagged_after = never;
    serve_until(session, [&] {
        const Seconds elapsed = steady_now() - start;
        if (state.workers[slow.first].on_slow_host)
            flagged_after = std::min(flagged_after, elapsed);
        return elapsed > length;
    });
    const double share = (masters_cpu() - cpu_before) / (steady_now() - start);
    const auto others = std::ranges::count_if(state.workers.all(), [&](const Worker& worker) {
        return worker.flagged() && !slow.contains(worker.id);
    });
    fmt::print("{:.2f} {:.3f} {} {}\n", flagged_after, share, others, job.succeeded);
    stop = true;
    agents_thread.join();
}

}  // namespace
}  // namespace gruppetto

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    const std::string folder = gruppetto::make_scratch_folder(gruppetto::current_environment());
    gruppetto::measure(std::stoul(argv[1]), static_cast<unsigned>(std::stoul(argv[2])),
                       std::stod(argv[3]), folder);
    std::filesystem::remove_all(folder);
}
