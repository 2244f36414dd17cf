#include "record/checkpoint_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

Bytes checkpoint_header(std::string_view content) {
    constexpr std::uint32_t version = 1;
    Bytes header = "GRUPPCKP";
    Encoder{header}(version, hash_bytes(content));
    return header;
}

std::filesystem::path checkpoint_path(const RunFolder& run, TaskNumber task) {
    return run.checkpoints() / std::to_string(task);
}

}  // namespace

void write_checkpoint(const RunFolder& run, TaskNumber task, const StoredCheckpoint& checkpoint) {
    std::filesystem::create_directory(run.checkpoints());
    const std::filesystem::path temporary = run.attempts() / "checkpoint";
    const Bytes content = encode(checkpoint);
    const Fd file = open_file(temporary, O_WRONLY | O_CREAT | O_TRUNC);
    write_all(file.get(), checkpoint_header(content), temporary);
    write_all(file.get(), content, temporary);
    std::filesystem::rename(temporary, checkpoint_path(run, task));
}

void remove_checkpoint(const RunFolder& run, TaskNumber task) {
    unlink(checkpoint_path(run, task).c_str());
}

std::optional<StoredCheckpoint> read_checkpoint(const RunFolder& run, TaskNumber task,
                                                std::uint64_t output_size) {
    const std::string file = try_read_file(checkpoint_path(run, task)).value_or("");
    const std::string_view content =
        std::string_view(file).substr(std::min(file.size(), checkpoint_header("").size()));
    if (file.starts_with(checkpoint_header(content))) {
        auto checkpoint = decode<StoredCheckpoint>(content);
        const auto is_stored = [&](const OutputExtent& extent) {
            return extent.offset + extent.size <= output_size;
        };
        if (std::all_of(checkpoint.output.begin(), checkpoint.output.end(), is_stored))
            return checkpoint;
    }
    say(fmt::format("the checkpoint of task {} is damaged, so the task starts again", task));
    return std::nullopt;
}

std::vector<TaskNumber> tasks_with_checkpoints(const RunFolder& run) {
    std::vector<TaskNumber> tasks;
    std::error_code absent;
    for (const auto& file : std::filesystem::directory_iterator(run.checkpoints(), absent)) {
        if (const auto task = parse_count(file.path().filename().string())) tasks.push_back(*task);
    }
    return tasks;
}

}  // namespace gruppetto
