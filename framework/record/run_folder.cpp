#include "record/run_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "tasks/attributes.hpp"

namespace gruppetto {

namespace fs = std::filesystem;

namespace {

std::string folder_name(TaskNumber task, std::string_view name) {
    return name.empty() ? std::to_string(task) : folder_name_of(name);
}

}  // namespace

// Opening it makes NFS ask its server.
std::uint64_t RunFolder::output_size() const {
    const Fd file(open(output().c_str(), O_RDONLY | O_CLOEXEC));
    return file ? file_size(file.get()) : 0;
}

fs::path RunFolder::result_of(TaskNumber task, std::string_view name) const {
    return results() / folder_name(task, name);
}

fs::path RunFolder::restart_reserve(TaskNumber task) const {
    return restarts() / fmt::format("{}.kept", task);
}

fs::path RunFolder::attempt_folder(const AttemptKey& key) const {
    if (key.owner == task_itself) return restarts() / std::to_string(key.task);
    return attempts() / fmt::format("{}.{}.{}", key.task, key.owner.session,
                                    static_cast<std::uint64_t>(key.owner.attempt));
}

std::optional<AttemptKey> RunFolder::parse_attempt_folder(const fs::path& folder) {
    const std::string name = folder.filename();
    const auto parts = split(name, '.');
    if (parts.size() != 3) return std::nullopt;
    const auto task = parse_count(parts[0]);
    const auto session = parse_count(parts[1]);
    const auto attempt = parse_count(parts[2]);
    if (!task || !session || !attempt) return std::nullopt;
    return AttemptKey{*task, {static_cast<std::uint32_t>(*session), AttemptId{*attempt}}};
}

// Each call may be a round trip to a server, so the usual case makes only one.
bool RunFolder::settle(const AttemptKey& key, const AttemptFact& attempt,
                       std::string_view name) const {
    const fs::path folder = attempt_folder(key);
    const fs::path failed = path_ / "failed" / folder_name(key.task, name);
    const bool won = attempt.outcome == Outcome::succeeded;
    // A lost worker may still be writing here; what it leaves goes when the run ends.
    std::error_code error;
    if (won && (attempt.number > 1 || key.owner == task_itself)) fs::remove_all(failed, error);
    if (key.owner == task_itself && won) fs::remove_all(restart_reserve(key.task), error);
    if (key.owner == task_itself && !won) {
        if (!attempt.failed_for_good) return true;
        fs::create_directory(failed.parent_path());
        fs::remove_all(failed);
        fs::create_directory_symlink(folder.lexically_relative(failed.parent_path()), failed,
                                     error);
        return true;
    }
    if (!attempt.is_final()) {
        fs::remove_all(folder, error);
        return true;
    }
    const fs::path target = won ? result_of(key.task, name) : failed;
    fs::rename(folder, target, error);
    if (!error) return true;
    // A reader that took the master for dead may have moved it already.
    if (!fs::exists(fs::symlink_status(folder))) return !won || fs::exists(target);
    fs::create_directory(target.parent_path());
    fs::remove_all(target);
    fs::rename(folder, target);
    return true;
}

void RunFolder::set_aside(TaskNumber task, std::string_view name) const {
    for (const fs::path& part : {restart_reserve(task), attempt_folder({task, task_itself}),
                                 path_ / "failed" / folder_name(task, name)})
        fs::remove_all(part);
    const fs::path result = result_of(task, name);
    if (!fs::exists(result)) return;
    const fs::path outdated = path_ / "outdated" / result.filename();
    fs::create_directory(outdated.parent_path());
    fs::remove_all(outdated);
    fs::rename(result, outdated);
}

void RunFolder::clear() const {
    for (const fs::path& part :
         {record(), snapshot(), results(), path_ / "failed", path_ / "outdated", restarts(),
          attempts(), checkpoints(), output(), index()}) {
        fs::remove_all(part);
    }
}

}  // namespace gruppetto
