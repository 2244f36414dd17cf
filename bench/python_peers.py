"""Times mpi4py.futures or Dask for speed.py, and prints the seconds.

Arguments: PEER WORKERS WORK COUNT CHUNK ROUNDS. PEER is dask, mpi4py, or mpi4py-spin for backoff=0;
the last two run under mpirun. Start-up and one warm-up map are not timed.
"""

import os
import sys
import time
from typing import Any, Callable


def same(number: int) -> int:
    return number


def true(number: int) -> int:
    return number + os.waitpid(os.posix_spawn("/bin/true", ["true"], os.environ), 0)[1]


def time_maps(run_map: Callable[[Any, list[int], int], list[int]]) -> None:
    work = {"same": same, "true": true}[sys.argv[3]]
    count, chunk, rounds = map(int, sys.argv[4:])
    inputs = list(range(count))
    run_map(work, inputs[:8], chunk)
    start = time.perf_counter()
    for _ in range(rounds):
        results = run_map(work, inputs, chunk)
    print(time.perf_counter() - start)
    assert results == inputs


def use_mpi4py(settings: dict[str, int]) -> None:
    from mpi4py.futures import MPICommExecutor

    with MPICommExecutor(**settings) as pool:
        if pool is not None:
            time_maps(lambda work, inputs, chunk: list(pool.map(work, inputs, chunksize=chunk)))


def use_dask(workers: int) -> None:
    import dask.bag
    from distributed import Client

    dask.config.set({"distributed.scheduler.worker-saturation": float("inf")})
    with Client(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:

        def run_map(work: Any, inputs: list[int], chunk: int) -> Any:
            if chunk > 1:
                return dask.bag.from_sequence(inputs, partition_size=chunk).map(work).compute()
            return client.gather(client.map(work, inputs, pure=False))

        time_maps(run_map)


if __name__ == "__main__":
    if sys.argv[1] == "dask":
        use_dask(int(sys.argv[2]))
    else:
        use_mpi4py({"backoff": 0} if sys.argv[1] == "mpi4py-spin" else {})
