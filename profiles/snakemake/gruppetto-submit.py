#!/usr/bin/env python3
"""Adds one Snakemake job to the run in GRUPPETTO_RUN, and prints the task's name as its id.

Snakemake remembers ids from one of its starts to the next, so a name is safer than a number: no
other run has it.
"""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from typing import Any, Dict, List

PROPERTIES = "# properties = "
REFUSED = 2


def properties_of(script: str) -> Dict[str, Any]:
    with open(script, encoding="utf-8") as lines:
        for line in lines:
            if line.startswith(PROPERTIES):
                return dict(json.loads(line[len(PROPERTIES) :]))
    sys.exit(f"gruppetto-submit: {script} has no line that starts with '{PROPERTIES}'")


def name_for(step: str, job: Dict[str, Any]) -> str:
    words = "-".join([step, *map(str, job.get("wildcards", {}).values())])
    return (
        re.sub(r"[^\w.-]+", "_", words, flags=re.ASCII).lstrip("-")[:80] + "." + os.urandom(4).hex()
    )


def resource_flags(resources: Dict[str, Any]) -> List[str]:
    """Snakemake writes a text in place of a value that it does not know yet."""
    known = {
        key: value
        for key, value in resources.items()
        if isinstance(value, (int, float)) and value > 0
    }
    flags = []
    if "mem_mb" in known:
        flags.append(f"--mem-per-task={known['mem_mb']}")
    if gpus := known.get("gpu", known.get("nvidia_gpu")):
        flags.append(f"--gpus-per-task={gpus}")
    return flags


def cpus_of_largest_node(run: str) -> int:
    status = subprocess.run(["gruppetto", "status", run, "--json"], stdout=subprocess.PIPE)
    workers = json.loads(status.stdout)["workers"] if status.returncode == 0 else []
    hosts = Counter(each["host"] for each in workers if each["state"] not in ("lost", "left"))
    return max(hosts.values(), default=0)


def main() -> int:
    run = os.environ.get("GRUPPETTO_RUN", "")
    if not os.path.isdir(run):
        sys.exit("gruppetto-submit: set GRUPPETTO_RUN to the folder of a run that has --open")
    # Even where Snakemake is itself a task of that run, its jobs cannot wait for its end.
    os.environ.pop("GRUPPETTO_ADDITIONS", None)
    script = sys.argv[-1]
    job = properties_of(script)
    step = str(job.get("rule") or job.get("groupid") or "job")
    name = name_for(step, job)

    def add(cpus: int) -> "subprocess.CompletedProcess[bytes]":
        flags = [f"--name={name}", f"--step={step}", f"--cpus-per-task={cpus}"]
        flags += resource_flags(job.get("resources", {}))
        words = ["gruppetto", "add", run, *flags, "--", "bash", script]
        return subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)

    threads = max(int(job.get("threads", 1)), 1)
    added = add(threads)
    # To Snakemake, a rule's threads are the most that it can use.
    if added.returncode == REFUSED and 0 < (most := cpus_of_largest_node(run)) < threads:
        added = add(most)
    sys.stderr.buffer.write(added.stderr)
    if added.returncode == 0:
        print(name)
    return added.returncode


if __name__ == "__main__":
    sys.exit(main())
