// What a journal says of its tasks' attributes, and which tasks the run holds now.
#pragma once

#include <unordered_map>

#include "model/task_set.hpp"
#include "record/history.hpp"
#include "tasks/attributes.hpp"

namespace gruppetto {

class Declarations {
public:
    // `history` must outlive it.
    explicit Declarations(const History& history);

    bool empty() const { return tasks_.empty(); }
    // These are empty for a task that has none.
    std::string_view name_of(TaskNumber task) const { return of(task).name(); }
    Attributes attributes_of(TaskNumber task) const;
    std::string_view text_of(TaskNumber task) const { return of(task).attributes(); }
    std::span<const TaskRange> parents_of(TaskNumber task) const;
    // Equal for tasks that share one list of parents.
    std::size_t parents_key_of(TaskNumber task) const { return of(task).parents; }

    std::string label_of(TaskNumber task) const { return label_for(task, name_of(task)); }
    std::size_t longest_name() const;
    // The task that a user means by a name or a number; 0 if there is none.
    TaskNumber find(std::string_view word) const;
    // The tasks that the last session was given, in their order, and those added since.
    std::vector<TaskRange> held() const;
    // Those tasks and all that come after them, as a flag for each number.
    std::vector<bool> with_descendants(const std::vector<TaskNumber>& tasks) const;

    // Gives back its memory, and is empty from then on.
    void clear() {
        tasks_ = decltype(tasks_)();
        parents_ = decltype(parents_)();
        ends_ = decltype(ends_)(1);
    }

private:
    // Both texts lie in one record of the journal, the name first.
    struct Declared {
        const char* start = nullptr;
        std::uint32_t name_size = 0;
        std::uint32_t attributes_at = 0;
        std::uint32_t attributes_size = 0;
        std::uint32_t parents = 0;  // in `ends_`, which has none at 0

        std::string_view name() const { return {start, name_size}; }
        std::string_view attributes() const { return {start + attributes_at, attributes_size}; }
    };

    const Declared& of(TaskNumber task) const;
    void take(const TaskDeclared& declared);

    const History& history_;
    std::vector<Declared> tasks_;  // by number
    std::vector<TaskRange> parents_;
    mutable std::uint32_t lookups_ = 0;
    std::vector<std::uint32_t> ends_{0};  // of each list in `parents_`
};

}  // namespace gruppetto
