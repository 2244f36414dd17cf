// Commands with attributes, as a job.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "sim/workload.hpp"

namespace gruppetto::sim {

void add_table(Job& job, TaskList tasks) {
    job.commands = std::make_shared<const TaskList>(tasks);
    const auto table = std::make_shared<const TaskTable>(tasks, Terms{});
    if (!table->needs_graph()) return job.commands.reset();
    for (Position position = 0; position < table->count(); ++position) {
        RecordedTask& task = job.tasks[position];
        task.step = table->step_of(position);
        task.size = std::isnan(table->size_of(position)) && table->time_of(position) > 0
                        ? table->time_of(position)
                        : table->size_of(position);
        if (job.workers == 0)
            job.workers_per_host =
                std::max(job.workers_per_host, table->terms_of(position)->shape.cpus);
    }
}

Job job_of_task_file(TaskList tasks) {
    Job job{.name = tasks.origins.source, .progress = Progress::none};
    tasks.give_all_attributes();
    for (const std::string_view attributes : tasks.attributes.views()) {
        const Seconds time = Attributes(attributes).time();
        if (!(time <= longest_task)) {
            throw UsageError(
                tasks.origins.place_of(job.tasks.size()) +
                (std::isnan(time)
                     ? ": a task can be simulated only if it declares its time, as in `#: time=10m`"
                     : ": its time is too long to be simulated"));
        }
        job.tasks.push_back({time});
    }
    add_table(job, std::move(tasks));
    return job;
}

}  // namespace gruppetto::sim
