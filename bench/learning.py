#!/usr/bin/python3
"""Trains and evaluates the learning policies, for docs/measurements/learned-policies.md.

detection: scores on unseen jobs of each set of traces, beside the rules on age.
traces: what the policies do to those jobs in the simulator.
sweeps: HML's two sweeps, simulated.
priority: the learned order beside largest first.
real: the examples under real MPI, with slowed workers.
latency: the master's dispatch latency under nurd and iqr, under real MPI.
"""

import argparse
import csv
import json
import math
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from typing import Any

from farm_runs import BIN, GRUPPETTO, report

KINDS = ["svm", "adaboost", "ann", "bayes", "tree", "forest"]
PREDICTORS = {
    "hml": "hml",
    **{kind: f"classifier:kind={kind}" for kind in KINDS},
    "nurd": "nurd",
    "nurd unweighted": "nurd:weights=no",
    "wrangler": "wrangler",
}
# The other sets have tasks that end before their first report, or record one worker's speed.
SETS = ["google-nurd", "hadoop", "spark", "workflows"]
METRICS = ["time", "energy", "contention", "CPU", "memory", "disk", "network"]
# Each example's arguments and workers.
EXAMPLES = {
    "straggler": ("48 30", 12),
    "pricing": ("16 4000000", 4),
    "nbody": ("16 64 6000", 4),
    "mandelbrot": ("768 6000", 4),
}

Row = dict[str, Any]


def print_table(title: str, heads: list[str], rows: dict[str, list[str]]) -> None:
    print(f"\n### {title}\n\n| | {' | '.join(heads)} |\n| --- |{' --: |' * len(heads)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def fixed(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def change(ratios: list[float], margin: bool = False) -> str:
    """Their geometric mean in per cent, and 1.96 standard errors."""
    logs = [math.log(ratio) for ratio in ratios]
    text = f"{100 * math.expm1(statistics.mean(logs)):+.1f}"
    return text + f" ±{196 * statistics.stdev(logs) / math.sqrt(len(logs)):.1f}" if margin else text


def new_figure(rows: int, columns: int, height: float) -> tuple[Any, Any]:
    matplotlib = import_module("matplotlib")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 8})
    made = import_module("matplotlib.figure").Figure(figsize=(11, height), layout="constrained")
    return made, made.subplots(rows, columns, squeeze=False)


def save(figure: Any, axes: Any, path: Path) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="lower center", ncol=7, frameon=False)
    figure.get_layout_engine().set(rect=(0, 0.4 / figure.get_figheight(), 1, 0.86))
    figure.savefig(path, metadata={"Date": None})


def train(policy: str, *arguments: str | Path) -> list[Row]:
    """The rows of scores, or none where the data lacks what the policy needs."""
    words = [GRUPPETTO, "train", policy, "--json", *map(str, arguments)]
    done = subprocess.run(words, capture_output=True, text=True)
    if "too little data" in done.stderr:
        return []
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return list(json.loads(done.stdout)["scores"])


def print_scores(title: str, results: dict[str, list[Row]]) -> None:
    keys = ["precision", "recall", "f1", "accuracy", "detection_latency"]
    rows = {}
    for name, scores in results.items():
        if scores:
            rows[name] = [*(fixed(scores[0][key]) for key in keys), fixed(scores[-3]["f1"])]
    for row in results["hml"][1:2] + results["hml"][-1:]:
        rows[row["name"]] = [*(fixed(row[key]) for key in keys), "-"]
    heads = ["precision", "recall", "F1", "accuracy", "latency", "F1 of age, as early"]
    print_table(title, heads, rows)


def frontier(curve: list[list[float]]) -> tuple[list[float], list[float]]:
    """The best F1 at no more than each latency."""
    limits = [step / 20 for step in range(41)]
    return limits, [max((f1 for at, f1 in curve if at <= x), default=math.nan) for x in limits]


def plot_detection(by_set: dict[str, dict[str, list[Row]]], path: Path) -> None:
    figure, (panels,) = new_figure(1, len(by_set), 3.4)
    for axes, (title, results) in zip(panels, by_set.items()):
        for index, (name, scores) in enumerate(results.items()):
            curve = scores[0].get("curve", []) if scores else []
            axes.plot(*frontier(curve), label=name, color=f"C{index}", linewidth=0.9)
        age, hindsight = results["nurd"][-3:-1]
        axes.plot(*frontier(age["curve"]), "k", label="age alone", linewidth=2)
        axes.plot(*frontier(hindsight["curve"]), "k:", label="age in hindsight", linewidth=2)
        axes.set(title=title, xlabel="detection latency, in normal durations", ylim=(0, 1))
    panels[0].set_ylabel("best F1 on unseen jobs")
    save(figure, panels[0], path)


def detection(arguments: argparse.Namespace, scratch: Path) -> None:
    by_set: dict[str, dict[str, list[Row]]] = {}
    for name in SETS:
        flags = ["--slowest", "0.1"] if name == "google-nurd" else []
        by_set[name] = {}
        for label, policy in PREDICTORS.items():
            keep = name == "workflows" and not label.startswith("nurd")
            model = ["--model", str(scratch / label)] if keep else []
            by_set[name][label] = train(policy, arguments.traces / name, *flags, *model)
        print_scores(name, by_set[name])
    alarms = {}
    for label, policy in PREDICTORS.items():
        if not by_set["workflows"][label]:
            continue
        if not label.startswith("nurd"):
            policy = f"{policy.split(':')[0]}:model={scratch / label}"
        alarms[label] = [fixed(1 - train(policy, arguments.traces / "blast")[0]["accuracy"])]
    print_table("blast, which has no stragglers; trained on workflows", ["share flagged"], alarms)
    if arguments.plots:
        plot_detection(by_set, arguments.plots / "learning-detection.svg")


def simulated(scratch: Path, *words: str | Path) -> dict[str, list[Row]]:
    """By policy, a row for each case and seed."""
    command = [BIN / "learning_sim", scratch, *words]
    text = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    by_policy = defaultdict(list)
    for row in csv.DictReader(text.splitlines()):
        by_policy[row["policy"]].append(row | {key: float(row[key]) for key in list(row)[3:]})
    return by_policy


def ratios(rows: list[Row], baseline: list[Row], key: str) -> list[float]:
    return [row[key] / base[key] for row, base in zip(rows, baseline)]


def effects(by_policy: dict[str, list[Row]], policy: str) -> str:
    rows, plain = by_policy[policy], by_policy["none"]
    waste = statistics.mean(r["waste"] / (32 * p["makespan"]) for r, p in zip(rows, plain))
    makespan, energy = (change(ratios(rows, plain, key)) for key in ("makespan", "energy"))
    return f"{makespan} / {100 * waste:.0f} / {energy}"


def print_effects(title: str, columns: dict[str, dict[str, list[Row]]]) -> None:
    policies = [name for name in next(iter(columns.values())) if name != "none"]
    rows = {name: [effects(column, name) for column in columns.values()] for name in policies}
    for rival in "adaptive", "adaptive + age":
        rows[f"adaptive + forest against {rival}"] = [
            change(ratios(column["adaptive + forest"], column[rival], "makespan"), True)
            for column in columns.values()
        ]
    print_table(f"{title}: makespan / waste / energy, % of `none`", list(columns), rows)


def traces(arguments: argparse.Namespace, scratch: Path) -> None:
    for progress in "noisy", "none":
        columns = {name: simulated(scratch, arguments.traces / name, progress) for name in SETS}
        print_effects(f"Traces, --progress {progress}", columns)


def plot_sweeps(by_sweep: dict[str, dict[str, list[Row]]], path: Path) -> None:
    figure, grid = new_figure(2, len(METRICS), 4.6)
    units = dict(zip(METRICS, [", s", ", J", ", host s", *[" use"] * 4]))
    for panels, (sweep, by_policy) in zip(grid, by_sweep.items()):
        for axes, metric in zip(panels, METRICS):
            for policy in "hml", *KINDS, "none", "adaptive":
                points = defaultdict(list)
                for row in by_policy[policy]:
                    points[row["case"].split()[1]].append(row[metric])
                style = {"hml": "k", "none": "k:", "adaptive": "k--"}.get(policy, "-")
                means = [statistics.mean(values) for values in points.values()]
                axes.plot(list(points), means, style, label=policy, linewidth=1)
            axes.set(title=metric + units[metric], xlabel=sweep)
            axes.ticklabel_format(axis="y", scilimits=(-2, 3))
    save(figure, grid[0][0], path)


def sweeps(arguments: argparse.Namespace, scratch: Path) -> None:
    everything = simulated(scratch, "sweeps")
    by_sweep = {
        title: {
            p: [r for r in rows if r["case"].startswith(word)] for p, rows in everything.items()
        }
        for title, word in [("reserved load, %", "load"), ("tasks", "tasks")]
    }
    print_effects("Sweeps", by_sweep)
    rows = {}
    for title, by_policy in by_sweep.items():
        rows[title] = [
            change([r for kind in KINDS for r in ratios(by_policy["hml"], by_policy[kind], metric)])
            for metric in METRICS
        ]
    print_table("Sweeps: hml against its six rivals, %", METRICS, rows)
    if arguments.plots:
        plot_sweeps(by_sweep, arguments.plots / "learning-sweeps.svg")


def priority(arguments: argparse.Namespace, scratch: Path) -> None:
    rows = {}
    for name in SETS:
        learned, _, in_order = train("priority", arguments.traces / name, "--model", scratch / name)
        keys = "makespan_cpu", "makespan_cpu_gpu"
        rows[name] = [change([row[key]]) for row in (learned, in_order) for key in keys]
        for workers in "-n 32", "-n 28 -n 4:speed=8":
            words = f"simulate --json --tasks 256 --durations lognormal:10:1 --seeds 10 {workers}"
            policies = ["--policy=priority", f"--policy=priority:model={scratch / name}"]
            text = subprocess.check_output([GRUPPETTO, *words.split(), *policies])
            rows[name].append(change([1 + json.loads(text)[1]["makespan_change"]]))
    heads = [f"{a}, {b}" for a in ("learned", "in order", "drawn") for b in ("CPU", "CPU + GPU")]
    print_table("Makespan against largest first, %", heads, rows)


def run_example(name: str, words: str, run: Path, flags: str) -> Any:
    options = {"GRUPPETTO_OPTIONS": f"--out {run} --overwrite {flags}"}
    command = [str(BIN / name), *words.split()]
    subprocess.run(
        command, env=os.environ | options, cwd=run.parent, capture_output=True, check=True
    )
    return report(run)


def run_slowed(name: str, run: Path, policy: str, turn: int) -> Any:
    words, workers = EXAMPLES[name]
    slowed = [(turn + index) % workers + 1 for index in range(max(workers // 6, 1))]
    faults = " ".join(f"--inject slow:{rank}:6" for rank in slowed)
    return run_example(name, words, run, f"-n {workers} --policy {policy} {faults}")


def real(_: argparse.Namespace, scratch: Path) -> None:
    runs = [scratch / f"{name}{turn}" for name in EXAMPLES for turn in range(2)]
    for run in runs:
        run_slowed(run.name[:-1], run, "none", int(run.name[-1]))
    results = {}
    for label, policy in PREDICTORS.items():
        model = [] if label.startswith("nurd") else ["--model", str(scratch / label)]
        results[label] = train(policy, *runs, *model)
    print_scores("Real runs of the examples", results)

    policies = {name: name for name in ["none", "late", "iqr", "adaptive", "nurd"]}
    policies["hml"] = f"hml:deadline=yes,model={scratch / 'hml'}"
    policies["forest"] = f"classifier:model={scratch / 'forest'}"
    policies["wrangler"] = f"wrangler:model={scratch / 'wrangler'}"
    keys = {"makespan_seconds": "makespan s", "wasted_seconds": "waste s", "energy_joules": "J"}
    rows: dict[str, list[str]] = defaultdict(list)
    for name in "straggler", "pricing":
        for label, policy in policies.items():
            reports = [run_slowed(name, scratch / "run", policy, turn) for turn in (2, 3)]
            rows[label] += [f"{statistics.mean(one[key] for one in reports):.3g}" for key in keys]
    heads = [f"{name}: {head}" for name in ("straggler", "pricing") for head in keys.values()]
    print_table("Real runs with other workers slowed, means of two", heads, rows)


def dispatch_gaps(run: Path) -> list[float]:
    """From a task's end to the start of its worker's next, while tasks were queued."""
    with import_module("h5py").File(run / "run.h5") as record:
        attempts = sorted(record["attempts"][:], key=lambda row: (row["worker"], row["start"]))
    return [
        float(second["start"] - first["end"])
        for first, second in zip(attempts, attempts[1:])
        if first["worker"] == second["worker"]
        and first["outcome"] == b"succeeded"
        and second["attempt"] == 1
    ]


def latency(_: argparse.Namespace, scratch: Path) -> None:
    gaps: dict[str, list[float]] = defaultdict(list)
    for policy in ["iqr", "nurd"] * 4:
        run_example("straggler", "512 25", scratch / "run", f"-n 32 --policy {policy}")
        gaps[policy] += dispatch_gaps(scratch / "run")
    rows = {}
    for policy, all_gaps in gaps.items():
        cuts = statistics.quantiles(all_gaps, n=100)
        rows[policy] = [str(len(all_gaps)), fixed(1000 * cuts[49]), fixed(1000 * cuts[98])]
    print_table("Dispatch latency", ["dispatches", "median, ms", "99th percentile, ms"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (detection, traces, sweeps, priority, real, latency)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("traces", type=Path, help="holds a folder with a tasks.csv for each set")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="these parts")
    parser.add_argument("--plots", type=Path, help="a folder for SVG files; needs matplotlib")
    arguments = parser.parse_args()
    for name in *SETS, "blast":
        if not (arguments.traces / name / "tasks.csv").exists():
            parser.error(f"{arguments.traces / name} holds no tasks.csv")
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](arguments, Path(scratch))


if __name__ == "__main__":
    main()
