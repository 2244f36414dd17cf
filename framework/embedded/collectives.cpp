#include "embedded/collectives.hpp"

#include <numeric>

#include "base/waiting.hpp"
#include "wire/mpi/plain_mpi.hpp"

namespace gruppetto {
namespace {

using plain_mpi::check;

// `start` begins a collective, and fills in its request.
void complete(const auto& start) {
    plain_mpi::request request;
    check(start(&request.handle));
    for (const Seconds began = steady_now(); !request.test();)
        sleep_for(poll_pause(steady_now() - began));
}

void require_usable(MPI_Comm comm) {
    int has_ended = 0;
    check(MPI_Finalized(&has_ended));
    if (!plain_mpi::environment::initialized() || has_ended != 0)
        throw std::logic_error("run_on belongs between MPI_Init and MPI_Finalize");
    if (comm == MPI_COMM_NULL)
        throw std::invalid_argument("run_on got MPI_COMM_NULL; only the farm's ranks call it");
    int joins_two_groups = 0;
    check(MPI_Comm_test_inter(comm, &joins_two_groups));
    if (joins_two_groups != 0)
        throw std::invalid_argument("run_on got an intercommunicator; use MPI_Intercomm_merge");
}

}  // namespace

Collectives::Collectives(MPI_Comm comm) {
    require_usable(comm);
    check(MPI_Comm_rank(comm, &rank_));
    check(MPI_Comm_size(comm, &size_));
    check(MPI_Comm_rank(MPI_COMM_WORLD, &rank_in_world_));
    check(MPI_Comm_dup(comm, &comm_));
    check(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN));
}

std::vector<Bytes> Collectives::gather(const Bytes& own) {
    const int own_size = static_cast<int>(own.size());
    std::vector<int> sizes(static_cast<std::size_t>(rank_ == 0 ? size_ : 0));
    complete([&](MPI_Request* request) {
        return MPI_Igather(&own_size, 1, MPI_INT, sizes.data(), 1, MPI_INT, 0, comm_, request);
    });
    std::vector<int> starts(sizes.size());
    std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
    Bytes all(static_cast<std::size_t>(std::reduce(sizes.begin(), sizes.end())), '\0');
    complete([&](MPI_Request* request) {
        return MPI_Igatherv(own.data(), own_size, MPI_CHAR, all.data(), sizes.data(), starts.data(),
                            MPI_CHAR, 0, comm_, request);
    });
    std::vector<Bytes> each;
    each.reserve(sizes.size());
    for (std::size_t rank = 0; rank < sizes.size(); ++rank)
        each.emplace_back(all.data() + starts[rank], sizes[rank]);
    return each;
}

Bytes Collectives::broadcast(Bytes bytes) {
    int size = static_cast<int>(bytes.size());
    complete(
        [&](MPI_Request* request) { return MPI_Ibcast(&size, 1, MPI_INT, 0, comm_, request); });
    bytes.resize(static_cast<std::size_t>(size));
    complete([&](MPI_Request* request) {
        return MPI_Ibcast(bytes.data(), size, MPI_CHAR, 0, comm_, request);
    });
    return bytes;
}

}  // namespace gruppetto
