#include "allocations.hpp"

#include <set>

#include "base/clock.hpp"
#include "base/program.hpp"
#include "base/text.hpp"
#include "submitted_job.hpp"

namespace gruppetto {

const std::vector<AllocationLine>& Allocations::of(const RunFolder& folder,
                                                   const std::vector<std::string>& at_work) {
    constexpr Seconds period = 15;
    if (std::exchange(at_work_, at_work) == at_work && steady_now() < asked_at_ + period)
        return lines_;
    asked_at_ = steady_now();
    lines_.clear();
    std::set<std::string> ids(at_work.begin(), at_work.end());
    std::vector<std::string> command{"squeue", "--noheader", "--format=%A|%T|%D|%L|%r"};
    for (const SubmittedJob& job : SubmittedJob::all_of(folder)) {
        ids.insert(job.id);
        if (!job.cluster.empty() && command.size() == 3)
            command.push_back("--clusters=" + job.cluster);
    }
    if (ids.empty() || find_program("squeue", current_environment()).empty()) return lines_;
    command.push_back("--jobs=" + join({ids.begin(), ids.end()}, ","));
    const ProgramAnswer answer = ask_program(command);
    for (const std::string_view line : split(answer.out, '\n')) {
        const auto cells = split(trim(line), '|');
        if (cells.size() < 5) continue;
        lines_.push_back({std::string(cells[0]), std::string(cells[1]), std::string(cells[2]),
                          std::string(cells[3]), std::string(cells[4])});
    }
    return lines_;
}

}  // namespace gruppetto
