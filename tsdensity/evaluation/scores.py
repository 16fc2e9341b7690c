"""Scoring rules, one loss for each forecast. Lower is better."""

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.evaluation.arguments import aligned, check_level, lower_tail

_NODES, _WEIGHTS = leggauss(24)
QUADRATURE_LEVELS = (_NODES + 1) / 2

TAIL_WEIGHTS = {
    "crps_lower": lambda level: (1 - level) ** 2,
    "crps_upper": lambda level: level**2,
    "crps_tails": lambda level: (2 * level - 1) ** 2,
}


def _pinball(errors: Floats, levels: Floats | float) -> Floats:
    return (levels - (errors < 0)) * errors


def pinball_loss(observed: ArrayLike, quantiles: ArrayLike, level: float) -> Floats:
    """(p − 1{y < q})(y − q) for the p-quantile q (Koenker and Bassett, 1978).

    Examples:
        >>> pinball_loss([-3, 2], -2, 0.25).tolist()
        [0.75, 1.0]
    """
    y, q = aligned(observed=observed, quantiles=quantiles)
    return _pinball(y - q, check_level("level", level))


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
