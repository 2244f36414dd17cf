// run_on for C++.
#include <gruppetto/mpi.hpp>

#include "embedded/embedded_rank.hpp"

namespace gruppetto {

struct Runners::State : EmbeddedRank {
    using EmbeddedRank::EmbeddedRank;
};

Runners::Runners(std::function<void()> init) : state_(std::make_unique<State>(std::move(init))) {}

Runners::~Runners() = default;

void run_on(MPI_Comm comm, Runners& runners, const Options& options, const PhaseBody& phase) {
    runners.state_->run_on(
        comm, [&] { return options; }, phase);
}

}  // namespace gruppetto
