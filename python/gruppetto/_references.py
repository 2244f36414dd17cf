"""Futures and shared values, which tasks take as arguments in place of what they stand for."""

from __future__ import annotations

import concurrent.futures
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, NoReturn, TypeVar

from . import _native

if TYPE_CHECKING:
    from ._farm import Farm

T = TypeVar("T")

# The classes that travel by value with a call, by the names that its pickles give them.
ClassTable = dict[str, type]


class Reference:
    _classes: ClassTable

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a future or a shared value can only be passed to a task, or captured by it"
        )


class Shared(Reference, Generic[T]):
    """What Executor.share returns. A task that is given it, at any depth, gets the value."""

    __module__ = "gruppetto"

    def __init__(self, parcel: _native.Parcel, key: int, classes: ClassTable) -> None:
        self._parcel = parcel
        self._key = key
        self._classes = classes


class LargeBuffer(Reference):
    """An array's bytes, which travel beside the arguments that hold it."""

    def __init__(self, parcel: _native.Parcel) -> None:
        self._parcel = parcel
        self._classes = {}


class Origin(NamedTuple):
    """Of a call's first task."""

    key: int  # of all that has gone into it
    classes: ClassTable
    parents: list[Future]


class Future(Reference, concurrent.futures.Future[Any]):
    """Only the master knows whether the task has started, so it is pending here until it ends."""

    def __init__(self, farm: Farm, ticket: _native.Ticket, origin: Origin) -> None:
        super().__init__()
        self._farm = farm
        self._ticket = ticket
        self._key, self._classes, self._parents = origin

    def cancel(self) -> bool:
        return self._farm.cancel(self, even_if_started=False)

    def running(self) -> bool:
        return not self.done() and self._ticket.has_started()

    def _note_cancelled(self) -> None:
        self._parents = []
        super().cancel()
        self.set_running_or_notify_cancel()
