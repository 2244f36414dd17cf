/* All of the C interface of version 0.1.0. Kernels note their calls in the file `log`, and while
 * the file `hold` exists, `climb` stays at its checkpoint of step 3. */
#include <gruppetto/gruppetto.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static int set_by_init = 0;

static void note(const char* file, const char* word, int number) {
    FILE* log = fopen(file, "a");
    fprintf(log, "%s %d\n", word, number);
    fclose(log);
}

static int init(void) {
    set_by_init = 7;
    return 0;
}

static int scale(const void* input, void* result, const void* shared) {
    const int number = *(const int*)input;
    note("log", "scale", number);
    gruppetto_tick(1);
    *(double*)result = number * *(const double*)shared + set_by_init;
    return number < 0 ? 5 : 0;
}

static int climb(const void* input, void* result, const void* shared) {
    const int steps = *(const int*)input;
    int step = 0;
    char first[4096];
    (void)shared;
    snprintf(first, sizeof first, "%s/first", gruppetto_output_dir());
    if (gruppetto_restore(&step, sizeof step) == 0) note(first, "kept", 1);
    while (step < steps) {
        note("log", "step", ++step);
        gruppetto_progress(step, steps);
        while (step == 3 && access("hold", F_OK) == 0 && !gruppetto_cancelled()) {
            gruppetto_checkpoint(&step, sizeof step);
            usleep(10000);
        }
        if (gruppetto_cancelled()) return 1;
    }
    uint64_t* facts = result;
    facts[0] = gruppetto_task_id();
    facts[1] = gruppetto_seed();
    facts[2] = (uint64_t)gruppetto_worker();
    return 0;
}

int main(void) {
    const gruppetto_kernel kernel = scale;
    const int inputs[3] = {2, -1, 3};
    const double factor = 1.5;
    const int steps = 5;
    double results[3] = {0};
    int statuses[3];
    uint64_t facts[3];

    const int too_early = gruppetto_finish();
    if (gruppetto_register("scale", kernel) != GRUPPETTO_OK ||
        gruppetto_register("climb", climb) != GRUPPETTO_OK ||
        gruppetto_start("-n 1 --out run", init) != GRUPPETTO_OK) {
        return 1;
    }
    printf("%d %d %d %d\n", GRUPPETTO_OK, GRUPPETTO_TASK_FAILED, GRUPPETTO_BAD_CALL,
           GRUPPETTO_INTERNAL_ERROR);
    printf("%d %d\n", too_early, gruppetto_error()[0] != '\0');
    printf("%d\n", gruppetto_map(scale, 3, inputs, sizeof inputs[0], results, sizeof results[0],
                                 &factor, sizeof factor, statuses));
    for (int i = 0; i < 3; ++i) printf("%g %d\n", results[i], statuses[i]);
    gruppetto_map(climb, 1, &steps, sizeof steps, facts, sizeof facts, NULL, 0, NULL);
    printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", facts[0], facts[1], facts[2]);
    return gruppetto_finish();
}
