"""Programs that report nothing, under real MPI. The figures are in bench/slow_processor.py."""

import csv
import io
import json
import math
import signal
import sys
from pathlib import Path

import pytest

from harness import mpirun, until_file, wait_until

COMPUTE = "for ((i = 0; i < 150000; ++i)); do :; done"
PARANOIA = Path("/proc/sys/kernel/perf_event_paranoid")
slows_cpus = pytest.mark.skipif(
    not PARANOIA.exists() or int(PARANOIA.read_text()) > 2, reason="needs perf_event_open"
)


def report_text(farm):
    return farm.call("gruppetto", "report", "run").out


def order_of_starts(farm, run="run"):
    """Of the last session's tasks."""
    names = {task["task"]: task["command"] for task in farm.table("tasks", run)}
    attempts = farm.table("attempts", run)
    last = [a for a in attempts if a["session"] == attempts[-1]["session"]]
    return [names[a["task"]] for a in sorted(last, key=lambda a: a["start"])]


@pytest.mark.sanitized
def test_every_worker_is_probed_before_its_first_task(farm):
    farm.call(*mpirun(4), "gruppetto", "run", "--out", "run", farm.tasks(*["sleep 0.2"] * 3))
    probes = farm.table("probes")
    assert all(p["arithmetic"] > 0 and p["memory"] > 0 for p in probes)
    for attempt in farm.table("attempts"):
        own = [p["time"] for p in probes if p["worker"] == attempt["worker"]]
        assert min(own) <= attempt["dispatched"]
    story = farm.call("gruppetto", "explain", "run", "--worker", 2).out
    assert "of the middle worker's speed" in story


@slows_cpus
@pytest.mark.alone
def test_a_slower_processor_is_named_and_gets_no_task_of_one_wave(farm):
    tasks = farm.tasks(*[f"until [ -e go ]; do {COMPUTE}; done"] * 2)
    job = farm.launch("-n", 2, "--inject", "slowcpu:1:3", tasks)
    job.until_said("worker 1 on")
    job.until_said("is slow: probe speed")
    farm.write("go", "")
    job.wait()
    assert {a["worker"] for a in farm.table("attempts")} == {2}
    assert farm.report()["flagged_workers"] == [1]
    assert "worker 1 ran slowly; evidence: probe speed 0." in report_text(farm)


@slows_cpus
@pytest.mark.alone
def test_a_processor_that_slows_under_a_running_task_is_the_cause(farm):
    tasks = farm.tasks(*[f"until [ -e go ]; do {COMPUTE}; done"] * 2)
    job = farm.launch("-n", 2, "--inject", "slowcpu:2:3@1", tasks)
    job.until_said("is slow: probe speed")
    farm.write("go", "")
    job.wait()
    (flag,) = [d for d in farm.table("decisions") if d["action"] == "flag"]
    assert flag["worker"] == 2 and flag["time"] > 1 and flag["value"] < flag["fence"]
    assert all(not a["stopped_seconds"] > 0 for a in farm.table("attempts"))


@slows_cpus
def test_a_factor_that_slowcpu_cannot_reach_is_told(farm):
    err = farm.run("-n", 1, "--inject", "slowcpu:1:1000", farm.tasks("true")).err
    assert "warning: --inject slowcpu reaches only a factor of" in err


def test_faults_that_only_a_simulation_has_are_refused(farm):
    for fault in ("slowio:1:2", "slowcpu:node1:2", "slowcpu:1:0.5"):
        err = farm.run("--inject", fault, farm.tasks("true"), code=2).err
        assert "slowcpu:WORKER:FACTOR[@T]" in err and fault in err


@pytest.mark.alone
def test_a_worker_that_only_its_tasks_betray_is_named_with_a_confidence(farm):
    farm.write("nap.sh", "for ((i = GRUPPETTO_WORKER == 3 ? 3 : 1; i; --i)); do sleep $1; done")
    sizes = [0.15, 0.2, 0.3] * 30
    farm.run("-n", 6, farm.tasks(*(f"bash nap.sh {s} # size={s}" for s in sizes)))
    assert farm.report()["flagged_workers"] == [3]
    (flag,) = [d for d in farm.table("decisions") if d["action"] == "flag"]
    assert flag["reason"] == "task speed" and 0.99 < flag["confidence"] <= 1
    assert "finished tasks and with a confidence of 99." in report_text(farm)
    causes = farm.call("gruppetto", "report", "run", "--csv", "causes").out
    first = {}
    for row in csv.DictReader(io.StringIO(causes)):
        first.setdefault((row["task"], row["worker"]), row["cause"])
    assert {cause for (_, worker), cause in first.items() if worker == "3"} == {"unknown"}


@pytest.mark.parametrize(
    "busy",
    ["print('.', flush=True)", "open('/etc/passwd').read()", "sum(range(300_000))", "pass"],
    ids=["prints", "reads", "computes", "sleeps"],
)
def test_only_a_task_without_a_sign_of_life_has_stalled(farm, busy):
    farm.write("long.py", f"import time\nfor _ in range(60):\n    {busy}\n    time.sleep(0.05)\n")
    farm.run("-n", 2, farm.tasks(f"{sys.executable} long.py", *["true"] * 6))
    stalled = [d["task"] for d in farm.table("decisions") if d["action"] == "stall"]
    assert stalled == ([1] if busy == "pass" else [])


def test_each_program_has_a_baseline_of_its_own(farm):
    farm.write("quick1.sh", "")
    farm.write("slow.sh", "sleep 1.5")
    farm.run("-n", 4, farm.tasks(*["bash quick1.sh"] * 12, *["cd . && A=1 bash ./slow.sh"] * 4))
    assert [d for d in farm.table("decisions") if d["action"] == "stall"] == []
    slow = farm.call("gruppetto", "explain", "run", 16).out
    assert "straggled" not in slow


def test_the_time_left_is_unknown_while_a_task_outlasts_all_its_peers(farm):
    job = farm.launch("-n", 2, farm.tasks(until_file("go"), *["true"] * 4))

    def status():
        now = json.loads(farm.call("gruppetto", "status", "run", "--json", code=None).out or "{}")
        ages = [worker["age_seconds"] or 0 for worker in now.get("workers", [])]
        return now if now.get("succeeded") == 4 and max(ages, default=0) > 5 else None

    assert wait_until(status)["seconds_left"] is None
    assert "the time left is unknown" in farm.call("gruppetto", "status", "run").out
    farm.write("go", "")
    job.wait()


def test_progress_total_completes_a_count(farm):
    flags = ["--progress-regex", r"step (\d+)", "--progress-total"]
    job = farm.launch("-n", 1, *flags, 40, farm.tasks(f"echo step 10; {until_file('go')}"))

    def progress():
        now = json.loads(farm.call("gruppetto", "status", "run", "--json", code=None).out or "{}")
        return [worker["progress"] for worker in now.get("workers", []) if worker["progress"]]

    assert wait_until(progress) == [0.25]
    farm.write("go", "")
    job.wait()
    for total in ("0", "-1", "many", "inf", ""):
        assert "--progress-total takes a number" in farm.run(*flags, total, "x", code=2).err
    assert "needs --progress-regex" in farm.run("--progress-total", 4, "x", code=2).err


def test_history_starts_the_longest_tasks_first(farm):
    short, middle, long = "sleep 0", "sleep 0.6", "sleep 1.2"
    farm.run("-n", 3, farm.tasks(short, middle, long))
    # The new task counts as the median of its program. The history is read before it is replaced.
    tasks = farm.tasks(short, "sleep 0.01", long)
    assert "warning" not in farm.run("-n", 1, "--history", "run", "--overwrite", tasks).err
    assert order_of_starts(farm) == [long, "sleep 0.01", short]
    sizes = {task["command"]: task["size"] for task in farm.table("tasks")}
    assert sizes[long] > 1.1 and sizes[short] < sizes["sleep 0.01"] < sizes[long]


def test_a_history_that_cannot_help_says_so(farm):
    err = farm.run("--history", "nowhere", farm.tasks("true"), code=2).err
    assert "--history" in err and "nowhere" in err and "run" not in farm.names(".")
    farm.run("-n", 1, farm.tasks("true"))
    err = farm.run("-n", 1, "--history", "run", "--overwrite", farm.tasks("sleep 0")).err
    assert "warning: --history run has none of these tasks" in err
    assert math.isnan(farm.table("tasks")[0]["size"])


def test_history_knows_a_kernels_tasks_again(farm):
    farm.kernels("naps", 0, 900, 300, flags="-n 3 --out first")
    farm.kernels("naps", 300, 0, 900, flags="-n 1 --out run --history first")
    assert [a["task"] for a in farm.table("attempts")] == [3, 1, 2]


def test_a_resume_starts_first_what_has_proved_long(farm):
    failing = "test -e go"
    long = f"echo > started; {until_file('go')}"
    job = farm.launch("-n", 1, farm.tasks("true", "true", failing, long))
    farm.until_lines("started", 1)
    job.until_said("3/4 tasks")
    job.process.send_signal(signal.SIGTERM)
    job.wait(75)
    farm.write("go", "")
    farm.run("-n", 1, "--resume", "tasks.txt")
    assert order_of_starts(farm) == [long, failing]


def test_what_a_checkpoint_kept_of_an_interrupted_attempt_is_no_waste(farm):
    save = "echo x > $GRUPPETTO_CHECKPOINT.new; mv $GRUPPETTO_CHECKPOINT{.new,}"
    job = farm.launch("-n", 1, farm.tasks(f"sleep 1; {save}; sleep 999"))
    wait_until(lambda: farm.names("run/checkpoints"))
    job.process.send_signal(signal.SIGTERM)
    job.wait(75)
    (attempt,) = farm.table("attempts")
    assert attempt["outcome"] == "interrupted"
    kept = attempt["end"] - attempt["start"] - farm.report()["wasted_seconds"]
    assert 0.9 < kept < attempt["end"] - attempt["start"]
