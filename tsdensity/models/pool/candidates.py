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
    Member,
    RandomWalkDensity,
    ShearedDensity,
    TrendDensity,
)
from tsdensity.models.location_scale.preparation import atom_numbers
from tsdensity.models.pool.empirical import KINDS, Empirical
from tsdensity.models.pool.evidence import Prior
from tsdensity.models.protocol.estimated import LEAST_CYCLES
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import first_row

_FEWEST_FOR_FILTERS, _FEWEST_FOR_STATES, _FEWEST_FOR_LINES = 3, 60, 100
"""Values. With fewer, a member can learn too little."""

_LONG = 1000
"""This many values settle the log scale's shift, which can make it the plain scale."""

_UNPREDICTABLE, _LAGS, _BINS = 0.05, 3, 6
"""If the last values explain less than this share of the next beyond chance, as of returns, only scale matters."""

_FEWEST_RETURNS = 200
"""Most of a year of trading days. In fewer values a useful autocorrelation could pass for chance."""

_WANDERING = 0.3
"""A series wanders if its changes are this small beside its spread."""

_LOG_WORTHY = 1.5
"""Below this ratio of the largest value to the smallest, the log scale is nearly the plain one."""

_FOR_TRENDS = range(40, 200)
"""A wandering series of such a length mostly has a trend, which may be levelling off. A shorter one cannot show how its
slope moves, and a longer one is more often like a price."""

_LEAST_LOGGED_COUNT = 4
"""On a log scale, the rounding of smaller counts would pass for large swings."""

_MOST_REVERSALS, _FEWEST_INCREMENTS = 2, 8
"""A running total may seem to fall this often, by a typo or an outage."""

_PRIORS = {
    "filtered": (0.4, 0.7),
    "local level": (0.6, -0.3),
    "sheared": (-0.2, 0.2),
    "random walk": (-0.5, -0.3),
    "damped trend": (-0.2, -0.3),
    "local linear": (-0.9, 1.1),
    "increments": (1.2, 0.7),
    "direct": (0.0, 0.25),
    "past values": (-1.2, -0.6),
    "past changes": (-0.7, 0.1),
    "seasonal values": (-1.4, 0.55),
    "seasonal changes": (-0.3, 0.2),
}
"""Each member's log weight with 100 values, and its slope in the log of their number, which counts up to 2,000."""

_ON_LOG_SCALE, _ONE_OF_TWO = 0.6, 0.35
"""What a member gains in log weight on a log scale, or half of that while the scale is in doubt; and what each of the
two local levels then loses."""

_DIRECT_BY_STEP, _DIRECT_IN_A_PANEL, _DIRECT_FOR_A_NEWCOMER = 0.2, 1.0, 3.0
"""The direct member's log weight grows by this for each log step, in a panel, and again for a series that is too short
to show a cycle or an effect that the panel shows."""

_DIRECT_SPANS = 20
"""Overlapping transitions say the same, so the direct member loses weight where a series holds a step less often."""

_LOG_SPREAD, _LOG_SPREAD_BY_STEP, _SPREAD_IN_A_PANEL, _TAILS = -0.195, -0.016, 0.045, 0.04
"""An average errs less than its members expect, the more so the further ahead and the nearer its median."""

_SPREAD_WHEN_SHORT, _SPREAD_BY_SIZE = 3.0, 0.04
"""Members overrate themselves on a short sample. On a long one they agree, which leaves less to average out."""

_EMPIRICAL_VOTES = 3.3
"""The empirical members restrain the others as if they had this many times the weight's usual vote."""


def _explained(values: Floats, period: int = 1) -> float:
    """The share of the ranks' variance, less chance's, that an additive step function of the last values explains.

    Those values lie `period` steps apart.
    """
    ranks = (pd.Series(values).rank().to_numpy() - 0.5) / len(values)
    steps, first = np.eye(_BINS)[(ranks * _BINS).astype(int)], _LAGS * period
    design = np.hstack([steps[first - lag : len(steps) - lag] for lag in range(period, first + 1, period)])
    target = ranks[first:] - 0.5
    slopes = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), target @ design)
    return float(target @ design @ slopes / (target @ target + 1e-300)) - _LAGS * (_BINS - 1) / len(target)


def _observed(series: Prepared) -> Floats:
    values = series.history.values[first_row(series.history.values) :]
    return values[~np.isnan(values)]


def _is_unpredictable(values: Floats) -> bool:
    return len(values) >= _FEWEST_RETURNS and bool(np.ptp(values)) and _explained(values) < _UNPREDICTABLE


def is_like_returns(series: Prepared) -> bool:
    """Whether the series is long, of both signs, and all but unpredictable, with no regressor to go by."""
    return not (series.support.sign or series.history.known_names) and _is_unpredictable(_observed(series))


def _is_like_a_price(series: Prepared, seasons: tuple[float, ...] | None) -> bool:
    """Whether that holds of its changes, also from cycle to cycle. A forest would learn only accidents."""
    changes = np.diff(_observed(series))
    if seasons or series.support.atom_count or series.history.has_regressors or not _is_unpredictable(changes):
        return False
    periods = (round(period) for period in series.history.calendar.seasons if period < len(changes) / _LAGS / 2)
    return all(_explained(changes, period) < _UNPREDICTABLE for period in periods)


def _recursive(series: Prepared, observed: Floats, usual: dict[str, float]) -> dict[Any, float]:
    sizes = np.abs(observed[atom_numbers(observed, np.nan, series.support) == -1])
    if len(sizes) < _FEWEST_FOR_FILTERS:
        # A filter can still say when each of two point masses occurs, and how long a value stays as it is.
        if series.support.repeats:
            return {RandomWalkDensity(drift=False): usual["local level"]}
        return {FilteredDensity(): usual["filtered"]} if len(series.support.points) > 1 else {}
    changes, is_coarse = np.diff(observed), series.support.is_count and np.median(sizes) < _LEAST_LOGGED_COUNT
    log = bool(series.support.sign and sizes.max() > _LOG_WORTHY * sizes.min() and not is_coarse)
    has_both_scales = log and len(sizes) < _LONG
    # A panel's forest learns whatever the two nonlinear members would.
    is_alone = DirectDensity().name not in series.shared
    members: list[Member] = [FilteredDensity(log=log), LevelDensity(log=log), *[LevelDensity()] * has_both_scales]
    members += [ShearedDensity(log=log)] * (is_alone and len(sizes) >= _FEWEST_FOR_STATES)
    wanders = robust_scale(changes) < _WANDERING * robust_scale(observed)
    members += [TrendDensity()] * (wanders and not series.support.repeats and len(sizes) in _FOR_TRENDS)
    if wanders or series.support.repeats:
        members.append(RandomWalkDensity(log=log and not has_both_scales))
    elif is_alone and len(sizes) >= _FEWEST_FOR_LINES:
        members.append(LocalLinearDensity(log=log))
    on_log_scale, one_of_two = (_ON_LOG_SCALE / 2, _ONE_OF_TWO) if has_both_scales else (_ON_LOG_SCALE, 0)
    priors: dict[Any, float] = {
        member: usual[member.title] + on_log_scale * member.log - one_of_two * isinstance(member, LevelDensity)
        for member in members
    }
    surprises = changes - changes.mean()
    if has_both_scales and RandomWalkDensity() in priors and surprises[1:] @ surprises[:-1] >= 0:
        # Unless changes tend to be undone, a local level on the same scale would only repeat the random walk.
        priors[RandomWalkDensity()] = np.logaddexp(priors[RandomWalkDensity()], priors.pop(LevelDensity()))
    falls, rises = int(np.sum(changes < 0)), int(np.sum(changes > 0))
    if len(changes) >= _FEWEST_INCREMENTS and min(falls, rises) <= min(_MOST_REVERSALS, max(falls, rises) // 4):
        direction = 1 if rises > falls else -1
        for member in (FilteredDensity(log=True), LevelDensity()):
            priors[Increments(member=member, direction=direction)] = usual["increments"]
    return priors


def candidates(series: Prepared, seasons: tuple[float, ...] | None) -> tuple[list[Any], Prior]:
    """The members of the three families. `seasons` is None if the data are to say."""
    observed, panel = _observed(series), series.shared.get(DirectDensity().name)
    count = len(observed)
    size = float(np.log(np.clip(count, 10, 2000) / 100))
    usual = {name: level + slope * size for name, (level, slope) in _PRIORS.items()}
    priors = _recursive(series, observed, usual)
    # A forest goes on gaining from more values, long after the filters have settled.
    direct = usual["direct"] + np.log(np.clip(count / _LONG, 1, 10))
    if panel:
        lacks_effects = bool(series.history.known_names) and count < min(panel.usual_length / 3, _FEWEST_FOR_STATES)
        is_newcomer = lacks_effects or count < LEAST_CYCLES * panel.design.periods[-1] < panel.usual_length
        priors[DirectDensity()] = direct + _DIRECT_IN_A_PANEL + _DIRECT_FOR_A_NEWCOMER * is_newcomer
    elif count >= _FEWEST_FOR_STATES and not _is_like_a_price(series, seasons):
        priors[DirectDensity()] = direct
    priors |= {Empirical(kind=kind): usual[f"past {kind}"] for kind in KINDS}
    if seasons is None:
        seasons = (*series.history.calendar.seasons, *(cycle.period for cycle in odd_cycles(series)))
    if seen := [round(period) for period in seasons if count >= 2 * period and (period % 1 == 0 or period < 100)]:
        priors |= {Empirical(kind=kind, period=seen[-1]): usual[f"seasonal {kind}"] for kind in KINDS}
    slopes = np.array([_DIRECT_BY_STEP * isinstance(member, DirectDensity) for member in priors])
    votes = np.array([_EMPIRICAL_VOTES if isinstance(member, Empirical) else 1.0 for member in priors])
    reaches = np.where((slopes > 0) & (not panel), count / _DIRECT_SPANS, np.inf)
    spread = _LOG_SPREAD + _SPREAD_WHEN_SHORT / max(count, 15) + _SPREAD_BY_SIZE * size
    spread += _SPREAD_IN_A_PANEL * bool(panel)
    log_weights = np.array(list(priors.values()))
    return list(priors), Prior(log_weights, slopes, votes, reaches, spread, _LOG_SPREAD_BY_STEP, _TAILS, count)
