#include "node/printed_progress.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

Pattern compile_progress_regex(std::string_view expression) {
    Pattern pattern(expression, "--progress-regex");
    if (pattern.groups() < 1 || pattern.groups() > 2) {
        throw UsageError(
            "--progress-regex needs a group for what is done, and may have a second for the total, "
            "as in 'step (\\d+) of (\\d+)'");
    }
    return pattern;
}

}  // namespace

void check_progress_regex(std::string_view expression) {
    compile_progress_regex(expression);
}

PrintedProgress::PrintedProgress(std::string_view expression, double given_total)
    : pattern_(compile_progress_regex(expression)), given_total_(given_total) {}

void PrintedProgress::read(const Output& output, Seconds now) {
    constexpr std::size_t longest_line = 2048;
    constexpr std::size_t most_searched = 16384;  // bytes, so that a flood does not delay the agent
    if (std::exchange(task_, output.task) != output.task) {
        open_lines_ = {};
        done_ = total_ = 0;
    }
    steps_ =
        std::min(most_steps, steps_ + steps_a_second * (now - std::exchange(refilled_at_, now)));
    std::string& open = open_lines_.at(static_cast<std::size_t>(output.stream));
    const std::string text = std::exchange(open, {}).append(output.bytes);
    std::string_view rest = text;
    const auto take_last_line = [&] {
        const std::size_t start = rest.find_last_of("\r\n") + 1;
        const std::string_view line = rest.substr(start, longest_line);
        rest = rest.substr(0, start == 0 ? 0 : start - 1);
        return line;
    };
    open = take_last_line();
    for (std::size_t searched = 0; !rest.empty() && searched < most_searched;) {
        const std::string_view line = take_last_line();
        if (read_line(line, now)) return;
        searched += line.size() + 1;
    }
}

bool PrintedProgress::read_line(std::string_view line, Seconds now) {
    steps_ = std::min(most_steps, steps_ + steps_a_byte * static_cast<double>(line.size()));
    // One line may use half of the steps, so that a costly line leaves some for cheap ones.
    const auto allowed = static_cast<std::int64_t>(steps_ / 2);
    std::int64_t left = allowed;
    const auto found = pattern_.find(line, left);
    steps_ = std::max(0.0, steps_ - static_cast<double>(allowed - left));
    gave_up_ = gave_up_ || !found;
    if (!found) return false;
    const Pattern::Match& match = *found;
    auto done = match.empty() ? std::nullopt : parse_number(trim(match[1]));
    if (!done || *done < 0) return false;
    if (match.size() == 3) {
        total_ = std::max(parse_number(trim(match[2])).value_or(given_total_), 0.0);
    } else if (given_total_ > 0) {
        total_ = given_total_;
    } else if (match[0].find('%') != std::string_view::npos) {
        total_ = 100;
    } else {
        total_ = match[1].find('.') != std::string_view::npos && *done <= 1 ? 1 : 0;
    }
    if (std::exchange(done_, *done) != *done) moved_at_ = now;
    return true;
}

void PrintedProgress::add_to(Observation& seen, TaskNumber task) const {
    if (task != task_ || done_ == 0 || seen.task_points != 0) return;
    seen.done = seen.task_points = done_;
    seen.batch_points += done_;
    seen.total = total_;
    seen.moved_at = moved_at_;
}

Notice slow_pattern_notice() {
    return {"progress-regex",
            "--progress-regex takes too long on some lines, which are passed over; write a "
            "pattern with fewer .*"};
}

}  // namespace gruppetto
