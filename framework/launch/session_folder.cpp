#include "launch/session_folder.hpp"

#include <fmt/format.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdlib>

#include "base/shell.hpp"

namespace gruppetto {
namespace {

bool suits_mpirun(const std::string& folder, unsigned ranks) {
    constexpr std::size_t longest_name = 48;        // a socket's whole path has 108 bytes
    constexpr std::uint64_t least_free = 32 << 20;  // PMIx makes several files of 4 MiB
    struct statvfs disk {};
    if (!folder.starts_with('/') || folder.size() > longest_name) return false;
    if (statvfs(folder.c_str(), &disk) != 0 || access((folder + "/.").c_str(), W_OK | X_OK) != 0)
        return false;
    const bool counts_inodes = disk.f_files > 0;
    return std::uint64_t{disk.f_bavail} * disk.f_frsize >= least_free &&
           (!counts_inodes || disk.f_favail >= 64 + 2 * std::uint64_t{ranks});
}

void give_to_mpirun_alone(Launch& launch, const std::string& folder) {
    const auto users = value_in(launch.environment, "TMPDIR");
    if (users.value_or("/tmp") == folder) return;
    run_first_in_ranks(launch, users ? "TMPDIR=" + shell_quote(*users) : "unset TMPDIR");
    set_in(launch.environment, "TMPDIR", folder);
}

}  // namespace

SessionFolder::SessionFolder(Launch& launch) {
    const unsigned ranks = launch.ranks[0];
    const std::string users(value_in(launch.environment, "TMPDIR").value_or(""));
    for (std::string folder : Arguments{users, "/tmp", "/dev/shm", "/var/tmp"}) {
        if (!suits_mpirun(folder, ranks)) continue;
        // Make a new folder only for a run on one host. Other hosts would inherit its name, but
        // would not have the folder.
        if (launch.workers.size() == 1) {
            folder += "/gruppetto-XXXXXX";
            if (mkdtemp(folder.data()) == nullptr) continue;
            own_ = folder;
        }
        has_room_ = true;
        give_to_mpirun_alone(launch, folder);
        break;
    }
    if (own_.empty() || suits_mpirun("/dev/shm", ranks)) return;
    for (const std::string_view name :
         {"OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_btl_sm_backing_directory"}) {
        if (!value_in(launch.environment, name)) set_in(launch.environment, name, own_.string());
    }
}

SessionFolder::~SessionFolder() {
    std::error_code gone;
    if (!own_.empty()) std::filesystem::remove_all(own_, gone);
}

}  // namespace gruppetto
