"""A start works or says why, whatever the limits and whatever threads there are."""

import os
import shutil
import signal
import uuid

import pytest

from harness import AGENT_EACH, BIN, OPEN_MPI_4, mpirun, needs, wait_until

RUN = "exec gruppetto run --out run"
open_mpi_4 = pytest.mark.skipif(not OPEN_MPI_4, reason="the limit is that of Open MPI 4")


def test_a_low_soft_limit_of_descriptors_is_raised_but_not_for_tasks(farm):
    job = farm.call("bash", "-c", f"ulimit -Sn 48; {RUN} -n 12 'ulimit -S' ::: -n")
    assert job.out == "48\n" and "on 12 workers" in job.err


def test_a_hard_limit_of_descriptors_that_cannot_do_is_named(farm):
    err = farm.call("bash", "-c", f"ulimit -n 48; {RUN} -n 30 echo ::: 1", code=2).err
    assert "cannot start 30 workers" in err and "`ulimit -n` allows 48" in err


@open_mpi_4
def test_an_mpirun_that_runs_out_of_descriptors_is_not_waited_for(farm):
    held = "for _ in {1..16}; do exec {file}< /dev/null; done"
    script = f"ulimit -n 64; {held}; {RUN} -n 8 echo ::: 1"
    err = farm.call("bash", "-c", script, env=AGENT_EACH, code=70).err
    assert "cannot start" in err and "`ulimit -n` allows 64" in err
    assert not farm.processes()


@open_mpi_4
def test_ranks_that_fail_in_mpi_init_are_not_waited_for(farm):
    err = farm.call("bash", "-c", f"ulimit -f 100; {RUN} -n 3 echo ::: 1", code=70).err
    assert "`ulimit -f` allows 100 KiB" in err and not farm.processes()


def test_more_workers_than_any_host_holds_are_refused(farm):
    err = farm.run("-n", 1_000_000, "echo", ":::", 1, code=2).err
    assert "cannot start 1000000 workers on this host" in err


def run_with_few_processes(farm, limit, workers, taken=0):
    """Root has no such limit, so a user of its own runs it, beside `taken` other processes."""
    user = 50_000 + uuid.uuid4().int % 10_000
    shutil.copy(BIN / "gruppetto", farm.folder)
    farm.folder.chmod(0o777)
    private = 'mount --bind . /mnt && cd /mnt && ulimit -u $1 && shift && exec "$@"'
    run = f"./gruppetto run -n {workers} --lost-after 2 echo ::: 1"
    others = f"for ((n = 0; n < {taken}; ++n)); do sleep 600 & done"
    script = f"{others}; {run}; code=$?; kill $(jobs -p) 2> /dev/null; wait; exit $code"
    words = ["setpriv", f"--reuid={user}", "bash", "-c", script if taken else f"exec {run}"]
    job = farm.call("unshare", "-m", "bash", "-c", private, "-", limit, *words, code=None)
    assert "`ulimit -u`" in job.err and not farm.processes()
    return job


@open_mpi_4
@needs("setpriv", "unshare", root=True)
@pytest.mark.parametrize("limit, taken", [(2, 0), (18, 0), (26, 0), (40, 21)])
def test_too_few_processes_are_named(farm, limit, taken):
    assert run_with_few_processes(farm, limit, 5, taken).code in (2, 70)


@open_mpi_4
@needs("setpriv", "unshare", root=True)
def test_an_agent_with_no_room_for_its_keepers_says_so(farm):
    job = run_with_few_processes(farm, 100, 60, taken=40)
    assert job.code == 70 and "cannot start a keeper" in job.err


def test_a_rank_that_dies_before_mpi_has_started_ends_the_start(farm):
    job = farm.call("doomed_rank", 1, env={"GRUPPETTO_OPTIONS": "-n 2"}, code=70)
    assert "cannot start" in job.err and not farm.processes()


def test_a_rank_that_mpirun_could_not_answer_ends_the_start(farm):
    complaint = "[node:1] PMIX ERROR: OUT-OF-RESOURCE in file pmix_server.c at line 4475"
    job = farm.call("doomed_rank", 1, complaint, env={"GRUPPETTO_OPTIONS": "-n 2"}, code=70)
    assert "cannot start: mpirun ran out of a resource" in job.err and not farm.processes()


@needs("unshare", root=True)
@pytest.mark.parametrize(
    "setup",
    [
        "export TMPDIR=/proc/missing",
        "export TMPDIR=/mnt; mount -t tmpfs -o size=4m small /mnt",
        "export TMPDIR=/mnt; mount -t tmpfs -o ro read-only /mnt",
        "export TMPDIR=/mnt; mount -t tmpfs -o nr_inodes=8 few-inodes /mnt",
        "export TMPDIR=$PWD$(printf '/%0200d' {1..19}); mkdir -p $TMPDIR",
        "export TMPDIR=/tmp; mount -t tmpfs -o size=1m small /dev/shm",
    ],
    ids=["missing", "small", "read-only", "few-inodes", "long", "small-shm"],
)
def test_a_run_starts_whatever_tmpdir_is_and_tasks_still_see_it(farm, setup):
    script = f"{setup}; echo $TMPDIR; {RUN} -n 2 printenv ::: TMPDIR"
    given, seen = farm.call("unshare", "-m", "bash", "-ec", script).out.splitlines()
    assert seen == given


def test_openmp_works_in_kernels_after_it_was_used_before_the_farm(farm):
    assert farm.call("early_threads", "openmp").out == "3 2\n"


def test_a_thread_from_before_the_farm_is_warned_of_and_harms_nothing(farm):
    job = farm.call("early_threads", "unneeded")
    assert job.out == "3 2\n" and "without the 1 thread that started before Farm" in job.err


def test_a_kernel_that_waits_for_such_a_thread_fails_with_the_reason(farm):
    job = farm.call("early_threads", "needed", env={"GRUPPETTO_OPTIONS": "-n 1"}, code=1)
    assert "the kernel would wait for ever" in job.err


def test_such_a_thread_does_not_take_the_supervisors_signals(farm):
    job = farm.start("early_threads", "stopped", env={"GRUPPETTO_OPTIONS": "-n 1"})
    wait_until((farm.folder / "waiting").exists)
    os.kill(job.process.pid, signal.SIGTERM)
    assert "stopping on a signal" in job.wait(75).err


@open_mpi_4
def test_an_mpi_that_grants_too_little_thread_support_is_refused(farm):
    preload = ["-x", f"LD_PRELOAD={BIN / 'libfunneled_mpi.so'}"]
    err = farm.call(*mpirun(2, *preload), "gruppetto", "run", "echo", ":::", 1, code=70).err
    assert err.count("does not grant MPI_THREAD_SERIALIZED") == 1


def test_hdf5_starts_before_mpi_so_that_a_parallel_one_makes_no_call_to_it(farm):
    spied = ["env", f"LD_PRELOAD={BIN / 'libhdf5_spy.so'}", "hello"]
    err = farm.call(*mpirun(1), *spied).err
    assert "HDF5 starts before MPI" in err and "HDF5 starts after MPI" not in err
