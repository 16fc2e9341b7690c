"""Tests of value at risk and expected shortfall."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, rel_entr

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity.evaluation.arguments import aligned, check_level, lower_tail
from tsdensity.evaluation.dynamic_quantile import dynamic_quantile
from tsdensity.evaluation.outcomes import Outcome, chi_squared, disjoint_sets, run_tests, undefined
from tsdensity.evaluation.traffic_light import BASEL_DAYS, TrafficLight, last_light

_FEWEST_HITS, _HITS_FOR_NORMAL, _RESAMPLES = 5, 1_000, 4_999


def kupiec(hits: Bools, p: float) -> Outcome:
    counts = np.bincount(hits, minlength=2)
    return chi_squared(2 * rel_entr(counts, len(hits) * np.array([1 - p, p])).sum(), 1)


def _markov_ratio(hits: Bools) -> float:
    """The likelihood ratio of a Markov chain of hits against independent ones."""
    pairs = np.bincount(2 * hits[:-1] + hits[1:], minlength=4).reshape(2, 2)
    return 2 * rel_entr(pairs, np.outer(pairs.sum(axis=1), pairs.sum(axis=0)) / max(pairs.sum(), 1)).sum()


def independence(hits: Bools) -> Outcome:
    if not hits[:-1].any():
        return undefined("no forecast follows a hit")
    return undefined("every forecast follows a hit") if hits[:-1].all() else chi_squared(_markov_ratio(hits), 1)


def coverage_tests(hits: Bools, quantiles: Floats, p: float, sets: list[Ints]) -> pd.DataFrame:
    """The tests of `var_test`, on hits that should have the probability p."""
    tests = {
        "kupiec": lambda rows: kupiec(hits[rows], p),
        "independence": lambda rows: independence(hits[rows]),
        "conditional_coverage": lambda rows: chi_squared(kupiec(hits[rows], p)[0] + _markov_ratio(hits[rows]), 2),
        "dynamic_quantile": lambda rows: dynamic_quantile(hits[rows], quantiles[rows], p),
    }
    return run_tests(tests, sets)


def _studentised(samples: Floats) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return samples.mean(axis=-1) / samples.std(axis=-1, ddof=1) * np.sqrt(samples.shape[-1])


def _mcneil_frey(residuals: Floats) -> Outcome:
    if len(residuals) < _FEWEST_HITS:
        return undefined(f"it needs {_FEWEST_HITS} hits and has {len(residuals)}")
    if np.isnan(residuals).any():
        return undefined("the forecast of a hit has no finite, positive variance")
    if np.ptp(residuals) <= 1e-9 * max(1, np.abs(residuals).max()):
        return undefined("every hit lies equally far from its expected shortfall")
    statistic = float(_studentised(residuals))
    if len(residuals) >= _HITS_FOR_NORMAL:
        return Outcome(statistic, float(ndtr(-statistic)))
    resamples = np.random.default_rng(0).choice(residuals - residuals.mean(), (_RESAMPLES, len(residuals)))
    return Outcome(statistic, (1 + np.count_nonzero(_studentised(resamples) >= statistic)) / (1 + _RESAMPLES))


def shortfall_test(hits: Bools, residuals: Floats, sets: list[Ints]) -> pd.DataFrame:
    """The test of `es_test`, on standardised distances beyond the expected shortfall."""
    return run_tests({"expected_shortfall": lambda rows: _mcneil_frey(residuals[rows][hits[rows]])}, sets)


def _hits(y: Floats, quantiles: Floats, level: float, horizon: int) -> tuple[Bools, float, list[Ints]]:
    sign, p = lower_tail(check_level("level", level))
    return sign * y < sign * quantiles, p, disjoint_sets(np.arange(len(y)), horizon)


def var_test(observed: ArrayLike, quantiles: ArrayLike, level: float = 0.01, horizon: int = 1) -> pd.DataFrame:
    """Test that hits, outcomes below their value at risk, are independent and have the probability `level`.

    The rows are `kupiec` (1995) on the number of hits, Christoffersen's (1998) `independence` and
    `conditional_coverage`, and Engle and Manganelli's (2004) `dynamic_quantile`. The columns are `statistic`, `pvalue`
    and `note`, which says why a test is undefined.

    Args:
        observed: The outcomes, in order of time.
        quantiles: Their value at risk in the series' own sign, so usually negative for returns.
        level: The quantiles' level. Above 0.5, a hit is an outcome above its quantile.
        horizon: How many rows ahead each forecast looks. Forecasts that overlap are tested in separate sets.

    Examples:
        >>> var_test(np.zeros(250), -2.33, 0.01).loc["kupiec", ["statistic", "pvalue"]].astype(float).round(3).tolist()
        [5.025, 0.025]
    """
    y, q = aligned(observed=observed, quantiles=quantiles)
    hits, p, sets = _hits(y, q, level, horizon)
    return coverage_tests(hits, q, p, sets)


def es_test(
    observed: ArrayLike,
    quantiles: ArrayLike,
    shortfalls: ArrayLike,
    level: float = 0.01,
    horizon: int = 1,
    scale: ArrayLike | None = None,
) -> pd.DataFrame:
    """McNeil and Frey's (2000) test that, on hits, (shortfall − outcome)/scale has mean zero and not a positive one.

    The statistic is that mean over its standard error, and the p-value comes from a seeded bootstrap. `scale` is each
    forecast's standard deviation; by default the distance from quantile to shortfall stands for it. The other
    arguments and the result are as in `var_test`.

    Examples:
        >>> es_test([-3, -4, 1, -5, -4, -6], -2, -2.5, scale=1)["statistic"].round(2).item()
        3.73
    """
    y, q, e, unit = aligned(
        observed=observed, quantiles=quantiles, shortfalls=shortfalls, scale=1 if scale is None else scale
    )
    hits, _, sets = _hits(y, q, level, horizon)
    sign = lower_tail(check_level("level", level))[0]
    gap = sign * (q - e)
    if gap.min() < 0 or (scale is None and gap.min() == 0):
        raise InputError(
            f"The shortfall at position {gap.argmin()} does not lie beyond its quantile. Give both in the series' own "
            "sign, and in the order quantiles, shortfalls."
        )
    if unit.min() <= 0:
        raise InputError(f"scale is {unit.min():g} at position {unit.argmin()}. Give positive standard deviations.")
    return shortfall_test(hits, sign * (e - y) / (gap if scale is None else unit), sets)


def traffic_light(
    observed: ArrayLike, quantiles: ArrayLike, level: float = 0.01, horizon: int = 1, days: int | None = BASEL_DAYS
) -> TrafficLight:
    """The Basel zone for the hits in the latest `days` forecasts, or in all if None. Arguments are as in `var_test`.

    Where forecasts overlap, the latest `days` × `horizon` are counted, and the zones allow for hits coming in runs.

    Examples:
        >>> light = traffic_light([-3] * 6 + [0] * 244, -2.33)
        >>> light.zone, light.plus_factor
        ('yellow', 0.5)
    """
    y, q = aligned(observed=observed, quantiles=quantiles)
    hits, p, _ = _hits(y, q, level, horizon)
    return last_light(hits, p, days, horizon)
