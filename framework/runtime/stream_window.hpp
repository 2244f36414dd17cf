// How many tasks of a stream may be on their way between its reader and its consumer. Enough keep
// the workers busy and give the policy a queue. More would only take memory, and would run tasks
// that a range which ends on some result never meant to give.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "base/seconds.hpp"

namespace gruppetto {

class StreamWindow {
public:
    // `result_bytes` is unknown unless all results have one size.
    StreamWindow(Seconds now, double result_bytes)
        : result_bytes_(result_bytes), older_{now}, newer_{now} {}

    void note_inputs(std::uint64_t count, std::size_t bytes) {
        input_bytes_ = static_cast<double>(bytes) / static_cast<double>(count);
    }

    void note_results(Seconds now, std::uint64_t count, std::size_t bytes) {
        constexpr Seconds memory = 1;
        // It follows growing results at once, and shrinking ones with care.
        const double each = static_cast<double>(bytes) / static_cast<double>(count);
        result_bytes_ = std::fmax(each, (3 * result_bytes_ + each) / 4);
        if (now > newer_.time + memory) older_ = std::exchange(newer_, {now, results_});
        results_ += count;
        rate_ = static_cast<double>(results_ - older_.results) / std::max(now - older_.time, 1e-3);
    }

    // How many more to start now. It waits until that is worth a call, unless workers would idle.
    std::uint64_t room(std::uint64_t on_their_way, std::uint64_t workers) const {
        const std::uint64_t size = size_for(std::max<std::uint64_t>(workers, 1));
        const std::uint64_t room = size - std::min(size, on_their_way);
        return room >= size / 4 || on_their_way < 2 * workers ? room : 0;
    }

private:
    struct Mark {
        Seconds time = 0;
        std::uint64_t results = 0;
    };

    std::uint64_t size_for(std::uint64_t workers) const {
        constexpr double tasks_per_worker = 8;
        constexpr Seconds ahead = 0.5;
        constexpr double bytes = 8U << 20U;
        constexpr double bytes_per_worker = 128U << 10U;
        if (std::isnan(result_bytes_)) return workers + 1;
        const auto many = static_cast<double>(workers);
        const double wanted = std::max(tasks_per_worker * many, rate_ * ahead);
        const double fitting = (bytes + many * bytes_per_worker) / (input_bytes_ + result_bytes_);
        return std::max(workers + 1, static_cast<std::uint64_t>(std::min(wanted, fitting)));
    }

    double input_bytes_ = 0;  // of one task
    double result_bytes_;
    double rate_ = 0;
    std::uint64_t results_ = 0;
    Mark older_;
    Mark newer_;
};

}  // namespace gruppetto
