"""What the benchmark scripts share: where the programs are, and how to read a run."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

BIN = Path(os.environ.get("GRUPPETTO_BUILD", Path(__file__).parents[1] / "build")).resolve() / "bin"
GRUPPETTO = str(BIN / "gruppetto")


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
