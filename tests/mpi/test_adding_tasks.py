"""Tasks that add tasks through GRUPPETTO_RUN."""

import signal

import pytest

from harness import until_file, wait_until
from helm import KEEP_SAVING, STARTS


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
