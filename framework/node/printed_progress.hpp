// --progress-regex: progress from what an unchanged program prints.
#pragma once

#include <array>
#include <utility>

#include "base/pattern.hpp"
#include "core/worker_core.hpp"
#include "wire/protocol.hpp"

namespace gruppetto {

// Throws UsageError unless the expression is valid and has one or two groups.
void check_progress_regex(std::string_view expression);

class PrintedProgress {
public:
    // `given_total` is for lines that name none, or 0. Throws UsageError.
    explicit PrintedProgress(std::string_view expression, double given_total = 0);

    void begin() { task_ = 0; }
    void read(const Output& output, Seconds now);
    // Whether a search has been given up since the last call.
    bool take_gave_up() { return std::exchange(gave_up_, false); }
    // Adds the printed progress to `seen`, unless the task reports its progress itself.
    void add_to(Observation& seen, TaskNumber task) const;

private:
    bool read_line(std::string_view line, Seconds now);

    // The search runs on the agent's thread, so it must take little time. Its budget of steps grows
    // with time and with output, up to a limit that lasts some tens of milliseconds.
    static constexpr double steps_a_second = 2e6;
    static constexpr double steps_a_byte = 20;
    static constexpr double most_steps = 8e6;

    Pattern pattern_;
    double given_total_;
    double steps_ = most_steps;
    Seconds refilled_at_ = 0;
    bool gave_up_ = false;
    TaskNumber task_ = 0;
    std::array<std::string, 2> open_lines_;  // the unfinished last line of each stream
    double done_ = 0;
    double total_ = 0;
    Seconds moved_at_ = 0;
};

Notice slow_pattern_notice();

}  // namespace gruppetto
