// What the public Runners and run_on stand for.
#pragma once

#include <atomic>

#include "embedded/collectives.hpp"
#include "embedded/phase_farm.hpp"

namespace gruppetto {

// One rank's part in all the phases of its program.
class EmbeddedRank {
public:
    explicit EmbeddedRank(std::function<void()> init);

    // `options` is called on rank 0 alone, and what it throws reaches all ranks.
    void run_on(MPI_Comm comm, const std::function<Options()>& options, const PhaseBody& phase);

private:
    void lead(Collectives& ranks, const std::vector<Bytes>& reports,
              const std::function<Options()>& options, const PhaseBody& phase);

    std::function<void()> init_;
    std::optional<NodeServer> server_;
    std::atomic<unsigned> early_threads_{0};  // until the user has been warned
    std::atomic<unsigned> phases_led_{0};
};

}  // namespace gruppetto
