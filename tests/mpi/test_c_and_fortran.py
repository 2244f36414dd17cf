"""The C header and the Fortran module, through the examples and tests/programs/*_kernels."""

import math
import shutil
import signal

import pytest

from harness import SOURCE, mpirun, needs, wait_until

fortran = needs("gfortran")
both = pytest.mark.parametrize(
    "program",
    [
        pytest.param("c_kernels", marks=pytest.mark.sanitized),
        pytest.param("fortran_kernels", marks=fortran),
    ],
)


@pytest.mark.parametrize("launcher", [[], mpirun(3)], ids=["bare", "mpirun"])
@pytest.mark.parametrize("program", ["hello_c", pytest.param("hello_fortran", marks=fortran)])
def test_hello_counts_the_same_primes_as_in_cpp(farm, program, launcher):
    job = farm.call(*launcher, program, env={"GRUPPETTO_OPTIONS": "--out run"})
    assert job.out.split() == ["168", "9592", "78498"]
    assert [task["kernel"] for task in farm.table("tasks")] == ["count_primes"] * 3
    assert not farm.processes()


@pytest.mark.sanitized
def test_c_gets_results_in_order_with_shared_data_init_and_its_arguments(farm):
    out = farm.call("c_kernels", "scaled", "a b", "", ":").out
    assert out.splitlines() == ["50000 right"] * 2 + ["[a b]", "[]", "[:]"]


def test_an_init_hook_that_fails_fails_the_tasks(farm):
    out = farm.call("c_kernels", "counting", env={"INIT_FAILS": "1"})
    assert "the init hook returned status 9" in out.err and farm.report()["failed"] == 1


@pytest.mark.sanitized
def test_c_failures_are_statuses_and_a_resume_repeats_only_those(farm):
    expected = ["-1 task 2 failed: the kernel returned status 7"]
    expected += ["0 10", "7 -9", "-1 -9", "-1 -9", "-2 -9", "0 60"]
    for flags in ["-n 1", "-n 1 --resume"]:
        job = farm.call("c_kernels", "failures", env={"GRUPPETTO_OPTIONS": flags})
        assert job.out.splitlines() == expected
    assert sorted(farm.lines("log")) == list("1223344556")


@pytest.mark.sanitized
def test_c_misuse_is_a_status_with_words(farm):
    assert farm.call("c_kernels", "before-start").out.splitlines() == [
        "-2 gruppetto_register: another kernel is called 'scale'",
        "-2 gruppetto_register: it needs a name and a kernel",
        "-2 gruppetto_map cannot be called before gruppetto_start",
        "-2 gruppetto_start: --retries takes a whole number from 0 to 1000000, not 'many'",
        "-2 gruppetto_checkpoint: a state has from 1 byte to 1 GiB",
        "0 fine",
    ]
    causes = ["-2 gruppetto_register cannot be called after gruppetto_start"]
    causes += ["-2 gruppetto_start cannot", "kernel is unknown", "`inputs` is NULL", "too large"]
    causes += ["no array holds", "0 fine", "0 fine", "after gruppetto_finish"]
    lines = farm.call("c_kernels", "misuse").out.splitlines()
    assert len(lines) == len(causes) and all(map(str.__contains__, lines, causes)), lines


@both
def test_a_drained_task_goes_on_from_its_checkpoint(farm, program):
    job = farm.start(program, "counting", env={"GRUPPETTO_OPTIONS": "-n 1"})
    wait_until(lambda: farm.names("run/checkpoints"), "a checkpoint")
    job.process.send_signal(signal.SIGUSR1)
    job.wait(75)
    out = farm.call(program, "counting", env={"GRUPPETTO_OPTIONS": "-n 1 --resume"}).out
    assert out == "11\n" and farm.lines("log") == list("12345")
    assert farm.lines("run/results/1/seed") == ["1"]


@fortran
def test_fortran_passes_columns_sections_derived_types_and_strings(farm):
    out = farm.call("fortran_kernels", "shapes").out
    assert out.splitlines() == ["0 0 6 6 0 0 24 18", "iron 30", "lead 70"]


@fortran
def test_fortran_stop_costs_one_attempt_and_prints_belong_to_their_task(farm):
    job = farm.call("fortran_kernels", "failures", env={"GRUPPETTO_OPTIONS": "-n 1 --retries 1"})
    expected = ["task 1", "task 5", "-1 task 2 failed: the kernel returned status 7"]
    assert job.out.splitlines() == expected + ["0 10", "7 -9", "-1 -9", "-1 -9", "0 50"]
    assert sorted(farm.lines("log")) == list("12233445")
    assert "no convergence" in farm.call("gruppetto", "output", "--stderr", "run", 4, code=1).out
    assert farm.output(5) == "task 5\n" and farm.report()["workers_lost"] == 0


@fortran
def test_fortran_stops_on_an_error_that_nobody_asks_for(farm):
    job = farm.call("fortran_kernels", "unchecked", code=1)
    assert "gruppetto: task 2 failed: the kernel" in job.err and "went on" not in job.out
    job = farm.call("fortran_kernels", "misuse", env={"GRUPPETTO_OPTIONS": "--overwrite"}, code=2)
    assert job.out.splitlines() == [
        "-2 gruppetto_map: inputs and results must be arrays of known size",
        "-2 gruppetto_map: the last dimension of statuses is 5, but that of inputs is 2",
    ]
    assert "the last dimension of results is 5, but that of inputs is 2" in job.err


@fortran
def test_a_legacy_routine_gets_its_common_block_from_a_namelist(farm):
    shutil.copy(SOURCE / "apps/examples/legacy/shot.nml", farm.folder)
    job = farm.call("legacy", env={"GRUPPETTO_OPTIONS": "-n 2 --out run"})
    assert job.out.splitlines()[-2:] == ["failed: 1", "best angle: 40.0"]
    assert "THE ANGLE MUST BE POSITIVE" in job.err
    assert any(row["measure"] == "points" for row in farm.table("progress"))

    farm.write("shot.nml", "&input grav = 10, drag = 0, speed = 20, dt = 1e-5 /\n")
    farm.call("legacy", env={"GRUPPETTO_OPTIONS": "-n 2 --out run --overwrite"})
    rows = [line.split() for line in farm.output().splitlines()]
    in_vacuum = [40 * math.sin(math.radians(2 * angle)) for angle in range(5, 90, 5)]
    assert [float(row[3]) for row in rows] == pytest.approx(in_vacuum, abs=0.01)
