"""Whole distributions from draws."""

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.constant import PointMasses, constant
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.rounded import Rounded
from tsdensity.distributions.smoothing import smooth_draws
from tsdensity.distributions.spline import spline_of_draws

_FREQUENT, _OUTSTANDING = 0.05, 10
"""A repeated value is a point mass if it has this share of the draws, or this many times the usual number of repeats.
Draws that were resampled or rounded all repeat alike, and have none."""
_WELL_COUNTED = 30
"""A whole number drawn this often keeps its frequency, whose standard error is then below a fifth of it."""
_MOST_MIXED = 5000
"""More draws than this need little smoothing, and a table of their quantiles is far quicker than a mixture."""
_LARGEST_COUNT = 2.0**50
"""Beyond about this, every float is a whole number."""


def _smoothed(draws: Floats, bounds: Bounds) -> Continuous:
    return spline_of_draws(draws[None], *bounds) if len(draws) > _MOST_MIXED else bounds.confine(smooth_draws(draws))


def from_draws(draws: Floats, bounds: Bounds) -> Distribution:
    """One row: point masses at the values that recur, and a smooth density for the other draws."""
    values, counts = np.unique(draws + 0.0, return_counts=True)
    if len(values) == 1:
        return constant(values[None])
    is_mass = (counts >= max(_FREQUENT * len(draws), 2)) | (counts >= _OUTSTANDING * np.median(counts))
    if (values == np.rint(values)).all() and np.abs(values).max() < _LARGEST_COUNT:
        is_mass |= counts >= _WELL_COUNTED
        # One draw of every count is smoothed, so that those never drawn keep some probability.
        held = np.where(is_mass, counts - 1, 0)
        rest: Distribution = _smooth_counts(values, counts - held, bounds)
    elif (~is_mass).sum() < 2:
        return PointMasses(values[None], counts[None] / len(draws))
    else:
        held = counts * is_mass
        # A point mass at the end of the range, such as no rain, is a bound.
        ends = Bounds(*np.where(is_mass[[0, -1]], values[[0, -1]], bounds).tolist())
        rest = _smoothed(values.repeat(counts - held), ends)
    return Inflated(rest, held[None, is_mass] / len(draws), values[None, is_mass]) if is_mass.any() else rest


def _smooth_counts(values: Floats, counts: np.ndarray, bounds: Bounds) -> Rounded:
    """If no draw is negative, no value can be."""
    from tsdensity.distributions.tabulation import spread_over_cells

    spread = spread_over_cells(values.repeat(counts)[None])[0]
    lower = max(bounds.lower, 0) if values[0] >= 0 else bounds.lower
    return Rounded(_smoothed(spread, Bounds(np.ceil(lower) - 0.5, np.floor(bounds.upper) + 0.5)))
