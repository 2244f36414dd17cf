#include "record/run_writer.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "record/journal_lock.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

// A master that was just told to stop, or a `report`, lets go within this time.
constexpr Seconds patience_for_lock = 3;

fs::path make_dated_folder() {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    std::array<char, 32> stamp{};
    std::strftime(stamp.data(), stamp.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
    const std::string base = fmt::format("gruppetto-runs/{}", stamp.data());
    fs::path path = base;
    for (int twin = 2; !fs::create_directories(path); ++twin)
        path = fmt::format("{}-{}", base, twin);
    return path;
}

void truncate_to(const Fd& file, std::uint64_t size) {
    if (ftruncate(file.get(), static_cast<off_t>(size)) != 0)
        throw_errno("cannot truncate the journal");
}

WritableRun open_folder(const fs::path& path, IfOccupied if_occupied,
                        const std::function<void(const History&)>& accept) {
    const std::string name = printable(path.string(), 4096);
    fs::create_directories(path);
    WritableRun run{RunFolder(fs::canonical(path)), name, {}, {}, {}};
    const RunFolder& folder = run.folder;
    // --overwrite removes results/ and more, so the folder must be ours alone.
    if (!fs::is_empty(path) && !fs::exists(folder.journal())) {
        throw UsageError(fmt::format(
            "--out {} is not empty and holds no run; name a new or empty folder", name));
    }
    run.journal = open_file(folder.journal(), O_RDWR | O_CREAT | O_APPEND);
    if (!lock_journal(run.journal, folder.journal(), patience_for_lock)) {
        throw UsageError(fmt::format("--out {} is in use by another master", name));
    }
    if (file_size(run.journal.get()) > 0 && if_occupied == IfOccupied::refuse) {
        throw UsageError(
            fmt::format("--out {} already holds a run; add --resume to continue it or --overwrite "
                        "to replace it",
                        name));
    }
    run.past = std::make_unique<StoredRun>(folder);
    if (if_occupied == IfOccupied::overwrite) {
        // The journal first: cut short after this, the folder is a new run with litter in it.
        run.past.reset();
        truncate_to(run.journal, 0);
        run.past = std::make_unique<StoredRun>(folder);
    }
    const History& history = run.past->history();
    accept(history);

    if (history.sound_end() == 0) folder.clear();
    for (const std::string& complaint : history.complaints()) say(complaint);
    fs::remove(folder.record());
    run.past->roll_forward();
    truncate_to(run.journal, history.sound_end());
    if (history.sound_end() == 0) write_all(run.journal.get(), journal_header(), "the journal");
    run.past = std::make_unique<StoredRun>(folder);  // the old mapping reaches past the new end
    fs::create_directory(folder.attempts());
    run.output = open_file(folder.output(), O_RDWR | O_CREAT | O_APPEND);
    fsync(open_file(path, O_RDONLY).get());
    return run;
}

}  // namespace

WritableRun open_for_writing(const fs::path& path, IfOccupied if_occupied,
                             const std::function<void(const History&)>& accept) {
    try {
        return open_folder(path.empty() ? make_dated_folder() : path, if_occupied, accept);
    } catch (const std::system_error& error) {
        throw UsageError(
            fmt::format("cannot write the run to {}: {}; choose a folder with --out",
                        path.empty() ? "gruppetto-runs/" : printable(path.string(), 4096),
                        error.code().message()));
    }
}

}  // namespace gruppetto
