"""An Executor whose tasks crash, whose workers fail, and whose time runs out."""

import os
import signal
import time

import pytest

from harness import needs_python, status_of, wait_until
from scripts import script

pytestmark = needs_python("cloudpickle")


def run(farm, source, *arguments, **settings):
    return farm.python(script(source), *arguments, **settings)


def test_a_crash_an_exit_or_a_kill_costs_one_task_and_never_the_pool(farm):
    job = run(
        farm,
        """
        import ctypes
        def segfault(): ctypes.string_at(0)
        def swell():
            ballast = b"x" * 400_000_000
            time.sleep(999)
        with Executor(2) as farm:
            bystander = farm.submit(hold, "bystander")
            until(lambda: lines("bystander.started"))
            def cause(future): return raised(TaskError, future.result).cause
            assert "Segmentation fault" in cause(farm.submit(segfault))
            assert "exit status 3" in cause(farm.submit(os._exit, 3))
            assert "signal 9" in cause(farm.submit(lambda: os.kill(os.getpid(), signal.SIGKILL)))
            assert "out of memory" in cause(farm.using(mem="200M").submit(swell))
            results = farm.map(lambda n: os._exit(1) if n == 700 else n, range(1000))
            assert [next(results) for _ in range(700)] == list(range(700))
            assert raised(TaskError, next, results).task > 700
            note("bystander.go")
            assert bystander.result() == "bystander" and len(lines("bystander.started")) == 1
        """,
    )
    assert "in segfault" in job.err


def test_retries_timeouts_and_fail_fast_apply(farm):
    run(
        farm,
        """
        def flaky():
            note("tries")
            return 1 / (len(lines("tries")) - 1)
        with Executor(1, retries=1) as farm:
            assert farm.submit(flaky).result() == 1
        with Executor(1, timeout=0.2) as farm:
            assert "timed out" in raised(TaskError, farm.submit(time.sleep, 999).result).cause
        with Executor(2, fail_fast=True) as farm:
            held, bad = farm.submit(hold, "held"), farm.submit(divmod, 1, 0)
            raised(ZeroDivisionError, bad.result)
            assert "first failure" in str(raised(RunStopped, held.result))
            raised(RunStopped, farm.submit, abs, 1)
        """,
    )


def test_many_exceptions_do_not_cost_the_other_tasks(farm):
    run(
        farm,
        """
        with Executor(2) as farm:
            futures = [farm.submit(lambda n: n // (n % 3 == 0), n) for n in range(300)]
            assert [each.exception() is None for each in futures] == [True, False, False] * 100
        """,
    )


@pytest.mark.parametrize("fault", ["SIGKILL", "SIGSTOP"])
def test_a_task_goes_on_from_its_checkpoint_when_its_worker_is_killed_or_frozen(farm, fault):
    run(
        farm,
        """
        import dataclasses
        @dataclasses.dataclass
        class State:
            step: int = 0
        def work():
            state = gruppetto.restore(State())
            note("victim", os.getppid() if sys.argv[1] == "SIGKILL" else os.getpid())
            note("starts", state.step)
            while len(lines("starts")) == 1:
                state.step += 1
                gruppetto.progress(state.step, 10**6)
                gruppetto.checkpoint(state)
                time.sleep(0.01)
            return state
        with Executor(2, out="run", idempotent=True) as farm:
            future = farm.submit(work)
            until(lambda: any(Path("run/checkpoints").glob("[0-9]*")))
            os.kill(int(lines("victim")[0]), getattr(signal, sys.argv[1]))
            state = future.result()
        assert type(state) is State and lines("starts") == ["0", str(state.step)] and state.step > 0
        """,
        fault,
    )


@pytest.mark.alone
def test_a_slow_worker_is_flagged_and_its_task_is_moved(farm):
    run(
        farm,
        """
        def work(n):
            for step in range(gruppetto.restore(0), 150):
                time.sleep(0.02)
                gruppetto.progress(step + 1, 150)
                gruppetto.checkpoint(step + 1)
            return n
        with Executor(6, out="run", inject=["slow:2:20"]) as farm:
            assert list(farm.map(work, range(6))) == list(range(6))
        """,
    )
    actions = {(each["action"], each["worker"]) for each in farm.table("decisions")}
    assert {("flag", 2), ("move", 2)} <= actions


def test_at_the_time_limit_futures_raise_and_a_resume_goes_on(farm):
    source = """
        def work(n):
            note("started", n)
            return n if n < 2 or Path("go").exists() else time.sleep(999)
        with Executor(2, out="run", resume=True, walltime=float(sys.argv[1])) as farm:
            futures = [farm.submit(work, n) for n in (0, 2)]
            try:
                print(*farm.map(work, [1, 3]))
            except RunStopped as stop:
                assert Path("run/run.h5").exists() and "resume=True" in str(stop)
                assert futures[0].result() == 0
                raised(RunStopped, futures[1].result)
        """
    assert "stopping: the time is up" in run(farm, source, 4).err
    farm.write("go", "")
    assert run(farm, source, 0).out == "1 3\n"
    assert sorted(farm.lines("started"))[:3] == ["0", "1", "2"]


def test_a_script_that_is_killed_leaves_no_process_and_keeps_what_it_has_seen(farm):
    source = """
        with Executor(2, out="run", resume=True) as farm:
            farm.submit(note, "ran").result()
            if len(sys.argv) > 1:
                farm.submit(hold, "held")
                if os.fork() == 0:  # it keeps the farm's descriptors open
                    until(lambda: lines("held.started"))
                    until(lambda: not Path("/proc", lines("held.started")[0]).exists())
                    os._exit(0)
                time.sleep(999)
        """
    job = farm.start_python(script(source), "hang")
    farm.until_lines("held.started", 1)
    os.kill(job.process.pid, signal.SIGKILL)
    job.wait(None)
    farm.until_no_process()
    run(farm, source)
    assert len(farm.lines("ran")) == 1


def test_a_node_whose_agent_is_killed_comes_back_over_tcp(farm):
    run(
        farm,
        """
        def parent_of(pid):
            return int(Path(f"/proc/{pid}/stat").read_text().rsplit(") ")[1].split()[1])
        def agent():
            return parent_of(os.getppid())  # by way of the keeper
        with Executor(2, out="run", lost_after=1) as farm:
            first = farm.submit(agent).result()
            assert not Path("run/access").exists()
            held = farm.submit(hold, "held")
            until(lambda: lines("held.started"))
            os.kill(first, signal.SIGKILL)
            until(lambda: len(lines("held.started")) == 2)
            note("held.go")
            assert held.result() == "held" and farm.submit(agent).result() != first
        """,
    )


def test_a_script_that_is_stopped_pauses_its_tasks_and_loses_none(farm):
    source = "print(Executor(1, out='run', lost_after=1).submit(hold, 'held').result())"
    job = farm.start_python(script(source))
    (runner,) = farm.until_lines("held.started", 1)
    os.kill(job.process.pid, signal.SIGSTOP)
    wait_until(lambda: status_of(runner)[0] == "T", "the task to pause")
    time.sleep(3)  # longer than a node waits for its master
    farm.write("held.go", "")
    os.kill(job.process.pid, signal.SIGCONT)
    assert job.wait().out == "held\n" and farm.lines("held.started") == [runner]


def test_workers_that_cannot_start_are_an_error(farm):
    job = run(
        farm,
        """
        sys.path[:] = [each for each in sys.path if each != os.environ["PYTHONPATH"]]
        assert "could not be started" in str(raised(RuntimeError, Executor, 1))
        """,
    )
    assert "No module named 'gruppetto'" in job.err
