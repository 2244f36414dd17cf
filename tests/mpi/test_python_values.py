"""What travels between a script and its tasks: functions, values, arrays and exceptions."""

from harness import needs_python
from scripts import script

pytestmark = needs_python("cloudpickle", "numpy")


def run(farm, source, **settings):
    return farm.python(script(source), **settings)


def test_values_come_back_as_they_were(farm):
    run(
        farm,
        r"""
        import collections, decimal, enum
        class Number(int): pass
        class Colour(enum.Enum): RED = 1
        Pair = collections.namedtuple("Pair", "x y")
        values = [None, True, False, 0, -2**63, 2**63, 10**40, -0.0, float("inf"), 1j, "", "é\0",
                  "\udc80", b"", b"\xff", (), (1, ("a", (None, (2.5, (b"deep",))))), [1, (2,)],
                  {"k": {1}}, Number(3), Colour.RED, Pair(1, [2]), decimal.Decimal("0.1"),
                  bytearray(b"x"), Pair, abs]
        with Executor(2) as farm:
            mapped = list(farm.map(lambda x: x, values))
            submitted = [farm.submit(lambda x: x, x=each).result() for each in values]
        for back in mapped, submitted:
            assert [(type(x), repr(x)) for x in back] == [(type(x), repr(x)) for x in values]
        assert mapped[20] is Colour.RED
        """,
    )


def test_a_function_is_sent_as_it_is_at_each_call(farm):
    farm.write("later.py", "def triple(x): return 3 * x\n")
    run(
        farm,
        """
        import functools
        with Executor(1) as farm:
            weights = [1]
            def helper(x): return x * weights[0]
            def work(x): return helper(x)
            results = [farm.submit(work, 2)]
            weights[0] = 5
            results.append(farm.submit(work, 2))
            def helper(x): return -x
            results.append(farm.submit(work, 2))
            assert [each.result() for each in results] == [2, 10, -2]

            @functools.cache
            def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
            assert farm.submit(fibonacci, 80).result() == fibonacci(80)
            assert farm.submit(lambda n: lambda x: x + n, 1).result()(2) == 3

            os.mkdir("lib"), os.rename("later.py", "lib/later.py"), sys.path.append("lib")
            import later
            assert farm.submit(later.triple, 2).result() == 6
        """,
    )


def test_the_scripts_classes_come_back_as_themselves_and_stay_untouched(farm):
    run(
        farm,
        """
        import dataclasses
        def define():
            @dataclasses.dataclass
            class Point:
                x: int
                def moved(self): return Point(self.x + step)
            return Point
        step = 1
        with Executor(2) as farm:
            for Point in define(), define():
                method = Point.moved
                first = farm.submit(Point, 1)
                assert first.result() == Point(1)
                assert farm.submit(lambda p: p.moved(), first).result() == Point(2)
                assert list(farm.map(lambda p: p.moved(), [Point(5)] * 2)) == [Point(6)] * 2
                shared = farm.share(Point(7))
                assert farm.submit(lambda: (shared, isinstance(shared, Point))).result() == (
                    Point(7), True)
                assert Point.moved is method
            namesakes = [define()(1), define()(2)]
            assert farm.submit(list, namesakes).result() == namesakes
        """,
    )


def test_a_class_is_as_it_was_at_each_call_and_keeps_what_the_initializer_has_set(farm):
    run(
        farm,
        """
        class Config:
            model = None
            def scaled(self): return Config.x * scale
        def prepare(): Config.model = "loaded"
        def read(config): return config.scaled(), Config.model
        with Executor(1, initializer=prepare) as farm:
            shared = farm.share(Config())
            hold_up = farm.submit(hold, "first")
            futures = []
            for Config.x, scale in (1, 1), (2, 1), (1, 1), (1, 3), (1, 1):
                futures.append(farm.submit(read, shared))
            note("first.go")
            assert [each.result() for each in futures] == [(n, "loaded") for n in (1, 2, 1, 3, 1)]
        method = Config.scaled
        with Executor(serial=True) as farm:
            assert farm.submit(read, Config()).result() == (1, None) and Config.scaled is method
        """,
    )


def test_each_task_gets_its_own_copy_of_a_methods_object_and_a_partials_arguments(farm):
    run(
        farm,
        """
        import functools
        import numpy as np
        class Walk:
            def __init__(self): self.place, self.step = np.zeros(1), lambda n: n
            def __call__(self, n): return self.run(n)
            def run(self, n):
                self.place += self.step(n)
                return self.place[0]
        def push(items, item): return items.append(item) or len(items)
        with Executor(1) as farm:
            for function in Walk().run, Walk(), functools.partial(push, []):
                assert [farm.submit(function, 1).result() for _ in range(2)] == [1, 1]
                assert list(farm.map(function, [1] * 3)) == [1] * 3
            assert list(farm.map([7, 8].pop, [0, 0])) == [7, 7]
        """,
    )


def test_what_plain_cloudpickle_trips_over_travels(farm):
    run(
        farm,
        """
        import functools, typing
        from numpy import sin
        class Pair(typing.NamedTuple):
            x: int
            y: int = 2
        class Mesh:
            @functools.cached_property
            def size(self): return 3
        class Node: pass
        nodes = [Node() for _ in range(49)]
        for n, node in enumerate(nodes):
            node.near = {nodes[m] for m in (n - 7, n - 1, n + 1, n + 7) if 0 <= m < 49}
        with Executor(1) as farm:
            assert farm.submit(lambda: (sin(0), Pair(1), Mesh().size)).result() == (0, (1, 2), 3)
            assert farm.submit(len, nodes).result() == 49
        """,
    )


def test_arrays_travel_whole_and_can_be_changed_on_both_sides(farm):
    run(
        farm,
        """
        import numpy as np
        def doubled(a):
            a *= 2
            return a, a.flags.aligned
        grid = np.arange(600_000.0).reshape(1000, 600)
        arrays = [grid, grid.T, grid[::2, ::3], grid[:0], np.array(1.5), grid.astype(">i2"),
                  np.array([[1], "b"], dtype=object)]
        with Executor(2) as farm:
            for sent, (back, aligned) in zip(arrays, farm.map(doubled, arrays)):
                assert np.array_equal(back, sent * 2) and aligned and back.flags.writeable
            before = grid.copy()
            blocker = farm.submit(hold, "blocker")
            future = farm.submit(lambda a, _: a, grid, blocker)
            grid[:] = 0
            note("blocker.go")
            future.result()[:] = 1
            assert np.array_equal(farm.submit(lambda a: a, future).result(), before)
        """,
    )


def test_an_array_that_many_waiting_tasks_take_is_held_once_and_each_gets_its_own(farm):
    run(
        farm,
        """
        import resource
        import numpy as np
        kept = []
        def spoil(a, n):
            a += n
            kept.append(a[:1] if n == 1 else None)
            return a.sum(), [each[0] for each in kept if each is not None][:1]
        cells = np.zeros(2_500_000)
        with Executor(1) as farm:
            farm.submit(hold, "blocker")
            futures = [farm.submit(spoil, cells, n) for n in range(1, 41)]
            mapped = farm.map(spoil, [cells] * 40, range(1, 41))
            note("blocker.go")
            expected = [(n * cells.size, [1]) for n in range(1, 41)]
            assert [each.result() for each in futures] == list(mapped) == expected
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 400_000  # not 1,600,000 kB
        """,
    )


def test_a_shared_array_is_read_in_place_once_a_node(farm):
    run(
        farm,
        """
        import numpy as np
        def own_kilobytes():
            status = Path("/proc/self/status").read_text()
            return int(status.split("RssAnon:")[1].split()[0])
        def read(table):
            note("readers", gruppetto.worker())
            until(lambda: len(set(lines("readers"))) == 2)
            return table["cells"].sum(), table["cells"].flags.writeable, own_kilobytes()
        with Executor(2) as farm:
            table = farm.share({"cells": np.ones(25_000_000)})
            for future in [farm.submit(read, table) for _ in range(2)]:
                total, is_writable, kilobytes = future.result()
                assert total == 25_000_000 and not is_writable and kilobytes < 100_000
            for value in range(3):
                small = farm.share(np.full(200_000, value))
                assert list(farm.map(lambda i: small[i], [0, -1])) == [value] * 2
            assert "only be passed to a task" in str(raised(TypeError, farm.share, [table]))
        """,
    )


def test_an_exception_comes_back_as_itself_with_its_traceback(farm):
    job = run(
        farm,
        """
        import threading, traceback
        class Diverged(ArithmeticError):
            def __init__(self, step, residual):
                super().__init__(f"at step {step}")
                self.residual = residual
        def solve():
            print("so far so good")
            try:
                {}["mesh"]
            except KeyError as cause:
                raise Diverged(7, 0.5) from cause  # the very line
        def throw(error): raise error
        with Executor(1, out="run") as farm:
            error = raised(Diverged, farm.submit(solve).result)
            assert (type(error), str(error), error.residual) == (Diverged, "at step 7", 0.5)
            shown = "".join(traceback.format_exception(type(error), error, error.__traceback__))
            assert "# the very line" in shown and "KeyError: 'mesh'" in shown
            assert raised(FileNotFoundError, farm.submit(open, "none").result).filename == "none"
            assert raised(SystemExit, farm.submit(sys.exit, 4).result).code == 4

            error = raised(TaskError, farm.submit(lambda: throw(OSError(threading.Lock()))).result)
            assert "OSError" in error.cause and "cannot be pickled" in error.cause
            assert "lock" in str(raised(TypeError, farm.submit(threading.Lock).result))
            assert "lock" in str(raised(TypeError, farm.submit(id, threading.Lock()).result))
            assert "Executor" in str(raised(TypeError, farm.map, lambda _: farm, [1]))
        """,
    )
    assert job.out == "so far so good\n"
    assert "Diverged: at step 7 (in solve, " in farm.call("gruppetto", "explain", "run", 1).out


def test_a_value_that_cannot_be_unpickled_costs_its_task_alone(farm):
    run(
        farm,
        """
        class Fragile:
            def __reduce__(self): return int, ("fragile",)
        with Executor(1) as farm:
            error = raised(TaskError, farm.submit(id, Fragile()).result)
            assert "arguments cannot be unpickled: ValueError" in error.cause
            error = raised(TaskError, farm.submit(Fragile).result)
            assert "result cannot be unpickled" in error.cause
            results = farm.map(lambda n: Fragile() if n == 500 else n, range(1000))
            assert [next(results) for _ in range(500)] == list(range(500))
            raised(ValueError, next, results)
        """,
    )
