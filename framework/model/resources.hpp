// What tasks ask for, what nodes offer, and what an attempt is given.
#pragma once

#include <compare>
#include <optional>
#include <string>

#include "base/seconds.hpp"
#include "model/topology.hpp"

namespace gruppetto {

// GPUs are counted in thousandths, as tasks may share one.
constexpr std::uint32_t whole_gpu = 1000;

// None unless it is a whole number of GPUs, or a share of one.
std::optional<std::uint32_t> thousandths_of_gpus(double gpus);

struct Shape {
    std::uint32_t ranks = 1;
    std::uint32_t cpus = 1;    // for each rank
    std::uint32_t gpus = 0;    // likewise: whole ones, or a share of one
    std::uint64_t memory = 0;  // bytes for all ranks together; 0 is no limit

    std::uint32_t all_cpus() const { return ranks * cpus; }
    auto operator<=>(const Shape&) const = default;
};

// "2 ranks of 4 CPUs and 1 GPU each, and 8 GiB".
std::string describe(const Shape& shape);

// How a task with attributes or options is run. Tasks that are alike in this share one.
struct Terms {
    enum class Source : std::uint8_t {
        attributes,    // of a command, which is then a task of a graph
        task_options,  // of a kernel; tasks are packed while one of these waits or runs
        worker_share,  // of a kernel that asks for nothing, where workers have CPUs or GPUs of
                       // their own
    };

    Shape shape{};
    std::uint64_t most_memory = 0;  // up to which its memory is doubled
    std::int32_t priority = 0;
    bool idempotent = false;
    std::uint32_t retries = 0;
    Seconds timeout = never;
    bool restarts = false;  // from its own restart files
    Source source = Source::attributes;
    bool binds_kernel = false;  // to its CPUs, with as many threads

    auto operator<=>(const Terms&) const = default;
};

// For a node whose memory is not known yet.
constexpr std::uint64_t unknown_memory = std::uint64_t{1} << 62U;

struct Capacity {
    std::uint32_t cpus = 0;
    std::uint32_t gpus = 0;  // whole ones
    std::uint64_t memory = unknown_memory;

    void fields(auto& visit) { visit(cpus, gpus, memory); }
};

// An attempt's part of one node. It is empty in a run whose tasks have no shapes.
struct Grant {
    std::uint32_t ranks = 0;
    std::uint32_t cpus = 0;  // for each rank
    std::uint64_t memory = 0;
    std::uint32_t gpu_share = 0;        // that each entry of `gpus` takes
    std::vector<std::uint32_t> gpus{};  // places in the node's list, rank by rank
    bool spans_nodes = false;           // the task has ranks on other nodes too
    bool only_hosts = false;            // its command runs on one of those
    CpuList bound_cpus{};               // rank by rank, where they are bound; the driver picks them
    // For a kernel, from the driver too. Without these it has its worker's own.
    std::uint32_t threads = 0;
    std::vector<std::string> gpu_names{};

    bool empty() const { return ranks == 0; }
    void fields(auto& visit) {
        visit(ranks, cpus, memory, gpu_share, gpus, spans_nodes, only_hosts, bound_cpus, threads,
              gpu_names);
    }
};

// What is free on a node. It is overdrawn only by attempts that an earlier master has started.
class Room {
public:
    Room() = default;
    explicit Room(const Capacity& capacity);

    std::int64_t cpus() const { return cpus_; }
    bool is_overdrawn() const;
    // How many of the shape's ranks fit.
    std::uint32_t ranks_for(const Shape& shape) const;
    bool holds(const Shape& shape) const { return ranks_for(shape) == shape.ranks; }
    // For ranks that fit. Shares go to the fullest GPU that has room, which keeps others whole.
    Grant grant(const Shape& shape, std::uint32_t ranks) const;
    // What is free in both.
    Room within(const Room& other) const;

    void add_cpus(std::uint32_t cpus) { cpus_ += cpus; }
    void take(const Grant& grant) { change(grant, -1); }
    void give_back(const Grant& grant) { change(grant, 1); }

private:
    void change(const Grant& grant, int sign);

    std::int64_t cpus_ = 0;
    std::int64_t memory_ = 0;
    std::vector<std::int64_t> gpus_;  // the free share of each
};

// Whether the nodes can run the task when they are idle: on one, or an MPI program across several.
bool could_hold(const std::vector<Room>& nodes, const Shape& shape);

}  // namespace gruppetto
