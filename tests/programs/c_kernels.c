/* Programs for tests/mpi/test_c_and_fortran.py. The first argument picks one. */
#define _POSIX_C_SOURCE 200809L
#include <gruppetto/gruppetto.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void note(const char* path, long number) {
    FILE* file = fopen(path, "a");
    fprintf(file, "%ld\n", number);
    fclose(file);
}

static int table = 0;

static int load_table(void) {
    table += 100;
    return getenv("INIT_FAILS") != NULL ? 9 : 0;
}

static int scale(const void* input, void* result, const void* shared) {
    *(long*)result = *(const int*)input * *(const long*)shared + table;
    return 0;
}

static void scaled(void) {
    enum { count = 50000 };
    static int numbers[count];
    static long results[count];
    for (int i = 0; i < count; ++i) numbers[i] = i;
    for (long factor = 2; factor <= 3; ++factor) {
        if (gruppetto_map(scale, count, numbers, sizeof(int), results, sizeof(long), &factor,
                          sizeof factor, NULL) != GRUPPETTO_OK) {
            puts(gruppetto_error());
            return;
        }
        int right = 0;
        for (int i = 0; i < count; ++i) right += results[i] == i * factor + 100;
        printf("%d right\n", right);
    }
}

static int misbehave(const void* input, void* result, const void* shared) {
    const int how = *(const int*)input;
    *(int*)result = shared == NULL ? 10 * how : 0;
    note("log", how);
    if (how == 3) exit(0);
    if (how == 4) raise(SIGKILL);
    if (how == 5) return gruppetto_map(misbehave, 0, NULL, 0, NULL, 0, NULL, 0, NULL);
    return how == 2 ? 7 : 0;
}

static void failures(void) {
    const int ways[6] = {1, 2, 3, 4, 5, 6};
    int results[6] = {-9, -9, -9, -9, -9, -9};
    int statuses[6];
    const int status =
        gruppetto_map(misbehave, 6, ways, sizeof(int), results, sizeof(int), NULL, 0, statuses);
    printf("%d %s\n", status, gruppetto_error());
    for (int i = 0; i < 6; ++i) printf("%d %d\n", statuses[i], results[i]);
}

/* Its first attempt waits at step 3 to be saved, and then to be stopped. */
static int count_on(const void* input, void* result, const void* shared) {
    (void)input, (void)shared;
    int step = 0;
    char too_small = 0;
    const size_t size = gruppetto_restore(&too_small, 1);
    if (too_small != 0 || gruppetto_restore(&step, sizeof step) != size) return 1;
    while (step < 5) {
        note("log", ++step);
        gruppetto_progress(step, 5);
        while (step == 3 && !gruppetto_cancelled()) {
            gruppetto_checkpoint(&step, sizeof step);
            nanosleep(&(struct timespec){0, 10000000}, NULL);
        }
    }
    char path[4096];
    snprintf(path, sizeof path, "%s/seed", gruppetto_output_dir());
    note(path, gruppetto_seed() != 0);
    *(long*)result = (long)gruppetto_task_id() * 10 + gruppetto_worker();
    return 0;
}

static void counting(void) {
    long result = 0;
    gruppetto_map(count_on, 1, NULL, 0, &result, sizeof result, NULL, 0, NULL);
    printf("%ld\n", result);
}

static void show(int status) {
    printf("%d %s\n", status, status == GRUPPETTO_OK ? "fine" : gruppetto_error());
}

static void misuse_before_start(void) {
    show(gruppetto_register("scale", misbehave));
    show(gruppetto_register(NULL, NULL));
    show(gruppetto_map(scale, 0, NULL, 0, NULL, 0, NULL, 0, NULL));
    show(gruppetto_start("--retries many", NULL));
    show(gruppetto_checkpoint(NULL, 4));
    gruppetto_progress(1, 2);
    gruppetto_tick(1);
    show(gruppetto_checkpoint(&table, sizeof table) + gruppetto_cancelled() + gruppetto_worker() +
         (int)gruppetto_restore(&table, sizeof table) + (gruppetto_output_dir() != NULL));
}

static void misuse(void) {
    int number = 0;
    show(gruppetto_register("late", scale));
    show(gruppetto_start(NULL, NULL));
    show(gruppetto_map(NULL, 0, NULL, 0, NULL, 0, NULL, 0, NULL));
    show(gruppetto_map(scale, 1, NULL, 4, &number, 4, NULL, 0, NULL));
    show(gruppetto_map(scale, 1, &number, 4, &number, (size_t)-1, NULL, 0, NULL));
    show(gruppetto_map(scale, (size_t)-1, &number, 4, &number, 4, NULL, 0, NULL));
    show(gruppetto_map(scale, 0, NULL, 4, NULL, 4, NULL, 0, NULL));
    show(gruppetto_finish());
    show(gruppetto_map(scale, 0, NULL, 4, NULL, 4, NULL, 0, NULL));
}

int main(int argc, char** argv) {
    const char* name = argc > 1 ? argv[1] : "";
    gruppetto_register("scale", scale);
    if (strcmp(name, "before-start") == 0) {
        misuse_before_start();
        return 0;
    }
    gruppetto_register("misbehave", misbehave);
    gruppetto_register("count_on", count_on);
    if (gruppetto_start("-n 2 --out run", load_table) != GRUPPETTO_OK) return 70;
    if (strcmp(name, "scaled") == 0) scaled();
    if (strcmp(name, "failures") == 0) failures();
    if (strcmp(name, "counting") == 0) counting();
    if (strcmp(name, "misuse") == 0) misuse();
    for (int i = 2; i < argc; ++i) printf("[%s]\n", argv[i]);
}
