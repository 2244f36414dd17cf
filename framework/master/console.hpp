// What the user sees while a run goes: tasks' output, notices, and a progress bar on a terminal or
// occasional plain lines in a log. One thread prints standard output and another does the rest,
// at the same time only while one of the two is blocked.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/seconds.hpp"
#include "master/jobs/plan.hpp"

namespace gruppetto {

struct Status {
    std::uint64_t tasks = 0;
    std::uint64_t done = 0;  // with the failed and the reused
    std::uint64_t failed = 0;
    Seconds elapsed = 0;
    Seconds left = unknown;  // unknown where nothing tells
    std::vector<std::uint32_t> flagged;
};

std::string status_line(const Status& status);
std::string progress_bar(const Status& status, std::size_t columns);

class Console {
public:
    // With `messages`, it prints only the tasks' output.
    explicit Console(MessageSink messages);

    void say(std::string_view message);
    void print(std::string_view output, bool is_error_stream);
    void show(const Status& status);
    void end_job();
    // Why standard output could not be written, if that was anything but its reader leaving.
    const std::optional<std::string>& output_failure() const { return output_failure_; }

private:
    void erase_bar();

    MessageSink messages_;
    std::optional<std::string> terminal_;  // the path by which to ask for its width
    std::atomic<bool> bar_shown_{false};
    std::atomic<bool> mid_line_{false};
    std::atomic<bool> error_stream_mid_line_{false};
    bool output_closed_ = false;
    std::optional<std::string> output_failure_;
    Seconds next_line_at_;
};

}  // namespace gruppetto
