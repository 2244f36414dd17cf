"""Turns one call's function and arguments into pickles, and into the keys by which a resume knows
its tasks. A key covers all that the pickle holds, but not where code stands in its file.
"""

from __future__ import annotations

import dataclasses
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
from ._references import ClassTable, Future, LargeBuffer, Reference, Shared

# What Python itself keeps in a class. It differs between processes, or with the class's line.
_CLASS_BOOKKEEPING = {"_abc_impl", "__annotate_func__", "__firstlineno__", "__slotnames__"}
_LARGE_BUFFER = 1 << 20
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


class Packer:
    def __init__(
        self, modules: Modules, takes_references: bool = True, is_for_map: bool = False
    ) -> None:
        self.classes: ClassTable = {}
        self.references: list[Reference] = []
        self._modules = modules
        self._takes_references = takes_references
        self._is_for_map = is_for_map
        self._buffers: dict[
            int, int
        ] = {}  # the large ones' indices among the references, by digest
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
        """For one that travels without a function, and so with its classes."""
        return _pickling.dump(value, self._reduce_whole), self.key_with_classes(value)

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
        return self._references_met == 0 and not self._classes_of_futures()

    def dump_function(self, function: Callable[..., Any]) -> list[Part]:
        """As _runner.Call reads it."""
        pickler = _pickling.Pickler(self._reduce_whole)
        # A runner keeps a function for as long as equal bytes come.
        distinction = None if self.function_is_reusable() else unique_key()
        pickler.dump((import_path(), distinction))
        pickler.dump(self._classes_of_futures())
        pickler.dump((function, dict(self.classes)))
        pickler.dump((list(pickler.globals_ref.values()), self._sources))
        return pickler.parts()

    def _classes_of_futures(self) -> dict[int, ClassTable]:
        return {
            index: each._classes
            for index, each in enumerate(self.references)
            if isinstance(each, Future) and each._classes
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
        # The fourth and the fifth are iterators, over the items of a list and of a dict.
        items: list[Iterable[Any]] = list(reduced[3:5])
        return "object", reduced[:3], tuple(tuple(each or ()) for each in items), reduced[5:]


def import_path() -> list[str]:
    """Absolute, as runners may work in another folder."""
    return [os.path.abspath(folder) for folder in sys.path]
