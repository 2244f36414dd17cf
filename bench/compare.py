#!/usr/bin/python3
"""Simulates every policy on fixed scenarios and on each set of traces in a folder.

Prints the summary of docs/measurements/policy-comparison.md, and the tables behind it. Any policy's
figure is measured against `none` on the same job and seed.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Callable

from farm_runs import GRUPPETTO

SEEDS = 10
JOB = "--tasks 128 --durations lognormal:10:0.2"
FARM = "-n 32:per-host=4,spread=0.03"
SLOW = f"{JOB} {FARM} --inject slow:10%:5"
SCENARIOS = {
    "healthy": f"{JOB} {FARM}",
    "size skew": f"--tasks 128 --durations lognormal:10:1 {FARM}",
    "bad luck": f"--tasks 128 --durations pareto:10:1.5 --slowness attempt {FARM}",
    "slow 10%": SLOW,
    "slow, noisy": f"{SLOW} --progress noisy",
    "slow, phased": f"{SLOW} --progress phased",
    "slow, silent": f"{SLOW} --progress none",
    "slow 40%": f"{JOB} {FARM} --inject slow:40%:5",
    "bursts": f"{JOB} {FARM},load=0.1 --inject bursts:25%:8:30%:60%",
    "CPU + GPU": f"{JOB} -n 28:per-host=4 -n 4:per-host=4,speed=8,idle-watts=300,peak-watts=1500",
    "faults": f"{JOB} {FARM} --inject kill:5%@40% --inject freeze:5%@70%..200%",
    "small job": "--tasks 4 --durations pareto:10:1.5 --slowness attempt -n 256:per-host=4",
}

# learning.py trains and compares these.
LEARNING = {"hml", "classifier", "nurd", "wrangler", "priority"}

Result = dict[str, Any]


@dataclass
class Column:
    """A scenario, or a set of traces under one reading of its slowness."""

    name: str
    by_policy: dict[str, list[Result]]  # a result for each job

    def change(self, policy: str) -> float:
        """Of the makespan in per cent: the geometric mean over jobs."""
        changes = [job["makespan_change"] for job in self.by_policy[policy]]
        if None in changes:
            return float("nan")
        return 100 * (statistics.geometric_mean(1 + change for change in changes) - 1)

    def change_text(self, policy: str) -> str:
        if any(job["unfinished"] for job in self.by_policy[policy]):
            return "unfinished"
        interval = self.by_policy[policy][0].get("intervals", {}).get("makespan_change")
        margin = round(50 * (interval[1] - interval[0])) if interval else 0
        return signed(self.change(policy)) + (f" ±{margin}" if margin else "")

    def waste_text(self, policy: str) -> str:
        return f"{self.waste(policy):.0f}"

    def waste(self, policy: str) -> float:
        """In per cent of the workers' time under `none`."""
        shares = [
            job["wasted_seconds"] / (plain["makespan_seconds"] * plain["workers"])
            for job, plain in zip(self.by_policy[policy], self.by_policy["none"])
        ]
        return float(100 * statistics.mean(shares))


def signed(value: float) -> str:
    return f"{round(value):+}" if round(value) else "0"


def output_of(*arguments: str) -> str:
    words = [GRUPPETTO, *arguments]
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout


def policies() -> list[str]:
    """Each policy that the program lists, and again with its stock time constants."""
    found = ["none"]
    name = ""
    for line in output_of("policies").splitlines():
        if line[:1].islower():
            name = line.split()[0].rstrip(":")
            found.append(name)
        elif line[:1].strip():
            name = ""
        elif name and line.lstrip().startswith("times"):
            found.append(f"{name}:times=stock")
    found = [name for name in found if name not in LEARNING]
    return list(dict.fromkeys([*found, "spark:version=3", "late:blacklist=1"]))


def simulate(name: str, arguments: list[str], names: list[str]) -> Column:
    started = time.monotonic()
    flags = [f"--policy={policy}" for policy in names]
    column = Column(name, {policy: [] for policy in names})
    for result in json.loads(output_of("simulate", "--json", *arguments, *flags)):
        if not result["unfinished"] and result["makespan_seconds"] < result["bound_seconds"]:
            sys.exit(f"{name}: {result['policy']} beat the lower bound on {result['job']}")
        column.by_policy[result["policy"]].append(result)
    print(f"{name}: {time.monotonic() - started:.1f} s", file=sys.stderr)
    return column


def print_table(title: str, heads: list[str], rows: dict[str, list[str]]) -> None:
    print(f"\n### {title}\n\n| policy | {' | '.join(heads)} |\n| --- |{' --: |' * len(heads)}")
    for policy, cells in rows.items():
        print(f"| `{policy}` | {' | '.join(cells)} |")


def print_columns(title: str, columns: list[Column], cell: Callable[[Column, str], str]) -> None:
    rows = {name: [cell(column, name) for column in columns] for name in columns[0].by_policy}
    del rows["none"]
    print_table(title, [column.name for column in columns], rows)


def print_details(column: Column) -> None:
    decimals = {"makespan_seconds": 1, "bound_seconds": 1, "energy_joules": 0}
    decimals |= dict.fromkeys(["copies", "copies_won", "reruns"], 1)
    decimals |= dict.fromkeys(["precision", "recall", "detection_latency"], 2)
    decimals |= dict.fromkeys(["undetected_time", "fake_positives"], 2)
    rows = {
        policy: ["-" if job[key] is None else f"{job[key]:.{n}f}" for key, n in decimals.items()]
        for policy, (job,) in column.by_policy.items()
    }
    print_table(f"In full: {column.name}", [key.replace("_", " ") for key in decimals], rows)


def print_ranking(columns: list[Column], leader: str = "adaptive") -> None:
    """Each column counts once. The interval is paired by column: 1.96 standard errors."""

    def log_over_bound(column: Column, policy: str) -> float:
        jobs = column.by_policy[policy]
        return statistics.mean(math.log(j["makespan_seconds"] / j["bound_seconds"]) for j in jobs)

    logs = {p: [log_over_bound(column, p) for column in columns] for p in columns[0].by_policy}
    best = [min(each) for each in zip(*logs.values())]
    rows = {}
    for policy in sorted(logs, key=lambda name: sum(logs[name])):
        gaps = [100 * (own - led) for own, led in zip(logs[policy], logs[leader])]
        margin = 1.96 * statistics.stdev(gaps) / math.sqrt(len(gaps))
        worst, where = max((own - low, c.name) for own, low, c in zip(logs[policy], best, columns))
        rows[policy] = [
            f"{math.exp(statistics.mean(logs[policy])):.3f}",
            f"{statistics.mean(gaps):+.1f} ±{margin:.1f}",
            f"{100 * math.expm1(worst):.1f} ({where})",
            f"{statistics.mean(column.waste(policy) for column in columns):.1f}",
        ]
    heads = ["makespan over bound", f"behind `{leader}`, %", "most behind the best, %", "waste, %"]
    print_table("Over all scenarios and traces", heads, rows)


def plot(groups: dict[str, list[Column]], names: list[str], path: Path) -> None:
    # Imported here, so that the tables need no matplotlib.
    matplotlib = import_module("matplotlib")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 8})
    figure = import_module("matplotlib.figure").Figure(figsize=(12, 7), layout="constrained")
    widths = [len(columns) for columns in groups.values()]
    panels = figure.subplots(1, len(groups), sharey=True, width_ratios=widths)
    for axes, (title, columns) in zip(panels, groups.items()):
        changes = [[column.change(name) for column in columns] for name in names]
        cells = axes.pcolormesh(changes, cmap="RdBu_r", vmin=-50, vmax=50)
        axes.set_title(title)
        labels = [column.name for column in columns]
        axes.set_xticks([x + 0.5 for x in range(len(labels))], labels, rotation=45, ha="right")
        axes.set_yticks([y + 0.5 for y in range(len(names))], names)
    panels[0].invert_yaxis()
    label = "makespan against a plain queue, %: blue is sooner, red is later"
    figure.colorbar(cells, ax=panels, label=label, extend="both", ticks=range(-50, 51, 25))
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path, help="holds a folder with a tasks.csv for each set")
    parser.add_argument("--plot", type=Path, help="an SVG file to write; needs matplotlib")
    arguments = parser.parse_args()
    sets = sorted(path.parent for path in arguments.traces.glob("*/tasks.csv"))
    if not sets:
        parser.error(f"no folder in {arguments.traces} holds a tasks.csv")

    names = policies()
    scenarios = {name: flags.split() for name, flags in SCENARIOS.items()}
    if (pai := arguments.traces / "pai") in sets:
        scenarios["pai speeds"] = [*JOB.split(), "-n", f"30:replay={pai}/tasks.csv,replay-job=job4"]
    drawn = [simulate(n, [*flags, f"--seeds={SEEDS}"], names) for n, flags in scenarios.items()]
    groups = {"Scenarios": drawn}
    for reading in "task", "attempt":
        flags = ["-n", "32:per-host=4", "--slowness", reading, "--trace"]
        groups[f"Traces, --slowness {reading}"] = [
            simulate(folder.name, [*flags, str(folder)], names) for folder in sets
        ]

    print_ranking([column for columns in groups.values() for column in columns])
    for title, columns in groups.items():
        print_columns(f"{title}: change of makespan, %", columns, Column.change_text)
    for title, columns in groups.items():
        print_columns(f"{title}: waste, %", columns, Column.waste_text)
    print_details(next(column for column in drawn if column.name == "slow 10%"))
    if arguments.plot:
        plot(groups, names[1:], arguments.plot)


if __name__ == "__main__":
    main()
