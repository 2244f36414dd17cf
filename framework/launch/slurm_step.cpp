#include "launch/slurm_step.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"

namespace gruppetto {

void prepare_step(Environment& environment) {
    // Drop what would size the step like the job's own tasks. These are prefixes, because a
    // heterogeneous job has each variable once for every component.
    erase_by_prefix(environment, {"SLURM_CPUS_PER_", "SRUN_CPUS_PER_TASK", "SLURM_NTASKS_PER_",
                                  "SLURM_TRES_", "SLURM_GPUS=", "SLURM_GPUS_PER_",
                                  "SLURM_GPUS_HET_GROUP_", "SLURM_GPU_BIND", "SLURM_MEM_PER_GPU",
                                  "SLURM_EXACT", "SLURM_EXTERNAL_LAUNCHER", "SRUN_EXPORT_ENV"});
    set_in(environment, "SLURM_OVERLAP", "1");  // this may itself be a step, as under `srun --pty`
    set_in(environment, "SLURM_EXPORT_ENV", "ALL");
    // Under OOMKillStep, one task that runs out of memory would take every worker with it.
    set_in(environment, "SLURM_OOM_KILL_STEP", "0");
}

// Slurm copies the job's GPU request to a step that makes none: one task's worth, or more than the
// step's nodes have. A request per socket prevents that, and as it does not apply to steps, the
// step gets all there are. No other form can give nodes different numbers.
void request_all_gpus(Environment& environment, const JobStatus& job) {
    // If some node has no GPU, the job made no GPU request, so there is none to override.
    const std::vector<unsigned> gpus = job.gpus();
    if (gpus.empty() || std::count(gpus.begin(), gpus.end(), 0U) > 0) return;
    set_in(environment, "SLURM_GPUS_PER_SOCKET", "1");
    // With a request of its own, the step no longer inherits the job's other resources.
    const std::string per_node = job["TresPerNode"];
    std::vector<std::string> others;
    for (const std::string_view resource : split(per_node, ',')) {
        if (!resource.empty() && count_gpus(resource) == 0)
            others.emplace_back(without_gres_prefix(resource));
    }
    erase_from(environment, "SLURM_GRES");
    if (!others.empty()) set_in(environment, "SLURM_GRES", join(others, ","));
}

std::optional<std::string> container_trouble(const std::string& program,
                                             const Environment& environment) {
    auto image = value_in(environment, "APPTAINER_CONTAINER");
    if (!image) image = value_in(environment, "SINGULARITY_CONTAINER");
    // What is bound into a container from the host is another file system than its root.
    struct stat root {};
    struct stat folder {};
    if (!image || stat("/", &root) != 0 ||
        stat(std::filesystem::absolute(program).parent_path().c_str(), &folder) != 0 ||
        root.st_dev != folder.st_dev) {
        return std::nullopt;
    }
    return fmt::format(
        "{} is inside the image {}, and Slurm starts programs outside it; in a batch script, use "
        "`srun --mpi=pmix apptainer exec IMAGE PROGRAM`, or leave srun out on a single node",
        printable(program, 4096), printable(*image, 4096));
}

}  // namespace gruppetto
