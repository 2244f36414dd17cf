// The bounds that MPI itself sets. Without an argument it does nothing, and prints when it did so.
// With COUNT, rank 0 sends that many messages of 100 MB to rank 1, and prints the seconds.
#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double figure =
        std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
    if (argc > 1) {
        constexpr int size = 100'000'000;
        const auto count = std::stoul(argv[1]);
        std::vector<std::vector<char>> buffers(rank == 0 ? count : 1, std::vector<char>(size, 'x'));
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        for (std::size_t index = 0; index < count; ++index) {
            if (rank == 0) MPI_Send(buffers[index].data(), size, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
            if (rank == 1)
                MPI_Recv(buffers[0].data(), size, MPI_CHAR, 0, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        figure = MPI_Wtime() - start;
    }
    if (rank == 0) std::printf("%.6f\n", figure);
    MPI_Finalize();
}
