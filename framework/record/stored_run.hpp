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
    // Whether read() would succeed.
    bool has(const OutputExtent& extent) const;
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

    // Moves the folders of the attempts that the journal has settled, as their master would.
    void roll_forward() const;
    // The same, and removes what other attempts have left. Only for the holder of the run's claim.
    void tidy() const;

private:
    std::set<std::filesystem::path> prune_checkpoints() const;

    RunFolder folder_;
    MappedFile journal_;
    OutputFile output_;
    History history_;
};

}  // namespace gruppetto
