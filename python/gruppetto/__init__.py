"""A task farm that does not wait for its slowest worker, as a concurrent.futures.Executor.

    with gruppetto.Executor() as farm:
        squares = list(farm.map(lambda x: x * x, range(10)))
"""

from . import _native
from . import joblib as joblib  # noqa: F401; in __all__ it would hide joblib itself
from ._errors import RunStopped, TaskError
from ._executor import Executor
from ._load import load
from ._references import Shared
from ._task import cancelled, checkpoint, output_dir, progress, restore, seed, tick, worker

__version__ = _native.version
__all__ = [
    "Executor",
    "RunStopped",
    "Shared",
    "TaskError",
    "cancelled",
    "checkpoint",
    "load",
    "output_dir",
    "progress",
    "restore",
    "seed",
    "tick",
    "worker",
]
