// What one recorded job can teach: its labels, which come from its end, and what was seen before.
#pragma once

#include <optional>

#include "learning/pareto.hpp"
#include "learning/training/recorded_job.hpp"

namespace gruppetto::learning {

struct Label {
    bool straggler = false;
    Seconds normal = 0;  // its size times the job's median time for a unit of size
    Seconds fence = 0;   // the duration beyond which it is one
};

struct Sighting {
    Features features;
    bool straggler = false;
    std::uint32_t host = 0;
};

struct Lesson {
    // A straggler takes over 1.3 times its normal duration, or is among the `slowest` share.
    // `recorded` must outlive the lesson.
    Lesson(const RecordedJob& recorded, std::optional<double> slowest);

    const RecordedJob* job;
    std::vector<std::optional<Label>> labels;  // by attempt
    std::size_t labelled = 0;
    std::size_t stragglers = 0;
    Pareto pareto;
    std::vector<Sighting> while_running;  // a sample
    std::vector<Sighting> at_launch;
    std::vector<JobSummary> summaries;  // of each look
};

using Lessons = std::vector<const Lesson*>;

}  // namespace gruppetto::learning
