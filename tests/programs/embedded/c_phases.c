/* gruppetto_run_on, for test_mpi_programs.py. Each rank writes what it has seen to the file rank-N.
 */
#include <gruppetto/mpi.h>
#include <stdio.h>
#include <stdlib.h>

static long factor = 0;

static int set_factor(void) {
    factor = 10;
    return 0;
}

static int scale(const void* input, void* result, const void* shared) {
    (void)shared;
    *(long*)result = factor * *(const long*)input;
    return *(const long*)input < 0 ? 5 : 0;
}

static int scale_three(void* data) {
    long* values = data;
    const long inputs[3] = {values[0], values[1], values[2]};
    return gruppetto_map(scale, 3, inputs, sizeof(long), values, sizeof(long), NULL, 0, NULL);
}

static int expect_stop(void* data) {
    if (scale_three(data) != GRUPPETTO_RUN_STOPPED) abort();
    return 0;
}

static int submit_four(void* future) {
    const long input = 4;
    return gruppetto_submit(scale, &input, sizeof input, sizeof(long), NULL, 0, future);
}

static int give_up(void* data) {
    (void)data;
    return 42;
}

static void note(FILE* file, int status) {
    fprintf(file, "%d %s\n", status, status == GRUPPETTO_OK ? "ok" : gruppetto_error());
}

int main(int argc, char** argv) {
    gruppetto_register("scale", scale);
    if (gruppetto_start_runners(set_factor) != GRUPPETTO_OK) return 1;
    const int too_early = gruppetto_run_on(MPI_COMM_WORLD, NULL, give_up, NULL);
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char name[32];
    snprintf(name, sizeof name, "rank-%d", rank);
    FILE* file = fopen(name, "w");
    note(file, too_early);

    long good[3] = {1, 2, 3};
    long bad[3] = {-1, 2, 3};
    note(file, gruppetto_run_on(MPI_COMM_WORLD, "--out run", scale_three, good));
    MPI_Bcast(good, 3, MPI_LONG, 0, MPI_COMM_WORLD);
    fprintf(file, "%ld %ld %ld\n", good[0], good[1], good[2]);
    note(file, gruppetto_run_on(MPI_COMM_WORLD, NULL, scale_three, bad));
    note(file,
         gruppetto_run_on(MPI_COMM_WORLD, "--inject kill:1@0 --lost-after 1", expect_stop, bad));
    note(file, gruppetto_run_on(MPI_COMM_WORLD, NULL, give_up, NULL));
    note(file, gruppetto_run_on(MPI_COMM_WORLD, rank == 0 ? "--nonsense" : NULL, give_up, NULL));
    note(file, scale_three(good));

    gruppetto_future future = 0;
    gruppetto_run_on(MPI_COMM_WORLD, NULL, submit_four, &future);
    if (rank == 0) gruppetto_get(future, good, sizeof(long));
    MPI_Bcast(good, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    fprintf(file, "%ld after its phase\n", good[0]);
    fclose(file);
    return MPI_Finalize();
}
