"""Snakemake's jobs as the tasks of an open run."""

import os
import signal

import pytest

from harness import SOURCE, needs, status_of, wait_until

pytestmark = [needs("snakemake", "hmmsearch")]
EXAMPLE = SOURCE / "apps/examples/snakemake"
# With this, Snakemake looks at its jobs every second and not every ten.
HURRIED = {"CI": "true"}


def snakemake(farm, rules, *flags):
    farm.write("Snakefile", rules)
    words = ["snakemake", "--profile", SOURCE / "profiles/snakemake", *flags]
    return farm.start(*words, env={**HURRIED, "GRUPPETTO_RUN": "run"})


def check_example(farm):
    (farm.folder / "local").mkdir()
    farm.call("snakemake", "-s", EXAMPLE / "Snakefile", "-d", "local", "--cores", 2)
    assert farm.lines("hits.tbl") == farm.lines("local/hits.tbl")
    assert any("MYG_HORSE" in line for line in farm.lines("hits.tbl"))
    shapes = [
        (row["step"], row["cpus"], row["memory_limit_bytes"] >> 20)
        for row in farm.table("attempts")
    ]
    assert sorted(shapes) == 3 * [("build", 1, 0)] + [("merge", 1, 0)] + 3 * [("search", 2, 500)]


@pytest.mark.heavy
def test_the_example_gives_what_snakemake_alone_does(farm):
    farm.call(EXAMPLE / "workflow.sh", "-n", 4, env=HURRIED)
    check_example(farm)


@pytest.mark.heavy
def test_failures_and_an_interrupt_pass_through(farm, helm):
    run = helm.open("--quiet")
    rules = (
        "rule bad:\n  output: 'a'\n  shell: 'echo broken >&2; false'\n"
        "rule endless:\n  output: 'b'\n  threads: 64\n  shell: 'echo $$ > pid; sleep 1000'\n"
    )
    assert "gruppetto output run bad." in snakemake(farm, rules, "a").wait(1).err
    assert "broken" in helm.ask("output", 1, "--stderr", code=1).out
    workflow = snakemake(farm, rules, "b")
    (pid,) = farm.until_lines("pid", 1)
    workflow.process.send_signal(signal.SIGINT)
    workflow.wait(None)
    wait_until(lambda: not status_of(pid), "the job's end")
    helm.close(run, 1)
    assert helm.statuses() == ["failed", "cancelled"] and farm.table("attempts")[1]["cpus"] == 2


def test_the_jobs_of_a_run_that_has_died_fail(farm, helm):
    helm.open()
    helm.add("sleep 1000", "--name=job")
    helm.until("job", "running")
    farm.kill_all()
    status = [SOURCE / "profiles/snakemake/gruppetto-status.sh", "job"]
    assert farm.call(*status, env={"GRUPPETTO_RUN": "run"}).out == "running\n"
    os.utime(farm.folder / "run/journal", (0, 0))
    assert farm.call(*status, env={"GRUPPETTO_RUN": "run"}).out == "failed\n"


@pytest.mark.alone
def test_jobs_are_kept_from_a_slow_worker(farm, helm):
    run = helm.open("--inject", "slowcpu:1:5", "-n", 3)
    run.until_said("worker 1 on")
    rules = (
        "rule all:\n  input: expand('{n}', n=range(4))\n"
        "rule one:\n  output: touch('{n}')\n  shell: 'true'\n"
    )
    snakemake(farm, rules, "--jobs", 2).wait()
    helm.close(run)
    workers = [row["worker"] for row in farm.table("attempts")]
    assert len(workers) == 4 and 1 not in workers
