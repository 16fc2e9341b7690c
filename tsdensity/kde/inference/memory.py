"""Signs that a series is not stationary with short memory, as every interval assumes."""

import warnings

import numpy as np
import scipy

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import TsdensityWarning
from tsdensity.kde.transitions import normal_scores

_SHORTEST = 60
"""On fewer values neither test can tell."""
_LONGEST = 200_000
"""The latest so many values tell enough."""
_CHANGES = 2
"""Lagged changes in the Dickey-Fuller regression, which take up ordinary short memory."""
_UNIT_ROOT_LEVEL = 0.05
_FREQUENCY_RATE = 0.55
"""The lowest n to this power of the Fourier frequencies show the memory."""
_LEAST_MEMORY, _MEMORY_SCORE = 0.1, 3.0
"""A memory parameter must exceed this, and so many of its standard errors."""


class DependenceWarning(TsdensityWarning):
    """The series looks non-stationary or has long memory, so confidence intervals are too short."""


def local_whittle(values: Floats) -> tuple[float, float]:
    """The memory parameter d, by Robinson's (1995) Gaussian semiparametric estimate, and its standard error.

    Over the lowest m frequencies λ, it minimises log mean(λ²ᵈ I(λ)) − 2d mean(log λ), where I is the periodogram.

    Examples:
        >>> round(local_whittle(np.random.default_rng(0).standard_normal(50_000).cumsum())[0], 1)
        1.0
    """
    count = int(len(values) ** _FREQUENCY_RATE)
    periodogram = np.abs(np.fft.rfft(values)[1 : count + 1]) ** 2 + np.finfo(float).tiny
    logs = np.log(np.arange(1, count + 1))
    logs -= logs.mean()
    best = scipy.optimize.minimize_scalar(lambda d: np.log(np.exp(2 * d * logs) @ periodogram), bounds=(-1, 2))
    return float(best.x), float(0.5 / np.linalg.norm(logs))


def doubt_about(values: Floats) -> str | None:
    """Why intervals from this series cannot be trusted, if there is a reason. Ranks keep outliers from deciding."""
    from statsmodels.tsa.stattools import adfuller

    scores = normal_scores(values[~np.isnan(values)][-_LONGEST:])
    if len(scores) < _SHORTEST or not np.ptp(scores):
        return None
    with warnings.catch_warnings(action="ignore"):
        _, pvalue, _, store = adfuller(scores, _CHANGES, autolag=None, regresults=True)
    if pvalue > _UNIT_ROOT_LEVEL:
        return (
            f"The series looks non-stationary: a unit root is not rejected (Dickey-Fuller p = {pvalue:.2f}). "
            "The intervals assume a stationary series and may be far too short. Consider its differences or returns."
        )
    memory, error = local_whittle(store.resols.resid)
    if memory > max(_LEAST_MEMORY, _MEMORY_SCORE * error):
        return (
            f"The series has long memory, a trend or a shift in level (local Whittle d = {memory:.2f} ± {error:.2f}). "
            "The intervals assume a stationary series with short memory and may be far too short."
        )
    return None
