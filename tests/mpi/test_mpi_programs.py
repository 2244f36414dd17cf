"""Farms inside programs that own MPI. The programs are in tests/programs/embedded."""

import os
import re
import shlex
import signal

import pytest

from harness import BIN, cached, mpirun, needs, parent_of, status_of, wait_until
from test_install import build_project, install_and_move, snippet, with_pkg_config

PAGE = "docs/guides/mpi-programs.md"


def start(farm, ranks, *arguments, flags=""):
    """With `ranks` None, the program is started bare and is MPI's only rank."""
    words = [*(mpirun(ranks) if ranks else []), "phases", *arguments]
    return farm.start(*words, env={"GRUPPETTO_OPTIONS": flags})


def seen(farm, rank):
    return farm.lines(f"rank-{rank}")


def seen_by_all(farm, ranks):
    assert all(seen(farm, rank) == seen(farm, 0) for rank in range(ranks))
    return seen(farm, 0)


def test_many_phases_leave_the_programs_messages_and_its_process_as_they_were(farm):
    job = start(farm, 3, "repeat", flags="--out run/")
    ranks = [int(pid) for pid in farm.until_lines("idle", 3)]

    def only_servers_are_left():
        others = set(farm.processes()) - {job.process.pid, *ranks, *map(parent_of, ranks)}
        return sorted(parent_of(pid) or 0 for pid in others) == sorted(ranks)

    wait_until(only_servers_are_left, "each rank to have one process beside it")
    wait_until(
        lambda: len({status_of(pid)[17] for pid in ranks}) == 1, "the master's threads to end"
    )
    farm.write("leave", "")
    job.wait()
    farm.until_no_process()
    for rank in range(3):
        before, *sums, after, messages = seen(farm, rank)
        assert before == after and "subreaper 0, fatal errors 1" in after
        assert sums == ["1", "5", "14", "30", "55", "91"]
        assert messages == "matched early 0, then {0} {0}/0 {0}/1 {0}/2 {0}/3".format(
            (rank - 1) % 3
        )
    runs = ["run", *(f"run-phase{number}" for number in range(2, 7))]
    assert [len(farm.table("tasks", run)) for run in runs] == [1, 2, 3, 4, 5, 6]
    assert [worker["worker"] for worker in farm.table("workers")] == [1, 2]


def test_two_halves_are_farms_at_once_and_then_each_rank_is_its_own(farm):
    start(farm, 4, "split", flags="--out run").wait()
    assert seen(farm, 0) == ["the other half has 506", "alone 0"]
    assert seen(farm, 1) == ["the other half has 385", "alone 1"]
    assert (seen(farm, 2), seen(farm, 3)) == (["alone 5"], ["alone 14"])
    runs = ["run", "run-phase2", "run-rank1", "run-rank1-phase2", "run-rank2", "run-rank3"]
    assert [farm.report(run)["tasks"] for run in runs] == [10, 0, 11, 1, 2, 3]


def test_every_rank_throws_the_same_error_and_the_next_phase_works(farm):
    start(farm, 3, "errors").wait()
    expected = [
        "invalid_argument: .*nonsense",
        "invalid_argument: Options::init .* give it to the constructor of Runners",
        "invalid_argument: --inject names worker 9, but the workers are 1 to 2",
        "TaskError 2: negative",
        "invalid_argument: --out run already holds a run",
        "(logic|runtime)_error: of my own",
        "invalid_argument: run_on got MPI_COMM_NULL",
        "logic_error: .* before MPI_Init",
        "returned",
    ]
    for rank in range(3):
        lines = seen(farm, rank)
        assert len(lines) == len(expected) and all(map(re.match, expected, lines)), lines
    assert seen(farm, 0)[5] == "logic_error: of my own"
    farm.until_no_process()


@pytest.mark.parametrize(
    "cause, flags, words",
    [
        ("failure", "--fail-fast", "stopping at the first failure: task 3 failed: negative"),
        (
            "workers",
            "--inject kill:1@0 --inject freeze:2@0 --lost-after 1",
            ".*every worker is lost",
        ),
        pytest.param("time", "--walltime 4", "stopping: the .*", marks=pytest.mark.alone),
    ],
)
def test_a_stop_is_thrown_on_all_ranks_and_futures_outlive_it(farm, cause, flags, words):
    start(farm, 3, "stop", cause, flags=f"--out run {flags}").wait()
    stop = seen(farm, 1)[0]
    assert re.fullmatch(f"RunStopped: {words}", stop)
    assert seen(farm, 1) == seen(farm, 2) == [stop, "returned"]
    earlier = [] if cause == "workers" else ["9"]
    assert seen(farm, 0) == [
        *[stop] * 3,
        *earlier,
        stop,
        f"{25 if earlier else 16}, ready 1, cancelled 0",
        f"TaskError {1 + len(earlier)}: the farm ended before it",
        "returned",
    ]
    assert (farm.folder / "run/run.h5").exists()
    farm.until_no_process()


def test_the_hint_resumes_all_phases(farm):
    err = start(farm, 2, "twice", flags="--out run").wait().err
    assert seen(farm, 1) == ["returned", "TaskError 4: negative"]
    (flags,) = shlex.split(re.search("to go on.* GRUPPETTO_OPTIONS=(.*)", err)[1])
    assert flags == "--out run --resume"
    farm.write("mended", "")
    err = start(farm, 2, "twice", flags=flags).wait().err
    assert re.findall(r"skipped (\d+) tasks", err) == ["100", "3"]
    assert seen(farm, 0)[-4:] == ["338350", "returned", "14", "returned"]


@pytest.mark.parametrize("flags, workers", [("-n 3", 3), ("--serial", 1)])
def test_a_program_without_a_launcher_has_its_workers_on_its_only_rank(farm, flags, workers):
    start(farm, None, "twice", flags, flags=f"--out run {flags}").wait()
    assert seen(farm, 0) == ["338350", "returned", "14", "TaskError 4: negative"]
    assert len(farm.table("workers")) == workers
    farm.until_no_process()


@needs("unshare", "ip", root=True)
def test_workers_on_other_hosts_reach_the_master(farm):
    """In a network of its own, where each rank has another host name."""
    network = """ip link add farm0 type veth peer name farm1; ip address add 10.77.0.1/24 dev farm0
        for link in lo farm0 farm1; do ip link set $link up; done; exec "$@" """
    rank = [
        "unshare",
        "--uts",
        "sh",
        "-c",
        "hostname host${PMIX_RANK-$PMI_RANK}; exec phases twice",
    ]
    words = ["unshare", "--net", "sh", "-ec", network, "sh", *mpirun(3), *rank]
    farm.call(*words, env={"GRUPPETTO_OPTIONS": "--out run"})
    assert seen(farm, 0)[:2] == ["338350", "returned"]
    assert {worker["host"] for worker in farm.table("workers")} == {"host1", "host2"}


def test_the_program_keeps_its_thread_its_signals_and_its_children(farm):
    job = start(farm, 3, "aside", flags="--out run")
    farm.until_lines("begun", 2)
    # As a launcher passes a signal on. In a program with a Farm, this one would drain the run.
    for rank in range(3):
        os.killpg(os.getpgid(farm.rank(rank)), signal.SIGUSR1)
    farm.write("gate", "")
    job.wait()
    assert seen_by_all(farm, 3) == ["returned", "caught 1, child alive 1"]
    assert set(farm.lines("begun")) == set("01234567")


def test_a_guest_joins_a_phase_and_a_killed_rank_leaves_no_process(farm):
    job = start(farm, None, "aside", flags="--out run")
    farm.until_lines("begun", 1)
    guest = farm.start("gruppetto", "join", "run", "-n", 1)
    job.until_said("joins, with 1 worker")
    guest.process.terminate()
    guest.wait(None)
    job.process.kill()
    farm.until_no_process()


@pytest.mark.alone
@pytest.mark.parametrize("action", ["copies", "moves"])
def test_a_slow_workers_task_is_copied_or_moved(farm, action):
    flags = "--out run --policy iqr --inject slow:3:10" + " --idempotent" * (action == "copies")
    start(farm, 7, "steps", *["checkpoints"] * (action == "moves"), flags=flags).wait()
    *winners, end = seen(farm, 0)
    assert end == "returned" and len(winners) == 6 and "3" not in winners
    report = farm.report()
    assert report[action] == 1 and report["flagged_workers"] == [3]


def test_c_gets_the_same_status_on_all_ranks(farm):
    farm.call(*mpirun(2), "c_phases")
    expected = [
        "-2 run_on belongs between MPI_Init and MPI_Finalize",
        "0 ok",
        "10 20 30",
        "-1 task 1 failed: .*5",
        "-75 stopping: every worker is lost",
        "42 the phase returned status 42",
        "-2 gruppetto_run_on: .*--nonsense",
        "-2 gruppetto_map cannot be called .* outside gruppetto_run_on",
        "40 after its phase",
    ]
    lines = seen_by_all(farm, 2)
    assert len(lines) == len(expected) and all(map(re.match, expected, lines)), lines
    assert [task["kernel"] for task in farm.table("tasks")] == ["scale"] * 3


@needs("gfortran")
def test_fortran_gives_either_kind_of_communicator(farm):
    farm.call(*mpirun(3), "fortran_phases")
    assert seen_by_all(farm, 3) == ["100 200 300", "42 the phase returned status 42"]


@needs("gfortran")
@pytest.mark.parametrize("ranks, flags", [(2, ""), (1, "-n 2")])
def test_a_fortran_programs_early_files_and_its_flags_stay_as_they_were(farm, ranks, flags):
    job = farm.call(*mpirun(ranks), "fortran_phases", env={"GRUPPETTO_OPTIONS": flags})
    assert [log.read_text() for log in farm.folder.glob("log-*")] == ["header\nstep\n-1\n"] * ranks
    assert "IEEE" not in job.err


@pytest.mark.parametrize(
    "ranks, mode, flags",
    [(2, "traps", ""), (None, "traps-in-farm", "-n 2"), (None, "traps-in-farm", "--serial")],
)
def test_floating_point_traps_hold_in_the_programs_code_alone(farm, ranks, mode, flags):
    start(farm, ranks, mode, flags=flags).wait()
    assert seen(farm, 0) == ["map 2", "future 1", "stream 3 3 3", "own 1"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_farms_program_that_waits_for_all_ranks_is_told_so_when_it_is_stopped(farm, number):
    job = start(farm, None, "collective", flags="-n 2 --out run")
    farm.until_lines("begun", 1)
    job.process.send_signal(number)
    err = job.wait(75).err
    assert "the program was waiting in MPI_Wait" in err and "run_on" in err
    # Open MPI 5 has a line of its own about the collective that it gives up.
    lines = re.sub(r"^NBC_Progress: .*\n+", "", err, flags=re.M).splitlines()
    assert all(line.startswith("gruppetto: ") for line in lines), err
    assert (farm.folder / "run/run.h5").exists()
    farm.until_no_process()


def test_the_error_for_a_farm_after_mpi_init_names_run_on(farm):
    assert "run_on" in farm.call(*mpirun(1), "kernels", "after-mpi-init", code=2).err


@pytest.mark.heavy
@pytest.mark.skipif(not (BIN / "bratu").exists() and "CI" not in os.environ, reason="needs PETSc")
def test_the_petsc_example_finds_the_peak_of_bratus_problem(farm):
    peaks = re.findall(r"peak is (\S+)", farm.call(*mpirun(3), "bratu").out)
    assert float(peaks[0]) == pytest.approx(1 / 8, abs=1e-6)
    assert float(peaks[-1]) == pytest.approx(0.140539, abs=1e-5)
    assert [len(farm.table("tasks", f"bratu-runs/{step}")) for step in range(1, 7)] == [63] * 6


@pytest.mark.heavy
@needs("pkg-config", "gfortran")
def test_the_guides_programs_build_against_the_installed_package(farm):
    for language, name in [("cpp", "phase.cpp"), ("c", "phase.c"), ("fortran", "phase.f90")]:
        farm.write(name, snippet(PAGE, language, "MPI_Finalize"))
    prefix = install_and_move(farm)
    flags = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DMPI_CXX_COMPILER={cached('MPI_CXX_COMPILER')}"]
    build_project(farm, snippet(PAGE, "cmake"), *flags)
    with_pkg_config(farm, prefix, snippet(PAGE, "sh", "pkg-config"))
    for program in ["build/phase", "./phase_c", "./phase_fortran"]:
        assert farm.call(*mpirun(2), program).out.split() == ["14", "14"]
