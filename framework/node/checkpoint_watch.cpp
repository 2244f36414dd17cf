#include "node/checkpoint_watch.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <gruppetto/detail/job.hpp>

#include "base/clock.hpp"
#include "base/file.hpp"

namespace gruppetto {

CheckpointWatch::Version CheckpointWatch::version() const {
    struct stat status {};
    if (stat(path_.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
    return {status.st_ino, to_seconds(status.st_mtim), status.st_size};
}

bool CheckpointWatch::is_being_written() {
    return is_open_for_writing(path_, processes_());
}

void CheckpointWatch::begin(std::optional<std::string_view> state) {
    asked_ = ended_ = false;
    last_sent_ = {};
    at_stop_.reset();
    open_at_stop_ = false;
    unlink(path_.c_str());
    if (!state) return;
    write_all(open_file(path_, O_WRONLY | O_CREAT).get(), *state, path_);
    last_sent_ = version();
}

Seconds CheckpointWatch::age() const {
    return std::max(read_clock(CLOCK_REALTIME) - std::get<1>(last_sent_), 0.0);
}

void CheckpointWatch::ask(bool halt) {
    asked_ = true;
    awaited_after_ = halt && !is_being_written() ? version() : last_sent_;
}

void CheckpointWatch::look_before_stop() {
    if (!asked_) return;
    at_stop_ = version();
    open_at_stop_ = is_being_written();
}

// A task may save its state when it is told to stop, which is whole if the task got to its end. If
// the signal came from elsewhere, unseen, only a new file in the old one's place is trusted.
void CheckpointWatch::end(bool stopped, bool killed) {
    ended_ = true;
    asked_ = asked_ && stopped && !open_at_stop_;
    if (!asked_) return;
    awaited_after_ = last_sent_;  // there will be no newer one
    const Version last = version();
    const bool replaced = last_sent_ != Version{} && std::get<0>(last) != std::get<0>(last_sent_);
    asked_ = last == at_stop_ || (!killed && (at_stop_ || replaced));
}

std::optional<Bytes> CheckpointWatch::take(bool being_stopped) {
    constexpr Seconds between_looks_at_open_files = 0.02;
    if (!asked_ || (!ended_ && (being_stopped || steady_now() < next_look_))) return std::nullopt;
    const Version found = version();
    if (found == Version{} || found == awaited_after_) return std::nullopt;
    if (static_cast<std::size_t>(std::get<2>(found)) > detail::largest_item) {
        asked_ = false;
        throw std::length_error("the checkpoint is too large");
    }
    next_look_ = steady_now() + between_looks_at_open_files;
    if (!ended_ && is_being_written()) return std::nullopt;
    auto state = try_read_file(path_);
    // The next write may have begun meanwhile. A file that was replaced is still whole as it was
    // read.
    const Version after = version();
    const bool replaced = after != Version{} && std::get<0>(after) != std::get<0>(found);
    if (!state || (!replaced && after != found) || (!ended_ && is_being_written()))
        return std::nullopt;
    asked_ = false;
    next_look_ = 0;
    last_sent_ = found;
    return state;
}

}  // namespace gruppetto
