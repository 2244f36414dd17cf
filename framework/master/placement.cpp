#include "master/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

using CpuSet = std::set<std::uint32_t>;

struct Locality {
    std::uint32_t domain = unknown_place;
    std::uint32_t socket = unknown_place;

    auto operator<=>(const Locality&) const = default;
};

// 0 within a domain, 1 within a socket, and 2 if it is further or not known.
int hops_between(Locality one, Locality other) {
    if (one.domain != unknown_place && one.domain == other.domain) return 0;
    return one.socket != unknown_place && one.socket == other.socket ? 1 : 2;
}

struct FreeCore {
    CpuList cpus;           // those that no worker has
    bool is_whole = false;  // no worker has any
};

struct FreeDomain {
    Locality locality;
    std::vector<FreeCore> cores{};
    std::size_t cpus = 0;
    std::size_t whole_cores = 0;
};

std::vector<FreeDomain> free_domains(const Topology& topology, const CpuSet& taken) {
    std::vector<FreeDomain> domains;
    for (const Topology::Core& core : topology.cores) {
        CpuList cpus = core.cpus;
        const bool is_whole =
            std::erase_if(cpus, [&](std::uint32_t cpu) { return taken.contains(cpu); }) == 0;
        if (cpus.empty()) continue;
        const Locality locality{core.domain, core.socket};
        auto domain = std::ranges::find(domains, locality, &FreeDomain::locality);
        if (domain == domains.end()) domain = domains.insert(domain, {locality});
        domain->cpus += cpus.size();
        domain->whole_cores += is_whole ? 1 : 0;
        domain->cores.push_back({std::move(cpus), is_whole});
    }
    return domains;
}

// Adds to `share` until it has `wanted` CPUs or `cores` run out.
void fill_from_cores(std::vector<FreeCore> cores, std::size_t wanted, CpuList& share) {
    while (share.size() < wanted && !cores.empty()) {
        const std::size_t missing = wanted - share.size();
        const auto cost = [&](const FreeCore& core) {
            const std::size_t size = core.cpus.size();
            // The odd CPU at the end of a share comes from a core that is split already, which
            // keeps cores whole for later workers. A share that is smaller than a core has one to
            // itself while there are any.
            const bool splits_core = core.is_whole && size > missing && !share.empty();
            return std::tuple(splits_core, !core.is_whole, missing - std::min(size, missing));
        };
        const auto core = std::ranges::min_element(cores, {}, cost);
        core->cpus.resize(std::min(core->cpus.size(), missing));
        share.insert(share.end(), core->cpus.begin(), core->cpus.end());
        cores.erase(core);
    }
}

// Adds to `share` until it has `wanted` CPUs or `domains` run out. Of equal domains the emptiest
// goes first, so that a few workers have the memory bandwidth of all.
void fill_from_domains(std::vector<FreeDomain> domains, Locality near, std::size_t wanted,
                       CpuList& share) {
    while (share.size() < wanted && !domains.empty()) {
        const auto merit = [&](const FreeDomain& domain) {
            const bool holds_whole_share = share.empty() && domain.cpus >= wanted;
            return std::tuple(holds_whole_share, -hops_between(near, domain.locality),
                              domain.whole_cores, domain.cpus);
        };
        const auto domain = std::ranges::max_element(domains, {}, merit);
        if (share.empty()) near = domain->locality;
        fill_from_cores(std::move(domain->cores), wanted, share);
        domains.erase(domain);
    }
}

// Returns where the GPUs are. They are taken in their order, but those go first that have the
// share's other GPUs and its CPUs free in their own domain.
Locality take_gpus(const std::vector<Topology::Gpu>& gpus, std::size_t wanted,
                   const std::vector<FreeDomain>& domains, std::set<std::size_t>& taken,
                   Share& share) {
    std::vector<std::size_t> free;
    for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
        if (!taken.contains(gpu)) free.push_back(gpu);
    }
    const auto place = [&](std::size_t gpu) {
        return Locality{gpus[gpu].domain, gpus[gpu].socket};
    };
    const auto merit = [&](std::size_t gpu) {
        const auto is_beside = [&](std::size_t other) { return place(other) == place(gpu); };
        const auto has_cpus = [&](const FreeDomain& domain) {
            return hops_between(place(gpu), domain.locality) == 0 && domain.cpus >= share.threads;
        };
        return std::pair(static_cast<std::size_t>(std::ranges::count_if(free, is_beside)) >= wanted,
                         share.threads > 0 && std::ranges::any_of(domains, has_cpus));
    };
    const Locality home = place(*std::ranges::max_element(free, {}, merit));
    std::ranges::sort(free, {}, [&](std::size_t gpu) {
        return std::tuple(place(gpu) != home, hops_between(home, place(gpu)), gpu);
    });
    free.resize(wanted);
    for (const std::size_t gpu : free) {
        taken.insert(gpu);
        share.gpus.push_back(gpus[gpu].name);
    }
    return home;
}

std::vector<std::string> names_of_gpus(const Topology& topology) {
    std::vector<std::string> names;
    names.reserve(topology.gpus.size());
    for (const Topology::Gpu& gpu : topology.gpus) names.push_back(gpu.name);
    return names;
}

// Returns whether there were enough. If not, all of the agent's CPUs are given out once more, so
// that no CPU has two workers more than another.
bool take_cpus(const Topology& topology, std::size_t wanted, Locality near, CpuSet& taken,
               CpuList& share) {
    fill_from_domains(free_domains(topology, taken), near, wanted, share);
    const bool were_enough = share.size() == wanted;
    auto newly_taken = std::ptrdiff_t{0};
    if (!were_enough) {
        newly_taken = std::ssize(share);
        for (const std::uint32_t cpu : topology.cpus()) taken.erase(cpu);
        fill_from_domains(free_domains(topology, {share.begin(), share.end()}), near, wanted,
                          share);
    }
    taken.insert(share.begin() + newly_taken, share.end());
    return were_enough;
}

}  // namespace

CpuList take_cpus_near(const Topology::Gpu* gpu, const Topology& topology, std::size_t wanted,
                       std::set<std::uint32_t>& taken) {
    CpuList cpus;
    take_cpus(topology, wanted, gpu != nullptr ? Locality{gpu->domain, gpu->socket} : Locality{},
              taken, cpus);
    return cpus;
}

Share Placement::take(WorkerId worker, const std::string& host, const Topology& topology) {
    if (cpus_per_task_ == 0 && gpus_per_task_ == 0) return {};
    const std::size_t cpus = topology.cpus().size();
    const bool launcher_bound_it = cpus < topology.host_cpus;
    if (cpus_per_task_ > cpus && (launcher_bound_it || !cpus_granted_)) {
        throw UsageError(
            fmt::format("--cpus-per-task {} is more than there is: worker {} on {} may use {}{}",
                        cpus_per_task_, number_of(worker), printable(host), counted(cpus, "CPU"),
                        launcher_bound_it ? "; if mpirun or srun starts the ranks, give mpirun "
                                            "--bind-to none, or srun --cpus-per-task"
                                          : ""));
    }
    const std::vector<std::string> gpu_names = names_of_gpus(topology);
    std::set<std::size_t>& taken_gpus = taken_gpus_[{host, gpu_names}];
    if (taken_gpus.size() + gpus_per_task_ > gpu_names.size()) {
        throw UsageError(fmt::format(
            "--gpus-per-task {} is more than there is: {} has {}, and its workers need at least {}",
            gpus_per_task_, printable(host), counted(gpu_names.size(), "GPU"),
            taken_gpus.size() + gpus_per_task_));
    }

    Share share;
    share.threads = static_cast<std::uint32_t>(cpus_per_task_);
    CpuSet& taken_cpus = taken_cpus_[host];
    Locality near;
    if (gpus_per_task_ > 0) {
        near = take_gpus(topology.gpus, gpus_per_task_, free_domains(topology, taken_cpus),
                         taken_gpus, share);
    }
    if (!take_cpus(topology, std::min(cpus_per_task_, cpus), near, taken_cpus, share.cpus))
        crowded_host_ = host;
    return share;
}

void Placement::give_back(const std::string& host, const Topology& topology, const Share& share) {
    for (const std::uint32_t cpu : share.cpus) taken_cpus_[host].erase(cpu);
    const std::vector<std::string> names = names_of_gpus(topology);
    std::erase_if(taken_gpus_[{host, names}],
                  [&](std::size_t gpu) { return std::ranges::count(share.gpus, names[gpu]) > 0; });
}

}  // namespace gruppetto
