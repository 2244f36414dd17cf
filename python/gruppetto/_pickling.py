"""Pickles as parts: the pickle itself, and then the buffers of its arrays, which are not copied.

A class of the user's script travels once, with a call's function. Arguments, results and
checkpoints only name it, and whoever loads them finds it in that call's table. So a result is an
instance of the caller's own class, even if it comes from the journal of an earlier process.

Journals hold the names of the functions that rebuild objects, so these must stay where they are.
"""

from __future__ import annotations

import functools
import io
import pickle
import pkgutil
import sys
import types
import weakref
from collections import ChainMap
from typing import Any, Callable, NamedTuple, NoReturn, Sequence, Union

import cloudpickle

from ._references import ClassTable

Part = Union[bytes, bytearray, memoryview]
PROTOCOL = 5
own_classes: weakref.WeakValueDictionary[int, type] = weakref.WeakValueDictionary()
_IS_HEAP_TYPE = 1 << 9
# By their classes' names. SciPy's distributions hold NumPy's, and copies would all draw alike.
_GLOBAL_GENERATORS = {
    "Random": ("random", "_inst"),
    "RandomState": ("numpy.random.mtrand", "_rand"),
}


def is_importable(thing: type | types.FunctionType) -> bool:
    """Whether cloudpickle sends only its name, so that runners get it from its module."""
    if isinstance(thing, type) and not thing.__flags__ & _IS_HEAP_TYPE:
        return True
    if thing.__module__ == "__main__" or not is_importable_module(thing.__module__):
        return False
    found: object = sys.modules[thing.__module__]
    for name in thing.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is thing


def is_importable_module(name: str) -> bool:
    return name in sys.modules and not any(
        f"{name}.".startswith(f"{package}.")
        for package in cloudpickle.list_registry_pickle_by_value()
    )


def class_named(name: str) -> NoReturn:
    raise pickle.UnpicklingError(f"only a call of an Executor knows the class {name}")


def reference_at(index: int) -> NoReturn:
    raise pickle.UnpicklingError(f"only a task has the reference {index}")


def function_at(index: int) -> NoReturn:
    raise pickle.UnpicklingError(f"only a task has the function {index}")


def own_class(identity: int) -> type:
    """In a serial farm, where a copy of a class would be written over the script's own."""
    return own_classes[identity]


def rebuild_exception(kind: type[BaseException], arguments: tuple[Any, ...]) -> BaseException:
    """Leaves out any __init__ in Python, whose parameters need not be the exception's `args`."""
    built_in: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    error: BaseException = built_in.__new__(kind, *arguments)
    built_in.__init__(error, *arguments)
    return error


def cached_again(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _reduce_cached(cached: Any) -> Any:
    """pickle would send only the name of a function under functools.cache."""
    if is_importable(cached):
        return cached.__qualname__
    return cached_again, (cached.__wrapped__, cached.cache_parameters())


def cached_property_again(function: Callable[..., Any], name: str) -> Any:
    made = functools.cached_property(function)
    made.attrname = name
    return made


@functools.cache
def _module_of(ufunc: Any) -> str:
    """The fast pickler may take it for the script's own, and runners would not find it."""
    return str(getattr(pickle, "whichmodule")(ufunc, ufunc.__name__))


def global_name_of(thing: Any) -> tuple[str, str] | None:
    """The module and the name of an object that each runner is to take from its own module."""
    kind = type(thing).__name__
    if kind == "ufunc" and (module := _module_of(thing)) != "__main__":
        return module, thing.__name__
    if kind in _GLOBAL_GENERATORS:
        module, name = _GLOBAL_GENERATORS[kind]
        if getattr(sys.modules.get(module), name, None) is thing:
            return module, name
    return None


class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    """For one list of parts. `reduce_own` sees each object first, and may return NotImplemented."""

    dispatch_table = ChainMap(
        {
            type(functools.cache(abs)): _reduce_cached,
            functools.cached_property: lambda it: (cached_property_again, (it.func, it.attrname)),
        },
        *cloudpickle.CloudPickler.dispatch_table.maps,
    )

    def __init__(self, reduce_own: Callable[[Any], Any]) -> None:
        self._file = io.BytesIO()
        self._buffers: list[pickle.PickleBuffer] = []
        self._reduce_own = reduce_own
        super().__init__(self._file, PROTOCOL, buffer_callback=self._buffers.append)

    def reducer_override(self, thing: Any) -> Any:
        reduced = self._reduce_own(thing)
        if reduced is not NotImplemented:
            return reduced
        if isinstance(thing, BaseException) and _has_only_an_init_of_its_own(type(thing)):
            reduced = thing.__reduce__()
            return (rebuild_exception, (type(thing), reduced[1]), *reduced[2:])
        if name := global_name_of(thing):
            return pkgutil.resolve_name, (":".join(name),)
        reduced = super().reducer_override(thing)
        if reduced is not NotImplemented and NamedTuple in getattr(thing, "__orig_bases__", ()):
            # cloudpickle 2.2.0 would make such a class with members that Python 3.11 refuses.
            members = reduced[1][3]
            members["__module__"] = thing.__module__
            members.pop("__slots__", None)
        return reduced

    def parts(self) -> list[Part]:
        return [self._file.getvalue(), *(buffer.raw() for buffer in self._buffers)]


def _has_only_an_init_of_its_own(kind: type[BaseException]) -> bool:
    return (
        isinstance(kind.__init__, types.FunctionType)
        and kind.__reduce__ in (BaseException.__reduce__, OSError.__reduce__)
        and kind.__reduce_ex__ is object.__reduce_ex__
    )


def dump(value: object, reduce_own: Callable[[Any], Any]) -> list[Part]:
    pickler = Pickler(reduce_own)
    pickler.dump(value)
    return pickler.parts()


class Unpickler(pickle.Unpickler):
    def __init__(
        self,
        parts: Sequence[Part],
        classes: ClassTable,
        references: Callable[[int], Any] = reference_at,
        functions: Sequence[Callable[..., Any]] = (),
    ) -> None:
        super().__init__(io.BytesIO(parts[0]), buffers=parts[1:])
        self._own = {
            "class_named": classes.__getitem__,
            "reference_at": references,
            "function_at": functions.__getitem__,
        }

    def find_class(self, module: str, name: str) -> Any:
        if module == __name__ and name in self._own:
            return self._own[name]
        return super().find_class(module, name)


def load(classes: ClassTable, parts: Sequence[Part]) -> Any:
    return Unpickler(parts, classes).load()
