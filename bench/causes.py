#!/usr/bin/python3
"""Creates each cause of slowness for real, and counts how often `report` names it.

Ten tasks compute on two workers with a core each, and the cause meets worker 2 or one task. The
cgroups need root. Use a quiet machine.
"""

import argparse
import contextlib
import csv
import mmap
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Iterator

from farm_runs import GRUPPETTO, ranks_of

STEPS = 20
LARGE_TASK = "7"
TABLE_BYTES = 256 << 20
CGROUP_FILES = {
    "throttling": ("cpu", {"cpu.max": "30000 100000", "cpu.cfs_quota_us": "30000"}),
    "memory_pressure": ("memory", {"memory.max": "32M", "memory.limit_in_bytes": "32M"}),
}
CAUSES = ["cpu_contention", *CGROUP_FILES, "io_wait", "slower_processor", "larger_task"]
CAUSES += ["overloaded_master", "none"]


def compute(seconds: float) -> None:
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def task(cause: str, progress: str, cgroup: str) -> None:
    worker = os.environ["GRUPPETTO_WORKER"]
    struck = worker == "2"
    if cause == "larger_task":
        struck = os.environ["GRUPPETTO_TASK"] == LARGE_TASK
    if struck and cgroup:
        Path(cgroup, "cgroup.procs").write_text(str(os.getpid()))
    steps = STEPS * (3 if struck and cause == "larger_task" else 1)
    with open(f"table{worker}", "r+b") as file, open(progress, "a", buffering=1) as out:
        table = mmap.mmap(file.fileno(), 0)
        table.madvise(mmap.MADV_RANDOM)
        for step in range(1, steps + 1):
            if cause == "slower_processor":
                sum(range(2_000_000))  # fixed work, which then takes more CPU time
            else:
                compute(0.03)
            if cause == "memory_pressure":
                sum(table[random.randrange(TABLE_BYTES)] for _ in range(1000))
            until = time.monotonic() + 0.06
            while struck and cause == "io_wait" and time.monotonic() < until:
                os.pwrite(file.fileno(), bytes(1 << 16), 0)
                os.fsync(file.fileno())
            print(f"{step}/{steps}", file=out)


@contextlib.contextmanager
def cgroup_for(cause: str) -> Iterator[str]:
    """A new one inside this process's own."""
    if cause not in CGROUP_FILES:
        yield ""
        return
    controller, files = CGROUP_FILES[cause]
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = [f"{controller}{path}" for _, names, path in lines if controller in names.split(",")]
    folder = Path("/sys/fs/cgroup", own[0] if own else "", f"gruppetto-bench-{os.getpid()}")
    folder.mkdir()
    try:
        name = next(name for name in files if (folder / name).exists())
        (folder / name).write_text(files[name])
        yield str(folder)
    finally:
        folder.rmdir()


def stall_master(farm: "subprocess.Popen[bytes]") -> None:
    """Stops it for most of the time, as a machine that has no time for it would."""
    time.sleep(1)
    master = int(ranks_of(farm.pid)[0].name)
    with contextlib.suppress(ProcessLookupError):
        while farm.poll() is None:
            os.kill(master, signal.SIGSTOP)
            time.sleep(1.4)
            os.kill(master, signal.SIGCONT)
            time.sleep(0.1)


def run(cause: str, reports: bool) -> None:
    with open("table2", "rb") as table:
        os.posix_fadvise(table.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    spin = [
        "taskset",
        "-c",
        str(sorted(os.sched_getaffinity(0))[1]),
        "sh",
        "-c",
        "while :; do :; done",
    ]
    rivals = [
        subprocess.Popen(spin, start_new_session=True)
        for _ in range(2 * (cause == "cpu_contention"))
    ]
    try:
        with cgroup_for(cause) as cgroup:
            progress = "$GRUPPETTO_PROGRESS" if reports else "/dev/null"
            command = f"'{sys.executable}' '{__file__}' --task {cause} {progress} '{cgroup}'\n"
            Path("tasks").write_text(command * 10)
            flags = "run -n 2 --cpus-per-task 1 --policy none --out run --overwrite tasks"
            if cause == "slower_processor":
                flags = flags.replace("run", "run --inject slowcpu:2:3", 1)
            with subprocess.Popen([GRUPPETTO, *flags.split()], stderr=subprocess.DEVNULL) as farm:
                if cause == "overloaded_master":
                    stall_master(farm)
            if farm.returncode != 0:
                sys.exit(f"the run for {cause} ended with {farm.returncode}")
    finally:
        for rival in rivals:
            rival.kill()


def table(name: str) -> list[dict[str, str]]:
    words = [GRUPPETTO, "report", "run", "--csv", name]
    return list(csv.DictReader(subprocess.check_output(words, text=True).splitlines()))


def score(cause: str) -> list[int]:
    """Tasks that it met; those with it named, and with it alone; others said to straggle."""
    named: dict[str, set[str]] = {}
    for row in table("causes"):
        named.setdefault(row["task"], set()).add(row["cause"])
    attempts = table("attempts")
    chosen: dict[str, set[str]] = {
        "none": set(),
        "larger_task": {LARGE_TASK},
        "overloaded_master": {a["task"] for a in attempts if float(a["start"]) > 1.5},
    }
    struck = chosen.get(cause, {a["task"] for a in attempts if a["worker"] == "2"})
    found = [named.get(task, set()) for task in struck]
    return [
        len(struck),
        sum(cause in f for f in found),
        found.count({cause}),
        len(named.keys() - struck),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", action="append", choices=CAUSES)
    parser.add_argument("--task", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.task:
        return task(*arguments.task)
    print("| cause | progress | tasks it met | named | named alone | others blamed |")
    print("| --- | --- |" + " --: |" * 4)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        os.chdir(scratch)
        for name in ("table1", "table2"):
            Path(name).write_bytes(os.urandom(TABLE_BYTES))
        os.sync()
        for cause in arguments.only or CAUSES:
            for reports in (True, False):
                scores = []
                for _ in range(arguments.repeats):
                    run(cause, reports)
                    scores.append(score(cause))
                sums = " | ".join(str(sum(column)) for column in zip(*scores))
                print(f"| `{cause}` | {'reported' if reports else 'silent'} | {sums} |", flush=True)


if __name__ == "__main__":
    main()
