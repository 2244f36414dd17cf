"""Feeds one call of a Parallel to the farm.

Each of its calls is a task, whatever batch joblib has put it in: batches depend on timing, and a
resume would not know them again.

joblib holds a lock while it submits, wants it in its callbacks, and runs the user's generator
there. So all that happens on a thread of its own, and the farm's thread never waits for it.
"""

from __future__ import annotations

import collections
import contextlib
import multiprocessing
import queue
import sys
import threading
from concurrent.futures import Future
from typing import Any, Callable

Call = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]


class Batch:
    def __init__(self, dispatcher: Dispatcher, size: int, callback: Callable[[Batch], object]):
        self.dispatcher = dispatcher
        self.callback = callback
        self.values: list[Any] = [None] * size
        self.unfinished = size
        self.is_ready = False

    def results(self) -> list[Any]:
        """The first failure is that of every batch, so that none is waited for in vain."""
        if self.dispatcher.failure is not None:
            raise self.dispatcher.failure
        return self.values

    def get(self, timeout: float | None = None) -> list[Any]:
        """For joblib 1.2. Later versions take the results in the callback."""
        with self.dispatcher.news:
            if not self.dispatcher.news.wait_for(
                lambda: self.is_ready or self.dispatcher.failure is not None, timeout
            ):
                raise multiprocessing.TimeoutError
        return self.results()


class Dispatcher:
    """At most `limit` tasks are on the farm at once."""

    def __init__(
        self,
        submit: Callable[..., Future[Any]],
        cancel: Callable[[Future[Any]], object],
        limit: int | None,
    ) -> None:
        self.news = threading.Condition()
        self.failure: BaseException | None = None
        self._submit = submit
        self._cancel = cancel
        self._limit = sys.maxsize if limit is None else limit
        self._waiting: collections.deque[tuple[Batch, int, Call]] = collections.deque()
        self._running: dict[Future[Any], tuple[Batch, int]] = {}
        self._ended: queue.SimpleQueue[Future[Any] | None] = queue.SimpleQueue()  # None only wakes
        self._is_stopping = False
        self._thread = threading.Thread(target=self._serve, name="gruppetto-joblib", daemon=True)
        self._thread.start()

    def add(self, calls: list[Call], callback: Callable[[Batch], object]) -> Batch:
        batch = Batch(self, len(calls), callback)
        self._waiting.extend([(batch, index, call) for index, call in enumerate(calls)])
        self._ended.put(None)
        return batch

    def stop(self) -> None:
        """Cancels the tasks that are left, even those that have started."""
        self._is_stopping = True
        self._ended.put(None)
        if not sys.is_finalizing():
            self._thread.join()

    def _serve(self) -> None:
        try:
            while not self._is_stopping:
                if self._waiting and len(self._running) < self._limit and self._ended.empty():
                    batch, index, call = self._waiting.popleft()
                    future = self._submit(*call)
                    self._running[future] = batch, index
                    future.add_done_callback(self._ended.put)
                elif (ended := self._ended.get()) is not None:
                    batch, index = self._running.pop(ended)
                    self._note_result(batch, index, ended.result())
        except BaseException as failure:
            with self.news:
                self.failure = failure
                self.news.notify_all()
            with contextlib.suppress(Exception):  # the first failure is the one to show
                batch.callback(batch)
        finally:
            # The last first, or each would start as another's worker comes free.
            for future in reversed(self._running):
                self._cancel(future)
            self._running.clear()
            self._waiting.clear()

    def _note_result(self, batch: Batch, index: int, result: object) -> None:
        batch.values[index] = result
        batch.unfinished -= 1
        if batch.unfinished == 0:
            batch.callback(batch)  # joblib adds its next batch
            with self.news:
                batch.is_ready = True
                self.news.notify_all()
