"""Digests of the modules that runners import for themselves, taken from their files.

A module of the user's counts by its code, and by all that it imports. An installed one counts by
its own file, and by its package's version. Nothing is imported.
"""

from __future__ import annotations

import importlib.util
import pkgutil
import sys
import sysconfig
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, Iterable, Iterator

from . import _code, _native

_READERS_OF_COMMAND_LINE = {"argv", "parse_args", "parse_known_args"}


def _spec_of(name: str) -> ModuleSpec | None:
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    package = name.rpartition(".")[0]
    if not package:
        return importlib.util.find_spec(name)
    parent = _spec_of(package)
    folders = parent.submodule_search_locations if parent else None
    return PathFinder.find_spec(name, list(folders)) if folders else None


def _with_packages(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1)]


def _version_of(package: Path) -> list[bytes]:
    """The files at its top, and the installer's hashes of all its files if they bear its name."""
    own = f"{package.name}/".encode()
    hashes = [
        line
        for record in package.parent.glob(f"{package.name}-*.dist-info/RECORD")
        for line in record.read_bytes().splitlines()
        if line.startswith(own) and b"__pycache__" not in line
    ]
    return [file.read_bytes() for file in sorted(package.glob("*.py"))] + sorted(hashes)


def modules_in(imports: Iterable[_code.Import], package: str | None) -> Iterator[str]:
    """Every name that these may import. Not all need exist."""
    for module, names in imports:
        try:
            absolute = importlib.util.resolve_name(module, package)
        except ImportError:
            continue
        yield absolute
        if names == ("*",) and (spec := _spec_of(absolute)):
            modules = pkgutil.iter_modules(spec.submodule_search_locations or [])
            names = tuple(each.name for each in modules)
        yield from (f"{absolute}.{name}" for name in names)


class Modules:
    """For one Executor, whose runners keep a module as they first imported it."""

    def __init__(self) -> None:
        self._own: dict[str, tuple[int | None, list[str]]] = {}
        self._whole: dict[str, int] = {}
        self._command_line = tuple(sys.argv[1:])

    def command_line_for(self, names: frozenset[str]) -> tuple[str, ...] | None:
        """Runners have the script's. It counts only for code that may read it."""
        return None if names.isdisjoint(_READERS_OF_COMMAND_LINE) else self._command_line

    def digest_of(self, name: str) -> int:
        if name not in self._whole:
            digests: dict[str, int | None] = {}
            waiting = _with_packages(name)
            while waiting:
                each = waiting.pop()
                if each not in digests:
                    digests[each], imported = self._own_digest_and_imports(each)
                    waiting += (part for module in imported for part in _with_packages(module))
            known = sorted(item for item in digests.items() if item[1] is not None)
            self._whole[name] = _native.digest(known, repr)
        return self._whole[name]

    def _own_digest_and_imports(self, name: str) -> tuple[int | None, list[str]]:
        if name not in self._own:
            self._own[name] = self._read(name)
        return self._own[name]

    def _read(self, name: str) -> tuple[int | None, list[str]]:
        spec = None if name.partition(".")[0] in ("gruppetto", "__main__") else _spec_of(name)
        if spec is None or not spec.has_location or spec.origin is None:
            return None, []
        path = Path(spec.origin)
        loader: Any = spec.loader
        if "site-packages" in path.parts or "dist-packages" in path.parts:
            is_package = "." not in name and path.stem == "__init__"
            version = _version_of(path.parent) if is_package else None
            return _native.digest((loader.get_data(spec.origin), version), repr), []
        if path.is_relative_to(sysconfig.get_path("stdlib")):
            return None, []
        # Not from the cached bytecode, which misses an edit within the same second.
        if path.suffix == ".py":
            code = compile(loader.get_data(spec.origin), spec.origin, "exec", dont_inherit=True)
            content = _code.digest_of(code), self.command_line_for(_code.names_in(code))
            return _native.digest(content, repr), list(
                modules_in(_code.imports_in(code), spec.parent)
            )
        return _native.digest(loader.get_data(spec.origin), repr), []
