#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "record/run_folder.hpp"
#include "sim/workload.hpp"

namespace gruppetto::sim {

std::vector<Job> load_jobs(const std::filesystem::path& path) {
    std::error_code ignored;
    if (is_directory(path, ignored)) {
        if (exists(RunFolder(path).journal(), ignored)) return {read_past_run(path)};
        if (exists(path / "tasks.csv", ignored)) return load_jobs(path / "tasks.csv");
        throw UsageError(
            fmt::format("{} holds neither a run nor a tasks.csv", printable(path.string())));
    }
    const Source source = read_source(path);
    if (is_sacct_output(source)) return read_sacct(source);
    const std::filesystem::path beside = path.parent_path() / "samples.csv";
    if (path.filename() != "tasks.csv" || !exists(beside, ignored)) return read_trace(source);
    const Source samples = read_source(beside);
    return read_trace(source, &samples);
}

}  // namespace gruppetto::sim
