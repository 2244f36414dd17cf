"""A campaign's masters, without Slurm. Each has process ids of its own, as on another host, so
that only the run's folder tells whether it lives."""

import os
import signal

import pytest

from harness import needs, odd_file_system, wait_until
from nodes import HELD, numbers, starts, tasks_started

pytestmark = needs("unshare", root=True)


def start_job(farm, name, *flags, env=None):
    apart = [
        "unshare",
        "--pid",
        "--fork",
        "--mount-proc",
        "--kill-child",
        "bash",
        "-c",
        '"$@"; exit',
        "-",
    ]
    words = ["gruppetto", "run", "--out", "run", "--resume", "-n", 2, "--interface", "lo", *flags]
    env = {"GRUPPETTO_CAMPAIGN": "test/2", "JOB": name, **(env or {})}
    return farm.start(*apart, *words, "tasks.txt", env=env)


def master_of(farm, name):
    (pid,) = [
        pid
        for pid, env in farm.processes().items()
        if env.get("JOB") == name and "GRUPPETTO_PARTY" in env
    ]
    return pid


@pytest.mark.sanitized
def test_a_frozen_master_is_replaced_and_touches_nothing_when_it_wakes(farm):
    farm.tasks(*[f"echo > {{out}}/file; {HELD}"] * 8)
    first = start_job(farm, "first", "--lost-after", 30)
    starts(farm, 2)
    second = start_job(farm, "second", "--lost-after", 30)
    starts(farm, 4)
    frozen = master_of(farm, "first")
    os.kill(frozen, signal.SIGSTOP)
    wait_until(lambda: second.err.count("2 attempts of the last session go on") == 2)
    os.kill(frozen, signal.SIGCONT)
    first.until_said("was taken over by another master")
    farm.write("go", "")
    second.wait()
    first.wait(None)
    assert farm.output().split() == numbers(8) and tasks_started(farm) == list(range(1, 9))
    assert farm.names("run/results") == numbers(8)
    assert "damaged" not in farm.call("gruppetto", "report", "run").err


def test_a_guest_keeps_its_tasks_when_the_masters_host_dies(farm):
    farm.tasks(*[HELD] * 6)
    first = start_job(farm, "first", "--lost-after", 12)
    starts(farm, 2)
    guest = farm.start("gruppetto", "join", "run", "-n", 2)
    starts(farm, 4)
    first.process.kill()
    second = start_job(farm, "second", "--lost-after", 12)
    second.until_said("2 attempts of the last session go on")
    farm.write("go", "")
    second.wait(), guest.wait()
    assert farm.output().split() == numbers(6) and tasks_started(farm) == [1, 1, 2, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("locks", ["coherent", "local"])
def test_of_jobs_that_start_together_one_is_the_master(farm, locks):
    farm.tasks(*[HELD] * 8)
    env = odd_file_system() if locks == "local" else {}
    jobs = [start_job(farm, str(number), env=env) for number in range(4)]
    starts(farm, 8)
    farm.write("go", "")
    assert sum("8 of 8 tasks succeeded" in job.wait().err for job in jobs) == 1
    assert len(farm.table("sessions")) == 1 and tasks_started(farm) == list(range(1, 9))


def test_a_job_that_starts_late_does_not_overwrite_what_has_been_done_since(farm):
    words = ["gruppetto", "run", "--out", "run", "--overwrite", "--interface", "lo", "-n", 1]
    tasks, env = farm.tasks("echo 1", HELD), {"GRUPPETTO_CAMPAIGN": "test/2"}
    first = farm.start(*words, tasks, env=env)
    starts(farm, 1)
    first.process.send_signal(signal.SIGTERM)
    first.wait(75)
    farm.write("go", "")
    farm.run("--resume", tasks)
    farm.call(*words, tasks, env=env)
    assert farm.output().split() == numbers(2) and tasks_started(farm) == [2, 2]


def test_a_job_writes_the_record_that_the_last_master_did_not_get_to(farm):
    farm.tasks("echo 1")
    start_job(farm, "first").wait()
    for left_unwritten in ("run.h5", "jobs/exit"):
        (farm.folder / "run" / left_unwritten).unlink()
    start_job(farm, "second").wait()
    assert (farm.folder / "run/run.h5").exists()
    assert [attempt["outcome"] for attempt in farm.table("attempts")] == ["succeeded"]
