"""What a joint model asks of one series' fit, answered for any fit that has `append` and `forecast`."""

from collections.abc import Iterator
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.held_warnings import held_warnings
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.predictive import Predictive
from tsdensity.distributions.quantile_table import LEVELS, SCORES
from tsdensity.models.joint.copula import ranks
from tsdensity.models.members.supported import SupportedFit
from tsdensity.models.pool import membership
from tsdensity.models.pool.fit import PoolFit
from tsdensity.models.stepwise import checked_forecast
from tsdensity.series.history import History

MOST_ROWS = 3000
"""Dependence is estimated on this many of the latest rows: twelve years of trading days."""

_WARM_UP = 60
"""Forecasts from the first rows rest on too little to say how surprising the next value was."""

_MOST_STEPPED = 1000
"""A fit that cannot replay its past is stepped through at most this many rows, since each costs a forecast."""


def _follows_scores(fit: Any) -> bool:
    """Whether the fit's own paths rise with the scores that it is given. A pool's do only if all its members' do."""
    members = fit.fits if isinstance(fit, PoolFit) else ()
    is_own = isinstance(fit, SupportedFit) and fit.is_replayable
    return is_own and all(member is None or _follows_scores(member) for member in members)


def _quantiles(forecasts: Distribution, scores: Floats) -> Iterator[Floats]:
    """Each row's quantiles at the levels whose normal scores are given. Smooth ones are interpolated."""
    for place in range(len(forecasts)):
        row = next(block for rows, block in forecasts.take(np.array([place])).blocks() if len(rows))
        if isinstance(row, Continuous):
            yield np.interp(scores, SCORES, row.quantile(LEVELS[None])[0])
        else:
            yield row.quantile(ndtr(scores)[None])[0]


def _scores_in(tables: Floats, values: Floats) -> Floats:
    """The normal score of each value, interpolated in its row of quantiles."""
    rows = np.arange(len(values))
    above = np.count_nonzero(tables < values[:, None], axis=1).clip(1, len(SCORES) - 1)
    low, high = tables[rows, above - 1], tables[rows, above]
    shares = np.divide(values.clip(low, high) - low, high - low, out=np.zeros(len(rows)), where=high > low)
    return SCORES[above - 1] + shares * np.diff(SCORES)[above - 1]


@dataclass(frozen=True, eq=False)
class Margin:
    """A fit and the series that it has seen."""

    fit: Any
    history: History

    def moved(self, longer: History) -> "Margin":
        if len(longer) == len(self.history):
            return self
        return Margin(membership.moved(self.fit, self.history, longer), longer)

    def _next_values(self, along: History, origins: Ints) -> Distribution:
        return membership.next_values(self.fit, self.history, along, origins)

    def _tables(self, along: History, origins: Ints) -> Floats | None:
        """The next values' quantiles at `LEVELS`, if the fit works in those and its distributions are smooth."""
        fit = self.fit
        if not _follows_scores(fit) or fit.support.atom or fit.support.is_count:
            return None
        return membership.first_steps(fit, self.history, along, origins, fit.support).quantiles

    def innovations(self, along: History, first: int, seed: int) -> pd.Series:
        """Φ⁻¹ of the PIT of each value from row `first` on, given those before it.

        Within a point mass the PIT is drawn (Brockwell, 2007), by a number that depends only on `seed` and the row.
        """
        is_observed = ~np.isnan(along.values)
        targets = first + np.flatnonzero(is_observed[first:] & is_observed[first - 1 : -1])
        if not len(targets) or self.history.is_constant:
            return pd.Series(np.empty(0), along.index[:0])
        levels = np.empty(len(targets))
        draws = np.random.default_rng(seed).random(len(along))[targets]
        # What past states have to warn of says nothing about the forecast.
        with held_warnings():
            if (tables := self._tables(along, targets - 1)) is not None:
                return pd.Series(_scores_in(tables, along.values[targets]), along.index[targets])
            for rows, block in self._next_values(along, targets - 1).blocks():
                values = along.values[targets[rows], None]
                levels[rows] = block.cdf(values)[:, 0] - draws[rows] * block.point_mass(values)[:, 0]
        return pd.Series(ndtri(np.clip(levels, LEVELS[0], LEVELS[-1])), along.index[targets])

    def past_innovations(self, model: Any, seed: int) -> pd.Series:
        """Those of the fit's own sample. If it cannot go back, a fit on the sample's beginning stands in for it."""
        history = self.history
        count = len(self.history)
        if history.is_constant or membership.replays_on(self.fit, history):
            return self.innovations(history, max(min(_WARM_UP, count // 4), count - MOST_ROWS), seed)
        early = history.window(0, max(count // 2, count - _MOST_STEPPED))
        with held_warnings():
            return Margin(membership.fitted(model, early), early).innovations(history, len(early), seed)

    def next_quantiles(self, along: History, origins: Ints, scores: Floats) -> Iterator[Floats]:
        """From each origin, the next value's quantiles at the levels whose normal scores are given."""
        if (tables := self._tables(along, origins)) is not None:
            yield from (np.interp(scores, SCORES, table) for table in tables)
        else:
            yield from _quantiles(self._next_values(along, origins), scores)

    def paths(self, scores: Floats, rng: np.random.Generator) -> Floats:
        """(steps, paths) of values, each of which rises with its standard normal score."""
        steps, count = scores.shape
        if not _follows_scores(self.fit):
            return membership.coupled(self.fit, self.history, scores, {})
        # A path's place decides its draw of the parameters, and the same places must not meet in every series.
        order = rng.permutation(count)
        values = np.empty(scores.shape)
        driven = self.fit.driven((row[order] for row in scores), count, np.empty((steps - 1, 0)), rng)
        for row, drawn in zip(values, driven, strict=False):
            row[order] = drawn
        return values

    @property
    def can_sum(self) -> bool:
        """Whether the fit has cumulative forecasts, which a user's need not."""
        return "cumulative" in signature(self.fit.forecast).parameters

    def matched(self, sums: Floats, scores: Floats) -> Floats:
        """The running sums of `paths`, with the distributions that the fit itself gives them.

        Paths that are pieced together from each step's forecast lack the runs of volatility that thicken a sum's tails.
        """
        if _follows_scores(self.fit) or not self.can_sum:
            return sums
        own = _quantiles(self.forecast(len(sums), cumulative=True).distribution, scores)
        return np.array([ordered[places] for places, ordered in zip(ranks(sums), own, strict=True)])

    def forecast(self, horizon: int, cumulative: bool) -> Predictive:
        options = {"cumulative": True} if cumulative else {}
        return checked_forecast(self.fit, self.history, len(self.history) - 1, horizon, **options)
