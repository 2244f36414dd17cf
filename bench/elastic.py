#!/usr/bin/python3
"""Times nodes that talk TCP: their rates against MPI's own TCP, how soon one works after its
join, and how soon a campaign works again after its master's end.

The parts on several hosts need root and Slurm, and run in slurm/sandbox.sh.
"""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from farm_runs import BIN, GRUPPETTO, finish, on_sandbox, report, start

MPI_OVER_TCP = ["env", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,tcp"]
SANDBOX = str(Path(__file__).resolve().parents[1] / "slurm/sandbox.sh")
SCRIPT = str(Path(__file__).resolve())
# A task logs when it starts, and where.
STAMPED = "echo $EPOCHREALTIME $GRUPPETTO_WORKER >> stamps; sleep {}"


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("gave up waiting")
        time.sleep(0.01)


def stamps() -> list[tuple[float, int]]:
    lines = Path("stamps").read_text().splitlines() if Path("stamps").exists() else []
    return [(float(line.split()[0]), int(line.split()[1])) for line in lines]


def spread(delays: list[float]) -> str:
    return f"{statistics.median(delays):.2f} s, at most {max(delays):.2f}"


def rates(repeats: int, place: str, launcher: list[object], workers: int) -> None:
    kernels, commands = 20_000_000, 6000
    Path("true.txt").write_text("/bin/true\n" * commands)

    def rate(what: str, transport: str) -> float:
        flags = f"--overwrite --transport {transport}" + " --interface lo" * (not launcher)
        words = [*launcher, *MPI_OVER_TCP, *["OMPI_MCA_btl_tcp_if_include=lo"] * (not launcher)]
        if what == "empty kernels":
            run = start(*words, BIN / "farm_work", "empty", kernels, workers=workers, flags=flags)
            return kernels / float(finish(run))
        finish(start(*words, GRUPPETTO, "run", "true.txt", workers=workers, flags=flags))
        return commands / float(report(Path("run"))["makespan_seconds"])

    for what in ("empty kernels", "/bin/true"):
        pairs = [(rate(what, "tcp"), rate(what, "mpi")) for _ in range(repeats)]
        tcp, mpi = (statistics.median(each) for each in zip(*pairs))
        print(f"{what}, {place}: {tcp:,.0f} a second, {tcp / mpi:.0%} of {mpi:,.0f} over MPI's TCP")


def joins(repeats: int) -> None:
    delays: list[float] = []
    for _ in range(repeats):
        Path("stamps").unlink(missing_ok=True)
        run = start(GRUPPETTO, "run", STAMPED, ":::", 99, 99, workers=1)
        until(stamps)
        time.sleep(0.2 * len(delays) / repeats)  # the master looks for a knock five times a second
        began = time.time()
        guest = subprocess.Popen([GRUPPETTO, "join", "run", "-n", "1"], stderr=subprocess.DEVNULL)
        until(lambda: len(stamps()) == 2)
        delays.append(stamps()[1][0] - began)
        run.send_signal(signal.SIGTERM)
        run.communicate()
        guest.wait()
    print(f"from join to its first task: {spread(delays)}")


def take_over(fault: str) -> None:
    """Inside the sandbox. Prints the time from the fault to the next master's first task."""

    def ask(*words: str) -> str:
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout.strip()

    # Its hosts share their process ids, which would tell at once that a master is dead.
    apart = "exec unshare --pid --fork --mount-proc --kill-child bash -c '\"$@\"; exit' - "
    Path("tasks.txt").write_text((STAMPED.format(0.2) + "\n") * 3000)
    sizes = ["--sbatch=--nodes=1", "--sbatch=--exclusive"]
    script = ask(GRUPPETTO, "submit", "--dry-run", "--jobs=3", "--out=run", *sizes, "tasks.txt")
    Path("run").mkdir()
    Path("run/slurm.out").touch()
    Path("tasks.txt").rename("run/tasks.txt")
    Path("job.sh").write_text(
        script.replace("\nexec ", "\n" + apart) if fault == "crash" else script
    )
    ask("sbatch", "job.sh")
    until(stamps)
    for _ in range(2):
        ask("sbatch", "job.sh")
    until(lambda: len({worker for _, worker in stamps()}) == 12)
    began = time.time()
    ask(*([SANDBOX, "crash", "n1"] if fault == "crash" else ["scancel", "1"]))
    until(lambda: "resuming" in Path("run/slurm.out").read_text())
    resumed = time.time()
    until(lambda: stamps()[-1][0] > resumed + 1)
    times = [began] + [moment for moment, _ in stamps() if moment > began]
    _, after_gap = max(zip(times, times[1:]), key=lambda pair: pair[1] - pair[0])
    print(after_gap - began)


def takeovers(repeats: int) -> None:
    for fault in ("cancel", "crash"):
        delays = []
        for _ in range(repeats):
            with tempfile.TemporaryDirectory() as scratch:
                words = [SANDBOX, "run", "3", sys.executable, SCRIPT, "--inside", fault]
                delays.append(float(subprocess.check_output(words, cwd=scratch)))
        print(f"from the master's {fault} to new tasks: {spread(delays)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        return take_over(arguments.inside)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        rates(arguments.repeats, "one host", [], 2)
        joins(2 * arguments.repeats)
        if launcher := on_sandbox(3):
            rates(arguments.repeats, "three hosts", launcher, 3)
            takeovers(arguments.repeats)


if __name__ == "__main__":
    main()
