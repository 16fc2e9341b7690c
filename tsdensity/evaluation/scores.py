"""Scoring rules, one loss for each forecast. Lower is better."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.evaluation.arguments import aligned, check_level, check_levels, lower_tail

_NODES, _WEIGHTS = leggauss(24)
QUADRATURE_LEVELS = (_NODES + 1) / 2

TAIL_WEIGHTS = {
    "crps_lower": lambda level: (1 - level) ** 2,
    "crps_upper": lambda level: level**2,
    "crps_tails": lambda level: (2 * level - 1) ** 2,
}


def _pinball(errors: Floats, levels: Floats | float) -> Floats:
    return (levels - (errors < 0)) * errors


def pinball_loss(observed: ArrayLike, quantiles: ArrayLike, level: ArrayLike) -> Floats:
    """(p − 1{y < q})(y − q) for the p-quantile q (Koenker and Bassett, 1978).

    With several levels, `quantiles` has a column for each, and the result is the mean over them.

    Examples:
        >>> pinball_loss([-3, 2], -2, 0.25).tolist()
        [0.75, 1.0]
        >>> pinball_loss([0, 2], [[-1, 1], [-1, 1]], [0.25, 0.75]).tolist()
        [0.25, 0.75]
    """
    levels = check_levels("level", level)
    if len(levels) == 1:
        y, q = aligned(observed=observed, quantiles=quantiles)
        return _pinball(y - q, levels[0])
    if np.ndim(quantiles) != 2 or np.shape(quantiles)[1] != len(levels):
        raise InputError(f"quantiles must have a row for each outcome and a column for each of {len(levels)} levels.")
    columns = (
        [each for _, each in quantiles.items()] if isinstance(quantiles, pd.DataFrame) else np.transpose(quantiles)
    )
    return np.mean([pinball_loss(observed, *pair) for pair in zip(columns, levels, strict=True)], axis=0)


def mean_pinball(observed: Floats, quantiles: Floats, levels: Sequence[float]) -> Floats:
    """`pinball_loss` with no checks, for quantiles (rows, levels)."""
    return _pinball(observed[:, None] - quantiles, np.array(levels)).mean(axis=1)


def qlike_loss(observed: ArrayLike, variances: ArrayLike) -> Floats:
    """y/v − log(y/v) − 1, for a measured variance y and its forecast v. It is NaN unless both are positive.

    Noise in the measure leaves its ranking of forecasts as it is (Patton, 2011).

    Examples:
        >>> qlike_loss([1, 2], 2).round(3).tolist()
        [0.193, 0.0]
    """
    return qlike(*aligned(observed=observed, variances=variances))


def qlike(observed: Floats, variances: Floats) -> Floats:
    """`qlike_loss` with no checks."""
    ratios = observed / np.where((observed > 0) & (variances > 0) & (variances < np.inf), variances, np.nan)
    return ratios - np.log(ratios) - 1


def interval_score(observed: ArrayLike, lower: ArrayLike, upper: ArrayLike, coverage: float = 0.9) -> Floats:
    """The width, plus 2/(1 − coverage) times the distance of y outside the interval (Gneiting and Raftery, 2007).

    Examples:
        >>> interval_score([0, 3], -1, 1, coverage=0.5).tolist()
        [2.0, 10.0]
    """
    y, low, high = aligned(observed=observed, lower=lower, upper=upper)
    if (low > high).any():
        raise InputError(f"lower is above upper at position {(low > high).argmax()}. Check their order.")
    return high - low + 2 / (1 - check_level("coverage", coverage)) * np.abs(y - np.clip(y, low, high))


def fissler_ziegel_loss(observed: ArrayLike, quantiles: ArrayLike, shortfalls: ArrayLike, level: float) -> Floats:
    """−1{y ≤ q}(q − y)/(pe) + q/e + log(−e) − 1, for the p-quantile q and the expected shortfall e.

    This is the FZ0 loss of Patton, Ziegel and Chen (2019), whose differences do not depend on the unit. It is NaN
    where e is not a loss, e ≥ 0. A level above 0.5 scores the upper tail, with all signs reversed.

    Examples:
        >>> fissler_ziegel_loss([0, -1.5], -0.5, -1, 0.25).tolist()
        [-0.5, 3.5]
    """
    sign, p = lower_tail(check_level("level", level))
    y, q, e = (sign * column for column in aligned(observed=observed, quantiles=quantiles, shortfalls=shortfalls))
    e = np.where(e < 0, e, np.nan)
    return (q - np.maximum(q - y, 0) / p) / e + np.log(-e) - 1


def weighted_crps(name: str, observed: Floats, quantiles: Floats, pit: Floats, crps: Floats) -> Floats:
    """2∫ w(p) pinball(p) dp (Gneiting and Ranjan, 2011), from the quantiles at `QUADRATURE_LEVELS`.

    The pinball loss has a kink at the PIT. Taking out w(PIT) times the exact CRPS leaves a smoother integrand.
    """
    weight, losses = TAIL_WEIGHTS[name], _pinball(observed[:, None] - quantiles, QUADRATURE_LEVELS)
    return weight(pit) * crps + ((weight(QUADRATURE_LEVELS) - weight(pit[:, None])) * losses) @ _WEIGHTS
