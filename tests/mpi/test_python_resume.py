"""What a resume of a Python script runs again, and what it does not."""

import itertools

import pytest

from harness import needs_python
from scripts import script

pytestmark = needs_python("cloudpickle", "numpy")
hash_seeds = itertools.count(1)


def resume(farm, source, *arguments):
    """Returns what the script has printed, and what its tasks have noted in `ran` this time."""
    (farm.folder / "ran").unlink(missing_ok=True)
    env = {"GRUPPETTO_OPTIONS": "--out run --resume", "PYTHONHASHSEED": str(next(hash_seeds))}
    return farm.python(script(source), *arguments, env=env).out, sorted(farm.lines("ran"))


ALL_KINDS = """
import abc, collections, dataclasses, enum, functools, re, typing
import numpy as np
T = typing.TypeVar("T")
class Colour(enum.Enum):
    RED, GREEN, BLUE = range(3)
class Shape(abc.ABC, typing.Generic[T]):
    __slots__ = ("sides",)
    @abc.abstractmethod
    def area(self): ...
@dataclasses.dataclass(frozen=True)
class Point:
    x: float
    tags: frozenset = frozenset({"a", "b", "c"})
    @property
    def double(self): return Point(2 * self.x)
Pair = collections.namedtuple("Pair", "left right")
@functools.cache
def cached(n): return n if n in {"x", "y", "z"} else cached("x")
class Tags(set): pass
cycle = []
cycle.append(cycle)
def work(name, value):
    import json
    note("ran", name)
    return Point(1).double if name == "dataclass" else name
with Executor(2) as farm:
    table = farm.share({"cells": np.arange(300_000), "kinds": set("abcdef")})
    parent = farm.submit(work, "dataclass", Point(1))
    values = dict(set=set("abcdefgh"), objects={Point(1), Point(2), *Colour}, generic=Shape,
                  named=Pair(1, {2: [3]}), array=np.eye(3), view=np.eye(4)[::2], scalar=np.int8(1),
                  cycle=cycle, closure=(lambda n: lambda: n)(set("xyz")), cached=cached,
                  partial=functools.partial(np.add, 1), pattern=re.compile("a+"), path=Path("a"),
                  generator=np.random.default_rng(1), ordered=collections.OrderedDict(a=1),
                  shared=table, plain=(1, "a"), big=10**30, subclass=Tags("abcdef"),
                  draw=np.random.normal)
    assert list(farm.map(work, values, values.values())) == list(values)
    assert farm.submit(work, "child", value=[parent, table]).result() == "child"
    assert parent.result() == Point(2)
    print(farm.submit(lambda point: type(point) is Point and point.x, parent).result())
"""


def test_tasks_are_known_under_any_hash_seed_and_wherever_their_code_stands(farm):
    out, ran = resume(farm, ALL_KINDS)
    assert out == "2\n" and len(ran) == 22
    moved = "\n\n" + ALL_KINDS.replace("    import json", "    # a remark\n\n    import json")
    assert resume(farm, moved) == (out, [])


CHANGES = """
import dataclasses, functools
import numpy as np
import library, options, package.inner, starred
a, b = [1], [1]
if len(sys.argv) > 1:
    def helper(): return 2
    class Model:
        def rate(self): return 2
    def body(): return note("ran", "body") or 2
else:
    def helper(): return 1
    class Model:
        def rate(self): return 1
    def body(): return note("ran", "body") or 1
one = 2 if len(sys.argv) > 1 else 1
def ran(name, value): return note("ran", name) or value
def imports_late():
    import late
    return ran("late import", late.VALUE)
def make(n): return lambda: ran("closure", n)
def default(n=one): return ran("default", n)
def attribute(): return ran("attribute", attribute.n)
attribute.n = one
with Executor(2) as farm:
    shared = farm.share(np.full(3, one))
    parent = farm.submit(ran, "parent", one)
    futures = [
        farm.submit(body), farm.submit(make(one)), farm.submit(default), farm.submit(attribute),
        farm.submit(lambda: ran("global", one)), farm.submit(lambda: ran("helper", helper())),
        farm.submit(lambda model: ran("method", model.rate()), Model()),
        farm.submit(functools.partial(ran, "partial", one)),
        farm.submit(ran, "keyword", value=one),
        farm.submit(lambda x: ran("array", x[-1]), np.append(np.zeros(10**5, int), one)),
        farm.submit(lambda x: ran("type", 1 + isinstance(x, float)), 1.0 if one == 2 else 1),
        farm.submit(lambda x: ran("alias", 1 + (x[0] is x[1])), [a, a if one == 2 else b]),
        farm.submit(lambda x: ran("order", next(iter(x))), dict.fromkeys([one, 3 - one])),
        farm.submit(lambda: ran("shared", shared[0])), farm.submit(ran, "child", parent),
        farm.submit(library.work, ran), farm.submit(imports_late),
        farm.submit(lambda: ran("submodule", package.inner.VALUE)),
        farm.submit(lambda done: int(done.stdout), farm.shell("bash value.sh")),
    ]
    futures += [farm.submit(lambda: ran("command line", options.COUNT)),
                farm.submit(lambda: ran("star", starred.hidden.VALUE))]
    with Executor(1) as other:
        foreign = other.submit(library.make_model)
        futures.append(farm.submit(lambda model: ran("foreign", model.value()), foreign))
    farm.submit(ran, "same", 0)
    values = {int(future.result()) for future in futures}
with Executor(1, initializer=lambda n: os.putenv("N", n), initargs=[str(one)]) as farm:
    values.add(farm.submit(lambda: ran("initializer", int(os.popen("echo $N").read()))).result())
print(values)
"""


def test_any_change_to_code_captured_values_or_arguments_runs_the_task_again(farm):
    def write_modules(value):
        for module in "deep", "late", "package/inner", "starry/hidden":
            farm.write(f"{module}.py", f"VALUE = {value}{' ' * value}\n")
        farm.write("value.sh", f"echo {value}")

    for package, text in ("package", ""), ("starry", "__all__ = ['hidden']"):
        (farm.folder / package).mkdir()
        farm.write(f"{package}/__init__.py", text)
    farm.write("starred.py", "from starry import *")
    farm.write("options.py", "import sys; COUNT = len(sys.argv)")
    farm.write(
        "library.py",
        "import deep\ndef work(ran): return ran('module', deep.VALUE)\n"
        "class Model:\n    def value(self): return deep.VALUE\ndef make_model(): return Model()\n",
    )
    write_modules(1)
    out, first = resume(farm, CHANGES)
    assert out == "1\n{1}\n" and len(first) == 24
    write_modules(2)
    out, second = resume(farm, CHANGES, "edited")
    assert out == "2\n{2}\n" and set(first) - set(second) == {"same"}
    assert resume(farm, CHANGES, "edited") == ("{2}\n", [])


def test_an_installed_package_counts_by_its_version_and_its_installers_hashes(farm):
    source = """
        sys.path.append("site-packages")
        import tool
        with Executor(1) as farm:
            farm.submit(lambda: note("ran", tool.__name__))
        """
    for folder in "tool", "tool-1.dist-info":
        (farm.folder / "site-packages" / folder).mkdir(parents=True)
    farm.write("site-packages/tool/__init__.py", "")
    runs = []
    for version, deep, launcher in (1, "a", "a"), (1, "a", "b"), (2, "a", "b"), (2, "b", "b"):
        farm.write("site-packages/tool/version.py", f"version = {version}")
        record = f"../bin/tool,sha256={launcher},1\ntool/deep/solver.py,sha256={deep},1\n"
        farm.write("site-packages/tool-1.dist-info/RECORD", record)
        runs.append(len(resume(farm, source)[1]))
    assert runs == [1, 0, 1, 1]


def test_a_task_that_cannot_be_told_runs_again(farm):
    source = """
        class Secretive:
            calls = 0
            def __reduce__(self):  # only for the pickler, which comes first
                Secretive.calls += 1
                if Secretive.calls > 1:
                    raise RuntimeError
                return int, ()
        with Executor(1) as farm:
            list(farm.map(lambda name, _: note("ran", name), ["told", "not"], [0, Secretive()]))
        """
    assert resume(farm, source)[1] == ["not", "told"]
    assert resume(farm, source)[1] == ["not"]


def test_failed_and_cancelled_tasks_run_again_and_equal_ones_keep_their_own_results(farm):
    source = """
        def work(name):
            note("ran", name)
            if not Path("go").exists() and name != "equal":
                return hold(name) if name == "cancelled" else 1 / 0
            return time.time_ns()
        with Executor(2) as farm:
            print(*farm.map(work, ["equal"] * 3))
            farm.submit(work, "failed")
            future = farm.submit(work, "cancelled")
            until(lambda: "cancelled" in lines("ran"))
            if not Path("go").exists():
                farm.cancel(future)
        """
    times, _ = resume(farm, source)
    farm.write("go", "")
    assert len(set(times.split())) == 3
    assert resume(farm, source) == (times, ["cancelled", "failed"])


@pytest.mark.parametrize("call", ["list(farm.map(draw, order))", "by_submit(order)"])
def test_with_a_seed_neither_the_order_nor_an_edit_changes_a_tasks_seed(farm, call):
    source = f"""
        def draw(x): return gruppetto.seed()
        def by_submit(order): return [farm.submit(draw, x).result() for x in order]
        def seeds(seed, order):
            global farm
            with Executor(1, seed=seed) as farm:
                return dict(zip(map(str, order), {call}))
        first = seeds(1, [1, [2], 3])
        def draw(x): return 0 + gruppetto.seed()
        assert seeds(1, [3, 1, [2]]) == first and len(set(first.values())) == 3
        assert seeds(2, [1])["1"] != first["1"]
        """
    farm.python(script(source))
