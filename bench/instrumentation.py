#!/usr/bin/python3
"""What -finstrument-functions costs the examples.

Builds each one plain, with all its functions instrumented, and with the tiny ones left out, against
the installed package, and compares their tasks' CPU time. They run at once on one core, so that all
see the same changes in its speed. A second plain run shows the noise that is left.
"""

import argparse
import os
import shutil
import statistics
import subprocess
from pathlib import Path
from subprocess import DEVNULL

import h5py
from farm_runs import BIN

EXAMPLES = Path(__file__).resolve().parents[1] / "apps/examples"
# Sources, arguments, and the functions that take less than a microsecond.
CASES = {
    "nbody": ("nbody.cpp", "4 128 3000", "distance drift"),
    "mandelbrot": ("mandelbrot.cpp", "384 5000 /dev/null", ""),
    "pricing": ("pricing.cpp", "4 4000000", ""),
    "heat": ("heat/plate.c heat/main.c", "", "mean_of_neighbours relax_row"),
    "legacy": ("legacy/shot.f legacy/sweep.f90", "", ""),
}
WAYS = ("plain", "all", "advised")


def build(folder: Path) -> None:
    lines = ["cmake_minimum_required(VERSION 3.22)", "project(overhead C CXX Fortran)"]
    lines.append("find_package(gruppetto REQUIRED)")
    for name, (sources, _, tiny) in CASES.items():
        files = " ".join(str(EXAMPLES / source) for source in sources.split())
        for way in WAYS if tiny else WAYS[:2]:
            target = f"{name}-{way}"
            lines.append(f"add_executable({target} {files})")
            lines.append(f"target_link_libraries({target} gruppetto::fortran)")
            if way != "plain":
                left_out = f"EXCLUDE_FUNCTIONS {tiny}" if way == "advised" else ""
                lines.append(f"gruppetto_instrument({target} {left_out})")
    (folder / "CMakeLists.txt").write_text("\n".join(lines))
    shutil.copy(EXAMPLES / "legacy/shot.nml", folder)
    for words in (
        f"--install {BIN.parent} --prefix prefix",
        f"-B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH={folder}/prefix",
        "--build build --parallel 2",
    ):
        subprocess.run(["cmake", *words.split()], cwd=folder, check=True, stdout=DEVNULL)


def race(folder: Path, name: str) -> dict[str, float]:
    """The CPU seconds of each way's tasks."""
    _, arguments, tiny = CASES[name]
    core = str(max(os.sched_getaffinity(0)))
    runs = {}
    for way in ("again", *(WAYS if tiny else WAYS[:2])):
        program = f"build/{name}-{way.replace('again', 'plain')}"
        env = {**os.environ, "GRUPPETTO_OPTIONS": f"-n 1 --policy none --out {way} --overwrite"}
        words = ["taskset", "-c", core, program, *arguments.split()]
        runs[way] = subprocess.Popen(words, cwd=folder, env=env, stdout=DEVNULL, stderr=DEVNULL)
    seconds = {}
    for way, run in runs.items():
        if run.wait() != 0:
            raise SystemExit(f"{name}-{way} failed")
        with h5py.File(folder / way / "run.h5") as record:
            seconds[way] = float(record["attempts"]["cpu_seconds"].sum())
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="*", default=list(CASES))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--folder", type=Path, default=BIN.parent / "instrumentation")
    options = parser.parse_args()
    folder = options.folder.resolve()
    folder.mkdir(exist_ok=True)
    build(folder)
    for name in options.examples:
        races = [race(folder, name) for _ in range(options.repeats)]
        print(f"{name}: {statistics.median(one['plain'] for one in races):.2f} s plain", flush=True)
        for way in sorted(races[0].keys() - {"plain"}):
            costs = [one[way] / one["plain"] - 1 for one in races]
            spread = f"{min(costs):+.1%} to {max(costs):+.1%}"
            print(f"  {way:8} {statistics.median(costs):+.1%} ({spread})")


if __name__ == "__main__":
    main()
