"""A member's predictive equation, and its two uses: the exact first step, and simulated paths."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity.distributions.quantile_table import SCORES, SPACING, QuantileTable
from tsdensity.kde.residuals import Cells
from tsdensity.kde.transitions import Transitions
from tsdensity.models.effects.exog_dynamics import ExogDynamics
from tsdensity.models.location_scale.filters import FilterRun, Filters, FilterState
from tsdensity.models.location_scale.preparation import Outlook
from tsdensity.models.location_scale.residuals import ResidualModel, widened
from tsdensity.models.mean.base import branched
from tsdensity.models.protocol.forecaster import Scores

_UNSETTLED_SD = 0.3
"""The relative standard deviation of the share of a jump in the latest values that will last."""

_KINK_SD = 0.2
"""A slope that has changed once may change again, by about this share of its change."""

_FARTHEST = 1e9
"""Paths stay within this many standard deviations of the median, so that no horizon overflows."""

_KNEE = 0.5
"""Values are bent away from a limit from this many standard deviations inside it."""

_FIRST_SCORE = float(SCORES[0])


@compiled
def _bent(distance: float, knee: float) -> float:
    """What a distance above a floor must grow by to stay positive. The map is smooth, and is none beyond the knee."""
    return (knee - distance) ** 2 / (2 * knee - distance) if distance < knee else 0.0


@compiled
def _confine(values: Floats, means: Floats, deviations: Floats, edges: Floats, floor_probability: float) -> Floats:
    """`edges` are the limits, and then the usual values. With a NaN `floor_probability`, zero is no floor."""
    lower, upper, usual_lower, usual_upper = edges[0], edges[1], edges[2], edges[3]
    confined = np.empty(values.shape)
    for row in range(len(values)):
        knee = min(_KNEE * deviations[row], (upper - lower) / 4) + 1e-300
        for column in range(values.shape[1]):
            value = values[row, column]
            rise = _bent(value, min(knee, usual_lower))
            if floor_probability >= 0 and rise > 0:
                value += rise * (
                    1 - (1 - floor_probability) * math.erfc(math.sqrt(2) * means[row] / deviations[row]) / 2
                )
            value += _bent(value - lower, min(knee, usual_lower - lower))
            value -= _bent(upper - value, min(knee, upper - usual_upper))
            confined[row, column] = min(max(value, lower), upper)
    return confined


@compiled
def _interpolated(quantiles: Floats, rows: Ints, scores: Floats) -> Floats:
    """The value that each standard normal score stands for, in the given row of a table."""
    values = np.empty(len(scores))
    for path in range(len(scores)):
        place = (scores[path] - _FIRST_SCORE) / SPACING
        place = min(place if place > 0 else 0.0, quantiles.shape[1] - 1 - 1e-9)
        lower = int(place)
        below = quantiles[rows[path], lower]
        values[path] = below + (place - lower) * (quantiles[rows[path], lower + 1] - below)
    return values


@dataclass(frozen=True, eq=False)
class Outset:
    """A member at some ascending `rows` of a run, at all of which the past reads the same.

    Attributes:
        past: The standardised residuals of the run, with their states.
    """

    filters: Filters
    residuals: ResidualModel
    run: FilterRun
    past: Transitions
    rows: Ints

    def next_values(self, base: Floats, mean: Floats, scale: Floats, residuals: Floats) -> Floats:
        """The predictive equation, g⁻¹(base + μ + σu), bent into the support. The base holds effects and shifts.

        `residuals` is (rows, any), and the others have a number for each row.
        """
        transform, support = self.filters.preparation.transform, self.run.series.support
        errors = (self.residuals.centred * mean)[:, None] + scale[:, None] * residuals
        values = transform.inverse(base[:, None] + errors.clip(-_FARTHEST, _FARTHEST))
        (lower, upper), usual = support.limits, support.usual
        has_floor = support.never_negative or lower > -np.inf
        if not ((has_floor and values.min() < usual.lower) or (upper < np.inf and values.max() > usual.upper)):
            return values
        means = transform.inverse(base + mean)
        deviations = transform.slope(means) * scale * self.residuals.deviation
        is_soft = support.never_negative and lower < 0 and not support.is_count
        probability = self.residuals.floor_probability if is_soft else np.nan
        return _confine(values, means, deviations, np.array([lower, upper, *usual], float), probability)

    def _in_units_of_the_scale(self, table: QuantileTable) -> QuantileTable:
        table = self.residuals.rescaled(table, self.residuals.fitted_until)
        return table._replace(masses=table.masses[:, : int(self.run.series.support.atom > 0)])

    @cached_property
    def first_residuals(self) -> QuantileTable:
        """The distribution of the residual after each row."""
        states = self.residuals.states(self.run.at(self.rows)).T
        return self._in_units_of_the_scale(self.residuals.kde.quantiles(self.past, states, self.rows))

    @cached_property
    def cells(self) -> Cells:
        """The distributions of later residuals, by state."""
        is_centred = self.residuals.centred and not self.run.series.support.atom
        cells = Cells.of(self.residuals.kde, self.past, int(self.rows[0]), is_centred)
        return replace(cells, table=self._in_units_of_the_scale(cells.table))

    def first_step(self) -> QuantileTable:
        """In the series' units. The parameters' uncertainty widens it as their draws widen the paths."""
        run, rows, series = self.run, self.rows, self.run.series
        unsettled = self.filters.preparation.events.unsettled(series.reading, rows)
        errors = [
            self.residuals.centred * run.mean_sd[rows],
            series.outlook.passing_sd[rows + 1],
            _UNSETTLED_SD * unsettled,
        ]
        residuals = widened(self.first_residuals.quantiles, np.linalg.norm(errors, axis=0) / run.scale[rows])
        base = series.outlook.effect[rows + 1] + series.reading.offsets[rows]
        values = self.next_values(base, run.mean[rows], run.scale[rows], residuals)
        return QuantileTable(values, self.first_residuals.masses)

    def states(self) -> tuple[Floats, Floats, Floats]:
        """The mean filter's states and means, and the volatility filter's states, each (rows, draws, variables)."""
        filters, run, series = self.filters, self.run, self.run.series
        start = run.checkpoint(int(self.rows[0]), filters)
        mean_state, volatility_state = start.mean.copy("K"), start.volatility.copy("K")
        parts = []
        for first, stop in pairwise([start.row, *(self.rows + 1).tolist()]):
            exog = filters.regressors(series.exog[first:stop])
            means = filters.mean.advance(mean_state, series.values[first:stop, None], exog)[-1]
            filters.volatility.advance(volatility_state, run.driving[first:stop, None])
            parts.append((mean_state.copy("K"), means[:, None].copy(), volatility_state.copy()))
        mean_states, means, volatility_states = map(np.array, zip(*parts, strict=True))
        return mean_states, means, volatility_states


class Paths:
    """`count` paths, a multiple of `DRAWS`, from each row of an outset, as far as the `outlook` reaches.

    Each keeps one draw of the parameters, and carries its own mean and volatility.
    """

    def __init__(
        self,
        start: Outset,
        outlook: Outlook,
        dynamics: ExogDynamics | None,
        count: int,
        horizon: int,
        rng: np.random.Generator,
    ) -> None:
        self._start, self._outlook, self._dynamics, self._rng = start, outlook, dynamics, rng
        preparation, series = start.filters.preparation, start.run.series
        rows = start.rows.repeat(count)
        self._targets = rows + 1
        self._values = series.history.values[preparation.first + rows]
        mean_states, means, volatility_states = start.states()
        self._next_means: Callable[[Floats, Floats], Floats] = start.filters.mean.stepper(mean_states, count, horizon)
        self._volatility_state = branched(volatility_states, count)
        self._now = start.run.at(rows)._replace(mean=branched(means, count)[:, 0])
        self._factor = start.run.factor[rows]
        self._table = start.first_residuals
        self._cell: Ints = np.arange(len(start.rows), dtype=np.int32).repeat(count)
        self._unsettled = preparation.events.unsettled(series.reading, start.rows).repeat(count)
        self._offset = series.reading.offsets[rows] - self._unsettled
        if self._unsettled.any():
            self._unsettled = self._unsettled * rng.normal(1, _UNSETTLED_SD, len(rows))
        self._slope_error = preparation.kink[1] * rng.normal(0, _KINK_SD, len(rows)) if preparation.kink else 0.0
        self._exog_state = dynamics.start(series.exog, rows) if dynamics else np.empty(0)

    def run(self, scores: Scores, exog: Floats) -> Iterator[Floats]:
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
        if self._start.filters.preparation.special_day_sd:
            base += self._outlook.passing_sd[self._targets] * self._rng.standard_normal(len(base))
        return base

    def _draw(self, base: Floats, scores: Floats) -> Bools:
        """Move on to the next values, and say which are in the point mass."""
        now, support = self._now, self._start.run.series.support
        residuals = _interpolated(self._table.quantiles, self._cell, scores)
        values = self._start.next_values(base, now.mean, now.scale, residuals[:, None])[:, 0]
        if support.is_count:
            values = np.rint(values) + 0.0
        in_atom = np.zeros(len(values), bool)
        if support.atom:
            in_atom = self._rng.random(len(values)) < self._table.masses[self._cell, 0]
            values = np.where(in_atom, support.atoms(self._values[:, None])[:, 0], values)
        self._values = values
        return in_atom

    def _advance(self, base: Floats, in_atom: Bools, given_exog: Floats) -> None:
        """Take the latest values into the filters."""
        filters, model, now = self._start.filters, self._start.residuals, self._now
        preparation = filters.preparation
        values = preparation.transform.forward(self._values) - base
        innovations = values - now.mean
        residuals = innovations / now.scale
        driving = innovations / self._factor
        driving[in_atom] = np.nan
        self._targets += 1
        self._offset += self._slope_error
        self._unsettled *= preparation.events.autocorrelation
        exog = now.exog
        if self._dynamics:
            exog = self._dynamics.advance(self._exog_state, given_exog, residuals / model.deviation, self._rng)
        self._factor = filters.factors(self._outlook.factor[self._targets], exog)
        effect = self._outlook.effect[self._targets]
        self._now = FilterState(
            recent=(values, *now.recent[:2]),
            residual=residuals,
            in_atom=in_atom,
            mean=self._next_means(values, filters.regressors(exog)[:, 0]),
            scale=filters.volatility.advance(self._volatility_state, driving[None])[0] * self._factor,
            effect=effect,
            effect_change=effect - now.effect,
            exog=preparation.exog.standardised(exog) if self._dynamics else exog,
        )
        cells = self._start.cells
        self._table = cells.table
        self._cell = cells.find(model.states(self._now)) if model.variables else np.zeros(len(values), np.int32)
