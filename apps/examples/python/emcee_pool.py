"""Samples the slope and the intercept of a line through noisy points with emcee."""

from __future__ import annotations

from typing import Any

import emcee
import numpy

import gruppetto

WALKERS, STEPS, NOISE = 16, 100, 0.1


def log_probability(line: Any, x: Any, y: Any) -> float:
    slope, intercept = line
    return float(-0.5 * numpy.sum(((y - slope * x - intercept) / NOISE) ** 2))


def sample(pool: gruppetto.Executor | None) -> str:
    random = numpy.random.RandomState(1)
    x = numpy.linspace(0, 1, 50)
    y = 2 * x + 1 + random.normal(0, NOISE, x.size)
    start = emcee.State(random.normal(size=(WALKERS, 2)), random_state=random.get_state())
    sampler = emcee.EnsembleSampler(WALKERS, 2, log_probability, args=(x, y), pool=pool)
    sampler.run_mcmc(start, STEPS)
    slope, intercept = sampler.get_chain(discard=STEPS // 2, flat=True).mean(axis=0)
    return f"slope {slope} intercept {intercept}"


if __name__ == "__main__":
    with gruppetto.Executor(idempotent=True) as farm:
        print(sample(pool=farm))
