#!/usr/bin/python3
"""Real workflows as scaled sleeps, against an ideal schedule, and beside make and Dask.

GRAPHS is a folder of CSV files with the columns name, step, seconds and after. `slow` needs root
and Slurm's daemons, for four hosts in namespaces; `simulated` takes the true times.
"""

import argparse
import contextlib
import json
import subprocess
import tempfile
import time
from pathlib import Path

from farm_runs import GRUPPETTO, finish, on_sandbox, report, start
from workflows import Task, ideal_seconds, read_graph, scaled, task_file

SLOWER = 5


def on_farm(text: str, cpus: int, hosts: int = 1, flags: str = "") -> float:
    """From the first task's dispatch to the last result."""
    Path("tasks.txt").write_text(text)
    place = on_sandbox(hosts) if hosts > 1 else []
    finish(start(*place, GRUPPETTO, "run", "tasks.txt", workers=cpus, flags=f"--overwrite {flags}"))
    return float(report(Path("run"))["makespan_seconds"])


def with_make(tasks: list[Task], cpus: int) -> float:
    names = " ".join(task.name for task in tasks)
    rules = [f"{t.name}: {' '.join(t.after)}\n\t@sleep {t.seconds:.4f}\n" for t in tasks]
    Path("Makefile").write_text(f".PHONY: all {names}\nall: {names}\n" + "".join(rules))
    began = time.monotonic()
    subprocess.run(["make", f"-j{cpus}", "--silent"], check=True)
    return time.monotonic() - began


def sleep_in_process(seconds: float, *_parents: object) -> None:
    subprocess.run(["sleep", f"{seconds:.4f}"], check=True)


def with_dask(tasks: list[Task], cpus: int) -> float:
    """Its threaded scheduler, which has the least overhead, and the same order as its others."""
    import dask.threaded

    graph = {task.name: (sleep_in_process, task.seconds, *task.after) for task in tasks}
    began = time.monotonic()
    dask.threaded.get(graph, list(graph), num_workers=cpus)
    return time.monotonic() - began


def healthy(tasks: list[Task], cpus: int) -> dict[str, float]:
    ideal = ideal_seconds(tasks, cpus)
    return {
        "Gruppetto": on_farm(task_file(tasks), cpus) / ideal,
        "make -j": with_make(tasks, cpus) / ideal,
        "Dask": with_dask(tasks, cpus) / ideal,
    }


def slow(tasks: list[Task], cpus: int) -> dict[str, float]:
    """Against the ideal schedule on the three healthy hosts. The slow one is the first."""
    ideal = ideal_seconds(tasks, cpus * 3 // 4)
    text = task_file(tasks, cpus // 4, SLOWER)
    return {
        "--idempotent": on_farm(text, cpus, 4, "--idempotent") / ideal,
        "no copies": on_farm(text, cpus, 4) / ideal,
    }


def simulated(tasks: list[Task], cpus: int) -> dict[str, float]:
    Path("tasks.txt").write_text(task_file(tasks))

    def seconds(*flags: str) -> float:
        words = [GRUPPETTO, "simulate", "tasks.txt", "--json", "-n", f"{cpus}:per-host={cpus // 4}"]
        policy = [] if "--policy" in flags else ["--policy", "adaptive"]
        answer = subprocess.run([*words, *policy, *flags], stdout=subprocess.PIPE, check=True)
        return float(json.loads(answer.stdout)[0]["makespan_seconds"])

    ideal = ideal_seconds(tasks, cpus * 3 // 4)
    unseen, probed = (f"--inject={kind}:node1:{SLOWER}" for kind in ("slowio", "slowcpu"))
    return {
        "healthy": seconds() / ideal_seconds(tasks, cpus),
        "slow processor": seconds(probed) / ideal,
        "the same, no copies": seconds(probed, "--idempotent=no") / ideal,
        "unseen by the probe": seconds(unseen) / ideal,
        "unseen, no copies": seconds(unseen, "--idempotent=no") / ideal,
        "unseen, policy none": seconds(unseen, "--policy", "none") / ideal,
    }


def main() -> None:
    kinds = {"healthy": healthy, "slow": slow, "simulated": simulated}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("graphs", type=Path)
    parser.add_argument("--only", nargs="+", help="these graphs")
    parser.add_argument("--seconds", type=float, default=15, help="of each ideal schedule")
    arguments = parser.parse_args()
    paths = sorted(arguments.graphs.resolve().glob("*.csv"))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for path in (path for path in paths if path.stem in (arguments.only or [path.stem])):
            for cpus in (4, 16):
                tasks = read_graph(path)
                if arguments.kind != "simulated":
                    tasks = scaled(tasks, arguments.seconds / ideal_seconds(tasks, cpus))
                ratios = kinds[arguments.kind](tasks, cpus)
                figures = ", ".join(f"{name} {ratio:.3f}" for name, ratio in ratios.items())
                print(f"{path.stem} on {cpus}: {figures}", flush=True)


if __name__ == "__main__":
    main()
