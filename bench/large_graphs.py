#!/usr/bin/python3
"""Time and memory for graphs of up to a million real commands that do nothing."""

import argparse
import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from farm_runs import GRUPPETTO, finish, report, start, writer_of

CHAINS = 1000


def chains(count: int) -> Iterator[str]:
    for task in range(count):
        after = f" after=t{task - CHAINS}" if task >= CHAINS else ""
        yield f"/bin/true #: name=t{task}{after}\n"


def merge(count: int) -> Iterator[str]:
    yield from (f"/bin/true #: name=t{task}\n" for task in range(count - 1))
    yield "/bin/true #: name=merge after=t*\n"


def measure(lines: Callable[[int], Iterator[str]], count: int) -> tuple[float, int]:
    """The whole command's seconds, and the master's peak bytes beyond the text."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        with open("tasks", "w") as tasks:
            tasks.writelines(lines(count))
        began = time.monotonic()
        process = start(GRUPPETTO, "run", "tasks", workers=4)
        while process.poll() is None and not Path("run/status").exists():
            time.sleep(0.002)
        status, peak = Path(f"/proc/{writer_of(Path('run/journal'))}/status"), 0
        while process.poll() is None:
            with contextlib.suppress(OSError, IndexError):
                peak = int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024
            time.sleep(0.02)
        seconds = time.monotonic() - began
        finish(process)
        if report(Path("run"))["succeeded"] != count:
            raise SystemExit("not all tasks have succeeded")
        return seconds, peak - os.path.getsize("tasks")


def main() -> None:
    shapes = {"chains": chains, "merge": merge}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--only", choices=shapes)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else shapes:
        fixed = measure(shapes[name], 2 * CHAINS)[1]
        for count in arguments.tasks:
            seconds, peak = measure(shapes[name], count)
            each = (peak - fixed) / (count - 2 * CHAINS)
            print(f"{name}, {count}: {count / seconds:.0f} a second, {each:.0f} bytes", flush=True)


if __name__ == "__main__":
    main()
