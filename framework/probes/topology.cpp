#include "probes/topology.hpp"

#include <hwloc.h>
#include <hwloc/linux.h>

#include <memory>
#include <set>

#include "probes/memory.hpp"

namespace gruppetto {
namespace {

using Hwloc = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using HwlocBitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

// Null if hwloc cannot read the host. Every agent does this as it starts, so it leaves out caches
// and the search of the PCI buses, and the x86 backend, which moves the thread to each CPU in turn.
Hwloc load_hwloc() {
    hwloc_topology_t handle = nullptr;
    Hwloc hwloc(hwloc_topology_init(&handle) == 0 ? handle : nullptr, hwloc_topology_destroy);
    if (!hwloc) return hwloc;
    hwloc_topology_set_all_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_NONE);
    for (const hwloc_obj_type_t type : {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_CORE})
        hwloc_topology_set_type_filter(handle, type, HWLOC_TYPE_FILTER_KEEP_ALL);
    // Where a socket has several domains, each hangs from a group of its cores.
    hwloc_topology_set_type_filter(handle, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
    hwloc_topology_set_components(handle, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    // A GPU may be nearest to CPUs that are outside this process's cgroup.
    hwloc_topology_set_flags(handle, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(handle) != 0) hwloc.reset();
    return hwloc;
}

// A CPU may have several kinds of memory. Linux numbers the ordinary one first.
std::uint32_t domain_of(hwloc_obj_t cpu) {
    const int first = hwloc_bitmap_first(cpu->nodeset);
    return first < 0 ? unknown_place : static_cast<std::uint32_t>(first);
}

std::uint32_t socket_of(hwloc_topology_t hwloc, hwloc_obj_t cpu) {
    const hwloc_obj* socket = hwloc_get_ancestor_obj_by_type(hwloc, HWLOC_OBJ_PACKAGE, cpu);
    return socket != nullptr ? socket->logical_index : unknown_place;
}

// In hwloc's order, in which the CPUs of a core are adjacent.
std::vector<hwloc_obj_t> cpus_within(hwloc_topology_t hwloc, hwloc_const_cpuset_t set) {
    std::vector<hwloc_obj_t> cpus;
    hwloc_obj_t cpu = nullptr;
    while ((cpu = hwloc_get_next_obj_inside_cpuset_by_type(hwloc, set, HWLOC_OBJ_PU, cpu)))
        cpus.push_back(cpu);
    return cpus;
}

// Removes from `cpus` those that it finds.
std::vector<Topology::Core> group_into_cores(hwloc_topology_t hwloc,
                                             std::set<std::uint32_t>& cpus) {
    std::vector<Topology::Core> cores;
    const hwloc_obj* last_core = nullptr;
    for (hwloc_obj_t cpu : cpus_within(hwloc, hwloc_topology_get_topology_cpuset(hwloc))) {
        if (cpus.erase(cpu->os_index) == 0) continue;
        const hwloc_obj* core = hwloc_get_ancestor_obj_by_type(hwloc, HWLOC_OBJ_CORE, cpu);
        if (core == nullptr || core != last_core)
            cores.push_back({{}, domain_of(cpu), socket_of(hwloc, cpu)});
        cores.back().cpus.push_back(cpu->os_index);
        last_core = core;
    }
    return cores;
}

// ARM's processors have a number in place of a name.
std::string processor_of(hwloc_topology_t hwloc) {
    hwloc_obj_t socket = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PACKAGE, 0);
    if (socket == nullptr) socket = hwloc_get_root_obj(hwloc);
    for (const char* const key : {"CPUModel", "CPUPart"}) {
        if (const char* const name = hwloc_obj_get_info_by_name(socket, key)) return name;
    }
    return {};
}

// Linux lists the CPUs that are near a device, or all of them if the firmware does not say.
Topology::Gpu locate_gpu(hwloc_topology_t hwloc, const GpuDevice& gpu) {
    const HwlocBitmap near(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    if (hwloc == nullptr || !near || gpu.sysfs_folder.empty() ||
        hwloc_linux_read_path_as_cpumask((gpu.sysfs_folder / "local_cpus").c_str(), near.get()) < 0)
        return {gpu.name};
    std::set<std::uint32_t> domains;
    std::set<std::uint32_t> sockets;
    for (hwloc_obj_t cpu : cpus_within(hwloc, near.get())) {
        domains.insert(domain_of(cpu));
        sockets.insert(socket_of(hwloc, cpu));
    }
    const auto only = [](const std::set<std::uint32_t>& places) {
        return places.size() == 1 ? *places.begin() : unknown_place;
    };
    return {gpu.name, only(domains), only(sockets)};
}

}  // namespace

Topology read_topology(const CpuList& cpus, const std::vector<GpuDevice>& gpus) {
    const Hwloc hwloc = load_hwloc();
    Topology topology;
    std::set<std::uint32_t> ungrouped(cpus.begin(), cpus.end());
    if (hwloc) topology.cores = group_into_cores(hwloc.get(), ungrouped);
    for (const std::uint32_t cpu : ungrouped) topology.cores.push_back({{cpu}});
    for (const GpuDevice& gpu : gpus) topology.gpus.push_back(locate_gpu(hwloc.get(), gpu));
    topology.host_cpus = host_cpus();
    topology.memory = allowed_memory();
    if (hwloc) topology.processor = processor_of(hwloc.get());
    return topology;
}

}  // namespace gruppetto
