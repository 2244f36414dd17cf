"""add, cancel, redo, wait and close, on runs in every state."""

import json
import os
import shutil
import signal
import time

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import SOURCE, mpirun, needs, status_of, until_file, wait_until

FOREVER = "echo $$ >> pids; exec sleep 1000"
KEEP_SAVING = (
    "c=$GRUPPETTO_CHECKPOINT; while echo 1 > $c.new; do mv $c.new $c; touch saved; sleep 0.02; done"
)


class Helm:
    def __init__(self, farm):
        self.farm = farm

    def ask(self, verb, *arguments, **settings):
        return self.farm.call("gruppetto", verb, "run", *arguments, **settings)

    def add(self, command, *flags, **settings):
        return self.ask("add", *flags, "--", command, **settings)

    def state(self, task):
        return self.ask("status", task).out.strip()

    def until(self, task, state):
        wait_until(lambda: self.state(task) == state, f"task {task} to be {state}")

    def launch(self, *arguments, start=()):
        job = self.farm.start(*start, "gruppetto", "run", "--out", "run", *arguments)
        return job.until_said("the run is in")

    def open(self, *flags):
        return self.launch("-n", 2, "--open", *flags)

    def close(self, job, code=0):
        self.ask("close")
        return job.wait(code)

    def statuses(self):
        return [row["status"] for row in self.farm.table("tasks")]

    def master(self):
        return self.farm.rank(0)


@pytest.fixture
def helm(farm):
    return Helm(farm)


STARTS = {"bare": ([], ["-n", 2]), "mpirun": (mpirun(3), []), "serial": ([], ["--serial"])}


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


@pytest.mark.sanitized
@pytest.mark.parametrize("way", ["bare", "serial"])
def test_only_what_a_winning_attempt_adds_is_added(farm, helm, way):
    split = (
        "gruppetto add $GRUPPETTO_RUN --name 'part-{}' 'echo {} > {out}/f' "
        "::: 1.$GRUPPETTO_ATTEMPT 2\n"
        "gruppetto add $GRUPPETTO_RUN --after 'part-*' -- 'cat $(find {in} -name f) > all'\n"
        "[ $GRUPPETTO_ATTEMPT = 2 ]\n"
    )
    fails = "gruppetto add $GRUPPETTO_RUN -- touch never; false"
    tasks = farm.tasks(f"bash {farm.write('split.sh', split)} #: retries=1", fails)
    assert farm.run(*STARTS[way][1], tasks, code=1).out == ""
    assert farm.lines("all") == ["1.2", "2"] and len(farm.table("tasks")) == 5


def test_what_a_losing_copy_adds_is_not_added(farm, helm):
    add = "gruppetto add $GRUPPETTO_RUN -- echo from $GRUPPETTO_WORKER"
    tasks = farm.tasks(f"{add}; echo >> begun; until [ $(wc -l < begun) = 2 ]; do sleep 0.02; done")
    farm.run("-n", 2, "--idempotent", "--policy", "dolly:budget=1,load=1", tasks)
    attempts = [row for row in farm.table("attempts") if row["task"] == 1]
    (winner,) = [row["worker"] for row in attempts if row["outcome"] == "succeeded"]
    assert len(attempts) == 2 and farm.output() == f"from {winner}\n"


def test_what_a_task_has_added_before_a_checkpoint_goes_on_with_it(farm, helm):
    script = (
        "if [ ! -e $GRUPPETTO_CHECKPOINT ]; then\n"
        "  trap 'gruppetto add $GRUPPETTO_RUN -- echo lost; exit 1' TERM\n"
        f"  gruppetto add $GRUPPETTO_RUN -- echo before; sleep 0.1; {KEEP_SAVING}\n"
        "fi\n"
        "gruppetto add $GRUPPETTO_RUN -- echo $(cat $GRUPPETTO_CHECKPOINT)\n"
    )
    job = helm.launch("-n", 1, farm.tasks(f"bash {farm.write('task.sh', script)}"))
    wait_until((farm.folder / "saved").exists)
    job.process.send_signal(signal.SIGUSR1)
    job.wait(75)
    farm.call("gruppetto", "run", "run")
    assert farm.output() == "before\n1\n"


def test_what_a_winner_has_added_survives_a_crash_before_it_is_entered(farm, helm):
    farm.run(farm.tasks("gruppetto add $GRUPPETTO_RUN -- 'echo child >> log'"))
    journal = farm.folder / "run/journal"
    journal.write_bytes(journal.read_bytes().split(b"attempt-1.")[0])
    for _ in range(2):
        farm.call("gruppetto", "run", "run")
    assert helm.statuses() == 2 * ["succeeded"] and farm.lines("log") == 2 * ["child"]


def test_additions_that_clash_only_later_are_kept_and_reported(farm, helm):
    add = "gruppetto add $GRUPPETTO_RUN --name x -- echo {}; echo >> asked; " + until_file("go")
    job = helm.launch("-n", 2, add, ":::", 1, 2)
    farm.until_lines("asked", 2)
    farm.write("go", "")
    assert "the run has a task 'x' already" in job.wait(1).err
    assert len(farm.names("run/refused")) == 1 and len(farm.table("tasks")) == 3
    helm.ask("wait", code=1)
    assert "missing: the tasks that task" in helm.ask("report").out
    farm.call("gruppetto", "run", "run", code=1)


@pytest.mark.parametrize("is_live", [True, False])
def test_a_task_that_is_redone_replaces_what_it_has_added(farm, helm, is_live):
    script = (
        'add() { gruppetto add $GRUPPETTO_RUN "$@" || exit; }\n'
        "add --name same -- 'echo same >> log'; add --name other -- \"echo other$(cat v) >> log\"\n"
        "add -- 'echo plain >> log'; add -- \"echo plain$(cat v) >> log\"\n"
    )
    farm.write("v", "1")
    job = helm.open()
    helm.add(f"bash {farm.write('split.sh', script)}", "--name=split")
    farm.until_lines("log", 4)
    helm.add("echo merge >> log", "--name=merge", "--after=same")
    helm.ask("wait", "merge", 2, 3, 4, 5)
    if not is_live:
        helm.close(job)
    farm.write("v", "2")
    farm.write("log", "")
    helm.ask("redo", "split")
    helm.close(job) if is_live else farm.call("gruppetto", "run", "run")
    assert sorted(farm.lines("log")) == ["merge", "other2", "plain", "plain2", "same"]
    listed = farm.call("gruppetto", "run", "run", "--retries=1").err
    assert "read 6 tasks" in listed and "0 to run" in listed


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


@pytest.mark.parametrize("is_live", [True, False])
def test_bad_requests_change_nothing(farm, helm, is_live):
    job = helm.open()
    helm.add("true", "--name=a")
    helm.add("true", "--name=m", "--after=a*")
    helm.ask("wait", "m")
    if not is_live:
        helm.close(job)
    journal = (farm.folder / "run/journal").read_bytes()
    refusals = {
        ("cancel", "a", "b"): "has no task 'b'",
        ("cancel",): "usage",
        ("cancel", "--all", "a"): "usage",
        ("redo", 3): "has no task '3'",
        ("wait", "b"): "has no task 'b'",
        ("output", "b", "--follow"): "has no task 'b'",
        ("output", "a", "--attempt", 2): "no attempt 2",
        ("add", "--name=a", "--", "false"): "has a task 'a' already",
        ("add", "--after=b", "--", "true"): "matches no task",
        ("add", "--name=a2", "--after=m", "--", "true"): "cycle",
        ("add", "--publish=run/x", "--", "ls {out}"): "the run's own folder",
    }
    if is_live:
        refusals["add", "--cpus-per-task=3", "--", "true"] = "no node can hold"
    for words, cause in refusals.items():
        assert cause in helm.ask(*words, code=2).err, words
    if is_live:
        helm.close(job)
    else:
        assert (farm.folder / "run/journal").read_bytes() == journal
    assert [row["task"] for row in farm.table("attempts")] == [1, 2]


def test_a_folder_that_holds_no_run_is_left_alone(farm, helm):
    (farm.folder / "run").mkdir()
    farm.write("run/thesis", "")
    for words in (["cancel", 1], ["redo", 1], ["close"], ["wait", 1], ["add", "--", "true"]):
        assert "holds no run" in helm.ask(*words, code=2).err
    assert farm.names("run") == ["thesis"]


def test_a_linked_program_takes_no_commands_but_its_tasks_can_be_cancelled(farm, helm):
    flags = {"GRUPPETTO_OPTIONS": "-n 2 --out run"}
    job = farm.start("straggler", 2, 100_000, env=flags)
    wait_until(lambda: helm.ask("status", 2, code=None).out == "running\n")
    for words in (["add", "--", "true"], ["redo", 1], ["cancel", "--all"]):
        assert "linked program" in helm.ask(*words, code=2).err
    helm.ask("cancel", 1, 2)
    assert "it was cancelled" in job.wait(None).err and job.code != 0


def kept_request(farm, helm, command):
    """The path of a request that waits for a stopped master."""
    os.kill(helm.master(), signal.SIGSTOP)
    wait_until(lambda: status_of(helm.master())[0] == "T")
    helm.add(command)
    return max((farm.folder / "run/requests").iterdir())


def test_damaged_requests_are_set_aside_and_reported(farm, helm):
    job = helm.open()
    request = kept_request(farm, helm, "echo x >> log")
    whole = request.read_bytes()
    box = request.parent
    damaged = {"empty": b"", "text": b"add true\n", "short": whole[:-3], "copy": whole}
    damaged["newer"] = whole[:8] + b"\x63" + whole[9:]
    for name, content in damaged.items():
        (box / name).write_bytes(content)
    os.mkfifo(box / "pipe")
    (box / "folder").mkdir()
    (box / "link").symlink_to(request)
    os.kill(helm.master(), signal.SIGCONT)
    helm.close(job)
    assert farm.names("run/refused") == sorted([*damaged, "pipe", "folder", "link"])
    assert job.err.count("a request is refused") == 8 and "format 99" in job.err
    assert farm.lines("log") == ["x"]


@needs("setpriv", root=True)
def test_another_users_request_is_refused(farm, helm):
    job = helm.open()
    os.chown(kept_request(farm, helm, "touch intruder"), 65534, 65534)
    os.kill(helm.master(), signal.SIGCONT)
    job.until_said("not a file of the run's owner")
    helm.close(job)
    assert not farm.table("tasks") and not (farm.folder / "intruder").exists()
    os.chown(farm.folder / "run/journal", 65534, 65534)
    assert "only its owner can steer it" in helm.add("true", code=2).err


def test_a_request_of_version_1_is_served(farm, helm):
    helm.add("true", "--name=unwanted")
    shutil.copytree(
        SOURCE / "tests/formats/v1-requests", farm.folder / "run/requests", dirs_exist_ok=True
    )
    farm.call("gruppetto", "run", "run", code=1)
    tasks = [(row["name"], row["status"]) for row in farm.table("tasks")]
    assert tasks == [("unwanted", "cancelled"), ("stored", "succeeded")]
    assert farm.output("stored") == "from a stored request\n"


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
