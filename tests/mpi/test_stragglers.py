"""Slow workers and stalled tasks under real MPI. The times are in bench/stragglers.py."""

import os

import pytest

from harness import mpirun, status_of, steps, until_file, wait_until

SLOWED = ["-n", 6, "--inject", "slow:3:10"]


@pytest.mark.alone
def test_a_slow_workers_command_is_copied_and_loser_debris_is_gone(farm):
    command = f"echo $GRUPPETTO_WORKER | tee {{out}}/by; {steps(20)}"
    tasks = farm.tasks(*[command] * 11)
    flags = ["--out", "run", "--idempotent", "--policy", "iqr", "--inject", "slow:3:10"]
    job = farm.call(*mpirun(7), "gruppetto", "run", *flags, tasks)
    assert len(job.out.split()) == 11 and "3" not in job.out.split()
    assert farm.output().split() == [farm.lines(f"run/results/{n}/by")[0] for n in range(1, 12)]
    assert farm.names("run") == ["journal", "output", "results", "run.h5"]
    assert "slow: worker 3" in job.err and "1 copy started, 1 won" in job.err

    report = farm.report()
    (loser,) = [a for a in farm.table("attempts") if a["worker"] == 3]
    assert report["flagged_workers"] == [3] and report["failed"] == 0
    assert loser["outcome"] == "cancelled" and loser["energy_joules"] > 0
    assert report["wasted_seconds"] == pytest.approx(loser["end"] - loser["start"])
    (flag,) = [d for d in farm.table("decisions") if d["action"] == "flag"]
    assert flag["value"] < flag["fence"] < flag["q1"] <= flag["q3"]
    assert [w["worker"] for w in farm.table("workers") if w["class"] == "low"] == [3]


@pytest.mark.alone
@pytest.mark.parametrize("policy", ["iqr", "adaptive"])
def test_healthy_workers_get_no_copy(farm, policy):
    farm.run("-n", 6, "--policy", policy, "--idempotent", farm.tasks(*[steps(20)] * 9))
    report = farm.report()
    assert report["copies"] == 0 and report["flagged_workers"] == []


@pytest.mark.alone
def test_rerun_cancels_the_slow_attempt_first(farm):
    farm.run(*SLOWED, "--idempotent", "--policy", "iqr:action=rerun", farm.tasks(*[steps(20)] * 6))
    report = farm.report()
    assert (report["reruns"], report["copies"]) == (1, 0)
    (loser,) = [a for a in farm.table("attempts") if a["worker"] == 3]
    (winner,) = [a for a in farm.table("attempts") if a["attempt"] == 2]
    assert loser["outcome"] == "cancelled" and loser["end"] < winner["end"]


@pytest.mark.alone
@pytest.mark.parametrize(
    "flags", [[], ["--idempotent", "--policy", "none"]], ids=["default", "none"]
)
def test_unsafe_copy_and_policy_none_report_the_straggler_and_leave_it(farm, flags):
    tasks = farm.tasks(*[f"echo x >> total.txt; {steps(14)}"] * 6)
    err = farm.run("-n", 6, "--inject", "slow:3:4", *flags, tasks).err
    assert len(farm.lines("total.txt")) == 6
    assert farm.report()["flagged_workers"] == [3]
    assert ("--idempotent would have saved" in err) == (not flags)


@pytest.mark.sanitized
@pytest.mark.parametrize("start", [":", steps(3)], ids=["hung-tail", "alive-but-stuck"])
def test_a_stalled_task_is_copied_and_its_worker_lives(farm, start):
    # A task is overdue, and so copied, before it has been quiet for long enough to have stalled.
    # The copy therefore waits for that verdict.
    hang = f"{start}; mkdir first && {{ echo $$ > pid; sleep 999; }}; {until_file('go')}; echo done"
    tasks = farm.tasks(*[steps(3)] * 8, hang)
    job = farm.launch("-n", 3, "--idempotent", "--policy", "iqr", tasks)
    job.until_said("task 9 has stalled")
    farm.write("go", "")
    job.wait()
    assert farm.output(9) == "done\n" and status_of(farm.lines("pid")[0]) is None
    assert 9 in [d["task"] for d in farm.table("decisions") if d["action"] == "stall"]
    assert farm.report()["copies_won"] >= 1 and farm.report()["workers_lost"] == 0


@pytest.mark.sanitized
def test_one_commit(farm):
    race = (
        f"echo >> racers; {until_file('go')}; yes $GRUPPETTO_ATTEMPT | head -9999 | tee {{out}}/f"
    )
    job = farm.launch(
        "-n", 3, "--idempotent", "--policy", "iqr", farm.tasks("true", "true", "true", race)
    )
    farm.until_lines("racers", 2)
    farm.write("go", "")
    out = job.wait().out.split()
    assert out in (["1"] * 9999, ["2"] * 9999) and farm.lines("run/results/4/f") == out
    outcomes = sorted(a["outcome"] for a in farm.table("attempts") if a["task"] == 4)
    assert outcomes == ["cancelled", "succeeded"]


def test_big_task_finishes_and_blames_no_worker(farm):
    farm.run("-n", 4, "--idempotent", farm.tasks("sleep 3", *["sleep 0.1"] * 12))
    attempts = [a for a in farm.table("attempts") if a["task"] == 1]
    assert len(attempts) <= 3
    assert [a["attempt"] for a in attempts if a["outcome"] == "succeeded"] == [1]
    assert farm.report()["flagged_workers"] == []


def test_queued_not_slow(farm):
    farm.run("-n", 1, "--idempotent", farm.tasks(*["true"] * 20, "sleep 1", *["true"] * 5))
    attempts = {a["task"]: a for a in farm.table("attempts")}
    assert all(attempts[n]["start"] >= attempts[21]["end"] for n in range(22, 27))
    assert {d["task"] for d in farm.table("decisions")} <= {21}


@pytest.mark.alone
def test_idle_spin(farm):
    tasks = farm.tasks(f"echo > started; {until_file('go')}")
    job = farm.start(*mpirun(8), "gruppetto", "run", tasks)
    farm.until_lines("started", 1)
    ranks = [farm.rank(number) for number in range(8)]

    def ticks(pid):
        return sum(map(int, status_of(pid)[11:13]))

    # The yardstick is a process that does spin, so the machine's speed does not matter.
    before = sum(map(ticks, ranks))
    spinner = farm.start("bash", "-c", "while :; do :; done").process.pid
    wait_until(lambda: ticks(spinner) > 2 * os.sysconf("SC_CLK_TCK"))
    assert (sum(map(ticks, ranks)) - before) / 8 < 0.1 * ticks(spinner)
    farm.write("go", "")
    job.wait()
