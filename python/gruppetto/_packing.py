"""Turns one call's function and arguments into pickles, and into the keys by which a resume knows
its tasks. A key covers all that the pickle holds, but not where code stands in its file.
"""

from __future__ import annotations

import concurrent.futures
import dataclasses
import functools
import linecache
import marshal
import os
import pickle
import sys
import types
from typing import Any, Callable, Iterable, Iterator, TypeVar

from . import _code, _native, _pickling
from ._modules import Modules, modules_in
from ._pickling import Part, is_importable, is_importable_module
from ._references import ClassTable, LargeBuffer, Reference, Shared

# What Python itself keeps in a class. It differs between processes, or with the class's line.
_CLASS_BOOKKEEPING = {"_abc_impl", "__annotate_func__", "__firstlineno__", "__slotnames__"}
_LARGE_BUFFER = 1 << 20
_STATELESS = (
    types.FunctionType,
    types.ModuleType,
    type,
    Shared,
    type(None),
    int,
    float,
    str,
    bytes,
)
_REDUCERS_OF_SETS: Any = (set.__reduce__, frozenset.__reduce__)
_KNOWN_BY_NAME: Any = (TypeVar, types.GetSetDescriptorType, types.MemberDescriptorType)


def unique_key() -> int:
    """For what cannot be told: no resume will know it."""
    return int.from_bytes(os.urandom(8), "little")


def _content_of(cell: Any) -> tuple[Any, ...]:
    try:
        return (cell.cell_contents,)
    except ValueError:
        return ()


def _submodules(package: str, names: frozenset[str]) -> Iterator[str]:
    """Those that code may reach as attributes, as in `mylib.solvers.run`."""
    for name in sorted(names):
        if f"{package}.{name}" in sys.modules:
            yield f"{package}.{name}"
            yield from _submodules(f"{package}.{name}", names)


def _has_state(thing: Any) -> bool:
    """Whether a callable holds what one task could change for the next, as a method does."""
    if isinstance(thing, functools.partial):
        return any(map(_has_state, (thing.func, *thing.args, *thing.keywords.values())))
    if isinstance(thing, types.BuiltinFunctionType):
        return _has_state(thing.__self__)
    return not isinstance(thing, _STATELESS) and _pickling.global_name_of(thing) is None


class Packer:
    def __init__(
        self, modules: Modules, takes_references: bool = True, is_for_map: bool = False
    ) -> None:
        self.classes: ClassTable = {}
        self.references: list[Reference] = []
        self._modules = modules
        self._takes_references = takes_references
        self._is_for_map = is_for_map
        # The large ones' indices among the references, by digest.
        self._buffers: dict[int, int] = {}
        self._names: dict[int, str] = {}  # of the classes, by their ids
        self._indices: dict[int, int] = {}  # of the references, likewise
        self._references_met = 0
        self._sources: dict[str, Any] = {}

    def pack_arguments(self, arguments: object) -> tuple[list[Part], int]:
        """As _runner.Call reads them. The last part says which buffers travel apart."""
        parts = _pickling.dump(arguments, self._reduce_argument)
        key = self._key_of(arguments)
        apart = {}
        for place, part in enumerate(parts):
            if place > 0 and len(part) >= _LARGE_BUFFER and (index := self._set_apart(part)) >= 0:
                apart[place], parts[place] = index, b""
        return [*parts, marshal.dumps(apart)], key

    def _set_apart(self, buffer: Part) -> int:
        """Thousands of waiting tasks may take one array, and must not each hold a copy of it.

        What is set apart goes to every node that has a task of the call. So a map keeps an array
        with its task, and -1 is returned, until the array comes again.
        """
        digest = _native.digest(pickle.PickleBuffer(buffer), repr)
        if digest not in self._buffers and self._is_for_map:
            self._buffers[digest] = -1
        elif self._buffers.get(digest, -1) < 0:
            self._buffers[digest] = len(self.references)
            self.references.append(LargeBuffer(_native.Parcel.of_buffer(buffer, digest)))
        return self._buffers[digest]

    def pack_value(self, value: object) -> tuple[list[Part], int]:
        """Its classes travel with the function of each call that takes it."""
        pickler = _pickling.Pickler(self._reduce_argument)
        pickler.dump(value)
        if self.classes:  # a runner keeps a value for as long as equal bytes come
            pickler.dump(unique_key())
        return pickler.parts(), self.key_with_classes(value)

    def key_with_classes(self, value: object) -> int:
        """Due after the arguments, as it covers their classes too."""
        self._references_met = 0
        key = self._key_of(value)
        definitions: dict[str, int] = {}
        while len(definitions) < len(self.classes):  # one class may bring others
            for name, kind in list(self.classes.items())[len(definitions) :]:
                definitions[name] = self._key_of(self._definition_of(kind))
        # Sorted, as they may have been met in the order of a set.
        return self._key_of((key, sorted(definitions.items()))) if definitions else key

    def function_is_reusable(self) -> bool:
        """Whether another call with an equal key could take this one's pickle of the function."""
        return self._references_met == 0

    def dump_function(self, function: Callable[..., Any], is_serial: bool) -> list[Part]:
        """As _runner.Call reads it."""
        # A runner keeps a function for as long as equal bytes come.
        distinction = None if self.function_is_reusable() else unique_key()
        functions: list[Callable[..., Any]] = []

        def reduce_state(thing: Any) -> Any:
            if not isinstance(thing, types.FunctionType) or is_importable(thing):
                return self._reduce_argument(thing)
            functions.append(thing)
            return _pickling.function_at, (len(functions) - 1,)

        def reduce_code(thing: Any) -> Any:
            if not is_serial or not isinstance(thing, type) or is_importable(thing):
                return self._reduce_whole(thing)
            _pickling.own_classes[id(thing)] = thing
            return _pickling.own_class, (id(thing),)

        state = None
        if _has_state(function):
            state = list(map(pickle.PickleBuffer, _pickling.dump(function, reduce_state)))
        pickler = _pickling.Pickler(reduce_code)
        pickler.dump((import_path(), distinction))
        pickler.dump((dict(self.classes), self.classes_of_references()))
        pickler.dump((functions if state else [function], state))
        pickler.dump((list(pickler.globals_ref.values()), self._sources))
        return pickler.parts()

    def classes_of_references(self) -> dict[int, dict[str, str]]:
        """For each future or shared value, what this call names the classes in its pickle."""
        return {
            index: {name: self._name_of(kind) for name, kind in each._classes.items()}
            for index, each in enumerate(self.references)
            if each._classes
        }

    def _name_of(self, kind: type) -> str:
        if id(kind) not in self._names:
            name = kind.__qualname__
            while name in self.classes:
                name += "'"
            self._names[id(kind)] = name
            self.classes[name] = kind
        return self._names[id(kind)]

    def _index_of(self, reference: Reference) -> int:
        self._references_met += 1
        if id(reference) not in self._indices:
            self._indices[id(reference)] = len(self.references)
            self.references.append(reference)
            for kind in reference._classes.values():
                self._name_of(kind)
        return self._indices[id(reference)]

    def _reduce_argument(self, thing: Any) -> Any:
        if isinstance(thing, type) and not is_importable(thing):
            return _pickling.class_named, (self._name_of(thing),)
        return self._reduce_whole(thing)

    def _reduce_whole(self, thing: Any) -> Any:
        if isinstance(thing, Reference) and self._takes_references:
            return _pickling.reference_at, (self._index_of(thing),)
        if isinstance(thing, concurrent.futures.Future) and not isinstance(thing, Reference):
            failure = thing.exception() if thing.done() else None
            raise TypeError("a task can only take the future of another task") from failure
        if isinstance(thing, types.FunctionType):
            # A notebook's cell has no file, from which a runner could quote it in a traceback.
            file = thing.__code__.co_filename
            source: Any = linecache.cache.get(file, ())
            if len(source) == 4 and not os.path.exists(file):
                self._sources[file] = (source[0], None, *source[2:])  # without a time, it is kept
        return NotImplemented

    def _key_of(self, value: object) -> int:
        try:
            return _native.digest(value, self._describe)
        except Exception:
            return unique_key()

    def _describe(self, thing: Any) -> object:
        if isinstance(thing, (types.FunctionType, type)):
            if is_importable(thing):
                return self._describe_global(thing.__module__, thing.__qualname__)
            if isinstance(thing, types.FunctionType):
                return self._describe_function(thing)
            return "class", self._name_of(thing)
        if isinstance(thing, Reference):
            index = self._index_of(thing)
            return ("shared", thing._key) if isinstance(thing, Shared) else ("future", index)
        if isinstance(thing, types.ModuleType):
            if is_importable_module(thing.__name__):
                return self._describe_global(thing.__name__, "")
            return "module", {k: v for k, v in vars(thing).items() if not k.startswith("__")}
        if isinstance(thing, types.CodeType):
            return "code", _code.digest_of(thing)
        if isinstance(thing, _KNOWN_BY_NAME):
            return type(thing).__name__, thing.__name__
        if name := _pickling.global_name_of(thing):
            return self._describe_global(*name)
        return self._describe_as_pickle_would(thing)

    def _describe_global(self, module: str, name: str) -> object:
        if module == "__main__":
            raise LookupError(f"{name} is known only by its name")
        return "global", module, name, self._modules.digest_of(module)

    def _describe_function(self, function: types.FunctionType) -> object:
        code = _code.read(function.__code__)
        known = function.__globals__
        used = [(name, known[name]) for name in code.globals if name in known]
        cells = [_content_of(cell) for cell in function.__closure__ or ()]
        modules = list(modules_in(code.imports, known.get("__package__"))) if code.imports else []
        for *_, value in used + [cell for cell in cells if cell]:
            if isinstance(value, types.ModuleType):
                modules += _submodules(value.__name__, code.names)
        return (
            "function",
            code.digest,
            function.__qualname__,
            function.__defaults__,
            function.__kwdefaults__,
            function.__dict__ or None,
            function.__annotations__ or None,
            self._modules.command_line_for(code.names),
            tuple(used),
            tuple(cells),
            tuple(map(self._modules.digest_of, modules)),
        )

    @staticmethod
    def _definition_of(kind: type) -> object:
        members = {k: v for k, v in vars(kind).items() if k not in _CLASS_BOOKKEEPING}
        # A dataclass's made-up docstring shows its defaults, with their addresses and orders.
        if dataclasses.is_dataclass(kind) and str(kind.__doc__).startswith(f"{kind.__name__}("):
            members["__doc__"] = None
        return type(kind), kind.__bases__, members

    def _describe_as_pickle_would(self, thing: Any) -> object:
        reducer = _pickling.Pickler.dispatch_table.get(type(thing))
        reduced = reducer(thing) if reducer else thing.__reduce_ex__(_pickling.PROTOCOL)
        if isinstance(reduced, str):
            module = getattr(thing, "__module__", None) or type(thing).__module__
            return self._describe_global(module, reduced)
        if type(thing).__reduce__ in _REDUCERS_OF_SETS:
            reduced = (reduced[0], frozenset(thing), *reduced[2:])  # a subclass lists its members
        # The fourth and the fifth are iterators, over the items of a list and of a dict.
        items: list[Iterable[Any]] = list(reduced[3:5])
        return "object", reduced[:3], tuple(tuple(each or ()) for each in items), reduced[5:]


def import_path() -> list[str]:
    """Absolute, as runners may work in another folder."""
    return [os.path.abspath(folder) for folder in sys.path]
