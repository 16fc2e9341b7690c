"""One series of a joint model: its innovations, and its values for given normal scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.held_warnings import held_warnings
from tsdensity._util.storable import derived, storable
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.predictive import Predictive
from tsdensity.distributions.quantile_table import LEVELS, SCORES
from tsdensity.models.base import check_within
from tsdensity.models.joint.copula import ranks
from tsdensity.models.protocol.estimated import adapt, fit_model
from tsdensity.models.protocol.forecaster import Forecaster, Scores
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.stepwise import checked_forecast
from tsdensity.models.protocol.support import Support
from tsdensity.series.history import History
from tsdensity.series.table import about

MOST_ROWS = 3000
"""Dependence is estimated on this many of the latest rows: twelve years of trading days."""

_WARM_UP = 60
"""Forecasts from the first rows rest on too little to say how surprising the next value was."""

_ROWS_AT_ONCE = 32

_MOST_STEPPED = 1000
"""A fit that cannot replay its past is stepped through at most this many rows, since each costs a forecast."""


def _quantiles(forecasts: Distribution, scores: Floats) -> Iterator[Floats]:
    """Each row's quantiles at the levels whose normal scores are given. Smooth ones are interpolated."""
    for first in range(0, len(forecasts), _ROWS_AT_ONCE):
        some, found = forecasts.take(np.arange(first, min(first + _ROWS_AT_ONCE, len(forecasts)))), {}
        for rows, block in some.blocks():
            is_smooth = isinstance(block, Continuous)
            for row, table in zip(rows, block.quantile((LEVELS if is_smooth else ndtr(scores))[None]), strict=True):
                found[row] = np.interp(scores, SCORES, table) if is_smooth else table
        yield from (found[row] for row in range(len(some)))


@storable
@dataclass(frozen=True, eq=False)
class Margin:
    """A forecaster, and the series that it has seen."""

    forecaster: Forecaster
    history: History
    support: Support
    _prepared: Prepared | None = derived()

    @classmethod
    def of(cls, fit: Any, history: History) -> "Margin":
        forecaster, series = adapt(fit, history)
        return cls(forecaster, history, series.sample_support, series)

    @cached_property
    def series(self) -> Prepared:
        return self._prepared or Prepared(self.history, self.support)

    @cached_property
    def fit(self) -> Any:
        return self.forecaster.moved(self.series).as_fit(self.series)

    def moved(self, longer: History) -> "Margin":
        if longer is self.history:
            return self
        check_within(self.support.bounds, longer.values, longer.index)
        series = self.series.along(longer)
        return Margin(self.forecaster.moved(series), longer, self.support, series)

    def _next_values(self, along: History, origins: Ints) -> Distribution:
        return self.forecaster.forecasts(self.series.along(along), origins, np.ones(len(origins), int))

    @staticmethod
    def _targets(along: History, first: int) -> Ints:
        is_observed = ~np.isnan(along.values)
        return first + np.flatnonzero(is_observed[first:] & is_observed[first - 1 : -1])

    @property
    def first_scored(self) -> int:
        """The first row of the fit's own sample whose forecast counts."""
        first, count = Prepared(self.history).first, len(self.history)
        return max(first + min(_WARM_UP, (count - first) // 4), count - MOST_ROWS)

    def innovations(self, along: History, first: int, seed: int) -> pd.Series:
        """Φ⁻¹ of the PIT of each value from row `first` on, given those before it.

        Within a point mass the PIT is drawn (Brockwell, 2007), by a number that depends only on `seed` and the row.
        """
        targets = self._targets(along, first)
        if not len(targets) or self.history.is_constant:
            return pd.Series(np.empty(0), along.index[:0])
        levels = np.empty(len(targets))
        draws = np.random.default_rng(seed).random(len(along))[targets]
        # What past states have to warn of says nothing about the forecast.
        with held_warnings():
            for rows, block in self._next_values(along, targets - 1).blocks():
                values = along.values[targets[rows], None]
                levels[rows] = block.cdf(values)[:, 0] - draws[rows] * block.point_mass(values)[:, 0]
        return pd.Series(ndtri(np.clip(levels, LEVELS[0], LEVELS[-1])), along.index[targets])

    def past_innovations(self, model: Any, seed: int) -> pd.Series:
        """Those of the fit's own sample. If it cannot go back, a fit on the sample's beginning stands in for it."""
        history = self.history
        count = len(self.history)
        if history.is_constant or self.forecaster.can_go_back:
            return self.innovations(history, self.first_scored, seed)
        early = history.window(0, max(count // 2, count - _MOST_STEPPED))
        with held_warnings():
            return Margin.of(fit_model(model, early), early).innovations(history, len(early), seed)

    def next_quantiles(self, along: History, origins: Ints, scores: Floats) -> Iterator[Floats]:
        """From each origin, the next value's quantiles at the levels whose normal scores are given."""
        return _quantiles(self._next_values(along, origins), scores)

    def log_score(self, first: int) -> pd.Series:
        """The logarithm of each value's forecast density, from row `first` on."""
        targets = self._targets(self.history, first)
        with held_warnings():
            densities = self._next_values(self.history, targets - 1).logpdf(self.history.values[targets, None])
        return pd.Series(densities[:, 0], self.history.index[targets])

    def paths(self, scores: Scores, steps: int, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """The values at each step, as `Forecaster.paths` gives them. Errors and warnings name the series."""
        with about(self.history.name):
            values = self.forecaster.paths(self.series, steps, count, rng, scores)
        for _ in range(steps):
            with about(self.history.name):
                row = next(values)
            yield row

    @property
    def can_sum(self) -> bool:
        """Whether the fit has cumulative forecasts, which a user's need not."""
        return "cumulative" in signature(self.fit.forecast).parameters

    def matched(self, sums: Floats, steps: Ints, scores: Floats) -> Floats:
        """The running sums of `paths` at some steps, with the distributions that the fit itself gives them.

        Paths that are pieced together from each step's forecast lack the runs of volatility that thicken a sum's tails.
        """
        if self.forecaster.drives_own_paths or not self.can_sum:
            return sums
        own = _quantiles(self.forecast(steps, cumulative=True).distribution, scores)
        return np.array([ordered[places] for places, ordered in zip(ranks(sums), own, strict=True)])

    def forecast(self, steps: Ints, cumulative: bool) -> Predictive:
        options = {"cumulative": True} if cumulative else {}
        return checked_forecast(self.fit, self.history, len(self.history) - 1, int(steps[-1]), **options).iloc[
            steps - 1
        ]
