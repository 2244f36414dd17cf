#include "record/publication.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/replace_file.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view note_header = "gruppetto-published 1";

// A digest of the names, sizes and times of all in a folder. Times count in whole seconds, which
// is what some file systems and copying tools keep.
std::uint64_t look_of(const fs::path& folder) {
    std::uint64_t sum = 1;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        std::string facts = entry.path().lexically_relative(folder);
        if (!entry.is_symlink() && entry.is_regular_file()) {
            const auto time = std::chrono::floor<std::chrono::seconds>(entry.last_write_time());
            facts += fmt::format("/{}/{}", entry.file_size(), time.time_since_epoch().count());
        }
        sum += hash_bytes(facts);
    }
    return sum;
}

void link_or_copy(const fs::path& from, const fs::path& to) {
    fs::create_directory(to);
    for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
        const fs::path copy = to / entry.path().filename();
        std::error_code cannot_link;
        if (entry.is_symlink()) {
            fs::copy_symlink(entry, copy);
        } else if (entry.is_directory()) {
            link_or_copy(entry, copy);
        } else if (fs::create_hard_link(entry, copy, cannot_link);
                   cannot_link && entry.is_regular_file()) {
            fs::copy_file(entry, copy);
            fs::last_write_time(copy, entry.last_write_time());
            if (fsync(open_file(copy, O_RDONLY).get()) != 0 && errno != EINVAL)
                throw_errno("cannot write " + copy.string());
        }
    }
    fs::permissions(to, fs::status(from).permissions() | fs::perms::owner_all);
}

}  // namespace

Publication::Publication(const RunFolder& run, std::string_view key, fs::path target)
    : note_(run.published() / fmt::format("{:016x}", hash_bytes(key))),
      target_(std::move(target)) {}

fs::path Publication::beside_target(std::string_view ending) const {
    return target_.parent_path() /
           fmt::format(".gruppetto-{:016x}.{}", hash_bytes(target_.filename().string()), ending);
}

Publication::Note Publication::read_note() const {
    const std::string text = try_read_file(note_).value_or("");
    const auto lines = split(text, '\n');
    if (lines.size() < 4 || lines[0] != note_header) return {};
    const auto number = [&](std::size_t line) { return parse_count(lines[line]).value_or(0); };
    return {number(1), number(2), number(3)};
}

void Publication::write_note(const Note& note) const {
    fs::create_directory(note_.parent_path());
    replace_file(
        note_, note_.string() + ".part",
        {fmt::format("{}\n{}\n{}\n{}\n", note_header, note.version, note.look, note.earlier_look)});
}

bool Publication::is_blocked() const {
    return is_blocked(read_note());
}

bool Publication::is_blocked(const Note& note) const {
    const fs::file_status status = fs::symlink_status(target_);
    if (!fs::exists(status)) return false;
    if (!fs::is_directory(status)) return true;
    if (fs::is_empty(target_)) return false;
    if (note.look == 0) return true;
    const std::uint64_t look = look_of(target_);
    return look != note.look && look != note.earlier_look;
}

void Publication::publish(const fs::path& result, std::uint64_t version) const try {
    const fs::path part = beside_target("part");
    const fs::path old = beside_target("old");
    const Note note = read_note();
    const bool is_copied = note.version == version;
    if (is_copied && !fs::exists(part)) return void(fs::remove_all(old));
    if (is_blocked(note)) throw std::runtime_error(describe_blocked(target_));
    if (!is_copied) {
        fs::create_directories(target_.parent_path());
        fs::remove_all(part);
        link_or_copy(result, part);
        write_note({version, look_of(part), fs::exists(target_) ? look_of(target_) : 0});
    }
    fs::remove_all(old);
    if (fs::exists(target_) && !fs::is_empty(target_)) fs::rename(target_, old);
    fs::rename(part, target_);  // which fails if another folder has come there meanwhile
    fs::remove_all(old);
} catch (const std::system_error& error) {
    std::error_code ignored;
    if (read_note().version != version) fs::remove_all(beside_target("part"), ignored);
    throw std::runtime_error(fmt::format("cannot write {}: {}", printable(target_.string(), 4096),
                                         error.code().message()));
}

std::string describe_blocked(const fs::path& target) {
    return fmt::format(
        "{} holds something that this run has not put there, and is never replaced; move it away",
        printable(target.string(), 4096));
}

}  // namespace gruppetto
