#include "master/jobs/past_durations.hpp"

#include <algorithm>
#include <cmath>

#include "base/quartiles.hpp"
#include "record/declared_sizes.hpp"

namespace gruppetto {

void Pace::add(Seconds each, double size) {
    durations_.push_back(each);
    if (size > 0) seconds_per_size_.push_back(each / size);
    if (size >= largest_size_) {
        largest_size_ = size;
        seconds_of_largest_ = each;
    }
}

void Pace::settle() {
    for (std::vector<Seconds>* values : {&durations_, &seconds_per_size_}) {
        if (values->size() != 1) *values = std::vector{quartiles_of(std::move(*values)).median};
    }
}

// Never more than the largest task took: a guess that is too high would keep a task from its try.
Seconds Pace::expected(double size) const {
    const Seconds by_size = size * seconds_per_size_[0];
    return std::isnan(by_size) ? durations_[0] : std::min(by_size, seconds_of_largest_);
}

double size_from(Seconds seconds) {
    constexpr Seconds shortest_told_apart = 0.02;
    constexpr double sizes_per_doubling = 16;
    const double doublings = std::log2(std::max(seconds, shortest_told_apart));
    return std::exp2(std::round(doublings * sizes_per_doubling) / sizes_per_doubling);
}

OwnSizes::OwnSizes(const History& past) {
    constexpr double notably_long = 1.5;
    const auto is_open = [&](TaskNumber task) {
        return past.status(task) != TaskStatus::succeeded;
    };
    if (const DeclaredSizes declared(past); !declared.empty()) {
        std::vector<double> all;
        declared.each([&](TaskNumber task, double size) {
            all.push_back(size);
            if (is_open(task)) sizes_[task] = size;
        });
        usual_ = quartiles_of(std::move(all)).median;
        return;
    }
    std::vector<Seconds> finished;
    std::unordered_map<TaskNumber, Seconds> longest;
    past.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        const AttemptFact& attempt = ended.attempt;
        if (attempt.outcome == Outcome::succeeded) {
            finished.push_back(attempt.seconds_each());
        } else if (attempt.tasks.count == 1 && is_open(attempt.tasks.first)) {
            Seconds& seconds = longest[attempt.tasks.first];
            seconds = std::max(seconds, attempt.seconds_each());
        }
    });
    const Seconds median = quartiles_of(std::move(finished)).median;
    for (const auto& [task, seconds] : longest) {
        if (seconds > notably_long * median) sizes_[task] = size_from(seconds);
    }
    if (!sizes_.empty()) usual_ = size_from(median);
}

double OwnSizes::of(TaskNumber task) const {
    const auto found = sizes_.find(task);
    return found == sizes_.end() ? usual_ : found->second;
}

}  // namespace gruppetto
