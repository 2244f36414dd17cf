#!/usr/bin/python3
"""How fast a live run takes requests and shows logs, each beside its bound or a peer.

`snakemake` needs root and Slurm's daemons, for four hosts in namespaces.
"""

import argparse
import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

from pathlib import Path

from farm_runs import BIN, GRUPPETTO, finish, on_sandbox, parent_of, start, writer_of

PROFILE = Path(__file__).resolve().parents[1] / "profiles/snakemake"
SNAKEFILE = """
rule all:
    input: expand("out/{n}", n=range(%d))
rule one:
    output: touch("out/{n}")
    shell: "sleep 1"
"""


def ask(verb: str, *words: object) -> str:
    command = [GRUPPETTO, verb, "run", *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def seconds_of(*words: object) -> float:
    began = time.monotonic()
    subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


def in_ms(times: list[float]) -> str:
    return f"median {1e3 * statistics.median(times):.1f} ms, at most {1e3 * max(times):.1f} ms"


@contextlib.contextmanager
def open_run(*words: str, workers: int = 2) -> Iterator[None]:
    run = start(GRUPPETTO, "run", "--open", "--quiet", *words, workers=workers)
    while not Path("run/status").exists() and run.poll() is None:
        time.sleep(0.05)
    yield
    ask("close")
    finish(run)


def latency() -> None:
    """From before `add` is started to the task's first command, also after the run has rested."""
    with open_run():
        for rest, count in ((0.1, 30), (4, 5)):
            times = []
            for _ in range(count):
                time.sleep(rest)
                began = time.time()
                task = ask("add", "--", "echo $EPOCHREALTIME").strip()
                ask("wait", task)
                times.append(float(ask("output", task)) - began)
            print(f"add to start, after {rest} s of rest: {in_ms(times)}")


def rate() -> None:
    calls = 1000

    def per_second(callers: int, *words: str) -> float:
        began = time.monotonic()
        xargs = ["xargs", f"-P{callers}", "-I{}", GRUPPETTO, *words]
        subprocess.run(xargs, input=calls * b"x\n", stdout=subprocess.DEVNULL, check=True)
        return calls / (time.monotonic() - began)

    with open_run():
        for callers in (1, 8):
            adds = per_second(callers, "add", "run", "--", "true")
            bound = per_second(callers, "--version")
            print(f"{callers} at a time: {adds:.0f} adds a second; --version: {bound:.0f}")


def status() -> None:
    tasks = 1_000_000

    def measure(when: str) -> None:
        for label, word in (("number", "{}"), ("name", "t{}")):
            words = [word.format(1 + 19_997 * index) for index in range(50)]
            times = [seconds_of(GRUPPETTO, "status", "run", each) for each in words]
            print(f"status by {label}, {when}: {in_ms(times)}")
        print(f"--version: {in_ms([seconds_of(GRUPPETTO, '--version') for _ in range(50)])}")

    lines = (f"sleep 0.1 #: name=t{task}\n" for task in range(1, tasks + 1))
    Path("tasks.txt").write_text("".join(lines))
    run = start(GRUPPETTO, "run", "tasks.txt", workers=16)
    while not Path("run/index/states").exists():
        time.sleep(0.1)
    time.sleep(20)
    measure("live")
    run.terminate()
    run.wait()
    measure("stopped")


def logs() -> None:
    """The age of each line when `--follow` prints it, and of the newest that `output` prints."""
    with open_run():
        ask("add", "--", "for _ in {1..100}; do echo $EPOCHREALTIME; sleep 0.3; done")
        words = [GRUPPETTO, "output", "run", "1", "--follow"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as follower:
            assert follower.stdout
            print("a followed line:", in_ms([time.time() - float(t) for t in follower.stdout]))
        ask("add", "--", "for _ in {1..1000}; do echo $EPOCHREALTIME; sleep 0.01; done")
        ages = []
        for _ in range(15):
            time.sleep(0.5)
            shown = subprocess.run([GRUPPETTO, "output", "run", "2"], capture_output=True).stdout
            ages.append(time.time() - float(shown.split()[-1]))
        print("the newest line of `output`:", in_ms(ages))


def idle() -> None:
    """Every call that names a path, or a descriptor of a file, outside /proc, /sys and /dev."""
    seconds = 30
    with open_run(workers=4):
        ask("wait", ask("add", "--", "true").strip())
        time.sleep(5)
        parent = parent_of(writer_of(Path("run/journal")))
        ranks = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
        trace = ["strace", "-fy", "-o", "trace", "-e", "trace=%file,%desc", "-p", ",".join(ranks)]
        subprocess.run(["timeout", str(seconds), *trace], stderr=subprocess.DEVNULL)
    on_file = re.compile(r'(?<!AT_FDCWD)["<](/(?!proc|sys|dev|memfd)|run/)')
    calls = [line for line in Path("trace").read_text().splitlines() if on_file.search(line)]
    print(f"an idle open run: {len(calls) / seconds:.1f} file-system calls a second")


def snakemake(jobs: int, workers: int = 16) -> None:
    """Snakemake looks at its jobs every ten seconds, whoever runs them."""
    if not (place := on_sandbox(4)):
        sys.exit("it needs root and Slurm")
    Path("Snakefile").write_text(SNAKEFILE % jobs)
    os.environ.update(GRUPPETTO_RUN=f"{Path.cwd()}/run", PATH=f"{BIN}:{os.environ['PATH']}")
    farm = (
        f"mkdir run; gruppetto run --open --quiet --out run -n {workers} & "
        f"snakemake --profile {PROFILE}; gruppetto close run; wait"
    )
    sbatch = "snakemake --cluster 'sbatch -o /dev/null' --jobs 1000 --max-jobs-per-second 100"
    ways: dict[str, list[object]] = {
        "the profile": [*place, "bash", "-ec", farm],
        "one sbatch each": [*place[:3], "bash", "-ec", sbatch],
        "Snakemake alone, on one host": ["snakemake", f"--cores={workers}"],
    }
    os.environ["SANDBOX_CPUS"] = str(workers // 4)
    for name, words in ways.items():
        subprocess.run(["rm", "-rf", "out", ".snakemake"], check=True)
        began = time.monotonic()
        subprocess.run(list(map(str, words)), check=True, capture_output=True)
        assert len(os.listdir("out")) == jobs
        print(f"{name}: {time.monotonic() - began:.0f} s; the bound is {jobs / workers:.0f} s")


def main() -> None:
    every: list[Callable[[], None]] = [latency, rate, status, logs, idle]
    parts = {part.__name__: part for part in every}
    parts["snakemake"] = lambda: snakemake(arguments.jobs)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--jobs", type=int, default=500, help="for snakemake")
    arguments = parser.parse_args()
    for name in arguments.parts:
        with tempfile.TemporaryDirectory(dir=".") as folder, contextlib.chdir(folder):
            parts[name]()


if __name__ == "__main__":
    main()
