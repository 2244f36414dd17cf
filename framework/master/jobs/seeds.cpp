#include "master/jobs/seeds.hpp"

#include "base/hash.hpp"
#include "kernels/kernel_table.hpp"

namespace gruppetto {

std::uint64_t Seeds::next_for(std::uint64_t content) {
    return hash_number(replicas_[content]++, content);
}

// Many programs take only a positive number of 32 bits. So few would collide by chance.
std::uint64_t Seeds::next_for_command(std::uint64_t content) {
    for (std::uint64_t wide = next_for(content);; wide = hash_number(0, wide)) {
        const std::uint64_t seed = wide >> 33U;
        if (seed != 0 && of_commands_.insert(seed).second) return seed;
    }
}

void Seeds::give_to(NumberedJob& job) {
    if (!seed_) return;
    job.seeds.reserve(job.count());
    if (job.step() == command_step) {
        // A list that is made anew has all the tasks that were added to the last.
        if (!job.is_added) *this = Seeds(seed_);
        for (Position position = 0; position < job.count(); ++position) {
            const std::string_view name = job.table() ? job.table()->names()[position] : "";
            job.seeds.push_back(next_for_command(job.identity(position, hash_bytes(name, *seed_))));
        }
        return;
    }
    // By the kernel's name, which outlasts a rebuild.
    std::uint64_t of_job = job.keys() ? hash_number(job.keys()->name, *seed_)
                                      : hash_bytes(kernel_name(job.step()), *seed_);
    for (const std::uint64_t argument : job.shared_hashes()) of_job = hash_number(argument, of_job);
    const std::optional<PlaceInStream>& late = job.late_in_stream();
    if (late && !*late->seed) *late->seed = next_for(of_job);
    for (std::uint64_t position = 0; position < job.count(); ++position) {
        const std::uint64_t seed =
            late ? hash_number(late->position + position, job.identity(position, **late->seed))
            : job.lineage() ? next_for(hash_bytes(job.lineage()->by_seeds, ~of_job))
                            : next_for(job.identity(position, of_job));
        job.seeds.push_back(seed >> 1U);  // Fortran has no unsigned numbers
    }
}

}  // namespace gruppetto
