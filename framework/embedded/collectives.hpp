// All that run_on asks of MPI. It is done on the caller's thread and on a duplicate of its
// communicator, and it sleeps while it waits, because the rank's CPU is its worker's.
#pragma once

#include <mpi.h>

#include "base/bytes.hpp"

namespace gruppetto {

class Collectives {
public:
    // Throws std::logic_error if MPI is not running, or a farm cannot be made of `comm`.
    explicit Collectives(MPI_Comm comm);
    Collectives(const Collectives&) = delete;
    Collectives& operator=(const Collectives&) = delete;
    ~Collectives() { MPI_Comm_free(&comm_); }

    int rank() const { return rank_; }
    int size() const { return size_; }
    int rank_in_world() const { return rank_in_world_; }

    // Rank 0 gets what each rank has given, and the others get nothing.
    std::vector<Bytes> gather(const Bytes& own);
    // All get what rank 0 has given.
    Bytes broadcast(Bytes bytes = {});

private:
    MPI_Comm comm_ = MPI_COMM_NULL;
    int rank_ = 0;
    int size_ = 0;
    int rank_in_world_ = 0;
};

}  // namespace gruppetto
