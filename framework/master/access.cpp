#include "master/access.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/replace_file.hpp"
#include "base/text.hpp"
#include "probes/host.hpp"
#include "record/run_claim.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t largest_access_file = 4U << 20U;

bool is_own_file(const Fd& file, mode_t forbidden) {
    struct stat status {};
    return fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_uid == geteuid() && (status.st_mode & forbidden) == 0;
}

Bytes seal_of_access(std::string_view content) {
    return encode(hash_bytes(content, hash_bytes(GRUPPETTO_VERSION)));
}

}  // namespace

void knock(const RunFolder& folder) {
    if (!is_claimed(folder)) return;
    const Fd file(open(folder.knock().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (file) {
        write_all(file.get(), host_name(), folder.knock());
        // The master may have ended meanwhile, and then nobody else would remove it.
        if (!is_claimed(folder)) unlink(folder.knock().c_str());
        return;
    }
    if (errno != EACCES && errno != EROFS) return;
    throw UsageError(fmt::format("cannot write {}: {}", printable(folder.knock().string(), 4096),
                                 errno_text(errno)));
}

std::optional<Access> read_access(const RunFolder& folder) {
    const std::string name = printable(folder.access().string(), 4096);
    const Fd file = open_afresh(folder.access());
    if (!file && errno != EACCES) return std::nullopt;
    if (!file || !is_own_file(file, S_IRWXG | S_IRWXO)) {
        throw UsageError(fmt::format(
            "{} is not yours alone, so it is not trusted; only a run's owner can join it", name));
    }
    const Bytes bytes =
        read_at(file.get(), 0, std::min<std::size_t>(file_size(file.get()), largest_access_file));
    const std::string_view content =
        std::string_view(bytes).substr(std::min(bytes.size(), sizeof(std::uint64_t)));
    if (!bytes.starts_with(seal_of_access(content)))
        throw UsageError(name + " is damaged, or from another version of Gruppetto");
    return decode<Access>(content);
}

std::optional<std::string> take_knock(const RunFolder& folder) {
    constexpr std::size_t longest_name = 256;
    const Fd file = open_afresh(folder.knock());
    if (!file && errno == ENOENT) return std::nullopt;
    std::optional<std::string> host;
    if (file && is_own_file(file, 0)) host = read_at(file.get(), 0, longest_name);
    // An empty one is still being written, and its node knocks again.
    unlink(folder.knock().c_str());
    return host == "" ? std::nullopt : host;
}

void write_access(const RunFolder& folder, const Access& access) {
    const std::string draft = folder.access().string() + ".part";
    const Bytes content = encode(access);
    unlink(draft.c_str());
    replace_file_by(folder.access(), draft, [&] {
        const Fd file = owned(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                              "cannot write " + draft);
        write_all(file.get(), seal_of_access(content) + content, draft);
    });
}

}  // namespace gruppetto
