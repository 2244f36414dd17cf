// Task identity. A resume knows tasks again by their content: the nth task with some content in
// this session is the nth with that content in the journal. So each is claimed at most once.
#pragma once

#include "master/jobs/moved_project.hpp"
#include "record/declarations.hpp"

namespace gruppetto {

class PastTasks {
public:
    // The first three must outlive it.
    PastTasks(const History& past, const Declarations& declared, const MovedProject& moved,
              bool is_seeded);

    // The entry that has added it. Only for a task that is not absent.
    const TasksAdded& group_of(TaskNumber task);

    bool has_unclaimed(std::uint64_t identity);
    // These two return the task, or the block's first; 0 if it is new.
    TaskNumber claim(std::uint64_t identity);
    TaskNumber claim_block(std::uint64_t identity, std::uint64_t count);
    // Claims that very command, if it has this identity. After the last such call, drop_claimed()
    // is due before any other.
    bool claim_exactly(std::uint64_t identity, TaskNumber task);
    void drop_claimed();
    // Frees the memory. No more commands can be claimed.
    void clear() { known_ = decltype(known_)(); }

private:
    struct Known {
        std::uint64_t identity;
        TaskNumber task;
    };

    std::uint64_t identity_of(const TasksAdded& group, TaskNumber task) const;
    void index_the_rest();
    bool is_next_in_order(std::uint64_t identity);
    std::vector<Known>::const_iterator first_unclaimed(std::uint64_t identity) const;
    // Of equal tasks, those with a result are claimed first, in case fewer are asked for now. But
    // with --seed they are not equal: the nth has the nth seed.
    auto order_of(const Known& known) const {
        return std::tuple(known.identity,
                          !is_seeded_ && past_.status(known.task) != TaskStatus::succeeded,
                          known.task);
    }

    const History& past_;
    const Declarations& declared_;
    const MovedProject& moved_;
    bool is_seeded_;
    TasksAdded last_group_;  // that group_of() has read
    // While kernels repeat the past in order, nothing is searched. 0 once they have not.
    TaskNumber next_in_order_ = 1;
    std::vector<Known> known_;  // sorted
    std::vector<bool> claimed_;
    std::multimap<std::uint64_t, TaskRange> blocks_;  // that are not claimed, by identity
    std::map<TaskNumber, TaskNumber> block_ends_;     // of all, by first task
};

}  // namespace gruppetto
