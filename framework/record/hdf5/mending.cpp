#include "record/hdf5/mending.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "base/replace_file.hpp"
#include "base/text.hpp"
#include "probes/host.hpp"
#include "record/hdf5/hdf5_record.hpp"
#include "record/run_claim.hpp"

namespace gruppetto {

namespace fs = std::filesystem;

namespace {

void rebuild(const StoredRun& run, const fs::path& record) {
    for (const std::string& loss : write_hdf5_record(RunFigures(run.history()), record)) say(loss);
}

// Both return null where there is nothing to do.
std::unique_ptr<StoredRun> mend_after_its_end(const RunFolder& folder) {
    // A master removes run.h5 as it starts. As it ends, it removes its snapshot and writes run.h5.
    if (fs::exists(folder.record()) && !fs::exists(folder.snapshot())) return nullptr;
    const auto claim = RunClaim::take(folder, 0, Tenure::brief);
    if (!claim) return nullptr;
    auto run = std::make_unique<StoredRun>(folder);
    run->tidy();
    rebuild(*run, folder.record());
    return run;
}

std::unique_ptr<StoredRun> mend_in_silence(const RunFolder& folder) {
    if (fs::exists(folder.record()) &&
        fs::last_write_time(folder.record()) > fs::last_write_time(folder.journal()))
        return nullptr;
    auto run = std::make_unique<StoredRun>(folder);
    run->roll_forward();
    // Without a claim, others may be doing the same.
    const fs::path own = fmt::format("{}.{}.{}", folder.record().string(), host_name(), getpid());
    replace_file_by(folder.record(), own, [&] { rebuild(*run, own); });
    return run;
}

}  // namespace

std::unique_ptr<StoredRun> open_and_mend(const fs::path& path) {
    const RunFolder folder(path.filename() == "run.h5" ? path.parent_path() : path);
    const WriterState writer = writer_of(folder);
    std::unique_ptr<StoredRun> run;
    try {
        const bool writable = access(folder.journal().c_str(), W_OK) == 0;
        if (writable && writer == WriterState::none) run = mend_after_its_end(folder);
        if (writable && writer == WriterState::silent) run = mend_in_silence(folder);
    } catch (const UsageError&) {
        throw;
    } catch (const std::exception& error) {
        say(fmt::format("cannot rebuild {}: {}", printable(folder.record().string(), 4096),
                        printable(error.what(), 4096)));
    }
    if (!run) run = std::make_unique<StoredRun>(folder);
    if (writer > WriterState::silent) {
        say(writer == WriterState::stopped ? "this run is paused, and may go on"
                                           : "this run is still going");
        return run;
    }
    for (const std::string& complaint : run->history().complaints()) say(complaint);
    return run;
}

}  // namespace gruppetto
