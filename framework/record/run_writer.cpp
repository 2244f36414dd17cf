#include "record/run_writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "base/errors.hpp"
#include "base/hints.hpp"
#include "base/text.hpp"
#include "record/request_box.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

// A master that was just told to stop, or a `report`, lets go within this time.
constexpr Seconds patience_for_claim = 3;

fs::path make_dated_folder() {
    fs::path path = dated_folder_name();
    while (!fs::create_directories(path)) path = dated_folder_name();
    return path;
}

void truncate_to(const Fd& file, std::uint64_t size) {
    if (ftruncate(file.get(), static_cast<off_t>(size)) != 0)
        throw_errno("cannot truncate the journal");
}

// This is all that upgrades a journal of version 1. Its records are read under either header, and
// under a torn one. The new header reaches the disk before any new record, which Gruppetto 0.1
// would otherwise take for damage and cut off.
void write_header(const RunFolder& folder) {
    const Fd journal = open_file(folder.journal(), O_RDWR);
    const Bytes header = journal_header();
    const Bytes before = read_at(journal.get(), 0, header.size());
    if (before == header) return;
    write_all(journal.get(), header, "the journal");
    if (!before.empty() && fdatasync(journal.get()) != 0 && errno != EINVAL)
        throw_errno("cannot upgrade the journal");
}

WritableRun open_folder(const fs::path& path,
                        const std::function<IfOccupied(const History&)>& if_occupied,
                        const std::function<void(const History&)>& accept,
                        const std::function<void()>& stand_by, Tenure tenure) {
    const std::string name = printable(path.string(), 4096);
    fs::create_directories(path);
    WritableRun run{RunFolder(fs::canonical(path)), path, {}, {}, {}, {}};
    const RunFolder& folder = run.folder;
    refuse_foreign_folder(path);
    run.journal = open_file(folder.journal(), O_RDWR | O_CREAT | O_APPEND);
    run.claim = RunClaim::take(folder, stand_by ? 0 : patience_for_claim, tenure);
    for (; !run.claim && stand_by; run.claim = RunClaim::take(folder, 0, tenure)) stand_by();
    if (!run.claim) {
        const bool stopped = writer_of(folder) == WriterState::stopped;
        throw UsageError(fmt::format("--out {} is in use by another master{}", name,
                                     stopped ? ", which is stopped; continue it or end it" : ""));
    }
    run.past = std::make_unique<StoredRun>(folder);
    const IfOccupied choice = if_occupied(run.past->history());
    if (file_size(run.journal.get()) > 0 && choice == IfOccupied::refuse)
        refuse_occupied_folder(path);
    if (choice == IfOccupied::overwrite) {
        // The journal first: cut short after this, the folder is a new run with litter in it.
        run.past.reset();
        truncate_to(run.journal, 0);
        tidy_requests(folder, true);
        run.past = std::make_unique<StoredRun>(folder);
    }
    const History& history = run.past->history();
    accept(history);

    if (history.sound_end() == 0) folder.clear();
    for (const std::string& complaint : history.complaints()) say(complaint);
    fs::remove(folder.record());

    run.past->tidy();
    truncate_to(run.journal, history.sound_end());
    write_header(folder);
    fs::create_directory(folder.attempts());
    run.output = open_file(folder.output(), O_RDWR | O_CREAT | O_APPEND);
    fsync(open_file(path, O_RDONLY).get());
    return run;
}

}  // namespace

fs::path dated_folder_name() {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    std::array<char, 32> stamp{};
    std::strftime(stamp.data(), stamp.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
    const std::string base = fmt::format("gruppetto-runs/{}", stamp.data());
    fs::path path = base;
    for (int twin = 2; fs::exists(fs::symlink_status(path)); ++twin)
        path = fmt::format("{}-{}", base, twin);
    return path;
}

void refuse_foreign_folder(const fs::path& path) {
    const RunFolder folder(path);
    if (!fs::exists(path) || fs::exists(folder.journal())) return;
    for (const auto& entry : fs::directory_iterator(path)) {
        const fs::path& file = entry.path();
        const bool from_submit = file == folder.batch_script() || file == folder.batch_log() ||
                                 file == folder.job_id() || file == folder.task_file() ||
                                 file == folder.job_notes() || file == folder.job_options() ||
                                 file == folder.job_tasks();
        // Another job of a campaign may have begun the run meanwhile.
        if (fs::exists(folder.journal())) return;
        if (from_submit && fs::exists(folder.batch_log())) continue;
        throw UsageError(fmt::format("{} is not empty and holds no run; name a new or empty folder",
                                     printable(path.string(), 4096)));
    }
}

void refuse_occupied_folder(const fs::path& path) {
    throw UsageError(fmt::format(
        "--out {} already holds a run; add --resume{} to continue it or --overwrite to replace it",
        printable(path.string(), 4096), where_options_go()));
}

WritableRun open_for_writing(const fs::path& path,
                             const std::function<IfOccupied(const History&)>& if_occupied,
                             const std::function<void(const History&)>& accept,
                             const std::function<void()>& stand_by, Tenure tenure) {
    try {
        return open_folder(path.empty() ? make_dated_folder() : path, if_occupied, accept, stand_by,
                           tenure);
    } catch (const std::system_error& error) {
        throw UsageError(
            fmt::format("cannot write the run to {}: {}; choose a folder with --out{}",
                        path.empty() ? "gruppetto-runs/" : printable(path.string(), 4096),
                        error.code().message(), where_options_go()));
    }
}

}  // namespace gruppetto
