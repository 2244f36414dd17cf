#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/lines.hpp"
#include "base/text.hpp"
#include "record/run_folder.hpp"
#include "sim/workload.hpp"

namespace gruppetto::sim {

namespace {

bool has_attributes(const TextFile& file) {
    if (file.text.find("#:") == std::string::npos) return false;
    for (Lines lines(file); const auto line = lines.next_with_content();) {
        if (!trim(line->text).starts_with('#') && !split_attributes(line->text).attributes.empty())
            return true;
    }
    return false;
}

}  // namespace

std::vector<Job> load_jobs(const std::filesystem::path& path, const std::string& comment,
                           const std::function<TaskList(TextFile&&)>& parse_tasks) {
    std::error_code ignored;
    if (is_directory(path, ignored)) {
        if (exists(RunFolder(path).journal(), ignored)) return {read_past_run(path)};
        if (exists(path / "tasks.csv", ignored)) return load_jobs(path / "tasks.csv", comment);
        throw UsageError(
            fmt::format("{} holds neither a run nor a tasks.csv", printable(path.string())));
    }
    TextFile source = read_text_file(path, comment);
    if (parse_tasks && has_attributes(source))
        return {job_of_task_file(parse_tasks(std::move(source)))};
    if (is_sacct_output(source)) return read_sacct(source);
    const std::filesystem::path beside = path.parent_path() / "samples.csv";
    if (path.filename() != "tasks.csv" || !exists(beside, ignored)) return read_trace(source);
    const TextFile samples = read_text_file(beside, comment);
    return read_trace(source, &samples);
}

}  // namespace gruppetto::sim
