"""`gruppetto simulate`, from its command line."""

import json

import pytest

from harness import SOURCE, steps


def simulate(farm, *arguments, **settings):
    return json.loads(farm.call("gruppetto", "simulate", "--json", *arguments, **settings).out)


def test_a_past_run_is_replayed_with_its_recorded_durations(farm):
    farm.run("-n", 2, farm.tasks(*[steps(4)] * 4, "false"), code=1)
    durations = [a["end"] - a["start"] for a in farm.table("attempts") if a["task"] <= 4]
    same, _ = simulate(farm, "--trace", "run")
    assert (same["tasks"], same["workers"]) == (4, 2)
    diagnosis = {"benched_workers", "suspect_hosts", "causes"}
    shares_of_energy = {"useful_joules", "wasted_joules", "idle_joules"}
    assert set(farm.report()) - set(same) == diagnosis | shares_of_energy | {"skipped", "cancelled"}
    (alone,) = simulate(farm, "--trace", "run", "-n", 1, "--policy", "none")
    assert alone["bound_seconds"] == pytest.approx(sum(durations))


def test_a_job_array_is_read_from_sacct(farm):
    # Slurm 22.05 printed this while the array ran, and still listed started elements as pending.
    output = (SOURCE / "tests/sim/sacct.txt").read_text()
    plain, _ = simulate(farm, "--trace", "-", stdin=output)
    assert (plain["job"], plain["tasks"], plain["workers"]) == ("1", 7, 1)
    assert plain["bound_seconds"] == pytest.approx(36)
    table = farm.call("gruppetto", "simulate", "--trace", "-", stdin=output).out
    assert "left out: 5 tasks" in table
    assert "--slowness task" in table and "--slowness attempt" in table


def test_a_trace_gives_an_object_for_each_job_and_policy(farm):
    farm.write("tasks.csv", "job,task,start,end,status\na,1,0,4,ok\na,2,0,3,ok\nb,1,0,9,ok\n")
    results = simulate(farm, "--trace", ".")
    assert [(r["job"], r["policy"]) for r in results] == [
        (job, policy) for job in "ab" for policy in ("none", "adaptive")
    ]
    assert results[0]["precision"] is None
    assert {r["job"] for r in simulate(farm, "--trace", "tasks.csv", "--job", "b")} == {"b"}
    farm.write("samples.csv", "job,task,time\na,1,noon\n")
    refused = farm.call("gruppetto", "simulate", "--trace", "tasks.csv", code=2)
    assert "samples.csv, line 2, column 3 (time)" in refused.err


def test_seeds_repeat_and_give_intervals(farm):
    flags = "--tasks 64 --durations lognormal:2:0.2 -n 16 --inject slow:10%:10".split()
    each = [simulate(farm, *flags, "--seed", seed)[1]["makespan_seconds"] for seed in (4, 5, 6)]
    _, iqr = simulate(farm, *flags, "--seed", 4, "--seeds", 3)
    low, high = iqr["intervals"]["makespan_seconds"]
    assert low < iqr["makespan_seconds"] == pytest.approx(sum(each) / 3)
    assert high > iqr["makespan_seconds"]
    assert iqr["intervals"]["makespan_change"][1] < 0


def test_a_farm_that_dies_leaves_tasks_unfinished(farm):
    result, _ = simulate(farm, "--tasks", 10, "-n", 2, "--inject", "kill:100%@2.5")
    assert (result["succeeded"], result["unfinished"], result["workers_lost"]) == (4, 6, 2)
    assert result["bound_seconds"] is None and result["makespan_change"] is None


@pytest.mark.parametrize(
    "flags, complaint",
    [
        ("", "either --trace PATH or --tasks N"),
        ("--tasks 4", "--workers is needed"),
        ("--trace missing.csv", "cannot read missing.csv"),
        ("--trace .", "neither a run nor a tasks.csv"),
        ("--tasks 4 -n 2:pace=3", "no key 'pace'"),
        ("--tasks 4 -n 2 --inject kill:3@1", "workers are 1 to 2"),
        ("--tasks 4 -n 2 --policy best", "unknown policy"),
    ],
)
def test_bad_usage_is_named(farm, flags, complaint):
    assert complaint in farm.call("gruppetto", "simulate", *flags.split(), code=2).err


def test_sick_hosts_and_checkpoints_can_be_simulated(farm):
    job = [
        "--tasks",
        240,
        "--durations",
        "constant:10",
        "-n",
        "12:per-host=4",
        "--progress",
        "none",
    ]
    for fault in ("slowcpu", "slowio"):
        sick = [*job, "--inject", f"{fault}:node2:3", "--idempotent", "no"]
        plain, adaptive = simulate(farm, *sick)
        assert adaptive["flagged_hosts"] == ["node2"] and adaptive["copies"] == 0
        assert adaptive["flagged_workers"] == [5, 6, 7, 8]
        assert adaptive["makespan_seconds"] < 1.02 * plain["makespan_seconds"]
    wave = ["--tasks", 8, "--durations", "constant:10", "-n", 8, "--inject", "slowcpu:1:10"]
    free, cheap, costly = (
        simulate(farm, *wave, "--checkpoints", how)[1] for how in ("99", "99:0.1s", "99:0.3s")
    )
    assert free["moves"] > costly["moves"] > 0 and free["copies"] == 0
    assert free["makespan_seconds"] < cheap["makespan_seconds"] < 12.5
    assert cheap["makespan_seconds"] < costly["makespan_seconds"] < 20
    for flags, complaint in (
        (["--inject", "slowio:node9:2"], "names node9, but the hosts are node1 to node3"),
        (["--checkpoints", "0"], "--checkpoints takes a whole number"),
        (["--checkpoints", "3:"], "--checkpoints takes a time"),
        (["--idempotent", "maybe"], "--idempotent takes no or yes"),
    ):
        assert complaint in farm.call("gruppetto", "simulate", *job, *flags, code=2).err
