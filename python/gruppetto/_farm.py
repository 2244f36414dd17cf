"""One run, from its start to its record, and the thread that completes its futures."""

from __future__ import annotations

import concurrent.futures
import functools
import logging
import os
import threading
import time
from pathlib import Path
from typing import Any, Callable, Iterator, NoReturn, Sequence, TypeVar

from . import _native, _pickling, _process
from ._errors import RemoteTraceback, RunStopped, TaskError
from ._native import FAILURE, RESULT, UNFINISHED
from ._nodes import Leader, node_program
from ._options import in_keywords
from ._references import ClassTable, Future, Origin

T = TypeVar("T")

# The longest that any thread stays in C++, where it would not see a signal or a shutdown.
_SLICE = 0.05
_PATIENCE_FOR_WORKER = 5
_log = logging.getLogger("gruppetto")


def _exception_of(failure: tuple[int, bytes, bytes], classes: ClassTable) -> BaseException:
    task, cause_in_bytes, payload = failure
    cause = cause_in_bytes.decode(errors="backslashreplace")
    error: BaseException = TaskError(task, cause)
    if not payload:
        return error
    traceback, *parts = _native.load_item(payload, list)
    try:
        error = _pickling.load(classes, parts) if parts else error
    except Exception as trouble:
        error = TaskError(task, f"{cause}; the exception cannot be unpickled: {trouble!r}")
    error.__cause__ = RemoteTraceback(f"task {task} raised\n\n{traceback.decode().rstrip()}")
    return error


class Farm:
    def __init__(self, options: _native.Options, preamble: bytes) -> None:
        self._lock = threading.RLock()  # for these two, and to start or cancel a task
        self._open: dict[int, Future] = {}  # by task
        self._is_closing = False
        self._has_cancelled_maps = False
        self._was_interrupted = False
        self._trouble = ""
        self._has_news = threading.Event()
        self._has_ended = threading.Event()
        self._leader: Leader | None = None
        _process.fill_closed_streams()
        _process.refuse_folder_in_use(options.out)
        self._native = _native.Farm(options, preamble, list(map(os.fsencode, node_program())))
        self.options = self._native.options
        self.workers = self._native.workers
        self.run_folder = Path(os.fsdecode(self._native.run_folder))
        self._thread = threading.Thread(target=self._serve, name="gruppetto", daemon=True)
        try:
            self._start_nodes()
        except BaseException:
            self._native.stop()
            self._write_record_and_end_nodes()
            raise
        _process.note_opened(self, self.options.requeue)
        self._thread.start()

    def await_first_worker(self) -> None:
        """So that the first task starts within its submit, as it does in other executors."""
        deadline = time.monotonic() + _PATIENCE_FOR_WORKER
        while time.monotonic() < deadline:
            if self._native.has_worker_within(_SLICE):
                return

    def submit(self, tasks: _native.Tasks, origin: Origin) -> Future:
        def start() -> Future:
            future = Future(self, self._native.submit(tasks), origin)
            self._open[future._ticket.task] = future
            return future

        future = self._start(start)
        if not self._has_news.is_set():
            self._has_news.set()
        return future

    def map(
        self, tasks: _native.Tasks, count: int, classes: ClassTable, deadline: float
    ) -> Iterator[Any]:
        results = self._start(lambda: self._native.start_map(tasks))
        return self._results_of(results, count, classes, deadline)

    def cancel(self, future: Future, even_if_started: bool) -> bool:
        with self._lock:
            if not future._ticket.cancel(even_if_started):
                return future.cancelled()
            del self._open[future._ticket.task]
        future._note_cancelled()
        return True

    def refuse_if_closed(self) -> None:
        if self._trouble:
            raise self._stop_error()
        if self._is_closing:
            raise RuntimeError("cannot schedule new futures after shutdown")

    def close(self, cancel_futures: bool = False) -> None:
        """The run ends when its tasks have."""
        with self._lock:
            self._is_closing = True
            unwanted = list(self._open.values()) if cancel_futures else []
        # The last first, or each would start as another's worker comes free.
        for future in reversed(unwanted):
            future.cancel()
        if cancel_futures:
            self._has_cancelled_maps = True
            self._native.give_up_maps()
        self._has_news.set()

    def close_when_dropped(self) -> None:
        """It takes no lock, as the garbage collector may call it while any is held."""
        self._is_closing = True

    def stop(self) -> None:
        """The run ends now, and can be resumed."""
        self._native.stop()

    def drain(self) -> None:
        self._native.drain()

    def interrupt(self) -> None:
        self._was_interrupted = True
        self.stop()

    def await_end(self) -> None:
        if threading.current_thread() is self._thread:
            return  # in a future's callback
        try:
            self._has_ended.wait()
        except KeyboardInterrupt:
            self.interrupt()
            self._has_ended.wait()
            raise
        self._thread.join()

    def disown(self) -> None:
        """In a child that the user's process has forked, which has none of the farm's threads."""
        self._lock = threading.RLock()
        self._open = {}
        self._trouble = "an Executor cannot be used in a process that was forked from its own"
        self._has_ended = threading.Event()
        self._has_ended.set()

    def _start_nodes(self) -> None:
        if self.options.serial:
            return
        self._leader = Leader()
        self._native.start(self._leader.orders_descriptor())
        if self._leader.has_ended():
            raise RuntimeError("the workers could not be started; standard error says why")

    def _start(self, start: Callable[[], T]) -> T:
        try:
            with self._lock:
                self.refuse_if_closed()
                return start()
        except RunStopped:
            if self._was_interrupted and self.options.serial:
                self.await_end()
                raise KeyboardInterrupt from None
            self._raise_stop()
        except ValueError as error:
            raise ValueError(in_keywords(str(error))) from None

    def _results_of(
        self, results: _native.MapResults, left: int, classes: ClassTable, deadline: float
    ) -> Iterator[Any]:
        load = functools.partial(_pickling.load, classes)
        try:
            while left > 0:
                time_left = deadline - time.monotonic()
                try:
                    outcome, news = results.take(min(max(time_left, 0), _SLICE), load)
                except RunStopped:
                    self._raise_stop()
                if outcome == FAILURE:
                    raise _exception_of(news, classes)
                if outcome == UNFINISHED:
                    if self._has_cancelled_maps:
                        raise concurrent.futures.CancelledError
                    self._raise_stop()
                if not news and time_left <= 0:
                    raise concurrent.futures.TimeoutError
                left -= len(news)
                while news:
                    yield news.pop()
        finally:
            if left > 0:
                results.give_up()

    # Not before the record is written, and the job requeued.
    def _raise_stop(self) -> NoReturn:
        self.await_end()
        raise self._stop_error() from None

    def _stop_error(self) -> RunStopped:
        return RunStopped(
            f"{in_keywords(self._trouble or 'the run has stopped')}; "
            f"Executor(out={str(self.run_folder)!r}, resume=True) goes on with it"
        )

    def _serve(self) -> None:
        try:
            while not self._native.has_stopped():
                self._log_messages()
                self._has_news.clear()
                if self._open:
                    self._complete_ended(_SLICE)
                elif not self._is_closing:
                    self._has_news.wait(_SLICE)
                elif not self._open and self._native.is_done_within(_SLICE):
                    break
            self._complete_ended(0)
        except RunStopped:
            pass  # closing it gives the reason
        finally:
            self._end()

    def _complete_ended(self, limit: float) -> None:
        tickets = self._native.take_ended(limit)
        with self._lock:
            futures = [self._open.get(ticket.task) for ticket in tickets]
        for future in futures:
            if future is not None and self._complete(future):
                del self._open[future._ticket.task]

    def _complete(self, future: Future) -> bool:
        """False if the run has stopped before it."""
        parents: Sequence[Future] = future._parents
        future._parents = []
        try:
            outcome, news = future._ticket.outcome(
                functools.partial(_pickling.load, future._classes)
            )
        except BaseException as trouble:
            error: BaseException = TaskError(
                future._ticket.task, f"its result cannot be unpickled: {trouble!r}"
            )
            error.__cause__ = trouble
        else:
            if outcome == UNFINISHED:
                return False
            if outcome == RESULT:
                future.set_result(news)
                return True
            error = _exception_of(news, future._classes)
            ended = (each for each in parents if each.done() and not each.cancelled())
            error.__cause__ = next(
                filter(None, (each.exception() for each in ended)), error.__cause__
            )
        future.set_exception(error)
        return True

    def _write_record_and_end_nodes(self) -> None:
        self._trouble = self._native.close().decode(errors="backslashreplace")
        if self._leader is not None:
            self._leader.dismiss()
        self._log_messages()

    def _end(self) -> None:
        try:
            self._write_record_and_end_nodes()
            if self._trouble and not self._was_interrupted:
                _log.warning("gruppetto: %s", self._stop_error())
            _process.note_closed(self)
            with self._lock:
                self._is_closing = True
                unfinished, self._open = self._open, {}
            for future in unfinished.values():
                if not future.done():
                    future.set_exception(self._stop_error())
        finally:
            self._has_ended.set()

    def _log_messages(self) -> None:
        for line in self._native.take_messages():
            message = in_keywords(line.decode(errors="backslashreplace"))
            level = logging.WARNING if message.startswith("warning: ") else logging.INFO
            _log.log(level, "gruppetto: %s", message)
