// A farm for one phase of a program that starts and ends MPI itself.
#pragma once

#include <mpi.h>

#include <gruppetto/gruppetto.hpp>

#include <functional>
#include <memory>

namespace gruppetto {

class Runners;

/// Makes a farm of `comm`, all of whose ranks must call this. Rank 0 is the master: its `options`
/// count, and it calls `phase` on the calling thread. Each other rank lends one worker.
///
/// It returns on all ranks, or throws on all: std::invalid_argument for bad options, RunStopped, or
/// what `phase` has thrown. Of that, the other ranks get a std::runtime_error with the same words,
/// unless it is one of these two or a TaskError.
void run_on(MPI_Comm comm, Runners& runners, const Options& options,
            const std::function<void(Farm&)>& phase);

/// The source of the processes that run kernels, for any number of calls of run_on. Each rank makes
/// one before MPI_Init and before any thread of its own. Kernels see the globals as they are then.
class Runners {
public:
    /// `init` takes the place of Options::init. Throws std::logic_error after MPI_Init.
    explicit Runners(std::function<void()> init = {});
    ~Runners();
    Runners(const Runners&) = delete;
    Runners& operator=(const Runners&) = delete;

private:
    friend void run_on(MPI_Comm comm, Runners& runners, const Options& options,
                       const std::function<void(Farm&)>& phase);

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace gruppetto
