"""Fitting the margins of a joint model, and finding the ties between them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.held_warnings import held_warnings
from tsdensity._util.parallel import parallel_map
from tsdensity.models.joint import leads
from tsdensity.models.joint.margin import MOST_ROWS, Margin
from tsdensity.models.joint.ties import Ties
from tsdensity.models.location_scale.members import FilteredDensity, LevelDensity
from tsdensity.models.pool.auto import AutoDensity
from tsdensity.models.pool.pool import Pool
from tsdensity.models.protocol.estimated import fit_model
from tsdensity.series.history import History
from tsdensity.series.regressors import padded
from tsdensity.series.table import about, history_of

_MOST_TIED_SHARE = 0.2
"""A series with one value this often, such as a rare event's count, would lose it to a tie's shifts."""

_OF_RUNNING_SUMS = Pool([FilteredDensity(), LevelDensity()], weights=[1, 2], seasons=None)
"""The model of a gap between returns. Most paths allow that it settles at a new level, as old relations do."""

_LEAST_GAIN, _MOST_GAIN = 3, 10
"""A lead must raise its follower's summed log score by the first. No one value counts for more than the second."""


class Fitted(NamedTuple):
    margin: Margin
    innovations: pd.Series


def _fit(task: tuple[int, Any, History]) -> Fitted:
    seed, model, history = task
    with about(history.name):
        margin = Margin.of(fit_model(model, history), history)
        return Fitted(margin, margin.past_innovations(model, seed))


def _fit_quietly(task: tuple[int, Any, History]) -> Fitted:
    """A series that is derived from the user's has nothing new to warn of."""
    with held_warnings():
        return _fit(task)


def aligned(innovations: Sequence[pd.Series], index: pd.Index) -> Floats:
    return np.column_stack([each.reindex(index).to_numpy() for each in innovations])


def with_regressors(ties: Ties, columns: Sequence[History], derived: Sequence[History]) -> list[History]:
    """The histories of the gaps and the market. A gap gets its columns' regressors, or it would undo their effects."""
    histories = list(derived)
    for place, gap in enumerate(ties.gaps):
        history = without_regressors(histories[place])
        for source in (columns[k] for k in gap.columns if columns[k].has_regressors):
            rows = source.index.get_indexer(history.index)
            known = np.vstack([source.known[rows], source.known[rows[-1] + 1 :]])
            length = max(len(known), len(history.known))
            history = replace(
                history,
                exog=np.hstack([history.exog, source.exog[rows]]),
                exog_names=(*history.exog_names, *(f"{name} of {source.name}" for name in source.exog_names)),
                known=np.hstack([padded(history.known, length), padded(known, length)]),
                known_names=(*history.known_names, *(f"{name} of {source.name}" for name in source.known_names)),
                known_levels=(*history.known_levels, *source.known_levels),
            )
        histories[place] = history
    return histories


def without_regressors(history: History) -> History:
    if not history.has_regressors:
        return history
    return replace(history, exog=history.exog[:, :0], exog_names=(), known_names=(), known_levels=())


def modelled_table(table: History, ties: Ties) -> History:
    return replace(table, values=ties.modelled(table.values), name=ties.names(table.names))


def _may_be_tied(model: Any, history: History) -> bool:
    """Any other model is the user's own choice for that series, and stays as it is."""
    values = history.values[~np.isnan(history.values)]
    is_smooth = np.unique(values, return_counts=True)[1].max() < _MOST_TIED_SHARE * len(values)
    return type(model) is AutoDensity and bool(is_smooth)


def _with_followers(
    ties: Ties, table: History, models: Sequence[Any], own: Sequence[Fitted], may_follow: Bools, n_jobs: int | None
) -> tuple[Ties, dict[int, Fitted]]:
    """A lead is kept if the follower's model then forecasts better. A shared season only looks like a lead."""
    values, filled = table.values[-MOST_ROWS:], ties.filled(table.values)[-MOST_ROWS:]
    is_candidate = leads.candidates(aligned([each.innovations for each in own], table.index[-MOST_ROWS:]))
    found = (
        leads.follower_of(column, values, filled, ties.offered(is_candidate[column], len(table)))
        for column in np.flatnonzero(may_follow & is_candidate.any(axis=(1, 2))).tolist()
    )
    followers = tuple(filter(None, found))
    rests = modelled_table(table, replace(ties, followers=followers))
    tasks = [
        (each.column, replace(models[each.column], bounds=None), history_of(rests, each.column)) for each in followers
    ]
    kept = {}
    for follower, fitted in zip(followers, parallel_map(_fit_quietly, tasks, n_jobs, False), strict=True):
        new, old = (each.margin.log_score(each.margin.first_scored) for each in (fitted, own[follower.column]))
        if (new - old).clip(-_MOST_GAIN, _MOST_GAIN).sum() > _LEAST_GAIN:
            kept[follower.column] = fitted
    return replace(ties, followers=tuple(each for each in followers if each.column in kept)), kept


def fit_margins(
    table: History, models: Sequence[Any], histories: Sequence[History], finds_ties: bool, n_jobs: int | None
) -> tuple[Ties, list[Fitted], tuple[Margin, ...]]:
    """The ties, the fits of the series that they model, and each follower's own margin."""
    tasks = list(zip(range(len(models)), models, histories, strict=True))
    own, ties = list(parallel_map(_fit, tasks, n_jobs, label="Fitting")), Ties.none(table.values)
    may_join = np.array([finds_ties and _may_be_tied(model, history) for _, model, history in tasks])
    if not may_join.any():
        return ties, own, ()
    # A series' regressors already tell of its mean and its volatility.
    is_plain = may_join & [not history.has_regressors for history in histories]
    ties, rests = _with_followers(ties, table, models, own, is_plain, n_jobs)
    ties = ties.with_gaps(table.values, may_join).with_market(table.values, is_plain)
    added: list[Any] = [
        _OF_RUNNING_SUMS if gap.is_summed else replace(models[gap.columns[0]], bounds=None, mean="auto")
        for gap in ties.gaps
    ]
    added += [replace(models[column], bounds=None) for column in np.flatnonzero(ties.market)[:1]]
    modelled = modelled_table(table, ties)
    derived = [history_of(modelled, column) for column in range(len(models), len(modelled.names))]
    tasks = list(zip(count(len(models)), added, with_regressors(ties, histories, derived)))
    fitted = [rests.get(column, each) for column, each in enumerate(own)]
    return ties, [*fitted, *parallel_map(_fit_quietly, tasks, n_jobs, False)], tuple(own[k].margin for k in rests)
