"""The farm's own exceptions."""

from concurrent.futures import BrokenExecutor
from concurrent.futures.process import BrokenProcessPool


class TaskError(BrokenProcessPool):
    """A task has neither a result nor an exception of its own: it crashed, timed out, ran out of
    memory, could not be unpickled, or takes a future that has no result.

    The farm goes on. The base class is what ProcessPoolExecutor raises in these cases, so that code
    written for that one catches this too.
    """

    __module__ = "gruppetto"

    def __init__(self, task: int, cause: str) -> None:
        super().__init__(task, cause)
        self.task = task
        self.cause = cause

    def __str__(self) -> str:
        return f"task {self.task} failed: {self.cause}"


class RunStopped(BrokenExecutor):
    """The run was cut short, as by its time limit. A resume goes on from what it had finished."""

    __module__ = "gruppetto"


class RemoteTraceback(Exception):
    """The cause of an exception from a task, which shows where the task raised it."""
