"""The CPUs, threads, GPUs and memory of kernels: by the run's options, and by TaskOptions."""

import ctypes.util
import os

import pytest

from harness import mpirun

CPUS = ",".join(map(str, sorted(os.sched_getaffinity(0))))
two_cpus = pytest.mark.skipif("," not in CPUS, reason="needs two CPUs")
GPUS = {"CUDA_VISIBLE_DEVICES": "4,7"}


def call(farm, flags, *words, launcher=(), **env):
    env["GRUPPETTO_OPTIONS"] = f"--out run {flags}"
    return farm.call(*launcher, "resources", *words, env=env)


def seen(job):
    """What each task has found, by key. Its options were given as CPUS,GPUS,MEM,PRIORITY."""
    rows = [dict(word.split("=") for word in line.split()) for line in job.out.splitlines()]
    return {key: [row[key] for row in rows] for key in rows[0]}


@pytest.mark.parametrize(
    "library, count",
    [("openblas", "openblas_get_num_threads"), ("blis", "bli_thread_get_num_threads")],
)
def test_the_count_of_threads_reaches_a_blas_that_is_loaded_before_the_farm(farm, library, count):
    file = ctypes.util.find_library(library)
    if not file and "CI" not in os.environ:
        pytest.skip(f"needs {library}")
    site = {"OPENBLAS_NUM_THREADS": "2", "BLIS_NUM_THREADS": "2", "MKL_NUM_THREADS": "2"}
    flags = "-n 3 --cpus-per-task 1"
    tasks = seen(call(farm, flags, "in-turn", 0, 3, 0, BLAS=file, BLAS_COUNT=count, **site))
    assert tasks["blas"] == tasks["openmp"] == tasks["variable"] == ["1", "3", "1"]


@two_cpus
def test_a_blas_that_was_given_fewer_threads_keeps_them(farm):
    serial = {"OPENBLAS_NUM_THREADS": "1"}
    tasks = farm.tasks("printenv OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS")
    assert farm.run("-n", 1, "--cpus-per-task", 2, tasks, env=serial).out.split() == ["2", "1", "2"]


@pytest.mark.parametrize("line, threads", [("", "1"), ("#: cpus=2", "2")])
def test_a_command_has_the_variables_of_each_blas(farm, line, threads):
    names = ["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"]
    tasks = farm.tasks(f"printenv {' '.join(names)} {line}")
    job = farm.run("-n", 2, "--cpus-per-task", 1, tasks, env=dict.fromkeys(names, "64"))
    assert job.out.split() == [threads] * 3


@two_cpus
@pytest.mark.parametrize("launcher", [[], mpirun(3, "--bind-to", "none")], ids=["bare", "mpirun"])
def test_cpus_hold_for_one_attempt_and_need_no_new_runner(farm, launcher):
    flags = "" if launcher else "-n 2"
    env = {"OMP_NUM_THREADS": "5", "INIT": "pool"}
    tasks = seen(call(farm, flags, "in-turn", 0, 1, 2, 0, launcher=launcher, **env))
    assert tasks["openmp"] == ["5", "1", "2", "5"] and tasks["variable"] == ["-", "1", "2", "-"]
    assert [cpus.count(",") + 1 for cpus in tasks["cpus"][1:3]] == [1, 2]
    assert tasks["cpus"][0] == tasks["cpus"][3] == CPUS
    assert len(farm.lines("inits")) <= 2
    assert [attempt["cpus"] for attempt in farm.table("attempts")] == [1, 1, 2, 1]


@two_cpus
def test_a_task_with_options_keeps_off_the_share_of_one_without(farm):
    flags = "-n 2 --cpus-per-task 1 --gpus-per-task 1"
    tasks = seen(call(farm, flags, "at-once", 0, "1,0.5", INIT="pool", **GPUS))
    assert sorted(tasks["gpus"]) == ["4", "7"] and tasks["gpus_at_init"] == tasks["gpus"]
    assert len(set(tasks["cpus"])) == 2 and all(cpus.isdigit() for cpus in tasks["cpus"])


@two_cpus
def test_a_wide_task_is_not_held_to_its_workers_share(farm):
    wide, plain = seen(call(farm, "-n 2 --cpus-per-task 1", "in-turn", 2, 0))["cpus"]
    assert wide.count(",") == 1 and plain.isdigit()


def test_other_gpus_take_a_fresh_runner_and_the_same_do_not(farm):
    tasks = seen(call(farm, "-n 1", "in-turn", 0, "0,1", "0,0.5", "0,2", 0, **GPUS))
    assert tasks["gpus"] == tasks["gpus_at_init"] == ["4,7", "4", "4", "4,7", "4,7"]
    before, first, again, both, _ = tasks["runner"]
    assert first == again and len({before, first, both}) == 3


def test_halves_share_a_gpu(farm):
    tasks = seen(call(farm, "-n 3", "at-once", "0,0.5", "0,1", "0,0.5", **GPUS))
    assert tasks["gpus"] == ["4", "7", "4"]


def test_the_start_of_a_fresh_runner_is_no_part_of_the_tasks_time(farm):
    job = call(farm, "-n 2 --timeout 0.9", "in-turn", "0,1", INIT="slow", **GPUS)
    assert seen(job)["gpus"] == ["4"] and farm.lines("inits").count("4") == 1


def test_a_task_over_its_memory_fails_alone_and_the_limit_ends_with_its_call(farm):
    first, second, large, last, unlimited = call(farm, "-n 1", "memory").out.splitlines()
    assert (first, second, last, unlimited) == ("ok", "ok", "ok", "200")
    assert large.startswith("it ran out of memory: its limit is 100 MiB, and it had reached ")


@pytest.mark.sanitized
@pytest.mark.parametrize("cpus", [0, 1], ids=["alone", "with-a-shape"])
def test_higher_priorities_go_first(farm, cpus):
    call(farm, "-n 1", "priorities", cpus)
    assert farm.lines("log") == ["first", "high", "high-too", "plain", "low"]


def test_tiny_tasks_go_in_batches_beside_with_and_after_options(farm):
    assert call(farm, "-n 3", "tiny").out.split() == [str(100_000 * 100_001)] * 4
    attempts = farm.table("attempts")
    assert len(attempts) < 10_000 and {attempt["cpus"] for attempt in attempts} == {1, 2, 3}


def test_bad_options_throw_and_leave_the_farm_usable(farm):
    options = [-1, "0,-1", "0,nan", "0,1.5", "0,0,-1", 3, "0,3", "0,0,1e15", 2]
    *errors, last = call(farm, "-n 2", "in-turn", *options, **GPUS).out.splitlines()
    starts = ["::cpus is -1", "::gpus is -1", "::gpus is nan", "::gpus is 1.5", "::mem is -1"]
    starts += [": no node can hold the task: it needs 3 CPUs; the only node offers 2 CPUs"]
    starts += [": no node can hold the task: it needs 1 CPU and 3 GPUs"]
    starts += [": no node can hold the task: it needs 1 CPU, and 909"]
    assert len(errors) == len(starts)
    assert all(error.startswith("TaskOptions" + start) for error, start in zip(errors, starts))
    assert last.startswith("openmp=2") and farm.report()["tasks"] == 1


def test_a_serial_run_checks_the_values_and_ignores_the_shape(farm):
    wrong, wide, plain = call(farm, "--serial", "in-turn", -1, "512,8", 0).out.splitlines()
    assert wrong.startswith("TaskOptions::cpus is -1") and wide == plain
