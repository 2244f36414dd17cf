// What an agent may use of its host, and the part of that which one worker gets.
// A CPU is a hardware thread, and a domain is a NUMA node. Both have the kernel's numbers.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace gruppetto {

using CpuList = std::vector<std::uint32_t>;

// In place of the number of a domain or a socket.
constexpr std::uint32_t unknown_place = std::numeric_limits<std::uint32_t>::max();

struct Topology {
    struct Core {
        CpuList cpus;  // only those that the agent may use
        std::uint32_t domain = unknown_place;
        std::uint32_t socket = unknown_place;

        void fields(auto& visit) { visit(cpus, domain, socket); }
    };

    struct Gpu {
        std::string name;                      // in CUDA_VISIBLE_DEVICES or its like
        std::uint32_t domain = unknown_place;  // the nearest, even if the agent has no core there
        std::uint32_t socket = unknown_place;

        void fields(auto& visit) { visit(name, domain, socket); }
    };

    std::vector<Core> cores;
    std::vector<Gpu> gpus{};
    std::uint32_t host_cpus = 0;  // including those that the agent may not use
    std::string processor{};      // its model's name, where the host tells
    std::uint64_t memory = 0;     // in bytes, that the agent's tasks may use together

    CpuList cpus() const {
        CpuList all;
        for (const Core& core : cores) all.insert(all.end(), core.cpus.begin(), core.cpus.end());
        return all;
    }

    void fields(auto& visit) { visit(cores, gpus, host_cpus, processor, memory); }
};

// A worker's part of its host. Its tasks are not restricted by a member that is empty or 0.
struct Share {
    CpuList cpus;
    std::uint32_t threads = 0;  // of OpenMP and BLAS
    std::vector<std::string> gpus;

    void fields(auto& visit) { visit(cpus, threads, gpus); }
};

}  // namespace gruppetto
