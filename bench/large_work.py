#!/usr/bin/python3
"""Shared tables, streams, chains of futures and the time to compile: large_work.py [PART...]"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from farm_runs import BIN, finish, parent_of, start

SOURCE = Path(__file__).resolve().parents[1]
RELEASE = "5f45d17"  # version 0.1.0
MB = 1e6


def call(work: str, count: int, workers: int = 2, flags: str = "") -> tuple[float, float]:
    """The seconds that the work took, and the master's peak memory."""
    job = start(BIN / "large_calls", work, count, workers=workers, flags=f"--overwrite {flags}")
    seconds, peak = finish(job).split()
    return float(seconds), float(peak)


def memory_under(root: int) -> int:
    """Of a process and all its descendants, with each page counted once."""
    parents = {
        int(entry.name): parent_of(int(entry.name)) for entry in Path("/proc").glob("[0-9]*")
    }
    family = {root}
    while children := {pid for pid, parent in parents.items() if parent in family} - family:
        family |= children
    kilobytes = 0
    for pid in family:
        with suppress(OSError, IndexError):
            kilobytes += int(
                Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
            )
    return 1024 * kilobytes


def peak_of_all(work: str, count: int, workers: int = 2) -> float:
    """Looking costs time, so nothing is timed here."""
    job = start(BIN / "large_calls", work, count, workers=workers)
    peak = 0
    while job.poll() is None:
        peak = max(peak, memory_under(job.pid))
        time.sleep(0.05)
    finish(job)
    return peak


def table() -> None:
    size = 10**9
    peak = peak_of_all("table", size, workers=8)
    print(f"a table of 1 GB on 8 workers: {peak / 1e9:.2f} GB in all, {peak / size:.2f} tables")


def small_maps() -> None:
    counts = {"maps": 20_000, "maps-shared": 20_000, "maps-plain": 50}
    rounds = [{work: call(work, count)[0] for work, count in counts.items()} for _ in range(5)]
    none, shared, plain = (statistics.median(each[work] for each in rounds) for work in counts)
    print(f"a small map: {none * 1e6:.0f} µs without a table")
    print(f"  {shared * 1e6:.0f} µs with 100 MB from share, {shared / none:.2f} times that")
    print(f"  {plain * 1e3:.1f} ms with 100 MB as a plain argument")


def histogram() -> None:
    count = 10**8
    mapped = min(call("map", count) for _ in range(2))
    print(f"10^8 inputs by map: {count / mapped[0]:,.0f} a second, {mapped[1] / MB:.0f} MB")
    for flags in ("", " --journal-results=no"):
        seconds, peak = min(call("for_each", count, flags=flags) for _ in range(2))
        print(
            f"  by for_each{flags}: {count / seconds:,.0f} a second, "
            f"{mapped[0] / seconds:.2f} times that; {peak / MB:.0f} MB in the master; "
            f"a journal of {Path('run/journal').stat().st_size / MB:.0f} MB"
        )
    print(f"  by for_each: {peak_of_all('for_each', count) / MB:.0f} MB in all processes")
    job = start(BIN / "large_calls", "for_each", count, flags="--resume")
    seconds, peak = map(float, finish(job).split())
    print(f"  its resume: {count / seconds:,.0f} a second, {peak / MB:.0f} MB in the master")


def fields() -> None:
    peak = max(call("fields", 20)[1] for _ in range(5))
    print(f"20 results of 50 MB: at most {peak / MB:.0f} MB in the master, {peak / 1e9:.2f} of all")


def chain() -> None:
    count = 50_000
    rounds = [(count / call("chain", count)[0], 1 / call("maps", count)[0]) for _ in range(5)]
    links, maps = (statistics.median(each[side] for each in rounds) for side in (0, 1))
    print(f"a chain of futures: {links:,.0f} a second, {links / maps:.2f} times as many small maps")


def seconds_to_compile(headers: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    words = ["g++", "-std=c++20", "-O2", "-c", f"-I{headers}", SOURCE / "apps/examples/hello.cpp"]
    subprocess.run(list(map(str, words)), check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compiling() -> None:
    words = ["git", "-C", str(SOURCE), "archive", RELEASE, "framework/include"]
    subprocess.run(["tar", "x"], input=subprocess.check_output(words), check=True)
    folders = [SOURCE / "framework/include", Path("framework/include")]
    rounds = [[seconds_to_compile(each) for each in folders] for _ in range(7)]
    now, then = (min(each[side] for each in rounds) for side in (0, 1))
    print(f"compiling the README's program: {now:.2f} s, {now / then:.2f} times version 0.1.0's")


PARTS: list[Callable[[], None]] = [table, small_maps, histogram, fields, chain, compiling]


def main() -> None:
    by_name = {part.__name__: part for part in PARTS}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"no part is called {', '.join(unknown)}; there are {', '.join(by_name)}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or by_name:
            by_name[name]()


if __name__ == "__main__":
    main()
