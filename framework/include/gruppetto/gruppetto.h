/* Gruppetto for C: a task farm for MPI clusters that does not wait for its slowest worker. */
#ifndef GRUPPETTO_GRUPPETTO_H
#define GRUPPETTO_GRUPPETTO_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gruppetto's own statuses are negative, which leaves the positive ones to kernels. */
enum {
    GRUPPETTO_OK = 0,
    GRUPPETTO_TASK_FAILED = -1,
    GRUPPETTO_BAD_CALL = -2,
    GRUPPETTO_INTERNAL_ERROR = -3,
    /* Under gruppetto_run_on: by --walltime, --fail-fast or the loss of all workers, say. */
    GRUPPETTO_RUN_STOPPED = -75
};

/* Fills `result`, which starts as zeros, and returns 0. Any other status fails the attempt. */
typedef int (*gruppetto_kernel)(const void* input, void* result, const void* shared);

/* Makes a kernel known in every process, so it must come before gruppetto_start. The record and a
 * resume know the kernel by `name`. */
int gruppetto_register(const char* name, gruppetto_kernel kernel);

/* Starts the farm, and returns on the master alone. Call it once, before any thread starts and
 * without MPI_Init. Kernels do not see globals that are set after it.
 *
 * `options` holds flags of `gruppetto run`, which GRUPPETTO_OPTIONS overrides. `init` runs once in
 * each runner before its first task, and returns 0. Either may be NULL. */
int gruppetto_start(const char* options, int (*init)(void));

/* Calls the kernel for each of `count` inputs, and stores the results in input order. Sizes are in
 * bytes: of one input, of one result, and of the data that all calls share. A pointer may be NULL
 * where its size is 0.
 *
 * If a task fails for good, its result is left as it was, and GRUPPETTO_TASK_FAILED is returned
 * once all tasks have ended. `statuses`, unless NULL, gets for each task what its kernel returned,
 * or GRUPPETTO_TASK_FAILED if it did not return. */
int gruppetto_map(gruppetto_kernel kernel, size_t count, const void* inputs, size_t input_size,
                  void* results, size_t result_size, const void* shared, size_t shared_size,
                  int* statuses);

typedef struct gruppetto_bytes {
    void* data;
    size_t size;
} gruppetto_bytes;

/* As gruppetto_map, for values of varying length. A result has `result_size` bytes unless its
 * kernel calls gruppetto_resize_result. The caller must free() each result's data, which is NULL
 * for a task that failed. */
int gruppetto_map_varying(gruppetto_kernel kernel, size_t count, const gruppetto_bytes* inputs,
                          gruppetto_bytes* results, size_t result_size, const void* shared,
                          size_t shared_size, int* statuses);

/* Stands for a submitted task, or for none if it is 0. Any thread may use it. */
typedef uint64_t gruppetto_future;

/* Queues one call of the kernel and returns at once. The arguments are copied. The result has
 * `result_size` bytes unless the kernel calls gruppetto_resize_result. */
int gruppetto_submit(gruppetto_kernel kernel, const void* input, size_t input_size,
                     size_t result_size, const void* shared, size_t shared_size,
                     gruppetto_future* future);
/* Waits for the task, and copies its result, which must fit in `room` bytes. If the task failed, it
 * returns what the kernel did, or GRUPPETTO_TASK_FAILED if that did not return or was cancelled. */
int gruppetto_get(gruppetto_future future, void* result, size_t room);
/* Waits for the task, and returns the size of its result, or 0 if there is none. */
size_t gruppetto_result_size(gruppetto_future future);
/* These two return 1 if the task has ended in any way, 0 if not, or a negative status. */
int gruppetto_ready(gruppetto_future future);
int gruppetto_wait_for(gruppetto_future future, double seconds);
/* Waits until one of the tasks has ended, and gives its index. Futures that are 0 are skipped, and
 * if all are, the index is `count`. */
int gruppetto_wait_any(const gruppetto_future* futures, size_t count, size_t* index);
/* Stops the task, or keeps it from starting. Returns 1, 0 if it had ended, or a negative status. */
int gruppetto_cancel(gruppetto_future future);
/* Cancels every submitted task that has not ended. */
int gruppetto_cancel_all(void);
/* Releases the future and its result, and sets it to 0. Its task is not cancelled. */
int gruppetto_free(gruppetto_future* future);

/* Writes run.h5 and prints the summary, which the program's exit would otherwise do. */
int gruppetto_finish(void);

/* Why this thread's latest failed call failed. Valid until its next one. */
const char* gruppetto_error(void);

/* The rest is for kernels, at any depth and on any thread. Outside a task these do nothing and
 * return 0 or NULL, so the same routine still runs without a farm. */

/* The sizes in bytes of a C kernel's arguments. */
size_t gruppetto_input_size(void);
size_t gruppetto_shared_size(void);
/* Gives a C kernel's result another size, and returns its new address, as realloc does. New bytes
 * are zeros. NULL if there is no memory, or the size is over 1 GiB. Call it from one thread. */
void* gruppetto_resize_result(size_t size);

/* `done` of `total` units are finished. Use one unit for all of a kernel's tasks. */
void gruppetto_progress(double done, double total);
/* `count` more units are finished, where the total is not known. */
void gruppetto_tick(uint64_t count);
/* This attempt's result is no longer wanted. A kernel that asks gets a second to return. */
int gruppetto_cancelled(void);

/* Offers the state from which the task could go on, and so agrees to be moved. It costs a flag test
 * unless the state is wanted now. If the task is being moved, the call never returns. Call it from
 * one thread, while no other changes the state. */
int gruppetto_checkpoint(const void* state, size_t size);
/* The size of the checkpoint from which this attempt goes on, or 0 if there is none. It is copied
 * to `state` if it fits in `room` bytes. */
size_t gruppetto_restore(void* state, size_t room);

/* The task's number in the run, from 1. */
uint64_t gruppetto_task_id(void);
/* The same in every attempt, and different for every task. */
uint64_t gruppetto_seed(void);
/* The number of the worker that runs this attempt, from 1. */
int gruppetto_worker(void);
/* A folder private to this attempt, made on first use; NULL if that fails. The winner's becomes
 * RUN/results/ID. Valid until this thread asks again. */
const char* gruppetto_output_dir(void);

#ifdef __cplusplus
}
#endif

#endif
