"""The joblib back end. SciPy, emcee and scikit-learn are in test_python_examples.py."""

import collections
import signal
import textwrap
from importlib.metadata import version

import pytest

from harness import needs_python

pytestmark = needs_python("joblib")

PRELUDE = """
import os, sys, time
import gruppetto, joblib
from joblib import Parallel, delayed, parallel_backend
gruppetto.joblib.register()

def note(name, text=""):
    with open(name, "a") as file:
        print(text, file=file)

def await_lines(name, count=1):
    while not os.path.exists(name) or len(open(name).readlines()) < count:
        time.sleep(0.01)

def hang(number):
    note("hanging", os.getpid())
    await_lines("never")

def await_end_of_hanging():
    for pid in open("hanging").read().split():
        while os.path.exists(f"/proc/{pid}"):
            time.sleep(0.01)

def raised(call):
    try:
        call()
    except BaseException as error:
        return error
    raise AssertionError("nothing was raised")
"""


def script(source):
    return PRELUDE + textwrap.dedent(source)


def ran_in_session(farm, session):
    return sum(row["count"] for row in farm.table("attempts") if row["session"] == session)


def test_calls_in_a_row_share_one_run_with_a_step_for_each_function(farm):
    source = """
        def square(number):
            return number**2

        def shift(number, *, by):
            return number + by

        for n_jobs in 2, -1, 5:
            with parallel_backend("gruppetto"):
                assert Parallel(n_jobs)(map(delayed(square), range(4))) == [0, 1, 4, 9]
        with Parallel(-1, "gruppetto", batch_size=3) as parallel:
            for by in 1, 2:
                shifted = parallel(delayed(shift)(n, by=by) for n in range(20))
                assert shifted == [*range(by, 20 + by)]
            assert parallel([]) == []
            assert parallel([delayed(square)(3), delayed(shift)(3, by=1)]) == [9, 4]
        assert Parallel(1, "gruppetto")([delayed(os.getpid)()]) == [os.getpid()]
    """
    farm.python(script(source))
    [run] = farm.names("gruppetto-runs")
    kernels = [row["kernel"] for row in farm.table("tasks", f"gruppetto-runs/{run}")]
    assert collections.Counter(kernels) == {"square": 13, "shift": 41}


def test_n_jobs_is_all_workers_or_the_most_that_run_at_once(farm):
    source = """
        def meet(group, size):
            note(group)
            await_lines(group, size)
            return gruppetto.worker()

        def count_others(number):
            os.makedirs(f"running/{number}")
            time.sleep(0.1)
            count = len(os.listdir("running"))
            os.rmdir(f"running/{number}")
            return count

        with gruppetto.Executor(4, out="run") as farm, parallel_backend("gruppetto", executor=farm):
            assert [joblib.effective_n_jobs(n) for n in (-1, -2, 2)] == [4, 3, 2]
            assert sorted(Parallel()(delayed(meet)("all", 4) for _ in range(4))) == [1, 2, 3, 4]
            assert len(set(Parallel(2)(delayed(meet)("two", 2) for _ in range(2)))) == 2
            assert max(Parallel(2, pre_dispatch="all")(map(delayed(count_others), range(8)))) <= 2
        with parallel_backend("gruppetto", max_workers=1, out="single"):
            assert Parallel()([delayed(gruppetto.worker)()]) == [1]
    """
    farm.python(script(source))
    assert farm.report()["succeeded"] == 14 and farm.report("single")["succeeded"] == 1


def test_wrong_keywords_are_named(farm):
    source = """
        farm = gruppetto.Executor(1)
        for keywords in {"workers": 2}, {"executor": 2}, {"executor": farm, "seed": 1}:
            print(raised(lambda: parallel_backend("gruppetto", **keywords)))
    """
    assert farm.python(script(source)).out.splitlines() == [
        "workers is no keyword of gruppetto.Executor",
        "executor takes a gruppetto.Executor, not 2",
        "give seed to the Executor, not beside executor=",
    ]


def test_nested_calls_stay_in_their_task(farm):
    source = """
        def nest():
            calls = [delayed(os.getpid)()] * 3
            pids = Parallel(2)(calls) + Parallel(-1, "gruppetto")(calls)
            with parallel_backend("gruppetto"):
                pids += Parallel()(calls)
            return pids == [os.getpid()] * 9

        assert Parallel(2, "gruppetto")([delayed(nest)()] * 2) == [True, True]
    """
    farm.python(script(source))
    assert len(farm.names("gruppetto-runs")) == 1


def test_any_failure_stops_the_rest_and_the_farm_goes_on(farm):
    source = """
        import multiprocessing, threading

        def fail(how):
            await_lines("hanging")
            return os._exit(3) if how == "crash" else {}[how]

        def broken_generator():
            yield from map(delayed(abs), range(10))
            raise OSError("no more")

        rest = [delayed(hang)(number) for number in range(50)]
        with parallel_backend("gruppetto", max_workers=2, out="run"), Parallel() as parallel:
            for how, kind in ("key", KeyError), ("crash", gruppetto.TaskError):
                error = raised(lambda: parallel([rest[0], delayed(fail)(how), *rest]))
                assert type(error) is kind, repr(error)
                await_end_of_hanging()
                os.remove("hanging")
            assert "pickle" in str(raised(lambda: parallel([delayed(id)(threading.Lock()), *rest])))
            assert str(raised(lambda: parallel(broken_generator()))) == "no more"
            error = raised(lambda: Parallel(timeout=0.1)(rest))
            assert isinstance(error, (multiprocessing.TimeoutError, TimeoutError)), repr(error)
            assert parallel(map(delayed(abs), [-1, -2])) == [1, 2]
    """
    farm.python(script(source))
    assert farm.report()["unfinished"] == 0


@pytest.mark.parametrize("is_caught", [True, False], ids=["caught", "uncaught"])
def test_ctrl_c_stops_the_tasks(farm, is_caught):
    source = f"""
        with parallel_backend("gruppetto", max_workers=2):
            try:
                Parallel()(map(delayed(hang), range(50)))
            except KeyboardInterrupt:
                if not {is_caught}:
                    raise
            await_end_of_hanging()
            assert Parallel()([delayed(abs)(-1)]) == [1]
    """
    job = farm.start_python(script(source))
    farm.until_lines("hanging", 2)
    job.process.send_signal(signal.SIGINT)
    job.wait(0 if is_caught else -signal.SIGINT)
    farm.until_no_process()


def test_a_stopped_run_raises(farm):
    source = """
        with parallel_backend("gruppetto", max_workers=2, fail_fast=True):
            raised(lambda: Parallel()([delayed(divmod)(1, 0)]))
            error = raised(lambda: Parallel()(map(delayed(hang), range(9))))
            assert isinstance(error, gruppetto.RunStopped), repr(error)
    """
    farm.python(script(source))


def test_a_resume_knows_the_calls_in_any_batches(farm):
    source = """
        import numpy
        table = numpy.arange(200_000.0)
        table[0] = int(sys.argv[2])
        with parallel_backend("gruppetto", max_workers=2, out="run", resume=True):
            parallel = Parallel(batch_size=int(sys.argv[1]))
            print(*parallel(delayed(numpy.take)(table, row) for row in range(30)))
    """
    first = farm.python(script(source), 1, 0).out
    assert first.split() == [f"{row}.0" for row in range(30)]
    assert farm.python(script(source), 7, 0).out == first
    assert farm.python(script(source), 7, 5).out == "5" + first[1:]
    assert [ran_in_session(farm, session) for session in (1, 2, 3)] == [30, 0, 30]


@needs_python("pandas", "scipy")
def test_large_arguments_are_shared_once_a_call_and_cannot_be_changed_by_a_task(farm):
    source = """
        import numpy, pandas, scipy.sparse
        array = numpy.ones(200_000)
        frame = pandas.DataFrame({"a": array})
        matrix = scipy.sparse.csr_matrix(array)

        class Counting(gruppetto.Executor):
            def share(self, value):
                shared.append(type(value))
                return super().share(value)

        def look(array, frame, *, matrix):
            seen = array.sum(), array.flags.writeable, list(frame), matrix.sum()
            frame["added"] = 1
            matrix.data = matrix.data * 2
            return seen

        def write(mapped):
            mapped[0] = 1

        shared = []
        calls = [delayed(look)(array, frame, matrix=matrix)] * 6
        with Counting(2) as farm, parallel_backend("gruppetto", executor=farm):
            with Parallel() as parallel:
                assert parallel(calls) == [(200_000, False, ["a"], 200_000)] * 6
                assert shared == [type(array), type(frame), type(matrix)]
                array[0] = 2
                assert parallel(calls[:1])[0][0] == 200_001
                # These may come to lie at one address.
                fresh = (delayed(numpy.mean)(numpy.full(200_000, n)) for n in range(12))
                assert parallel(fresh) == [*range(12)]
                mapped = numpy.memmap("mapped", mode="w+", shape=4)
                assert "read-only" in str(raised(lambda: parallel([delayed(write)(mapped)])))
            assert Parallel(max_nbytes=None)(calls[:1])[0][1] is True
    """
    farm.python(script(source))


def test_generators_are_lazy_and_dropping_one_spares_another(farm):
    if tuple(map(int, version("joblib").split(".")[:2])) < (1, 4):
        pytest.skip("return_as needs joblib 1.4")
    source = """
        import itertools

        def after(name):
            await_lines(name)
            return name

        with joblib.parallel_config("gruppetto", max_workers=4):
            kept = Parallel(return_as="generator_unordered")(map(delayed(after), "ab"))
            endless = Parallel(2, return_as="generator")(
                delayed(abs if n < 3 else hang)(n) for n in itertools.count()
            )
            assert list(itertools.islice(endless, 3)) == [0, 1, 2]
            await_lines("hanging")
            del endless
            await_end_of_hanging()
            note("b")
            assert next(kept) == "b"
            note("a")
            assert list(kept) == ["a"]
    """
    farm.python(script(source))
