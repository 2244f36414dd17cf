"""What a runner does in Python: it sets itself up, loads functions, and reports exceptions."""

from __future__ import annotations

import faulthandler
import functools
import importlib
import inspect
import io
import linecache
import marshal
import multiprocessing
import os
import pickle
import sys
import time
import traceback
from typing import Any, Iterator, NoReturn, Sequence

from . import _native, _pickling, _process
from ._modules import Modules
from ._packing import Packer
from ._pickling import Part

# What the initializer has set or changed: globals by the name of their module, and attributes by
# their class. Each function that travels by value brings its own of both.
_initialized: dict[str | type, dict[str, Any]] = {}
_initializer_failure: BaseException | None = None


class Call:
    """A function as Packer.dump_function has sent it, with the classes of its call."""

    def __init__(self, parts: Sequence[Part]) -> None:
        if _initializer_failure is not None:
            raise _initializer_failure
        unpickler = _pickling.Unpickler(parts, {}, self._load_reference)
        path, _ = unpickler.load()
        sys.path[:] = path + [folder for folder in sys.path if folder not in path]
        importlib.invalidate_caches()
        self._classes, self._classes_of_references = unpickler.load()
        self._functions, self._state = unpickler.load()
        self._namespaces, sources = unpickler.load()
        self.function = self._call_fresh_copy if self._state else self._functions[0]
        self._names = {id(kind): name for name, kind in self._classes.items()}
        linecache.cache.update(sources)
        for namespace in self._namespaces:
            namespace.update(_initialized.get(namespace.get("__name__"), ()))
        self._members = {
            kind: {**vars(kind), **_initialized.get(kind, {})} for kind in self._classes.values()
        }

    def take_turn(self) -> None:
        """A runner has one object for each class, which every later Call has written over."""
        for kind, members in self._members.items():
            for name, member in members.items():
                if name not in vars(kind) or vars(kind)[name] is not member:
                    setattr(kind, name, member)

    def variables(self) -> Iterator[tuple[str | type, str, Any]]:
        """Its globals and its classes' attributes, each behind its key in `_initialized`."""
        for namespace in self._namespaces:
            yield from ((namespace.get("__name__"), k, v) for k, v in namespace.items())
        for kind in self._members:
            yield from ((kind, k, v) for k, v in vars(kind).items())

    def load(self, parts: Sequence[Part]) -> Any:
        return _pickling.Unpickler(parts, self._classes, self._load_reference).load()

    def load_arguments(self, parts: list[Part]) -> Any:
        for place, index in marshal.loads(parts.pop()).items():
            (parts[place],) = _native.load_reference(index, list)
        return self.load(parts)

    def dump(self, value: object) -> list[Part]:
        return _pickling.dump(value, self._reduce_class)

    def _reduce_class(self, thing: object) -> Any:
        name = self._names.get(id(thing))
        return NotImplemented if name is None else (_pickling.class_named, (name,))

    def _call_fresh_copy(self, /, *args: Any, **kwargs: Any) -> Any:
        parts = [bytearray(part) for part in self._state]
        unpickler = _pickling.Unpickler(parts, self._classes, self._load_reference, self._functions)
        return unpickler.load()(*args, **kwargs)

    def _load_reference(self, index: int) -> Any:
        names = self._classes_of_references.get(index, {})
        classes = {theirs: self._classes[ours] for theirs, ours in names.items()}
        return _native.load_reference(index, functools.partial(_pickling.load, classes))


def describe_failure(error: BaseException, call: Call | None) -> tuple[bytes, list[Part]]:
    """The cause for the record, and the pickle of the traceback and the exception for the caller.

    Without `call` the task has not reached its function, so the exception is not its own.
    """
    if isinstance(error, KeyboardInterrupt):
        _process.interrupt_serial_farms()
    cause = "".join(traceback.format_exception_only(type(error), error)).strip()
    if error is _initializer_failure:
        cause = f"the initializer raised {cause}"
    elif call is None:
        cause = f"its function or its arguments cannot be unpickled: {cause}"
    elif frames := traceback.extract_tb(error.__traceback__):
        cause += f" (in {frames[-1].name}, {frames[-1].filename}:{frames[-1].lineno})"
    text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    parts: list[Part] = [text.encode(errors="backslashreplace")]
    if call is not None:
        try:
            parts += call.dump(error)
        except BaseException as trouble:
            cause += f"; the exception cannot be pickled: {trouble}"
    return cause.encode(errors="backslashreplace"), parts


class _Unbuffered(io.BufferedWriter):
    """What a task prints must reach the pipe before the task ends, whichever way that is."""

    def write(self, data: Any) -> int:
        count = super().write(data)
        self.flush()
        return count


def _reopen(stream: Any) -> io.TextIOWrapper:
    file = _Unbuffered(io.FileIO(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(file, stream.encoding, stream.errors, write_through=True)


def serve() -> NoReturn:
    """The whole life of a node's interpreter, from which its runners are forked."""
    faulthandler.enable()  # now, so that the farm's own backtrace of a crash is taken first
    _native.serve_as_node_or_leader()


def start(preamble: bytes, environment: list[bytes]) -> None:
    """In a new runner, whose environment and standard streams are no longer its interpreter's."""
    os.environb.clear()
    os.environb.update(entry.partition(b"=")[::2] for entry in environment)
    time.tzset()
    sys.stdout, sys.stderr = _reopen(sys.stdout), _reopen(sys.stderr)
    sys.argv, key_of_managers, initializer = pickle.loads(preamble)
    multiprocessing.current_process().authkey = key_of_managers
    initialize(initializer)


def initialize(initializer: list[bytes] | None) -> None:
    global _initializer_failure
    _initializer_failure = None
    _initialized.clear()
    if initializer is None:
        return
    modules = Modules()

    def key_of(value: object) -> int | None:
        """None for code, which would count as changed along with any global that it uses."""
        is_code = inspect.isroutine(value) or isinstance(value, (type, property))
        return None if is_code else Packer(modules).key_with_classes(value)

    try:
        call = Call([bytearray(part) for part in initializer])
        before = {(owner, name): (value, key_of(value)) for owner, name, value in call.variables()}
        call.function()
    except BaseException as error:
        _initializer_failure = error
        return
    for owner, name, value in call.variables():
        earlier = before.get((owner, name))
        if earlier is None or earlier[0] is not value or earlier[1] != key_of(value):
            _initialized.setdefault(owner, {})[name] = value
