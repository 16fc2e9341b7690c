"""From draws to tables of quantiles. It loads numba, so code that seldom needs it imports it late."""

import math
from functools import cache

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.compiled import compiled
from tsdensity.distributions.quantile_table import LEVELS, MEDIAN, SCORES

_FEWEST_BEYOND = 2
"""A sample's quantile is used only if this many draws lie beyond it."""

_TAIL_BASE, _MOST_TAIL_GROWTH = 4, 1.06
"""A tail goes on at the slope of this many of the last intervals. That slope grows as it has, but by at most this
factor an interval, which is about the rate of a Student t with five degrees of freedom."""

_SMOOTHING = 0.45
"""In normal scores: the bandwidth of the local quadratic regression that smooths a sample's quantiles."""


@cache
def _smoother() -> Floats:
    """(levels, levels): each row gives the intercept of a local quadratic regression on the normal score."""
    offsets = SCORES - SCORES[:, None]
    roots = np.exp(-((offsets / _SMOOTHING) ** 2) / 4)
    return np.linalg.pinv(roots[..., None] * offsets[..., None] ** np.arange(3))[:, 0] * roots


@compiled
def sample_quantile(ordered: Floats, count: int, level: float) -> float:
    """Hazen's quantile of the first `count` of some ascending values."""
    place = min(max(level * count - 0.5, 0.0), count - 1.0)
    lower = int(place)
    return ordered[lower] + (place - lower) * (ordered[min(lower + 1, count - 1)] - ordered[lower])


@compiled
def _tabulated(ordered: Floats, levels: Floats, smoother: Floats) -> Floats:
    table, offsets = np.empty((len(ordered), len(levels))), np.empty(len(levels))
    for row in range(len(ordered)):
        draws, count = ordered[row], ordered.shape[1]
        while count > 1 and math.isnan(draws[count - 1]):
            count -= 1
        middle, last = sample_quantile(draws, count, 0.5), 2 * _TAIL_BASE
        while last < MEDIAN and count * levels[MEDIAN - last - 1] >= _FEWEST_BEYOND:
            last += 1
        for k in range(MEDIAN - last, MEDIAN + last + 1):
            offsets[k] = sample_quantile(draws, count, levels[k]) - middle
        for side in range(-1, 2, 2):
            end = MEDIAN + side * last
            outer, near = side * offsets[end], side * offsets[end - side * _TAIL_BASE]
            growth = (outer - near) / max(near - side * offsets[end - 2 * side * _TAIL_BASE], 1e-300 + 1e-9 * outer)
            growth = min(max(growth, 1.0) ** (1 / _TAIL_BASE), _MOST_TAIL_GROWTH)
            step = side * (outer - near) / _TAIL_BASE * growth
            for k in range(end + side, MEDIAN + side * (MEDIAN + 1), side):
                step *= growth
                offsets[k] = offsets[k - side] + step
        for k in range(len(levels)):
            table[row, k] = middle + offsets[k]
        for k in range(MEDIAN - last, MEDIAN + last + 1):
            smoothed, error = 0.0, 2 * math.sqrt(levels[k] * (1 - levels[k]) / count)
            for other in range(len(levels)):
                smoothed += smoother[k, other] * offsets[other]
            smoothed = max(middle + smoothed, sample_quantile(draws, count, levels[k] - error))
            table[row, k] = min(smoothed, sample_quantile(draws, count, levels[k] + error))
    return table


def tabulate(draws: Floats) -> Floats:
    """The quantiles (rows, `LEVELS`) of the distributions that gave `draws` (rows, draws), in which NaN is no draw.

    Each is smoothed across the levels, but by no more than two standard errors, so an edge or a gap between modes
    stays sharp. The tails are continued beyond the draws. A row with no draw gives NaN.
    """
    return np.sort(_tabulated(np.ascontiguousarray(np.sort(draws), float), LEVELS, _smoother()))


@compiled
def _spread(ordered: Floats) -> None:
    for row in ordered:
        first = 0
        for stop in range(1, len(row) + 1):
            if stop == len(row) or row[stop] != row[first]:
                for place in range(first, stop):
                    row[place] += (place - first + 0.5) / (stop - first) - 0.5
                first = stop


def spread_over_cells(counts: Floats) -> Floats:
    """Rows of whole numbers, sorted, with the draws of each number evenly spaced over the values that round to it."""
    ordered = np.ascontiguousarray(np.sort(counts), float)
    _spread(ordered)
    return ordered
