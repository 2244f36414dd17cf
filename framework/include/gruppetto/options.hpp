#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace gruppetto {

/// A field per flag of `gruppetto run`. Flags in GRUPPETTO_OPTIONS override these.
/// Set fields by name: later versions may add others between them. Times are seconds.
struct Options {
    /// Workers, when the program launches itself. 0 is one per CPU, which is a hardware thread.
    int workers = 0;
    /// CPUs that each worker's tasks are bound to. 0 is no binding, or what the Slurm job names.
    int cpus_per_task = 0;
    /// GPUs that each worker gets for itself. 0 is none, or what the Slurm job names.
    int gpus_per_task = 0;
    /// The run's folder. Empty is a new one under gruppetto-runs/.
    std::filesystem::path out{};
    /// Replace a run that `out` already holds.
    bool overwrite = false;
    /// Skip tasks whose result is in the journal of `out`.
    bool resume = false;
    /// Resume even though the program has changed (`--resume=force`).
    bool force_resume = false;
    /// NAME[:key=value,...]
    std::string policy = "adaptive";
    /// Your promise that two attempts of a task may run at once.
    bool idempotent = false;
    /// Further attempts for a task that fails.
    int retries = 0;
    /// Stop the run when a task has failed for good.
    bool fail_fast = false;
    /// Per attempt. 0 is no limit.
    double timeout = 0;
    /// Stop in good order before this much time has passed. 0 is the Slurm job's limit, or none.
    double walltime = 0;
    /// Put the Slurm batch job back in the queue while the run is unfinished and making progress.
    bool requeue = false;
    /// Where tasks start. Empty is where the run was started.
    std::filesystem::path workdir{};
    /// Print what tasks print in the order of their inputs, not as they end.
    bool keep_order = false;
    /// Do not print what tasks print; `gruppetto output` has it.
    bool quiet = false;
    /// A file that gets a line for each task that has ended, in GNU parallel's format.
    std::filesystem::path joblog{};
    /// Finds progress in what tasks print: its groups are done and, optionally, the total.
    std::string progress_regex{};
    /// The total for a `progress_regex` that finds only a count. 0 is none.
    double progress_total = 0;
    /// An earlier run's folder. Its durations become the tasks' sizes, in place of declared ones.
    std::filesystem::path history{};
    /// Run tasks one by one in this process, without MPI and with live output: for debuggers.
    bool serial = false;
    /// Results of more bytes stay out of the journal, so a resume computes them again. 0 is no
    /// limit.
    std::size_t journal_limit = 0;
    /// False keeps all kernels' results out of the journal.
    bool journal_results = true;
    /// Write kernels' inputs and results into run.h5, under /values.
    bool keep_values = false;
    /// Derive each task's seed from this and from its content, in place of its number.
    std::optional<std::uint64_t> seed{};
    /// Hosts that get no tasks.
    std::vector<std::string> exclude{};
    /// How nodes talk to the master: "auto", "mpi" or "tcp".
    std::string transport = "auto";
    /// The one network interface on which the master listens for nodes. Empty is all of them.
    std::string interface {};
    /// The silence after which a worker's tasks are given to others.
    double lost_after = 10;
    /// One host's power with no core busy, for the energy model.
    double idle_watts = 100;
    /// One host's power with every core busy.
    double peak_watts = 300;
    /// Real faults for demos and tests: slow:WORKER:FACTOR[@T], slowcpu:WORKER:FACTOR[@T],
    /// freeze:WORKER@T, kill:WORKER@T.
    std::vector<std::string> inject{};
    /// Runs once in each runner process before its first task, outside any task's time.
    std::function<void()> init{};
};

}  // namespace gruppetto
