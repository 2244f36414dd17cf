#!/usr/bin/python3
"""Simulates the default policy on tasks that report nothing, on sick and on healthy clusters.

Prints the tables of docs/measurements/silent-tasks.md. The jobs of each set of traces are sorted by
name. The policy was tuned on the first, third and so on, and the figures are of the others.
"""

import argparse
import csv
import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

from farm_runs import GRUPPETTO

HEALTHY = ["-n", "28:per-host=4"]
WHOLE = ["-n", "32:per-host=4"]
SILENT = ["--progress", "none"]
SHAPES = ["4:per-host=2", "12:per-host=4", "16:per-host=1", "32:per-host=4", "64:per-host=16"]
UNEVEN = ["lognormal:10:0.5", "lognormal:10:1", "bimodal:5:50:0.2", "pareto:10:1.5"]

Result = dict[str, Any]


def simulate(*flags: str, policy: str = "adaptive") -> list[Result]:
    words = [GRUPPETTO, "simulate", "--json", "--policy", policy, *flags]
    output = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout
    results: list[Result] = json.loads(output)
    return results


def jobs_of(folder: Path, tuning: bool) -> list[str]:
    """The flags that pick one half of a set's jobs."""
    with open(folder / "tasks.csv", newline="") as table:
        names = sorted({row["job"] for row in csv.DictReader(table) if row["status"] == "ok"})
    return ["--trace", str(folder), *(f"--job={name}" for name in names[0 if tuning else 1 :: 2])]


def ratio(runs: list[Result], yardsticks: list[Result]) -> str:
    """The geometric mean over jobs, and in brackets the worst job."""
    each = [a["makespan_seconds"] / b["makespan_seconds"] for a, b in zip(runs, yardsticks)]
    return f"{statistics.geometric_mean(each):.3f} ({max(each):.2f})"


def slow_from_start(jobs: list[str]) -> dict[str, str]:
    alone = simulate(*jobs, *SILENT, *HEALTHY, policy="none")
    cells = {}
    for idempotent in "no", "yes":
        for speed in 0.5, 0.2:
            # The slow host is the first, so that it is the first to be offered tasks.
            flags = ["-n", f"4:per-host=4,speed={speed}", *HEALTHY, "--idempotent", idempotent]
            name = f"speed {speed}" + (", idempotent" if idempotent == "yes" else "")
            cells[name] = ratio(simulate(*jobs, *SILENT, *flags), alone)
    return cells


def sick_in_mid_run(jobs: list[str]) -> dict[str, str]:
    cells = {}
    for idempotent in "no", "yes":
        for fault in "slowcpu", "slow", "slowio":
            flags = [*jobs, *WHOLE, f"--inject={fault}:node1:5@30%", "--idempotent", idempotent]
            name = fault + (", idempotent" if idempotent == "yes" else "")
            cells[name] = ratio(simulate(*flags, *SILENT), simulate(*flags, "--progress", "exact"))
    return cells


def healthy(jobs: list[str]) -> dict[str, str]:
    runs = simulate(*jobs, *SILENT, *WHOLE)
    plain = simulate(*jobs, *SILENT, *WHOLE, policy="none")
    wasted = [a["wasted_seconds"] / (32 * b["makespan_seconds"]) for a, b in zip(runs, plain)]
    shaped = [run for shape in SHAPES for run in simulate(*jobs, *SILENT, "-n", shape)]
    flagging = sum(bool(run["flagged_workers"]) for run in shaped)
    lucky = [*jobs, *SILENT, *WHOLE, "--slowness", "attempt"]
    return {
        "waste, %": f"{100 * statistics.mean(wasted):.1f} ({100 * max(wasted):.1f})",
        "against `none`": ratio(runs, plain),
        "runs that flag a worker": f"{flagging} of {len(shaped)}",
        "read as bad luck, against `none`": ratio(
            simulate(*lucky), simulate(*lucky, policy="none")
        ),
    }


def naming(durations: str, first_seed: int) -> dict[str, str]:
    # Read as luck, drawn tasks declare no sizes.
    job = [
        "--tasks=200",
        "--durations",
        durations,
        "--slowness=attempt",
        "--idempotent=no",
        *SILENT,
    ]
    job += ["-n", "12:per-host=4,spread=0.03"]
    # False alarms are too rare for a hundred runs to tell their rate.
    seeds = [f"--seed={first_seed + run}" for run in range(1000)]
    sick = [simulate(*job, seed, "--inject=slowio:node2:3")[0] for seed in seeds[:100]]
    well = [simulate(*job, seed)[0] for seed in seeds]
    named = sum("node2" in run["flagged_hosts"] for run in sick)
    false_alarms = sum(bool(run["flagged_workers"]) for run in well)
    others = sum(not set(run["flagged_workers"]) <= {5, 6, 7, 8} for run in sick)
    return {
        "the slow host is named": f"{named} of {len(sick)}",
        "a worker of another is": f"{others} of {len(sick)}",
        "all healthy, and a worker is": f"{false_alarms} of {len(well)}",
    }


def print_table(title: str, rows: dict[str, dict[str, str]]) -> None:
    heads = list(next(iter(rows.values())))
    print(f"\n{title}\n\n| | {' | '.join(heads)} |\n| --- |{' --: |' * len(heads)}")
    for name, cells in rows.items():
        print(f"| `{name}` | {' | '.join(cells.values())} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path, help="holds a folder with a tasks.csv for each set")
    parser.add_argument("--tuning", action="store_true", help="the jobs and seeds for tuning")
    arguments = parser.parse_args()
    folders = sorted(path.parent for path in arguments.traces.glob("*/tasks.csv"))
    if not folders:
        parser.error(f"no folder in {arguments.traces} holds a tasks.csv")
    sets = {folder.name: jobs_of(folder, arguments.tuning) for folder in folders}

    for title, measure in (
        ("One host in eight is slow: against a plain queue on the others alone", slow_from_start),
        ("One host in eight becomes 5 times slower: against exact progress", sick_in_mid_run),
        ("All hosts are healthy", healthy),
    ):
        print_table(title, {name: measure(jobs) for name, jobs in sets.items()})
    first_seed = 1 if arguments.tuning else 1001
    print_table(
        "Runs of 200 tasks on 3 hosts, one 3 times slower unseen by the probe",
        {durations: naming(durations, first_seed) for durations in UNEVEN},
    )


if __name__ == "__main__":
    main()
