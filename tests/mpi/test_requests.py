"""Which requests a run takes, and what becomes of the others."""

import os
import signal

import pytest

from harness import needs, odd_file_system, status_of, wait_until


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


def test_an_asker_that_outlives_the_master_leaves_no_folder_of_requests(farm, helm):
    gate = farm.folder / "synced"
    gate.touch()
    job = helm.open(env=odd_file_system(SYNCS_AFTER=str(gate)))
    helm.add("true")
    gate.unlink()  # which holds the answer back
    asker = farm.start("gruppetto", "close", "run")
    wait_until(lambda: [name for name in farm.names("run/requests") if not name.endswith(".part")])
    asker.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: status_of(asker.process.pid)[0] == "T", "the asker's stop")
    gate.touch()
    job.wait()
    assert "requests" in farm.names("run")
    asker.process.send_signal(signal.SIGCONT)
    asker.wait()
    assert "requests" not in farm.names("run")
