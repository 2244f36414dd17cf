#!/usr/bin/python3
"""Times jobs on 8 workers under mpirun, with one worker ten times slower, dead or frozen.

Tasks sleep in small steps, so that the workers fit on few cores. The last rows are real
computation: the N-body example on two workers.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import h5py

from farm_runs import BIN, GRUPPETTO, report, sleeping_command

SLOW = "--inject slow:3:10"
KERNELS = str(BIN / "straggler")
FAULTS = {"killed": "--inject kill:3@1.5", "frozen": "--inject freeze:3@1.5"}


def last_result_time(run: Path) -> float:
    with h5py.File(run / "run.h5") as record:
        attempts = record["attempts"][:]
        last = attempts[attempts["outcome"] == b"succeeded"]["end"].max()
        return float(record.attrs["start_unix_time"] + last)


def measure(words: list[str], flags: str, run: Path, repeats: int) -> str:
    options = f"-n 8 --idempotent --overwrite --out {shlex.quote(str(run))} {flags}"
    env = {**os.environ, "GRUPPETTO_OPTIONS": options}
    exits, reports = [], []
    for _ in range(repeats):
        subprocess.run(words, env=env, capture_output=True, check=True)
        exits.append(time.time() - last_result_time(run))
        reports.append(report(run))
    makespans = [each["makespan_seconds"] for each in reports]
    flagged = sorted({rank for each in reports for rank in each["flagged_workers"]})
    cells = [f"{statistics.median(makespans):.2f}", f"{max(makespans):.2f}", f"{max(exits):.1f}"]
    cells += [
        f"{max(each[key] for each in reports):.2g}" for key in ("copies", "moves", "wasted_seconds")
    ]
    return " | ".join([*cells, " ".join(map(str, flagged))])


def sleeping_jobs(scratch: Path) -> list[tuple[str, list[str], str, str, str]]:
    def commands(name: str, command: str) -> list[str]:
        (scratch / name).write_text(f"{command}\n" * 32)
        return [GRUPPETTO, "run", str(scratch / name)]

    command = sleeping_command(20, 0.05)
    short = {"32 kernels of 1 s": [KERNELS], "32 commands of 1 s": commands("reporting", command)}
    jobs = []
    for name, words in short.items():
        jobs += [(name, words, "none", "", policy) for policy in ("none", "iqr", "adaptive")]
        jobs += [(name, words, "slow", SLOW, policy) for policy in ("none", "iqr", "adaptive")]
        jobs += [(name, words, fault, flags, "adaptive") for fault, flags in FAULTS.items()]
    silent = commands("silent", command.replace("$GRUPPETTO_PROGRESS", "/dev/null"))
    jobs.append(("32 silent commands of 1 s", silent, "none", "", "adaptive"))
    for name, words in {
        "32 silent commands of 1 s": silent,
        "8 kernels of 4 s": [KERNELS, "8", "400"],
        "8 kernels of 4 s that checkpoint": [KERNELS, "8", "400", "checkpoints"],
        "3,200 kernels of 10 ms": [KERNELS, "3200", "1"],
    }.items():
        jobs.append((name, words, "slow", SLOW, "adaptive"))
    return jobs


def nbody_beside_a_rival(run: Path, repeats: int) -> None:
    """Each worker has a core, and shares the second with processes that only spin."""
    words = [str(BIN / "nbody"), "2", "128", "60000"]
    core = str(sorted(os.sched_getaffinity(0))[1])
    spin = ["taskset", "-c", core, "bash", "-c", "while :; do :; done"]
    rivals = [subprocess.Popen(spin, start_new_session=True) for _ in range(3)]
    try:
        for policy in ("none", "iqr", "adaptive"):
            row = measure(words, f"-n 2 --cpus-per-task 1 --policy {policy}", run, repeats)
            print(
                f"| 2 N-body runs, 2 workers | 3 rival processes | `{policy}` | {row} |", flush=True
            )
    finally:
        for rival in rivals:
            rival.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    heads = "median s | longest s | then exit in, s | copies | moves | waste, s | flagged"
    print(f"| job | fault | policy | {heads} |\n| --- | --- | --- |{' --: |' * 7}")
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        for name, words, fault, flags, policy in sleeping_jobs(Path(scratch)):
            row = measure(words, f"{flags} --policy {policy}", run, repeats)
            print(f"| {name} | {fault} | `{policy}` | {row} |", flush=True)
        nbody_beside_a_rival(run, repeats)


if __name__ == "__main__":
    main()
