#include "master/jobs/publish_paths.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto {

Publication publication_of(const Attributes& attributes, const RunFolder& run,
                           const std::filesystem::path& workdir) {
    return {run, publish_path_of(attributes, "").string(), publish_path_of(attributes, workdir)};
}

void check_publish_path(const NumberedJob& job, Position position, const RunFolder& run,
                        const std::filesystem::path& workdir) {
    if (!job.table()->uses(Key::publish)) return;
    const Attributes attributes = job.table()->attributes_of(position);
    if (!attributes.has(Key::publish)) return;
    const std::filesystem::path target = publish_path_of(attributes, workdir);
    const bool touches_run = (run.path() / "").string().starts_with((target / "").string()) ||
                             target.string().starts_with((run.path() / "").string());
    std::string complaint =
        touches_run ? "it would publish inside or in place of the run's own folder" : "";
    try {
        if (!touches_run && publication_of(attributes, run, workdir).is_blocked())
            complaint = describe_blocked(target);
    } catch (const std::system_error& error) {
        complaint = fmt::format("cannot publish to {}: {}", printable(target.string(), 4096),
                                error.code().message());
    }
    if (!complaint.empty())
        throw UsageError(fmt::format("{}: {}", job.place_of(position), complaint));
}

}  // namespace gruppetto
