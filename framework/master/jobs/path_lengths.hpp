// How long each task of a graph should take, and the longest path from it to the end.
//
// A declared time holds. Else comes the task's time in the run that --history names, and else the
// mean of its step so far, in proportion to its size. A step of which nothing is known yet is taken
// to be like the others.
#pragma once

#include "tasks/task_table.hpp"

namespace gruppetto {

class PathLengths {
public:
    // `table` must outlive it.
    explicit PathLengths(const TaskTable& table);

    // By position, from --history.
    void take_history(const std::vector<double>& seconds);
    // What earlier sessions say of a task that has to run; may be unknown.
    void expect(Position position, Seconds seconds);
    void learn(Position position, Seconds seconds);
    void update();
    // That takes time in proportion to the graph, so it waits until a step's time has changed much,
    // and in a large graph until many tasks have ended. True if it has updated. `cpus` are the
    // farm's.
    bool update_if_due(std::uint64_t cpus);

    bool knows_every_step() const { return knows_every_step_; }
    float path_of(Position position) const { return paths_[position]; }
    float path_after(Position position) const;
    // Its path. But it is 0 for a short task with nothing after it, among tasks of several widths:
    // those waste fewer CPUs in the order of their widths than of their lengths.
    float urgency_of(Position position) const;
    Seconds cpu_seconds_of(Position position) const;
    // For the core, so both are unknown where they would be a mere guess.
    Seconds expected_seconds_of(Position position) const;
    double size_of(Position position) const;

private:
    struct Step {
        double mean_size = unknown;  // of the tasks that declare one
        Seconds seconds = 0;         // of the tasks that have ended, or else as they were expected
        double units = 0;
        bool is_measured = false;
        bool needs_pace = false;  // some task has no time of its own
        Seconds pace = unknown;   // for a task of mean size, as of the last update
    };

    Seconds own_seconds_of(Position position) const;
    double units_of(Position position) const;
    Seconds seconds_of(Position position) const;

    const TaskTable& table_;
    std::vector<float> history_;
    std::vector<Step> steps_;
    Seconds usual_seconds_ = 1;
    std::vector<float> paths_;
    bool widths_differ_ = false;
    double cpus_ = 0;
    Seconds longest_filler_ = 0;
    bool has_news_ = false;
    bool knows_every_step_ = false;
    std::uint64_t learned_since_update_ = 0;
};

}  // namespace gruppetto
