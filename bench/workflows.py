"""Workflow graphs, and the schedule that the benchmarks hold runs against."""

import csv
import heapq
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Task:
    name: str
    step: str
    seconds: float
    after: tuple[str, ...]


def read_graph(path: Path) -> list[Task]:
    """Each task counts as one CPU, as make and Dask know no other."""
    with open(path, newline="") as file:
        return [
            Task(row["name"], row["step"], float(row["seconds"]), tuple(row["after"].split()))
            for row in csv.DictReader(file)
        ]


def scaled(tasks: list[Task], factor: float) -> list[Task]:
    return [replace(task, seconds=round(task.seconds * factor, 4)) for task in tasks]


def ideal_seconds(tasks: list[Task], cpus: int) -> float:
    """Of a list schedule with the longest remaining path first, and no overhead at all."""
    children: dict[str, list[Task]] = {task.name: [] for task in tasks}
    for task in tasks:
        for parent in task.after:
            children[parent].append(task)
    path: dict[str, float] = {}

    def path_of(task: Task) -> float:
        if task.name not in path:
            path[task.name] = task.seconds + max(map(path_of, children[task.name]), default=0)
        return path[task.name]

    waiting = {task.name: len(task.after) for task in tasks}
    ready = sorted((-path_of(task), task.name, task.seconds) for task in tasks if not task.after)
    running: list[tuple[float, str]] = []
    now = 0.0
    while ready or running:
        while ready and len(running) < cpus:
            _, name, seconds = heapq.heappop(ready)
            heapq.heappush(running, (now + seconds, name))
        now, name = heapq.heappop(running)
        for child in children[name]:
            waiting[child.name] -= 1
            if waiting[child.name] == 0:
                heapq.heappush(ready, (-path_of(child), child.name, child.seconds))
    return now


def task_file(tasks: list[Task], slow_workers: int = 0, factor: float = 1) -> str:
    """Sleeps. Those on the first workers take longer, which no probe and no CPU share betrays."""
    lines = []
    for task in tasks:
        command = f"sleep {task.seconds:.4f}"
        if slow_workers:
            longer = f"exec sleep {factor * task.seconds:.4f}"
            command = f"((GRUPPETTO_WORKER > {slow_workers})) || {longer}; exec {command}"
        after = f" after={','.join(task.after)}" if task.after else ""
        lines.append(
            f"{command} #: name={task.name} step={task.step} time={task.seconds:.4f}{after}\n"
        )
    return "".join(lines)
