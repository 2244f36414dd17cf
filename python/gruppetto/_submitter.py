"""Makes the tasks of a submit or a map, with their function."""

from __future__ import annotations

import functools
import sys
import types
from typing import Any, Callable, NamedTuple

from . import _native
from ._farm import Farm
from ._modules import Modules
from ._packing import Packer
from ._references import Future, LargeBuffer, Origin, Shared

# Only the latest of the larger functions is kept, as each takes its room on every node too.
_LARGEST_KEPT_FUNCTION = 1 << 20


class Step(NamedTuple):
    """The tasks of one function, whose speeds can be compared."""

    number: int
    name_key: int


@functools.cache
def step_for(name: str, code: types.CodeType | None = None) -> Step:
    shown = f"{name}:{code.co_firstlineno}" if code and name.endswith("<lambda>") else name
    return Step(_native.add_step(shown.encode(errors="replace")), _native.digest(name, repr))


def step_of(function: Any) -> Step:
    while isinstance(function, functools.partial):
        function = function.func
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", None)
    code = getattr(function, "__code__", None)
    return step_for(
        (name if isinstance(name, str) else type(function).__qualname__).replace("<locals>.", ""),
        code if isinstance(code, types.CodeType) else None,
    )


class Submitter:
    """For one farm. It pickles a function again only if that, or what it uses, has changed."""

    def __init__(self, farm: Farm, modules: Modules, initializer_key: int | None) -> None:
        self.modules = modules
        self._farm = farm
        self._common_key = _native.digest((sys.version_info[:2], initializer_key), repr)
        self._latest: dict[Step | None, tuple[object, _native.Parcel]] = {}

    def add_function(
        self,
        tasks: _native.Tasks,
        packer: Packer,
        function: Callable[..., Any],
        step: Step,
        terms: _native.TaskOptions,
    ) -> Origin:
        """Due once `packer` has had the arguments."""
        key = packer.key_with_classes((self._common_key, function))
        parcel = self._parcel_of(function, packer, step, key)
        parents = []
        for reference in packer.references:
            if isinstance(reference, Future):
                parents.append(reference)
                tasks.refer_to(reference._ticket)
            elif isinstance(reference, (Shared, LargeBuffer)):
                tasks.refer_to(reference._parcel)
        # The bytes of another run's result may only name the code that has changed.
        if foreign := [parent._key for parent in parents if parent._farm is not self._farm]:
            key = _native.digest((key, foreign), repr)
        tasks.set_function(step.number, step.name_key, key, parcel, terms)
        whole = (key, tasks.key_of_first(), *(parent._key for parent in parents))
        return Origin(_native.digest(whole, repr), packer.classes, parents)

    def forget_functions(self) -> None:
        self._latest.clear()

    def _parcel_of(
        self, function: Callable[..., Any], packer: Packer, step: Step, key: int
    ) -> _native.Parcel:
        version = (step, key, list(sys.path), dict(packer.classes), packer.classes_of_references())
        for slot in (step, None) if packer.function_is_reusable() else ():
            latest = self._latest.get(slot)
            if latest is not None and latest[0] == version:
                return latest[1]
        parts = packer.dump_function(function, self._farm.options.serial)
        parcel = _native.Parcel.of_function(parts)
        if packer.function_is_reusable():
            is_small = sum(map(len, parts)) <= _LARGEST_KEPT_FUNCTION
            self._latest[step if is_small else None] = version, parcel
        return parcel
