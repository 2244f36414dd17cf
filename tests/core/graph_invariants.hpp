// What must hold of tasks that come after each other, and of their shapes. A breach throws.
#pragma once

#include <map>
#include <stdexcept>

#include "sim/scenario.hpp"

namespace gruppetto::sim {

class GraphInvariants {
public:
    explicit GraphInvariants(const Scenario& scenario) : scenario_(scenario) {
        for (const NodeModel& node : scenario.nodes) {
            node_of_.insert(node_of_.end(), node.workers, rooms_.size());
            rooms_.emplace_back(Capacity{node.workers, node.gpus, node.memory});
        }
        while (node_of_.size() < scenario.workers.size()) {
            node_of_.push_back(rooms_.size());
            rooms_.emplace_back(Capacity{1});
        }
    }

    void committed(TaskNumber task) { committed_.insert(task); }

    void started(const Execution& execution) {
        if (!scenario_.table) return;
        const auto position = static_cast<Position>(execution.task - 1);
        const Dependencies& dependencies = scenario_.table->dependencies();
        dependencies.each_parent(dependencies.join_before(position), [&](Position parent) {
            require(committed_.contains(parent + 1),
                    "a child starts before its parent is committed");
        });
        if (!scenario_.table->has_shapes()) return;
        const Terms& terms = *scenario_.table->terms_of(position);
        const Grant& grant = execution.grant;
        require(grant.cpus == terms.shape.cpus &&
                    grant.spans_nodes == (grant.ranks < terms.shape.ranks) &&
                    grant.gpus.size() * grant.gpu_share ==
                        std::size_t{grant.ranks} * terms.shape.gpus &&
                    grant.memory >= terms.shape.memory / terms.shape.ranks * grant.ranks,
                "an attempt is given less than its shape");
        Room& room = room_of(execution);
        room.take(grant);
        require(!room.is_overdrawn(), "a node is overdrawn");
    }

    void ended(const Execution& execution) {
        if (scenario_.table) room_of(execution).give_back(execution.grant);
    }

    // For a task that is skipped.
    bool has_parent_without_result(TaskNumber task) const {
        const Dependencies& dependencies = scenario_.table->dependencies();
        bool has = false;
        dependencies.each_parent(
            dependencies.join_before(static_cast<Position>(task - 1)),
            [&](Position parent) { has = has || !committed_.contains(parent + 1); });
        return has;
    }

private:
    static void require(bool holds, const char* breach) {
        if (!holds) throw std::logic_error(breach);
    }
    Room& room_of(const Execution& execution) {
        return rooms_[node_of_[number_of(execution.worker) - 1]];
    }

    const Scenario& scenario_;
    std::vector<std::size_t> node_of_;  // each worker's
    std::vector<Room> rooms_;
    std::set<TaskNumber> committed_;
};

}  // namespace gruppetto::sim
