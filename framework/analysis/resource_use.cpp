#include "analysis/resource_use.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/quartiles.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr double memory_margin = 1.2;
constexpr double most_tasks = 0.9;  // the share of a step's tasks whose CPUs are to suffice
constexpr double spare_cpu = 0.15;  // by which a task may exceed a whole number of CPUs

struct StepSamples {
    std::vector<double> seconds;
    std::vector<double> cpus_of_rank;
    Seconds cpu_seconds = 0;
    Seconds held_seconds = 0;
    std::uint64_t needed_bytes = 0;
};

std::string percent_or_dash(double share) {
    return std::isfinite(share) ? fmt::format("{:.0f}%", 100 * share) : "-";
}

std::string bytes_or_dash(std::uint64_t bytes) {
    return bytes > 0 ? format_bytes(bytes) : "-";
}

std::string or_dash(std::string_view text) {
    return text.empty() ? "-" : std::string(text);
}

}  // namespace

void each_task_use(const RunView& run, const std::function<void(const TaskUse&)>& visit) {
    struct Latest {
        const AttemptView* attempt = nullptr;
        std::uint64_t peak_bytes = 0;
    };
    std::vector<Latest> latest(run.history.last_task() + 1);
    for (const AttemptView& attempt : run.attempts) {
        for (TaskNumber task = attempt.tasks.first; task < attempt.tasks.end(); ++task) {
            Latest& own = latest[task];
            const bool is_settled = own.attempt != nullptr && own.attempt->is_final();
            if (is_settled && attempt.outcome == Outcome::cancelled) continue;
            own = {&attempt, std::max(is_settled ? 0 : own.peak_bytes, attempt.peak())};
        }
    }
    for (TaskNumber task = 1; task < latest.size(); ++task) {
        TaskUse use{task, run.declared.name_of(task), run.task_steps.name_of(task),
                    run.history.status(task)};
        if (use.status == TaskStatus::absent || use.status == TaskStatus::dropped) continue;
        const AttemptView* const attempt = latest[task].attempt;
        const bool is_forgotten = attempt != nullptr && attempt->outcome == Outcome::succeeded &&
                                  use.status != TaskStatus::succeeded;
        if (attempt != nullptr && !is_forgotten) {
            use.attempt = attempt;
            use.host = run.host_of(attempt->worker, attempt->start);
            use.peak_bytes = latest[task].peak_bytes;
        }
        visit(use);
    }
}

std::vector<StepUse> step_uses(const RunView& run) {
    std::vector<StepUse> steps;
    for (const std::string& name : run.task_steps.names()) steps.push_back({name});
    std::vector<StepSamples> samples(steps.size());
    for (const AttemptView& attempt : run.attempts) {
        if (attempt.outcome == Outcome::out_of_memory)
            ++steps[run.task_steps.index_of(attempt.tasks.first)].out_of_memory;
    }
    each_task_use(run, [&](const TaskUse& use) {
        StepUse& step = steps[run.task_steps.index_of(use.task)];
        StepSamples& own = samples[run.task_steps.index_of(use.task)];
        ++step.tasks;
        step.succeeded += use.status == TaskStatus::succeeded ? 1 : 0;
        step.failed += use.status == TaskStatus::failed ? 1 : 0;
        if (use.attempt == nullptr || use.attempt->tasks.first != use.task) return;
        const AttemptView& attempt = *use.attempt;
        step.peak_bytes = std::max(step.peak_bytes, use.peak_bytes);
        // Nobody knows how much more a task wanted that was ended at its limit.
        const double margin = attempt.outcome == Outcome::out_of_memory ? 2 : memory_margin;
        own.needed_bytes =
            std::max(own.needed_bytes,
                     static_cast<std::uint64_t>(margin * static_cast<double>(use.peak_bytes)));
        if (attempt.outcome != Outcome::succeeded) return;
        const double ranks =
            parse_number(run.declared.attributes_of(use.task)[Key::ranks]).value_or(1);
        own.seconds.push_back(attempt.seconds_each());
        own.cpus_of_rank.push_back(std::fmax(attempt.cpu_share() / ranks, 0));
        own.cpu_seconds += attempt.cpu_seconds;
        own.held_seconds += attempt.seconds() * std::max(attempt.cpus, 1U);
    });
    for (std::size_t index = 0; index < steps.size(); ++index) {
        StepUse& step = steps[index];
        StepSamples& own = samples[index];
        if (own.needed_bytes > 0) step.memory_to_ask_for = memory_to_ask_for(own.needed_bytes);
        if (own.seconds.empty()) continue;
        step.median_seconds = quartiles_of(std::move(own.seconds)).median;
        step.cpu_efficiency = own.cpu_seconds / own.held_seconds;
        const double cpus = std::ceil(quantile_of(own.cpus_of_rank, most_tasks) - spare_cpu);
        if (std::isfinite(cpus)) step.cpus_to_ask_for = fmt::format("{:.0f}", std::max(cpus, 1.0));
    }
    std::erase_if(steps, [](const StepUse& step) { return step.tasks == 0; });
    return steps;
}

Cells heads_of_tasks() {
    return {"task", "name", "step",           "status",     "exit code",
            "host", "time", "CPU efficiency", "peak memory"};
}

Cells cells_of(const TaskUse& use) {
    Cells cells{std::to_string(use.task), or_dash(use.name), or_dash(use.step),
                std::string(name_of(use.status))};
    if (const AttemptView* const attempt = use.attempt) {
        if (use.status == TaskStatus::failed && attempt->outcome != Outcome::failed)
            cells.back() += fmt::format(" ({})", words_for(attempt->outcome));
        cells.insert(cells.end(),
                     {attempt->exit_code == no_exit_code ? "-" : std::to_string(attempt->exit_code),
                      or_dash(use.host), format_duration(attempt->seconds_each()),
                      percent_or_dash(attempt->cpu_efficiency()), bytes_or_dash(use.peak_bytes)});
    }
    cells.resize(heads_of_tasks().size(), "-");
    return cells;
}

Cells heads_of_steps() {
    return {"step",           "tasks",       "succeeded",    "failed", "median time",
            "CPU efficiency", "peak memory", "memory kills", "ask for"};
}

Cells cells_of(const StepUse& use) {
    std::vector<std::string> advice;
    if (!use.cpus_to_ask_for.empty()) advice.push_back("cpus=" + use.cpus_to_ask_for);
    if (!use.memory_to_ask_for.empty()) advice.push_back("mem=" + use.memory_to_ask_for);
    return {or_dash(use.name),
            std::to_string(use.tasks),
            std::to_string(use.succeeded),
            std::to_string(use.failed),
            std::isnan(use.median_seconds) ? "-" : format_duration(use.median_seconds),
            percent_or_dash(use.cpu_efficiency),
            bytes_or_dash(use.peak_bytes),
            std::to_string(use.out_of_memory),
            or_dash(join(advice, " "))};
}

}  // namespace gruppetto
