"""Which members a series gets by default, and their prior weights.

The weights were chosen on series that are put together at random and on public benchmarks: see docs/benchmarks.md.
"""

from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity.kde.transitions import robust_scale
from tsdensity.models.direct.model import DirectDensity
from tsdensity.models.effects.choice import odd_cycles
from tsdensity.models.location_scale.increments import Increments
from tsdensity.models.location_scale.members import (
    FilteredDensity,
    LevelDensity,
    LocalLinearDensity,
    RandomWalkDensity,
    ShearedDensity,
)
from tsdensity.models.location_scale.preparation import atom_numbers
from tsdensity.models.pool.empirical import Empirical
from tsdensity.models.pool.evidence import Prior
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import first_row

_FEWEST_FOR_FILTERS, _FEWEST_FOR_FOREST, _FEWEST_FOR_STATES, _FEWEST_FOR_LINES = 3, 24, 60, 100
"""Values. With fewer, a member can learn too little."""

_LONG = 1000
"""This many values settle the log scale's shift, which can make it the plain scale."""

_UNPREDICTABLE, _LAGS, _BINS = 0.05, 3, 6
"""If a long series' last values explain less than this share of the next, as with returns, only the scale matters."""

_WANDERING = 0.3
"""A series wanders if its changes are this small beside its spread."""

_LOG_WORTHY = 1.5
"""Below this ratio of the largest value to the smallest, the log scale is nearly the plain one."""

_LEAST_LOGGED_COUNT = 4
"""On a log scale, the rounding of smaller counts would pass for large swings."""

_MOST_REVERSALS, _FEWEST_INCREMENTS = 2, 8
"""A running total may seem to fall this often, by a typo or an outage."""

_DIRECT_BY_STEP, _DIRECT_IN_A_PANEL, _DIRECT_FOR_A_NEWCOMER = 0.2, 1.2, 3.0
"""The direct member's log weight grows by this for each log step, in a panel, and again for a series that is too short
to show a cycle that the panel shows."""

_LOG_SPREAD, _LOG_SPREAD_BY_STEP = -0.06, -0.02
"""An average errs less than its members expect, the more so the further ahead."""

_EMPIRICAL_VOTES = 3.3


def _explained(values: Floats) -> float:
    """The share of the ranks' variance that an additive step function of the last few values explains."""
    ranks = (pd.Series(values).rank().to_numpy() - 0.5) / len(values)
    steps = np.eye(_BINS)[(ranks * _BINS).astype(int)]
    design = np.hstack([steps[_LAGS - lag : len(steps) - lag] for lag in range(1, _LAGS + 1)])
    target = ranks[_LAGS:] - 0.5
    slopes = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), target @ design)
    return float(target @ design @ slopes / (target @ target))


def _observed(series: Prepared) -> Floats:
    values = series.history.values[first_row(series.history.values) :]
    return values[~np.isnan(values)]


def is_like_returns(series: Prepared) -> bool:
    """Whether the series is long, of both signs, and all but unpredictable, with no regressor to go by."""
    observed, history = _observed(series), series.history
    is_plain = not (series.support.sign or history.known_names)
    return is_plain and len(observed) >= _LONG and _explained(observed) < _UNPREDICTABLE


def _recursive(series: Prepared, observed: Floats, size: float) -> dict[Any, float]:
    sizes = np.abs(observed[atom_numbers(observed, np.nan, series.support) == -1])
    if len(sizes) < _FEWEST_FOR_FILTERS:
        return {}
    changes, scales = np.diff(observed), [False]
    is_coarse = series.support.is_count and np.median(sizes) < _LEAST_LOGGED_COUNT
    if series.support.sign and sizes.max() > _LOG_WORTHY * sizes.min() and not is_coarse:
        scales = [False, True] if len(sizes) < _LONG else [True]
    priors: dict[Any, float] = {}
    for log in scales:
        priors |= {FilteredDensity(log=log): 0.7 + 0.3 * size, LevelDensity(log=log): 0.6}
        priors |= {ShearedDensity(log=log): 0.3 * size} if len(sizes) >= _FEWEST_FOR_STATES else {}
    if series.support.repeats or robust_scale(changes) < _WANDERING * robust_scale(observed):
        priors[RandomWalkDensity(log=scales[0])] = -0.3
    elif len(sizes) >= _FEWEST_FOR_LINES:
        priors[LocalLinearDensity(log=scales[-1])] = -1 + 0.3 * size
    priors = {member: prior - np.log(len(scales)) for member, prior in priors.items()}
    falls, rises = int(np.sum(changes < 0)), int(np.sum(changes > 0))
    if len(changes) >= _FEWEST_INCREMENTS and min(falls, rises) <= min(_MOST_REVERSALS, max(falls, rises) // 4):
        for log in (False, True):
            priors[Increments(member=FilteredDensity(log=log), direction=1 if rises > falls else -1)] = (
                1.2 - 0.5 * log + 0.7 * size
            )
    return priors


def candidates(series: Prepared, seasons: tuple[float, ...] | None) -> tuple[list[Any], Prior]:
    """The members of the three families. `seasons` is None if the data are to say."""
    observed, panel = _observed(series), series.shared.get(DirectDensity().name)
    count = len(observed)
    # Members that learn more from more values gain weight with the log of their number.
    size = float(np.log(np.clip(count, 10, 2000) / 100))
    priors = _recursive(series, observed, size)
    if panel:
        is_newcomer = count < 1.5 * panel.design.periods[-1] < panel.usual_length
        priors[DirectDensity()] = 0.4 + 0.5 * max(size, -1) + _DIRECT_IN_A_PANEL + _DIRECT_FOR_A_NEWCOMER * is_newcomer
    elif count >= _FEWEST_FOR_FOREST:
        priors[DirectDensity()] = 0.4 + 0.5 * size + 2.5 * min(size + 0.5, 0)
    priors |= {Empirical(kind="values"): -1.2, Empirical(kind="changes"): -1.2}
    periods = (
        (*series.history.calendar.seasons, *(cycle.period for cycle in odd_cycles(series)))
        if seasons is None
        else seasons
    )
    if seen := [round(period) for period in periods if count >= 2 * period and (period % 1 == 0 or period < 100)]:
        priors |= {Empirical(kind="values", period=seen[-1]): -1.5, Empirical(kind="changes", period=seen[-1]): -1.0}
    is_direct, is_empirical = (
        np.array([isinstance(member, kind) for member in priors]) for kind in (DirectDensity, Empirical)
    )
    log_weights = np.array(list(priors.values())) - 1.5 * _DIRECT_BY_STEP * is_direct
    votes = np.where(is_empirical, _EMPIRICAL_VOTES, 1.0)
    return list(priors), Prior(log_weights, _DIRECT_BY_STEP * is_direct, votes, _LOG_SPREAD, _LOG_SPREAD_BY_STEP)
