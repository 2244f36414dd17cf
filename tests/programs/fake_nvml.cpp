// Stands in for NVML, with a GPU for each file in the folder $FAKE_GPUS, named from 0. A file holds
// millijoules, or `old` for a GPU before Volta, or `lost`.
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace {

constexpr int success = 0;
constexpr int uninitialised = 1;
constexpr int not_supported = 3;
constexpr int gpu_is_lost = 15;

int starts = 0;
char handles[16];

std::filesystem::path file_of(long gpu) {
    return std::filesystem::path(std::getenv("FAKE_GPUS")) / std::to_string(gpu);
}

}  // namespace

extern "C" {

int nvmlInit_v2() {
    ++starts;
    return success;
}

int nvmlShutdown() {
    --starts;
    return success;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
    for (*count = 0; std::filesystem::exists(file_of(*count));) ++*count;
    return starts > 0 ? success : uninitialised;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** device) {
    *device = handles + index;
    return success;
}

int nvmlDeviceGetTotalEnergyConsumption(void* device, unsigned long long* millijoules) {
    std::string word;
    std::ifstream(file_of(static_cast<char*>(device) - handles)) >> word;
    if (word == "old") return not_supported;
    if (word == "lost") return gpu_is_lost;
    *millijoules = std::stoull(word);
    return success;
}
}
