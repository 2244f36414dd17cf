#include "record/journal_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/clock.hpp"
#include "record/journal.hpp"

namespace gruppetto {
namespace {

bool has_pulse(const std::filesystem::path& path) {
    constexpr Seconds three_pulses = 3;
    bool ended = true;
    const MappedFile before(path);
    scan_journal(before.bytes(),
                 [&](const Entry& entry) { ended = std::holds_alternative<SessionEnded>(entry); });
    if (ended) return false;
    sleep_for(three_pulses);
    // Opened anew, which makes NFS ask its server.
    return file_size(open_file(path, O_RDONLY).get()) != before.bytes().size();
}

}  // namespace

bool lock_journal(const Fd& journal, const std::filesystem::path& path, Seconds patience) {
    const Seconds deadline = steady_now() + patience;
    while (flock(journal.get(), LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK && errno != EINTR) return !has_pulse(path);
        if (steady_now() >= deadline) return false;
        sleep_for(0.02);
    }
    return true;
}

}  // namespace gruppetto
