#!/usr/bin/python3
"""Runs unchanged, silent programs under mpirun, on sick and on healthy workers.

The first table times HMMER on two workers with a core each, one of which has a slower processor.
The second counts the hosts that are named in runs of 200 uneven tasks on three hosts in namespaces,
and needs root and Slurm. Use a quiet machine.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import h5py

from farm_runs import GRUPPETTO, on_sandbox, report

TUTORIAL = Path("/usr/share/doc/hmmer/examples/tutorial")
SLOW = ["--inject", "slowcpu:1:2.5"]
# It works for a fifth of its time, after it has waited for its input. On the second host it waits
# as many times longer as its third argument says, as it would for a slow mount.
WAITING_TASK = """
import os, socket, sys, time
seconds = float(sys.argv[1]) * (float(sys.argv[3]) if socket.gethostname() == "n2" else 1)
time.sleep(seconds * float(sys.argv[2]))
end = time.monotonic() + seconds * (1 - float(sys.argv[2]))
while time.monotonic() < end:
    busy_until = time.process_time() + 0.0005
    while time.process_time() < busy_until:
        pass
    time.sleep(0.01)
"""


def run(*words: object, prefix: list[object] | None = None) -> Any:
    command = [*(prefix or []), GRUPPETTO, "run", "--out", "run", "--overwrite", *words]
    subprocess.run(list(map(str, command)), capture_output=True, check=True)
    return report(Path("run"))


def hmmer_tasks(name: str, lengths: list[int]) -> str:
    """Each task searches a database that holds the tutorial's globins so many times."""
    sequences = (TUTORIAL / "globins45.fa").read_text()
    for copies in set(lengths):
        Path(f"db{copies}.fa").write_text(sequences * copies)
    search = f"hmmsearch --cpu 0 --max -o /dev/null {TUTORIAL / 'globins4.hmm'}"
    Path(name).write_text("".join(f"{search} db{n}.fa # {i}\n" for i, n in enumerate(lengths)))
    return name


def named_workers(result: Any) -> str:
    return " ".join(map(str, result["flagged_workers"])) if result["suspect_hosts"] else "-"


def compare_on_hmmer(repeats: int) -> None:
    draws = random.Random(1)
    uneven = [max(1, round(3 * draws.lognormvariate(0, 0.7))) for _ in range(200)]
    jobs = {"one wave": hmmer_tasks("wave", [60, 60]), "200 tasks": hmmer_tasks("many", uneven)}
    print("| job | healthy worker alone, s | `none` | `adaptive` | named | named if healthy |")
    print("| --- | --: | --: | --: | --- | --- |")
    for name, tasks in jobs.items():
        bound = ["--cpus-per-task", 1, tasks]
        rounds = [
            (
                run("-n", 1, "--policy", "none", *bound),
                run("-n", 2, "--policy", "none", *SLOW, *bound),
                run("-n", 2, *SLOW, *bound),
                run("-n", 2, *bound),
            )
            for _ in range(repeats)
        ]
        times = [[each["makespan_seconds"] for each in one] for one in rounds]
        cells = [f"{statistics.median(one[0] for one in times):.1f}"]
        for column in 1, 2:
            ratios = [one[column] / one[0] for one in times]
            cells.append(f"{statistics.median(ratios):.2f} ({max(ratios):.2f})")
        cells += [", ".join(named_workers(one[column]) for one in rounds) for column in (2, 3)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def time_the_probe() -> None:
    """The keeper runs the probe, so its CPU time while its task sleeps is an upper bound."""
    seconds = 20
    cpu_time = "cut -d' ' -f1 /proc/$PPID/schedstat >> keeper"
    Path("nap").write_text(f"sleep 1; {cpu_time}; sleep {seconds}; {cpu_time}\n")
    run("-n", 1, "nap")
    before, after = map(int, Path("keeper").read_text().split())
    print(f"\nThe probe takes at most {(after - before) / 1e9 / seconds:.2%} of a worker's time.")


def count_named_hosts(runs: int) -> None:
    sandbox = on_sandbox(3)
    if not sandbox:
        print("\nThe runs on three hosts need root and Slurm.")
        return
    Path("task.py").write_text(WAITING_TASK)
    print(f"\n| of {runs} runs | n2 is named | another is | waste, % |\n| --- | --: | --: | --: |")
    for name, factor in ("n2 is 3 times slower", 3), ("healthy", 1):
        flags = ["--idempotent"] if factor == 1 else []
        suspects, wasted = [], []
        for seed in range(runs):
            draws = random.Random(seed)
            lines = (
                f"/usr/bin/python3 -S task.py {0.2 * draws.lognormvariate(0, 0.8):.3f} "
                f"{draws.choice([0, 0, 0.5, 0.9])} {factor}\n"
                for _ in range(200)
            )
            Path("tasks").write_text("".join(lines))
            result = run(*flags, "tasks", prefix=sandbox)
            suspects.append({*result["suspect_hosts"], *result["flagged_hosts"]})
            with h5py.File("run/run.h5") as record:
                wasted.append(result["wasted_seconds"] / record["workers"]["busy_seconds"].sum())
        named = sum("n2" in hosts for hosts in suspects)
        others = sum(bool(hosts - {"n2"}) for hosts in suspects)
        print(f"| {name} | {named} | {others} | {100 * statistics.mean(wasted):.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9, help="of each job of HMMER")
    parser.add_argument("--runs", type=int, default=10, help="of each kind on three hosts")
    arguments = parser.parse_args()
    if not shutil.which("hmmsearch") or not TUTORIAL.is_dir():
        parser.error("install hmmer and hmmer-examples")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        if arguments.repeats > 0:
            compare_on_hmmer(arguments.repeats)
            time_the_probe()
        if arguments.runs > 0:
            count_named_hosts(arguments.runs)


if __name__ == "__main__":
    main()
