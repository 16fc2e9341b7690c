"""Quantiles as roots of the distribution function, for many rows and levels at once."""

from typing import Protocol, Self

import numpy as np
from scipy.special import ndtri

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.kernels import GAUSSIAN

_MAX_STEPS, _FEWEST_KNOTS = 200, 32
_LEVEL_TOLERANCE = 1e-7
"""A Newton step from this near the root, in normal scores, lands within rounding error of it."""


class Invertible(Protocol):
    """What the search needs of a vector of distributions."""

    def __len__(self) -> int: ...
    def take(self, rows: Ints) -> Self: ...
    def pdf(self, y: Floats) -> Floats: ...
    def cdf(self, y: Floats) -> Floats: ...
    def sf(self, y: Floats) -> Floats: ...
    def support(self) -> tuple[Floats, Floats]: ...
    def knots(self) -> Floats: ...


def invert(distribution: Invertible, p: Floats, only_rises: bool = False) -> Floats:
    """The least y with cdf(y) = p. If the cdf `only_rises`, no crossing can hide between knots, and fewer will do."""
    p = np.broadcast_to(p, (len(distribution), p.shape[1]))
    low, start, high = _bracket(distribution, p, only_rises)
    roots = np.empty(p.shape)
    for sign, side in ((1, p <= 0.5), (-1, p > 0.5)):
        # Upper quantiles solve the survival function, which keeps its precision in the tail.
        tail = p if sign == 1 else 1 - p
        roots[side] = _polish(distribution, sign, tail, side.copy(), low.copy(), start.copy(), high.copy())[side]
    order = np.argsort(p, axis=1)
    np.put_along_axis(roots, order, np.maximum.accumulate(np.take_along_axis(roots, order, 1), axis=1), 1)
    return roots


def _bracket(distribution: Invertible, p: Floats, only_rises: bool) -> tuple[Floats, Floats, Floats]:
    """The knots on either side of each first crossing, and a guess between them that is linear in normal scores."""
    lowest, highest = distribution.support()
    knots = distribution.knots()
    if only_rises:
        knots = knots[:, :: max(knots.shape[1] // max(p.size, _FEWEST_KNOTS), 1)]
    below = np.maximum.accumulate(np.pad(distribution.cdf(knots), [(0, 0), (1, 1)], constant_values=(0, 1)), axis=1)
    knots = np.hstack([lowest, np.clip(knots, lowest, highest), highest])
    scores, target = ndtri(np.clip(below, 1e-300, 1 - 1e-16)), ndtri(p)
    after = np.array([np.searchsorted(*row) for row in zip(below, p, strict=True)])
    low, high, start, end = (np.take_along_axis(table, after + k, 1) for table in (knots, scores) for k in (-1, 0))
    guess = low + (high - low) * np.clip((target - start) / np.maximum(end - start, 1e-300), 0, 1)
    # Near 1 the cdf is too coarse to trust as a bracket.
    coarse = p > 1 - 1e-9
    return np.where(coarse, lowest, low), guess, np.where(coarse, highest, high)


def _polish(
    distribution: Invertible, sign: int, tail: Floats, active: np.ndarray, low: Floats, y: Floats, high: Floats
) -> Floats:
    """Newton's method on normal scores, with bisection wherever a step leaves the bracket or gains too little."""
    target, last_step = ndtri(tail), 2 * (high - low)
    for _ in range(_MAX_STEPS):
        rows, columns = np.flatnonzero(active.any(axis=1)), np.flatnonzero(active.any(axis=0))
        if not rows.size:
            break
        part = distribution if len(rows) == len(distribution) else distribution.take(rows)
        at = np.ix_(rows, columns)
        here = y[at]
        score = ndtri(np.clip(part.cdf(here) if sign == 1 else part.sf(here), 0, 1))
        miss = sign * (target[at] - score)
        low[at], high[at] = np.where(miss > 0, here, low[at]), np.where(miss > 0, high[at], here)
        with np.errstate(all="ignore"):
            step = miss * GAUSSIAN.pdf(score) / part.pdf(here)
        resolution = 2 * np.spacing(np.abs(here))
        inside = (low[at] <= here + step) & (here + step <= high[at])
        landed = inside & ((np.abs(miss) < _LEVEL_TOLERANCE) | (np.abs(step) <= resolution))
        trusted = landed | (inside & (np.abs(step) < 0.7 * last_step[at]))
        moved = np.where(trusted, here + step, (low[at] + high[at]) / 2)
        last_step[at] = np.abs(moved - here)
        y[at] = np.where(active[at], moved, here)
        active[at] &= ~(landed | (high[at] - low[at] <= resolution))
    return y
