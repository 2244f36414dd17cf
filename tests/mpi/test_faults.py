"""Workers that die or freeze, bad nodes, and the processes that tasks leave."""

import os
import signal
import socket
import time

import pytest

from harness import (
    AGENT_EACH,
    mpirun,
    name_of,
    odd_file_system,
    status_of,
    steps,
    until_file,
    wait_until,
)

TCP = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
transports = pytest.mark.parametrize("env", [{}, TCP], ids=["shared-memory", "tcp"])
faults = pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["kill", "freeze"])
HELD = f"echo $GRUPPETTO_WORKER $$ >> log; {until_file('go')}; echo $GRUPPETTO_TASK"


@pytest.fixture(autouse=True)
def agent_each(farm):
    """So that a signal to a rank hits one worker. test_agents.py has agents of several."""
    farm.env.update(AGENT_EACH)


def task_process(farm, worker):
    return int(dict(map(str.split, farm.lines("log")))[str(worker)])


@transports
@faults
def test_worker_killed_or_frozen_its_task_dies_before_it_runs_elsewhere(farm, fault, env):
    job = farm.launch("-n", 3, "--lost-after", 3, farm.tasks(*[HELD] * 9), env=env)
    farm.until_lines("log", 3)
    task = task_process(farm, 2)
    os.kill(farm.rank(2), fault)
    job.until_said("is lost")
    assert status_of(task) is None
    farm.write("go", "")
    assert sorted(job.wait().out.split()) == list("123456789")
    assert len(farm.lines("log")) == 10 and farm.report()["workers_lost"] == 1
    assert not farm.processes()


@pytest.mark.sanitized
@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_silence_starts_a_copy_long_before_the_worker_is_lost(farm, fault):
    flags = ["-n", 3, "--idempotent", "--lost-after", "1h", "--inject", f"{fault}:2@0.5"]
    err = farm.run(*flags, farm.tasks(*[steps(20)] * 5)).err
    assert "lost: worker 2" in err and "5 of 5 tasks succeeded" in err
    assert not farm.processes()


@transports
@faults
def test_large_messages_in_flight_to_a_failed_worker_harm_no_other(farm, fault, env):
    env = {**env, "GRUPPETTO_OPTIONS": "-n 3 --idempotent --lost-after 3"}
    job = farm.start("kernels", "bulky", 40, 4_000_000, env=env)
    victim = farm.rank(2)
    farm.until_lines("log", 3)
    os.kill(victim, fault)
    assert job.wait().out == "40 whole\n" and not farm.processes()


def test_bystander_tasks_of_a_dead_workers_batch_lose_no_retry(farm):
    numbers = [*range(1, 60), 100, *range(60, 99)]
    job = farm.start("kernels", "logged", *numbers, env={"GRUPPETTO_OPTIONS": "--lost-after 2"})
    wait_until(lambda: len(farm.lines("log")) >= len(numbers))
    for rank in (farm.rank(1), farm.rank(2)):
        os.kill(rank, signal.SIGSTOP)
    job.wait(75)
    farm.write("go", "")
    out = farm.kernels("logged", *numbers, flags="--resume").out
    assert out.split() == [str(n * n) for n in numbers]
    assert "failed" not in {a["outcome"] for a in farm.table("attempts")}


def test_a_worker_that_wakes_has_its_stale_result_refused_and_rejoins(farm):
    second = f"echo $GRUPPETTO_WORKER >> later; {until_file('end')}"
    job = farm.launch("-n", 2, "--lost-after", 3, farm.tasks(HELD, HELD, second, second))
    farm.until_lines("log", 2)
    sleeper = farm.rank(2)
    os.kill(sleeper, signal.SIGSTOP)
    farm.write("go", "")
    job.until_said("is lost")
    os.kill(sleeper, signal.SIGCONT)
    assert sorted(farm.until_lines("later", 2)) == ["1", "2"]
    farm.write("end", "")
    assert sorted(job.wait().out.split()) == ["1", "2"] and "is back" in job.err
    outcomes = [a["outcome"] for a in farm.table("attempts")]
    assert sorted(outcomes) == ["lost"] + ["succeeded"] * 4


def test_losing_every_worker_leaves_a_resumable_run(farm):
    tasks = farm.tasks(*[HELD] * 4)
    kills = ["--inject", "kill:1@0.3", "--inject", "freeze:2@0.3"]
    err = farm.run("-n", 2, "--lost-after", 2, *kills, tasks, code=75).err
    assert "every worker is lost" in err and not farm.processes()
    farm.write("go", "")
    assert sorted(farm.run("--resume", tasks).out.split()) == list("1234")


@pytest.mark.parametrize("launcher", [[], mpirun(3)], ids=["bare", "mpirun"])
@pytest.mark.parametrize("closing", [0, 2], ids=["quick", "outlasts-silence"])
def test_bounded_exit(farm, launcher, closing):
    words = ["gruppetto", "run", "-n", 2, "--out", "run", farm.tasks(HELD)]
    job = farm.start(*launcher, *words, env=odd_file_system(SYNCS_AFTER="synced"))
    busy = int(farm.until_lines("log", 1)[0].split()[0])
    os.kill(farm.rank(3 - busy), signal.SIGSTOP)
    farm.write("go", "")
    time.sleep(closing)
    farm.write("synced", "")
    assert f"worker {3 - busy}" in job.wait().err and "1 of 1 task succeeded" in job.err
    farm.until_no_process()


def test_ranks_end_themselves_when_the_master_falls_silent(farm):
    job = farm.launch("-n", 2, "--lost-after", 2, farm.tasks(HELD, HELD))
    farm.until_lines("log", 2)
    master, *others = [*map(farm.rank, range(3)), task_process(farm, 1), task_process(farm, 2)]
    # One that finds the master awake again would bring its node back.
    others += [pid for pid in farm.processes() if name_of(pid) == "understudy"]
    os.kill(master, signal.SIGSTOP)
    wait_until(lambda: not any(map(status_of, others)), "the workers to end")
    os.kill(master, signal.SIGCONT)
    assert "every worker is lost" in job.wait(75).err


@pytest.mark.parametrize("prefix", ["", "trap '' TERM;"], ids=["plain", "deaf"])
def test_orphans(farm, prefix):
    command = f"{prefix} sleep 999 & echo $! >> pids; setsid sleep 999 & echo $! >> pids; wait"
    check = "for pid in $(cat pids); do ! kill -0 $pid 2> /dev/null || exit 1; done; echo clean"
    job = farm.run("-n", 1, "--timeout", 1, farm.tasks(command, check), code=1)
    assert len(farm.lines("pids")) == 2
    assert job.out == "clean\n" and "timed out after 1.0 s" in job.err


@pytest.mark.sanitized
def test_black_hole(farm):
    command = "[ $GRUPPETTO_WORKER != 2 ] && sleep 0.1"
    err = farm.run("-n", 4, farm.tasks(*[command] * 40)).err
    assert "benched: worker 2" in err
    report = farm.report()
    assert report["succeeded"] == 40 and report["benched_workers"] == [2]
    assert farm.call("gruppetto", "report", "run", "--failed").out == ""


@pytest.mark.parametrize("workers", [1, 4])
def test_bad_input_benches_no_node(farm, workers):
    farm.run("-n", workers, farm.tasks(*["true"] * 8, *["cat missing"] * 20, "true"), code=1)
    report = farm.report()
    assert (report["failed"], report["benched_workers"]) == (20, [])


def test_exclude_must_leave_a_worker(farm):
    err = farm.run("--exclude", socket.gethostname(), "echo", ":::", 1, code=2).err
    assert "--exclude leaves no worker" in err
    assert "matches no worker's host" in farm.run("--exclude", "far", "echo", ":::", 1).err
