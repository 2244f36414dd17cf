/* Gruppetto for C: a farm for one phase of a program that starts and ends MPI itself. */
#ifndef GRUPPETTO_MPI_H
#define GRUPPETTO_MPI_H

#include <gruppetto/gruppetto.h>
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Takes the place of gruppetto_start. Call it once in each rank: after gruppetto_register, and
 * before MPI_Init and any thread. Kernels see the globals as they are then.
 *
 * `init` runs once in each runner before its first task, and returns 0. It may be NULL. */
int gruppetto_start_runners(int (*init)(void));

/* Makes a farm of `comm`, all of whose ranks must call this. Rank 0 is the master: it calls
 * `phase(data)`, in which gruppetto_map works. Each other rank lends one worker. `options` holds
 * flags of `gruppetto run`, or is NULL; those of rank 0 count.
 *
 * All ranks return the same status: GRUPPETTO_BAD_CALL for bad options, GRUPPETTO_RUN_STOPPED, or
 * what `phase` has returned. */
int gruppetto_run_on(MPI_Comm comm, const char* options, int (*phase)(void* data), void* data);

#ifdef __cplusplus
}
#endif

#endif
