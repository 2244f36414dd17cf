#include "probes/gpu_energy.hpp"

#include <dlfcn.h>

#include <cmath>
#include <utility>

#include "base/seconds.hpp"

namespace gruppetto {
namespace {

constexpr int nvml_success = 0;

template <class Function>
bool find_function(void* library, const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    return function != nullptr;
}

}  // namespace

GpuEnergy::GpuEnergy(const std::string& library) {
    void* const nvml = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
    int (*start)() = nullptr;
    int (*count_gpus)(unsigned*) = nullptr;
    int (*open_gpu)(unsigned, void**) = nullptr;
    if (nvml == nullptr || !find_function(nvml, "nvmlInit_v2", start) ||
        !find_function(nvml, "nvmlDeviceGetCount_v2", count_gpus) ||
        !find_function(nvml, "nvmlDeviceGetHandleByIndex_v2", open_gpu) ||
        !find_function(nvml, "nvmlDeviceGetTotalEnergyConsumption", total_millijoules_) ||
        start() != nvml_success)
        return;
    find_function(nvml, "nvmlShutdown", shut_down_);
    unsigned count = 0;
    if (count_gpus(&count) != nvml_success) return;
    for (unsigned index = 0; index < count; ++index) {
        Gpu gpu;
        if (open_gpu(index, &gpu.handle) != nvml_success) continue;
        gpu.last = read(gpu.handle);
        if (!std::isnan(gpu.last)) gpus_.push_back(gpu);
    }
}

GpuEnergy::~GpuEnergy() {
    if (shut_down_ != nullptr) shut_down_();
}

double GpuEnergy::read(void* handle) const {
    unsigned long long millijoules = 0;
    return total_millijoules_(handle, &millijoules) == nvml_success
               ? static_cast<double>(millijoules) / 1000
               : unknown;
}

double GpuEnergy::take_joules() {
    double joules = gpus_.empty() ? unknown : 0;
    for (Gpu& gpu : gpus_) {
        const double before = std::exchange(gpu.last, read(gpu.handle));
        joules += gpu.last >= before ? gpu.last - before : unknown;
    }
    return joules;
}

}  // namespace gruppetto
