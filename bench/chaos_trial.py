"""One trial of chaos.py: a run under MPI, struck and resumed until it is finished."""

import os
import random
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import h5py

from farm_runs import BIN, GRUPPETTO, has_ended, parent_of

PATIENCE = 90
# A freeze lasts; a pause ends after a while.
PROCESSES = ["agent", "keeper", "runner", "master", "mpirun", "supervisor"]
FAULTS = [
    *(f"{action} {process}" for action in ("kill", "freeze") for process in PROCESSES),
    *(f"{action} agent" for action in ("kill", "freeze", "pause")),
    *("pause master", "pause all", "pause all", "ctrl-z", "kill all", "term", "drain"),
]
# These may cost all workers of an agent, but never the run while another worker is left.
AGENT_FAULTS = {"kill agent", "freeze agent", "pause agent"}
# These cost nothing, not even an attempt.
HARMLESS = {"pause all", "ctrl-z", "freeze keeper", "freeze mpirun", "freeze supervisor"}
SURVIVED = AGENT_FAULTS | HARMLESS | {"kill keeper", "kill runner", "freeze runner"}
TCP = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}


class Broken(Exception):
    pass


def require(holds: object, rule: str) -> None:
    if not holds:
        raise Broken(rule)


def send(pid: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, number)


def is_understudy(pid: int) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text() == "understudy\n"
    return False


def has(variables: list[bytes], start: bytes) -> bool:
    return any(variable.startswith(start) for variable in variables)


class Trial:
    finished: tuple[int, ...] = (0,)  # the exit codes of a run that has reached its end

    def __init__(
        self, seed: int, folder: Path, tasks_a_worker: int = 5, may_be_kernels: bool = True
    ) -> None:
        self.random = random.Random(seed)
        self.folder = folder
        self.faults: list[str] = []
        self.spared: set[int] = set()
        self.frozen: set[int] = set()
        self.workers = self.random.randint(2, 6)
        self.workers_per_agent = self.random.choice([1, 2, 2, self.workers])
        self.count = self.workers * tasks_a_worker
        self.kernels = self.random.random() < 0.4 and may_be_kernels
        idempotent = self.random.random() < 0.5
        self.env = {
            **os.environ,
            **(TCP if self.random.random() < 0.5 else {}),
            "CHAOS_TRIAL": str(folder),
            "GRUPPETTO_TEST_WORKERS_PER_AGENT": str(self.workers_per_agent),
            "GRUPPETTO_OPTIONS": f"-n {self.workers} --out run --resume --lost-after 2"
            + " --retries 5"  # a runner that is killed counts as its task's crash
            + " --idempotent" * idempotent,
        }
        (folder / "segments").mkdir()
        self.env["OMPI_MCA_btl_vader_backing_directory"] = str(folder / "segments")
        self.env["TMPDIR"] = str(folder)
        self.words = [str(BIN / "straggler"), str(self.count), "25"]
        if self.random.random() < 0.5:
            self.words += ["checkpoints"]
        if not self.kernels:
            guard = "" if idempotent else "exec 8> lock.{}; flock -n 8 || touch overlap; "
            bulk = self.random.choice([1, 1, 300_000])
            task = f"{guard}sleep 0.25; echo {{}} > {{out}}/f; yes {{}} | head -n {bulk}"
            self.words = [GRUPPETTO, "run", task, ":::", *self.numbers()]

    def numbers(self) -> list[str]:
        return [str(number) for number in range(1, self.count + 1)]

    def processes(self) -> dict[int, list[bytes]]:
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                variables = (entry / "environ").read_bytes().split(b"\0")
                if f"CHAOS_TRIAL={self.folder}".encode() in variables:
                    found[int(entry.name)] = variables
        return found

    def family(self, supervisor: int) -> dict[str, list[int]]:
        """Each kind of process is a generation of the supervisor's descendants."""
        processes = self.processes()
        parents = {pid: parent_of(pid) for pid in processes}

        def children(of: list[int]) -> list[int]:
            return sorted(pid for pid, parent in parents.items() if parent in of)

        family = {"supervisor": [supervisor] if supervisor in processes else []}
        not_mpiruns = (b"PMIX_RANK=", b"GRUPPETTO_NODE=")
        wardens = [pid for pid in children([supervisor]) if has(processes[pid], not_mpiruns[1])]
        family["mpirun"] = [
            pid
            for pid in children([supervisor])
            if not any(v.startswith(not_mpiruns) for v in processes[pid])
        ]
        ranks = children(family["mpirun"])
        family["master"] = [pid for pid in ranks if b"PMIX_RANK=0" in processes[pid]]
        family["agent"] = [pid for pid in ranks if pid not in family["master"]] + children(wardens)
        family["keeper"] = [pid for pid in children(family["agent"]) if not is_understudy(pid)]
        # A command's shell is the user's own process.
        family["runner"] = children(family["keeper"]) if self.kernels else []
        return family

    def spare_guard_of(self, victim: int, kind: str, supervisor: int) -> None:
        """Processes guard each other in pairs, and nothing is promised if both are struck."""
        family = self.family(supervisor)
        if kind == "agent":
            self.spared |= {pid for pid in family["keeper"] if parent_of(pid) == victim}
        elif kind == "keeper":
            self.spared.add(parent_of(victim))
        elif kind == "supervisor":
            self.spared |= {*family["master"], *family["mpirun"]}
        elif kind in ("master", "mpirun"):
            self.spared.add(supervisor)

    def would_freeze_every_rank(self, victim: int, supervisor: int) -> bool:
        """That is a pause of the job, which lasts until somebody continues it."""
        family = self.family(supervisor)
        return {*family["master"], *family["agent"]} <= self.frozen | {victim}

    def signal_all(self, number: int) -> None:
        done: set[int] = set()
        while fresh := set(self.processes()) - done:
            for pid in self.random.sample(sorted(fresh), len(fresh)):
                send(pid, number)
            done |= fresh

    def kill_all(self) -> None:
        killed: set[int] = set()
        while pids := self.processes():
            killed.update(pids)
            for pid in pids:
                send(pid, signal.SIGKILL)
        # A dying master has lost the environment by which it is found, but still holds the run.
        deadline = time.monotonic() + PATIENCE
        while not all(map(has_ended, killed)):
            require(time.monotonic() < deadline, "a killed process does not end")
            time.sleep(0.01)

    def strike(self, fault: str, supervisor: "subprocess.Popen[bytes]") -> None:
        action, _, target = fault.partition(" ")
        length = self.random.uniform(0.1, 3 if fault == "pause agent" else 5)
        if fault == "kill all":
            self.kill_all()
        elif fault == "pause all":
            self.signal_all(signal.SIGSTOP)
            time.sleep(length)
            self.signal_all(signal.SIGCONT)
        elif fault == "ctrl-z":
            supervisor.send_signal(signal.SIGTSTP)
            time.sleep(length)
            supervisor.send_signal(signal.SIGCONT)
        elif not target:
            supervisor.send_signal(signal.SIGTERM if fault == "term" else signal.SIGUSR1)
        elif candidates := sorted(set(self.family(supervisor.pid)[target]) - self.spared):
            victim = self.random.choice(candidates)
            if action == "freeze":
                if self.would_freeze_every_rank(victim, supervisor.pid):
                    return
                self.frozen.add(victim)
            self.spare_guard_of(victim, target, supervisor.pid)
            send(victim, signal.SIGKILL if action == "kill" else signal.SIGSTOP)
            if action == "pause":
                time.sleep(length)
                send(victim, signal.SIGCONT)
        else:
            return
        self.faults.append(fault)

    def journal_size(self) -> int:
        journal = self.folder / "run/journal"
        return journal.stat().st_size if journal.exists() else 0

    def session(self, faults: list[str]) -> int:
        before = self.journal_size()
        with open(self.folder / "out", "ab") as out, open(self.folder / "err", "ab") as err:
            supervisor = subprocess.Popen(
                self.words, cwd=self.folder, env=self.env, stdout=out, stderr=err
            )
        deadline = time.monotonic() + PATIENCE
        # MPI itself cannot start without one of its ranks.
        while self.journal_size() <= before and supervisor.poll() is None:
            require(time.monotonic() < deadline, "it never started")
            time.sleep(0.01)
        for fault in faults:
            time.sleep(self.random.uniform(0, 1.5 / len(faults)))
            self.strike(fault, supervisor)
        try:
            code = supervisor.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            raise Broken("it hangs") from None

        # Without their supervisor, the others have to notice for themselves.
        while "kill supervisor" in faults and self.processes():
            require(time.monotonic() < deadline + PATIENCE, "it hangs without its supervisor")
            time.sleep(0.1)
        require(not self.processes(), "a process is left")
        segments = list((self.folder / "segments").iterdir())
        require("kill all" in faults or not segments, "shared memory is left")
        for segment in segments:
            segment.unlink()
        allowed = {*self.finished} | ({75} if faults else set())
        allowed |= {70} if {"kill master", "kill mpirun"} & set(faults) else set()
        killed = {"kill all", "kill supervisor"} & set(faults)
        require(code in allowed or killed, f"exit code {code}")
        lost_agents = sum(fault in AGENT_FAULTS for fault in faults)
        lost = lost_agents * self.workers_per_agent + faults.count("kill keeper")
        survivable = set(faults) <= SURVIVED and lost < self.workers
        require(code in self.finished or not survivable, "it stopped although a worker was left")
        return code

    def run(self) -> None:
        for most_faults in (3, 2, 0):
            count = self.random.randint(min(1, most_faults), most_faults)
            if self.session(self.random.choices(FAULTS, k=count)) == 0:
                break
        self.check()

    def check(self) -> None:
        run = self.folder / "run"
        require((run / "run.h5").exists(), "the record is missing")
        with h5py.File(run / "run.h5") as record:
            attempts = record["attempts"][:]
        won = attempts[attempts["outcome"] == b"succeeded"]
        self.check_results(
            Counter(int(task) + offset for task, n in won[["task", "count"]] for offset in range(n))
        )
        failures = list(attempts["outcome"]).count(b"failed")
        require(failures <= self.faults.count("kill runner"), "a fault counted as a task's failure")
        restarted = {b"lost", b"interrupted"} & set(attempts["outcome"])
        require(
            not restarted or not set(self.faults) <= HARMLESS | {"add", "cancel", "redo"},
            "a task was started again",
        )
        require(not list(run.glob("writer.*")), "a claim is left")
        require(not (run / "attempts").exists(), "a loser's folder is left")
        if not self.kernels:
            self.check_commands(run)

    def check_results(self, wins: "Counter[int]") -> None:
        require(wins == Counter(range(1, self.count + 1)), "a result is lost or doubled")

    def check_commands(self, run: Path) -> None:
        require(not (self.folder / "overlap").exists(), "two attempts ran at once")
        files = [(run / "results" / number / "f").read_text().strip() for number in self.numbers()]
        require(files == self.numbers(), "a folder is wrong")
        stored = Counter(subprocess.check_output([GRUPPETTO, "output", str(run)]).decode().split())
        require(list(stored) == self.numbers() and len(set(stored.values())) == 1, "output is lost")
        printed = Counter((self.folder / "out").read_text().split())
        # A kill in mid-line joins two numbers, so only whole extra outputs count.
        require(all(printed[n] < 2 * stored[n] for n in stored), "output was printed twice")
