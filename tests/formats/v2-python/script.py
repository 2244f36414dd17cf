"""Has made the run beside it, with Python 3.11. An edit would change its tasks."""

import dataclasses
import pickle

import gruppetto


@dataclasses.dataclass
class Point:
    x: float


class Diverged(Exception):
    def __init__(self, step):
        super().__init__(f"at step {step}")


def compute(form):
    print("computing", form)
    if form == "exception":
        raise Diverged(7)
    return {
        "plain": (None, True, False, -1, 0.5, "é", b"\xff"),
        "class": Point(1.5),
        "buffer": pickle.PickleBuffer(bytearray(b"out of band")),
        "stored exception": Diverged(3),
    }[form]


with gruppetto.Executor(1, out="run", resume=True) as farm:
    plain, buffer, error = farm.map(compute, ["plain", "buffer", "stored exception"])
    point = farm.submit(compute, "class")
    doubled = farm.submit(lambda given: 2 * given.x, point)
    assert plain == (None, True, False, -1, 0.5, "é", b"\xff") and buffer == b"out of band"
    assert point.result() == Point(1.5) and doubled.result() == 3
    for raised, step in (error, 3), (farm.submit(compute, "exception").exception(), 7):
        assert isinstance(raised, Diverged) and str(raised) == f"at step {step}"
