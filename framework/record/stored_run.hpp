// A run's files, opened for reading.
#pragma once

#include <map>
#include <set>
#include <span>

#include "base/file.hpp"
#include "record/history.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {

class OutputFile {
public:
    explicit OutputFile(const RunFolder& folder);

    std::uint64_t size() const { return file_ ? file_size(file_.get()) : 0; }
    // Throws if the bytes are not those that were stored.
    std::string read(const OutputExtent& extent) const;
    // The last lines of standard error among these extents, made safe to show.
    std::vector<std::string> error_lines(std::span<const OutputExtent> extents) const;

private:
    std::string name_;
    Fd file_;
};

class StoredRun {
public:
    // Throws UsageError if the folder holds no run that this version can read.
    explicit StoredRun(const RunFolder& folder);

    const RunFolder& folder() const { return folder_; }
    const History& history() const { return history_; }
    const OutputFile& output() const { return output_; }

    // The entry behind each task that stands as failed.
    std::map<TaskNumber, AttemptEnded> failures() const;
    // Makes the tasks' folders agree with the journal, which a crash may have cut short. Only for
    // the holder of the journal's lock.
    void roll_forward() const;

private:
    std::set<std::filesystem::path> prune_checkpoints() const;

    RunFolder folder_;
    MappedFile journal_;
    OutputFile output_;
    History history_;
};

// For a command that reads a run: reports damage, and unless a master is at work or the folder is
// read-only, finishes what a killed one left undone and rebuilds run.h5.
std::unique_ptr<StoredRun> open_and_mend(const std::filesystem::path& path);

}  // namespace gruppetto
