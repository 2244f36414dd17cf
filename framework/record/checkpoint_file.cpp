#include "record/checkpoint_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/replace_file.hpp"
#include "base/text.hpp"
#include "record/stored_fields.hpp"

namespace gruppetto {
namespace {

// The state follows these, as a text. It is too large to be copied with them.
void fields_before_state(auto& field, auto& checkpoint) {
    field.f64(checkpoint.points);
    field.f64(checkpoint.cost);
    field.flag(checkpoint.has_folder);
    field.part(checkpoint.folder);
    field.parts(checkpoint.output);
}

Bytes checkpoint_header(std::uint64_t checksum) {
    constexpr std::uint32_t version = 1;
    Bytes header = "GRUPPCKP";
    Encoder{header}(version, checksum);
    return header;
}

std::filesystem::path checkpoint_path(const RunFolder& run, TaskNumber task) {
    return run.checkpoints() / std::to_string(task);
}

std::optional<StoredCheckpoint> open_checkpoint(const RunFolder& run, TaskNumber task,
                                                bool checks) {
    try {
        const auto file = std::make_shared<const MappedFile>(checkpoint_path(run, task));
        const std::string_view bytes = file->bytes();
        const std::string_view content =
            bytes.substr(std::min(bytes.size(), checkpoint_header(0).size()));
        if (checks && !bytes.starts_with(checkpoint_header(hash_bytes(content))))
            return std::nullopt;
        StoredCheckpoint checkpoint;
        FieldReader reader(content, Layout::version_1);
        fields_before_state(reader, checkpoint);
        reader.text(checkpoint.state);
        checkpoint.owner = file;
        return checkpoint;
    } catch (const std::runtime_error&) {
        return std::nullopt;
    }
}

}  // namespace

void write_checkpoint(const RunFolder& run, TaskNumber task, const StoredCheckpoint& checkpoint) {
    std::filesystem::create_directory(run.checkpoints());
    const std::filesystem::path temporary = run.attempts() / fmt::format("checkpoint-{}", task);
    Bytes head;
    FieldWriter writer(head, Layout::version_1);
    fields_before_state(writer, checkpoint);
    writer.length(checkpoint.state.size());
    const Bytes header =
        checkpoint_header(hash_joined(std::array<std::string_view, 2>{head, checkpoint.state}));
    replace_file(checkpoint_path(run, task), temporary, {header + head, checkpoint.state});
}

void remove_checkpoint(const RunFolder& run, TaskNumber task) {
    unlink(checkpoint_path(run, task).c_str());
}

std::optional<StoredCheckpoint> read_checkpoint(const RunFolder& run, TaskNumber task,
                                                std::uint64_t output_size) {
    auto checkpoint = open_checkpoint(run, task, true);
    const auto is_stored = [&](const OutputExtent& extent) {
        return extent.offset + extent.size <= output_size;
    };
    if (checkpoint && std::all_of(checkpoint->output.begin(), checkpoint->output.end(), is_stored))
        return checkpoint;
    say(fmt::format("the checkpoint of task {} is damaged, so the task starts again", task));
    return std::nullopt;
}

std::optional<StoredCheckpoint> map_checkpoint(const RunFolder& run, TaskNumber task) {
    return open_checkpoint(run, task, false);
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
