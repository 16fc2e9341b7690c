"""A member's forecasts: the exact first step, and simulated paths that each keep one draw of the parameters."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import ndtri

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.kde.residuals import Cells
from tsdensity.kde.transitions import Transitions
from tsdensity.models.exog_dynamics import ExogDynamics
from tsdensity.models.mean import DRAWS
from tsdensity.models.members.events import Event
from tsdensity.models.members.filtering import FilterOutput, Filters, run
from tsdensity.models.members.preparation import outlook_of
from tsdensity.models.members.residuals import ResidualModel, widened
from tsdensity.models.members.states import FilterState
from tsdensity.series.history import History

_FARTHEST = 1e9
"""Paths stay within this many standard deviations of the median, so that no horizon overflows."""


@cache
def _strata(count: int) -> Floats:
    return ndtri((np.arange(count) + 0.5) / count)


def stratified_scores(count: int, rng: np.random.Generator) -> Iterator[Floats]:
    """For each step, normal scores at evenly spaced levels in a new order: a Latin hypercube (McKay et al., 1979)."""
    while True:
        scores = _strata(count).copy()
        # The outermost strata are drawn, or no path could pass the level 1/(2 count).
        scores[[0, -1]] = ndtri(rng.uniform(1e-12, 1, 2) / count) * [1, -1]
        rng.shuffle(scores)
        yield scores


@dataclass(frozen=True, eq=False)
class Estimates:
    """All that a member has estimated."""

    filters: Filters
    residuals: ResidualModel
    exog_dynamics: ExogDynamics | None


@dataclass(frozen=True, eq=False)
class Forecaster:
    """A member at some ascending origins of a history, at all of which the past reads the same."""

    estimates: Estimates
    history: History
    origins: Ints

    @cached_property
    def _rows(self) -> Ints:
        return self.origins - self.estimates.filters.preparation.first

    @cached_property
    def _output(self) -> FilterOutput:
        return run(self.history, self.estimates.filters, int(self.origins[-1]) + 1)

    @cached_property
    def _past(self) -> Transitions:
        return self.estimates.residuals.transitions(self._output, int(self._rows[0]))

    def _residuals_at_origins(self) -> QuantileTable:
        model, now = self.estimates.residuals, self._output.at(self._rows)
        return model.rescaled(model.kde.quantiles(self._past, model.states(now).T, self._rows), model.fitted_until)

    def _confined(self, values: Floats, means: Floats, scales: Floats) -> Floats:
        """From the member's scale to the series' own, and inside its support."""
        transform, model = self.estimates.filters.preparation.transform, self.estimates.residuals
        values, support = transform.inverse(values), self._output.series.support
        if support.is_open:
            return values
        means = transform.inverse(means)
        return support.confine(values, means, transform.slope(means) * scales * model.deviation, model.firmness)

    def first_step(self) -> QuantileTable:
        """In the series' units. The doubt about the parameters widens it as the paths' own draws do."""
        output, rows, model = self._output, self._rows, self.estimates.residuals
        outlook, table = output.series.outlook, self._residuals_at_origins()
        mean, scale = output.mean[rows, None], output.scale[rows, None]
        extra_sd = np.hypot(model.centred * output.mean_sd[rows], outlook.passing_sd[rows + 1])
        base = (outlook.effect[rows + 1] + output.series.reading.offsets[rows])[:, None]
        values = base + model.centred * mean + widened(scale * table.quantiles, extra_sd)
        return QuantileTable(self._confined(values, base + mean, scale), table.atom * bool(output.series.support.atom))

    def _cells(self) -> Cells:
        model = self.estimates.residuals
        cells = Cells.of(model.kde, self._past, int(self._rows[0]))
        table = model.rescaled(cells.table, model.fitted_until)
        if model.centred and model.kde.forgetting and not self._output.series.support.atom:
            # The recent residuals' average says something of the next step, but must not become a lasting drift.
            known = self._past.take(self._past.time <= self._rows[0])
            recency = np.exp(model.kde.forgetting * (known.time - known.time[-1])) + model.kde.fallback
            table = table._replace(quantiles=table.quantiles - model.unit * np.average(known.y, weights=recency))
        return Cells(cells.inverse_bandwidths, cells.centres, table)

    def _branch(self, count: int) -> tuple[Floats, Floats, Floats]:
        """For `count` paths from each origin: the mean filter's states and means, and the volatility filter's states."""
        filters, series = self.estimates.filters, self._output.series
        exog, driving = filters.exog_of(series), filters.driving(series, self._output.innovations)[:, None]
        mean_state, volatility_state, parts = filters.mean.start(), filters.volatility.start(), []
        for first, stop in zip(np.append(0, self._rows[:-1] + 1), self._rows + 1, strict=True):
            means = filters.mean.advance(mean_state, series.values[first:stop, None], exog[first:stop])[-1]
            filters.volatility.advance(volatility_state, driving[first:stop])
            copies = count // len(mean_state)
            parts.append((np.tile(mean_state, (copies, 1)), np.tile(means, copies), volatility_state.repeat(count, 0)))
        mean_states, means, volatility_states = map(np.concatenate, zip(*parts, strict=True))
        return mean_states, means, volatility_states

    def paths(self, count: int, exog: Floats, scores: Iterator[Floats], rng: np.random.Generator) -> Iterator[Floats]:
        """The values (origins × `count`) at each step, driven by standard normal `scores` of that shape.

        `count` is a multiple of `DRAWS`. `exog` has a row for each step but the last, NaN where it is to be forecast.
        """
        assert count % DRAWS == 0
        (filters, model, dynamics), series = (
            (self.estimates.filters, self.estimates.residuals, self.estimates.exog_dynamics),
            self._output.series,
        )
        preparation, support, rows = filters.preparation, series.support, self._rows.repeat(count)
        outlook = outlook_of(
            self.history, preparation, max(int(self.origins[-1]) + len(exog) + 2 - len(self.history), 1)
        )
        mean_state, means, volatility_state = self._branch(count)
        now, factor, offset = (
            self._output.at(rows)._replace(mean=means),
            filters.factors(series)[rows],
            series.reading.offsets[rows],
        )
        is_unsettled = Event.UNSETTLED in series.reading.events
        exog_state = dynamics.start(series.exog, rows) if dynamics else None
        table, cell, cells = self._residuals_at_origins(), np.arange(len(self._rows)).repeat(count), None
        values, split = self.history.values[self.origins].repeat(count), np.empty((len(rows), 0))
        for step, score in zip(range(1, len(exog) + 2), scores, strict=False):
            if is_unsettled:
                offset = preparation.events.faded(series.reading, rows, step)
            base = now.effect + offset
            if outlook.passing_sd[self._rows + step].any():
                base = base + outlook.passing_sd[rows + step] * rng.standard_normal(len(rows))
            drawn = model.centred * now.mean + now.scale * table.draw(cell, score)
            before, values = (
                values,
                self._confined(base + np.clip(drawn, -_FARTHEST, _FARTHEST), base + now.mean, now.scale),
            )
            values = np.rint(values) + 0.0 if support.is_count else values
            in_atom = rng.random(len(rows)) < table.atom[cell] if support.atom else np.zeros(len(rows), bool)
            values = np.where(in_atom, support.atom_after(before), values) if support.atom else values
            yield values
            if step > len(exog):
                return
            fed = preparation.transform.forward(values) - base
            innovations = fed - now.mean
            driving = np.where(in_atom, np.nan, innovations) / factor
            residual, factor, standard = innovations / now.scale, outlook.factor[rows + step + 1], now.exog
            if dynamics and exog_state is not None:
                row = dynamics.advance(exog_state, exog[step - 1], residual / model.deviation, rng)
                split, standard = preparation.exog.split(row), preparation.exog.standardised(row)
                factor = factor * preparation.exog_factor(row, filters.mean.exog_confidence)
            means = filters.mean.advance(mean_state, fed[None], split[None])[0]
            scale = filters.volatility.advance(volatility_state, driving[None])[0] * factor
            now = FilterState(
                (fed, *now.recent[:2]), residual, 1.0 * in_atom, means, scale, outlook.effect[rows + step + 1], standard
            )
            cells = cells or self._cells()
            table, cell = (
                cells.table,
                cells.find(model.states(now)) if model.variables else np.zeros(len(rows), np.intp),
            )
