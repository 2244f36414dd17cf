"""What a code object does, and which globals and modules it uses, wherever it stands."""

from __future__ import annotations

import dis
import functools
import types
from typing import Iterator, NamedTuple

from . import _native

_IMPORT = dis.opmap["IMPORT_NAME"]
_GLOBAL_OPERATIONS = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"}


class Import(NamedTuple):
    module: str  # with a leading dot for each level of a relative import
    names: tuple[str, ...]  # after `from module import`; any of them may be a module


class Code(NamedTuple):
    digest: int
    globals: tuple[str, ...]
    names: frozenset[str]  # of attributes too
    imports: tuple[Import, ...]


def _with_nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_nested(constant)


def _describe_constant(constant: object) -> object:
    if not isinstance(constant, types.CodeType):
        return repr(constant)  # a complex number, a slice or the ellipsis
    return (
        constant.co_name,
        constant.co_code,
        getattr(constant, "co_exceptiontable", None),
        constant.co_consts,
        (constant.co_names, constant.co_varnames, constant.co_freevars, constant.co_cellvars),
        (constant.co_argcount, constant.co_posonlyargcount, constant.co_kwonlyargcount),
        constant.co_flags,
    )


def digest_of(code: types.CodeType) -> int:
    return _native.digest(code, _describe_constant)


def names_in(code: types.CodeType) -> frozenset[str]:
    return frozenset(name for each in _with_nested(code) for name in each.co_names)


def imports_in(code: types.CodeType) -> Iterator[Import]:
    for each in _with_nested(code):
        if _IMPORT not in each.co_code[::2]:
            continue
        steps = [step for step in dis.get_instructions(each) if step.opname != "EXTENDED_ARG"]
        for level, names, step in zip(steps, steps[1:], steps[2:]):
            if step.opcode == _IMPORT:
                yield Import("." * level.argval + step.argval, names.argval or ())


@functools.lru_cache(maxsize=4096)
def read(code: types.CodeType) -> Code:
    used = {
        step.argval
        for each in _with_nested(code)
        for step in dis.get_instructions(each)
        if step.opname in _GLOBAL_OPERATIONS
    }
    return Code(digest_of(code), tuple(sorted(used)), names_in(code), tuple(imports_in(code)))
