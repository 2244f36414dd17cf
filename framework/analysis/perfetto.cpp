#include "analysis/perfetto.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace gruppetto {

void write_perfetto(const RunView& run, BufferedOutput& out) {
    using Json = nlohmann::json;
    const char* separator = "\n";
    const auto add = [&](const Json& event) {
        out.write(std::exchange(separator, ",\n"));
        out.write(event.dump(-1, ' ', true, Json::error_handler_t::replace));
    };
    // Above any worker, because viewers take equal numbers for a process's main thread.
    std::map<std::string, std::size_t> processes;
    const auto process_of = [&](const std::string& host) {
        const auto [entry, is_new] = processes.try_emplace(host, 10'000'000 + processes.size());
        if (is_new)
            add({{"ph", "M"},
                 {"name", "process_name"},
                 {"pid", entry->second},
                 {"args", {{"name", host}}}});
        return entry->second;
    };
    const auto microseconds = [](Seconds time) { return std::llround(time * 1e6); };
    const auto on_worker = [&](WorkerId worker, Json event) {
        event["pid"] = process_of(run.host_of(worker));
        event["tid"] = number_of(worker);
        add(event);
    };

    out.write(R"({"displayTimeUnit": "ms", "traceEvents": [)");
    for (const auto& [id, worker] : run.summary.workers)
        on_worker(id, {{"ph", "M"},
                       {"name", "thread_name"},
                       {"args", {{"name", fmt::format("worker {}", number_of(id))}}}});
    for (const AttemptView& attempt : run.attempts) {
        on_worker(attempt.worker,
                  {{"ph", "X"},
                   {"name", fmt::format("task {}{}", run.declared.label_of(attempt.tasks.first),
                                        attempt.copy ? " (copy)" : "")},
                   {"cat", name_of(attempt.outcome)},
                   {"ts", microseconds(attempt.start)},
                   {"dur", microseconds(attempt.end) - microseconds(attempt.start)},
                   {"args",
                    {{"task", attempt.tasks.first},
                     {"count", attempt.tasks.count},
                     {"attempt", attempt.number},
                     {"outcome", name_of(attempt.outcome)},
                     {"cpu_seconds", attempt.cpu_seconds},
                     {"command", printable(run.name_of_task(attempt.tasks.first))}}}});
    }
    for (const Decision& decision : run.decisions) {
        on_worker(decision.worker, {{"ph", "i"},
                                    {"s", "t"},
                                    {"name", name_of(decision.action)},
                                    {"cat", "decision"},
                                    {"ts", microseconds(decision.time)},
                                    {"args", {{"what", run.describe(decision)}}}});
    }
    EnergyLedger(run.history)
        .each_interval([&](const std::string& host, const EnergyInterval& interval) {
            add({{"ph", "C"},
                 {"name", fmt::format("power ({})", name_of(interval.source))},
                 {"pid", process_of(host)},
                 {"ts", microseconds(interval.start)},
                 {"args", {{"W", interval.joules / (interval.end - interval.start)}}}});
        });
    out.write("\n]}\n");
}

}  // namespace gruppetto
