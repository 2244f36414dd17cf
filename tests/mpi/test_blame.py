"""One task costs one task, and neither a pause nor the farm's own trouble costs any."""

import os
import signal
import time

import pytest

from harness import MPICH, mpirun, needs, parent_of, status_of, until_file, wait_until

GUARDED = (
    "echo $PPID $$ >> log; setsid sleep 999 & echo $! >> daemons; "
    f"flock -n lock sh -c '{until_file('go')}' || touch overlap; kill $!"
)


def outcomes(farm):
    return sorted(attempt["outcome"] for attempt in farm.table("attempts"))


@pytest.mark.sanitized
@pytest.mark.parametrize("flags", [[], ["--idempotent"]], ids=["", "idempotent"])
def test_a_task_that_takes_down_its_worker_fails_after_three(farm, flags):
    tasks = farm.tasks("echo >> log; kill -9 $PPID", *["true"] * 20)
    job = farm.run("-n", 4, "--lost-after", 2, "--joblog", "jobs", *flags, tasks, code=1)
    assert "task 1 (tasks.txt, line 1" in job.err and "3 workers were lost" in job.err
    assert len(farm.lines("log")) == 3 and len(farm.lines("jobs")) == 22
    assert (farm.report()["succeeded"], farm.report()["failed"]) == (20, 1)
    assert "kill -9" in farm.call("gruppetto", "report", "run", "--failed").out


def test_the_task_of_a_killed_keeper_ends_before_it_runs_again(farm):
    job = farm.launch("-n", 2, "--lost-after", 2, farm.tasks(GUARDED))
    daemon = int(farm.until_lines("daemons", 1)[0])
    keeper, shell = map(int, farm.lines("log")[0].split())
    os.kill(keeper, signal.SIGKILL)
    farm.until_lines("log", 2)
    assert status_of(shell) is None and status_of(daemon) is None
    farm.write("go", "")
    job.wait()
    assert "overlap" not in farm.names(".") and not farm.processes()


def test_a_frozen_keeper_is_woken(farm):
    farm.run("-n", 1, farm.tasks("kill -STOP $PPID", "true"))
    assert outcomes(farm) == ["succeeded"] * 2


def runner_of(farm, rank):
    rank = farm.rank(rank)
    return next(pid for pid in farm.processes() if parent_of(parent_of(pid) or 1) == rank)


def test_a_frozen_runner_is_woken(farm):
    job = farm.start("kernels", "logged", 100, env={"GRUPPETTO_OPTIONS": "-n 1 --lost-after 2"})
    farm.until_lines("log", 1)
    os.kill(runner_of(farm, 1), signal.SIGSTOP)
    farm.write("go", "")
    assert job.wait().out == "10000\n"


@needs("chrt", "taskset")
def test_an_ended_lease_fails_no_kernel(farm):
    env = {"GRUPPETTO_OPTIONS": "-n 1 --lost-after 4"}
    cpu = min(os.sched_getaffinity(0))
    job = farm.start("taskset", "-c", cpu, "kernels", "logged", 100, env=env)
    farm.until_lines("log", 1)
    runner, master = runner_of(farm, 1), farm.rank(0)
    # So that the keeper has started the next runner before the rank gets on.
    farm.call("chrt", "--all-tasks", "--idle", "--pid", 0, farm.rank(1))
    os.kill(master, signal.SIGSTOP)
    wait_until(lambda: status_of(runner) is None, "the lease to end")
    os.kill(master, signal.SIGCONT)
    farm.write("go", "")
    job.wait(None)
    assert "failed" not in outcomes(farm) and "interrupted" in outcomes(farm)


PAUSED = f"echo $$ >> log; {until_file('go')}"
SHORT_LIMITS = ["--lost-after", 3, "--timeout", 5]


@pytest.mark.parametrize("kernels", [False, True], ids=["commands", "kernels"])
def test_tasks_go_on_after_the_whole_job_was_stopped(farm, kernels):
    env = {"GRUPPETTO_OPTIONS": " ".join(map(str, ["-n", 2, "--idempotent", *SHORT_LIMITS]))}
    if kernels:
        job = farm.start("kernels", "logged", 100, 101, env=env)
    else:
        job = farm.launch(farm.tasks(PAUSED, PAUSED), env=env)
    farm.until_lines("log", 2)
    farm.signal_all(signal.SIGSTOP)
    time.sleep(7)  # beyond the lease, the timeout, and the workers' patience
    farm.signal_all(signal.SIGCONT)
    farm.write("go", "")
    job.wait()
    assert outcomes(farm) == ["succeeded"] * 2 and len(farm.lines("log")) == 2


@pytest.mark.skipif(MPICH, reason="Hydra does not pass Ctrl-Z on")
def test_ctrl_z_under_plain_mpirun_holds_the_tasks_too(farm):
    words = ["gruppetto", "run", "--out", "run", *SHORT_LIMITS, farm.tasks(PAUSED)]
    job = farm.start(*mpirun(2), *words)
    shell = int(farm.until_lines("log", 1)[0])
    ranks = [farm.rank(0), farm.rank(1)]
    for rank in ranks:
        os.kill(rank, signal.SIGSTOP)
    wait_until(lambda: status_of(shell)[0] in "TD", "the task to be held")
    time.sleep(7)
    for rank in ranks:
        os.kill(rank, signal.SIGCONT)
    farm.write("go", "")
    job.wait()
    assert outcomes(farm) == ["succeeded"]


@needs("unshare", root=True)
@pytest.mark.parametrize(
    "limit, program",
    [
        ("nr_inodes=30", "gruppetto run ': {out} {}' ::: $(seq 60)"),
        ("nr_inodes=30", "gruppetto run --serial ': {out} {}' ::: $(seq 60)"),
        ("nr_inodes=30", "gruppetto run 'cd {out}; touch a b c d {}' ::: $(seq 9)"),
        ("size=2m", "gruppetto run 'head -c 500000 /dev/zero > {out}/{}' ::: $(seq 9)"),
        ("nr_inodes=30", "futures folders"),
    ],
    ids=["folder", "serial", "files", "bytes", "kernels"],
)
def test_a_full_disk_stops_the_run_and_fails_no_task(farm, limit, program):
    script = f"""mkdir disk; mount -t tmpfs -o {limit} disk disk; {program} > /dev/null; echo $?
        mount -o remount,size=99m,nr_inodes=9999 disk; {program} > /dev/null; echo $?
        gruppetto report disk/run --csv attempts | grep -c failed"""
    env = {"GRUPPETTO_OPTIONS": "--out disk/run --resume"}
    job = farm.call("unshare", "--mount", "bash", "-c", script, env=env, code=None)
    own_failures = "1" if program == "futures folders" else "0"
    assert job.out.split() == ["75", "0", own_failures] and "No space left on device" in job.err


@needs("unshare", root=True)
def test_a_full_tmpdir_excuses_a_failure_but_not_for_ever(farm):
    run = "TMPDIR=$PWD/small gruppetto run -n 1 --out run --resume tasks.txt; echo $?"
    farm.tasks("head -c 99999999 /dev/zero > $TMPDIR/filler", "true")
    script = f"""mkdir small; mount -t tmpfs -o size=40m small small
        for session in 1 2 3; do {run}; rm small/filler; done"""
    assert farm.call("unshare", "--mount", "bash", "-c", script).out.split() == ["75", "75", "1"]
    assert farm.report()["succeeded"] == 1
