"""Simulated paths of a member. Each keeps one draw of the parameters, and carries its own mean and volatility."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity.models.mean.base import branched
from tsdensity.models.members.forecaster import UNSETTLED_SD, Forecaster
from tsdensity.models.members.preparation import outlook_of
from tsdensity.models.members.states import FilterState

_FARTHEST = 1e9
"""Paths stay within this many standard deviations of the median, so that no horizon overflows."""

_KINK_SD = 0.2
"""A slope that has changed once may change again, by about this share of its change."""


@cache
def strata(count: int) -> Floats:
    """Ascending normal scores at evenly spaced levels. The array is shared, so copy it before a change."""
    return ndtri((np.arange(count) + 0.5) / count)


@compiled
def _shuffle(values: Floats, uniforms: Floats) -> None:
    """Fisher and Yates's shuffle, in about a third of the time that a generator's own takes."""
    for last in range(len(values) - 1, 0, -1):
        other = int(uniforms[last] * (last + 1))
        values[last], values[other] = values[other], values[last]


def stratified_scores(count: int, rng: np.random.Generator) -> Iterator[Floats]:
    """For each step, normal scores at evenly spaced levels in a new order: a Latin hypercube (McKay et al., 1979)."""
    while True:
        scores = strata(count).copy()
        # The outermost strata are drawn, or no path could pass the level 1/(2 count).
        lowest, highest = ndtri(rng.uniform(1e-12, 1, 2) / count).tolist()
        scores[0], scores[-1] = lowest, -highest
        _shuffle(scores, rng.random(count))
        yield scores


def _at_origins(start: Forecaster) -> tuple[Floats, Floats, Floats]:
    """The mean filter's states and means, and the volatility filter's states, each as (origins, draws, variables)."""
    filters, series = start.estimates.filters, start.output.series
    exog = filters.exog_of(series)
    driving = filters.driving(series, start.output.innovations)[:, None]
    mean_state = filters.mean.start()
    volatility_state = filters.volatility.start()
    parts = []
    for first, stop in pairwise([0, *(start.rows + 1).tolist()]):
        means = filters.mean.advance(mean_state, series.values[first:stop, None], exog[first:stop])[-1]
        filters.volatility.advance(volatility_state, driving[first:stop])
        parts.append((mean_state.copy("K"), means[:, None].copy(), volatility_state.copy()))
    mean_states, means, volatility_states = map(np.array, zip(*parts, strict=True))
    return mean_states, means, volatility_states


class Paths:
    """`count` paths, a multiple of `DRAWS`, from each origin of a forecaster, for up to `horizon` steps."""

    def __init__(self, start: Forecaster, count: int, horizon: int, rng: np.random.Generator) -> None:
        self._start, self._rng = start, rng
        self._filters, self._residuals = start.estimates.filters, start.estimates.residuals
        preparation, series = self._filters.preparation, start.output.series
        rows = start.rows.repeat(count)
        ahead = int(start.origins[-1]) + horizon + 1 - len(start.history)
        self._outlook = outlook_of(start.history, preparation, max(ahead, 1))
        self._targets = rows + 1
        self._values = start.history.values[start.origins].repeat(count)
        mean_states, means, volatility_states = _at_origins(start)
        self._next_means = self._filters.mean.stepper(mean_states, count, horizon)
        self._volatility_state = branched(volatility_states, count)
        self._now = start.output.at(rows)._replace(mean=branched(means, count)[:, 0])
        self._factor = self._filters.factors(series)[rows]
        self._table = start.residuals_at_origins
        self._cell: Ints = np.arange(len(start.rows), dtype=np.int32).repeat(count)
        self._unsettled = preparation.events.unsettled(series.reading, start.rows).repeat(count)
        self._offset = series.reading.offsets[rows] - self._unsettled
        if self._unsettled.any():
            self._unsettled = self._unsettled * rng.normal(1, UNSETTLED_SD, len(rows))
        self._slope_error = preparation.kink[1] * rng.normal(0, _KINK_SD, len(rows)) if preparation.kink else 0.0
        dynamics = start.estimates.exog_dynamics
        self._exog_state = dynamics.start(series.exog, rows) if dynamics else np.empty(0)

    def run(self, scores: Iterator[Floats], exog: Floats) -> Iterator[Floats]:
        """The values at each step, which rise with that step's standard normal scores.

        `exog` has a row for each step but the last, NaN where it is to be forecast.
        """
        for step, score in zip(range(len(exog) + 1), scores, strict=False):
            base = self._base()
            in_atom = self._draw(base, score)
            yield self._values
            if step < len(exog):
                self._advance(base, in_atom, exog[step])

    def _base(self) -> Floats:
        """The part of the next value that the filters do not see."""
        base = self._now.effect + self._offset + self._unsettled
        if self._filters.preparation.special_day_sd:
            base += self._outlook.passing_sd[self._targets] * self._rng.standard_normal(len(base))
        return base

    def _draw(self, base: Floats, scores: Floats) -> Bools:
        """Move on to the next values, and say which are in the point mass."""
        now, support = self._now, self._start.output.series.support
        drawn = self._residuals.centred * now.mean + now.scale * self._table.draw(self._cell, scores)
        values = self._start.confined(base + drawn.clip(-_FARTHEST, _FARTHEST), base + now.mean, now.scale)
        if support.is_count:
            values = np.rint(values) + 0.0
        in_atom = np.zeros(len(values), bool)
        if support.atom:
            in_atom = self._rng.random(len(values)) < self._table.atom[self._cell]
            values = np.where(in_atom, support.atom_after(self._values), values)
        self._values = values
        return in_atom

    def _advance(self, base: Floats, in_atom: Bools, given_exog: Floats) -> None:
        """Take the latest values into the filters."""
        filters, preparation, now = self._filters, self._filters.preparation, self._now
        values = preparation.transform.forward(self._values) - base
        innovations = values - now.mean
        residuals = innovations / now.scale
        driving = innovations / self._factor
        driving[in_atom] = np.nan
        self._targets += 1
        self._offset += self._slope_error
        self._unsettled *= preparation.events.autocorrelation
        self._factor = self._outlook.factor[self._targets]
        exog = split = now.exog
        if dynamics := self._start.estimates.exog_dynamics:
            row = dynamics.advance(self._exog_state, given_exog, residuals / self._residuals.deviation, self._rng)
            exog = preparation.exog.standardised(row)
            split = preparation.exog.split(row)
            self._factor = self._factor * preparation.exog_factor(row, filters.mean.exog_confidence)
        effect = self._outlook.effect[self._targets]
        self._now = FilterState(
            recent=(values, *now.recent[:2]),
            residual=residuals,
            in_atom=in_atom,
            mean=self._next_means(values, split),
            scale=filters.volatility.advance(self._volatility_state, driving[None])[0] * self._factor,
            effect=effect,
            effect_change=effect - now.effect,
            exog=exog,
        )
        cells, model = self._start.cells, self._residuals
        self._table = cells.table
        self._cell = cells.find(model.states(self._now)) if model.variables else np.zeros(len(values), np.int32)
