#include "core/packer.hpp"

#include <cmath>

namespace gruppetto {
namespace {

constexpr std::size_t pools_per_event = 64;
// A graph keeps its queue short, but a program may submit any number of futures.
constexpr std::size_t most_futures_passed = 256;

constexpr Backlog::Pick pass_over{};
constexpr Backlog::Pick end_pass{.stops = true};

WorkerId id_of(WorkerId worker) {
    return worker;
}

WorkerId id_of(const Workers::IdleKey& key) {
    return key.id;
}

bool is_open(const FarmState& state, const Pool& pool) {
    return pool.free.cpus() > 0 &&
           std::ranges::any_of(pool.workers, [&](WorkerId id) { return state.workers[id].idle(); });
}

}  // namespace

void Packer::dispatch(bool at_once) {
    const Pools& pools = state_.pools;
    if (pools.is_packing() && !at_once && ++events_ * pools_per_event < pools.all().size()) return;
    events_ = 0;
    reservations_.clear();
    open_.clear();
    fits_.clear();
    shortest_passed_.reset();
    passed_ = 0;
    saw_task_that_fits_ = false;
    for (std::uint32_t index = 0; pools.is_packing() && index < pools.all().size(); ++index) {
        if (is_open(state_, pools[PoolId{index}])) open_.push_back(PoolId{index});
    }
    state_.backlog.offer_in_order(
        [this](const Work& work, bool is_retry) { return consider(work, is_retry); });
    if (pools.is_packing() && state_.attempts.live() == 0) start_a_retry_anyway();

    if (shortest_passed_ && has_open_seat()) note_workers_short_of_time(*shortest_passed_);
    state_.is_starved = pools.is_packing() && saw_task_that_fits_ && state_.attempts.all().empty();
    stuck_since_ = std::min(stuck_since_, state_.now);
    if (fits_.empty() || saw_task_that_fits_) stuck_since_ = never;
}

bool Packer::has_open_seat() const {
    return state_.pools.is_packing() ? !open_.empty() : !state_.workers.idle().empty();
}

bool Packer::would_take_kept_seat(const Work& work) {
    const std::uint64_t kept =
        state_.kept_seats.cpus_kept_from(work, state_.planned_seconds(work), state_.now);
    if (kept == 0) return false;
    std::uint64_t free = state_.pools.is_packing() ? 0 : state_.workers.idle().size();
    for (const PoolId id : open_) free += static_cast<std::uint64_t>(state_.pools[id].free.cpus());
    return free < kept + work.shape().all_cpus();
}

Backlog::Pick Packer::consider(const Work& work, bool is_retry) {
    if (!has_open_seat()) return end_pass;
    const bool packs = state_.pools.is_packing();
    const Fit fit = packs ? fit_of(work.shape()) : Fit::on_a_node;
    if (fit == Fit::nowhere) return pass_over;
    saw_task_that_fits_ = true;
    if (gangs_.is_winding_down(work.tasks.first)) return pass_over;
    if (would_take_kept_seat(work)) return end_pass;

    const std::uint64_t started = fit == Fit::across_nodes ? start_across_nodes(work)
                                  : is_retry               ? start_retry(work)
                                  : packs                  ? start_on_a_node(work)
                                                           : start_anywhere(work);
    if (started > 0) {
        std::erase_if(open_, [this](PoolId id) { return !is_open(state_, state_.pools[id]); });
        return {started};
    }
    if (packs) reservations_.reserve_for(work);
    if (!shortest_passed_ ||
        !(state_.planned_seconds(work) >= state_.planned_seconds(*shortest_passed_)))
        shortest_passed_ = work;
    return !work.is_of_graph() && ++passed_ > most_futures_passed ? end_pass : pass_over;
}

Packer::Fit Packer::fit_of(const Shape& shape) {
    const auto [fit, is_new] = fits_.try_emplace(shape, Fit::nowhere);
    if (!is_new) return fit->second;
    std::map<HostId, std::uint32_t> by_host;
    for (const Pool& pool : state_.pools.all()) {
        const std::uint32_t ranks = pool.whole.ranks_for(shape);
        if (ranks == 0 || !pool.has_workers_left(state_.workers)) continue;
        if (ranks == shape.ranks) return fit->second = Fit::on_a_node;
        by_host[pool.host] = std::max(by_host[pool.host], ranks);
    }
    std::uint64_t ranks = 0;
    for (const auto& [host, on_host] : by_host) ranks += on_host;
    return fit->second = ranks >= shape.ranks ? Fit::across_nodes : Fit::nowhere;
}

Packer::Seat Packer::best_seat(const Work& work, const auto& workers) const {
    // With nothing running, no better worker will come free, so the policy cannot refuse all.
    constexpr double last_resort = 1e9;
    double worst = never;
    if (state_.attempts.live() == 0) worst = last_resort;
    Seat best;
    for (const auto& each : workers) {
        const Worker& worker = state_.workers[id_of(each)];
        if (!worker.idle() || !state_.has_time_for(work, worker)) continue;
        const double slowness = std::min(policy_.slowness_for(state_, work, worker), worst);
        if (slowness < best.slowness) best = {worker.id, slowness};
        if (slowness <= 1) break;
    }
    return best;
}

std::uint64_t Packer::start_retry(const Work& work) {
    const WorkerId worker = dispatcher_.worker_for_retry(work);
    return worker != WorkerId::none ? dispatcher_.assign_front(worker, work) : 0;
}

// A retry waits for a worker with a better record, or until other work is done. With nothing
// running, that would be for ever: no such worker has the room, or that work fits nowhere.
void Packer::start_a_retry_anyway() {
    state_.backlog.offer_in_order([this](const Work& work, bool is_retry) {
        if (state_.attempts.live() > 0) return end_pass;
        if (!is_retry || gangs_.is_winding_down(work.tasks.first)) return pass_over;
        return Backlog::Pick{start_on_a_node(work)};
    });
}

std::uint64_t Packer::start_anywhere(const Work& work) {
    const WorkerId worker = best_seat(work, state_.workers.idle()).worker;
    return worker != WorkerId::none ? dispatcher_.assign_front(worker, work) : 0;
}

// Among equally fast nodes the fullest, which keeps the others free for wide tasks.
std::uint64_t Packer::start_on_a_node(const Work& work) {
    Seat best;
    std::int64_t least_free = 0;
    for (const PoolId id : open_) {
        const Pool& pool = state_.pools[id];
        if (!pool.free.holds(work.shape())) continue;
        const Seat seat = best_seat(work, pool.workers);
        if (seat.worker == WorkerId::none ||
            !state_.has_room_for(work, state_.workers[seat.worker]))
            continue;
        if (std::pair(seat.slowness, pool.free.cpus()) >= std::pair(best.slowness, least_free))
            continue;
        best = seat;
        least_free = pool.free.cpus();
    }
    if (best.worker == WorkerId::none) return 0;
    return dispatcher_.assign_front(work.is_of_graph() ? best.worker : with_best_runner(work, best),
                                    work);
}

// A runner with other GPUs or another limit has to be replaced, which runs Options::init again.
WorkerId Packer::with_best_runner(const Work& work, const Seat& seat) const {
    const Pools& pools = state_.pools;
    const Worker& first = state_.workers[seat.worker];
    const Grant grant = state_.room_for(work, first).grant(work.shape(), 1);
    WorkerId best = seat.worker;
    Pools::RunnerFit best_fit = pools.fit_of_runner(best, grant);
    for (const WorkerId id : pools[first.pool].workers) {
        if (best_fit == Pools::RunnerFit::suits) break;
        if (!state_.workers[id].idle()) continue;
        const Pools::RunnerFit fit = pools.fit_of_runner(id, grant);
        if (fit > best_fit && best_seat(work, std::array{id}).slowness <= seat.slowness &&
            state_.has_room_for(work, state_.workers[id]))
            std::tie(best, best_fit) = std::pair(id, fit);
    }
    return best;
}

// On as few nodes as can be.
std::uint64_t Packer::start_across_nodes(const Work& work) {
    struct Candidate {
        Seat seat;
        Room room;
        std::uint32_t ranks = 0;
    };
    const Shape& shape = work.shape();
    std::vector<Candidate> candidates;
    for (const PoolId id : open_) {
        const Seat seat = best_seat(work, state_.pools[id].workers);
        if (seat.worker == WorkerId::none) continue;
        Room room = state_.room_for(work, state_.workers[seat.worker]);
        const std::uint32_t ranks = room.ranks_for(shape);
        if (ranks > 0) candidates.push_back({seat, std::move(room), ranks});
    }
    keep_largest_of_each_host(
        candidates, [this](const Candidate& one) { return state_.workers[one.seat.worker].host; });
    std::ranges::stable_sort(candidates, {}, [](const Candidate& one) {
        return std::pair(one.seat.slowness, -std::int64_t{one.ranks});
    });
    std::vector<Gangs::Part> parts;

    std::uint32_t missing = shape.ranks;
    for (const Candidate& candidate : candidates) {
        if (missing == 0) break;
        const std::uint32_t ranks = std::min(candidate.ranks, missing);
        parts.push_back({candidate.seat.worker, candidate.room.grant(shape, ranks)});
        missing -= ranks;
    }
    if (missing > 0) return 0;
    gangs_.start(work, parts);
    return 1;
}

// So that a node whose time is too short for all of them leaves.
void Packer::note_workers_short_of_time(const Work& shortest) {
    std::vector<WorkerId> short_of_time;
    for (const Node& node : state_.nodes.all()) {
        if (node.deadline == never) continue;
        for (const WorkerId id : node.workers) {
            if (state_.workers[id].idle() && !state_.has_time_for(shortest, state_.workers[id]))
                short_of_time.push_back(id);
        }
    }
    for (const WorkerId id : short_of_time)
        state_.workers.change(id, [](Worker& worker) { worker.short_of_time = true; });
}

}  // namespace gruppetto
