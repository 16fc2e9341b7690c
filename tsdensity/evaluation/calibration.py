"""Tests that probability integral transforms are uniform and independent."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.evaluation.arguments import aligned, check_level
from tsdensity.evaluation.measures import normal_scores
from tsdensity.evaluation.outcomes import Outcome, chi_squared, disjoint_sets, run_tests, undefined

_FEWEST = 10
_TOO_FEW = undefined(f"it needs {_FEWEST} forecasts that do not overlap")
_CONSTANT = undefined("the PITs do not vary")
_ROUNDING = 1e-9
_MOST_LAGS = 10


def berkowitz(z: Floats) -> Outcome:
    """The likelihood ratio of a Gaussian AR(1), by exact maximum likelihood, against independent N(0, 1)."""
    from scipy.optimize import minimize_scalar

    if len(z) < _FEWEST or np.ptp(z) < _ROUNDING:
        return _TOO_FEW if len(z) < _FEWEST else _CONSTANT

    def deviance(rho: float) -> float:
        first = np.sqrt(1 - rho**2)
        whitened = np.append(first * z[0], z[1:] - rho * z[:-1])
        constant = np.append(first, np.full(len(z) - 1, 1 - rho))
        residuals = whitened - constant * (constant @ whitened) / (constant @ constant)
        return len(z) * (np.log(np.mean(residuals**2)) + 1) - 2 * np.log(first)

    best = minimize_scalar(deviance, bounds=(-1 + 1e-9, 1 - 1e-9), options={"xatol": 1e-9})
    return chi_squared(z @ z - best.fun, 3)


def berkowitz_tail(z: Floats, tail: float) -> Outcome:
    """The likelihood ratio of N(μ, σ²) against N(0, 1), with the scores above the `tail` quantile censored."""
    from scipy.optimize import minimize

    cutoff = ndtri(tail)
    depths = z[z < cutoff] - cutoff
    count, censored = len(depths), len(z) - len(depths)
    if len(z) < _FEWEST or (not censored and np.ptp(z) < _ROUNDING):
        return _TOO_FEW if len(z) < _FEWEST else _CONSTANT
    if not count:
        # The likelihood rises to 1 as μ grows.
        return chi_squared(-2 * len(z) * np.log1p(-tail), 2)

    def loss(point: Floats) -> tuple[float, Floats]:
        """Of (μ − cutoff)/σ and −log σ."""
        distance, scaled = point[0], np.exp(point[1]) * depths
        u, log_beyond = scaled - distance, log_ndtr(distance)
        hazard = np.exp(GAUSSIAN.logpdf(distance) - log_beyond)
        slopes = np.array([-u.sum() - censored * hazard, u @ scaled - count])
        return u @ u / 2 - count * point[1] - censored * log_beyond, slopes

    start = [ndtri((censored + 0.5) / (len(z) + 1)), -np.log(-depths.mean())]
    best = minimize(loss, start, jac=True, bounds=[(None, None), (-50, 50)], options={"ftol": 1e-14, "gtol": 1e-9})
    return chi_squared(2 * (loss(np.array([-cutoff, 0]))[0] - best.fun), 2)


def uniformity(z: Floats) -> Outcome:
    """Kolmogorov and Smirnov's test, with its exact distribution."""
    from scipy.stats import ks_1samp

    result = ks_1samp(z, ndtr)
    return Outcome(float(result.statistic), float(result.pvalue))


def ljung_box(values: Floats) -> Outcome:
    """On ten lags, or a fifth of the length if that is less."""
    from statsmodels.tsa.stattools import acf, q_stat

    if len(values) < _FEWEST or np.ptp(values) < _ROUNDING:
        return _TOO_FEW if len(values) < _FEWEST else _CONSTANT
    lags = min(_MOST_LAGS, len(values) // 5)
    return chi_squared(q_stat(acf(values, nlags=lags)[1:], len(values))[0][-1], lags)


def calibration_tests(z: Floats, tail: float, sets: list[Ints]) -> pd.DataFrame:
    """Every test here, on normal scores."""
    if check_level("tail", tail) > 0.5:
        raise InputError(f"tail is the probability of each tail, so at most 0.5, not {tail:g}. Try {1 - tail:g}.")
    tests = {
        "berkowitz": lambda rows: berkowitz(z[rows]),
        "berkowitz_lower_tail": lambda rows: berkowitz_tail(z[rows], tail),
        "berkowitz_upper_tail": lambda rows: berkowitz_tail(-z[rows], tail),
        "uniformity": lambda rows: uniformity(z[rows]),
        "ljung_box": lambda rows: ljung_box(z[rows]),
        "ljung_box_squares": lambda rows: ljung_box(z[rows] ** 2),
    }
    return run_tests(tests, sets)


def pit_test(pit: ArrayLike, tail: float = 0.05, horizon: int = 1) -> pd.DataFrame:
    """Test that PITs u = F(observed) are independent and uniform, so that z = Φ⁻¹(u) is independent N(0, 1).

    The rows are Berkowitz's (2001) likelihood ratios for the whole distribution and for each tail, the
    Kolmogorov-Smirnov test, and Ljung and Box's (1978) test on z and on z². The columns are `statistic`, `pvalue` and
    `note`, which says why a test is undefined.

    Args:
        pit: In order of time.
        tail: The probability of each tail in the tail tests.
        horizon: How many rows ahead each forecast looks. Forecasts that overlap are tested in separate sets.

    Examples:
        >>> too_narrow = ndtr(1.5 * np.random.default_rng(0).standard_normal(500))
        >>> bool(pit_test(too_narrow).loc["berkowitz", "pvalue"] < 0.001)
        True
    """
    (u,) = aligned(pit=pit)
    if u.min() < 0 or u.max() > 1:
        raise InputError(f"PITs lie from 0 to 1, but these run from {u.min():g} to {u.max():g}. Pass cdf(observed).")
    # A PIT of 1 may be any within rounding error of it.
    z = normal_scores(u, np.maximum(1 - u, np.finfo(float).eps / 4))
    return calibration_tests(z, tail, disjoint_sets(np.arange(len(z)), horizon))
