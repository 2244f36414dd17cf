// Scenarios whose tasks have attributes.
#pragma once

#include "sim/scenario.hpp"

namespace gruppetto::sim {

// Makes the scenario's tasks those with these attributes, from task 1 on.
inline void give_attributes(Scenario& scenario, const std::vector<std::string>& attributes) {
    TaskList tasks;
    for (const std::string& text : attributes) tasks.add("work {out}", text);
    tasks.give_all_attributes();
    const FarmSettings& settings = scenario.settings;
    scenario.table =
        std::make_shared<const TaskTable>(tasks, Terms{.idempotent = settings.idempotent,
                                                       .retries = settings.retries,
                                                       .timeout = settings.timing.timeout});
    scenario.jobs = {{Work{.tasks = {1, attributes.size()}}}};
    scenario.futures.clear();
}

}  // namespace gruppetto::sim
