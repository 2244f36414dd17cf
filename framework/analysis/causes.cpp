#include "analysis/causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "analysis/peers.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr double straggling = 1.5;
constexpr double notable = 1.3;
constexpr Seconds least_delay = 0.2;
constexpr double cpu_bound = 0.3;  // of a CPU
constexpr double whole_cpu = 0.9;
constexpr double most_lateness = 1e6;
constexpr double thrashing = 20;   // major faults a second
constexpr double heavy_io = 10e6;  // bytes a second

using namespace figure;

std::string percent(double share) {
    return fmt::format("{:.0f}%", 100 * std::fmax(share, 0));
}

class Diagnoser {
public:
    explicit Diagnoser(const RunView& run) : run_(run), all_peers_(run) {
        for (const AttemptView& attempt : run.attempts) {
            if (attempt.number > 1) later_attempts_.emplace(attempt.tasks.first, &attempt);
            if (attempt.outcome != Outcome::succeeded) continue;
            const bool is_long =
                attempt.seconds_each() > notable * all_peers_.usual_in(attempt.step)[task_seconds];
            ++(is_long ? records_[attempt.worker].long_ones : records_[attempt.worker].usual_ones);
        }
    }

    std::optional<Straggler> examine(const AttemptView& attempt) {
        attempt_ = &attempt;
        own_ = all_peers_.figures_of(attempt);
        peers_ = all_peers_.usual_in(attempt.step);
        flag_ = run_.summary.workers.at(attempt.worker).flag_over(attempt);
        if (flag_ != nullptr && !flag_->rests_on(Grounds::probe) &&
            !flag_->rests_on(Grounds::finished_tasks))
            flag_ = nullptr;
        // A whole attempt's average says more than its last reading.
        const double average_speed = ratio(points) / ratio(task_seconds);
        if (attempt.outcome == Outcome::succeeded && attempt.number == 1 && average_speed > 0)
            own_[im] = peers_[im] * average_speed;
        // An attempt that was ended early shows its slowness only in its speed.
        const double by_speed = attempt.outcome == Outcome::succeeded ? 1 : measured_slowdown();
        const double lateness =
            std::fmin(std::fmax(std::fmax(ratio(task_seconds), ratio(seconds_for_size)), by_speed),
                      most_lateness);
        const bool is_late =
            lateness >= straggling && attempt.seconds() * (1 - 1 / lateness) >= least_delay;
        const bool waited =
            attempt.master_wait >= std::max(least_delay, (straggling - 1) * attempt.seconds());
        if (!is_late && !waited) return std::nullopt;

        straggler_ = {&attempt, is_late
                                    ? lateness
                                    : 1 + attempt.master_wait / std::max(attempt.seconds(), 1e-3)};
        if (is_late) find_causes();
        if (waited)
            add(Cause::overloaded_master, "its worker first waited {} for the master",
                format_duration(attempt.master_wait));
        if (straggler_.findings.empty()) add_unknown();
        return std::move(straggler_);
    }

private:
    struct Record {
        std::uint64_t long_ones = 0;
        std::uint64_t usual_ones = 0;
    };

    double ratio(Name name) const { return peers_[name] > 0 ? own_[name] / peers_[name] : unknown; }
    bool computes() const {
        return own_[cpu_share] > cpu_bound / 2 && peers_[cpu_share] > cpu_bound;
    }

    // By its Im, by the time for which it was denied a CPU, or by a verdict on its worker. A low
    // share of a CPU is no measure, as a task may wait for its input.
    double measured_slowdown() const {
        if (!std::isnan(ratio(im))) return 1 / ratio(im);
        const auto denied = [](const AttemptFigures& figures) {
            return std::fmin(std::fmax(figures[queued], 0) + std::fmax(figures[held], 0), 0.99);
        };
        // With a whole CPU, it was only in its own way.
        const double by_denial =
            own_[cpu_share] > whole_cpu ? 1 : (1 - denied(peers_)) / (1 - denied(own_));
        const bool is_affected =
            flag_ != nullptr && (computes() || flag_->rests_on(Grounds::finished_tasks));
        return std::max(by_denial, is_affected ? 1 / flag_->speed() : 1);
    }

    void find_causes() {
        find_waiting();
        const bool has_waited = !straggler_.findings.empty();
        double slowdown = measured_slowdown();
        // Time in I/O is only sampled, so the CPU time that it lacks is the better measure of that.
        const bool waited_for_io =
            has_waited && (straggler_.findings.back().cause == Cause::io_wait ||
                           straggler_.findings.back().cause == Cause::memory_pressure);
        if (waited_for_io && std::isnan(ratio(im)) && peers_[cpu_share] > cpu_bound)
            slowdown = std::fmax(slowdown, std::fmin(1 / ratio(cpu_share), straggler_.lateness));
        const AttemptView* const twin = find_twin();
        if (twin != nullptr && is_as_slow(*twin)) {
            add(Cause::larger_task, "it also ran for {} on worker {}, and no faster",
                format_duration(twin->seconds()), number_of(twin->worker));
            if (!has_waited) return;
        } else if (twin != nullptr && is_faster(*twin)) {
            straggler_.was_faster_elsewhere =
                slowdown > notable || twin->cpu_seconds * notable < attempt_->cpu_seconds;
            if (std::isnan(ratio(im)))
                slowdown = std::max(slowdown, attempt_->seconds() / twin->seconds());
        }
        if (slowdown > notable) straggler_.slowdown = std::min(slowdown, most_lateness);
        if (!has_waited) find_slower_processor(twin);
        if (straggler_.findings.empty() && straggler_.slowdown > 1) add_unknown();
        if (twin == nullptr || !is_as_slow(*twin)) find_more_work();
    }

    // Another attempt of its task, from the start and on another worker.
    const AttemptView* find_twin() const {
        const bool is_continued = !attempt_->is_final() && useful_seconds(*attempt_) > 0;
        if (is_continued) return nullptr;
        const AttemptView* found = nullptr;
        const auto [first, last] = later_attempts_.equal_range(attempt_->tasks.first);
        for (auto other = first; other != last; ++other) {
            const AttemptView* const twin = other->second;
            if (twin->worker == attempt_->worker) continue;
            if (found == nullptr || twin->outcome == Outcome::succeeded) found = twin;
        }
        return found;
    }

    bool is_as_slow(const AttemptView& twin) const {
        if (twin.im > 0 && own_[im] > 0)
            return twin.im < notable * own_[im] && ratio(im) < 1 / notable;
        return twin.outcome != Outcome::succeeded &&
               twin.seconds() > notable * peers_[task_seconds] && measured_slowdown() <= notable;
    }

    bool is_faster(const AttemptView& twin) const {
        if (twin.im > 0 && own_[im] > 0) return twin.im >= notable * own_[im];
        return twin.outcome == Outcome::succeeded && notable * twin.seconds() < attempt_->seconds();
    }

    // Enough to account for a good part of the delay.
    bool stands_out(Name share) const {
        return own_[share] - std::fmax(peers_[share], 0) >
               std::max(0.15, 0.3 * (1 - 1 / straggler_.lateness));
    }

    template <class... Values>
    void add(Cause cause, fmt::format_string<Values...> evidence, Values&&... values) {
        straggler_.findings.push_back(
            {cause, fmt::format(evidence, std::forward<Values>(values)...)});
    }

    void add_share(Cause cause, std::string_view doing, Name share) {
        add(cause, "it {} for {} of its time, against {} for its peers", doing,
            percent(own_[share]), percent(peers_[share]));
    }

    void find_waiting() {
        const Usage& usage = attempt_->usage;
        const bool starved = peers_[cpu_share] > cpu_bound && ratio(cpu_share) < 1 / notable;
        if (stands_out(held))
            add_share(Cause::throttling,
                      usage.stopped_seconds > std::fmax(usage.throttled_seconds, 0)
                          ? "was stopped by a signal"
                          : "was held back by a CPU quota",
                      held);
        if (stands_out(queued)) add_share(Cause::cpu_contention, "waited for a CPU", queued);
        if (own_[fault_rate] > std::fmax(thrashing, 3 * peers_[fault_rate])) {
            add(Cause::memory_pressure,
                "it had {:.0f} major page faults a second, against {:.0f} for its peers",
                own_[fault_rate], std::fmax(peers_[fault_rate], 0));
        } else if (stands_out(blocked)) {
            add_share(Cause::io_wait, "waited for a disk or a file server", blocked);
        } else if (starved && straggler_.findings.empty() &&
                   own_[disk_rate] > std::fmax(heavy_io, 3 * peers_[disk_rate])) {
            // Time in waiting is sampled, and a short task has few samples. Bytes are counted.
            add(Cause::io_wait,
                "it read and wrote {:.0f} MB a second, against {:.0f} for its peers",
                own_[disk_rate] / 1e6, std::fmax(peers_[disk_rate], 0) / 1e6);
        }
    }

    void add_unknown() {
        if (flag_ == nullptr || !flag_->rests_on(Grounds::finished_tasks))
            return add(Cause::unknown_cause, "nothing that is measured accounts for its speed");
        add(Cause::unknown_cause,
            "its worker's tasks took {:.2g} times as long as others', and nothing that is measured "
            "says why",
            1 / flag_->speed());
    }

    // More CPU time alone may as well be the mark of a larger task.
    void find_slower_processor(const AttemptView* twin) {
        if (!computes()) return;
        const double work_per_cpu = ratio(im) / ratio(cpu_share);
        const bool by_tasks = flag_ != nullptr && flag_->rests_on(Grounds::finished_tasks);
        if (flag_ != nullptr && !by_tasks) {
            add(Cause::slower_processor, "the probe of its worker ran at {} of the usual speed",
                percent(flag_->speed()));
        } else if (work_per_cpu < 1 / notable) {
            add(Cause::slower_processor, "a second of CPU time got it {} as far as its peers",
                percent(work_per_cpu));
        } else if (twin != nullptr && twin->outcome == Outcome::succeeded &&
                   attempt_->cpu_seconds > notable * twin->cpu_seconds) {
            add(Cause::slower_processor, "it used {} of CPU time, where worker {} needed {}",
                format_duration(attempt_->cpu_seconds), number_of(twin->worker),
                format_duration(twin->cpu_seconds));
        } else if (by_tasks && ratio(cpu_share) > 1 / notable) {
            add(Cause::slower_processor,
                "it computed all the while, and its worker's tasks took {:.2g} times as long as "
                "others'",
                1 / flag_->speed());
        }
    }

    void find_more_work() {
        if (std::pow(ratio(size), all_peers_.power_of_size(attempt_->step)) > notable)
            return add(Cause::larger_task, "its size is {:.3g} times its peers'", ratio(size));
        if (ratio(points) > notable)
            return add(Cause::larger_task, "its total of progress is {:.3g} times its peers'",
                       ratio(points));
        if (!std::isnan(ratio(im)) && !std::isnan(ratio(points))) return;
        if (ratio(im) > 1 / notable && ratio(task_seconds) > notable)
            return add(Cause::larger_task, "it ran at its peers' speed, for {:.3g} times as long",
                       ratio(task_seconds));
        // Without progress, only its worker's other tasks tell.
        const Record record = records_[attempt_->worker];
        const bool only_waited = peers_[cpu_share] > cpu_bound && !(ratio(task_cpu) > notable);
        if (!straggler_.findings.empty() || only_waited ||
            attempt_->outcome != Outcome::succeeded || !(ratio(task_seconds) > notable) ||
            record.usual_ones == 0 || 2 * record.usual_ones < record.long_ones)
            return;
        add(Cause::larger_task,
            "it took {:.3g} times as long as its peers, and its worker did {} in the usual time",
            ratio(task_seconds), counted(record.usual_ones, "other task"));
    }

    const RunView& run_;
    Peers all_peers_;
    std::unordered_multimap<TaskNumber, const AttemptView*> later_attempts_;
    std::unordered_map<WorkerId, Record> records_;

    // Of the attempt that is being examined.
    const AttemptView* attempt_ = nullptr;
    const FlagSpan* flag_ = nullptr;  // by its worker's probes or finished tasks
    AttemptFigures own_{};
    AttemptFigures peers_{};
    Straggler straggler_;
};

}  // namespace

std::string_view name_of(Cause cause) {
    constexpr std::array names{"cpu_contention",   "throttling",  "memory_pressure",   "io_wait",
                               "slower_processor", "larger_task", "overloaded_master", "unknown"};
    return names.at(static_cast<std::size_t>(cause));
}

std::string_view words_for(Cause cause) {
    constexpr std::array words{
        "CPU contention",     "throttling",    "memory pressure",      "I/O wait",
        "a slower processor", "a larger task", "an overloaded master", "unknown"};
    return words.at(static_cast<std::size_t>(cause));
}

std::vector<Straggler> find_stragglers(const RunView& run) {
    Diagnoser diagnoser(run);
    std::vector<Straggler> stragglers;
    for (const AttemptView& attempt : run.attempts) {
        if (auto straggler = diagnoser.examine(attempt))
            stragglers.push_back(std::move(*straggler));
    }
    return stragglers;
}

std::map<Cause, std::uint64_t> count_causes(const std::vector<Straggler>& stragglers) {
    std::map<Cause, std::uint64_t> counts;
    for (const Straggler& straggler : stragglers) {
        for (const Finding& finding : straggler.findings) ++counts[finding.cause];
    }
    return counts;
}

std::string describe(const std::vector<Finding>& findings) {
    std::vector<std::string> parts;
    parts.reserve(findings.size());
    for (const Finding& finding : findings)
        parts.push_back(fmt::format("{} ({})", words_for(finding.cause), finding.evidence));
    return join(parts, " and ");
}

}  // namespace gruppetto
