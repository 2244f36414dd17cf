"""Tasks that ask for CPUs, GPUs, memory and ranks, on one host."""

import json
import os
import sys

import pytest

from harness import BIN, mpirun, until_file, wait_until

MIB = 1 << 20
CPUS = "$(grep Cpus_allowed_list /proc/self/status | cut -f2)"
two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


def hog(mebibytes, then="pass"):
    return f"{sys.executable} -c 'import time; held = b\"x\" * ({mebibytes} << 20); {then}'"


def holding(amount):
    """Logs that it takes so much, and that it gives it back."""
    return f"echo {amount} >> log; sleep 0.1; echo -{amount} >> log"


def most_held(farm):
    held = [0]
    for line in farm.lines("log"):
        held.append(held[-1] + int(line))
    return max(held)


def why(farm, task):
    job = farm.call("gruppetto", "status", "run", task, "--json", code=None)
    return json.loads(job.out or "{}").get("reason") or ""


@pytest.mark.sanitized
@pytest.mark.parametrize("key, unit", [("cpus", ""), ("mem", "G")])
@pytest.mark.parametrize("launcher", [[], mpirun(9)], ids=["bare", "mpirun"])
def test_a_node_is_filled_and_never_overdrawn(farm, key, unit, launcher):
    meet = "echo >> met; until [ $(wc -l < met) = 2 ]; do sleep 0.02; done"
    pair = [f"{meet}; {holding(4)} #: {key}=4{unit} priority=1"] * 2
    rest = [f"{holding(n)} #: {key}={n}{unit}" for n in [1, 5, 2, 8, 3, 1, 4, 7, 2, 1]]
    flags = ["--node-mem", "8G", *([] if launcher else ["-n", 8])]
    farm.call(*launcher, "gruppetto", "run", "--out", "run", *flags, farm.tasks(*pair, *rest))
    assert most_held(farm) <= 8 and len(farm.lines("log")) == 24


@two_cpus
def test_tasks_get_cpus_of_their_own_and_as_many_threads(farm):
    say = f"echo $OMP_NUM_THREADS {CPUS} >> log"
    wait = "until [ $(wc -l < log) = 3 ]; do sleep 0.02; done"
    tasks = farm.tasks(f"{say} #: cpus=2 priority=1", *[f"{say}; {wait} #: cpus=1"] * 2)
    both = sorted(os.sched_getaffinity(0))[:2]
    farm.call("taskset", "-c", f"{both[0]},{both[1]}", "gruppetto", "run", "--out", "run", tasks)
    wide, *narrow = farm.lines("log")
    assert wide.replace("-", ",") == f"2 {both[0]},{both[1]}"
    assert sorted(narrow) == sorted(f"1 {cpu}" for cpu in both)


def test_gpus_are_handed_out_whole_and_in_shares(farm):
    def task(name, gpus):
        say = f'echo "{name}=$CUDA_VISIBLE_DEVICES" >> log'
        return f"{say}; {until_file('go')} #: name={name} gpus={gpus}"

    tasks = [task("whole", 1), task("half", 0.5), task("other", 0.5), task("none", 0)]
    job = farm.launch(
        "-n",
        6,
        farm.tasks(*tasks, task("both", 2) + " priority=-1"),
        env={"CUDA_VISIBLE_DEVICES": "3,5"},
    )
    seen = dict(line.split("=") for line in farm.until_lines("log", 4))
    assert {seen["whole"], seen["half"]} == {"3", "5"}
    assert (seen["other"], seen["none"]) == (seen["half"], "")
    wait_until(lambda: "2 GPUs" in why(farm, "both"))
    assert "2 GPUs" in farm.call("gruppetto", "explain", "run", "both").out
    farm.write("go", "")
    job.wait()
    assert farm.lines("log")[4] == "both=3,5"


@pytest.mark.sanitized
def test_a_task_over_its_memory_is_ended_and_its_neighbour_is_not(farm):
    twins = f"{hog(70, 'time.sleep(600)')} & {hog(70, 'time.sleep(600)')}; wait"
    tasks = farm.tasks(f"{twins} #: name=greedy mem=100", f"{hog(70)} #: name=modest mem=100")
    job = farm.run("-n", 2, tasks, code=1)
    attempts = {row["name"]: row for row in farm.table("attempts")}
    assert attempts["modest"]["outcome"] == "succeeded"
    assert attempts["greedy"]["outcome"] == "out_of_memory"
    assert attempts["greedy"]["peak_memory_bytes"] >= attempts["greedy"]["memory_limit_bytes"]
    assert "greedy" in job.err and "its limit is 100 MiB, and it had reached 1" in job.err
    farm.until_no_process()


def test_pages_that_processes_share_count_once(farm):
    forks = "import os; os.fork(); os.fork(); time.sleep(1)"
    farm.run("-n", 1, farm.tasks(f"{hog(70, forks)} #: mem=150"))
    assert [row["outcome"] for row in farm.table("attempts")] == ["succeeded"]


def test_a_range_of_memory_doubles_at_no_cost_in_retries(farm):
    lingers = 'time.sleep(600 if int(__import__("os").environ["GRUPPETTO_ATTEMPT"]) < 3 else 0)'
    farm.run("-n", 1, farm.tasks(f"{hog(120, lingers)} #: mem=50..400"))
    assert [
        (row["memory_limit_bytes"] / MIB, row["outcome"]) for row in farm.table("attempts")
    ] == [
        (50, "out_of_memory"),
        (100, "out_of_memory"),
        (200, "succeeded"),
    ]


def test_the_record_says_what_each_task_and_step_used(farm):
    tasks = farm.tasks(
        f"{hog(300, 'del held; time.sleep(0.3)')}; exit $? #: name=peak step=big cpus=4 mem=2G",
        "exit 7 #: name=seven",
        "kill -KILL $$ #: name=shot",
    )
    job = farm.run("-n", 4, tasks, code=1)
    assert "memory" in next(line for line in job.err.splitlines() if "shot" in line)
    attempts = {row["name"]: row for row in farm.table("attempts")}
    assert {name: row["exit_code"] for name, row in attempts.items()} == {
        "peak": 0,
        "seven": 7,
        "shot": 137,
    }
    assert 300 <= attempts["peak"]["peak_memory_bytes"] / MIB < 340
    assert 0 < attempts["peak"]["cpu_efficiency"] < 0.25
    told = farm.call("gruppetto", "report", "run", "--tasks").out
    advice = [line for line in told.splitlines() if line.startswith("big")]
    assert len(advice) == 1 and "cpus=1 mem=" in advice[0]
    farm.call("gruppetto", "report", "run", "--html", "page.html")
    assert "cpus=1 mem=" in (farm.folder / "page.html").read_text()


@pytest.mark.parametrize("launcher", [[], mpirun(5)], ids=["bare", "mpirun"])
def test_mpi_programs_run_side_by_side_on_a_node(farm, launcher):
    meet = "echo >> met; until [ $(wc -l < met) = 2 ]; do sleep 0.02; done"
    tasks = farm.tasks(*[f"{meet}; {{mpirun}} {BIN}/mpi_hello #: ranks=2"] * 2)
    flags = [] if launcher else ["-n", 4]
    job = farm.call(*launcher, "gruppetto", "run", "--out", "run", *flags, tasks)
    assert job.out.count("of 2") == 4


@two_cpus
def test_each_rank_has_its_own_cpu_and_gpu(farm):
    say = f"{{mpirun}} sh -c 'echo {CPUS} $CUDA_VISIBLE_DEVICES' #: ranks=2 gpus=1"
    job = farm.run(farm.tasks(say), env={"CUDA_VISIBLE_DEVICES": "3,5"})
    cpus, gpus = zip(*map(str.split, job.out.splitlines()))
    assert len(set(map(int, cpus))) == 2 and sorted(gpus) == ["3", "5"]


def test_an_option_for_mpirun_is_named_as_the_cause(farm):
    job = farm.run("-n", 1, farm.tasks("{mpirun} --oversubscribe true #: ranks=1"), code=1)
    assert (
        "no option such as --oversubscribe"
        in job.err + farm.call("gruppetto", "output", "run", 1, "--stderr", code=1).out
    )


def test_mpirun_and_in_are_plain_text_without_their_attributes(farm):
    assert farm.run(farm.tasks("echo {mpirun} {in} #: name=plain")).out == "{mpirun} {in}\n"
