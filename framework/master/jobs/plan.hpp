#pragma once

#include <functional>
#include <gruppetto/detail/job.hpp>
#include <gruppetto/options.hpp>

#include "base/process.hpp"
#include "model/injection.hpp"
#include "probes/program_files.hpp"
#include "probes/slurm.hpp"
#include "tasks/task_table.hpp"

namespace gruppetto {

// How to start the program again, as a node that joins. Empty for commands.
struct Invocation {
    std::vector<std::string> words;
    std::string folder;

    void fields(auto& visit) { visit(words, folder); }
};

// The jobs of one `submit --jobs`. Each has nodes, and a master that stands by until it is needed.
struct Campaign {
    std::string name;
    unsigned jobs = 1;
};

// For commands that have shapes of their own. Such tasks may also be added in mid-run.
struct Packing {
    bool is_from_start = false;
    ShapesInUse shapes{};  // that the nodes must be able to hold, or the run does not start
    std::uint32_t cpus_per_worker = 1;  // that a node offers
    std::uint64_t node_memory = 0;      // in place of what each node finds that it has
    // Whether any task asks for them. If none does, tasks are not confined to a part.
    bool counts_cpus = false;
    bool counts_gpus = false;
};

using MessageSink = std::function<void(std::string_view message)>;

// What a master is started with, already checked.
struct Plan {
    Options options;
    std::vector<Injection> injections;
    Environment environment;  // for tasks
    std::optional<Allocation> allocation;
    bool kernels = false;
    std::vector<ProgramFile> program;
    Invocation invocation{};
    std::optional<Campaign> campaign{};
    std::uint64_t party = 0;   // of the nodes that were started with this master, if they talk TCP
    bool spans_hosts = false;  // that party does, whether or not a Slurm job says so
    std::function<void()> stand_by{};  // called while another job is the master; may throw

    // For an interpreter.
    std::string preamble{};      // what each runner starts with
    bool has_near_node = false;  // the party's first node needs no TCP
    MessageSink messages{};      // takes the farm's messages in place of standard error

    // For commands.
    std::string flags{};  // that `gruppetto run RUN` goes on with
    Terms default_terms{};
    Packing packing{};
    Seconds wanted_grace = 0;
    Seconds grace = 0;                // that, once some task has restart files
    bool has_exclusive_task = false;  // which is not idempotent, whatever the run says
    bool is_open = false;             // it waits for more tasks
    Seconds idle_timeout = never;     // for that long

    // For the run's first tasks, and for all that are added.
    void provide_for(const TaskTable& table) {
        if (table.uses(Key::restart)) grace = wanted_grace;
        packing.counts_cpus =
            packing.counts_cpus || table.uses(Key::cpus) || table.uses(Key::ranks);
        // Workers that have been given GPUs of their own keep them.
        packing.counts_gpus =
            packing.counts_gpus || (table.uses(Key::gpus) && options.gpus_per_task == 0);
    }
};

// What stands for the arguments of a task that takes futures.
struct Lineage {
    std::string by_results;     // in its identity
    std::string by_seeds;       // in its seed
    bool parents_stand = true;  // none of them runs in this session
};

// For tasks of a stream so far on that replicas are no longer counted.
struct PlaceInStream {
    std::uint64_t position = 0;
    std::shared_ptr<std::optional<std::uint64_t>> seed;  // of the stream, once it has one
};

// What tasks are known by where their bytes will not do, as equal values may be encoded otherwise
// in the next process.
struct TaskKeys {
    std::uint64_t function = 0;  // for their identities
    std::uint64_t name = 0;      // for their seeds, which outlast an edit of the function
    std::vector<std::uint64_t> arguments{};  // by position
};

// One call of map or submit, some tasks of a for_each, or the list of commands.
struct Submission {
    // A `block` is the part of a stream that a resume knows only as a whole.
    enum class Call : std::uint8_t { map, submit, stream, block };

    detail::Job job;
    Origins origins{};
    std::shared_ptr<const TaskTable> table{};  // null if no command has attributes
    Call call = Call::map;
    std::optional<Lineage> lineage{};
    std::optional<PlaceInStream> late_in_stream{};
    std::optional<TaskKeys> keys{};
};

}  // namespace gruppetto
