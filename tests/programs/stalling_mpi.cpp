// For LD_PRELOAD: once the file `stall` exists, rank 0's sends hang, as over OFI to a dead rank.
// Once `abort` does, they abort, as over UCX.
#include <mpi.h>
#include <unistd.h>

#include <cstdlib>

extern "C" int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag,
                         MPI_Comm comm, MPI_Request* request) {
    while (dest != 0 && access("stall", F_OK) == 0) pause();
    if (dest != 0 && access("abort", F_OK) == 0) std::abort();
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}
