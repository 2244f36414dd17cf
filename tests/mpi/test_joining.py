"""Nodes that join a live run over TCP, leave it, and come back. All of it is on loopback."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import AGENT_EACH, BIN, OPEN_MPI_4, mpirun, needs, parent_of, steps, wait_until
from nodes import HELD, actions, agent_of, numbers, starts, tasks_started
from test_checkpoints import check_counting, check_restartable, restartable, until_saved

TRANSPORTS = pytest.mark.parametrize("transport", ["mpi", "tcp"])


def join(farm, *flags, **settings):
    return farm.start("gruppetto", "join", "run", *flags, **settings)


def held_run(farm, tasks, *flags, **settings):
    job = farm.launch("-n", 1, *flags, farm.tasks(*[HELD] * tasks), **settings)
    starts(farm, 1)
    return job


def finish(farm, job, tasks):
    farm.write("go", "")
    assert sorted(job.wait().out.split(), key=int) == numbers(tasks)


@pytest.mark.sanitized
@pytest.mark.parametrize("start", ["mpi", "tcp", "mpirun"])
def test_a_host_joins_works_and_is_sent_home_at_the_end(farm, start):
    launcher, flags = (mpirun(2), []) if start == "mpirun" else ([], ["--transport", start])
    words = ["gruppetto", "run", "--out", "run", "-n", 1, *flags, farm.tasks(*[HELD] * 6)]
    job = farm.start(*launcher, *words)
    starts(farm, 1)
    guest = join(farm, "-n", 2)
    assert sorted(row[1] for row in starts(farm, 3)) == numbers(3)
    finish(farm, job, 6)
    assert "the run has ended" in guest.wait().err and "joins, with 2 workers" in job.err
    assert farm.names("run") == ["journal", "output", "run.h5"]
    farm.until_no_process()


def test_a_linked_program_is_joined_from_any_folder_and_hands_its_checkpoints_over(farm):
    job = farm.start("kernels", "counting", 3, 200, "files", env={"GRUPPETTO_OPTIONS": "-n 1"})
    farm.until_lines("who", 1)
    guest = farm.start("env", "-C", "/", "gruppetto", "join", farm.folder / "run", "-n", 2)
    farm.until_lines("who", 3)
    wait_until(lambda: len(farm.names("run/checkpoints")) == 3)
    guest.process.send_signal(signal.SIGUSR1)
    assert "left the run" in guest.wait().err
    check_counting(farm, job.wait().out, 3, 200)
    assert len(farm.lines("log")) == 3 * 200 and actions(farm, "leave") == [2, 3]


def test_a_node_leaves_before_its_deadline_with_the_checkpoint_of_its_task(farm):
    job = farm.launch("-n", 1, restartable(farm, 2, 100))
    until_saved(farm)
    guest = join(farm, "-n", 1, "--walltime", 3)
    assert "left the run" in guest.wait().err
    assert "leaves: its time is up" in job.wait().err
    check_restartable(farm, 2, 100)
    (_, second, again) = [line.split() for line in farm.lines("starts")]
    assert second == ["2", "0"] and again[0] == "1" and int(again[1]) > 0
    assert farm.report()["workers_lost"] == 0


def test_a_node_takes_no_task_that_it_cannot_finish(farm):
    job = farm.launch("-n", 1, farm.tasks("sleep 4", HELD, "true"))
    starts(farm, 1)
    join(farm, "-n", 1, "--walltime", 3.9).wait()
    farm.write("go", "")
    assert "would not end in the time that it has left" in job.wait().err
    assert {row["worker"] for row in farm.table("attempts")} == {1}


@pytest.mark.sanitized
def test_a_node_that_is_stopped_gives_its_task_back_at_no_cost(farm):
    job = held_run(farm, 2)
    guest = join(farm, "-n", 1)
    starts(farm, 2)
    guest.process.send_signal(signal.SIGTERM)
    guest.wait()
    job.until_said("leaves: it was told to stop")
    wait_until(lambda: '"left"' in farm.call("gruppetto", "status", "run", "--json").out)
    finish(farm, job, 2)
    assert tasks_started(farm) == [1, 2, 2] and farm.report()["workers_lost"] == 0


def test_a_node_with_nothing_to_do_leaves_and_the_master_stops_listening(farm):
    job = held_run(farm, 1, env={"GRUPPETTO_TEST_IDLE_SECONDS": "0.5"})
    assert "access" not in farm.names("run")
    assert "as there was nothing to do" in join(farm).wait().err
    wait_until(lambda: "access" not in farm.names("run"), "the door to close")
    join(farm).wait()
    finish(farm, job, 1)


@pytest.mark.sanitized
@TRANSPORTS
def test_the_only_agent_is_killed_twice_and_comes_back(farm, transport):
    job = farm.launch("-n", 2, "--transport", transport, farm.tasks(*[HELD] * 4))
    for round in (1, 2):
        starts(farm, 2 * round)
        os.kill(agent_of(farm, 1), signal.SIGKILL)
        # A task that has been lost twice runs alone on its host.
        starts(farm, 2 * round + 1)
    finish(farm, job, 4)
    assert actions(farm, "restart") == [1, 1, 2, 2] and len(farm.table("workers")) == 2
    farm.until_no_process()


def test_the_agent_of_a_guest_and_of_a_linked_program_comes_back(farm):
    job = farm.start("kernels", "counting", 4, 150, "files")
    farm.until_lines("who", 2)
    guest = join(farm, "-n", 2)
    farm.until_lines("who", 4)
    wait_until(lambda: len(farm.names("run/checkpoints")) == 4)
    (warden,) = [p for p in farm.processes() if parent_of(p) == guest.process.pid]
    (agent,) = [p for p in farm.processes() if parent_of(p) == warden]
    for pid in (agent, farm.rank(1)):
        os.kill(pid, signal.SIGKILL)
    check_counting(farm, job.wait().out, 4, 150)
    assert actions(farm, "restart") == [1, 2, 3, 4]
    guest.wait()


@TRANSPORTS
def test_a_task_that_kills_its_agent_fails_and_the_others_succeed(farm, transport):
    deadly = "echo >> deaths; kill -KILL $(ps -o ppid= $PPID); sleep 999"
    job = farm.run(
        "-n", 1, "--transport", transport, farm.tasks("echo a", deadly, "echo b"), code=1
    )
    assert job.out.split() == ["a", "b"] and len(farm.lines("deaths")) == 3
    assert "3 workers were lost while they ran it" in job.err


def test_a_guest_outlasts_a_frozen_agent_and_ends_when_the_master_is_killed(farm):
    job = held_run(farm, 3, "--lost-after", 1)
    guest = join(farm, "-n", 1)
    starts(farm, 2)
    agent = agent_of(farm, 2)
    os.kill(agent, signal.SIGSTOP)
    job.until_said("is lost")
    os.kill(agent, signal.SIGCONT)
    starts(farm, 3)
    os.kill(farm.rank(0), signal.SIGKILL)
    job.wait(70)
    guest.wait(75)
    farm.until_no_process()


FRAGILE = {
    "ucx": "OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any "
    "UCX_TLS=tcp,self UCX_NET_DEVICES=lo",
    "ofi": "OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_mtl_ofi_provider_include=tcp;ofi_rxm "
    "FI_PROVIDER=tcp FI_TCP_IFACE=lo",
}


@pytest.mark.skipif(not OPEN_MPI_4, reason="these are the settings of Open MPI 4")
@pytest.mark.parametrize("library", FRAGILE)
@pytest.mark.parametrize("how", ["for good", "comes back", "only agent"])
def test_no_dead_rank_takes_the_master_with_it_over_ucx_or_ofi(farm, library, how):
    env = dict(setting.split("=") for setting in FRAGILE[library].split())
    env |= AGENT_EACH if how != "only agent" else {}
    flags = ["-n", 3, "--lost-after", 2, *["--inject", "kill:2@0.5"] * (how == "for good")]
    # Short tasks keep the master sending to every rank.
    tasks = farm.tasks(*[HELD.replace("until", "sleep 0.01 || until")] * 600)
    job = farm.launch(*flags, tasks, env=env)
    wait_until(lambda: any(row[1] == "2" for row in starts(farm, 20)))
    if how != "for good":
        os.kill(agent_of(farm, 2), signal.SIGKILL)
    finish(farm, job, 600)
    assert farm.report()["workers_lost"] >= 1
    farm.until_no_process()


@pytest.mark.skipif(not OPEN_MPI_4, reason="these are the settings of Open MPI 4")
@pytest.mark.parametrize("trouble", ["stall", "abort"])
def test_nodes_come_back_over_tcp_when_the_masters_mpi_fails(farm, trouble):
    env = {**AGENT_EACH, "OMPI_MCA_pml": "ob1,ucx", "LD_PRELOAD": f"{BIN}/libstalling_mpi.so"}
    job = farm.launch("-n", 2, "--lost-after", 2, farm.tasks(*[HELD] * 4), env=env)
    starts(farm, 2)
    farm.write(trouble, "")
    job.until_said("the other nodes will come back over TCP")
    starts(farm, 4)
    finish(farm, job, 4)
    farm.until_no_process()


@pytest.mark.alone
@needs("unshare", root=True)
def test_a_guest_with_another_processor_is_not_called_slow(farm):
    older = re.sub(r"(model name\s*:).*", r"\1 Older", Path("/proc/cpuinfo").read_text())
    script = (
        f"mount --bind {farm.write('cpuinfo', older)} /proc/cpuinfo; exec gruppetto join run -n 1"
    )
    # Its worker is the fifth, and a task takes six times as long there.
    task = steps(25, "0.$((GRUPPETTO_WORKER == 5 ? 1 : 0))2")
    tasks = farm.tasks(*[f"{HELD}; {task}"] * 30)
    for words, flagged in (
        (["unshare", "--mount", "sh", "-c", script], False),
        (["gruppetto", "join", "run", "-n", 1], True),
    ):
        job = farm.launch("-n", 4, "--overwrite", "--policy", "none", tasks)
        starts(farm, 4)
        guest = farm.start(*words)
        starts(farm, 5)
        finish(farm, job, 30)
        guest.wait()
        assert (5 in farm.report()["flagged_workers"]) == flagged
        for name in ("go", "log"):
            (farm.folder / name).unlink()


def test_what_cannot_be_joined_is_refused(farm):
    assert "holds no run" in join(farm).wait(2).err
    farm.run("true", ":::", 1)
    assert "has no live master" in join(farm).wait(2).err
    assert farm.names("run") == ["journal", "output", "run.h5"]
    assert "auto, mpi or tcp, not 'udp'" in farm.run("--transport=udp", "x", ":::", 1, code=2).err
    words = ["--overwrite", "--interface", "moon0", "true", ":::", 1]
    assert "has no address there, but on" in farm.run(*words, code=2).err
    assert farm.report()["succeeded"] == 1
    words = ["gruppetto", "run", "--transport", "tcp", "true", ":::", 1]
    assert "runs without mpirun" in farm.call(*mpirun(2), *words, code=None).err


def test_another_build_is_turned_away_and_the_run_goes_on(farm):
    program = bytearray((BIN / "gruppetto").read_bytes())
    build_id = program.index(b"\x03\0\0\0GNU\0") + 8
    program[build_id] ^= 1
    shutil.copymode(BIN / "gruppetto", farm.folder / farm.write("other", bytes(program)))
    job = held_run(farm, 2)
    assert "runs another build" in farm.call("./other", "join", "run", code=2).err
    job.until_said("is dropped: it runs another build")
    finish(farm, job, 2)


def test_wait_returns_the_exit_code_of_a_live_or_ended_run(farm):
    assert "holds no run" in farm.call("gruppetto", "wait", "run", code=2).err
    job = farm.launch("-n", 1, farm.tasks(HELD, "false"))
    starts(farm, 1)
    waiting = farm.start("gruppetto", "wait", "run")
    job.process.send_signal(signal.SIGTERM)
    waiting.wait(75)
    farm.write("go", "")
    farm.run("--resume", "tasks.txt", code=1)
    farm.call("gruppetto", "wait", "run", code=1)
