#!/usr/bin/python3
"""Sets simulated makespans beside those of real MPI runs with the same tasks and faults.

The simulator is given only a healthy run, and predicts the others. Fails if it is off by over 10%.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from farm_runs import GRUPPETTO, report, sleeping_command

TOLERANCE = 0.1
CASES = [
    "-n 8 --policy none",
    "-n 16 --policy none",
    "-n 8 --policy none --inject slow:3:10",
    "-n 8 --policy iqr --inject slow:3:10",
    "-n 8 --policy late --inject slow:3:10",
    "-n 8 --policy spark --inject slow:3:10",
    "-n 8 --policy iqr --inject kill:3@1.5",
    "-n 8 --policy iqr --inject freeze:3@1.5",
]


def real_makespan(tasks: Path, run: Path, flags: str) -> float:
    words = [GRUPPETTO, "run", "--idempotent", "--overwrite", "--out", str(run), *flags.split()]
    subprocess.run([*words, str(tasks)], capture_output=True, check=True)
    return float(report(run)["makespan_seconds"])


def simulated_makespan(run: Path, flags: str) -> float:
    words = [GRUPPETTO, "simulate", "--json", "--trace", str(run), *flags.split()]
    (result,) = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
    return float(result["makespan_seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    print("| flags | real s | simulated s | error |\n| --- | --: | --: | --: |")
    errors = []
    with tempfile.TemporaryDirectory() as scratch:
        tasks, healthy, run = (Path(scratch, name) for name in ("tasks.txt", "healthy", "run"))
        tasks.write_text(f"{sleeping_command(20, 0.05)}\n" * 32)
        real_makespan(tasks, healthy, CASES[0])
        for flags in CASES:
            real = statistics.median(real_makespan(tasks, run, flags) for _ in range(repeats))
            simulated = simulated_makespan(healthy, flags)
            errors.append(simulated / real - 1)
            print(f"| `{flags}` | {real:.2f} | {simulated:.2f} | {errors[-1]:+.1%} |", flush=True)
    if any(abs(error) > TOLERANCE for error in errors):
        sys.exit(f"the simulation is off by more than {TOLERANCE:.0%}")


if __name__ == "__main__":
    main()
