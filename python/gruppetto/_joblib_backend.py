"""What joblib asks of a back end, in version 1.2 and in later ones."""

from __future__ import annotations

import functools
import inspect
import queue
import threading
from typing import Any, Callable, NoReturn

from joblib import parallel_backend
from joblib.parallel import (
    FallbackToBackend,
    ParallelBackendBase,
    SequentialBackend,
    ThreadingBackend,
)

from . import _task
from ._executor import Executor
from ._joblib_arrays import LargeArrays
from ._joblib_dispatch import Batch, Dispatcher
from ._modules import Modules
from ._packing import Packer
from .joblib import register

_KEYWORDS = {"executor", *inspect.signature(Executor).parameters}
_farms: dict[int, Executor] = {}  # by the key of their keywords
_farms_lock = threading.Lock()


def _is_in_task() -> bool:
    try:
        _task.worker()
    except RuntimeError:
        return False
    return True


class WithNestedThreads(functools.partial):  # type: ignore[type-arg]
    """A task's function. It is a partial, so that its step is named after the user's function."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        register()
        with parallel_backend(ThreadingBackend(nesting_level=1), n_jobs=None):
            return super().__call__(*args, **kwargs)


class GruppettoBackend(ParallelBackendBase):  # type: ignore[misc]
    """Many Parallel objects may use one of these at once, and joblib does not say whose tasks to
    abort. So each is handed on to a FarmBackend of its own.
    """

    default_n_jobs = -1
    supports_retrieve_callback = True

    def __init__(self, nesting_level: int | None = None, **keywords: Any) -> None:
        super().__init__(nesting_level=nesting_level)
        if unknown := sorted(keywords.keys() - _KEYWORDS):
            raise TypeError(f"{unknown[0]} is no keyword of gruppetto.Executor")
        if "executor" in keywords:
            if not isinstance(keywords["executor"], Executor):
                raise TypeError(f"executor takes a gruppetto.Executor, not {keywords['executor']}")
            if others := sorted(keywords.keys() - {"executor"}):
                raise TypeError(f"give {others[0]} to the Executor, not beside executor=")
        self._keywords = keywords

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        n_jobs = self.default_n_jobs if n_jobs is None else n_jobs
        if n_jobs == 0:
            raise ValueError("n_jobs == 0 in Parallel has no meaning")
        if _is_in_task():
            return 1  # a farm within a farm would only crowd its workers
        if n_jobs > 0:
            return n_jobs
        # With 1, joblib would run the calls in this process, and without a record.
        return max(self._executor()._farm.workers + 1 + n_jobs, 2 if n_jobs == -1 else 1)

    def configure(self, n_jobs: int = 1, parallel: object = None, **settings: Any) -> NoReturn:
        # Later versions pass on the keywords of Parallel itself, among their own.
        added = {name: value for name, value in settings.items() if name in _KEYWORDS}
        whole = GruppettoBackend(self.nesting_level, **{**self._keywords, **added})
        count = whole.effective_n_jobs(n_jobs)
        if count == 1:
            raise FallbackToBackend(SequentialBackend(nesting_level=self.nesting_level))
        limit = None if n_jobs == -1 else count  # more workers may join
        raise FallbackToBackend(FarmBackend(whole._executor(), count, limit, self.nesting_level))

    def apply_async(self, func: object, callback: object = None) -> NoReturn:
        raise RuntimeError("only a Parallel can use this back end")

    def _executor(self) -> Executor:
        given: Executor | None = self._keywords.get("executor")
        if given is not None:
            return given
        key = Packer(Modules()).key_with_classes(sorted(self._keywords.items()))
        with _farms_lock:
            if key not in _farms:
                _farms[key] = Executor(**self._keywords)
            return _farms[key]


class FarmBackend(ParallelBackendBase):  # type: ignore[misc]
    """For one Parallel, whose calls come one after the other."""

    supports_retrieve_callback = True
    supports_timeout = True

    def __init__(
        self, executor: Executor, n_jobs: int, limit: int | None, nesting_level: int | None
    ) -> None:
        super().__init__(nesting_level=nesting_level)
        self._executor = executor
        self._n_jobs = n_jobs
        self._limit = limit

    def effective_n_jobs(self, n_jobs: int) -> int:
        return self._n_jobs

    def configure(self, n_jobs: int = 1, parallel: Any = None, **settings: Any) -> int:
        # joblib's own back ends give tasks read-only arrays under the same settings.
        self._shares_above = settings["max_nbytes"] if settings["mmap_mode"] == "r" else None
        self.parallel = parallel
        return self._n_jobs

    def start_call(self) -> None:
        # joblib keeps the batches that a failed call had left, and would add their results to this.
        self.parallel._ready_batches = queue.Queue()
        arrays = self._arrays = LargeArrays(self._executor, self._shares_above)

        def submit(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
            return self._executor.submit(
                WithNestedThreads(function),
                *map(arrays.stand_in_for, args),
                **{name: arrays.stand_in_for(value) for name, value in kwargs.items()},
            )

        self._dispatcher = Dispatcher(submit, self._executor.cancel, self._limit)

    def submit(self, func: Any, callback: Callable[[Batch], object]) -> Batch:
        return self._dispatcher.add(func.items, callback)

    apply_async = submit  # its name before joblib 1.5

    def retrieve_result_callback(self, out: Batch) -> list[Any]:
        return out.results()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self._dispatcher.stop()

    def stop_call(self) -> None:
        self._dispatcher.stop()
        self._arrays.clear()
