"""Finds the geometry of four Lennard-Jones atoms with SciPy's differential evolution."""

import itertools
import math
from typing import Any, Sequence

from scipy.optimize import differential_evolution

import gruppetto


def energy(place: Sequence[float]) -> float:
    """The first atom is at the origin, the second on the x axis, and the third in the xy plane."""
    atoms = [(0, 0, 0), (place[0], 0, 0), (place[1], place[2], 0), place[3:]]
    distances = [math.dist(one, other) for one, other in itertools.combinations(atoms, 2)]
    return sum(4 * (distance**-12 - distance**-6) for distance in distances)


def minimise(workers: Any) -> str:
    found = differential_evolution(
        energy, [(0.1, 1.5)] * 6, seed=1, updating="deferred", workers=workers
    )
    return f"energy {found.fun} at {found.x.tolist()}"


if __name__ == "__main__":
    with gruppetto.Executor(idempotent=True) as farm:
        print(minimise(workers=farm.map))
