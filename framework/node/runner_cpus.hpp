// The CPUs of a runner, and the threads that OpenMP and the BLAS libraries start in it. They are
// its worker's share, but for an attempt that is granted others.
#pragma once

#include <map>

#include "base/process.hpp"
#include "model/resources.hpp"

namespace gruppetto {

// Gives libraries what their variables say now, as they have read them when the program was loaded.
void set_library_threads();

class RunnerCpus {
public:
    // Due before each batch.
    void follow(const Grant& grant) {
        const bool has_other_threads = grant.threads != threads_;
        if (has_other_threads) change_threads(grant.threads);
        if (has_other_threads || grant.bound_cpus != cpus_) change_cpus(grant.bound_cpus);
    }

private:
    void change_threads(std::uint32_t threads);
    void change_cpus(const CpuList& cpus);

    // As granted; 0 and empty while the runner has its own.
    std::uint32_t threads_ = 0;
    CpuList cpus_;
    // To go back to.
    std::map<std::size_t, int> own_threads_;  // by library
    Environment own_environment_;
    CpuList own_cpus_;
};

}  // namespace gruppetto
