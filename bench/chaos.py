#!/usr/bin/python3
"""Sends real signals to real runs at seeded moments, and sees each through until it is finished.
In a third of them, nodes join and leave, and masters follow each other. In another third, tasks
are added, cancelled and redone meanwhile.

Fails on a hang, a lost or doubled result or request, an overlap of two attempts that was not
allowed, a task that a pause made start again, or a process, shared-memory segment or folder left
behind. Only processes that it started are signalled.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from chaos_campaign import CampaignTrial
from chaos_steering import SteeredTrial
from chaos_trial import Broken, Trial

KINDS: list[Callable[[int, Path], Trial]] = [CampaignTrial, SteeredTrial, Trial]


def run_trial(seed: int) -> tuple[bool, list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        trial = KINDS[seed % len(KINDS)](seed, Path(scratch))
        try:
            trial.run()
            return True, trial.faults
        except Broken as broken:
            log = Path(scratch, "err").read_text()
            print(f"seed {seed} {trial.faults}: {broken}\n{log}", flush=True)
            return False, trial.faults
        finally:
            trial.kill_all()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--at-once", type=int, default=4)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
    with ThreadPoolExecutor(arguments.at_once) as pool:
        results = list(pool.map(run_trial, seeds))
    print("faults:", dict(Counter(fault for _, faults in results for fault in faults)))
    passed = sum(good for good, _ in results)
    print(f"{passed} passed, {len(results) - passed} failed")
    return 0 if passed == len(results) else 1


if __name__ == "__main__":
    sys.exit(main())
