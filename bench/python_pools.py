"""Gruppetto's Executor and its peers behind one interface. A setting is a pool's keywords.

All run their tasks in other processes. Dask's and joblib's threads are left out, as nothing travels
to them.
"""

from __future__ import annotations

import concurrent.futures
import multiprocessing
from contextlib import contextmanager
from typing import Any, Callable, ContextManager, Iterator, NamedTuple

Work = Callable[[Any], Any]


class Pool(NamedTuple):
    map: Callable[[Work, list[Any], int], list[Any]]  # the number is the chunk size
    submit_each: Callable[[Work, list[Any]], list[Any]]  # and then wait for all


def pool_of(executor: concurrent.futures.Executor) -> Pool:
    return Pool(
        lambda work, inputs, chunk: list(executor.map(work, inputs, chunksize=chunk)),
        lambda work, inputs: [f.result() for f in [executor.submit(work, x) for x in inputs]],
    )


@contextmanager
def open_gruppetto(workers: int, **keywords: Any) -> Iterator[Pool]:
    import gruppetto

    with gruppetto.Executor(workers, **keywords) as farm:
        yield pool_of(farm)


@contextmanager
def open_standard(workers: int, start: str = "fork") -> Iterator[Pool]:
    with concurrent.futures.ProcessPoolExecutor(
        workers, multiprocessing.get_context(start)
    ) as pool:
        yield pool_of(pool)


@contextmanager
def open_mpi4py(
    workers: int, spawn: bool = False, protocol: int = 5, **keywords: Any
) -> Iterator[Pool]:
    """Without `spawn`, the workers are the other ranks of mpirun, which end here."""
    from mpi4py import MPI, futures

    MPI.pickle.PROTOCOL = protocol
    executor = futures.MPIPoolExecutor(workers) if spawn else futures.MPICommExecutor(**keywords)
    with executor as pool:
        if pool is not None:
            yield pool_of(pool)
            return
    raise SystemExit


@contextmanager
def open_dask(
    workers: int, saturation: str = "inf", worker_ttl: str = "300s", scatter: bool = False
) -> Iterator[Pool]:
    import dask
    from distributed import Client

    scheduler = {"worker-saturation": float(saturation), "worker-ttl": worker_ttl}
    dask.config.set({f"distributed.scheduler.{key}": value for key, value in scheduler.items()})
    with Client(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        direct_to_workers=scatter,
    ) as client:

        def run_map(work: Work, inputs: list[Any], chunk: int) -> Any:
            if chunk == 1:
                return client.gather(client.map(work, inputs, pure=False))
            from dask import bag

            return bag.from_sequence(inputs, partition_size=chunk).map(work).compute()

        def submit_each(work: Work, inputs: list[Any]) -> Any:
            sent = client.scatter(inputs, hash=False) if scatter else inputs
            return client.gather([client.submit(work, each, pure=False) for each in sent])

        yield Pool(run_map, submit_each)


@contextmanager
def open_joblib(workers: int, **keywords: Any) -> Iterator[Pool]:
    import joblib

    with joblib.Parallel(workers, **keywords) as parallel:

        def run_map(work: Work, inputs: list[Any], chunk: int) -> list[Any]:
            parallel.batch_size = chunk
            return list(parallel(map(joblib.delayed(work), inputs)))

        # It has no submit. The nearest is a batch for each call.
        yield Pool(run_map, lambda work, inputs: run_map(work, inputs, 1))


class Kind(NamedTuple):
    module: str
    open: Callable[..., ContextManager[Pool]]


KINDS = {
    "Gruppetto": Kind("gruppetto", open_gruppetto),
    "mpi4py.futures": Kind("mpi4py.futures", open_mpi4py),
    "Dask": Kind("distributed", open_dask),
    "joblib": Kind("joblib", open_joblib),
    "ProcessPoolExecutor": Kind("concurrent.futures.process", open_standard),
}
