"""add, cancel, redo, wait and close, on runs in every state."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import needs, status_of, until_file, wait_until
from helm import STARTS

FOREVER = "echo $$ >> pids; exec sleep 1000"


@pytest.mark.sanitized
@pytest.mark.parametrize("way", STARTS)
def test_an_open_run_takes_every_request_and_ends_on_close(farm, helm, way):
    start, flags = STARTS[way]
    job = helm.launch("--open", *flags, start=start)
    (farm.folder / "sub").mkdir()
    added = farm.call("sh", "-c", "cd sub; gruppetto add ../run --name a -- 'pwd > {out}/f'")
    assert added.out == "1\n"
    assert helm.add("cat {in}/f >> seen", "--name=b", "--after=a").out == "2\n"
    helm.ask("wait", "b")
    assert farm.lines("seen") == [str(farm.folder / "sub")]

    helm.add(FOREVER, "--name=runaway", "--retries=3")
    helm.add("touch never", "--name=later", "--after=runaway")
    (pid,) = farm.until_lines("pids", 1)
    assert "1 task is cancelled" in helm.ask("cancel", "runaway").err
    wait_until(lambda: not status_of(pid), "the runaway's end")
    assert (helm.state("runaway"), helm.state("later")) == ("cancelled", "skipped")
    helm.ask("wait", "later", code=1)

    helm.ask("redo", "a")
    helm.ask("wait", "a", "b")
    helm.add("exit 7", "--name=bad")
    helm.ask("wait", "a", "bad", "later", code=7)
    assert not job.has_ended()
    helm.close(job, 1)
    helm.ask("wait", code=1)
    assert helm.statuses() == ["succeeded", "succeeded", "cancelled", "skipped", "failed"]
    assert len(farm.lines("seen")) == 2 and len(farm.lines("pids")) == 1
    assert farm.report()["cancelled"] == 1 and "requests" not in farm.names("run")


def test_a_plain_list_is_steered_and_nothing_runs_twice(farm, helm):
    work = f"echo {{}} >> begun; {until_file('go')}; echo {{}}"
    job = helm.launch("-n", 2, "--keep-order", work, ":::", *range(1, 21))
    farm.until_lines("begun", 2)
    helm.ask("cancel", 1, 10)
    assert (
        helm.ask("add", "--cpus-per-task=2", "echo $OMP_NUM_THREADS.{}", ":::", 1, 2).out
        == "21\n22\n"
    )
    helm.ask("cancel", 11)
    farm.write("go", "")
    job.wait(1)
    ran = [str(task) for task in range(2, 21) if task not in (10, 11)]
    assert job.out.split() == [*ran, "2.1", "2.2"]
    assert sorted(farm.lines("begun")) == sorted(["1", *ran])


def test_a_wide_task_that_is_added_waits_for_the_plain_ones_that_run(farm, helm):
    job = helm.launch("-n", 2, farm.tasks(f"touch up; {until_file('go')}; touch done"))
    wait_until((farm.folder / "up").exists)
    helm.add("test -e done", "--cpus-per-task=2", "--name=wide")
    wait_until(lambda: "2 CPUs" in helm.ask("explain", "wide").out, "its reason to wait")
    farm.write("go", "")
    job.wait()


def test_a_cancelled_task_stays_so_until_it_is_redone(farm, helm):
    tasks = farm.tasks("echo a >> log #: name=a", "echo b >> log #: name=b after=a", "true")
    helm.ask("add", tasks)
    helm.ask("cancel", "a")
    assert helm.state("b") == "skipped"
    assert "1 task is cancelled" in farm.call("gruppetto", "run", "run", code=1).err
    farm.run("--resume", tasks, code=1)
    assert "which is cancelled" in helm.ask("explain", "b").out and not farm.lines("log")
    assert "nothing is cancelled" in helm.ask("cancel", 3).err
    helm.ask("redo", "a")
    helm.ask("wait", "b", code=75)
    farm.call("gruppetto", "run", "run")
    assert farm.lines("log") == ["a", "b"]


def test_cancel_all_ends_a_run_and_a_resume_runs_nothing(farm, helm):
    arguments = ["-n", 2, "--idempotent", FOREVER + " # {}", ":::", *range(50)]
    job = helm.launch(*arguments)
    farm.until_lines("pids", 2)
    assert "50 tasks are cancelled" in helm.ask("cancel", "--all").err
    job.wait(1)
    farm.run("--resume", *arguments, code=1)
    assert helm.statuses() == 50 * ["cancelled"] and len(farm.lines("pids")) == 2


def test_a_cancelled_task_of_a_shape_too_large_does_not_block_the_start(farm, helm):
    helm.add("true")
    helm.add("true", "--cpus-per-task=64")
    farm.call("gruppetto", "run", "run", "-n", 2, code=2)
    helm.ask("cancel", 2)
    farm.call("gruppetto", "run", "run", "-n", 2, code=1)
    assert helm.statuses() == ["succeeded", "cancelled"]


def test_a_running_task_that_is_redone_never_overlaps_itself(farm, helm):
    job = helm.open()
    guard = "exec 8> lock; flock -n 8 || touch overlap; trap 'sleep 0.3; exit 1' TERM"
    helm.add(f"{guard}; echo x >> begun; {until_file('go')}", "--name=a")
    farm.until_lines("begun", 1)
    helm.ask("redo", "a")
    farm.until_lines("begun", 2)
    farm.write("go", "")
    helm.close(job)
    assert [row["outcome"] for row in farm.table("attempts")] == ["cancelled", "succeeded"]
    assert not (farm.folder / "overlap").exists()


@pytest.mark.parametrize("is_live", [True, False])
def test_more_samples_and_mended_ones_reach_the_merge(farm, helm, is_live):
    job = helm.open() if is_live else None

    def merged():
        if is_live:
            helm.ask("wait", "merge")
        else:
            farm.call("gruppetto", "run", "run")
        return farm.lines("all/f")

    sample = "echo {} >> log; echo {} > {out}/f"
    helm.ask("add", "--name=s-{}", sample, ":::", "a", "b")
    helm.add(
        "find {in} -name f | sort | xargs cat > {out}/f",
        "--name=merge",
        "--after=s-*",
        "--publish=all",
    )
    assert merged() == ["a", "b"]
    helm.ask("add", "--name=s-{}", sample, ":::", "c")
    assert merged() == ["a", "b", "c"]
    helm.add("echo B > {out}/f", "--name=s-b", "--replace")
    assert merged() == ["a", "B", "c"]
    assert sorted(farm.lines("log")) == ["a", "b", "c"]
    if is_live:
        helm.close(job)


def test_equal_commands_keep_their_own_numbers_and_attributes(farm, helm):
    job = helm.open()
    say = "echo $GRUPPETTO_TASK $OMP_NUM_THREADS >> log"
    for cpus in (1, 2):
        helm.add(say, f"--cpus-per-task={cpus}")
    helm.ask("wait", 1, 2)
    helm.ask("redo", 1)
    helm.close(job)
    assert sorted(farm.lines("log")) == ["1 1", "1 1", "2 2"]


@pytest.mark.parametrize("is_live", [True, False])
def test_many_requests_at_once_each_take_effect_once(farm, helm, is_live):
    job = helm.open() if is_live else None
    with ThreadPoolExecutor(12) as pool:
        numbers = list(pool.map(lambda n: helm.add(f"echo {n} >> log").out, range(60)))
        rivals = list(pool.map(lambda n: helm.add(f": {n}", "--name=x", code=None), range(8)))
    assert sorted(map(int, numbers)) == list(range(1, 61))
    assert sorted(rival.code for rival in rivals) == [0] + 7 * [2]
    if is_live:
        helm.close(job)
    else:
        farm.call("gruppetto", "run", "run")
    commands = [row["command"] for row in farm.table("tasks")]
    assert [commands[int(number) - 1] for number in numbers] == [
        f"echo {n} >> log" for n in range(60)
    ]
    assert sorted(map(int, farm.lines("log"))) == list(range(60))


def test_requests_may_come_before_an_open_run_has_started(farm, helm):
    helm.add("touch ran")
    helm.ask("close")
    farm.run("--open")
    assert (farm.folder / "ran").exists()
    job = farm.start("gruppetto", "run", "run", "--open", "--idle-timeout", 0.2).wait()
    assert "closing: no task has come for" in job.err
    assert "the run has ended" in helm.add("true").err


def test_a_request_outlives_its_master_and_is_not_served_twice(farm, helm):
    job = helm.open()
    os.kill(helm.master(), signal.SIGSTOP)
    wait_until(lambda: status_of(helm.master())[0] == "T")
    assert "has no task" in helm.ask("cancel", "nobody", code=2).err
    assert "the request is kept" in helm.add("echo x >> log").err
    (request,) = (farm.folder / "run/requests").iterdir()
    content = request.read_bytes()
    farm.kill_all()
    job.wait(None)
    farm.call("gruppetto", "run", "run")
    # As if the master had died between the journal's entry and the file's removal.
    request.parent.mkdir(exist_ok=True)
    request.write_bytes(content)
    farm.call("gruppetto", "run", "run")
    assert farm.lines("log") == ["x"] and helm.statuses() == ["succeeded"] and not request.exists()


def test_a_request_that_the_journal_has_only_in_part_counts_for_nothing(farm, helm):
    helm.add("true")
    journal = farm.folder / "run/journal"
    before = journal.stat().st_size
    helm.ask("add", "true", ":::", "a", "b", "c")
    whole = journal.read_bytes()
    for size in range(before, len(whole), 37):
        journal.write_bytes(whole[:size])
        assert "it has 1 task" in helm.ask("status", 2, code=2).err
    assert helm.add("true").out == "2\n"


def test_a_task_that_would_be_skipped_again_is_not_redone(farm, helm):
    helm.ask(
        "add",
        farm.tasks(": #: name=a", ": #: name=b after=a", ": #: name=c after=b,d", ": #: name=d"),
    )
    helm.ask("cancel", "a")
    farm.call("gruppetto", "run", "run", code=1)
    assert "comes after a, whose status is cancelled" in helm.ask("redo", "c", code=2).err
    assert "1 task will run again" in helm.ask("redo", "d").err and helm.state("c") == "skipped"
    assert "with a result, 1 to run" in farm.call("gruppetto", "run", "run", code=1).err


def test_output_in_order_does_not_wait_at_a_skipped_task(farm, helm):
    tasks = farm.tasks("false #: name=a", "echo b #: after=a", "echo c", until_file("go"))
    job = helm.launch("-n", 2, "--keep-order", tasks)
    wait_until(lambda: job.out == "c\n")
    farm.write("go", "")
    job.wait(1)


def test_a_list_that_displaces_a_mended_task_says_so(farm, helm):
    tasks = farm.tasks("echo old #: name=a")
    farm.run(tasks)
    helm.add("echo mended", "--name=a", "--replace")
    assert farm.run("--resume", tasks).err.count("takes the place of 1 task") == 1


def test_a_serial_run_stays_open_for_longer_than_a_worker_may_be_silent(farm, helm):
    job = helm.launch("--serial", "--open")
    time.sleep(4)
    helm.add("gruppetto wait $GRUPPETTO_RUN")
    helm.ask("wait", 1, code=2)
    assert "cannot wait for its own run" in helm.close(job, 1).err and "silent" not in job.err


def test_the_index_of_a_long_journal_agrees_with_it_and_may_be_spoilt(farm, helm):
    lines = [f": {task} #: name=t{task}" for task in range(3000)]
    helm.ask("add", farm.tasks(*lines, *(f": #: name=m{n} after=t2*" for n in range(2))))
    assert farm.names("run/index") == ["names", "states"]
    helm.add("true", "--name=t5", "--replace")
    helm.add("true", "--name=late", "--after=t7")
    helm.ask("cancel", "t9")
    states = {"t0": "queued", "m1": "waiting", 6: "dropped", "t5": "queued", "t9": "cancelled"}
    states["late"] = "waiting"
    for spoil in (lambda _: None, lambda f: f.write_bytes(f.read_bytes()[:-9]), os.remove):
        for name in ("names", "states"):
            spoil(farm.folder / "run/index" / name)
            assert {task: helm.state(task) for task in states} == states
    for task, state in states.items():
        assert json.loads(helm.ask("status", task, "--json").out)["state"] == state


@needs("strace")
def test_an_idle_open_run_leaves_its_files_alone(farm, helm):
    job = helm.open()
    helm.add("true")
    helm.ask("wait", 1)
    trace = ["strace", "-f", "-y", "-e", "trace=%file,%desc", "-p", helm.master()]

    def only_looks():
        calls = farm.call("timeout", 2.5, *trace, code=None).err
        return "/requests" in calls and "status" not in calls and "/output" not in calls

    wait_until(only_looks, "the run to rest")
    helm.add("true")
    helm.close(job)
    assert helm.statuses() == 2 * ["succeeded"]
