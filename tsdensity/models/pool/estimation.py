"""Fitting a pool: seasons, then filters, then bandwidths, then weights."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.distributions.bounds import Bounds
from tsdensity.kde.residuals.selection import gap_for, some_rows
from tsdensity.kde.transitions import rounding_step
from tsdensity.models.base import check_within
from tsdensity.models.filters.filter import estimate_filter
from tsdensity.models.filters.gauge import Gauge
from tsdensity.models.filters.sample import LATEST, Sample, complete_origins
from tsdensity.models.filters.seasons import find_seasons
from tsdensity.models.pool.fit import PoolFit
from tsdensity.models.pool.member import estimate_member
from tsdensity.models.pool.states import KINDS, Standardiser
from tsdensity.models.pool.support import has_frequent_zeros
from tsdensity.models.pool.weights import pool_weights
from tsdensity.series.history import History

LEAST_TRANSITIONS = 7
_SCORED, _SCORED_FOR_TAILS = 500, 2400
_JUDGED, _AMONG_LATEST = 1000, 3000
_RELEVANCE, _LEAST_RELEVANT = 0.4, 200
"""A forecast's say in the weights falls by a factor of e over this share of the sample, or that many steps."""


class Recipe(NamedTuple):
    """A member before it is fitted."""

    kind: str
    log: bool
    max_order: int


def count_transitions(history: History) -> int:
    count = len(complete_origins(history.values))
    if count < LEAST_TRANSITIONS:
        raise InputError(
            f"The series is too short: it gives {count} transition(s) between neighbouring values and this model "
            f"needs {LEAST_TRANSITIONS}. Give a longer series."
        )
    return count


def _cross_validated_shares(fit: PoolFit) -> Floats:
    forecasters = list(fit.forecasters(list(range(len(fit.members)))).values())
    origins = min((each.origins for each in forecasters), key=len)[-_AMONG_LATEST:]
    gap, origins = gap_for(len(origins)), origins[some_rows(len(origins), _JUDGED)]
    support = fit.support_at(len(fit.history) - 1)
    forecasts = [fit.pooled([(1, *each.mixture(origins, gap))], support) for each in forecasters]
    importance = np.exp((origins - origins[-1]) / max(_RELEVANCE * len(fit.history), _LEAST_RELEVANT))
    return pool_weights(forecasts, fit.history.values[origins + 1, None], importance)


def estimate_pool(
    title: str,
    history: History,
    recipes: Sequence[Recipe],
    seasons: tuple[float, ...] | None,
    bounds: Bounds,
    shares: Floats | None = None,
) -> PoolFit:
    """`seasons` and `shares` that are None come from the data."""
    count_transitions(history)
    check_within(bounds, history.values, history.index)
    values, exog_scaling = history.values, Standardiser.of(history.exog)
    has_atom, exog = has_frequent_zeros(values[-LATEST:]), exog_scaling(history.exog)
    in_atom, step = (values == 0) & has_atom, rounding_step(values[~np.isnan(values)][-LATEST:])
    gauge = cache(lambda log: Gauge.of(values, log))
    sample = cache(lambda log, max_order: Sample(gauge(log).forward(values), exog, in_atom, max_order))
    if seasons is None:
        seasons = find_seasons(sample(*max(recipe[1:] for recipe in recipes)), history.calendar.seasons)

    needs = [(recipe.log, recipe.max_order, KINDS[recipe.kind].varying) for recipe in recipes]
    distinct = list(dict.fromkeys(needs))
    filters = [
        estimate_filter(gauge(log), sample(log, order), seasons, step, varying) for log, order, varying in distinct
    ]
    tracks = [filter.run(values, exog) for filter in filters]
    # How a filtered member's tails depend on the state is a weak signal, so it gets more rows where time allows.
    varying = [KINDS[recipe.kind].varying for recipe in recipes]
    scored = [max(_SCORED_FOR_TAILS // sum(varying) ** 2, _SCORED) if flag else _SCORED for flag in varying]
    members = [
        estimate_member(recipe.kind, place, filters[place], tracks[place], in_atom, seasons, step, rows)
        for recipe, place, rows in zip(recipes, map(distinct.index, needs), scored, strict=True)
    ]
    fit = PoolFit(history, title, bounds, seasons, has_atom, exog_scaling, tuple(filters), tuple(members), np.ones(1))
    if shares is None and len(members) > 1:
        shares = _cross_validated_shares(fit)
    return fit if shares is None else replace(fit, shares=shares)
