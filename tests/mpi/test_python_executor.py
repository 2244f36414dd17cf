"""The Executor's calls, and its life within a user's process."""

import os
import signal
import sys

import pytest

from harness import mpirun, needs_python, wait_until
from scripts import script

pytestmark = needs_python("cloudpickle")


def run(farm, source, *arguments, **settings):
    return farm.python(script(source), *arguments, **settings)


def test_it_works_in_python_c_says_nothing_and_never_runs_the_script_again(farm):
    source = (
        "import gruppetto; print('once', file=open('started', 'a'), flush=True)\n"
        "with gruppetto.Executor(2, out='run') as farm:\n"
        "    print(*farm.map(lambda x, y: x * y, range(4), range(1, 9)))"
    )
    job = farm.call(sys.executable, "-c", source)
    assert (job.out, job.err, farm.lines("started")) == ("0 2 6 12\n", "", ["once"])
    assert not farm.processes()
    assert farm.report()["succeeded"] == 4 and len(farm.table("workers")) == 2


def test_each_function_is_a_step_under_its_name_and_short_tasks_travel_in_batches(farm):
    run(
        farm,
        """
        import functools
        class Model:
            def loglike(self, x): return -x
        with Executor(2, out="run") as farm:
            assert list(farm.map(abs, range(-50_000, 0))) == list(range(50_000, 0, -1))
            assert farm.submit(functools.partial(pow, 2), 3).result() == 8
            assert farm.submit(Model().loglike, 3).result() == -3
            assert list(farm.map(abs, [])) == list(farm.map(abs)) == []
            assert farm.run_folder == Path("run").resolve()
        """,
    )
    names = [task["kernel"] for task in farm.table("tasks")]
    assert set(names[:-2]) == {"abs"} and names[-2:] == ["pow", "Model.loglike"]
    assert len(farm.table("attempts")) < 5_000


def test_map_yields_results_as_they_come_and_stops_its_tasks_when_it_is_left(farm):
    run(
        farm,
        """
        def work(name):
            return 1 / 0 if name == "bad" else name if name == "quick" else hold(name)
        with Executor(2) as farm:
            results = farm.map(work, ["quick", "a"])
            assert next(results) == "quick"
            note("a.go")
            assert list(results) == ["a"]

            results = farm.map(work, ["quick", "bad", "never", "never", "never"])
            assert next(results) == "quick"
            raised(ZeroDivisionError, next, results)

            results = farm.map(work, ["quick", "never"])
            next(results)
            del results
            raised(cf.TimeoutError, list, farm.map(work, ["never"], timeout=0.1))
            raised(ZeroDivisionError, list, farm.map(work, [farm.submit(str, "bad"), "never"]))
            farm.map(note, ["unread"] * 3)
        assert len(lines("unread")) == 3
        """,
    )


def test_only_the_farms_cancel_stops_a_task_that_runs(farm):
    run(
        farm,
        """
        with Executor(1, out="run") as farm:
            first, _, last = [farm.submit(hold, name) for name in ("first", "next", "last")]
            child = farm.submit(str, last)
            until(lambda: lines("first.started"))
            assert first.running() and not last.running()
            assert not first.cancel() and not first.cancelled()
            assert last.cancel() and last.cancel() and last.cancelled()
            assert "cancelled" in raised(TaskError, child.result).cause
            note("next.go")
            assert farm.cancel(first) and first.cancelled()
            assert cf.wait([first, last]).not_done == set()
            raised(cf.CancelledError, first.result)
            until(lambda: not Path("/proc", lines("first.started")[0]).exists())
            done = farm.submit(abs, -1)
            assert done.result() == 1 and not farm.cancel(done)
        assert not lines("last.started")
        """,
    )


def test_the_first_task_is_given_to_a_worker_within_its_submit(farm):
    run(
        farm,
        """
        for _ in range(3):
            with Executor(5) as farm:
                assert not farm.submit(abs, 1).cancel()
        """,
    )


def test_a_task_that_asks_whether_it_is_cancelled_keeps_its_process(farm):
    run(
        farm,
        """
        def polite():
            gruppetto.cancelled()
            note("started", os.getpid())
            until(gruppetto.cancelled)
        with Executor(1) as farm:
            future = farm.submit(polite)
            until(lambda: lines("started"))
            farm.cancel(future)
            assert [str(farm.submit(os.getpid).result())] == lines("started")
        """,
    )


def test_futures_stand_for_their_results_at_any_depth(farm):
    run(
        farm,
        """
        def grow(values):
            values.append(len(values))
            return values
        with Executor(2) as farm, Executor(1) as other:
            late = farm.submit(hold, "late")
            joined = farm.submit(lambda parts, end: "".join(parts["all"]) + end,
                                 {"all": [late, "-"]}, end=late)
            captured = [farm.submit(lambda: each) for each in (late, joined)]
            note("late.go")
            assert [each.result() for each in captured] == ["late", "late-late"]
            assert list(farm.map(len, [late, "ab", joined])) == [4, 2, 9]
            assert other.submit(str.upper, farm.submit(str, late)).result() == "LATE"

            start = farm.submit(list)
            assert [farm.submit(grow, start).result() for _ in range(4)] == [[0]] * 4

            broken = farm.submit(divmod, 1, 0)
            error = raised(TaskError, farm.submit(abs, farm.submit(abs, broken)).result)
            assert "ZeroDivisionError" in error.cause
            assert error.__cause__.__cause__ is broken.exception()
        """,
    )


def test_resources_and_priorities_are_those_of_cpp(farm):
    run(
        farm,
        """
        with Executor(2) as farm:
            threads = farm.using(cpus=2).submit(lambda: len(os.sched_getaffinity(0)))
            assert threads.result() == min(2, len(os.sched_getaffinity(0)))
            assert "64 CPUs" in str(raised(ValueError, farm.using(cpus=64).submit, abs, 1))
            assert str(raised(ValueError, farm.using(cpus=-1).map, abs, [1]))[:10] == "cpus is -1"
            assert "'lots'" in str(raised(ValueError, farm.using, mem="lots"))
            raised(TypeError, farm.using, cpus=1.5)
        with Executor(1) as farm:
            blockers = [farm.submit(hold, "blocker") for _ in range(2)]
            for priority in 1, 3, 2:
                farm.using(priority=priority).submit(note, "order", priority)
            note("blocker.go")
        assert lines("order") == ["3", "2", "1"]
        """,
    )


def test_a_task_has_a_seed_a_worker_a_folder_and_the_scripts_surroundings(farm):
    job = run(
        farm,
        """
        import random
        def about(_):
            (gruppetto.output_dir() / "file").write_text("kept")
            return gruppetto.seed(), gruppetto.worker(), os.environ["LATE"], os.getcwd(), *sys.argv
        os.environ["LATE"] = "set"
        print("before", end=" ")
        with Executor(2, out="run") as farm:
            seeds, workers, *rest = map(set, zip(*farm.map(about, "abc")))
            assert len(seeds) == 3 and workers <= {1, 2}
            assert rest == [{"set"}, {os.getcwd()}, {"script.py"}, {"word"}]
            assert Path("run/results/3/file").read_text() == "kept"
            farm.submit(print, "from a task", end="").result()

            def draw(name):
                note("drawing")
                until(lambda: len(lines("drawing")) == 2)
                return random.random()
            assert len({each.result() for each in [farm.submit(draw, n) for n in "ab"]}) == 2

        gruppetto.progress(1, 2), gruppetto.tick(), gruppetto.checkpoint(1)
        assert gruppetto.restore(7) == 7 and not gruppetto.cancelled()
        assert "only for a task" in str(raised(RuntimeError, gruppetto.seed))
        """,
        "word",
    )
    assert job.out == "before from a task"


def test_the_initializer_runs_once_in_each_runner_and_tasks_see_its_globals(farm):
    run(
        farm,
        """
        import multiprocessing
        table, cache, scale = None, {}, 1
        def load(size):
            global table
            note("loaded")
            table, cache["size"] = list(range(size * scale)), size
        with Executor(1, initializer=load, initargs=[3]) as farm:
            scale = 10
            assert list(farm.map(lambda i: table[i] * scale + cache["size"], [1, 2])) == [13, 23]
            assert len(lines("loaded")) == 1
            raised(TaskError, farm.submit(os._exit, 1).result)
            assert farm.submit(lambda: table).result() == [0, 1, 2] and len(lines("loaded")) == 2
            with multiprocessing.get_context("fork").Manager() as manager:
                queue = manager.Queue()
                farm.submit(queue.put, "through").result()
                assert queue.get() == "through"
        with Executor(1, initializer=divmod, initargs=(1, 0)) as farm:
            error = raised(cf.BrokenExecutor, farm.submit(abs, 1).result)
            assert "the initializer raised ZeroDivisionError" in str(error)
        """,
    )


def test_shell_gives_a_future_of_a_command(farm):
    job = run(
        farm,
        """
        import subprocess
        with Executor(1, out="a run") as farm:
            ended = farm.shell("echo $GRUPPETTO_TASK | tee {out}/f; echo oh >&2")
            assert (ended.result().stdout, ended.result().stderr) == ("1\\n", "oh\\n")
            assert Path("a run/results/1/f").read_text() == "1\\n"
            assert farm.submit(lambda done: done.returncode, ended).result() == 0
            error = raised(subprocess.CalledProcessError, farm.shell("echo why; exit 3").result)
            assert (error.returncode, error.stdout) == (3, "why\\n")
            endless = farm.shell("echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 999")
            until_file("pid")
            farm.cancel(endless)
            until(lambda: not Path("/proc", lines("pid")[0]).exists())
        """,
    )
    assert (job.out, job.err) == ("1\nwhy\n", "oh\n")


def test_executors_work_in_turn_at_once_and_within_a_task_each_with_a_run_of_its_own(farm):
    run(
        farm,
        """
        def nested(count):
            with Executor(1, out="inner") as inner:
                return sum(inner.map(abs, range(count)))
        def alone(number):
            with Executor(1) as farm:
                return farm.submit(abs, -number).result()
        with Executor(1) as farm:
            assert farm.submit(nested, 4).result() == 6
        with cf.ThreadPoolExecutor() as threads:
            assert list(threads.map(alone, [1, 2])) == [1, 2]
        """,
        env={"GRUPPETTO_OPTIONS": "--out run"},
    )
    runs = ["run", "run-phase2", "run-phase3", "inner"]
    assert [farm.report(name)["succeeded"] for name in runs] == [1, 1, 1, 4]


def test_threads_and_callbacks_may_submit_and_a_forked_child_may_not(farm):
    run(
        farm,
        """
        with Executor(2) as farm:
            def use(start):
                futures = [farm.submit(abs, -n) for n in range(start, start + 100)]
                return sum(each.result() for each in futures) + sum(farm.map(abs, range(start)))
            with cf.ThreadPoolExecutor(4) as threads:
                assert list(threads.map(use, range(8))) == [
                    sum(range(n + 100)) for n in range(8)]
            farm.submit(abs, 1).add_done_callback(lambda _: farm.submit(note, "second"))
            until_file("second")
            if (child := os.fork()) == 0:
                assert "forked" in str(raised(RuntimeError, farm.submit, abs, 1))
                sys.exit(7)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
            assert farm.submit(abs, -1).result() == 1
        """,
    )


def test_an_executor_that_is_dropped_finishes_its_tasks_and_ends(farm):
    run(
        farm,
        """
        future = Executor(1, out="run").using(priority=1).submit(hold, "task")
        note("task.go")
        assert future.result() == "task"
        until_file("run/run.h5")
        """,
    )


def test_tasks_finish_though_a_multiprocessing_child_ends_without_a_shutdown(farm):
    run(
        farm,
        """
        import multiprocessing
        def child():
            global farm
            farm = Executor(1)
            farm.submit(lambda: time.sleep(0.3) or note("done"))
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start(), process.join()
        assert lines("done")
        """,
    )


def test_a_child_that_a_task_forks_does_not_answer_for_it(farm):
    run(
        farm,
        """
        def fork(end):
            if (child := os.fork()) == 0:
                return end(5)
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with Executor(1) as farm:
            assert list(farm.map(fork, [sys.exit, abs, len])) == [5, 0, 1]
        """,
    )


def test_it_works_with_closed_standard_streams(farm):
    source = "Executor(1, out='run').submit(os.write, 2, b'no part of the journal').result()"
    farm.write("script.py", script(source))
    farm.call("bash", "-c", '"$0" script.py <&- >&- 2>&-', sys.executable)
    assert farm.call("gruppetto", "report", "run").err == "" and farm.report()["succeeded"] == 1


def test_bad_options_are_named_as_keywords_and_leave_nothing_behind(farm):
    run(
        farm,
        """
        def refusal(**keywords):
            return str(raised((ValueError, TypeError), Executor, 1, **keywords))
        assert refusal(resume=True) == "resume=True needs out, to name the run"
        assert refusal(retries=-1) == "retries cannot be negative"
        assert refusal(retries="3") == "retries cannot be '3'"
        assert refusal(exclude="node7") == "exclude cannot be 'node7'"
        assert "wishful" in refusal(policy="wishful") and "nowhere" in refusal(workdir="nowhere")
        assert sorted(os.listdir()) == sorted(n for n in os.listdir() if n[0] in ".s")
        with Executor(1, out="run"):
            assert "call its shutdown() first" in refusal(out="run", resume=True)
        assert "add resume=True to continue it or overwrite=True" in refusal(out="run")
        os.environ["GRUPPETTO_OPTIONS"] = "--retries many"
        assert refusal().startswith("GRUPPETTO_OPTIONS: --retries takes")
        """,
    )


def test_the_farms_messages_go_to_its_logger(farm):
    job = run(
        farm,
        """
        import logging
        logging.basicConfig(level=logging.INFO, format="%(name)s %(levelname)s %(message)s")
        with Executor(1, out="run") as farm:
            farm.submit(abs, 1)
        """,
    )
    assert "gruppetto INFO gruppetto: the record is run/run.h5" in job.err


def test_serial_runs_tasks_in_the_scripts_own_process(farm):
    run(
        farm,
        """
        with Executor(serial=True, out="run") as farm:
            table = farm.share([5, 6])
            assert farm.submit(os.getpid).result() == os.getpid()
            assert list(farm.map(lambda i: table[i], [1, 0])) == [6, 5]
            assert farm.submit(abs, farm.submit(int, "-2")).result() == 2
            raised(ZeroDivisionError, farm.submit(divmod, 1, 0).result)
        """,
    )
    assert (farm.report()["succeeded"], farm.report()["failed"]) == (5, 1)


def test_under_mpirun_one_rank_works_and_several_are_told_what_to_do(farm):
    farm.write("script.py", script("print(Executor(2).submit(abs, -3).result())"))
    assert farm.call(*mpirun(1), sys.executable, "script.py").out == "3\n"
    job = farm.call(*mpirun(2), sys.executable, "script.py", code=None)
    assert job.code != 0 and "started as 2 ranks" in job.err and "run `python script.py`" in job.err
    assert len(farm.names("gruppetto-runs")) == 1


def test_another_host_can_join_and_gets_the_initializer(farm):
    job = farm.start_python(
        script(
            """
            def meet(_):
                note("met", gruppetto.worker())
                until(lambda: len(set(lines("met"))) == 3)
                return greeting
            def prepare():
                global greeting
                greeting = "hello"
            with Executor(1, out="run", initializer=prepare) as farm:
                assert list(farm.map(meet, range(6))) == ["hello"] * 6
            """
        )
    )
    farm.until_lines("met", 1)
    joined = farm.start("gruppetto", "join", "run", "-n", 2, env={"PYTHONPATH": ""})
    job.wait()
    assert "the run has ended" in joined.wait().err and len(farm.table("workers")) == 3


WAITS = {
    "in a map": "with Executor(2, out='run') as farm: list(farm.map(hold, 'abc'))",
    "for a future": "Executor(2, out='run').submit(hold, 'a').result()",
    "in a shutdown": "with Executor(2, out='run') as farm: farm.submit(hold, 'a')",
    "in a serial task": "list(Executor(serial=True, out='run').map(hold, 'ab'))",
    "at the exit": "farm = Executor(2, out='run'); farm.submit(hold, 'a')",
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_raises_keyboard_interrupt_and_leaves_no_process(farm, wait):
    job = farm.start_python(script(WAITS[wait]))
    farm.until_lines("a.started", 1)
    wait_until(lambda: "S" in open(f"/proc/{job.process.pid}/stat").read().split()[2])
    os.killpg(job.process.pid, signal.SIGINT)
    job.wait(None)
    assert "KeyboardInterrupt" in job.err.splitlines()[-1] and job.err.count("Traceback") == 1
    assert not farm.processes() and farm.report()["unfinished"] >= 1


def test_after_ctrl_c_that_is_caught_as_in_a_notebook_the_executor_goes_on(farm):
    job = farm.start_python(
        script(
            """
            farm = Executor(1)
            raised(KeyboardInterrupt, lambda: list(farm.map(hold, "ab")))
            print(farm.submit(abs, -5).result())
            """
        )
    )
    farm.until_lines("a.started", 1)
    os.killpg(job.process.pid, signal.SIGINT)
    assert job.wait().out == "5\n"
