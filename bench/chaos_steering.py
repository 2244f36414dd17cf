"""One trial of chaos.py: a run is steered while it is struck, by commands that are struck too."""

import random
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

import h5py

from chaos_trial import FAULTS, PATIENCE, Broken, Trial, require
from farm_runs import GRUPPETTO


class SteeredTrial(Trial):
    finished = (0, 1)  # a cancelled task makes it 1

    def __init__(self, seed: int, folder: Path) -> None:
        super().__init__(seed, folder, may_be_kernels=False)
        self.helm = random.Random(-seed)
        self.promised: dict[str, str] = {}  # each command's status in the end
        self.unconfirmed: set[str] = set()  # whose `add` was killed
        self.redone: set[str] = set()
        self.trouble = ""

    def ask(self, verb: str, *words: str) -> None:
        call = [GRUPPETTO, verb, "run", *words]
        done = subprocess.run(call, cwd=self.folder, capture_output=True, timeout=PATIENCE)
        require(done.returncode == 0, f"{call} gave {done.returncode}: {done.stderr!r}")
        self.faults.append(verb)

    def add(self, command: str, *flags: str, status: str = "succeeded") -> None:
        self.ask("add", *flags, "--", command)
        self.promised[command] = status

    def steer_once(self, turn: int) -> None:
        choice = self.helm.choice(["add", "add", "killed add", "task adds", "cancel", "redo"])
        if choice == "add":
            self.add(f"sleep 0.1; : {turn}")
        elif choice == "killed add":
            self.unconfirmed.add(command := f": killed {turn}")
            words = [GRUPPETTO, "add", "run", "--", command]
            with subprocess.Popen(words, cwd=self.folder, stdout=subprocess.DEVNULL) as adder:
                time.sleep(self.helm.uniform(0.01, 0.06))
                adder.kill()
        elif choice == "task adds":
            self.add(f"{GRUPPETTO} add $GRUPPETTO_RUN -- ': child {turn}'; sleep 0.2")
            self.promised[f": child {turn}"] = "succeeded"
        elif choice == "cancel":
            self.add(f"sleep 1000; : {turn}", f"--name=runaway{turn}", status="cancelled")
            self.add(f": after runaway {turn}", f"--after=runaway{turn}", status="skipped")
            time.sleep(self.helm.uniform(0, 0.3))
            self.ask("cancel", f"runaway{turn}")
        else:
            guard = f"exec 8> lock.redone{turn}; flock -n 8 || touch overlap; "
            parent = f"{guard}sleep 0.2; date +%N > {{out}}/f"
            child = f"cp {{in}}/f {{out}}; : {turn}"
            self.add(parent, f"--name=parent{turn}", "--idempotent=no")
            self.add(child, f"--name=child{turn}", f"--after=parent{turn}")
            self.redone |= {parent, child}
            time.sleep(self.helm.uniform(0, 0.5))
            self.ask("redo", f"parent{turn}")

    def steer(self) -> None:
        status = [GRUPPETTO, "status", "run", str(self.count)]
        try:
            while subprocess.run(status, cwd=self.folder, capture_output=True).returncode != 0:
                time.sleep(0.05)
            for turn in range(10):
                self.steer_once(turn)
                time.sleep(self.helm.uniform(0, 0.3))
        except (Broken, subprocess.TimeoutExpired) as broken:
            self.trouble = str(broken)

    def run(self) -> None:
        steering = threading.Thread(target=self.steer, daemon=True)
        steering.start()
        for most_faults in (3, 2):
            self.session(self.random.choices(FAULTS, k=self.random.randint(1, most_faults)))
        self.session([])
        steering.join()
        require(not self.trouble, self.trouble)
        self.session([])
        self.check()

    def check_results(self, wins: "Counter[int]") -> None:
        with h5py.File(self.folder / "run/run.h5") as record:
            added = record["tasks"][self.count :]
        rows = [
            (int(row["task"]), row["command"].decode(), row["status"].decode()) for row in added
        ]
        commands = Counter(command for _, command, _ in rows)
        require(max(commands.values()) == 1, "a request has taken effect twice")
        require(set(self.promised) <= set(commands), "a request is lost")
        require(set(commands) <= {*self.promised, *self.unconfirmed}, "a task came from nowhere")
        for task, command, status in rows:
            require(status == self.promised.get(command, "succeeded"), f"{command} is {status}")
            most = 2 if command in self.redone else int(status == "succeeded")
            require(wins.pop(task, 0) <= most, f"{command} has too many results")
        for parent in (self.folder / "run/results").glob("parent*/f"):
            child = Path(str(parent).replace("/parent", "/child"))
            require(child.read_text() == parent.read_text(), "a result is from an outdated parent")
        super().check_results(wins)
