"""Signs that a series is not stationary with short memory, as every interval assumes."""

import warnings

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import TsdensityWarning
from tsdensity.kde.transitions import robust_scale

_SHORTEST = 60
"""On fewer values neither test can tell."""
_LONGEST = 200_000
"""The latest this many values tell enough."""
_OUTLYING = 5
"""Values are pulled in to this many robust standard deviations, so that no spike decides."""
_CHANGES = 2
"""Lagged changes in the Dickey-Fuller regression, which take up ordinary short memory."""
_UNIT_ROOT_LEVEL = 0.05
_MOST_LAGS = 12
_MEMORIES = np.linspace(0.15, 1, 18)
"""The memory parameters d that are tried. A smaller one does the intervals little harm."""
_MOVING_AVERAGES = np.linspace(-0.8, 0.9, 18)


class DependenceWarning(TsdensityWarning):
    """The series looks non-stationary or has long memory, so confidence intervals are too short."""


def _least_bic(periodogram: Floats, gain: Floats, n: int) -> float:
    """Whittle's BIC of the best autoregression for the series, once filtered with this squared gain."""
    from statsmodels.tsa.stattools import levinson_durbin

    covariances = np.fft.irfft(np.append(0, periodogram * gain / np.exp(np.log(gain).mean())), n)[: _MOST_LAGS + 1]
    variances = np.append(covariances[0], levinson_durbin(covariances, _MOST_LAGS, isacov=True)[3][1:])
    return float(np.nanmin(n * np.log(variances) + np.log(n) * np.arange(len(variances))))


def long_memory(values: Floats) -> float | None:
    """The memory parameter d, if an ARFIMA(p, d, 0) has a clearly lower BIC than every ARMA(p, 1) and AR(p).

    The likelihoods are Whittle's (Fox and Taqqu, 1986), and p is at most 12. Clearly means by log n: to save one
    parameter is not enough.

    Examples:
        >>> import tsdensity as tsd
        >>> long_memory(tsd.processes.FractionalGaussianNoise(0.8).simulate(20_000, rng=0))
        0.3
    """
    n = len(values)
    periodogram = np.abs(np.fft.rfft(values - values.mean())[1:]) ** 2
    cosines = np.cos(2 * np.pi * np.arange(1, len(periodogram) + 1) / n)
    long = [_least_bic(periodogram, (2 - 2 * cosines) ** d, n) for d in _MEMORIES]
    short = [_least_bic(periodogram, 1 / (1 + ma**2 + 2 * ma * cosines), n) for ma in _MOVING_AVERAGES]
    short.append(_least_bic(periodogram, np.ones(1), n) - np.log(n))
    return round(float(_MEMORIES[np.argmin(long)]), 2) if min(short) - min(long) > np.log(n) else None


def doubt_about(values: Floats) -> str | None:
    """Why intervals from this series cannot be trusted, if there is a reason."""
    from statsmodels.tsa.stattools import adfuller

    latest = values[~np.isnan(values)][-_LONGEST:]
    if len(latest) < _SHORTEST or not np.ptp(latest):
        return None
    scores = np.clip((latest - np.median(latest)) / robust_scale(latest), -_OUTLYING, _OUTLYING)
    # An exact recursion leaves these regressions without residuals.
    with warnings.catch_warnings(action="ignore"):
        pvalue, memory = adfuller(scores, _CHANGES, autolag=None)[1], long_memory(scores)
    if pvalue > _UNIT_ROOT_LEVEL:
        return (
            f"The series looks non-stationary: a unit root is not rejected (Dickey-Fuller p = {pvalue:.2f}). "
            "The intervals assume a stationary series and may be far too short. Consider its differences or returns."
        )
    if memory is not None:
        return (
            f"The series seems to have long memory (d ≈ {memory:g}), or a trend or shift in level that looks like it. "
            "The intervals assume a stationary series with short memory and may be far too short."
        )
    return None
