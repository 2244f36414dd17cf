// For LD_PRELOAD: a file system whose locks hold only on one host, so that each is granted. With
// RENAMES_AT_ONCE=N, no folder reaches results/ until N of them are on their way.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

extern "C" int flock(int /*fd*/, int /*operation*/) {
    return 0;
}

// Declared under another name, as the C library's header gives the parameters reserved ones.
int gated_rename(const char* from, const char* to) __asm__("rename");

int gated_rename(const char* from, const char* to) {
    static std::atomic<long> begun{0};
    const char* const wanted = std::getenv("RENAMES_AT_ONCE");
    if (wanted != nullptr && std::strstr(to, "/results/") != nullptr) {
        for (++begun; begun < std::strtol(wanted, nullptr, 10);) usleep(1000);
    }
    return reinterpret_cast<decltype(&gated_rename)>(dlsym(RTLD_NEXT, "rename"))(from, to);
}
