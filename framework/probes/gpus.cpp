#include "probes/gpus.hpp"

#include <algorithm>
#include <array>

#include "base/file.hpp"
#include "base/text.hpp"
#include "probes/gpu_drivers.hpp"

namespace gruppetto {
namespace {

constexpr std::string_view cuda_variable = "CUDA_VISIBLE_DEVICES";
constexpr std::string_view hip_variable = "HIP_VISIBLE_DEVICES";
constexpr std::string_view rocr_variable = "ROCR_VISIBLE_DEVICES";
constexpr std::string_view level_zero_variable = "ZE_AFFINITY_MASK";
constexpr std::string_view opencl_variable = "GPU_DEVICE_ORDINAL";
constexpr std::array gpu_variables{cuda_variable, hip_variable, rocr_variable, level_zero_variable,
                                   opencl_variable};

struct GpuList {
    std::string_view variable = cuda_variable;
    std::vector<std::string> gpus{};
};

// An entry is an index, an Intel tile such as 0.1, or a UUID. Anything else ends the list, as it
// does for CUDA.
std::vector<std::string> gpus_listed_in(const Environment& environment, std::string_view variable) {
    std::vector<std::string> gpus;
    for (const std::string_view gpu : split(value_in(environment, variable).value_or(""), ',')) {
        const bool has_index = parse_count(gpu.substr(0, gpu.find('.'))).has_value();
        if (!has_index && !gpu.starts_with("GPU-") && !gpu.starts_with("MIG-")) break;
        gpus.emplace_back(gpu);
    }
    return gpus;
}

GpuList gpus_with_device_files(const std::filesystem::path& root) {
    const auto numbered = [&](const char* folder, std::string_view stem, const auto& counts) {
        std::vector<std::string> gpus;
        std::error_code unreadable;
        for (const auto& device : std::filesystem::directory_iterator(root / folder, unreadable)) {
            const std::string name = device.path().filename();
            if (name.starts_with(stem) && parse_count(name.substr(stem.size())) && counts(name))
                gpus.push_back(std::to_string(gpus.size()));
        }
        return gpus;
    };
    const auto of_vendor = [&](std::string_view pci_id) {
        return numbered("dev/dri", "renderD", [&](const std::string& name) {
            const auto vendor = try_read_file(root / "sys/class/drm" / name / "device/vendor");
            return vendor && trim(*vendor) == pci_id;
        });
    };
    const std::array<GpuList, 3> makes{
        {{cuda_variable, numbered("dev", "nvidia", [](const std::string&) { return true; })},
         {rocr_variable, of_vendor("0x1002")},
         {level_zero_variable, of_vendor("0x8086")}}};
    for (const GpuList& make : makes) {
        if (!make.gpus.empty()) return make;
    }
    return {};
}

GpuList find_gpus(const Environment& environment, const std::filesystem::path& root) {
    GpuList present = gpus_with_device_files(root);
    bool hidden = false;
    for (const std::string_view variable : gpu_variables) {
        hidden = hidden || value_in(environment, variable);
        const auto gpus = gpus_listed_in(environment, variable);
        if (gpus.empty()) continue;
        // Unless it is told the make, Slurm gives the same list in every vendor's variable.
        const bool is_repeated = gpus == gpus_listed_in(environment, present.variable);
        return {is_repeated ? present.variable : variable, gpus};
    }
    return hidden ? GpuList{} : present;
}

}  // namespace

std::vector<std::string> visible_gpus(const Environment& environment,
                                      const std::filesystem::path& root) {
    return find_gpus(environment, root).gpus;
}

std::vector<GpuDevice> visible_gpu_devices(const Environment& environment,
                                           const std::filesystem::path& root) {
    const GpuList visible = find_gpus(environment, root);
    std::vector<GpuDevice> devices;
    for (const std::string& name : visible.gpus) devices.push_back({name, {}});
    // What Intel's indices count, cards or tiles, depends on the runtime's version and settings.
    if (devices.empty() || visible.variable == level_zero_variable) return devices;

    const bool is_amd = gpus_with_device_files(root).variable == rocr_variable;
    const bool in_bus_order = value_in(environment, "CUDA_DEVICE_ORDER") == "PCI_BUS_ID";
    const DriverGpus driver =
        is_amd ? DriverGpus::of_amd(root) : DriverGpus::of_nvidia(root, in_bus_order);
    // On AMD's GPUs, the other variables count within the list in ROCR_VISIBLE_DEVICES.
    const auto outer_list = is_amd && visible.variable != rocr_variable
                                ? gpus_listed_in(environment, rocr_variable)
                                : std::vector<std::string>{};
    for (GpuDevice& device : devices) {
        const auto index = parse_count(device.name);
        if (outer_list.empty() || !index) {
            device.sysfs_folder = driver.sysfs_folder(device.name);
        } else if (*index < outer_list.size()) {
            device.sysfs_folder = driver.sysfs_folder(outer_list[*index]);
        }
    }
    return devices;
}

// AMD's runtime applies ROCR_VISIBLE_DEVICES first, and the CUDA, HIP and OpenCL variables then
// count within what is left. So either the former is narrowed or the latter, but never both.
bool is_gpu_variable(std::string_view name) {
    return std::ranges::find(gpu_variables, name) != gpu_variables.end();
}

void confine_to_gpus(Environment& environment, const std::vector<std::string>& gpus,
                     const Environment& own, const std::filesystem::path& root) {
    const GpuList all = find_gpus(own, root);
    if (all.variable == rocr_variable) {
        for (const std::string_view variable : {cuda_variable, hip_variable, opencl_variable})
            erase_from(environment, variable);
    } else {
        for (const std::string_view variable : gpu_variables) {
            if (variable != rocr_variable && gpus_listed_in(own, variable) == all.gpus)
                set_in(environment, variable, join(gpus, ","));
        }
    }
    set_in(environment, all.variable, join(gpus, ","));
}

}  // namespace gruppetto
