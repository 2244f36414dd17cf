"""Shares the large arrays, data frames and sparse matrices among a Parallel's arguments."""

from __future__ import annotations

import pickle
import sys
import weakref
from typing import Any

import cloudpickle

from ._executor import Executor
from ._pickling import PROTOCOL
from ._references import Shared


def _is_instance(value: object, module: str, *classes: str) -> bool:
    """Imports nothing: without the module there is no instance of its classes."""
    loaded = sys.modules.get(module)
    return any(isinstance(value, getattr(loaded, name, ())) for name in classes)


def _size_of(value: Any) -> int:
    if _is_instance(value, "numpy", "ndarray") or _is_instance(value, "pandas", "Series"):
        return int(value.nbytes)
    if _is_instance(value, "pandas", "DataFrame"):
        return int(value.memory_usage().sum())
    if _is_instance(value, "scipy.sparse", "spmatrix", "sparray"):
        return int(value.nnz * value.dtype.itemsize)
    return 0


def _without_file(mapped: Any) -> Any:
    """A task's writes would never reach the file, so they must fail."""
    numpy = sys.modules["numpy"]
    array = numpy.asarray(mapped, order="F" if mapped.flags.f_contiguous else "C").view()
    array.flags.writeable = False
    return array


def around_same_buffers(value: object) -> Any:
    """A runner keeps a shared value, and a column that one task adds must not reach the next."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = cloudpickle.dumps(value, PROTOCOL, buffer_callback=buffers.append)
    return pickle.loads(pickled, buffers=buffers)


class _StandIn:
    def __init__(self, shared: Shared[Any]) -> None:
        self._shared = shared

    def __reduce__(self) -> tuple[Any, ...]:
        return around_same_buffers, (self._shared,)


class LargeArrays:
    """For one call of a Parallel, as an array may be changed before the next."""

    def __init__(self, executor: Executor, shares_above: int | None) -> None:
        self._executor = executor
        self._shares_above = shares_above
        self._known: dict[int, tuple[weakref.ref[Any], _StandIn]] = {}  # by the ids of live arrays

    def stand_in_for(self, argument: Any) -> object:
        known, identity = self._known, id(argument)
        if identity in known:
            return known[identity][1]
        value = argument
        if _is_instance(argument, "numpy", "memmap") and argument.mode in ("r", "r+", "w+"):
            value = _without_file(argument)
        if self._shares_above is None or _size_of(value) <= self._shares_above:
            return value
        stand_in = _StandIn(self._executor.share(value))
        known[identity] = weakref.ref(argument, lambda _: known.pop(identity, None)), stand_in
        return stand_in

    def clear(self) -> None:
        self._known.clear()
