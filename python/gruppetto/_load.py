"""Reads the tables of a run's record. Its libraries are optional, and so are imported late."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas

_FORMAT_VERSION = 1
# The columns that run.h5 stores as 0 or 1.
_TRUTHS = {"attempts": ["copy"], "workers": ["flagged", "lost", "benched"], "probes": ["loaded"]}


def load(run: str | os.PathLike[str]) -> dict[str, pandas.DataFrame]:
    """The tables of a run that has ended, by name. `run` is its folder, or its run.h5.

    A table's `attrs["units"]` has the units of its columns. Kept values are no tables, and are
    left out. Needs h5py and pandas.
    """
    import h5py

    path = _record_of(Path(run))
    try:
        record = h5py.File(path, "r", locking=False)  # it is never written in place
    except OSError as error:
        if error.errno:
            raise
        raise ValueError(
            f"{path} is not a run's record, or is damaged: {error}. "
            "`gruppetto report RUN` builds a record again once it is removed"
        ) from None
    with record:
        version = record.attrs.get("format_version")
        if version is None or "attempts" not in record:
            raise ValueError(f"{path} is an HDF5 file, but not a run's record")
        if version > _FORMAT_VERSION:
            raise ValueError(f"{path} has format {version}, which takes a later Gruppetto")
        return {
            name: _frame_of(item, _TRUTHS.get(name, []))
            for name, item in record.items()
            if isinstance(item, h5py.Dataset)
        }


def _record_of(run: Path) -> Path:
    path = run / "run.h5" if run.is_dir() else run
    if path.exists():
        return path
    if path.name == "run.h5" and path.with_name("journal").exists():
        raise FileNotFoundError(
            f"{path.parent} has no run.h5, which is written as a run ends. If it is still going, "
            "wait for it: leave the Executor's `with` block, or call shutdown(). If it was killed, "
            f"`gruppetto report {shlex.quote(str(path.parent))}` builds the file"
        )
    raise FileNotFoundError(f"{run} holds no run" if run.exists() else f"{run} does not exist")


def _frame_of(table: Any, truths: list[str]) -> pandas.DataFrame:
    import pandas

    rows = table[:]
    columns = {name: rows[name] for name in rows.dtype.names}
    for name, column in columns.items():
        if column.dtype.kind == "S":
            columns[name] = _as_text(column)
        elif name in truths:
            columns[name] = column != 0
    frame = pandas.DataFrame(columns)
    frame.attrs["units"] = {name.removesuffix("_units"): unit for name, unit in table.attrs.items()}
    return frame


def _as_text(column: Any) -> Any:
    """Each text is decoded and stored once, as millions of rows have only a few between them."""
    import numpy

    distinct, places = numpy.unique(column, return_inverse=True)
    texts = [each.decode(errors="backslashreplace") for each in distinct]
    return numpy.array(texts, dtype=object)[places]
