// All use of MPI. One thread starts it and ends it, and one at a time uses it.
#pragma once

#include <sys/types.h>

#include <memory>

#include "wire/link.hpp"

namespace gruppetto::mpi_world {

struct Place {
    int rank = 0;
    int size = 1;
    bool threads_may_take_turns = true;  // MPI has granted MPI_THREAD_SERIALIZED
};

// Each is launched in its own way. MPICH's derivatives count as `other`.
enum class Stack { open_mpi_4, open_mpi_5, mpich, other };

Stack stack();
// As the library names itself.
std::string library_version();
bool already_started();
// Puts the settings that keep a stopped or dead rank from harming the others into the environment,
// unless the user chose otherwise. Call before any thread starts.
void prefer_safe_settings();
// Ends the process if the other ranks never arrive.
Place start();
std::unique_ptr<Link> make_link();
// Removes the names of the files through which that rank shares memory with others. Open MPI leaves
// that to mpirun, which may be killed. Returns their paths.
std::vector<std::string> unlink_shared_memory_of(pid_t rank);
// The same for this rank, in a way that finalize() allows for.
void unlink_own_shared_memory();

// The name of the MPI call in which the main thread is busy, if any. For a process that is about to
// end, as it takes a signal for good.
std::optional<std::string> call_of_main_thread();

// Only when every rank will call it. Should it hang all the same, the process ends with `code`.
void finalize(int code);
// Ends all ranks, stopped ones too, unless mpirun was told to survive lost ranks.
[[noreturn]] void abort(int code);

}  // namespace gruppetto::mpi_world
