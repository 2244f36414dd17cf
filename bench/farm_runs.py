"""What the benchmark scripts share: where the programs are, and how to start and read a run."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

BIN = Path(os.environ.get("GRUPPETTO_BUILD", Path(__file__).parents[1] / "build")).resolve() / "bin"
GRUPPETTO = str(BIN / "gruppetto")


def start(*words: object, workers: int = 2, flags: str = "--overwrite") -> "subprocess.Popen[str]":
    env = {**os.environ, "GRUPPETTO_OPTIONS": f"-n {workers} --out run {flags}"}
    with open("log", "w") as log:
        return subprocess.Popen(
            list(map(str, words)), env=env, stdout=subprocess.PIPE, stderr=log, text=True
        )


def finish(process: "subprocess.Popen[str]") -> str:
    out = process.communicate()[0]
    if process.returncode != 0:
        sys.exit(f"{process.args!r} failed:\n{Path('log').read_text()}")
    return out


def mpirun(ranks: int, can_spawn: bool = False) -> list[str]:
    """On this host. Open MPI reaches spawned processes only through TCP."""
    flags = "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader"
    if can_spawn:
        flags += ",tcp --mca btl_tcp_if_include lo"
    return ["mpirun", *flags.split(), "-n", str(ranks)]


def on_sandbox(hosts: int) -> list[object]:
    """The words that put a command in a job on hosts in namespaces, or none if that cannot be."""
    if os.geteuid() != 0 or not shutil.which("slurmctld"):
        return []
    sandbox = Path(__file__).resolve().parents[1] / "slurm/sandbox.sh"
    return [sandbox, "run", hosts, "salloc", f"-N{hosts}", "--exclusive"]


def report(run: Path) -> Any:
    words = [GRUPPETTO, "report", str(run), "--json"]
    return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)


def sleeping_command(steps: int, seconds: float) -> str:
    """Sleeps in steps and reports each. It starts no process, so many fit on few cores."""
    return (
        f"exec 9<> <(:); for ((i = 1; i <= {steps}; ++i)); do read -t {seconds} -u 9; "
        f"echo $i/{steps} >> $GRUPPETTO_PROGRESS; done"
    )


def ranks_of(supervisor: int) -> dict[int, Path]:
    """The grandchildren of a bare start, by rank."""
    stats = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            stats[int(entry.name)] = int((entry / "stat").read_text().rsplit(") ", 1)[1].split()[1])
        except OSError:
            continue
    ranks = {}
    for pid in (pid for pid, parent in stats.items() if stats.get(parent) == supervisor):
        folder = Path(f"/proc/{pid}")
        ranks[
            int((folder / "environ").read_bytes().split(b"\0PMIX_RANK=")[1].split(b"\0")[0])
        ] = folder
    return ranks


def writer_of(journal: Path) -> int:
    for descriptor in Path("/proc").glob("[0-9]*/fd/*"):
        with suppress(OSError):
            if descriptor.readlink() == journal.resolve():
                return int(descriptor.parts[2])
    sys.exit(f"no process has {journal} open")


def stat_of(pid: int) -> list[str]:
    """The fields of /proc/PID/stat from the third on; none once the process is gone."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1].split()
    return []


def parent_of(pid: int) -> int:
    fields = stat_of(pid)
    return int(fields[1]) if fields else 0


def has_ended(pid: int) -> bool:
    """A zombie keeps its files and locks for as long as another of its threads lives."""
    if not (fields := stat_of(pid)):
        return True
    state, threads = fields[0], int(fields[17])
    return state in "XZ" and threads <= 1
