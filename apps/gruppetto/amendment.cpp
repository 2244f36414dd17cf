#include "amendment.hpp"

#include <fmt/core.h>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/hints.hpp"
#include "base/text.hpp"
#include "record/hdf5/mending.hpp"
#include "submitted_job.hpp"

namespace gruppetto {

void amend_run(const std::filesystem::path& path, const std::function<void(const History&)>& check,
               const std::function<void(const WritableRun&, JournalWriter&)>& change) {
    const RunFolder folder(path);
    if (const auto job = live_job_of(folder)) {
        throw UsageError(
            fmt::format("{} has job {} queued or running; `gruppetto wait {}` waits for its end",
                        printable(path.string(), 4096), *job, path_as_typed(path.string())));
    }
    const bool had_record = std::filesystem::exists(folder.record());
    {
        // Another `add` lets go in a moment, and a master does not.
        const auto refuse_if_live = [&] {
            if (!std::filesystem::exists(folder.snapshot())) return sleep_for(0.01);
            throw UsageError(fmt::format("{} is live; `gruppetto wait {}` waits for its end",
                                         printable(path.string(), 4096),
                                         path_as_typed(path.string())));
        };
        const WritableRun run = open_for_writing(
            path, [](const History&) { return IfOccupied::resume; }, check, refuse_if_live);
        JournalWriter journal(run);
        change(run, journal);
        journal.close();
        if (const auto failure = journal.failure()) throw std::runtime_error(*failure);
    }
    if (had_record) open_and_mend(path);
}

}  // namespace gruppetto
