"""Distributions as their quantiles at fixed levels: the form in which forecasters' answers are compared and pooled."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from tsdensity._util.arrays import Floats, Ints

SPACING, _REACH = 0.125, 4.75
SCORES = np.arange(-_REACH, _REACH + SPACING / 2, SPACING)
"""The levels as normal scores. They reach to one in a million."""

LEVELS = ndtr(SCORES)
MEDIAN = len(SCORES) // 2
MASSES = softmax(-(SCORES**2) / 2)
"""The probability that each quantile stands for."""

_FEWEST_BEYOND = 2
"""A sample's quantile is used only if this many draws lie beyond it."""

_TAIL_BASE, _MOST_TAIL_GROWTH = 4, 1.06
"""A tail goes on at the slope of this many of the last intervals. That slope grows as it has, but by at most this
factor an interval, which is about the rate of a Student t with five degrees of freedom."""

_SMOOTHING = 0.45
"""In normal scores: the bandwidth of the local quadratic regression that smooths a sample's quantiles."""


class QuantileTable(NamedTuple):
    """The probabilities `masses` (rows, atoms) of some point masses, and the rest's `quantiles` (rows, `LEVELS`).

    The series' `Support` says where the point masses lie. The quantiles of a count are those before it is rounded.
    """

    quantiles: Floats
    masses: Floats

    @classmethod
    def assembled(cls, parts: Sequence[tuple[Ints, "QuantileTable"]]) -> "QuantileTable":
        """From tables, each with the row numbers that it fills."""
        rows, tables = zip(*parts, strict=True)
        return cls(*map(np.concatenate, zip(*tables, strict=True))).take(np.argsort(np.concatenate(rows)))

    def take(self, rows: np.ndarray) -> "QuantileTable":
        return QuantileTable(self.quantiles[rows], self.masses[rows])


@cache
def _smoother() -> Floats:
    """(levels, levels): each row gives the intercept of a local quadratic regression on the normal score."""
    offsets = SCORES - SCORES[:, None]
    roots = np.exp(-((offsets / _SMOOTHING) ** 2) / 4)
    return np.linalg.pinv(roots[..., None] * offsets[..., None] ** np.arange(3))[:, 0] * roots


def sample_quantiles(ordered: Floats, counts: Ints, levels: Floats) -> Floats:
    """Hazen's quantiles of the first `counts` (rows, 1) values of each ascending row."""
    places = np.clip(levels * counts - 0.5, 0, counts - 1)
    lower = places.astype(int)
    below, above = (np.take_along_axis(ordered, side, 1) for side in (lower, np.minimum(lower + 1, counts - 1)))
    return below + (places - lower) * (above - below)


def _upper_tail(rises: Floats, last: Ints) -> Floats:
    """`rises` (rows, levels from the median up), continued beyond the column `last` (rows, 1)."""
    inner, middle, outer = (np.take_along_axis(rises, last - k * _TAIL_BASE, 1) for k in (2, 1, 0))
    growth = np.clip((outer - middle) / np.maximum(middle - inner, 1e-300 + 1e-9 * outer), 1, None) ** (1 / _TAIL_BASE)
    beyond = np.arange(rises.shape[1]) - last
    steps = (outer - middle) / _TAIL_BASE * np.minimum(growth, _MOST_TAIL_GROWTH) ** (beyond + 1) * (beyond > 0)
    return np.where(beyond > 0, outer + steps.cumsum(axis=1), rises)


def tabulate(draws: Floats) -> Floats:
    """The quantiles (rows, `LEVELS`) of the distributions that gave `draws` (rows, draws), in which NaN is no draw.

    Each is smoothed across the levels, but by no more than two standard errors, so an edge or a gap between modes
    stays sharp. The tails are continued beyond the draws. A row with no draw gives NaN.
    """
    ordered = np.sort(draws)
    counts = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1, keepdims=True), 1)
    error = 2 * np.sqrt(LEVELS * (1 - LEVELS) / counts)
    low, quantiles, high = np.split(
        sample_quantiles(ordered, counts, np.hstack([LEVELS - error, LEVELS + 0 * error, LEVELS + error])), 3, axis=1
    )
    middle = quantiles[:, [MEDIAN]]
    reached = np.count_nonzero(counts * LEVELS[:MEDIAN] >= _FEWEST_BEYOND, axis=1, keepdims=True)
    last = np.maximum(reached, 2 * _TAIL_BASE)
    sides = _upper_tail(
        np.vstack([middle - quantiles[:, MEDIAN::-1], quantiles[:, MEDIAN:] - middle]), np.vstack([last] * 2)
    )
    offsets = np.hstack([-sides[: len(draws), :0:-1], sides[len(draws) :]])
    smoothed = np.clip(middle + np.vecdot(offsets[:, None], _smoother()), low, high)
    return np.sort(np.where(np.abs(np.arange(len(SCORES)) - MEDIAN) <= last, smoothed, middle + offsets))
