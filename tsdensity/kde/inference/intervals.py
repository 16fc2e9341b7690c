"""Intervals for the density, the distribution function and quantiles, at pairs of a point and a state."""

from collections.abc import Callable

import numpy as np

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.errors import InputError, UndefinedEstimateWarning, warn
from tsdensity.distributions.bounds import Bounds
from tsdensity.kde.estimator import Estimator
from tsdensity.kde.inference.quadratic import MIN_EFFECTIVE, LocalQuadratic
from tsdensity.kde.inference.responses import CorrectedKernel, Indicator
from tsdensity.kde.inference.uncertainty import Request, score_interval, spread
from tsdensity.kde.inference.widths import narrowed

COLUMNS = ("bias", "std_error", "lower", "upper")

_SPARSE = (
    f"fewer than {MIN_EFFECTIVE} effective transitions lie around the state. Use a state nearer to the data, "
    "fewer lags or a longer series"
)
_SHEARED = "the shear carries values across a bound near that point, so its bias is unknown. Fit without shear"


def _by_state(
    estimator: Estimator, states: Floats, at_state: Callable[[LocalQuadratic, Floats, np.ndarray], Floats]
) -> Floats:
    """Four rows of results, from `at_state(regression, its weights, the pairs that have its state)`."""
    table = np.full((4, len(states)), np.nan)
    distinct, slots = np.unique(states, axis=0, return_inverse=True)
    groups = np.split(np.argsort(slots.ravel(), kind="stable"), np.bincount(slots.ravel()).cumsum())
    for state, pairs in zip(distinct, groups, strict=False):
        local = LocalQuadratic(estimator, state)
        if local.weights is not None:
            table[:, pairs] = at_state(local, local.weights, pairs)
    if np.isnan(table[2]).any():
        warn(f"Some intervals are NaN because {_SPARSE}.", UndefinedEstimateWarning)
    return table


def _refuse_sheared_edge(table: Floats, estimator: Estimator, bounds: Bounds, y: Floats, a: float) -> None:
    if not estimator.slopes.any():
        return
    reach = 3 * np.hypot(a, np.linalg.norm(estimator.slopes * estimator.widths))
    near: Bools = np.minimum(np.abs(y - bounds.lower), np.abs(bounds.upper - y)) < reach
    near &= (bounds.lower <= y) & (y <= bounds.upper)
    if near.any():
        table[:, near] = np.nan
        warn(f"Some intervals are NaN because {_SHEARED}.", UndefinedEstimateWarning)


def density_intervals(
    estimator: Estimator, bounds: Bounds, y: Floats, states: Floats, estimate: Floats, request: Request
) -> Floats:
    """The `COLUMNS`, as rows, for the estimates f̂(y|state)."""
    if request.interval == "plain":
        _check_plain(estimator, bounds, y)
    else:
        estimator = narrowed(estimator)
    a, inside = estimator.bandwidth.a, np.clip(y, *bounds)

    def at_state(local: LocalQuadratic, weights: Floats, pairs: np.ndarray) -> Floats:
        if request.interval == "plain":
            error = _plain_error(local, estimate[pairs])
            half = request.pointwise * error
            return np.array([0 * error, error, estimate[pairs] - half, estimate[pairs] + half])
        response = CorrectedKernel(inside[pairs], estimator.kernel, a, bounds)
        mean, _, variance, critical = spread(local, weights, response, request)
        limits = score_interval(mean, variance, weights @ weights, response.ceiling, critical)
        return np.array([estimate[pairs] - mean, np.sqrt(variance), *limits])

    table = _by_state(estimator, states, at_state)
    _refuse_sheared_edge(table, estimator, bounds, y, a)
    table[:, inside != y] = 0
    return table


def _check_plain(estimator: Estimator, bounds: Bounds, y: Floats) -> None:
    if (np.minimum(np.abs(y - bounds.lower), np.abs(bounds.upper - y)) < 3 * estimator.bandwidth.a).any():
        raise InputError(
            "The plain interval does not hold within three bandwidths of a bound. Use interval='corrected'."
        )


def _plain_error(local: LocalQuadratic, density: Floats) -> Floats:
    """Theorem 3's standard error, with estimates for f(y|z) and f(z)."""
    estimator, density = local.estimator, np.maximum(density, 0)
    b, c, _ = estimator.bandwidth.per_variable(len(local.state))
    roughness = estimator.kernel.roughness
    denominator = density**2 * np.prod(b / c) if (b != c).any() else 0
    numerator = density * roughness / estimator.bandwidth.a
    return np.sqrt((numerator + denominator) * roughness ** len(b) / local.closeness.sum())


def _check_corrected(request: Request) -> None:
    if request.interval == "plain":
        raise InputError("The plain interval is Theorem 3's, for the density only. Use interval='corrected'.")


def cdf_intervals(
    estimator: Estimator, bounds: Bounds, y: Floats, states: Floats, estimate: Floats, request: Request
) -> Floats:
    """The `COLUMNS`, as rows, for the estimates F̂(y|state)."""

    def at_state(local: LocalQuadratic, weights: Floats, pairs: np.ndarray) -> Floats:
        response = Indicator(y[pairs])
        mean, _, variance, critical = spread(local, weights, response, request)
        mean = np.clip(mean, 0, 1)
        lower, upper = score_interval(mean, variance, weights @ weights, response.ceiling, critical)
        return np.array([estimate[pairs] - mean, np.sqrt(variance), lower, np.minimum(upper, 1)])

    _check_corrected(request)
    estimator = narrowed(estimator)
    table = _by_state(estimator, states, at_state)
    _refuse_sheared_edge(table, estimator, bounds, y, 0)
    for known, value in ((y < bounds.lower, 0), (y > bounds.upper, 1)):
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


def quantile_intervals(
    estimator: Estimator, bounds: Bounds, p: Floats, states: Floats, estimate: Floats, request: Request
) -> Floats:
    """The `COLUMNS`, as rows, for the estimated p-quantiles: the y at which F(y|state) = p is not rejected."""

    def at_state(local: LocalQuadratic, weights: Floats, pairs: np.ndarray) -> Floats:
        levels, quantile = p[pairs], _quantile_function(local.values, weights, bounds)
        _, sandwich, variance, critical = spread(local, weights, Indicator(quantile(levels)), request)
        dependence = np.divide(variance, sandwich, out=np.ones_like(variance), where=sandwich > 1e-20)
        error = np.sqrt(levels * (1 - levels) * (weights @ weights) * dependence)
        # The width of a 95% interval gives a steadier standard error than an estimate of the density would.
        width = quantile(levels + 1.96 * error) - quantile(levels - 1.96 * error)
        limits = quantile(levels - critical * error), quantile(levels + critical * error)
        return np.array([estimate[pairs] - quantile(levels), width / (2 * 1.96), *limits])

    _check_corrected(request)
    estimator = narrowed(estimator)
    table = _by_state(estimator, states, at_state)
    _refuse_sheared_edge(table, estimator, bounds, estimate - table[0], 0)
    return table
