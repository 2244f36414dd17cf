/* Code that reports nothing, in a shared library that the build instruments. */
#define _POSIX_C_SOURCE 200809L
#include <time.h>

__attribute__((noinline)) void counted_step(void) {
    __asm__ volatile("");
}

static void left_out_step(void) {}

__attribute__((noinline, no_instrument_function)) void marked_step(void) {
    __asm__ volatile("");
}

void steps_in_openmp(int count) {
#pragma omp parallel for num_threads(4)
    for (int step = 0; step < count; ++step) {
        counted_step();
        left_out_step();
        marked_step();
    }
}

int openmp_threads(void) {
    int count = 0;
#pragma omp parallel reduction(+ : count)
    ++count;
    return count;
}

void doze(int milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}
