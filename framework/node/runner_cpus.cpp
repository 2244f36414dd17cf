#include "node/runner_cpus.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "node/task_setting.hpp"
#include "probes/host.hpp"

// Each is null unless the program links its library.
extern "C" {
[[gnu::weak]] int omp_get_max_threads();
[[gnu::weak]] void omp_set_num_threads(int count);
[[gnu::weak]] void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags);
[[gnu::weak]] int openblas_get_num_threads();
[[gnu::weak]] void openblas_set_num_threads(int count);
[[gnu::weak]] int MKL_Get_Max_Threads();
[[gnu::weak]] void MKL_Set_Num_Threads(int count);
// BLIS is built with integers of 32 or of 64 bits. These two suit both.
[[gnu::weak]] int bli_thread_get_num_threads();
[[gnu::weak]] void bli_thread_set_num_threads(std::int64_t count);
}

namespace gruppetto {
namespace {

// The linker finds a static library's function, and dlsym that of a library which another has
// loaded, as libblas.so does OpenBLAS.
template <class Function>
Function* linked_or_loaded(Function* linked, const char* name) {
    return linked != nullptr ? linked : reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}
#define GRUPPETTO_FIND(function) linked_or_loaded(function, #function)

// Calls `visit` with each library's index in thread_variables, and its functions to get and set the
// count of threads.
void each_threaded_library(const auto& visit) {
    std::size_t index = 0;
    const auto if_present = [&](auto* get, auto* set) {
        if (get != nullptr && set != nullptr) visit(index, get, set);
        ++index;
    };
    if_present(GRUPPETTO_FIND(omp_get_max_threads), GRUPPETTO_FIND(omp_set_num_threads));
    if_present(GRUPPETTO_FIND(openblas_get_num_threads), GRUPPETTO_FIND(openblas_set_num_threads));
    if_present(GRUPPETTO_FIND(MKL_Get_Max_Threads), GRUPPETTO_FIND(MKL_Set_Num_Threads));
    if_present(GRUPPETTO_FIND(bli_thread_get_num_threads),
               GRUPPETTO_FIND(bli_thread_set_num_threads));
}

// LLVM's and Intel's OpenMP give a new thread the CPUs that the process had at first. So the
// threads have to be there before they are bound. Both have this entry of GCC's.
void start_openmp_threads() {
    if (auto* const run_in_parallel = GRUPPETTO_FIND(GOMP_parallel))
        run_in_parallel([](void*) {}, nullptr, 0, 0);
}
#undef GRUPPETTO_FIND

}  // namespace

void set_library_threads() {
    each_threaded_library([](std::size_t index, auto*, auto* set) {
        if (const char* const count = std::getenv(thread_variables.at(index)))
            set(std::atoi(count));
    });
}

// The variables are for programs that a kernel starts, and libraries that it loads.
void RunnerCpus::change_threads(std::uint32_t threads) {
    if (std::exchange(threads_, threads) == 0) {
        own_environment_ = current_environment();
        each_threaded_library(
            [&](std::size_t index, auto* get, auto*) { own_threads_[index] = get(); });
    }
    Environment wanted = own_environment_;
    if (threads > 0) limit_threads(wanted, threads);
    for (const char* const name : thread_variables) {
        const std::string value(value_in(wanted, name).value_or(""));
        value.empty() ? unsetenv(name) : setenv(name, value.c_str(), 1);
    }
    if (threads > 0) {
        set_library_threads();
        return start_openmp_threads();
    }
    each_threaded_library([&](std::size_t index, auto*, auto* set) {
        if (own_threads_.contains(index)) set(own_threads_[index]);
    });
}

// Each thread has a binding of its own, and the libraries' pools outlast a task.
void RunnerCpus::change_cpus(const CpuList& cpus) {
    if (std::exchange(cpus_, cpus).empty()) own_cpus_ = allowed_cpus();
    const Share share{cpus.empty() ? own_cpus_ : cpus, 0, {}};
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
        try {
            bind_to(share, std::stoi(thread.path().filename()));
        } catch (const std::system_error&) {
            continue;  // it has ended, or the CPUs are another rank's and a cpuset forbids them
        }
    }
}

}  // namespace gruppetto
