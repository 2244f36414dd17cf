"""Faults of the supervisor, mpirun and the master, pauses, and readers that have stalled."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import AGENT_EACH, PATIENCE, name_of, parent_of, status_of, until_file, wait_until

HELD = f"echo $$ >> log; {until_file('go')}; echo $GRUPPETTO_TASK"


def is_stopped(pid):
    return status_of(pid)[0] == "T"


class HeldRun:
    """Two tasks that wait for the file `go`, and what the run could leave behind."""

    def __init__(self, farm, tmpdir):
        self._farm, self._tmpdir = farm, tmpdir
        tasks = farm.tasks(HELD, HELD)
        env = {**AGENT_EACH, "TMPDIR": tmpdir}
        self.job = farm.launch("-n", 2, "--lost-after", 2, tasks, env=env)
        farm.until_lines("log", 2)
        supervisor, master = self.job.process.pid, farm.rank(0)
        (mpirun,) = [pid for pid in farm.processes() if parent_of(pid) == supervisor]
        self.pids = {"supervisor": supervisor, "mpirun": mpirun, "master": master}
        self.pids["worker"] = farm.rank(1)
        self._segments = re.findall(r"/dev/shm/\S+", Path(f"/proc/{master}/maps").read_text())

    def assert_nothing_is_left(self):
        self._farm.until_no_process()
        assert not any(map(os.path.exists, self._segments)) and os.listdir(self._tmpdir) == []


@pytest.fixture
def run(farm):
    with tempfile.TemporaryDirectory() as short_name:
        yield HeldRun(farm, short_name)
        farm.kill_all()


@pytest.mark.parametrize("victim, code", [("supervisor", -9), ("mpirun", 70), ("master", 70)])
def test_a_kill_leaves_nothing_behind_and_the_run_resumes(farm, run, victim, code):
    os.kill(run.pids[victim], signal.SIGKILL)
    assert code < 0 or f"{victim} died" in run.job.wait(code).err
    run.assert_nothing_is_left()
    farm.write("go", "")
    assert sorted(farm.run("--resume", "tasks.txt").out.split()) == ["1", "2"]


@pytest.mark.parametrize("victim", ["supervisor", "mpirun"])
def test_a_run_finishes_with_a_frozen_launcher(farm, run, victim):
    os.kill(run.pids[victim], signal.SIGSTOP)
    farm.write("go", "")
    assert sorted(run.job.wait().out.split()) == ["1", "2"]
    run.assert_nothing_is_left()


def test_a_frozen_mpirun_is_continued_while_tasks_still_run(run):
    os.kill(run.pids["mpirun"], signal.SIGSTOP)
    time.sleep(0.2)  # for the signal to take effect
    wait_until(lambda: not is_stopped(run.pids["mpirun"]), "mpirun to be continued")
    assert run.job.process.poll() is None


@pytest.mark.parametrize("frozen", [["master"], ["worker", "master"], ["mpirun", "master"]])
def test_a_run_ends_by_itself_with_a_frozen_master(run, frozen):
    for victim in frozen:
        os.kill(run.pids[victim], signal.SIGSTOP)
    assert "every worker is lost" in run.job.wait(75).err
    run.assert_nothing_is_left()


def test_a_stop_signal_reaches_a_frozen_master(run):
    os.kill(run.pids["master"], signal.SIGSTOP)
    os.kill(run.pids["supervisor"], signal.SIGTERM)
    assert "stopping on a signal" in run.job.wait(75).err


def test_ctrl_z_pauses_the_tasks_and_fg_lets_them_go_on(farm):
    keyboard, terminal = pty.openpty()
    shell = subprocess.Popen(
        ["setsid", "--ctty", "bash", "--norc", "-i"],
        cwd=farm.folder,
        env={**farm.env, "HISTFILE": ""},
        **dict.fromkeys(["stdin", "stdout", "stderr"], terminal),
    )
    tasks = farm.tasks(HELD, HELD)
    os.write(keyboard, f"gruppetto run -n 2 --out run {tasks} > out 2> err\n".encode())
    shells = [int(pid) for pid in farm.until_lines("log", 2)]
    ranks = [farm.rank(number) for number in range(2)]
    (supervisor,) = [pid for pid in farm.processes() if parent_of(pid) == shell.pid]
    os.write(keyboard, b"\x1a")
    wait_until(lambda: all(map(is_stopped, [*shells, *ranks, supervisor])), "all to stop")
    farm.write("go", "")
    os.write(keyboard, b"fg; exit\n")
    assert shell.wait(PATIENCE) == 0
    assert sorted(farm.lines("out")) == ["1", "2"] and len(farm.lines("log")) == 2


def full_pipe():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(writer, b"x" * 4096)
    os.set_blocking(writer, True)
    return reader, writer


@pytest.fixture
def last_supervisor(farm):
    """Its master was killed. It has tidied up, and waits for a stalled reader of its errors."""
    _reader, writer = full_pipe()
    words = ["gruppetto", "run", "-n", "1", "--out", "run", farm.tasks(HELD)]
    supervisor = subprocess.Popen(words, cwd=farm.folder, env=farm.env, stderr=writer)
    farm.until_lines("log", 1)
    os.kill(farm.rank(0), signal.SIGKILL)
    wait_until(lambda: list(farm.processes()) == [supervisor.pid], "all others to end")
    # A signal that came before the record could be what killed the master, and would give 75.
    wait_until((farm.folder / "run/run.h5").exists, "it to write the record")
    return supervisor


def test_a_stalled_reader_of_errors_does_not_keep_the_supervisor_from_tidying_up(last_supervisor):
    last_supervisor.terminate()
    assert last_supervisor.wait(PATIENCE) == 70


def test_a_supervisor_that_is_frozen_when_all_others_have_ended_goes_on(last_supervisor):
    last_supervisor.send_signal(signal.SIGSTOP)
    wait_until(lambda: is_stopped(last_supervisor.pid), "it to stop")
    last_supervisor.terminate()
    assert last_supervisor.wait(PATIENCE) == 70


def test_a_stalled_reader_of_the_programs_own_output_holds_up_no_signal(farm):
    _reader, writer = full_pipe()
    env = {**farm.env, "GRUPPETTO_OPTIONS": "-n 1 --out run"}
    supervisor = subprocess.Popen(["hello"], cwd=farm.folder, env=env, stdout=writer)
    wait_until((farm.folder / "run/run.h5").exists)
    supervisor.terminate()
    assert supervisor.wait(PATIENCE) == 75 and not farm.processes()


def test_a_command_that_is_on_its_way_to_its_keeper_outlasts_a_pause(farm):
    # The first attempt fails on cue, so that the second goes to the other worker.
    first = f"echo $PPID > keeper; {until_file('go')}; exit 1"
    task = f"if mkdir first; then {first}; fi; sleep 0.5"
    job = farm.launch("-n", 2, "--retries", 1, "--lost-after", 4, farm.tasks(task))
    busy = int(farm.until_lines("keeper", 1)[0])
    siblings = [p for p in farm.processes() if p != busy and parent_of(p) == parent_of(busy)]
    (idle,) = [pid for pid in siblings if name_of(pid) != "understudy"]
    os.kill(idle, signal.SIGSTOP)
    farm.write("go", "")
    time.sleep(0.4)
    farm.signal_all(signal.SIGSTOP)
    time.sleep(4)
    os.kill(idle, signal.SIGCONT)
    time.sleep(0.2)
    farm.signal_all(signal.SIGCONT)
    job.wait()
    assert [attempt["outcome"] for attempt in farm.table("attempts")] == ["failed", "succeeded"]


def test_a_pause_while_the_ranks_start_is_not_taken_for_a_failure(farm):
    job = farm.launch("-n", 4, "echo", ":::", 1)
    farm.rank(0)
    paused = set()
    while running := set(farm.processes()) - paused:
        for pid in sorted(running):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
        paused |= running
    time.sleep(4)  # longer than the supervisor waits for the next rank
    for pid in paused:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
    assert job.wait().out == "1\n"
