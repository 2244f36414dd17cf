"""The Executor."""

from __future__ import annotations

import concurrent.futures
import functools
import math
import multiprocessing
import os
import pickle
import subprocess
import sys
import time
import weakref
from pathlib import Path
from types import TracebackType
from typing import Any, Callable, Iterable, Iterator, Literal, NoReturn, Sequence, TypeVar, Union

from . import _native, _runner, _shell
from ._farm import Farm
from ._modules import Modules
from ._options import in_keywords, options_from, size_in_bytes
from ._packing import Packer
from ._references import Future, Shared
from ._submitter import Step, Submitter, step_for, step_of

T = TypeVar("T")
PathLike = Union[str, "os.PathLike[str]"]


def _flush_own_output() -> None:
    """What the script has printed so far belongs before what its tasks print."""
    if sys.__stdout__ is not None and not sys.__stdout__.closed:
        sys.__stdout__.flush()


class Executor(concurrent.futures.Executor):
    """Runs functions on this host's cores, or inside a Slurm job on all its nodes.

    The keywords after `initargs` are the options of `gruppetto run`, with times in seconds.
    GRUPPETTO_OPTIONS overrides them.
    """

    __module__ = "gruppetto"

    def __init__(
        self,
        max_workers: int | None = None,
        *,
        initializer: Callable[..., object] | None = None,
        initargs: Iterable[Any] = (),
        idempotent: bool = False,
        out: PathLike | None = None,
        resume: bool = False,
        overwrite: bool = False,
        retries: int = 0,
        timeout: float | None = None,
        fail_fast: bool = False,
        seed: int | None = None,
        cpus_per_task: int | None = None,
        gpus_per_task: int | None = None,
        walltime: float | None = None,
        requeue: bool = False,
        policy: str | None = None,
        history: PathLike | None = None,
        workdir: PathLike | None = None,
        quiet: bool = False,
        keep_order: bool = False,
        joblog: PathLike | None = None,
        progress_regex: str | None = None,
        progress_total: float | None = None,
        journal_limit: int | str | None = None,
        journal_results: bool = True,
        serial: bool = False,
        exclude: Sequence[str] = (),
        interface: str | None = None,
        lost_after: float | None = None,
        idle_watts: float | None = None,
        peak_watts: float | None = None,
        inject: Sequence[str] = (),
    ) -> None:
        keywords = dict(locals())
        for own in "self", "initializer", "initargs":
            del keywords[own]
        if max_workers is not None and max_workers <= 0:
            raise ValueError("max_workers must be greater than 0")
        if initializer is not None and not callable(initializer):
            raise TypeError("initializer must be a callable")

        modules = Modules()
        initializer_key = initializer_parts = None
        if initializer is not None:
            initializer = functools.partial(initializer, *initargs)
            packer = Packer(modules, takes_references=False)
            initializer_key = packer.key_with_classes(initializer)
            initializer_parts = list(map(bytes, packer.dump_function(initializer, serial)))
        # With this key, tasks can use the proxies of a multiprocessing.Manager.
        key_of_managers = bytes(multiprocessing.current_process().authkey)
        preamble = pickle.dumps((sys.argv, key_of_managers, initializer_parts))
        try:
            self._farm = Farm(options_from(keywords), preamble)
        except ValueError as error:
            raise ValueError(in_keywords(str(error))) from None
        if self._farm.options.serial:
            _runner.initialize(initializer_parts)
        self._max_workers = self._farm.workers  # libraries look for it in any executor
        self._submitter = Submitter(self._farm, modules, initializer_key)
        self._asked: dict[str, Any] = {"cpus": 0, "gpus": 0, "mem": 0, "priority": 0}
        self._terms = _native.TaskOptions(*self._asked.values())
        # Executors from using() have the same submitter, and so keep the farm open too.
        weakref.finalize(self._submitter, self._farm.close_when_dropped).atexit = False
        if initializer is None:  # or else a worker may take hours to be ready
            self._farm.await_first_worker()

    @property
    def run_folder(self) -> Path:
        """RUN, for gruppetto.load and the `gruppetto` command."""
        return self._farm.run_folder

    def submit(
        self, fn: Callable[..., T], /, *args: Any, **kwargs: Any
    ) -> concurrent.futures.Future[T]:
        """A future among the arguments, at any depth, stands for its result."""
        return self._submit(fn, [args, kwargs] if kwargs else args, step_of(fn))

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
    ) -> Iterator[T]:
        """Short tasks travel in batches, so `chunksize` is ignored.

        Once the iterator has raised or is dropped half-way, the remaining tasks are stopped.
        """
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        if chunksize < 1:
            raise ValueError("chunksize must be >= 1.")
        self._farm.refuse_if_closed()
        are_single = len(iterables) == 1
        calls = list(iterables[0] if are_single else zip(*iterables))
        if not calls:
            return iter(())
        packer = Packer(self._submitter.modules, is_for_map=True)
        tasks = _native.Tasks(calls, are_single, packer.pack_arguments)
        if self._submitter.add_function(tasks, packer, fn, step_of(fn), self._terms).parents:
            # Each task must wait for its own futures alone.
            futures = [self.submit(fn, *((call,) if are_single else call)) for call in calls]
            return self._results_in_order(futures[::-1], deadline)
        _flush_own_output()
        return self._farm.map(tasks, len(calls), packer.classes, deadline)

    def shell(self, command: str) -> concurrent.futures.Future[subprocess.CompletedProcess[str]]:
        """Runs a command with bash. The future raises CalledProcessError if it fails."""
        line = os.fsencode(command)
        search_path = os.fsencode(os.environ.get("PATH", ""))
        programs = _native.digest_of_programs(line, self._farm.options.workdir, search_path)
        step = step_for(os.fsdecode(_native.program_of(line)))
        return self._submit(_shell.run_command, (command, programs), step)

    def share(self, value: T) -> Shared[T]:
        """Pickles the value now, and sends it once a node. Tasks read its arrays in place."""
        packer = Packer(self._submitter.modules, takes_references=False)
        parts, key = packer.pack_value(value)
        return Shared(_native.Parcel.of_value(parts), key, packer.classes)

    def using(
        self,
        *,
        cpus: int | None = None,
        gpus: float | None = None,
        mem: float | str | None = None,
        priority: int | None = None,
    ) -> Executor:
        """The same farm, for tasks that each ask for these."""
        mem = None if mem is None else size_in_bytes("mem", mem)
        asked = {"cpus": cpus, "gpus": gpus, "mem": mem, "priority": priority}
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._asked = {
            key: self._asked[key] if value is None else value for key, value in asked.items()
        }
        try:
            other._terms = _native.TaskOptions(*other._asked.values())
        except TypeError:
            raise TypeError(f"using() takes whole numbers but for gpus, not {asked}") from None
        return other

    def cancel(self, future: concurrent.futures.Future[Any]) -> bool:
        """As future.cancel(), but it also stops a task that is running."""
        if isinstance(future, Future):
            return future._farm.cancel(future, even_if_started=True)
        return future.cancel()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._farm.close(cancel_futures)
        self._submitter.forget_functions()
        if wait:
            self._farm.await_end()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> Literal[False]:
        if isinstance(error, KeyboardInterrupt):
            self._farm.interrupt()
        self.shutdown()
        return False

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Executor cannot be sent to a task; pass it futures or values instead")

    def _results_in_order(
        self, last_first: list[concurrent.futures.Future[T]], deadline: float
    ) -> Iterator[T]:
        try:
            while last_first:
                last_first[-1].result(None if deadline == math.inf else deadline - time.monotonic())
                yield last_first.pop().result()
        finally:
            for future in last_first:
                self.cancel(future)

    def _submit(
        self, function: Callable[..., T], arguments: object, step: Step
    ) -> concurrent.futures.Future[T]:
        self._farm.refuse_if_closed()
        packer = Packer(self._submitter.modules)
        try:
            tasks = _native.Tasks([arguments], False, packer.pack_arguments)
            origin = self._submitter.add_function(tasks, packer, function, step, self._terms)
        except Exception as error:
            # As in other executors, it is the future that says why it cannot be pickled.
            failed: concurrent.futures.Future[T] = concurrent.futures.Future()
            failed.set_exception(error)
            return failed
        if foreign := [parent for parent in origin.parents if parent._farm is not self._farm]:
            concurrent.futures.wait(foreign)
        _flush_own_output()
        return self._farm.submit(tasks, origin)
