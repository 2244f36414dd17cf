#pragma once

#include "master/jobs/numbered_job.hpp"
#include "record/publication.hpp"

namespace gruppetto {

Publication publication_of(const Attributes& attributes, const RunFolder& run,
                           const std::filesystem::path& workdir);
// Throws UsageError if the task could not publish its folder. `run` is absolute.
void check_publish_path(const NumberedJob& job, Position position, const RunFolder& run,
                        const std::filesystem::path& workdir);

}  // namespace gruppetto
