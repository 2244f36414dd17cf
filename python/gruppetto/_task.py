"""What a task can ask of its farm. Those calls that only report do nothing outside a task, so a
function that uses them can still be called directly.
"""

import os
from pathlib import Path
from typing import Any

from . import _native


def progress(done: float, total: float) -> None:
    """`done` of `total` units are finished. Use one unit for all of a function's tasks."""
    _native.progress(done, total)


def tick(n: int = 1) -> None:
    """`n` more units are finished, where the total is not known."""
    _native.tick(n)


def checkpoint(state: object) -> None:
    """Offers the state from which the task could go on, and so agrees to be moved.

    The state is pickled only when it is wanted. If the task is being moved, this never returns.
    """
    _native.checkpoint(state)


def restore(default: Any = None) -> Any:
    """The state of the checkpoint from which this attempt goes on, or else `default`."""
    return _native.restore(default)


def cancelled() -> bool:
    """Whether the result is no longer wanted.

    A task that asks gets a second to return, which saves its process. Any other is ended at once.
    """
    return _native.cancelled()


def seed() -> int:
    """The same in every attempt, and different for every task."""
    return _native.seed()


def worker() -> int:
    """The number of the worker that runs this attempt, from 1."""
    return _native.worker()


def output_dir() -> Path:
    """A folder private to this attempt, made on first use. The winner's becomes RUN/results/ID."""
    return Path(os.fsdecode(_native.output_dir()))
