#include "master/jobs/setting.hpp"

#include <fmt/format.h>

namespace gruppetto {
namespace {

// A task without {in} may well run after the folders of an earlier session have been cleared away.
void name_inputs(const NumberedJob& job, Position position, const Plan& plan,
                 CommandSetting& setting) {
    const TaskTable& table = *job.table();
    const bool reads_parents = job.reads_parents(position);
    const Dependencies& dependencies = table.dependencies();
    dependencies.each_parent(dependencies.join_before(position), [&](Position parent) {
        if (!table.has_folder(parent)) return;
        const bool is_fresh = job.runs_position(parent);
        if (reads_parents || is_fresh)
            setting.inputs.push_back(folder_name_of(table.names()[parent]));
        if (!is_fresh || !table.uses(Key::publish)) return;
        if (const Attributes of_parent = table.attributes_of(parent); of_parent.has(Key::publish))
            setting.published.push_back(publish_path_of(of_parent, plan.options.workdir));
    });
}

}  // namespace

CommandSetting setting_of(const NumberedJob& job, TaskNumber task, const Plan& plan,
                          const RunFolder& run, std::uint32_t session) {
    const TaskTable& table = *job.table();
    const auto position = static_cast<Position>(job.position_of(task));
    const Attributes attributes = table.attributes_of(position);
    CommandSetting setting{.has_parents = attributes.has(Key::after),
                           .restart_glob = attributes[Key::restart],
                           .grace = attributes.has(Key::restart) ? plan.grace : 0};
    if (attributes.has(Key::added_from))
        setting.directory = directory_of(attributes, plan.options.workdir);
    if (setting.has_parents) name_inputs(job, position, plan, setting);
    setting.limits_threads = plan.packing.counts_cpus;
    setting.limits_gpus = plan.packing.counts_gpus;
    if (attributes.has(Key::ranks)) {
        setting.hosts = {{"localhost", table.terms_of(position)->shape.ranks}};
        setting.meeting_place = run.attempts() / fmt::format("ranks.{}", session);
    }
    return setting;
}

}  // namespace gruppetto
