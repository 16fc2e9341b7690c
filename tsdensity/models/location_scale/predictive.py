"""A member's predictive equation, and its two uses: the exact first step, and simulated paths."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.quantile_table import MASSES, SCORES, SPACING, QuantileTable
from tsdensity.kde.residuals import Cells
from tsdensity.kde.transitions import Transitions
from tsdensity.models.effects.exog_dynamics import ExogDynamics
from tsdensity.models.location_scale.filters import FilterRun, Filters, FilterState
from tsdensity.models.location_scale.occurrence import Occurrence, advance_shares
from tsdensity.models.location_scale.preparation import Outlook
from tsdensity.models.location_scale.residuals import ResidualModel, widened
from tsdensity.models.mean.base import DRAWS, branched
from tsdensity.models.protocol.forecaster import Scores

_UNSETTLED_SD = 0.3
"""The relative standard deviation of the share of a jump in the latest values that will last."""

_KINK_SD = 0.2
"""A slope that has changed once may change again, by about this share of its change."""

_REACH, _REACH_GROWTH = 2, 6
"""Values are plausible up to this many past ranges beyond the records, and this many more for each sample's length
ahead. A straight trend needs one for each, and growth by a factor of ten a sample needs about six."""

_COMPOUNDED = 0.5
"""A range that has grown geometrically all through the sample may go on so for this share of the sample's length, which
is as far as the log scale reaches."""

_QUARTERS = np.arange(1, 5) / 4
"""Growth must show between each two of these shares of the sample. A jump or an outbreak fills only one stretch."""

_AFTERSHOCK_SIZE, _AFTERSHOCK_SCORE, _AFTERSHOCK_DECAY = 0.2, 1.3, 0.8
"""A jump that is not yet settled may begin a turbulent time. Beyond this normal score, the next value's tails widen by
this share of the jump for each further score. That fades by this factor a step."""

_KNEE = 0.5
"""Values are bent away from a limit from this many standard deviations inside it."""

_DRIFT_STEPS = 24
"""Draws of the parameters are ranked by where they lead in this many steps."""

_FIRST_SCORE = float(SCORES[0])


def _aftershock(scores: Floats) -> Floats:
    return _AFTERSHOCK_SIZE * (scores - scores.clip(-_AFTERSHOCK_SCORE, _AFTERSHOCK_SCORE))


@compiled
def _in_atoms(masses: Floats, positions: Floats, order: Ints, levels: Floats) -> Ints:
    """The point mass that each level falls in, or −1. The `levels` become those among the other values.

    `positions` are the levels of those values at which the point masses lie, so that a value rises with its level.
    """
    numbers = np.full(len(levels), -1)
    for path in range(len(levels)):
        level, rest = levels[path], 1.0
        for atom in order:
            rest -= masses[path, atom]
        for atom in order:
            beyond, mass = level - positions[atom] * rest, masses[path, atom]
            if 0 <= beyond < mass:
                numbers[path], level, rest = atom, beyond, mass
                break
            level -= mass * (beyond >= mass)
        levels[path] = min(max(level / rest, 1e-9), 1 - 1e-9)
    return numbers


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


class _Ranges(NamedTuple):
    """The range of the values up to each of some rows.

    Attributes:
        records: The least and the greatest value.
        spans: Their distance, signed outwards from each.
        lengths: The number of values.
        log_growth: That of the distance over so many values, at the slowest rate between the `_QUARTERS`.
    """

    records: Floats
    spans: Floats
    lengths: Ints
    log_growth: Floats


@dataclass(frozen=True, eq=False)
class Departure:
    """A member at some ascending `rows` of a run, at all of which the past reads the same.

    Attributes:
        past: The standardised residuals of the run, with their states.
    """

    filters: Filters
    residuals: ResidualModel
    occurrence: Occurrence
    run: FilterRun
    past: Transitions
    rows: Ints

    def next_values(
        self, base: Floats, mean: Floats, scale: Floats, residuals: Floats, reach: Floats, shares: Floats
    ) -> Floats:
        """The predictive equation, g⁻¹(base + μ + σu), bent into the support. The base holds effects and shifts.

        `residuals` is (rows, any), and the others have a number for each row. Beyond a row's `reach` (rows, 2), values
        move only as the logarithm does, so that no recursion explodes. `shares` are the probabilities of the values
        that follow one origin.
        """
        transform, support = self.filters.preparation.transform, self.run.series.support
        errors = (self.residuals.centred * mean)[:, None] + scale[:, None] * residuals
        values = transform.inverse(base[:, None] + errors)
        least, most = values.min(), values.max()
        if least < reach[:, 0].max() or most > reach[:, 1].min():
            inside, width = values.clip(reach[:, :1], reach[:, 1:]), np.diff(reach) / 2
            values = inside + width * np.arcsinh((values - inside) / width)
        (lower, upper), usual, sign = self._limits, support.usual, support.sign or 1
        floor, ceiling = max(lower, 0) if support.sign > 0 else lower, min(upper, 0) if support.sign < 0 else upper
        # Most steps stay clear of both limits, and then bending would change nothing.
        widest_knee = _KNEE * self.residuals.deviation * scale.max() * transform.slope(most if sign > 0 else least)
        if min(usual.lower, floor + widest_knee) <= least and most <= max(usual.upper, ceiling - widest_knee):
            return values
        means = transform.inverse(base + mean)
        deviations = transform.slope(means) * scale * self.residuals.deviation
        edges = np.array([lower, upper, *usual] if sign > 0 else [-upper, -lower, -usual.upper, -usual.lower], float)
        is_soft = support.sign and edges[0] < 0 and not support.is_count
        probability = self.residuals.floor_probability if is_soft else np.nan
        bent = _confine(sign * values, sign * means, deviations, edges, probability)
        if support.is_count:
            # Small counts lie so near their floor that bending would raise their mean, and more so at each step.
            before, after = (
                np.vecdot(each.reshape(-1, len(shares)) - edges[0], shares)[:, None] for each in (sign * values, bent)
            )
            bent = edges[0] + (bent.reshape(-1, len(shares)) - edges[0]) * np.clip(before / after, 0.5, 1)
        return sign * bent.reshape(values.shape)

    @cached_property
    def _limits(self) -> Bounds:
        return Bounds(*map(float, self.run.series.support.limits()))

    def reach(self, step: int) -> Floats:
        """(rows, 2): the values that are plausible this many steps after each row."""
        ranges = self._ranges
        ahead = step / ranges.lengths
        compounded = np.exp(ranges.log_growth * np.minimum(ahead, _COMPOUNDED))
        return ranges.records + ranges.spans * np.maximum(_REACH + _REACH_GROWTH * ahead, _REACH * compounded)

    @cached_property
    def _ranges(self) -> _Ranges:
        preparation, rows = self.filters.preparation, self.rows[:, None]
        values, ends = preparation.values(self.run.series.history)[: rows.max() + 1], (rows * _QUARTERS).astype(int)
        lows, highs = np.fmin.accumulate(values)[ends], np.fmax.accumulate(values)[ends]
        spans = np.fmax(highs - lows, 0) + preparation.transform.unit * 1e-9
        rates = np.log(spans[:, 1:] / spans[:, :-1]) * (rows + 1) / np.maximum(np.diff(ends), 1)
        # A rate that is falling, as before an outbreak's peak, goes on falling.
        slowest = np.minimum(rates.min(axis=1), 3 * rates[:, -1] - 2 * rates[:, -2])[:, None]
        return _Ranges(np.column_stack([lows[:, -1], highs[:, -1]]), spans[:, -1:] * [-1, 1], rows + 1, slowest)

    def masses(self, shares: Floats, effects: Floats, sizes: Floats) -> Floats:
        return self.occurrence.probabilities(shares, effects, sizes) if effects.shape[1] else effects

    @cached_property
    def first_residuals(self) -> Floats:
        """The quantiles of the residual after each row."""
        states = self.residuals.states_at(self.run, self.rows)
        return self.residuals.rescaled(self.residuals.kde.quantiles(self.past, states, self.rows))

    @cached_property
    def cells(self) -> Cells:
        """The quantiles of later residuals, by state."""
        cells = Cells.of(self.residuals.kde, self.past, int(self.rows[0]), self.residuals.centred)
        return replace(cells, quantiles=self.residuals.rescaled(cells.quantiles))

    def first_step(self) -> QuantileTable:
        """In the series' units. The parameters' uncertainty widens it as their draws widen the paths."""
        run, rows, series = self.run, self.rows, self.run.series
        outlook, mean, scale = series.outlook, run.mean[rows], run.scale[rows]
        unsettled, jumps = self.filters.preparation.events.unsettled(series.reading, rows)
        errors = [self.residuals.centred * run.mean_sd[rows], outlook.effect_sd[rows + 1], _UNSETTLED_SD * unsettled]
        residuals = widened(self.first_residuals, np.hypot.reduce(errors) / scale)
        residuals += (jumps / scale)[:, None] * _aftershock(SCORES)
        base = outlook.effect[rows + 1] + series.reading.offsets[rows]
        masses = self.masses(series.atom_shares[rows], outlook.occurrence[rows + 1], base + mean)
        return QuantileTable(self.next_values(base, mean, scale, residuals, self.reach(1), MASSES), masses)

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

    def drifts(self) -> Floats:
        """For each draw of the parameters, the sum of the next means from one row, were there no more innovations."""
        (states, means, _), filters = self.states(), self.filters
        step, values = filters.mean.stepper(states, DRAWS, _DRIFT_STEPS), branched(means, DRAWS)[:, 0]
        exog, total = filters.regressors(self.run.series.exog[self.rows.repeat(DRAWS)])[:, 0], np.zeros(DRAWS)
        for _ in range(_DRIFT_STEPS):
            total, values = total + values, step(values, exog)
        return total


class Paths:
    """`count` paths, a multiple of `DRAWS`, from each row of a departure, as far as the `outlook` reaches.

    Each keeps one draw of the parameters, and carries its own mean and volatility.
    """

    def __init__(
        self,
        start: Departure,
        outlook: Outlook,
        dynamics: ExogDynamics | None,
        count: int,
        horizon: int,
        rng: np.random.Generator,
    ) -> None:
        self._start, self._outlook, self._dynamics, self._rng = start, outlook, dynamics, rng
        preparation, series = start.filters.preparation, start.run.series
        rows = start.rows.repeat(count)
        self._targets = start.rows + 1
        self._values = series.history.values[preparation.first + rows]
        mean_states, means, volatility_states = start.states()
        self._next_means: Callable[[Floats, Floats], Floats] = start.filters.mean.stepper(mean_states, count, horizon)
        self._volatility_state = branched(volatility_states, count)
        self._now = start.run.at(start.rows).repeated(count)._replace(mean=branched(means, count)[:, 0])
        self._factor = start.run.factor[rows]
        self._even = np.full(count, 1 / count)
        self._shares, self._count = series.atom_shares[rows], count
        support = series.support
        self._positions = np.array(
            [
                *(point > support.usual.lower for point in support.points),
                *[(1 - support.direction) / 2] * support.repeats,
            ],
            float,
        )
        self._quantiles = start.first_residuals
        self._cell: Ints = np.arange(len(start.rows), dtype=np.int32).repeat(count)
        self._unsettled, self._jumps = np.repeat(
            preparation.events.unsettled(series.reading, start.rows), count, axis=1
        )
        self._has_jumped, self._has_effect_errors = self._jumps.any(), outlook.effect_sd[start.rows[0] :].any()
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
            atoms = self._draw(base, score, step + 1)
            yield self._values
            if step < len(exog):
                self._advance(base, atoms, exog[step])

    def _ahead(self, column: Floats) -> Floats:
        """For each path, its next row of a column of the outlook."""
        return column[self._targets].repeat(self._count, axis=0)

    def _base(self) -> Floats:
        """The part of the next value that the filters do not see."""
        base = self._now.effect + self._offset + self._unsettled
        if self._has_effect_errors and (errors := self._ahead(self._outlook.effect_sd)).any():
            base += errors * self._rng.standard_normal(len(base))
        return base

    def _draw(self, base: Floats, scores: Floats, step: int) -> Ints | None:
        """Move on to the next values, and give the numbers of their point masses if the series has any."""
        start, now, support, atoms = self._start, self._now, self._start.run.series.support, None
        if support.atom_count:
            masses = start.masses(self._shares, self._ahead(self._outlook.occurrence), base + now.mean)
            levels = ndtr(scores)
            atoms = _in_atoms(masses, self._positions, np.argsort(self._positions), levels)
            scores = ndtri(levels)
        residuals = _interpolated(self._quantiles, self._cell, scores)
        if self._has_jumped:
            residuals += self._jumps * _AFTERSHOCK_DECAY ** (step - 1) * _aftershock(scores) / now.scale
        reach = start.reach(step) if len(start.rows) == 1 else start.reach(step).repeat(self._count, axis=0)
        values = support.rounded(
            start.next_values(base, now.mean, now.scale, residuals[:, None], reach, self._even)[:, 0]
        )
        if atoms is not None:
            for number, place in enumerate(support.atoms(self._values[:, None]).T):
                values = np.where(atoms == number, place, values)
        self._values = values
        return atoms

    def _advance(self, base: Floats, atoms: Ints | None, given_exog: Floats) -> None:
        """Take the latest values into the filters."""
        filters, model, now = self._start.filters, self._start.residuals, self._now
        preparation = filters.preparation
        values = preparation.transform.forward(self._values) - base
        innovations = values - now.mean
        residuals, driving, in_atom = innovations / now.scale, innovations / self._factor, now.in_atom
        if atoms is not None:
            advance_shares(self._shares, atoms[None])
            in_atom = atoms >= 0
            skipped = np.flatnonzero(in_atom & preparation.skips_atoms)
            values[skipped], residuals[skipped], driving[skipped] = now.recent[0][skipped], 0, np.nan
        self._targets += 1
        self._offset += self._slope_error
        self._unsettled *= preparation.events.autocorrelation
        exog = now.exog
        if self._dynamics:
            exog = self._dynamics.advance(
                self._exog_state, given_exog, residuals / model.deviation, now.recent[0], self._rng
            )
        self._factor = filters.factors(self._ahead(self._outlook.factor), exog)
        effect = self._ahead(self._outlook.effect)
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
        if model.variables:
            cells = self._start.cells
            self._quantiles, self._cell = cells.quantiles, cells.find(model.states(self._now, np.float32))
        elif model.kde.forgetting:
            self._quantiles, self._cell = self._start.cells.quantiles, np.zeros(len(values), np.int32)
