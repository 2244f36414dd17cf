#!/usr/bin/env python3
"""What -finstrument-functions costs the examples.

Builds each one plain, with all its functions instrumented, and with the tiny ones left out, against
the installed package. Runs the three in turns on one worker, and compares their tasks' CPU time.
"""

import argparse
import os
import shutil
import statistics
import subprocess
from pathlib import Path

import h5py
from farm_runs import BIN

EXAMPLES = Path(__file__).resolve().parents[1] / "apps/examples"
# Sources, arguments, and the functions that take less than a microsecond.
CASES = {
    "nbody": ("nbody.cpp", "4 128 1000", "distance drift"),
    "mandelbrot": ("mandelbrot.cpp", "256 5000 /dev/null", ""),
    "pricing": ("pricing.cpp", "4 2000000", ""),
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
        subprocess.run(["cmake", *words.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def cpu_seconds_per_task(folder: Path, target: str, arguments: str) -> list[float]:
    env = {**os.environ, "GRUPPETTO_OPTIONS": "-n 1 --policy none --out run --overwrite"}
    words = [f"build/{target}", *arguments.split()]
    subprocess.run(words, cwd=folder, env=env, check=True, capture_output=True)
    with h5py.File(folder / "run/run.h5") as record:
        return [float(seconds) for seconds in record["attempts"]["cpu_seconds"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="*", default=list(CASES))
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--folder", type=Path, default=BIN.parent / "instrumentation")
    options = parser.parse_args()
    folder = options.folder.resolve()
    folder.mkdir(exist_ok=True)
    build(folder)
    for name in options.examples if options.repeats else []:
        _, arguments, tiny = CASES[name]
        times: dict[str, list[float]] = {way: [] for way in (WAYS if tiny else WAYS[:2])}
        for _ in range(options.repeats):
            for way, seconds in times.items():
                seconds.append(sum(cpu_seconds_per_task(folder, f"{name}-{way}", arguments)))
        plain = times.pop("plain")
        print(f"{name}: {min(plain):.3f} s plain")
        for way, seconds in times.items():
            pairs = [one / other - 1 for one, other in zip(seconds, plain)]
            low, median, high = statistics.quantiles(pairs, n=4)
            print(
                f"  {way:8} best run {min(seconds) / min(plain) - 1:+.1%}, "
                f"median {median:+.1%} (quartiles {low:+.1%}, {high:+.1%})"
            )


if __name__ == "__main__":
    main()
