"""Intervals for the density, the distribution function and quantiles, at pairs of a point and a state."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from tsdensity._util.arrays import Floats, chunks
from tsdensity._util.errors import InputError, UndefinedEstimateWarning, warn
from tsdensity.distributions.bounds import Bounds
from tsdensity.kde.estimator import Estimator
from tsdensity.kde.inference.local import Local, Localiser
from tsdensity.kde.inference.quadratic import MIN_EFFECTIVE
from tsdensity.kde.inference.responses import CorrectedKernel, Indicator
from tsdensity.kde.inference.scale_error import rescaled
from tsdensity.kde.inference.uncertainty import Request, Spread, score_interval, spread

COLUMNS = ("bias", "std_error", "lower", "upper")
_SCALE_STEP = 0.1
"""In the logarithm of the scale, for a central difference."""
_ROUNDING_ERROR = 1e-12
_TAIL, _TAIL_POINTS = 0.3, 30
"""A tail's scale is read from this share of the values, at this many quantiles."""


def warn_if_sparse(limits: Floats) -> None:
    if np.isnan(limits).any():
        warn(
            f"Some intervals are NaN because fewer than {MIN_EFFECTIVE} effective transitions lie around the state, "
            "or in a panel one series has nearly all of them. Use a state nearer to the data, fewer lags or more data.",
            UndefinedEstimateWarning,
        )


def _by_state(sample: Localiser, states: Floats, at_state: Callable[[Local, np.ndarray], Floats]) -> Floats:
    """Four rows of results, from `at_state(what lies around a state, the pairs that have that state)`."""
    table, groups = np.full((4, len(states)), np.nan), defaultdict(list)
    for pair, state in enumerate(states.tolist()):
        groups[tuple(state)].append(pair)
    for state, pairs in groups.items():
        if local := sample.at(np.array(state)):
            table[:, pairs] = at_state(local, np.array(pairs))
    warn_if_sparse(table[2])
    return table


def _upper_under_volatility(
    sample: Localiser, local: Local, response: Callable[[slice], CorrectedKernel], found: Spread
) -> Floats:
    """A density's upper limit, given that the sample's average scale is itself in error.

    The scale multiplies the density, so the variance that is due to dependence grows as the density's square.
    """
    values, regression = local.values, local.regression
    wide, narrow = (
        rescaled(values, values[regression.core], step).clip(*sample.bounds) for step in (_SCALE_STEP, -_SCALE_STEP)
    )
    kernels = map(response, chunks(len(found.mean), len(values)))
    slopes = np.concatenate([(each(narrow) - each(wide)) @ regression.weights for each in kernels]) / (2 * _SCALE_STEP)
    # Only a peak rises as the scale falls, and at most in proportion. Any other slope is a tail's, and mostly noise.
    slopes = slopes.clip(0, np.maximum(found.mean, 0))
    found = found._replace(variance=np.maximum(found.variance, found.sandwich + (sample.scale_error * slopes) ** 2))
    excess = np.maximum(found.variance - found.sandwich, 0)
    rise = 2 * excess / np.maximum(found.mean, 2 * np.sqrt(excess) + 1e-300)
    squares, ceiling = found.dependence / regression.effective, response(slice(None)).ceiling
    return score_interval(found.mean, found.variance, squares, ceiling, found.critical, rise)[1]


def density_intervals(sample: Localiser, y: Floats, states: Floats, estimate: Floats, request: Request) -> Floats:
    """The `COLUMNS`, as rows, for the estimates f̂(y|state)."""
    inside = np.clip(y, *sample.bounds)

    def at_state(local: Local, pairs: np.ndarray) -> Floats:
        def response(part: slice) -> CorrectedKernel:
            return CorrectedKernel(inside[pairs[part]], local.a, sample.bounds)

        mean, _, variance, critical = found = spread(local, response, len(pairs), request)
        squares, ceiling = found.dependence / local.regression.effective, response(slice(None)).ceiling
        lower, upper = score_interval(mean, variance, squares, ceiling, critical)
        if sample.scale_error:
            upper = np.maximum(upper, _upper_under_volatility(sample, local, response, found))
        return np.array([estimate[pairs] - mean, np.sqrt(variance), lower, upper])

    table = _by_state(sample, states, at_state)
    table[:, inside != y] = 0
    return table


def plain_intervals(
    estimator: Estimator, bounds: Bounds, y: Floats, states: Floats, estimate: Floats, request: Request
) -> Floats:
    """The `COLUMNS` from Theorem 3, with estimates for f(y|z) and f(z) in its variance."""
    (b, c, _), a = estimator.bandwidth.per_variable(states.shape[1]), estimator.bandwidth.a
    if (np.minimum(np.abs(y - bounds.lower), np.abs(bounds.upper - y)) < 3 * a).any():
        raise InputError(
            "The plain interval does not hold within three bandwidths of a bound. Use interval='corrected'."
        )
    if estimator.transitions.categories or estimator.transitions.groups is not None or estimator.bandwidth.factor:
        raise InputError(
            "The plain interval is for one series' continuous states and fixed bandwidths. Use interval='corrected'."
        )
    distinct, slots = np.unique(states, axis=0, return_inverse=True)
    totals = estimator.total_closeness(distinct)[slots.ravel()]
    density, roughness = np.maximum(estimate, 0), estimator.kernel.roughness
    effective = totals / roughness ** len(b)
    denominator = density**2 * np.prod(b / c) if (b != c).any() else 0
    error = np.sqrt((density * roughness / a + denominator) / np.where(effective < MIN_EFFECTIVE, np.nan, effective))
    warn_if_sparse(error)
    table = np.array([0 * error, error, estimate - request.pointwise * error, estimate + request.pointwise * error])
    table[:, np.clip(y, *bounds) != y] = 0
    return table


def cdf_intervals(sample: Localiser, y: Floats, states: Floats, estimate: Floats, request: Request) -> Floats:
    """The `COLUMNS`, as rows, for the estimates F̂(y|state)."""

    def at_state(local: Local, pairs: np.ndarray) -> Floats:
        mean, _, variance, critical = found = spread(local, lambda part: Indicator(y[pairs[part]]), len(pairs), request)
        mean = np.clip(mean, 0, 1)
        lower, upper = score_interval(
            mean, variance, found.dependence / local.regression.effective, np.ones(1), critical
        )
        return np.array([estimate[pairs] - mean, np.sqrt(variance), lower, np.minimum(upper, 1)])

    table = _by_state(sample, states, at_state)
    for known, value in ((y < sample.bounds.lower, 0), (y > sample.bounds.upper, 1)):
        table[0, known], table[1, known], table[2:, known] = estimate[known] - value, 0, value
    return table


def _quantile_function(values: Floats, weights: Floats, bounds: Bounds) -> Callable[[Floats], Floats]:
    """The inverse of the weighted empirical distribution function, rearranged to rise where weights are negative."""
    order = np.flatnonzero(weights)[np.argsort(values[weights != 0])]
    ordered = values[order]
    heights = np.cumsum(weights[order])[:-1]
    rank = np.argsort(heights, kind="stable")
    rising, ends = heights[rank], np.clip(ordered[0] + np.cumsum([0, *np.diff(ordered)[rank]]), *bounds)
    return lambda p: np.where(p <= 0, bounds.lower, np.where(p >= 1, bounds.upper, ends[np.searchsorted(rising, p)]))


def _lower_limit(quantile: Callable[[Floats], Floats], p: Floats, counts: Floats, critical: float) -> Floats:
    """That of the p-quantile from `counts` effective values.

    Where even the least value is too high a limit, the tail is taken to be exponential, with the mean excess θ that
    the lowest values show. The least of m values then lies θ log(E/(mp)) above the quantile, for a unit exponential E.
    """
    levels = p - critical * np.sqrt(p * (1 - p) / counts)
    excess = quantile(np.array(_TAIL)) - quantile(_TAIL * (np.arange(_TAIL_POINTS) + 0.5) / _TAIL_POINTS).mean()
    depth = np.log(np.maximum(-np.log(ndtr(-critical)) / (counts * p), 1))
    return np.where(levels > 0, quantile(levels), quantile(np.minimum(p, 0.5 / counts)) - excess * depth)


def quantile_intervals(sample: Localiser, p: Floats, states: Floats, estimate: Floats, request: Request) -> Floats:
    """The `COLUMNS`, as rows, for the estimated p-quantiles: the y at which F(y|state) = p is not rejected."""

    def at_state(local: Local, pairs: np.ndarray) -> Floats:
        levels, quantile = p[pairs], _quantile_function(local.values, local.regression.weights, sample.bounds)
        centres = quantile(levels)
        # A centre is mostly one of the values, which rounding must not put on its other side.
        past = centres + _ROUNDING_ERROR * np.abs(local.values).max()
        found = spread(local, lambda part: Indicator(past[part]), len(pairs), request)
        counts = local.regression.effective / found.dependence

        def limits(critical: float) -> Floats:
            upper = -_lower_limit(lambda level: -quantile(1 - level), 1 - levels, counts, critical)
            return np.array([_lower_limit(quantile, levels, counts, critical), upper]).clip(*sample.bounds)

        # The width of a 95% interval gives a steadier standard error than an estimate of the density would.
        lower, upper = limits(1.96)
        return np.array([estimate[pairs] - centres, (upper - lower) / (2 * 1.96), *limits(found.critical)])

    return _by_state(sample, states, at_state)


INTERVALS_FOR = {"density": density_intervals, "cdf": cdf_intervals, "quantile": quantile_intervals}
