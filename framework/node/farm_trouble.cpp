#include "node/farm_trouble.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/file.hpp"
#include "probes/host.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {
namespace {

bool means_no_room(int error) {
    return error == ENOSPC || error == EDQUOT;
}

}  // namespace

bool is_systems_fault(int error) {
    constexpr std::array errors{EAGAIN, ENOMEM, EMFILE,   ENFILE, EIO,
                                ESTALE, EROFS,  ENOTCONN, EMLINK};
    return means_no_room(error) || std::count(errors.begin(), errors.end(), error) > 0;
}

Hindrance run_folder_hindrance(const std::string& run_folder, int error) {
    return {fmt::format("host {} cannot write to the run's folder {}: {}", host_name(), run_folder,
                        errno_text(error)),
            means_no_room(error)};
}

// It asks for more than the least, as others free a block or an inode now and then. Only a write
// shows a quota, and over NFS only the close does.
int lack_of_room_in(const std::string& folder) {
    constexpr std::size_t bytes = 64U << 10U;
    constexpr fsfilcnt_t inodes = 4;
    struct statvfs disk {};
    if (statvfs(folder.c_str(), &disk) == 0 && disk.f_files > 0 && disk.f_favail < inodes)
        return ENOSPC;
    std::string path = folder + "/room-XXXXXX";
    const int file = mkostemp(path.data(), O_CLOEXEC);
    if (file < 0) return means_no_room(errno) ? errno : 0;
    int error = 0;
    try {
        write_all(file, std::string(bytes, 'x'), path);
    } catch (const std::system_error& failure) {
        error = failure.code().value();
    }
    if (close(file) != 0) error = errno;
    unlink(path.c_str());
    return means_no_room(error) ? error : 0;
}

std::optional<Hindrance> find_full_disk(const std::string& run_folder, const std::string& scratch) {
    if (const int error = lack_of_room_in(RunFolder(run_folder).attempts()))
        return run_folder_hindrance(run_folder, error);
    if (const int error = scratch.empty() ? 0 : lack_of_room_in(scratch)) {
        return Hindrance{
            fmt::format("host {} cannot write to {}: {}", host_name(), scratch, errno_text(error))};
    }
    return std::nullopt;
}

bool folder_has_vanished(const std::string& folder) {
    struct stat status {};
    return lstat(folder.c_str(), &status) != 0 && errno == ENOENT;
}

}  // namespace gruppetto
