"""One agent a host, whose workers share its lease and its memory, but fail one by one."""

import os
import signal
from pathlib import Path

import pytest

from harness import mpirun, name_of, parent_of, status_of, steps, until_file, wait_until

HELD = f"echo $GRUPPETTO_WORKER $PPID $$ >> log; {until_file('go')}; echo $GRUPPETTO_TASK"


def held_tasks(farm, count):
    """The keeper and the shell of each worker's first task."""
    rows = [list(map(int, line.split())) for line in farm.until_lines("log", count)]
    return {worker: (keeper, shell) for worker, keeper, shell in reversed(rows)}


def test_a_bare_start_has_one_agent_and_plain_mpirun_one_a_worker(farm):
    for launcher, agents in (([], 1), (mpirun(5), 4)):
        words = ["gruppetto", "run", "-n", 4, "--out", "run", "--overwrite"]
        job = farm.start(*launcher, *words, farm.tasks(*[HELD] * 4))
        tasks = held_tasks(farm, 4)
        assert sorted(tasks) == [1, 2, 3, 4]
        parents = [parent_of(tasks[worker][0]) for worker in sorted(tasks)]
        assert parents == [farm.rank(1 + index % agents) for index in range(4)]
        farm.write("go", "")
        job.wait()
        assert [row["worker"] for row in farm.table("workers")] == [1, 2, 3, 4]
        for name in ("go", "log"):
            (farm.folder / name).unlink()


def test_an_agent_runs_far_more_workers_than_a_soft_limit_has_descriptors_for(farm):
    # At the usual rate, the polls of so many tasks would leave their agent no CPU.
    farm.tasks(*[HELD.replace("sleep 0.02", "sleep 1")] * 100)
    job = farm.start("bash", "-c", "ulimit -Sn 64; exec gruppetto run -n 100 --out run tasks.txt")
    assert len(held_tasks(farm, 100)) == 100
    farm.write("go", "")
    assert sorted(map(int, job.wait().out.split())) == list(range(1, 101))
    assert not farm.processes()


@pytest.mark.parametrize("launcher", [[], mpirun(4)], ids=["bare", "mpirun"])
def test_a_killed_keeper_costs_its_own_worker_and_no_other(farm, launcher):
    words = ["gruppetto", "run", "-n", 3, "--out", "run", "--lost-after", 2]
    job = farm.start(*launcher, *words, farm.tasks(*[HELD] * 6))
    tasks = held_tasks(farm, 3)
    os.kill(tasks[2][0], signal.SIGKILL)
    job.until_said("is lost")
    assert [status_of(tasks[worker][1]) is None for worker in (1, 2, 3)] == [False, True, False]
    farm.write("go", "")
    assert sorted(job.wait().out.split()) == list("123456")
    assert len(farm.lines("log")) == 7 and farm.report()["workers_lost"] == 1
    farm.until_no_process()


@pytest.mark.sanitized
@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_an_injected_fault_hits_one_worker_and_its_task_ends_before_it_runs_again(farm, fault):
    guarded = f"flock -n lock.$GRUPPETTO_TASK bash -c '{HELD}' || touch overlap"
    flags = ["-n", 3, "--lost-after", 2, "--inject", f"{fault}:2@0.5"]
    job = farm.launch(*flags, farm.tasks(guarded, guarded, guarded))
    job.until_said("is lost")
    farm.write("go", "")
    assert "lost: worker 2" in job.wait().err and "overlap" not in farm.names(".")
    assert [row["lost"] for row in farm.table("workers")] == [0, 1, 0]
    assert not farm.processes()


def test_a_killed_agents_tasks_end_and_a_run_that_cannot_replace_it_can_be_resumed(farm):
    tasks = farm.tasks(*[HELD] * 4)
    job = farm.launch("-n", 3, "--lost-after", 2, tasks)
    shells = [shell for _, shell in held_tasks(farm, 3).values()]
    (understudy,) = [pid for pid in farm.processes() if name_of(pid) == "understudy"]
    for pid in (understudy, farm.rank(1)):
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not any(map(status_of, shells)), "the tasks to end")
    assert "every worker is lost" in job.wait(75).err and not farm.processes()
    farm.write("go", "")
    assert sorted(farm.run("--resume", tasks).out.split()) == list("1234")


def test_a_frozen_agent_rejoins_with_all_its_workers(farm):
    env = {"GRUPPETTO_TEST_WORKERS_PER_AGENT": "2"}
    job = farm.launch("-n", 4, "--lost-after", 3, farm.tasks(*[HELD] * 4), env=env)
    tasks = held_tasks(farm, 4)
    os.kill(farm.rank(2), signal.SIGSTOP)
    job.until_said("is lost")
    assert [status_of(tasks[worker][1]) is None for worker in (1, 2, 3, 4)] == [0, 0, 1, 1]
    os.kill(farm.rank(2), signal.SIGCONT)
    assert sorted(line.split()[0] for line in farm.until_lines("log", 6)[4:]) == ["3", "4"]
    farm.write("go", "")
    assert sorted(job.wait().out.split()) == list("1234")


@pytest.mark.parametrize("flag, policy", [("--other", "OTHER"), ("--idle", "IDLE")])
def test_every_task_has_the_scheduling_policy_of_the_run(farm, flag, policy):
    run = ["gruppetto", "run", "-n", 1, farm.tasks(*["chrt -p $$"] * 3)]
    assert farm.call("chrt", flag, 0, *run).out.count(f"policy: SCHED_{policy}\n") == 3


def test_a_flood_of_output_does_not_silence_its_neighbours(farm):
    flood = "head -c 300000000 /dev/zero >&2"
    words = f"gruppetto run -n 3 --out run {farm.tasks(flood, steps(30), steps(30))} 2> /dev/null"
    farm.call("bash", "-c", words)
    assert "silent" not in {row["action"] for row in farm.table("decisions")}
    assert {row["task"] for row in farm.table("progress")} >= {2, 3}


@pytest.mark.sanitized
def test_what_a_program_draws_before_its_farm_is_each_workers_own(farm):
    job = farm.start("kernels", "drawn", 5, env={"GRUPPETTO_OPTIONS": "-n 5"})
    assert len(set(farm.until_lines("log", 5))) == 5
    farm.write("go", "")
    job.wait()
    assert not farm.processes()


def test_what_a_program_prints_before_its_farm_is_in_its_output_once(farm):
    assert farm.call("kernels", "return", 0, env={"HEADING": "yes"}).out == "heading\n"


def test_a_workers_process_that_ends_before_its_farm_ends_the_start(farm):
    err = farm.call("kernels", "few-get-there", code=70).err
    assert "ended before it had made its Farm" in err and not farm.processes()


def test_a_node_holds_one_copy_of_a_shared_arguments_bytes(farm):
    size = 40_000_000
    job = farm.start("kernels", "shared-table", 6, size, env={"GRUPPETTO_OPTIONS": "-n 6"})
    farm.until_lines("log", 6)
    agent = Path(f"/proc/{farm.rank(1)}")
    memory_files = [fd for fd in (agent / "fd").iterdir() if "memfd:gruppetto" in os.readlink(fd)]
    shared = sum(fd.stat().st_blocks * 512 for fd in memory_files)
    private = int((agent / "status").read_text().split("RssAnon:")[1].split()[0]) * 1024
    assert size <= shared < 1.1 * size and private < size
    farm.write("go", "")
    assert job.wait().out.split() == [str(size)] * 6
