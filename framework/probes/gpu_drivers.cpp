#include "probes/gpu_drivers.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

// The rest of the line that starts with `key`.
std::string driver_property(std::string_view text, std::string_view key) {
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with(key)) return std::string(trim(line.substr(key.size())));
    }
    return {};
}

// This heeds the cgroup by which Slurm hides other jobs' GPUs. To open a GPU would wake it.
bool may_open_device(const std::filesystem::path& device) {
    return access(device.c_str(), R_OK | W_OK) == 0;
}

}  // namespace

DriverGpus DriverGpus::of_nvidia(const std::filesystem::path& root, bool in_bus_order) {
    std::error_code no_driver;
    const std::filesystem::directory_iterator listing(root / "proc/driver/nvidia/gpus", no_driver);
    // Each folder is named after a PCI address, so they sort in the order of the bus.
    const std::set<std::filesystem::path> folders(begin(listing), end(listing));
    DriverGpus gpus;
    std::set<std::string> models;
    for (const std::filesystem::path& folder : folders) {
        const std::string about = try_read_file(folder / "information").value_or("");
        const std::string minor = driver_property(about, "Device Minor:");
        if (minor.empty()) gpus.in_index_order_ = false;
        if (!may_open_device(root / ("dev/nvidia" + minor))) continue;
        models.insert(driver_property(about, "Model:"));
        gpus.devices_.push_back({driver_property(about, "GPU UUID:"),
                                 root / "sys/bus/pci/devices" / folder.filename()});
    }
    // By default CUDA puts the fastest model first, and only it knows which that is.
    if (!in_bus_order && models.size() > 1) gpus.in_index_order_ = false;
    return gpus;
}

// The driver lists CPUs and GPUs as numbered nodes, and the runtime counts the GPUs in that order.
DriverGpus DriverGpus::of_amd(const std::filesystem::path& root) {
    const std::filesystem::path nodes = root / "sys/class/kfd/kfd/topology/nodes";
    DriverGpus gpus;
    std::error_code absent;
    for (int node = 0; std::filesystem::exists(nodes / std::to_string(node), absent); ++node) {
        const std::string about =
            try_read_file(nodes / std::to_string(node) / "properties").value_or("");
        const std::string device = "renderD" + driver_property(about, "drm_render_minor ");
        if (!may_open_device(root / "dev/dri" / device)) continue;
        const std::uint64_t id = parse_count(driver_property(about, "unique_id ")).value_or(0);
        gpus.devices_.push_back(
            {fmt::format("GPU-{:016x}", id), root / "sys/class/drm" / device / "device"});
    }
    return gpus;
}

std::filesystem::path DriverGpus::sysfs_folder(std::string_view name) const {
    if (const auto index = parse_count(name)) {
        if (!in_index_order_ || *index >= devices_.size()) return {};
        return devices_[*index].sysfs_folder;
    }
    const auto is_named = [&](const Device& device) { return device.uuid.starts_with(name); };
    if (std::ranges::count_if(devices_, is_named) != 1) return {};
    return std::ranges::find_if(devices_, is_named)->sysfs_folder;
}

}  // namespace gruppetto
