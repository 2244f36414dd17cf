#!/usr/bin/python3
"""Runs gruppetto.Executor and the installed Python pools on the same work, and prints the table.

Each peer is tried at several settings, and its best is then repeated in turn with the others'. A
figure is the best of these runs. Gruppetto has its defaults, with its journal and its record, but
for the keywords that are shown. A ratio above 1 is in its favour. Use a quiet machine.
"""

from __future__ import annotations

import argparse
import itertools
import math
import time
from importlib.util import find_spec
from typing import Any, Callable

from python_pools import KINDS
from python_trial import Outcome, Trial, run_alone

Setting = dict[str, Any]
Figure = tuple[Outcome, Setting]

OURS, MPI4PY, DASK, JOBLIB, STANDARD = KINDS
INSTALLED = [k for k in KINDS if k == OURS or find_spec(KINDS[k].module.partition(".")[0])]
BACKOFFS = [0.001, 0.00005, 0]  # mpi4py's longest sleep between two polls; the first is its default
BACK_ENDS = ["loky", "multiprocessing"]
FAULT_CUT_OFF = 15


def grid(**choices: list[Any]) -> list[Setting]:
    return [dict(zip(choices, values)) for values in itertools.product(*choices.values())]


def best_of(figures: list[Figure]) -> Figure:
    return min(figures, key=lambda figure: figure[0].seconds)


def print_rows(
    what: str, ours: list[Figure], peers: dict[str, Figure], show: Callable[[float], str]
) -> None:
    """The ratios are those of the first of `ours`."""
    for kind, (outcome, setting) in [*((OURS, figure) for figure in ours), *peers.items()]:
        ratio = outcome.seconds / ours[0][0].seconds
        cells = [
            what,
            kind,
            ", ".join(f"`{key}={value}`" for key, value in setting.items()),
            outcome.trouble or show(outcome.seconds),
            f"{ratio:.2f}" if kind != OURS and 0 < ratio < math.inf else "",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)
        what = ""


def as_rate(tasks: int = 1) -> Callable[[float], str]:
    return lambda seconds: f"{1 / seconds / tasks:,.0f}"


class Table:
    def __init__(self, workers: int, repeats: int, scale: float) -> None:
        self.workers = workers
        self.repeats = repeats
        self.scale = scale

    def scaled(self, count: int) -> int:
        return math.ceil(count * self.scale)

    def race(
        self,
        what: str,
        show: Callable[[float], str],
        settings: dict[str, list[Setting]],
        dask_count: int | None = None,
        **case: Any,
    ) -> None:
        """Every setting of ours gets a row. Dask is far slower, and may get fewer tasks."""

        def run(kind: str, setting: Setting) -> Figure:
            own = {"count": dask_count} if kind == DASK and dask_count else {}
            return run_alone(kind, self.workers, setting, **{**case, **own}), setting

        def again(kind: str, figure: Figure) -> Figure:
            return best_of([figure, run(kind, figure[1])])

        ours = [run(OURS, setting) for setting in settings.get(OURS, [{}])]
        peers = {
            kind: best_of([run(kind, setting) for setting in settings.get(kind, [{}])])
            for kind in INSTALLED[1:]
        }
        for _ in range(self.repeats - 1):
            ours = [again(OURS, figure) for figure in ours]
            peers = {kind: again(kind, figure) for kind, figure in peers.items()}
        print_rows(what, ours, peers, show)


def trivial_map(table: Table) -> None:
    count, dask_count = table.scaled(1_000_000), table.scaled(20_000)
    chunks = [math.ceil(count / parts) for parts in (1000, 100, 10)]
    table.race(
        f"tasks a second in a `map` of {count:,} trivial ones",
        as_rate(),
        {
            MPI4PY: grid(backoff=BACKOFFS[::2], chunk=chunks),
            DASK: grid(chunk=[math.ceil(dask_count / table.workers)]),
            JOBLIB: grid(backend=BACK_ENDS, chunk=chunks[:2]),
            STANDARD: grid(chunk=chunks),
        },
        dask_count,
        name="maps",
        window=table.scale,
        count=count,
        chunk=1,
    )


def small_calls(table: Table) -> None:
    settings = {MPI4PY: grid(backoff=BACKOFFS), JOBLIB: grid(backend=BACK_ENDS)}
    count = table.scaled(5000)
    table.race(
        f"`submit` calls a second, {count:,} and then their results",
        as_rate(),
        {**settings, JOBLIB: grid(backend=BACK_ENDS, pre_dispatch=["all"])},
        table.scaled(500),
        name="submits",
        window=table.scale,
        count=count,
    )
    window = table.scale / 2
    table.race(
        "the same, one at a time", as_rate(), settings, name="submits", window=window, count=1
    )
    table.race(
        "maps of one task a worker, a second",
        as_rate(table.workers),
        settings,
        name="maps",
        window=window,
        count=table.workers,
        chunk=1,
    )


def array(table: Table) -> None:
    size = table.scaled(100_000_000)
    table.race(
        f"seconds for an array of {size / 1e6:g} MB to a task, and its negative back",
        "{:.3f}".format,
        {
            OURS: [{}, {"journal_results": False}],
            MPI4PY: [*grid(protocol=[5], backoff=BACKOFFS[::2]), {"protocol": 4}],
            DASK: grid(scatter=[False, True]),
            JOBLIB: grid(backend=BACK_ENDS, max_nbytes=["1M", None]),
        },
        name="arrays",
        window=table.scale,
        size=size,
    )


def start(table: Table) -> None:
    table.race(
        f"seconds from making a pool of {table.workers} to its first result",
        "{:.3f}".format,
        {
            MPI4PY: grid(spawn=[True]),
            JOBLIB: grid(backend=BACK_ENDS),
            STANDARD: grid(start=["fork", "forkserver", "spawn"]),
        },
        name="first_result",
    )


def faults(table: Table) -> None:
    """The tasks sleep, so all pools run side by side. Only ours can take reports of progress."""
    workers = max(2, table.scaled(8))
    entrants: list[tuple[str, Setting, bool]] = [
        (OURS, {"idempotent": True}, False),
        (OURS, {"idempotent": True}, True),
        (OURS, {"idempotent": True, "retries": 1}, False),
        (MPI4PY, {"backoff": 0.01}, False),
        (DASK, {"saturation": "1.0", "worker_ttl": "1s"}, False),
        (JOBLIB, {"backend": "loky"}, False),
        (STANDARD, {}, False),
    ]
    entrants = [entrant for entrant in entrants if entrant[0] in INSTALLED]
    count = 4 * workers
    for fault in "slow", "frozen", "killed":
        trials = [
            Trial(kind, workers, setting, name="faulty", count=count, fault=fault, reports=reports)
            for kind, setting, reports in entrants
        ]
        try:
            deadline = time.monotonic() + 120
            for trial in trials:
                if not trial.await_file("ready", deadline):
                    raise SystemExit((trial.folder / "log").read_text())
            for trial in trials:
                (trial.folder / "go").touch()
            deadline = time.monotonic() + FAULT_CUT_OFF
            outcomes = [trial.await_outcome(deadline) for trial in trials]
        finally:
            for trial in trials:
                trial.end(patience=0)
        figures = [
            (kind, (outcome, {**setting, **({"progress": True} if reports else {})}))
            for (kind, setting, reports), outcome in zip(entrants, outcomes)
        ]
        print_rows(
            f"seconds for {count} tasks of 1 s on {workers} workers, one {fault}; "
            f"cut off at {FAULT_CUT_OFF}",
            [figure for kind, figure in figures if kind == OURS],
            {kind: figure for kind, figure in figures if kind != OURS},
            "{:.2f}".format,
        )


def main() -> None:
    rows = dict(map=trivial_map, calls=small_calls, array=array, start=start, faults=faults)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=rows)
    parser.add_argument("--no-peers", action="store_true", help="time Gruppetto alone")
    parser.add_argument("--workers", type=int, default=2, help="in all rows but the faults")
    parser.add_argument("--repeats", type=int, default=2, help="likewise")
    parser.add_argument("--scale", type=float, default=1, help="of all sizes, for a quick check")
    arguments = parser.parse_args()
    if arguments.no_peers:
        del INSTALLED[1:]
    print("| what | pool | setting | figure | ratio |\n| --- | --- | --- | --: | --: |")
    for name in arguments.only or rows:
        rows[name](Table(arguments.workers, arguments.repeats, arguments.scale))


if __name__ == "__main__":
    main()
