#include "tasks/dependencies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "model/ids.hpp"

namespace gruppetto {
namespace {

struct Parents {
    std::vector<Position> positions;
    bool leaves_out_child = false;  // whose own name a glob matches
};

Parents parents_named(const std::string& after, Position child, const Names& names,
                      std::vector<bool>& is_listed) {
    Parents parents;
    for (const std::string& glob : split_globs(after)) {
        std::vector<Position> found = names.matching(glob);
        if (glob != names[child] && std::erase(found, child) > 0) parents.leaves_out_child = true;
        if (found.empty()) {
            throw UsageError(fmt::format(
                "after={} matches no {}task's name{}", printable(glob),
                parents.leaves_out_child ? "other " : "",
                glob.find(' ') == std::string::npos ? "" : "; separate names by commas"));
        }
        for (const Position parent : found) {
            if (!is_listed[parent]) parents.positions.push_back(parent);
            is_listed[parent] = true;
        }
    }
    for (const Position parent : parents.positions) is_listed[parent] = false;
    if (parents.positions.empty()) throw UsageError("after names no task");
    return parents;
}

}  // namespace

template <class Item>
void Dependencies::Lists<Item>::fill(std::size_t lists, const auto& each_pair) {
    ends.assign(lists, 0);
    std::uint64_t pairs = 0;
    each_pair([&](std::size_t list, Item) {
        ++ends[list];
        if (++pairs > UINT32_MAX) throw std::bad_alloc();
    });
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
    items.resize(pairs);
    each_pair([&](std::size_t list, Item item) { items[ends[list]++] = item; });
}

Dependencies::Dependencies(Position tasks, const Names& names,
                           const std::function<std::string(Position)>& after_of,
                           const PlaceOf& place_of)
    : join_of_(tasks, JoinId::none) {
    // A join of few parents costs less than remembering its text would.
    constexpr std::size_t fewest_shared = 8;
    std::unordered_map<std::string, JoinId> shared;
    std::vector<bool> is_listed(tasks);
    const auto is_parent = [this](Position task, JoinId join) {
        return std::ranges::any_of(parents(join), [&](PositionRange range) {
            return task >= range.first && task < range.end;
        });
    };
    Position last_parent = 0;
    for (Position task = 0; task < tasks; ++task) try {
            std::string after = after_of(task);
            if (after.empty()) continue;
            if (const auto found = shared.find(after);
                found != shared.end() && (task > last_parent || !is_parent(task, found->second))) {
                join_of_[task] = found->second;
                continue;
            }
            const Parents parents = parents_named(after, task, names, is_listed);
            join_of_[task] = add_join(parents.positions);
            if (parents.positions.size() < fewest_shared || parents.leaves_out_child) continue;
            last_parent = std::max(last_parent, std::ranges::max(parents.positions));
            shared.emplace(std::move(after), join_of_[task]);
        } catch (const UsageError& error) {
            throw UsageError(fmt::format("{}: {}", place_of(task), error.what()));
        }
    parents_.items.shrink_to_fit();
    parents_.ends.shrink_to_fit();
    children_.fill(joins(), [&](const auto& add) {
        for (Position task = 0; task < tasks; ++task) {
            if (join_of_[task] != JoinId::none) add(index_of(join_of_[task]), task);
        }
    });
    joins_after_.fill(tasks, [&](const auto& add) {
        for (std::uint32_t join = 0; join < joins(); ++join)
            each_parent(JoinId{join}, [&](Position parent) { add(parent, JoinId{join}); });
    });
    sort_topologically(names, place_of);
}

JoinId Dependencies::add_join(const std::vector<Position>& parents) {
    std::vector<PositionRange>& ranges = parents_.items;
    const std::size_t start = ranges.size();
    for (const Position parent : parents) {
        if (ranges.size() == start || ranges.back().end != parent)
            ranges.push_back({parent, parent});
        ++ranges.back().end;
    }
    parents_.ends.push_back(static_cast<std::uint32_t>(ranges.size()));
    return JoinId{static_cast<std::uint32_t>(joins() - 1)};
}

std::span<const PositionRange> Dependencies::parents(JoinId join) const {
    return parents_[index_of(join)];
}

std::span<const Position> Dependencies::children(JoinId join) const {
    return children_[index_of(join)];
}

std::span<const JoinId> Dependencies::joins_after(Position task) const {
    return joins_after_[task];
}

std::vector<std::uint32_t> Dependencies::count_parents() const {
    std::vector<std::uint32_t> counts(joins());
    for (const JoinId join : joins_after_.items) ++counts[index_of(join)];
    return counts;
}

void Dependencies::sort_topologically(const Names& names, const PlaceOf& place_of) {
    std::vector<std::uint32_t> waiting = count_parents();
    order_.reserve(join_of_.size());
    for (Position task = 0; task < join_of_.size(); ++task) {
        if (join_of_[task] == JoinId::none) order_.push_back(task);
    }
    for (std::size_t next = 0; next < order_.size(); ++next) {
        for (const JoinId join : joins_after(order_[next])) {
            if (--waiting[index_of(join)] == 0)
                order_.insert(order_.end(), children(join).begin(), children(join).end());
        }
    }
    if (order_.size() < join_of_.size()) refuse_cycle(waiting, names, place_of);
}

// Each task that still waits has a parent that does, so following those ends in a cycle.
void Dependencies::refuse_cycle(const std::vector<std::uint32_t>& waiting, const Names& names,
                                const PlaceOf& place_of) const {
    constexpr std::size_t most_shown = 12;
    const auto waits = [&](Position task) {
        return join_of_[task] != JoinId::none && waiting[index_of(join_of_[task])] > 0;
    };
    const auto waiting_parent = [&](Position task) {
        for (const PositionRange range : parents(join_of_[task])) {
            for (Position parent = range.first; parent < range.end; ++parent) {
                if (waits(parent)) return parent;
            }
        }
        return task;
    };
    Position task = 0;
    while (!waits(task)) ++task;
    for (std::vector<bool> seen(join_of_.size()); !seen[task]; task = waiting_parent(task))
        seen[task] = true;
    std::vector<std::string> cycle{printable(names[task])};
    std::size_t length = 1;
    for (Position next = waiting_parent(task); next != task; next = waiting_parent(next)) {
        if (++length <= most_shown) cycle.push_back(printable(names[next]));
    }
    if (length > most_shown) cycle.push_back(fmt::format("{} more", length - most_shown));
    cycle.push_back(cycle.front());
    throw UsageError(fmt::format("{}: the tasks form a cycle, so none of them can start: {}",
                                 place_of(task), join(cycle, " after ")));
}

}  // namespace gruppetto
