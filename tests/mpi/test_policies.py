"""Every policy under real MPI, and what the policies need from tasks and workers."""

import re

import pytest

from harness import steps, until_file

COPYING = "adaptive duration hadoop yarn spark dynamic late samr mcp mantri hedge oldest".split()


def test_the_listing_has_every_policy_and_its_defaults_are_accepted(farm):
    listing = farm.call("gruppetto", "policies").out.split("\n\n")[0]
    policies = {
        name: re.findall(r"^    (\S+=\S*)", body, re.M)
        for name, body in re.findall(r"^(\S+) .*\n((?:    .*\n?)*)", listing + "\n", re.M)
    }
    others = "none iqr fast-abort clm dolly static hml classifier nurd wrangler priority".split()
    assert set(policies) == {*COPYING, *others}
    for name, defaults in policies.items():
        if name in ("classifier", "wrangler", "nurd"):  # see test_learning.py
            continue
        policy = f"{name}:{','.join([*defaults, 'blacklist=2'])}"
        farm.run("--dry-run", "--policy", policy, "true", ":::", 1)


@pytest.mark.parametrize("policy", [*COPYING, "fast-abort"])
def test_a_second_attempt_ends_a_task_that_would_never_end(farm, policy):
    stuck = "echo 1/5 > $GRUPPETTO_PROGRESS; ((GRUPPETTO_ATTEMPT > 1)) || sleep 999; echo done"
    farm.run("-n", 4, "--idempotent", "--policy", policy, farm.tasks(stuck, *[steps(5)] * 12))
    assert farm.output() == "done\n"
    action = "rerun" if policy == "fast-abort" else "copy"
    assert (action, 1) in [(d["action"], d["task"]) for d in farm.table("decisions")]


def test_dolly_clones_a_small_job(farm):
    task = "((GRUPPETTO_ATTEMPT == 2)) || sleep 999; echo done"
    job = farm.run("-n", 3, "--idempotent", "--policy", "dolly:budget=1", farm.tasks(task))
    assert job.out == "done\n" and farm.report()["copies"] == 1


def test_static_gives_each_worker_its_share(farm):
    tasks = farm.tasks(*["((GRUPPETTO_WORKER != 1)) || sleep 0.2"] * 9)
    farm.run("-n", 3, "--policy", "static", tasks)
    assert [worker["succeeded"] for worker in farm.table("workers")] == [3, 3, 3]


@pytest.mark.alone
def test_clm_drops_the_worker_that_fails_the_probe(farm):
    flags = ["-n", 2, "--idempotent", "--policy", "clm:score=25", "--inject", "slow:2:20"]
    # The job must outlast the slowed probe.
    job = farm.launch(*flags, farm.tasks(*[until_file("go")] * 5)).until_said("gets no more tasks")
    farm.write("go", "")
    err = job.wait().err
    assert re.search(r"worker 2 on \S+ gets no more tasks: it scored \d+ of 100", err)
    assert [worker["succeeded"] for worker in farm.table("workers")] == [5, 0]


def test_blacklisting_keeps_out_a_worker_whose_task_was_overtaken(farm):
    tasks = farm.tasks(*[f"((GRUPPETTO_WORKER != 2)) || sleep 999; {steps(3)}"] * 30)
    policy = "fast-abort:blacklist=1,blacklist-for=3600"
    assert (
        "it is blacklisted for 1 h"
        in farm.run("-n", 3, "--idempotent", "--policy", policy, tasks).err
    )


def test_sizes_reach_the_policy_from_commands_and_kernels(farm):
    farm.run("-n", 1, "--policy", "mantri", "echo {} # size={}", ":::", 2, 9, 5)
    assert [a["task"] for a in farm.table("attempts")] == [2, 3, 1]
    job = farm.kernels("sized", 1, 3, 2, flags="-n 1 --overwrite --policy mantri")
    assert job.out.split() == ["1", "3", "2"] and farm.lines("log") == ["3", "2", "1"]


@pytest.mark.alone
def test_samr_keeps_the_phases_weights_of_commands_and_kernels_between_runs(farm):
    def first_weights():
        return [float(line.split("\t")[2]) for line in farm.lines("history")[1:]]

    task = "for p in 1 2 2 2 2; do echo phase $p/2 0.5 >> $GRUPPETTO_PROGRESS; sleep 0.3; done"
    words = ["--overwrite", "--policy", "samr:history=history", farm.tasks(task)]
    farm.run(*words)
    (once,) = first_weights()
    farm.run(*words)
    farm.kernels("sized", 6, flags=" ".join(words[:3]))
    assert len(first_weights()) == 2 and max(once, *first_weights()) < 0.45
    farm.write("history", "gruppetto phase weights 1\nn1\t0\t0.5\n")
    assert "history, line 2: expected" in farm.run(*words, code=2).err
