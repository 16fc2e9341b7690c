"""Estimating the scale filter by Student t quasi-likelihood."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import minimize
from scipy.special import digamma, gammaln

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity.models.filters.signals import Cycle, harmonics
from tsdensity.models.filters.volatility import CAP_RATIO, Volatility, capped, memories, seasonal_factor

_PRIOR = np.array([0.15, *np.repeat([0.05, 0.3, 0.3, 0.2], 2)])
"""The floor and the weights of a typical financial series. Short samples lean on them."""

_ASYMMETRY_PENALTY = 5
_MOST_HARMONICS = 8
TINY = 1e-6
"""The least size of surprises, in units of the series' spread. It matters only for an exactly predictable series."""


class Estimate(NamedTuple):
    """The filter, the weights that make least squares on the location a Student t step, and the optimiser's point."""

    volatility: Volatility
    weights: Floats
    point: Floats


def _seasonal_cycles(surprises: Floats, positions: Ints, periods: tuple[float, ...]) -> tuple[Cycle, ...]:
    """For each period, the pattern in the sizes of surprises that the Schwarz criterion supports."""
    count, cycles = len(surprises), []
    local = uniform_filter1d(np.abs(surprises), int(max([30, *periods])))
    sizes = np.minimum(np.abs(surprises) / (local + TINY), 6) + TINY
    for period in periods:
        waves = np.column_stack([np.ones(count), harmonics(positions, period, min(_MOST_HARMONICS, count // 20 + 1))])
        fits = [np.linalg.lstsq(waves[:, :width], sizes)[0] for width in range(1, waves.shape[1] + 2, 2)]
        errors = [np.mean((sizes - waves[:, : len(fit)] @ fit) ** 2) + TINY for fit in fits]
        best = fits[int(np.argmin(count * np.log(errors) + np.log(count) * np.array([len(fit) for fit in fits])))]
        if len(best) > 1 and best[0] > 0:
            cycles.append(Cycle(period, best[1:] / best[0]))
            sizes = sizes / seasonal_factor((cycles[-1],), positions)
    return tuple(cycles)


def _loss(point: Floats, regressors: Floats, squares: Floats) -> tuple[float, Floats]:
    """The penalised negative log likelihood a row, and its gradient, at (floor, weights, 1/ν, log of a free factor)."""
    weights, freedom, count = point[:-2], 1 / point[-2], len(squares)
    scale, half = weights @ regressors, (freedom + 1) / 2
    ratio = squares * np.exp(-2 * point[-1]) / (freedom * scale**2)
    logs, share = np.log1p(ratio).sum(), ratio / (1 + ratio)
    loss = (
        np.log(scale).sum()
        + half * logs
        + count * (point[-1] + np.log(freedom) / 2 + gammaln(half - 0.5) - gammaln(half))
    )
    by_log_scale = 1 - 2 * half * share
    by_freedom = (
        logs / 2 - half / freedom * share.sum() + count * (1 / freedom + digamma(half - 0.5) - digamma(half)) / 2
    )
    gradient = regressors @ (by_log_scale / scale)

    # The free factor would otherwise trade off against the weights, so their mean level is tied to 1.
    shares, signs = np.array([1, *[0.5] * (len(weights) - 1)]), np.tile([1, -1], len(weights) // 2)
    departure, asymmetry, excess = weights - _PRIOR, weights[1::2] - weights[2::2], shares @ weights - 1
    loss += departure @ departure + _ASYMMETRY_PENALTY * asymmetry @ asymmetry + count * excess**2
    gradient += 2 * (departure + count * excess * shares)
    gradient[1:] += 2 * _ASYMMETRY_PENALTY * asymmetry.repeat(2) * signs
    return loss / count, np.array([*gradient, -by_freedom * freedom**2, by_log_scale.sum()]) / count


def estimate_volatility(
    surprises: Floats,
    positions: Ints,
    scored: Bools,
    rounding: Floats,
    periods: tuple[float, ...],
    guess: Floats | None = None,
) -> Estimate:
    """Fit the filter to the surprises at the given positions. All drive it; those `scored` make the likelihood.

    Each is blurred by its `rounding` step, or exact repeats would draw the scale to zero.
    """
    cycles = _seasonal_cycles(surprises[scored], positions[scored], periods)
    factor = seasonal_factor(cycles, positions)
    adjusted = surprises / factor
    cap = CAP_RATIO * max(float(np.quantile(np.abs(adjusted), 0.99, method="lower")), TINY)
    shocks = capped(adjusted, cap)
    typical = max(float(np.abs(shocks).mean()), TINY)
    start = 0.8 * float(np.abs(shocks[:30]).mean()) + 0.2 * typical
    regressors = np.vstack([np.ones(len(shocks)), memories(shocks, start)[..., :-1].reshape(-1, len(shocks)) / typical])
    squares = (surprises**2 + rounding**2 / 12) / (factor * typical) ** 2
    point = minimize(
        _loss,
        np.array([*_PRIOR, 0.15, 0]) if guess is None else guess,
        (regressors[:, scored], squares[scored]),
        "L-BFGS-B",
        jac=True,
        bounds=[(0.005, 2), *[(0, 2)] * (len(_PRIOR) - 1), (0.02, 0.4), (-4, 2)],
        options={"ftol": 1e-10},
    ).x
    scale, weights = point[:-2] @ regressors, point[1:-2].reshape(-1, 2)
    falls, rises = weights.sum(axis=0)
    persistence = np.mean(np.where(shocks < 0, -falls, rises) * shocks / (typical * scale))
    volatility = Volatility(
        float(point[0] * typical), weights, cycles, start, typical, cap, 1 / max(float(persistence), 1)
    )
    return Estimate(volatility, 1 / (factor**2 * (scale**2 * np.exp(2 * point[-1]) / point[-2] + squares)), point)
