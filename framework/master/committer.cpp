#include "master/committer.hpp"

#include <fmt/format.h>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "master/jobs/publish_paths.hpp"

namespace gruppetto {

std::function<bool()> Committer::action_for(const TaskTable& table, Position position,
                                            TaskNumber task, Seconds won_at) {
    if (!table.uses(Key::publish)) return {};
    Attributes attributes = table.attributes_of(position);
    if (!attributes.has(Key::publish)) return {};
    return [this, attributes = std::move(attributes), task, won_at] {
        return publish(attributes, task, won_at);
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

void Committer::report(Commit commit) {
    const std::lock_guard lock(mutex_);
    commits_.push_back(commit);
}

std::vector<Committer::Commit> Committer::take_commits() {
    const std::lock_guard lock(mutex_);
    return std::exchange(commits_, {});
}

}  // namespace gruppetto
