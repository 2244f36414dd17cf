"""Ticks from instrumented functions and from threads, through tests/programs/reporters.cpp."""

import re

import pytest

from harness import BUILD, needs

# Clang takes no list of exclusions, and counts the function that OpenMP runs in each thread.
WITH_GCC = (
    'C_COMPILER_ID "GNU"' in next(BUILD.glob("CMakeFiles/*/CMakeCCompiler.cmake")).read_text()
)


def final_counts(farm):
    return {row["task"]: row["done"] for row in farm.table("progress") if row["task"]}


def test_each_call_is_a_tick_in_any_openmp_thread_unless_left_out(farm):
    farm.call("reporters", "steps", 2, 1_000_000)
    counts = final_counts(farm)
    assert counts[1] == 1_000_001 if WITH_GCC else 1_000_000 < counts[1] < 1_000_010


def test_no_tick_is_lost_when_a_thousand_threads_come_and_go(farm):
    farm.call("reporters", "threads", 1, 1_000_000)
    assert final_counts(farm) == {1: 1_000_000}


def test_any_thread_may_report_progress(farm):
    farm.call("reporters", "progress", 1, 21)
    assert (21, 42) in {(row["done"], row["total"]) for row in farm.table("progress")}


def test_openmp_starts_a_thread_for_each_of_the_tasks_cpus(farm):
    env = {"GRUPPETTO_OPTIONS": "--cpus-per-task 1", "OMP_NUM_THREADS": "3"}
    assert farm.call("reporters", "team", 1, 1, env=env).out == "1\n"


@needs("gfortran")
def test_fortran_ticks_from_openmp_threads(farm):
    farm.call("fortran_kernels", "threads")
    assert final_counts(farm) == {1: 3_000_000}


@pytest.mark.alone
def test_a_slow_worker_is_found_from_unchanged_code(farm):
    flags = "-n 6 --idempotent --policy iqr --inject slow:3:10"
    farm.call("reporters", "naps", 11, 100, env={"GRUPPETTO_OPTIONS": flags})
    report = farm.report()
    assert report["flagged_workers"] == [3] and report["copies_won"] == 1
    assert {worker["measure"] for worker in farm.table("workers")} == {"points"}


def test_heat_finds_a_quarter_of_the_edges_temperature(farm):
    out = farm.call("heat", env={"GRUPPETTO_OPTIONS": "--out run"}).out
    pairs = [tuple(map(float, pair)) for pair in re.findall(r"edge (\S+), middle (\S+)", out)]
    assert len(pairs) == 4
    assert all(middle == pytest.approx(edge / 4, rel=1e-3) for edge, middle in pairs)
    assert any(row["measure"] == "points" for row in farm.table("progress"))
