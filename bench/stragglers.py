#!/usr/bin/python3
"""Times 32 tasks of 1 s on 8 workers under mpirun, with one worker slow, dead or frozen."""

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

SCENARIOS = {
    "healthy": "--policy iqr",
    "slow, none": "--policy none --inject slow:3:10",
    "slow, iqr": "--policy iqr --inject slow:3:10",
    "killed": "--policy iqr --inject kill:3@1.5",
    "frozen": "--policy iqr --inject freeze:3@1.5",
}


def last_result_time(run: Path) -> float:
    with h5py.File(run / "run.h5") as record:
        attempts = record["attempts"][:]
        last = attempts[attempts["outcome"] == b"succeeded"]["end"].max()
        return float(record.attrs["start_unix_time"] + last)


def measure(words: list[str], flags: str, run: Path, repeats: int) -> str:
    options = f"-n 8 --idempotent --overwrite --out {shlex.quote(str(run))} {flags}"
    env = {**os.environ, "GRUPPETTO_OPTIONS": options}
    makespans, exits, flagged, copies = [], [], set(), set()
    for _ in range(repeats):
        subprocess.run(words, env=env, capture_output=True, check=True)
        exits.append(time.time() - last_result_time(run))
        figures = report(run)
        makespans.append(figures["makespan_seconds"])
        flagged.update(figures["flagged_workers"])
        copies.add(figures["copies"])
    return (
        f"{statistics.median(makespans):.2f} | {max(makespans):.2f} | {max(exits):.2f} | "
        f"{sorted(flagged)} | {sorted(copies)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    print(
        "| tasks | scenario | median s | longest s | exit after last result, s | flagged | copies |"
    )
    print("| --- | --- | --: | --: | --: | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        tasks = Path(scratch, "tasks.txt")
        tasks.write_text(f"{sleeping_command(20, 0.05)}\n" * 32)
        programs = {"kernels": [str(BIN / "straggler")], "commands": [GRUPPETTO, "run", str(tasks)]}
        for kind, words in programs.items():
            for scenario, flags in SCENARIOS.items():
                row = measure(words, flags, Path(scratch, "run"), repeats)
                print(f"| {kind} | {scenario} | {row} |", flush=True)


if __name__ == "__main__":
    main()
