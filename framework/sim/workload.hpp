// The tasks that a user asks to have simulated, and where they come from. Every reader throws
// UsageError, with the file, line and column where it has them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/seconds.hpp"
#include "base/text_file.hpp"
#include "model/ids.hpp"
#include "model/usage.hpp"
#include "tasks/task_table.hpp"

namespace gruppetto::sim {

// A limit that is far beyond any real task, yet low enough for sums of times to stay precise.
constexpr Seconds longest_task = 1e8;

// What a task uses besides a CPU, over its whole work.
struct ResourceUse {
    float resident_bytes = 0;
    float major_faults = unmeasured;
    float disk_bytes = unmeasured;
};

struct RecordedTask {
    Seconds duration = 0;
    double size = unknown;  // as declared; positive where known
    double cpu_share = 1;
    // Where each phase but the last ends, as a share of the duration.
    std::vector<double> phase_ends{};
    StepId step{};
    bool after_barrier = false;  // starts only when all earlier tasks have ended
    ResourceUse resources{};
};

enum class Progress : std::uint8_t { exact, noisy, phased, none };

struct Job {
    std::string name;
    std::vector<RecordedTask> tasks{};  // in the order of their starts
    std::uint64_t left_out = 0;         // tasks that never succeeded, so have no duration
    std::uint32_t workers = 0;          // the number it had, or its most tasks at once; or 0
    std::uint32_t workers_per_host = 1;
    Progress progress = Progress::exact;
    bool kernels = false;
    // The durations are drawn from a distribution, so a task's own work is also its size.
    bool drawn = false;
    std::shared_ptr<const TaskList> commands{};  // if they have attributes that matter here
};

struct Span {
    Seconds start = 0;
    Seconds end = 0;
};
std::uint32_t most_at_once(const std::vector<Span>& spans);

// A trace gives memory and disk time as shares of a host. Only their ratios between tasks matter.
constexpr double traced_host_bytes = 64e9;
constexpr double traced_disk_bytes_per_second = 100e6;

std::vector<Job> read_trace(const TextFile& tasks, const TextFile* samples = nullptr);
// The durations of each host's successful attempts in one job of a trace, in order of time. An
// empty name means the first job.
std::vector<std::vector<Seconds>> read_durations_by_host(const TextFile& tasks,
                                                         std::string_view job);
bool is_sacct_output(const TextFile& source);
std::vector<Job> read_sacct(const TextFile& source);
Job read_past_run(const std::filesystem::path& folder);
// Reads a run's folder, a trace's folder or CSV file, or the output of sacct; and with
// `parse_tasks`, a task file that has attributes.
std::vector<Job> load_jobs(const std::filesystem::path& path, const std::string& comment = {},
                           const std::function<TaskList(TextFile&&)>& parse_tasks = {});

// Each task takes its declared `time`.
Job job_of_task_file(TaskList tasks);
// Gives the job the attributes of `tasks`, which are its own, in order.
void add_table(Job& job, TaskList tasks);

// Draws the tasks' durations from a distribution given as "NAME:PARAMETER[:...]".
Job draw_job(std::string_view distribution, std::uint64_t tasks, std::uint64_t seed);

}  // namespace gruppetto::sim
