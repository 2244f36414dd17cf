// For LD_PRELOAD: a file system whose locks hold only on one host, so that each is granted. With
// RENAMES_AT_ONCE=N, no folder reaches results/ until N of them are on their way. With
// SLOW_JOURNAL, each write to a journal takes a second. Nothing is really synced, and with
// SYNCS_AFTER=FILE a sync returns only once that file exists. With HOLD_RENAME_TO=TEXT, a rename to
// a path that ends so makes the folder `renaming`, and waits for the file `go`.
#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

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
    const char* const held = std::getenv("HOLD_RENAME_TO");
    if (held != nullptr && std::string_view(to).ends_with(held)) {
        mkdir("renaming", 0777);
        while (access("go", F_OK) != 0) usleep(1000);
    }
    return reinterpret_cast<decltype(&gated_rename)>(dlsym(RTLD_NEXT, "rename"))(from, to);
}

ssize_t slow_write(int fd, const void* bytes, size_t size) __asm__("write");

ssize_t slow_write(int fd, const void* bytes, size_t size) {
    static const auto real_write =
        reinterpret_cast<decltype(&slow_write)>(dlsym(RTLD_NEXT, "write"));
    if (std::getenv("SLOW_JOURNAL") != nullptr) {
        std::error_code no_file;
        const auto file =
            std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd), no_file);
        if (file.filename() == "journal") sleep(1);
    }
    return real_write(fd, bytes, size);
}

int gated_sync(int fd) __asm__("fdatasync");

int gated_sync(int /*fd*/) {
    const char* const gate = std::getenv("SYNCS_AFTER");
    while (gate != nullptr && access(gate, F_OK) != 0) usleep(1000);
    return 0;
}
