// The attributes of all tasks of a list, checked against each other, and compact enough for
// millions of tasks.
#pragma once

#include <bitset>
#include <filesystem>
#include <map>
#include <memory>

#include "model/ids.hpp"
#include "tasks/dependencies.hpp"
#include "tasks/task_list.hpp"

namespace gruppetto {

// A shape, and the place of the first task that has it.
using ShapesInUse = std::map<Shape, std::string>;

// Numbers steps as they come. Each costs the scheduler memory for every worker, so beyond a limit
// they share one that has no name.
class StepNames {
public:
    StepId id_of(std::string name);
    const std::vector<std::string>& all() const { return names_; }

private:
    std::vector<std::string> names_;
    std::map<std::string, StepId> ids_;
};

class TaskTable {
public:
    // `defaults` are the run's. It takes the list's attributes, and only reads the rest. Throws
    // UsageError with the place.
    // The `steps` of an earlier table keep their ids.
    TaskTable(TaskList& list, const Terms& defaults, StepNames steps = {});

    Position count() const { return static_cast<Position>(kinds_of_.size()); }
    bool uses(Key key) const { return used_[static_cast<std::size_t>(key)]; }
    // Whether tasks are packed onto nodes, where otherwise each takes a worker.
    bool has_shapes() const;
    // Whether a TaskGraph must decide the order. Without that, tasks queue as plain commands do.
    bool needs_graph() const;

    std::string_view text_of(Position task) const { return texts_[task]; }
    Attributes attributes_of(Position task) const { return Attributes(texts_[task]); }
    const Names& names() const { return names_; }
    const Dependencies& dependencies() const { return dependencies_; }
    bool has_folder(Position task) const { return has_folder_[task]; }

    const std::shared_ptr<const Terms>& terms_of(Position task) const { return kind(task).terms; }
    StepId step_of(Position task) const { return kind(task).step; }
    const std::vector<std::string>& steps() const { return steps_.all(); }
    // Unknown unless they are declared.
    Seconds time_of(Position task) const { return times_.empty() ? unknown : times_[task]; }
    double size_of(Position task) const { return sizes_.empty() ? unknown : sizes_[task]; }

    // Gives the list its attributes back, which ends this table's use.
    void give_back(TaskList& list) { list.attributes = texts_.release(); }

    const ShapesInUse& shapes() const { return shapes_; }
    // The distinct ones.
    std::vector<Terms> all_terms() const;

private:
    struct Kind {
        std::shared_ptr<const Terms> terms;
        StepId step{};
    };
    class Builder;

    const Kind& kind(Position task) const { return kinds_[kinds_of_[task]]; }

    IndexedTexts texts_;
    std::bitset<key_count> used_;
    Names names_;
    Dependencies dependencies_;
    std::vector<bool> has_folder_;
    std::vector<Kind> kinds_;
    std::vector<std::uint32_t> kinds_of_;
    StepNames steps_;
    std::vector<float> times_;
    std::vector<double> sizes_;
    ShapesInUse shapes_;
};

// The step's name: the declared one, or else that of the program which the command calls.
std::string step_name_of(const Attributes& attributes, std::string_view command);
// The directory in which the task starts, and the path at which it publishes.
std::filesystem::path directory_of(const Attributes& attributes,
                                   const std::filesystem::path& workdir);
std::filesystem::path publish_path_of(const Attributes& attributes,
                                      const std::filesystem::path& workdir);

// Throws UsageError for the first shape that the nodes could not hold even when idle.
void check_shapes(const ShapesInUse& shapes, const std::vector<Capacity>& nodes);

}  // namespace gruppetto
