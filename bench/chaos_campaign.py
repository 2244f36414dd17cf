"""One trial of chaos.py over TCP: the jobs of a campaign, without Slurm, and guests beside them."""

import signal
import subprocess
import time
from pathlib import Path

from chaos_trial import PATIENCE, Trial, has, require, send
from farm_runs import GRUPPETTO, parent_of

# Each may count against a task, and three would fail it.
LOSSES = ["kill agent", "kill job", "kill guest", "pause agent"]
OTHERS = [
    *("join", "join", "join briefly", "term guest", "drain guest", "new job"),
    *("term job", "drain job", "term master's job", "drain master's job"),
    *("kill master", "kill master", "pause master"),
]
SIGNALS = {"kill": signal.SIGKILL, "term": signal.SIGTERM, "drain": signal.SIGUSR1}


class CampaignTrial(Trial):
    def __init__(self, seed: int, folder: Path) -> None:
        super().__init__(seed, folder, tasks_a_worker=24)
        self.env["GRUPPETTO_OPTIONS"] += " --interface lo"
        self.started: dict[str, list[subprocess.Popen[bytes]]] = {"job": [], "guest": []}

    def start(self, kind: str, words: list[str]) -> None:
        env = {**self.env, "GRUPPETTO_CAMPAIGN": "chaos/3"}
        with open(self.folder / "out", "ab") as out, open(self.folder / "err", "ab") as err:
            process = subprocess.Popen(words, cwd=self.folder, env=env, stdout=out, stderr=err)
        self.started[kind].append(process)

    def alive(self, kind: str) -> list[int]:
        return [process.pid for process in self.started[kind] if process.poll() is None]

    def master(self) -> list[int]:
        """Of the masters, only the one at work has the stored output open."""
        output = self.folder / "run/output"
        return [
            pid
            for pid, variables in self.processes().items()
            if has(variables, b"GRUPPETTO_PARTY=")
            and any(fd.resolve() == output for fd in Path(f"/proc/{pid}/fd").glob("*"))
        ]

    def victims(self, target: str) -> list[int]:
        if target in self.started:
            return self.alive(target)
        if target == "agent":
            parents = {*self.alive("job"), *self.alive("guest")}
            return [
                pid
                for pid in self.processes()
                if parent_of(parent_of(pid)) in parents
                and has(self.processes().get(pid, []), b"GRUPPETTO_NODE=")
            ]
        return self.master() if target == "master" else [parent_of(pid) for pid in self.master()]

    def kill_part(self, first: int) -> None:
        """As if its host had crashed. All are stopped first, so that none is orphaned unseen."""
        part: set[int] = set()
        fresh = {first}
        while fresh:
            for pid in fresh:
                send(pid, signal.SIGSTOP)
            part |= fresh
            fresh = {pid for pid in self.processes() if parent_of(pid) in part} - part
        for pid in part:
            send(pid, signal.SIGKILL)

    def disturb(self, fault: str) -> None:
        action, _, target = fault.partition(" ")
        if action == "join":
            limit = ["--walltime", f"{self.random.uniform(0.5, 2):.1f}"] * bool(target)
            self.start("guest", [GRUPPETTO, "join", "run", "-n", "2", *limit])
        elif action == "new":
            self.start("job", self.words)
        elif not (victims := sorted(set(self.victims(target)) - {0})):
            return
        elif action == "pause":
            send(victim := self.random.choice(victims), signal.SIGSTOP)
            time.sleep(self.random.uniform(0.1, 3))
            send(victim, signal.SIGCONT)
        elif action == "kill" and target in self.started:
            self.kill_part(self.random.choice(victims))
        else:
            send(self.random.choice(victims), SIGNALS[action])
        self.faults.append(fault)

    def is_over(self) -> bool:
        return (self.folder / "run/jobs/exit").exists()

    def keep_a_job(self) -> None:
        """As Slurm's queue would."""
        if not self.alive("job") and not self.is_over():
            require(len(self.started["job"]) < 12, "its jobs keep ending")
            self.start("job", self.words)

    def run(self) -> None:
        for _ in range(self.random.randint(1, 3)):
            self.start("job", self.words)
        faults = self.random.choices(LOSSES, k=2) + self.random.choices(OTHERS, k=6)
        deadline = time.monotonic() + PATIENCE
        while not self.master() and not self.is_over():
            require(time.monotonic() < deadline, "it never started")
            time.sleep(0.01)
        for fault in self.random.sample(faults, len(faults)):
            time.sleep(self.random.uniform(0, 0.6))
            self.keep_a_job()
            if not self.is_over():
                self.disturb(fault)
        while self.processes() or not self.is_over():
            require(time.monotonic() < deadline, "it hangs")
            if self.finished_unnoticed():
                break
            self.keep_a_job()
            time.sleep(0.1)
        if "kill job" in self.faults and not self.is_over():
            # It may have been killed before it wrote the record, which `report` then builds.
            subprocess.run([GRUPPETTO, "report", "run"], cwd=self.folder, capture_output=True)
        self.check()

    def finished_unnoticed(self) -> bool:
        """A job that is killed after its master's end leaves no exit code."""
        ended_well = any(job.poll() == 0 for job in self.started["job"])
        return ended_well and not self.processes()
