#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "learning/training/recorded_job.hpp"
#include "record/stored_run.hpp"

namespace gruppetto::learning {
namespace {

std::vector<RecordedJob> jobs_of_run(const std::filesystem::path& folder) {
    const StoredRun run{RunFolder(folder)};
    for (const std::string& complaint : run.history().complaints()) say(complaint);
    JobRecorder recorder(folder.string());
    const Overloaded take{
        [](const auto& /*other*/) {},
        [&](const SessionStarted& /*started*/) { recorder.end_job(); },
        [&](const WorkerEnrolled& enrolled) { recorder.enrol(enrolled.worker, enrolled.host); },
        [&](const TasksAdded& added) {
            recorder.add_tasks(static_cast<double>(added.tasks().count));
        },
        [&](const TasksRequeued& requeued) {
            for (const TaskRange& range : requeued.ranges)
                recorder.add_tasks(static_cast<double>(range.count));
        },
        [&](const TaskSizes& declared) {
            TaskNumber task = declared.first;
            for (const double size : declared.sizes) recorder.declare_size(task++, size);
        },
        [&](const Sample& sample) { recorder.sample_recorded(sample); },
        [&](const AttemptEnded& ended) { recorder.attempt_recorded(ended.attempt); }};
    run.history().replay([&](const Entry& entry) { std::visit(take, entry); });
    return recorder.take_jobs();
}

}  // namespace

std::vector<RecordedJob> read_recorded_jobs(const std::filesystem::path& path,
                                            const std::string& comment) {
    std::error_code ignored;
    if (is_directory(path, ignored)) {
        if (exists(RunFolder(path).journal(), ignored)) return jobs_of_run(path);
        if (exists(path / "tasks.csv", ignored))
            return read_recorded_jobs(path / "tasks.csv", comment);
        throw UsageError(
            fmt::format("{} holds neither a run nor a tasks.csv", printable(path.string())));
    }
    const TextFile tasks = read_text_file(path, comment);
    const std::filesystem::path beside = path.parent_path() / "samples.csv";
    if (path.filename() != "tasks.csv" || !exists(beside, ignored))
        return read_traced_jobs(tasks, nullptr);
    const TextFile samples = read_text_file(beside, comment);
    return read_traced_jobs(tasks, &samples);
}

}  // namespace gruppetto::learning
