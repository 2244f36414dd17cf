#include "core/reservations.hpp"

#include <cmath>

namespace gruppetto {
namespace {

// A reserved node idles in part, so only this share of them is reserved at a time.
constexpr std::size_t pools_per_reservation = 4;

struct Vacancy {
    Seconds likely_at = 0;
    Seconds due_at = 0;
    const Grant* grant = nullptr;
};

// A task that is late, or of which nothing is known, is taken to need as long again. So a node
// with a task that hangs loses the reservation to another.
Vacancy vacancy_of(const FarmState& state, const Holding& holding) {
    const Attempt* attempt = state.attempts.find(holding.attempt);
    if (attempt != nullptr && attempt->lead != AttemptId::none)
        attempt = state.attempts.find(attempt->lead);
    if (attempt == nullptr || !attempt->is_live()) return {state.now, state.now, &holding.grant};
    // One that goes on from a checkpoint may end at any time.
    const Seconds due_at =
        attempt->continues ? unknown : attempt->dispatched + state.planned_seconds(attempt->work);
    const Seconds since = std::fmax(due_at, attempt->dispatched);
    return {state.now + std::abs(state.now - since), due_at, &holding.grant};
}

}  // namespace

bool is_in_service(const FarmState& state, const Pool& pool) {
    return std::ranges::any_of(pool.workers,
                               [&](WorkerId id) { return state.workers[id].usable(); });
}

void Reservations::clear() {
    if (std::exchange(reserved_, 0) > 0) state_.pools.drop_reservations();
    openings_.clear();
}

Reservations::Opening Reservations::opening_of(PoolId id, const Shape& shape,
                                               std::uint32_t ranks) const {
    const Pool& pool = state_.pools[id];
    std::vector<Vacancy> vacancies;
    vacancies.reserve(pool.holdings.size());
    for (const Holding& holding : pool.holdings) vacancies.push_back(vacancy_of(state_, holding));
    std::ranges::stable_sort(vacancies, {}, &Vacancy::likely_at);
    Opening opening{id, ranks, state_.now, state_.now, pool.free};
    for (const Vacancy& vacancy : vacancies) {
        if (opening.room.ranks_for(shape) >= ranks) break;
        opening.room.give_back(*vacancy.grant);
        opening.likely_at = vacancy.likely_at;
        opening.due_at = std::fmax(opening.due_at, vacancy.due_at);
    }
    return opening;
}

std::vector<Reservations::Opening> Reservations::openings_for(const Work& work) const {
    const Shape& shape = work.shape();
    std::vector<Opening> openings;
    for (std::uint32_t index = 0; index < state_.pools.all().size(); ++index) {
        const Pool& pool = state_.pools[PoolId{index}];
        const std::uint32_t ranks = pool.whole.ranks_for(shape);
        if (ranks > 0 && is_in_service(state_, pool))
            openings.push_back(opening_of(PoolId{index}, shape, ranks));
    }
    const auto is_part = [&](const Opening& opening) { return opening.ranks < shape.ranks; };
    if (std::ranges::all_of(openings, is_part)) {
        keep_largest_of_each_host(
            openings, [this](const Opening& one) { return state_.pools[one.pool].host; });
    } else {
        std::erase_if(openings, is_part);
    }
    std::ranges::sort(openings, std::greater{}, [](const Opening& opening) {
        return std::pair(opening.likely_at, opening.pool);
    });
    return openings;
}

void Reservations::reserve_for(const Work& work) {
    if (reserved_ * pools_per_reservation >= state_.pools.all().size()) return;
    const Shape& shape = work.shape();
    const auto [known, is_new] = openings_.try_emplace(shape);
    if (is_new) known->second = openings_for(work);
    std::vector<Opening>& openings = known->second;

    std::vector<Opening> chosen;
    Seconds starts_at = state_.now;
    for (std::uint32_t missing = shape.ranks; missing > 0; openings.pop_back()) {
        if (openings.empty()) return;
        Opening& opening = openings.back();
        const Pool& pool = state_.pools[opening.pool];
        const Seconds deadline = state_.nodes[state_.workers[pool.workers.front()].node].deadline;
        // If it has room now, the task is kept from it for another reason.
        const bool is_spurned = opening.ranks == shape.ranks && pool.free.holds(shape);
        if (pool.reservation || is_spurned ||
            !state_.ends_by(deadline - (opening.likely_at - state_.now), work, 1))
            continue;
        opening.ranks = std::min(opening.ranks, missing);
        missing -= opening.ranks;
        starts_at = std::max(starts_at, opening.due_at);
        chosen.push_back(std::move(opening));
    }
    for (Opening& opening : chosen) {
        opening.room.take(opening.room.grant(shape, opening.ranks));
        state_.pools.reserve(opening.pool, {work.tasks.first, starts_at, std::move(opening.room)});
        ++reserved_;
    }
}

}  // namespace gruppetto
