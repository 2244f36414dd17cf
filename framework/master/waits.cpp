#include "master/waits.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "core/reservations.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t most_explained_per_step = 16;
constexpr std::size_t most_explained = 64;

using LabelOf = std::function<std::string(TaskNumber)>;

std::string why_without_room(const FarmState& state, const Work& work, const LabelOf& label_of) {
    const std::string needs = "it needs " + describe(work.shape());
    std::vector<Room> in_service;
    const Pool* kept_from = nullptr;
    for (const Pool& pool : state.pools.all()) {
        if (pool.reservation && pool.reservation->task == work.tasks.first) {
            const Seconds wait = pool.reservation->starts_at - state.now;
            return fmt::format(
                "{}, and {} is reserved for it{}", needs, state.nodes.host(pool.host).name,
                wait > 0 ? ", and should have room in " + format_duration(wait) : "");
        }
        if (is_in_service(state, pool)) in_service.push_back(pool.whole);
        if (pool.free.holds(work.shape()) && is_in_service(state, pool)) kept_from = &pool;
    }
    if (!could_hold(in_service, work.shape())) return needs + ", which no node at work offers";
    if (kept_from == nullptr) return needs + ", which no node has free";
    if (!kept_from->reservation) return "";
    return fmt::format("{} has room, but is reserved for task {}, which it might delay",
                       state.nodes.host(kept_from->host).name,
                       label_of(kept_from->reservation->task));
}

std::string why_queued(const FarmState& state, const Work& work, const LabelOf& label_of) {
    if (state.phase != RunPhase::running) return "the run is ending, and starts no more tasks";
    if (state.awaits_predecessor) return "workers of the last session may still be running tasks";
    if (state.pools.is_packing()) {
        if (std::string reason = why_without_room(state, work, label_of); !reason.empty())
            return reason;
    }
    if (state.workers.usable() == 0) return "no worker is ready for tasks";
    return state.workers.idle().empty() ? "it is ready, and every worker is busy"
                                        : "the workers that are free are too slow for it, keep "
                                          "failing, or have too little time left";
}

}  // namespace

std::vector<Wait> explain_waits(const FarmState& state, const LabelOf& label_of) {
    const Backlog& backlog = state.backlog;
    std::vector<Wait> waits;
    const auto explain = [&](const auto& list, const auto& why) {
        for (std::size_t index = 0; index < std::min(list.size(), most_explained_per_step) &&
                                    waits.size() < most_explained;
             ++index)
            waits.push_back({list[index].tasks, why(list[index])});
    };
    const auto queued = [&](const Work& work) { return why_queued(state, work, label_of); };
    explain(backlog.retries(), queued);
    for (const auto& [step, queue] : backlog.queues()) explain(queue.ranges, queued);
    for (const auto& [step, postponed] : backlog.postponed()) {
        explain(postponed, [&](const Work& work) {
            return fmt::format("it should take {}, and {} is left before the time limit",
                               format_duration(state.planned_seconds(work)),
                               format_duration(std::max(state.deadline - state.now, 0.0)));
        });
    }
    for (const auto& [task, work] : backlog.withheld()) {
        if (waits.size() < 2 * most_explained)
            waits.push_back({work.tasks, "a node of the last session may still be running it"});
    }
    return waits;
}

}  // namespace gruppetto
