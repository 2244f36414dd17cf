#!/usr/bin/python3
"""Runs Gruppetto and the installed peers on the same work, and prints the table.

Each figure is the best of several runs, taken in turn with the peers', at each peer's best setting.
Gruppetto has its journal, its record and its default policy on. Use a quiet machine.
"""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Callable

from farm_runs import BIN, GRUPPETTO, finish, mpirun, on_sandbox, ranks_of, report, start, writer_of
from python_trial import run_alone

CORES = len(os.sched_getaffinity(0))
Timing = Callable[[], float]


def farm(workers: int, *work: object) -> Timing:
    return lambda: float(finish(start(BIN / "farm_work", *work, workers=workers)))


def whole(*words: object, workers: int = 2, flags: str = "--overwrite") -> Timing:
    def timing() -> float:
        began = time.perf_counter()
        finish(start(*words, workers=workers, flags=flags))
        return time.perf_counter() - began

    return timing


def python_peers(
    workers: int, work: str, count: int, chunks: list[int], rounds: int = 1, dask_share: int = 1
) -> dict[str, list[Timing]]:
    """Dask gets a share of the work, as it is far slower, and its time is scaled up."""

    def timing(peer: str, share: int = 1, **setting: float) -> Timing:
        case = {"name": "maps", "window": 1, "count": count // share, "work": work}
        return lambda: count * rounds * run_alone(peer, workers, setting, **case).seconds

    peers = {}
    if find_spec("mpi4py"):
        peers["mpi4py.futures"] = [
            timing("mpi4py.futures", chunk=chunk, backoff=backoff)
            for backoff in (0.001, 0)
            for chunk in chunks
        ]
    if find_spec("distributed"):
        peers["Dask"] = [timing("Dask", dask_share, chunk=chunks[-1])]
    return peers


class Table:
    def __init__(self, repeats: int) -> None:
        self.repeats = repeats

    def best(self, entrants: dict[str, list[Timing]]) -> dict[str, float]:
        rounds = [
            {name: min(timing() for timing in timings) for name, timings in entrants.items()}
            for _ in range(self.repeats)
        ]
        return {name: min(each[name] for each in rounds) for name in entrants}

    def row(self, what: str, ours: str, other: str = "", ratio: float = 0) -> None:
        print(f"| {what} | {ours} | {other} | {f'{ratio:.2f}' if ratio else ''} |", flush=True)

    def race(self, what: str, amount: float, ours: Timing, peers: dict[str, list[Timing]]) -> None:
        seconds = self.best({"ours": [ours], **peers})
        for peer in peers or ["ours"]:
            other = f"{peer}: {amount / seconds[peer]:,.0f}" if peers else "no peer is installed"
            self.row(
                what, f"{amount / seconds['ours']:,.0f}", other, seconds[peer] / seconds["ours"]
            )


def kernels(table: Table) -> None:
    count = 10_000_000
    peers = python_peers(1, "same", count, [3000, 30_000], dask_share=100)
    table.race("empty kernels a second, 1 worker", count, farm(1, "same", count), peers)
    seconds = table.best({"": [whole(BIN / "farm_work", "same", count, workers=1)]})[""]
    table.row("the same from start to exit, with `run.h5`", f"{count / seconds:,.0f}")


def commands(table: Table) -> None:
    count = 10_000
    Path("tasks").write_text("/bin/true\n" * count)

    def ours() -> float:
        finish(start(GRUPPETTO, "run", "tasks"))
        return float(report(Path("run"))["makespan_seconds"])

    peers = python_peers(2, "true", count, [1, 100], dask_share=5)
    peers["xargs"] = [whole("xargs", "-P2", "-n1", "-a", "tasks", "/bin/true")]
    if shutil.which("parallel"):
        tenth = whole("parallel", "-j2", "--ungroup", "/bin/true", ":::", *range(count // 10))
        peers["GNU parallel"] = [lambda: 10 * tenth()]
    table.race("`/bin/true` a second, 2 workers", count, ours, peers)


def efficiency(table: Table) -> None:
    trial = 100_000
    rounds = int(trial * 100e-6 / farm(1, "churn-plain", 1000 * CORES, trial)() * 1000)
    count = 30_000 * CORES
    plain = {"threads, no farm": [farm(1, "churn-plain", count, rounds)]}
    table.race(
        f"CPU-bound kernels of 100 µs a second, {CORES} workers",
        count,
        farm(CORES, "churn", count, rounds),
        plain,
    )


def loop(table: Table) -> None:
    for workers in (1, 2):
        peers = python_peers(workers, "same", workers, [1], rounds=5000)
        table.race(
            f"maps of one empty task a worker a second, with {workers}",
            5000,
            farm(workers, "same", workers, 5000),
            peers,
        )


def bulk(table: Table) -> None:
    def raw() -> float:
        return float(finish(start(*mpirun(2), BIN / "raw_mpi", 10)))

    table.race(
        "MB a second in 100 MB inputs, 1 worker", 1000, farm(1, "bulk", 10), {"MPI_Send": [raw]}
    )


def cpu_seconds(process: Path) -> float:
    return sum(int(f.read_text().split()[0]) for f in process.glob("task/*/schedstat")) / 1e9


def idle(table: Table) -> None:
    process = start(BIN / "farm_work", "nap", 6, 10_000)
    time.sleep(5)
    ranks = ranks_of(process.pid)
    before = {rank: cpu_seconds(folder) for rank, folder in ranks.items()}
    time.sleep(20)
    shares = {rank: (cpu_seconds(folder) - before[rank]) / 20 for rank, folder in ranks.items()}
    finish(process)
    table.row(
        "share of a core during tasks of 10 s",
        f"master {shares.pop(0):.2%}, an agent {max(shares.values()):.2%}",
    )


def peak_bytes(*words: object, flags: str = "--overwrite") -> int:
    """Of the largest process, which is the master."""
    process = start(*words, workers=1, flags=flags)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(Path("log").read_text())
    return int(usage.ru_maxrss) * 1024


def peaks_of_stopped_run(launcher: list[str], tasks: str, resume: bool) -> list[int]:
    """The peak resident bytes of the master, and of the process that started it.

    The run is stopped once its first task has started. The kernel keeps each peak, and it is read
    until the process ends, so it includes the writing of `run.h5`.
    """
    Path("started").unlink(missing_ok=True)
    if not resume:
        shutil.rmtree("run", ignore_errors=True)  # --overwrite would read it first
    flags = "--resume" if resume else ""
    process = start(*launcher, GRUPPETTO, "run", tasks, workers=1, flags=flags)
    while not Path("started").exists():
        if process.poll() is not None:
            sys.exit(Path("log").read_text())
        time.sleep(0.01)
    master = writer_of(Path("run/journal"))
    peaks = {master: 0, process.pid: 0}
    os.kill(master, signal.SIGTERM)
    while process.poll() is None:
        for pid in peaks:
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{pid}/status").read_text()
                peaks[pid] = int(status.split("VmHWM:")[1].split()[0]) * 1024
        time.sleep(0.002)
    if not Path("run/run.h5").exists():
        sys.exit(Path("log").read_text())
    return list(peaks.values())


def queued_commands(table: Table, launcher: list[str], sized: bool) -> None:
    count = 1_000_000
    command = "touch started; sleep 600; ./simulate --mesh meshes/{0:07}.msh --seed {0}"
    line = command + (" # size={0}\n" if sized else "\n")
    Path("one").write_text(line.format(1))
    with open("tasks", "w") as tasks:
        tasks.writelines(line.format(task + 1) for task in range(count))
    text = Path("tasks").stat().st_size / count - 1
    fixed = peaks_of_stopped_run(launcher, "one", resume=False)
    for what, resume in (("", False), (", resuming", True)):
        peaks = peaks_of_stopped_run(launcher, "tasks", resume)
        master, starter = ((peak - base) / count - text for peak, base in zip(peaks, fixed))
        table.row(
            f"master's peak bytes a queued command{' with a size' if sized else ''}, beyond its "
            f"{text:.0f} of text, at a million{', under mpirun' if launcher else ''}{what}",
            f"{master:.0f}",
            "" if launcher else f"its supervisor: {starter:.0f}",
        )


def memory(table: Table) -> None:
    count = 10_000_000
    for what, flags in (("", "--overwrite"), (", resuming them", "--resume")):
        peak = peak_bytes(BIN / "farm_work", "same", count, flags=flags)
        table.row(f"master's peak bytes a task, 10 million tasks{what}", f"{peak / count:.0f}")
    queued_commands(table, [], sized=False)
    queued_commands(table, mpirun(2), sized=False)
    queued_commands(table, [], sized=True)


def startup(table: Table) -> None:
    def moments(*words: object) -> tuple[float, float]:
        began = time.time()
        middle = float(finish(start(*words)))
        return middle - began, time.time() - middle

    ours = [moments(BIN / "farm_work", "first", 1) for _ in range(3 * table.repeats)]
    empty = [moments(*mpirun(3), BIN / "raw_mpi") for _ in range(3 * table.repeats)]
    for index, what in enumerate(["start to first result", "last result to exit"]):
        best = [min(run[index] for run in runs) for runs in (ours, empty)]
        table.row(
            f"seconds from {what}, 2 workers", f"{best[0]:.3f}", f"empty MPI program: {best[1]:.3f}"
        )


def growth(table: Table) -> None:
    def rebuild() -> float:
        Path("run/run.h5").unlink()
        return whole(GRUPPETTO, "report", "run")()

    seconds = []
    for count in (2_000_000, 20_000_000):
        farm(1, "same", count)()
        seconds.append(
            table.best(
                {
                    "write `run.h5`": [rebuild],
                    "resume": [whole(BIN / "farm_work", "same", count, flags="--resume")],
                }
            )
        )
    for what, large in seconds[1].items():
        small = seconds[0][what]
        table.row(
            f"seconds to {what}, 20 million tasks",
            f"{large:.2f}",
            f"2 million: {small:.2f}",
            large / small,
        )


def scale(table: Table) -> None:
    """On the Slurm sandbox, three quarters of the workers are behind TCP."""
    places: dict[str, list[object]] = {"one host": []}
    if launcher := on_sandbox(4):
        places["TCP, 4 namespaces"] = launcher
    for place, launcher in places.items():

        def run(*work: object) -> float:
            return float(finish(start(*launcher, BIN / "farm_work", *work, workers=128)))

        seconds = run("nap", 1280, 1000)
        table.row(
            f"seconds for 1,280 sleeps of 1 s, 128 workers, {place}",
            f"{seconds:.2f}",
            "ideal: 10",
            10 / seconds,
        )
        count = 64_000
        each = run("nap-cpu", count, 10) / count
        table.row(f"master's CPU µs a task of 10 ms, 128 workers, {place}", f"{each * 1e6:.0f}")


def main() -> None:
    parts = {
        f.__name__: f
        for f in (kernels, commands, efficiency, loop, bulk, idle, memory, startup, growth, scale)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("| what | Gruppetto | beside | ratio |\n| --- | --: | --- | --: |")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in arguments.only or parts:
            parts[name](Table(arguments.repeats))


if __name__ == "__main__":
    main()
