#include "job_size.hpp"

#include <fmt/core.h>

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

// Where Slurm does not track memory, each node has 1 MB, and a job that asks for more is refused.
bool slurm_tracks_memory() {
    const ProgramAnswer answer = ask_program({"sinfo", "--noheader", "--exact", "--format=%m"});
    const auto sizes = split(trim(answer.out), '\n');
    return !answer.succeeded ||
           std::ranges::any_of(sizes, [](std::string_view size) { return trim(size) != "1"; });
}

// Slurm keeps each of its own tasks on one node. So one of those is made as large as the largest
// rank, and the job has as many as the MPI program with the most ranks needs.
Sizes sizes_for_shapes(const Options& options, const std::vector<Terms>& all, const Given& given) {
    std::uint64_t cpus = 1;
    std::uint64_t gpus = 0;
    for (const Terms& terms : all) {
        cpus = std::max<std::uint64_t>(cpus, terms.shape.cpus);
        gpus = std::max(gpus, divided_up(terms.shape.gpus, whole_gpu));
    }
    const auto workers = static_cast<std::uint64_t>(options.workers);
    std::uint64_t tasks =
        divided_up(workers * static_cast<std::uint64_t>(std::max(options.cpus_per_task, 1)), cpus);
    std::uint64_t megabytes = 0;  // for each of those tasks
    for (const Terms& terms : all) {
        const Shape& shape = terms.shape;
        std::uint64_t ranks_in_one = std::min<std::uint64_t>(cpus / shape.cpus, shape.ranks);
        if (shape.gpus > 0) ranks_in_one = std::min(ranks_in_one, gpus * whole_gpu / shape.gpus);
        tasks = std::max(tasks, divided_up(shape.ranks, ranks_in_one));
        megabytes = std::max(megabytes,
                             divided_up(terms.most_memory / shape.ranks * ranks_in_one, 1U << 20U));
    }
    Sizes sizes;
    if (!given.has_cpus) {
        sizes = {{"ntasks", given.has_nodes && tasks == 1 ? 0 : tasks}, {"cpus-per-task", cpus}};
    }
    const bool counts_tasks = !given.has_cpus && tasks > 1;
    if (!given.has_gpus) sizes.emplace_back(counts_tasks ? "gpus-per-task" : "gpus-per-node", gpus);
    if (given.has_memory || given.is_exclusive || megabytes == 0 || !slurm_tracks_memory())
        return sizes;
    if (counts_tasks) {
        sizes.emplace_back("mem-per-cpu", divided_up(megabytes, cpus));
    } else if (!given.has_cpus) {
        sizes.emplace_back("mem", megabytes);
    }
    return sizes;
}

}  // namespace

bool has_option(const Arguments& words, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(
        words, [&](const std::string& word) { return starts_with_any(word, prefixes); });
}

Arguments size_options(const Options& options, const TaskTable* table, const Arguments& users) {
    const Given given(users);
    Arguments words;
    for (const auto& [name, count] : table != nullptr && table->has_shapes()
                                         ? sizes_for_shapes(options, table->all_terms(), given)
                                         : sizes_for_workers(options, given)) {
        if (count > 0) words.push_back(fmt::format("--{}={}", name, count));
    }
    return words;
}

}  // namespace gruppetto
