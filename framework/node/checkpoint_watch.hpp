// Watches a command's checkpoint file, and takes only whole states from it. Some programs rewrite
// the file in place, so it is whole only while none of the task's processes has it open for
// writing, and not if the task was killed before that could be seen.
#pragma once

#include <functional>
#include <optional>
#include <tuple>

#include "base/bytes.hpp"
#include "probes/process_tree.hpp"

namespace gruppetto {

class CheckpointWatch {
public:
    using Processes = std::function<const std::vector<ProcessInfo>&()>;

    CheckpointWatch(std::string path, Processes of_task)
        : path_(std::move(path)), processes_(std::move(of_task)) {}

    // For each task, with the state that it goes on from. Throws std::system_error.
    void begin(std::optional<std::string_view> state);
    bool exists() const { return version() != Version{}; }
    // A halt waits for the next checkpoint, so that no work is lost.
    void ask(bool halt);
    // The state that was asked for, once there is one. Throws std::length_error if it is too large.
    std::optional<Bytes> take(bool being_stopped);
    // Due just before the task is signalled, while its open files can still be seen.
    void look_before_stop();
    void end(bool stopped, bool killed);
    // Of the state that was taken last.
    Seconds age() const;

private:
    // Changes whenever the file does: its inode, time and size. All zero if there is none.
    using Version = std::tuple<ino_t, Seconds, off_t>;

    Version version() const;
    bool is_being_written();

    std::string path_;
    Processes processes_;
    bool asked_ = false;
    bool ended_ = false;
    Version last_sent_;
    Version awaited_after_;
    std::optional<Version> at_stop_;
    bool open_at_stop_ = false;
    Seconds next_look_ = 0;
};

}  // namespace gruppetto
