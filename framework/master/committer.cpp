#include "master/committer.hpp"

#include <fmt/core.h>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "master/jobs/publish_paths.hpp"

namespace gruppetto {

std::function<void()> Committer::action_for(const TaskTable& table, Position position,
                                            TaskNumber task, Seconds won_at, bool reports) {
    std::optional<Attributes> attributes;
    if (table.uses(Key::publish)) attributes = table.attributes_of(position);
    if (attributes && !attributes->has(Key::publish)) attributes.reset();
    if (!attributes && !reports) return {};
    return [this, attributes = std::move(attributes), task, won_at, reports] {
        const bool is_published = !attributes || publish(*attributes, task, won_at);
        const std::lock_guard lock(mutex_);
        if (!is_published) failures_.insert(task);
        if (reports) commits_.push_back({task, is_published});
    };
}

// The result stands either way, and a resume tries again.
bool Committer::publish(const Attributes& attributes, TaskNumber task, Seconds won_at) try {
    publication_of(attributes, run_, workdir_)
        .publish(run_.result_of(task, attributes[Key::name]), hash_bytes(encode(won_at), task));
    return true;
} catch (const std::runtime_error& error) {
    has_failed_ = true;
    const std::string& name = attributes[Key::name];
    const std::filesystem::path result = run_.result_of(task, name);
    const std::string shown = printable(result.string(), 4096);
    std::error_code absent;
    say_(fmt::format("the result of task {} is not published: {}", label_for(task, name),
                     std::filesystem::exists(result, absent)
                         ? fmt::format("{}; it stays in {} until a resume", error.what(), shown)
                         : shown + " is gone; `gruppetto redo` makes it again"));
    return false;
}

std::vector<Committer::Commit> Committer::take_commits() {
    const std::lock_guard lock(mutex_);
    return std::exchange(commits_, {});
}

bool Committer::take_failure(TaskNumber task) {
    const std::lock_guard lock(mutex_);
    return failures_.erase(task) > 0;
}

std::set<TaskNumber> Committer::take_failures() {
    const std::lock_guard lock(mutex_);
    return std::exchange(failures_, {});
}

}  // namespace gruppetto
