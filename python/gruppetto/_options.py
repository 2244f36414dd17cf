"""Between an Executor's keywords and the library's options, which its messages name as flags."""

from __future__ import annotations

import re
from typing import Any

from . import _native

_SWITCHES = {"resume", "overwrite", "requeue", "idempotent", "serial", "fail_fast"}


def size_in_bytes(keyword: str, size: float | str) -> int:
    count = _native.parse_memory(size) if isinstance(size, str) else size
    if not isinstance(count, (int, float)) or not 0 <= count < 2**62:
        raise ValueError(f"{keyword} takes a number of bytes or a size such as '8G', not {size!r}")
    return int(count)


def options_from(keywords: dict[str, Any]) -> _native.Options:
    """None leaves an option at its default."""
    options = _native.Options()
    for keyword, value in keywords.items():
        if value is None:
            continue
        if keyword == "journal_limit":
            value = size_in_bytes(keyword, value)
        try:
            setattr(options, "workers" if keyword == "max_workers" else keyword, value)
        except TypeError:
            raise TypeError(f"{keyword} cannot be {value!r}") from None
    return options


def _keyword_for(flag: re.Match[str]) -> str:
    name = flag[1].replace("-", "_")
    if not hasattr(_native.Options, name):
        return flag[0]
    return "max_workers" if name == "workers" else f"{name}=True" if name in _SWITCHES else name


def in_keywords(message: str) -> str:
    if message.startswith("GRUPPETTO_OPTIONS"):
        return message
    message = message.replace("TaskOptions::", "").replace("TaskOptions", "using()")
    return re.sub(r"(?:(?<!\S)--|\bOptions::)([a-z_-]+)", _keyword_for, message)
