#include "master/jobs/past_tasks.hpp"

#include <algorithm>

#include "master/jobs/revision.hpp"

namespace gruppetto {

PastTasks::PastTasks(const History& past, const Declarations& declared, const MovedProject& moved,
                     bool is_seeded)
    : past_(past), declared_(declared), moved_(moved), is_seeded_(is_seeded) {
    // Each command has an entry of its own, so one pass costs less than a look-up for each.
    if (!past.has_kernels()) index_the_rest();
    if (!past.has_blocks()) return;
    past.replay_only<TasksAdded>([&](const TasksAdded& group) {
        if (!group.is_block()) return;
        blocks_.emplace(identity_of(group, group.first), group.tasks());
        block_ends_[group.first] = group.tasks().end();
    });
}

std::uint64_t PastTasks::identity_of(const TasksAdded& group, TaskNumber task) const {
    constexpr std::size_t size = sizeof(std::uint64_t);
    return moved_.identity_of(
        group, decode<std::uint64_t>(group.identities.substr((task - group.first) * size, size)));
}

const TasksAdded& PastTasks::group_of(TaskNumber task) {
    if (!last_group_.tasks().contains(task)) last_group_ = past_.group_of(task).value();
    return last_group_;
}

void PastTasks::index_the_rest() {
    const TaskNumber first = std::exchange(next_in_order_, 0);
    if (!past_.has_blocks()) known_.reserve(past_.last_task() + 1 - first);
    past_.replay_only<TasksAdded>([&](const TasksAdded& group) {
        if (group.is_block()) return;
        for (TaskNumber task = std::max(first, group.first); task < group.tasks().end(); ++task) {
            const std::uint64_t distinction =
                declared_.empty() ? 0 : distinction_of(declared_.attributes_of(task));
            known_.push_back({identity_of(group, task) ^ distinction, task});
        }
    });
    std::sort(known_.begin(), known_.end(), [&](const Known& a, const Known& b) {
        return a.identity != b.identity ? a.identity < b.identity : order_of(a) < order_of(b);
    });
    claimed_.resize(known_.size());
}

// If it is not, known_ has all the tasks that are left.
bool PastTasks::is_next_in_order(std::uint64_t identity) {
    if (next_in_order_ == 0) return false;
    while (block_ends_.contains(next_in_order_)) next_in_order_ = block_ends_[next_in_order_];
    if (past_.status(next_in_order_) == TaskStatus::succeeded &&
        identity_of(group_of(next_in_order_), next_in_order_) == identity)
        return true;
    index_the_rest();
    return false;
}

// Equal tasks are claimed in order, so the claimed ones come first.
std::vector<PastTasks::Known>::const_iterator PastTasks::first_unclaimed(
    std::uint64_t identity) const {
    const auto found = std::partition_point(known_.begin(), known_.end(), [&](const Known& known) {
        return known.identity < identity ||
               (known.identity == identity &&
                claimed_[static_cast<std::size_t>(&known - known_.data())]);
    });
    return found != known_.end() && found->identity == identity ? found : known_.end();
}

bool PastTasks::has_unclaimed(std::uint64_t identity) {
    return past_.last_task() > 0 &&
           (is_next_in_order(identity) || first_unclaimed(identity) != known_.end());
}

TaskNumber PastTasks::claim(std::uint64_t identity) {
    if (is_next_in_order(identity)) return next_in_order_++;
    const auto found = first_unclaimed(identity);
    if (found == known_.end()) return 0;
    claimed_[static_cast<std::size_t>(found - known_.cbegin())] = true;
    return found->task;
}

TaskNumber PastTasks::claim_block(std::uint64_t identity, std::uint64_t count) {
    const auto known = blocks_.lower_bound(identity);
    if (known == blocks_.end() || known->first != identity || known->second.count != count)
        return 0;
    return blocks_.extract(known).mapped().first;
}

bool PastTasks::claim_exactly(std::uint64_t identity, TaskNumber task) {
    const auto found =
        std::ranges::lower_bound(known_, order_of({identity, task}), {},
                                 [this](const Known& known) { return order_of(known); });
    if (found == known_.end() || found->identity != identity || found->task != task) return false;
    claimed_[static_cast<std::size_t>(found - known_.begin())] = true;
    return true;
}

void PastTasks::drop_claimed() {
    std::size_t left = 0;
    for (std::size_t index = 0; index < known_.size(); ++index) {
        if (!claimed_[index]) known_[left++] = known_[index];
    }
    known_.resize(left);
    claimed_.assign(left, false);
}

}  // namespace gruppetto
