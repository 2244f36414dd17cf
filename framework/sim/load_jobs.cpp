#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "record/run_folder.hpp"
#include "sim/workload.hpp"

namespace gruppetto::sim {

std::vector<Job> load_jobs(const std::filesystem::path& path, const std::string& comment) {
    std::error_code ignored;
    if (is_directory(path, ignored)) {
        if (exists(RunFolder(path).journal(), ignored)) return {read_past_run(path)};
        if (exists(path / "tasks.csv", ignored)) return load_jobs(path / "tasks.csv", comment);
        throw UsageError(
            fmt::format("{} holds neither a run nor a tasks.csv", printable(path.string())));
    }
    const TextFile source = read_text_file(path, comment);
    if (is_sacct_output(source)) return read_sacct(source);
    const std::filesystem::path beside = path.parent_path() / "samples.csv";
    if (path.filename() != "tasks.csv" || !exists(beside, ignored)) return read_trace(source);
    const TextFile samples = read_text_file(beside, comment);
    return read_trace(source, &samples);
}

}  // namespace gruppetto::sim
