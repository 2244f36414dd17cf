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
