"""Requests from a login node, to jobs that are queued, running, and between two allocations."""

import pytest

from cluster import SANDBOX
from harness import SOURCE, needs, until_file, wait_until
from test_slurm import cluster, log  # noqa: F401
from test_snakemake import EXAMPLE, HURRIED, check_example

pytestmark = [pytest.mark.slurm, needs("slurmctld", "munged", "ip", root=True)]


def ask(login, verb, *arguments, **settings):
    return login.call("gruppetto", verb, "run", *arguments, **settings)


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_a_queued_job_is_steered_before_it_has_begun(farm, cluster, flags):  # noqa: F811
    if flags:
        farm.run(farm.tasks("echo old #: name=a"))
    tasks = farm.tasks(
        "echo a #: name=a", "echo b #: name=b", "echo wrong #: name=c after=a", ": \\\\"
    )
    job = cluster.submit("--open", *flags, tasks, sbatch=["--hold"])
    wait_until(lambda: "run " in job.out)
    assert ask(cluster, "status", "c").out == "waiting\n"
    waiter = cluster.start("gruppetto", "wait", "run", "c")
    assert ask(cluster, "add", "--after=c", "--", "echo", "added").out == "5\n"
    assert "no node can hold" in ask(cluster, "add", "--cpus-per-task=3", "--", "true", code=2).err
    ask(cluster, "add", "--replace", "--name=c", "--after=a", "--", "echo", "mended")
    ask(cluster, "cancel", "b")
    ask(cluster, "close")
    screen = cluster.call("timeout", 0.9, "gruppetto", "status", "run", "--watch", code=None).out
    assert "JOBS: 0 running, 1 queued" in screen and "JobHeld" in screen
    cluster.call("scontrol", "release", 1)
    job.wait(1)
    waiter.wait()
    assert farm.output() == "a\nadded\nmended\n" and len(farm.table("tasks")) == 6


def test_an_open_job_is_steered_through_a_requeue(farm, cluster):  # noqa: F811
    job = cluster.submit("--open", "--quiet", farm.tasks("echo first #: name=first"))
    wait_until(lambda: "run " in job.out)
    ask(cluster, "wait", "first")
    ask(cluster, "add", "--name=long", "--", f"echo $((6*7)); echo x >> begun; {until_file('go')}")
    ask(cluster, "add", "--replace", "--name=first", "--", "echo", "second")
    farm.until_lines("begun", 1)
    assert ask(cluster, "output", "long", code=1).out == "42\n"
    cluster.call("scontrol", "requeuehold", 1)
    wait_until(lambda: cluster.state() == "PENDING")
    assert ask(cluster, "add", "--", "echo", "between").out == "4\n"
    ask(cluster, "close")
    farm.write("go", "")
    cluster.call("scontrol", "release", 1)
    cluster.until(job.has_ended)
    job.wait()
    assert farm.output() == "42\nsecond\nbetween\n"
    assert farm.output("long", "--attempt", 1) == "42\n" and "42\n" not in log(farm)


def test_a_request_is_served_after_the_masters_node_has_crashed(farm, cluster):  # noqa: F811
    job = cluster.submit("--open")
    wait_until(lambda: "the run is in" in log(farm))
    cluster.call("scontrol", "update", "JobId=1", "Requeue=0")
    cluster.call(SANDBOX, "crash", "n1")
    cluster.call("scancel", 1)
    assert ask(cluster, "add", "--", "echo", "late").out == "1\n"
    job.process.kill()
    farm.call("gruppetto", "run", "run")
    assert farm.output() == "late\n"


@needs("snakemake", "hmmsearch")
def test_snakemake_runs_inside_one_allocation(farm, cluster):  # noqa: F811
    env = {**HURRIED, "EXAMPLE": str(EXAMPLE), "PROFILE": str(SOURCE / "profiles/snakemake")}
    cluster.call("sbatch", "--wait", "-N3", "--exclusive", EXAMPLE / "workflow.sh", env=env)
    check_example(farm)
    assert {row["host"] for row in farm.table("workers")} == {"n1", "n2", "n3"}
