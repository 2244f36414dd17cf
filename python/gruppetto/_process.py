"""What the farms of one process share: its exit, and its Slurm job's signals and requeue."""

from __future__ import annotations

import atexit
import multiprocessing.util
import os
import signal
import sys
import threading
import weakref
from pathlib import Path
from typing import TYPE_CHECKING

from . import _native

if TYPE_CHECKING:
    from ._farm import Farm

_open_farms: set[Farm] = set()
_farms: weakref.WeakSet[Farm] = weakref.WeakSet()  # also those whose threads are still ending
_was_terminated = False


def fill_closed_streams() -> None:
    """Or the journal could get the descriptor of one, and with it what tasks print."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def refuse_folder_in_use(folder: Path) -> None:
    if any(farm.run_folder == folder.resolve() for farm in list(_open_farms)):
        raise ValueError(
            f"another Executor of this process has {folder}; call its shutdown() first"
        )


def note_opened(farm: Farm, requeues: bool) -> None:
    _open_farms.add(farm)
    _farms.add(farm)
    if multiprocessing.parent_process() is not None:  # its children end without atexit
        multiprocessing.util.Finalize(None, _close_all, exitpriority=100)
    if not requeues or threading.current_thread() is not threading.main_thread():
        return
    # Either signal would end the script before its tasks are saved and its job is requeued.
    for number, handler in (signal.SIGTERM, _stop_and_end), (signal.SIGUSR1, _drain):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, handler)


def note_closed(farm: Farm) -> None:
    _open_farms.discard(farm)
    if _open_farms:
        return  # Slurm ends a job that is requeued
    _native.requeue_if_due(_was_terminated)
    if _was_terminated:
        os.kill(os.getpid(), signal.SIGTERM)


def interrupt_serial_farms() -> None:
    """Their tasks run in this process, and so are the ones to get its KeyboardInterrupt."""
    for farm in list(_open_farms):
        if farm.options.serial:
            farm.interrupt()


def _stop_and_end(*_: object) -> None:
    global _was_terminated
    _was_terminated = True
    if not _open_farms:
        _native.requeue_if_due(True)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
    for farm in list(_open_farms):
        farm.stop()


def _drain(*_: object) -> None:
    for farm in list(_open_farms):
        farm.drain()


@atexit.register
def _close_all() -> None:
    farms = list(_farms)
    was_interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    for farm in farms:
        farm.interrupt() if was_interrupted else farm.close()
    try:
        for farm in farms:
            farm.await_end()
    finally:  # Ctrl-C during the wait for one is meant for all
        for farm in farms:
            farm.interrupt()
            farm.await_end()


def _disown_all() -> None:
    for farm in _open_farms:
        farm.disown()
    _open_farms.clear()
    _farms.clear()


os.register_at_fork(after_in_child=_disown_all)
