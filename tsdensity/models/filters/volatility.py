"""The scale filter: an asymmetric recursion on absolute surprises, with memories of several lengths."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from tsdensity._util.arrays import Floats, Ints
from tsdensity.models.filters.signals import Cycle

DECAYS = np.array([0.6, 0.87, 0.96, 0.99])
"""Half-lives of about 1, 5, 17 and 69 steps. Their sum mimics long memory, as in the HAR model."""

CAP_RATIO = 10
_LEAST_SEASONAL_FACTOR = 0.3


def seasonal_factor(cycles: tuple[Cycle, ...], positions: Ints) -> Floats:
    factors = [np.maximum(1 + cycle.at(positions), _LEAST_SEASONAL_FACTOR) for cycle in cycles]
    return np.prod([np.ones(len(positions)), *factors], axis=0)


def capped(surprises: Floats, cap: float) -> Floats:
    """A lone outlier is cut down to `cap`; a lasting rise gets through after a step or two."""
    ceiling = np.maximum(cap, CAP_RATIO * np.abs(np.concatenate([[0], surprises[:-1]])))
    return np.clip(surprises, -ceiling, ceiling)


def falls_and_rises(surprises: Floats) -> Floats:
    return np.maximum([-surprises, surprises], 0)


def memories(surprises: Floats, start: float) -> Floats:
    """Exponentially weighted means (decays, 2, n + 1) of falls and of rises, before each surprise and at the end."""
    sizes, first = falls_and_rises(surprises), np.full((2, 1), start / 2)
    return np.array([np.hstack([first, lfilter([1 - d], [1, -d], sizes, zi=d * first)[0]]) for d in DECAYS])


@dataclass(frozen=True, eq=False)
class Volatility:
    """scale = seasonal factor × (floor + Σ weights × memories), an estimate of the mean absolute surprise.

    Attributes:
        weights: For each decay, the weights of falls and of rises.
        start: The size of surprises before the first.
        typical: Their mean size in the sample.
        damping: What simulated surprises are multiplied by so that the recursion cannot explode; usually 1.
    """

    floor: float
    weights: Floats
    cycles: tuple[Cycle, ...]
    start: float
    typical: float
    cap: float
    damping: float

    def run(self, surprises: Floats) -> tuple[Floats, Floats]:
        """Row t's scale for the value at t + 1, and each memory's part in the last. A NaN leaves them as they are."""
        seen = ~np.isnan(surprises)
        factor = seasonal_factor(self.cycles, np.arange(len(surprises) + 1))
        means = memories(capped((surprises / factor[:-1])[seen], self.cap), self.start)
        parts = np.einsum("ds,dsn->dn", self.weights, means)
        return factor[1:] * (self.floor + parts.sum(axis=0))[seen.cumsum()], parts[:, -1:]

    def step(self, parts: Floats, surprises: Floats) -> Floats:
        """The memories' parts (decays, paths) after one more deseasonalised surprise on each path."""
        return DECAYS[:, None] * parts + ((1 - DECAYS[:, None]) * self.weights) @ falls_and_rises(surprises)

    def at_rest(self) -> Floats:
        """The parts after a long run of typical surprises."""
        return self.typical * self.weights.mean(axis=1, keepdims=True)

    def describe(self) -> str:
        reaction = (1 - DECAYS) @ self.weights
        if reaction.max() < 0.005:
            words = "hardly moves with past surprises"
        else:
            words = f"takes up {reaction[0]:.1%} of a fall and {reaction[1]:.1%} of a rise at once"
        return words + "".join(f", seasonal with period {cycle.period:.5g}" for cycle in self.cycles)
