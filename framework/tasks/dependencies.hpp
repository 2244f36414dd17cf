// Which tasks of a list come after which. Tasks with the same `after` share a *join*, which holds
// their parents as ranges. So a thousand tasks after a thousand others are not a million edges.
#pragma once

#include <functional>
#include <span>

#include "tasks/names.hpp"

namespace gruppetto {

enum class JoinId : std::uint32_t { none = UINT32_MAX };

struct PositionRange {
    Position first = 0;
    Position end = 0;
};

// Says where a task was written, as in "tasks.txt, line 7".
using PlaceOf = std::function<std::string(Position)>;

class Dependencies {
public:
    Dependencies() = default;
    // `after_of` gives each task's `after`. Throws UsageError for one that matches nothing, and for
    // a cycle.
    Dependencies(Position tasks, const Names& names,
                 const std::function<std::string(Position)>& after_of, const PlaceOf& place_of);

    bool empty() const { return join_of_.empty(); }
    std::size_t joins() const { return parents_.size(); }
    JoinId join_before(Position task) const { return empty() ? JoinId::none : join_of_[task]; }
    // In the order of `after`. None has none.
    std::span<const PositionRange> parents(JoinId join) const;
    std::span<const Position> children(JoinId join) const;
    std::span<const JoinId> joins_after(Position task) const;
    // All tasks, parents before their children. Empty if there is no dependency.
    const std::vector<Position>& order() const { return order_; }

    void each_parent(JoinId join, const auto& visit) const {
        for (const PositionRange range : parents(join)) {
            for (Position parent = range.first; parent < range.end; ++parent) visit(parent);
        }
    }
    // For each join, the number of its parents.
    std::vector<std::uint32_t> count_parents() const;

private:
    // Many short lists in two blocks.
    template <class Item>
    struct Lists {
        std::vector<Item> items;
        std::vector<std::uint32_t> ends;

        std::size_t size() const { return ends.size(); }
        std::span<const Item> operator[](std::size_t list) const {
            if (list >= size()) return {};
            return std::span(items).first(ends[list]).subspan(list == 0 ? 0 : ends[list - 1]);
        }
        // `each_pair` is called twice, and passes each list's index and item to its argument.
        void fill(std::size_t lists, const auto& each_pair);
    };

    JoinId add_join(const std::vector<Position>& parents);
    void sort_topologically(const Names& names, const PlaceOf& place_of);
    [[noreturn]] void refuse_cycle(const std::vector<std::uint32_t>& waiting, const Names& names,
                                   const PlaceOf& place_of) const;

    std::vector<JoinId> join_of_;
    Lists<PositionRange> parents_;
    Lists<Position> children_;
    Lists<JoinId> joins_after_;
    std::vector<Position> order_;
};

}  // namespace gruppetto
