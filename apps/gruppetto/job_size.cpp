#include "job_size.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/program.hpp"
#include "base/text.hpp"
#include "probes/slurm_job.hpp"

namespace gruppetto {
namespace {

// The values of all uses of a long option, joined by commas. A value follows `=` or is the next
// word.
std::string values_of(const Arguments& words, const std::string& name) {
    Arguments values;
    for (auto word = words.begin(); word != words.end(); ++word) {
        if (word->starts_with(name + "=")) values.push_back(word->substr(name.size() + 1));
        if (*word == name && word + 1 != words.end()) values.push_back(word[1]);
    }
    return join(values, ",");
}

// What the user's options say already.
struct Given {
    explicit Given(const Arguments& users)
        : is_exclusive(std::ranges::count(users, "--exclusive") > 0),
          has_cpus(has_option(users, {"-n", "-c", "--ntasks", "--cpus", "--mincpus"}) ||
                   is_exclusive ||
                   values_of(users, "--tres-per-task").find("cpu") != std::string::npos),
          has_nodes(has_option(users, {"-N", "-w", "-F", "--node"})),
          has_gpus(has_option(users, {"-G", "--gpus"}) ||
                   count_gpus(values_of(users, "--gres") + "," +
                              values_of(users, "--tres-per-task")) > 0),
          has_memory(has_option(users, {"--mem"})) {}

    bool is_exclusive;
    bool has_cpus;
    bool has_nodes;
    bool has_gpus;
    bool has_memory;
};

using Sizes = std::vector<std::pair<std::string_view, std::uint64_t>>;  // those of 0 are left out

// Without these, Slurm gives one CPU for each node or GPU.
Sizes sizes_for_workers(const Options& options, const Given& given) {
    if (given.has_cpus) return {};
    // A single task would keep the job to one node.
    const int tasks =
        given.has_nodes || given.has_gpus ? options.workers : std::max(options.workers, 1);
    return {
        {"ntasks", tasks},
        {"cpus-per-task", options.cpus_per_task},
        {"gpus-per-task", given.has_gpus || tasks == 0 ? 0 : std::max(options.gpus_per_task, 0)}};
}

std::uint64_t divided_up(std::uint64_t amount, std::uint64_t parts) {
    return (amount + parts - 1) / parts;
}

// In MB. Where Slurm does not track memory, each node has 1, and a job that asks for more is
// refused.
std::uint64_t memory_of_largest_node() {
    const ProgramAnswer answer = ask_program({"sinfo", "--noheader", "--exact", "--format=%m"});
    std::uint64_t largest = 0;
    for (const std::string_view size : split(trim(answer.out), '\n'))
        largest = std::max(largest, parse_count(trim(size)).value_or(0));
    return largest > 0 ? largest : UINT64_MAX;
}

// Slurm keeps each of its own tasks on one node. So one of those is made as large as the largest
// rank, and the job has as many as the MPI program with the most ranks needs.
struct SlurmTasks {
    SlurmTasks(const Options& options, const std::vector<Terms>& all) {
        const auto wanted_cpus = static_cast<std::uint64_t>(options.workers) *
                                 static_cast<std::uint64_t>(std::max(options.cpus_per_task, 1));
        for (const Terms& terms : all) {
            const Shape& shape = terms.shape;
            // Those that share a GPU.
            const std::uint64_t together =
                shape.gpus == 0
                    ? 1
                    : std::min<std::uint64_t>(whole_gpu / shape.gpus, wanted_cpus / shape.cpus);
            cpus = std::max(cpus, shape.cpus * std::max<std::uint64_t>(together, 1));
            gpus = std::max(gpus, divided_up(shape.gpus, whole_gpu));
        }
        count = std::max<std::uint64_t>(divided_up(wanted_cpus, cpus), 1);
        for (const Terms& terms : all) {
            const Shape& shape = terms.shape;
            std::uint64_t ranks_in_one = std::min<std::uint64_t>(cpus / shape.cpus, shape.ranks);
            if (shape.gpus > 0)
                ranks_in_one = std::min(ranks_in_one, gpus * whole_gpu / shape.gpus);
            count = std::max(count, divided_up(shape.ranks, ranks_in_one));
            const auto in_one = [&](std::uint64_t bytes) {
                return divided_up(bytes / shape.ranks * ranks_in_one, 1U << 20U);
            };
            least_megabytes = std::max(least_megabytes, in_one(shape.memory));
            most_megabytes = std::max(most_megabytes, in_one(terms.most_memory));
        }
    }

    std::uint64_t count = 1;
    // Of each.
    std::uint64_t cpus = 1;
    std::uint64_t gpus = 0;
    std::uint64_t least_megabytes = 0;
    std::uint64_t most_megabytes = 0;
};

Sizes sizes_for_shapes(const SlurmTasks& tasks, const Given& given) {
    Sizes sizes;
    if (!given.has_cpus) {
        sizes = {{"ntasks", given.has_nodes && tasks.count == 1 ? 0 : tasks.count},
                 {"cpus-per-task", tasks.cpus}};
    }
    const bool counts_tasks = !given.has_cpus && tasks.count > 1;
    if (!given.has_gpus)
        sizes.emplace_back(counts_tasks ? "gpus-per-task" : "gpus-per-node", tasks.gpus);
    if (given.has_memory || given.has_cpus || tasks.most_megabytes == 0) return sizes;
    const std::uint64_t largest = memory_of_largest_node();
    if (largest == 1) return sizes;
    const std::uint64_t parts = counts_tasks ? tasks.cpus : 1;
    sizes.emplace_back(
        counts_tasks ? "mem-per-cpu" : "mem",
        std::max(divided_up(tasks.least_megabytes, parts),
                 std::min(divided_up(tasks.most_megabytes, parts), largest / parts)));
    return sizes;
}

}  // namespace

std::vector<Capacity> nodes_of_cluster() {
    constexpr std::uint32_t any_gpus = 1U << 10U;
    const ProgramAnswer answer =
        ask_program({"sinfo", "--noheader", "--exact", "--format=%D %c %m"});
    std::vector<Capacity> nodes;
    for (const std::string_view line : split(trim(answer.out), '\n')) {
        const auto numbers = split(trim(line), ' ');
        if (numbers.size() != 3) return {};
        const std::uint64_t megabytes = parse_count(numbers[2]).value_or(0);
        nodes.insert(nodes.end(), parse_count(numbers[0]).value_or(0),
                     {static_cast<std::uint32_t>(parse_count(numbers[1]).value_or(0)), any_gpus,
                      megabytes > 1 ? megabytes << 20U : unknown_memory});
    }
    return nodes;
}

bool has_option(const Arguments& words, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(
        words, [&](const std::string& word) { return starts_with_any(word, prefixes); });
}

std::uint64_t workers_for_shapes(const Options& options, const TaskTable* table,
                                 const Arguments& users) {
    if (table == nullptr || !table->has_shapes() || options.workers == 0 || Given(users).has_cpus)
        return 0;
    const SlurmTasks tasks(options, table->all_terms());
    return divided_up(tasks.count * tasks.cpus,
                      static_cast<std::uint64_t>(std::max(options.cpus_per_task, 1)));
}

Arguments size_options(const Options& options, const TaskTable* table, const Arguments& users) {
    const Given given(users);
    Arguments words;
    for (const auto& [name, count] : table != nullptr && table->has_shapes()
                                         ? sizes_for_shapes({options, table->all_terms()}, given)
                                         : sizes_for_workers(options, given)) {
        if (count > 0) words.push_back(fmt::format("--{}={}", name, count));
    }
    return words;
}

}  // namespace gruppetto
