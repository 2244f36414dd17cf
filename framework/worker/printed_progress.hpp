// --progress-regex: progress from what an unchanged program prints.
#pragma once

#include <array>

#include "base/pattern.hpp"
#include "core/worker_core.hpp"
#include "wire/protocol.hpp"

namespace gruppetto {

class PrintedProgress {
public:
    // Throws UsageError.
    explicit PrintedProgress(std::string_view expression);

    void begin() { task_ = 0; }
    void read(const Output& output, Seconds now);
    // Unless the task reports by itself.
    void add_to(Observation& seen, TaskNumber task) const;

private:
    bool read_line(std::string_view line, Seconds now);

    Pattern pattern_;
    TaskNumber task_ = 0;
    std::array<std::string, 2> open_lines_;  // of each stream
    double done_ = 0;
    double total_ = 0;
    Seconds moved_at_ = 0;
};

}  // namespace gruppetto
