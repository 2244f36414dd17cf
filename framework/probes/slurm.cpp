#include "probes/slurm.hpp"

#include <numeric>
#include <stdexcept>

#include "base/clock.hpp"
#include "base/program.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

// GPU requests may be "2" or "a100:2".
std::optional<unsigned> number_in(const Environment& environment, std::string_view name) {
    const std::string_view text = value_in(environment, name).value_or("");
    const auto number = parse_count(text.substr(text.rfind(':') + 1));
    return number ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
}

}  // namespace

std::optional<Allocation> Allocation::of(const Environment& environment) {
    const auto text = [&](std::string_view name) {
        return std::string(value_in(environment, name).value_or(""));
    };
    const auto number = [&](std::string_view name) { return number_in(environment, name); };
    Allocation allocation;
    allocation.job = text("SLURM_JOB_ID");
    allocation.node_list = text("SLURM_JOB_NODELIST");
    allocation.cpus = parse_counts_per_node(text("SLURM_JOB_CPUS_PER_NODE"));
    if (allocation.job.empty() || allocation.cpus.empty() || text("OMPI_MCA_ras") == "^slurm") {
        return std::nullopt;
    }
    // The CPUs of a job's only task are meant for the farm as a whole.
    const std::vector<unsigned> tasks = parse_counts_per_node(text("SLURM_TASKS_PER_NODE"));
    if (std::accumulate(tasks.begin(), tasks.end(), 0U) > 1) {
        allocation.cpus_per_task = number("SLURM_CPUS_PER_TASK").value_or(0);
        allocation.gpus_per_task = number("SLURM_GPUS_PER_TASK").value_or(0);
    }
    allocation.gpus_per_node = number("SLURM_GPUS_ON_NODE");
    if (!allocation.gpus_per_node) allocation.gpus_per_node = number("SLURM_GPUS_PER_NODE");
    if (const auto all = number("SLURM_GPUS"); all && !allocation.gpus_per_node) {
        allocation.gpus_per_node = *all / static_cast<unsigned>(allocation.cpus.size());
    }
    allocation.restarts = number("SLURM_RESTART_COUNT").value_or(0);
    allocation.on_a_node = !text("SLURMD_NODENAME").empty();
    return allocation;
}

Environment on_this_node(Environment environment, const Environment& own) {
    if (!value_in(own, "SLURMD_NODENAME")) return environment;
    for (const std::string_view name :
         {"SLURMD_NODENAME", "SLURM_NODEID", "SLURM_CPUS_ON_NODE", "SLURM_GPUS_ON_NODE", "TMPDIR",
          "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
        if (const auto value = value_in(own, name)) set_in(environment, name, *value);
    }
    return environment;
}

std::vector<unsigned> parse_counts_per_node(std::string_view text) {
    constexpr std::uint64_t most = 1'000'000;
    std::vector<unsigned> counts;
    for (const std::string_view part : split(text, ',')) {
        const auto bracket = part.find("(x");
        const auto count = parse_count(part.substr(0, bracket));
        const auto nodes = bracket == std::string_view::npos
                               ? 1
                               : parse_count(part.substr(bracket + 2, part.size() - bracket - 3));
        if (!count || !nodes || *count > most || *nodes > most) return {};
        counts.insert(counts.end(), *nodes, static_cast<unsigned>(*count));
    }
    return counts;
}

std::optional<Seconds> parse_slurm_time(std::string_view text) {
    if (text == "UNLIMITED") return never;
    if (text == "INVALID") return 0;  // squeue's word for a job that is over its limit
    std::optional<std::uint64_t> days = 0;
    if (const auto dash = text.find('-'); dash != std::string_view::npos) {
        days = parse_count(text.substr(0, dash));
        text.remove_prefix(dash + 1);
    }
    const std::size_t parts = split(text, ':').size();
    const auto rest =
        parts < 2 ? std::nullopt : parse_duration((parts == 2 ? "0:" : "") + std::string(text));
    if (!days || !rest) return std::nullopt;
    return static_cast<Seconds>(*days) * 86400 + *rest;
}

std::optional<Seconds> slurm_time_left(const Allocation& allocation,
                                       const Environment& environment) {
    if (const auto end = parse_number(value_in(environment, "SLURM_JOB_END_TIME").value_or(""))) {
        return *end - read_clock(CLOCK_REALTIME);
    }
    // The job of an array that keeps the array's id would list all its siblings.
    const ProgramAnswer answer =
        ask_program({"squeue", "--noheader", "--jobs", allocation.job, "--format", "%A %L"});
    for (const std::string_view line : split(answer.out, '\n')) {
        const auto words = split(trim(line), ' ');
        if (words.size() == 2 && words[0] == allocation.job) {
            if (const auto left = parse_slurm_time(words[1])) return left;
        }
    }
    return std::nullopt;
}

// Names and comments may hold anything, but the fields that matter come first or have their own
// line.
JobStatus::JobStatus(std::string_view listing) {
    for (const std::string_view line : split(listing, '\n')) {
        if (line.starts_with("JobId=")) continue;
        for (const std::string_view word : split(trim(line), ' ')) {
            const auto equals = word.find('=');
            if (equals != std::string_view::npos)
                fields_.emplace(word.substr(0, equals), word.substr(equals + 1));
        }
    }
}

JobStatus JobStatus::ask(const std::string& job) {
    const ProgramAnswer answer = ask_program({"scontrol", "show", "job", job});
    if (!answer.succeeded) throw std::runtime_error(std::string(trim(answer.err)));
    const std::string listing = "\n" + answer.out;
    const auto own = listing.find("\nJobId=" + job + " ");
    const std::string_view from_own =
        std::string_view(listing).substr(own == std::string::npos ? 0 : own);
    return JobStatus(from_own.substr(0, from_own.find("\n\n")));
}

std::string JobStatus::operator[](const std::string& field) const {
    const auto found = fields_.find(field);
    return found == fields_.end() ? "" : found->second;
}

}  // namespace gruppetto
