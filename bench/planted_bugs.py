#!/usr/bin/python3
"""Shows that the seeded fault simulation catches bugs.

Builds the simulation from a scratch copy of the sources and checks that it passes. Then it plants
each bug below in that copy, one at a time, and prints the first seed that exposes it. The exit
status is 1 if a bug goes unnoticed. Needs the packages that scripts/test.sh installs.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CMAKE_FLAGS = [
    "-DGRUPPETTO_BUILD_TESTS=ON",
    "-DCMAKE_UNITY_BUILD=ON",
    "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -w",
    "--log-level=WARNING",
]


@dataclass(frozen=True)
class Bug:
    name: str
    file: str  # in framework/core
    sound: str
    planted: str


BUGS = [
    Bug("the loser of a race is not cancelled", "outcomes.cpp", "win(attempt);", ""),
    Bug(
        "a lost worker's tasks are not queued again",
        "outcomes.cpp",
        "leave_race(attempt)) {\n        state_.backlog.put_back(work);",
        "leave_race(attempt)) {",
    ),
    Bug(
        "a hung task gets no second copy when the first is lost",
        "attempts.cpp",
        "if (may_try_again) work.backups = 0;",
        "",
    ),
    Bug(
        "tasks that are not idempotent are copied",
        "vetting.cpp",
        "if (!state.is_idempotent(attempt.work))",
        "if (false)",
    ),
    Bug(
        "a lease outlasts the master's patience",
        "nodes.cpp",
        "lease_share = 0.8",
        "lease_share = 1.3",
    ),
    Bug(
        "a new session does not wait for the leases of the last",
        "succession.cpp",
        "state_.now < strays_.any_until",
        "false",
    ),
    Bug(
        "tasks start while the last session's are being cancelled",
        "succession.cpp",
        "leftovers_.insert(attempt.id);",
        "",
    ),
    Bug(
        "a node is sent off with its attempts",
        "departures.cpp",
        "is_done = is_done && worker.attempts.empty();",
        "",
    ),
    Bug(
        "a node forgets an attempt at its first answer",
        "ledger.hpp",
        "if (open.count == 0) held_.erase(found);",
        "held_.erase(found);",
    ),
    Bug(
        "a missing worker goes on sharing its node's lease",
        "nodes.cpp",
        "node.own_leases.try_emplace(worker, node.lease);",
        ";",
    ),
    Bug(
        "a worker that was missing forgets what it was told meanwhile",
        "node_core.cpp",
        "return slot.unread.push_back(message);",
        "return;",
    ),
    Bug(
        "a task may take down any number of workers",
        "losses.hpp",
        "return of(work) >= losses_to_fail;",
        "return false;",
    ),
    Bug("a cancelled task that waits still runs", "backlog.hpp", "!is_cancelled(work) && ", ""),
    Bug(
        "a task gets one retry too few",
        "failing_workers.cpp",
        "work.failures <= state_.retries_of(work)",
        "work.failures < state_.retries_of(work)",
    ),
    Bug(
        "a worker keeps quiet about the rest of a failed batch",
        "worker_core.cpp",
        "give_back_rest(end.succeeded + (end.next ? 1 : 0), false);",
        "",
    ),
    Bug(
        "a worker runs attempts that were given to others",
        "worker_core.cpp",
        "void_before_ = std::max(void_before_, lease.void_before);",
        "",
    ),
    Bug("a node is overdrawn", "pools.cpp", "pool.free.take(grant);", ""),
    Bug(
        "a child starts before the last of its parents",
        "../master/jobs/task_graph.cpp",
        "open_parents > 0) continue;",
        "open_parents > 1) continue;",
    ),
]


class Scratch:
    """A copy of the sources, and the simulation built from it."""

    def __init__(self, folder: Path, jobs: int) -> None:
        self.folder = folder
        self.jobs = jobs
        unwanted = shutil.ignore_patterns(".git", "build", "build-*", "gruppetto-runs")
        shutil.copytree(ROOT, folder, ignore=unwanted, dirs_exist_ok=True)
        self.cmake("-B", "build", *CMAKE_FLAGS)

    def cmake(self, *arguments: str) -> None:
        subprocess.run(
            ["cmake", *arguments], cwd=self.folder, stdout=subprocess.DEVNULL, check=True
        )

    def first_breach(self, seeds: int) -> str | None:
        self.cmake("--build", "build", "--parallel", str(self.jobs), "--target", "core_tests")
        run = subprocess.run(
            [self.folder / "build/bin/core_tests", "--gtest_filter=*ForEverySeed:*ForGraphs*"],
            env={**os.environ, "GRUPPETTO_SIM_SEEDS": str(seeds), "GRUPPETTO_SIM_FIRST_SEED": "1"},
            capture_output=True,
            text=True,
        )
        if run.returncode == 0:
            return None
        breach = re.search(r"^seed \d+: .*", run.stdout, re.MULTILINE)
        return breach[0] if breach else f"the simulation ends with status {run.returncode}"

    def first_breach_with(self, bug: Bug, seeds: int) -> str | None:
        source = self.folder / "framework/core" / bug.file
        sound_text = source.read_text()
        if sound_text.count(bug.sound) != 1:
            sys.exit(f"cannot plant '{bug.name}': {bug.file} must hold '{bug.sound}' once")
        source.write_text(sound_text.replace(bug.sound, bug.planted))
        breach = self.first_breach(seeds)
        source.write_text(sound_text)
        return breach


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10_000, help="the most to try for each bug")
    parser.add_argument("--jobs", type=int, default=2, help="compilers to run at once")
    arguments = parser.parse_args()

    missed = 0
    with tempfile.TemporaryDirectory(prefix="gruppetto-planted-") as folder:
        scratch = Scratch(Path(folder), arguments.jobs)
        if breach := scratch.first_breach(arguments.seeds):
            sys.exit(f"the simulation fails with no bug planted: {breach}")
        for bug in BUGS:
            breach = scratch.first_breach_with(bug, arguments.seeds)
            missed += breach is None
            print(f"{bug.name}\n    {breach or 'MISSED'}", flush=True)
    print(f"caught {len(BUGS) - missed} of {len(BUGS)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
