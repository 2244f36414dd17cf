"""Times one Python pool at one setting on one case, in processes of its own, and checks results.

Other benchmarks make a `Trial`, which runs this file as a script.
"""

from __future__ import annotations

import importlib
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial
from operator import eq
from pathlib import Path
from typing import Any, Callable, NamedTuple

from farm_runs import BIN, mpirun, parent_of
from python_pools import KINDS, Pool, Work

# A task of the fault cases sleeps for 1 s in these steps.
STEPS, STEP_SECONDS = 50, 0.02


def same(number: int) -> int:
    return number


def true(number: int) -> int:
    return number + os.waitpid(os.posix_spawn("/bin/true", ["true"], os.environ), 0)[1]


def negate(array: Any) -> Any:
    """A new array, or joblib would send back only the name of the file that it has mapped."""
    return -array


def nap(number: int) -> int:
    time.sleep(0.2)
    return number


def silent_second(number: int, report: Callable[[int, int], None] | None = None) -> int:
    if number == 0 and not os.path.lexists("victim"):
        os.symlink(str(os.getpid()), "victim")
    for step in range(STEPS):
        time.sleep(STEP_SECONDS)
        if report:
            report(step + 1, STEPS)
    return number


def reporting_second(number: int) -> int:
    import gruppetto

    return silent_second(number, gruppetto.progress)


def time_call(call: Callable[[], Any], is_right: Callable[[Any], bool]) -> float:
    began = time.perf_counter()
    results = call()
    seconds = time.perf_counter() - began
    if not is_right(results):
        raise ValueError("wrong results")
    return seconds


def mean_of(timing: Callable[[], float], window: float) -> float:
    total, rounds = 0.0, 0
    while total < window:
        total += timing()
        rounds += 1
    return total / rounds


def maps(pool: Pool, window: float, count: int, chunk: int, work: str = "same") -> float:
    function = {"same": same, "true": true}[work]
    inputs = list(range(count))
    pool.map(function, list(range(8)), min(chunk, 2))
    call = partial(pool.map, function, inputs, chunk)
    return mean_of(lambda: time_call(call, partial(eq, inputs)), window) / count


def submits(pool: Pool, window: float, count: int) -> float:
    inputs = list(range(count))
    pool.submit_each(same, list(range(8)))
    call = partial(pool.submit_each, same, inputs)
    return mean_of(lambda: time_call(call, partial(eq, inputs)), window) / count


def arrays(pool: Pool, window: float, size: int) -> float:
    import numpy

    def round_trip() -> float:
        array = numpy.random.default_rng().random(size // 8)  # new, so that no cache has it
        return time_call(
            lambda: pool.submit_each(negate, [array]),
            lambda results: bool(numpy.array_equal(results[0], -array)),
        )

    pool.submit_each(negate, [numpy.ones(8) for _ in range(8)])
    round_trip()
    return mean_of(round_trip, window)


def strike(fault: str) -> None:
    """Hits the process that has taken the first task: from the start, or else at 1.5 s."""
    due = time.monotonic() + 1.5
    while not os.path.lexists("victim"):
        time.sleep(0.002)
    victim = os.pidfd_open(int(os.readlink("victim")))
    if fault != "slow":
        time.sleep(max(0, due - time.monotonic()))
        signal.pidfd_send_signal(victim, signal.SIGKILL if fault == "killed" else signal.SIGSTOP)
        return
    # It is let go for long enough to begin one step, once in the time of ten.
    with suppress(ProcessLookupError):
        while True:
            signal.pidfd_send_signal(victim, signal.SIGSTOP)
            time.sleep(9.5 * STEP_SECONDS)
            signal.pidfd_send_signal(victim, signal.SIGCONT)
            time.sleep(0.5 * STEP_SECONDS)


def faulty(pool: Pool, count: int, fault: str, reports: bool = False) -> float:
    """Waits for the file `go`, so that no other pool is still starting beside this one."""
    inputs = list(range(count))
    pool.map(nap, inputs, 1)
    Path("ready").touch()
    while not Path("go").exists():
        time.sleep(0.02)
    threading.Thread(target=strike, args=[fault], daemon=True).start()
    works: list[Work] = [silent_second, reporting_second]
    return time_call(lambda: pool.map(works[reports], inputs, 1), partial(eq, inputs))


def measure(kind: str, workers: int, setting: dict[str, Any], case: dict[str, Any]) -> None:
    importlib.import_module(KINDS[kind].module)
    name = case.pop("name")
    if "chunk" in setting:
        case["chunk"] = setting.pop("chunk")
    began = time.perf_counter()
    with KINDS[kind].open(workers, **setting) as pool:

        def first_result(pool: Pool) -> float:
            time_call(lambda: pool.submit_each(same, [7]), partial(eq, [7]))
            return time.perf_counter() - began

        cases: list[Callable[..., float]] = [maps, submits, arrays, faulty, first_result]
        try:
            outcome = Outcome({each.__name__: each for each in cases}[name](pool, **case))
        except Exception as error:
            outcome = Outcome(math.inf, f"raises {type(error).__name__}")
            print(repr(error), file=sys.stderr, flush=True)
        # Before the pool's end, which may wait for a frozen worker.
        os.symlink(json.dumps(outcome), "outcome")


class Outcome(NamedTuple):
    seconds: float  # for each task of a map or of submits, or else for all
    trouble: str = ""


def _kill_tree(root: int) -> None:
    """Spares resource trackers, which remove their pool's shared memory and then end."""
    with suppress(ProcessLookupError, FileNotFoundError):
        if b"resource_tracker" in Path(f"/proc/{root}/cmdline").read_bytes():
            return
        os.kill(root, signal.SIGSTOP)  # so that it starts no other meanwhile
        for entry in Path("/proc").glob("[0-9]*"):
            if parent_of(int(entry.name)) == root:
                _kill_tree(int(entry.name))
        os.kill(root, signal.SIGKILL)


class Trial:
    def __init__(self, kind: str, workers: int, setting: dict[str, Any], **case: Any) -> None:
        launcher = []
        if kind == "mpi4py.futures":
            launcher = mpirun(1, can_spawn=True) if setting.get("spawn") else mpirun(workers + 1)
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        env = {**os.environ, "PYTHONPATH": str(BIN.parent / "python")}
        if "fault" in case:  # ranks that are cut off would leave their files in /dev/shm
            env["OMPI_MCA_btl_vader_backing_directory"] = str(self.folder)
        with open(self.folder / "log", "w") as log:
            self._process = subprocess.Popen(
                [*launcher, sys.executable, __file__, json.dumps([kind, workers, setting, case])],
                cwd=self.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def await_file(self, name: str, deadline: float) -> bool:
        path = self.folder / name
        while self._process.poll() is None and time.monotonic() < deadline:
            if os.path.lexists(path):
                break
            time.sleep(0.05)
        return os.path.lexists(path)

    def await_outcome(self, deadline: float) -> Outcome:
        if self.await_file("outcome", deadline):
            return Outcome(*json.loads(os.readlink(self.folder / "outcome")))
        return Outcome(math.inf, "hangs" if self._process.poll() is None else "aborts")

    def end(self, patience: float) -> str:
        """Returns what it has printed."""
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            _kill_tree(self._process.pid)
            self._process.wait()
        with self._scratch:
            return (self.folder / "log").read_text()


def run_alone(kind: str, workers: int, setting: dict[str, Any], **case: Any) -> Outcome:
    """Of a trial that has the machine to itself, and should not fail."""
    trial = Trial(kind, workers, setting, **case)
    outcome = trial.await_outcome(time.monotonic() + 60)
    log = trial.end(patience=10)
    if outcome.trouble:
        print(f"{kind} with {setting} {outcome.trouble}:\n{log[-2000:]}", file=sys.stderr)
    return outcome


if __name__ == "__main__":
    measure(*json.loads(sys.argv[1]))
