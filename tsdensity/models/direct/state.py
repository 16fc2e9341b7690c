"""The state of a transition over several steps, on its origin's own level and scale."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity._util.order import column_medians
from tsdensity._util.storable import storable
from tsdensity.models.direct.regressors import Encoding, PanelEffects
from tsdensity.models.effects.seasons import step_length
from tsdensity.models.effects.terms import Steps
from tsdensity.models.protocol.support import Support
from tsdensity.series.calendars import Clock
from tsdensity.series.calendars.base import DAY, HOUR, weekday_of
from tsdensity.series.history import History

_SPANS = np.array([2, 12, 40])
"""In units: those of the level and of two slower means. A unit is the shortest cycle, or four steps."""

_LEAST_UNIT, _LONGEST_WINDOW = 4, 2500

_STRIDES = 8
"""The window of those means moves on in this many jumps for each of its lengths, so that near origins share it."""

_CYCLES, _MANY_CYCLES = 7, 28
"""The state holds the same point of this many past cycles, and of this many for the shortest."""

_IN_MONTHS = (4, 12)
"""The cycles of calendars in which the weekday of a label means nothing."""

_FEWEST_TO_CUT = 10
"""Among fewer values an outlier cannot be told, and cutting one off could leave a scale of nearly zero."""

_USUAL_SHARE, _TRIMMED = 0.25, 0.02
"""A scale holds this share of the series' usual change over a unit, or whatever follows a calm spell would measure
hundreds of scales. For that change, this share of the values is cut off at each end, as they may be typos."""

_FARTHEST = 8
"""In scales. Larger variables are cut off, so that a wrong value cannot carry the regression away."""


@storable
class Design(NamedTuple):
    """Which variables the state has. It is the same for all series that share a forest.

    Attributes:
        periods: The cycles that all the series have, shortest first.
        has_own_period: Whether a series may have one more.
        unit: The number of steps in which the spans of means are measured.
        has_calendar: Whether the time of day, the weekday and the date enter.
    """

    periods: tuple[int, ...]
    has_own_period: bool
    unit: int
    has_calendar: bool
    effects: PanelEffects | None


class States(NamedTuple):
    """A row for each pair of an origin and a step.

    Attributes:
        at_origin, at_target: Values and means in scales from the level, and standardised regressors: those that are
            the same for every step, and those that belong to the step.
        context: Variables that the forest may split on but no line can use, such as the weekday.
    """

    at_origin: Floats
    at_target: Floats
    context: Floats
    level: Floats
    scale: Floats


@compiled
def _summaries(values: Floats, starts: Ints, origins: Ints, rates: Floats) -> Floats:
    """For each ascending origin: means at the `rates`, and three sizes of deviations, over the rows from its start.

    The sizes are those from the second mean, lately and overall, and of the changes. The highest and the lowest value
    are cut off where they lie further beyond the others than their whole range, since they may be typos. Origins with
    the same start and the same cuts share one pass.
    """
    count = len(rates)
    found = np.zeros((len(origins), count + 3))
    highest = high = lowest = low = floor = ceiling = before = 0.0
    seen = 0
    for row in range(len(origins)):
        has_moved = row == 0 or starts[row] != starts[row - 1]
        if has_moved:
            highest, high, lowest, low = -np.inf, -np.inf, np.inf, np.inf
        for value in values[starts[row] if has_moved else origins[row - 1] + 1 : origins[row] + 1]:
            if value > high:
                high, highest = min(value, highest), max(value, highest)
            if value < low:
                low, lowest = max(value, lowest), min(value, lowest)
        can_cut = high > low and origins[row] + 1 - starts[row] >= _FEWEST_TO_CUT
        least = 2 * low - high if can_cut and lowest < 2 * low - high else -np.inf
        most = 2 * high - low if can_cut and highest > 2 * high - low else np.inf
        starts_afresh = has_moved or least != floor or most != ceiling
        means, floor, ceiling, seen = found[row], least, most, 0 if starts_afresh else seen
        for k in range(0 if starts_afresh else count + 3):
            means[k] = found[row - 1, k]
        for value in values[starts[row] if starts_afresh else origins[row - 1] + 1 : origins[row] + 1]:
            if not np.isnan(value):
                value = min(max(value, floor), ceiling)
                if seen:
                    deviation = abs(value - means[1])
                    means[count] += max(rates[2], 1 / seen) * (deviation - means[count])
                    means[count + 1] += (deviation - means[count + 1]) / seen
                    means[count + 2] += max(rates[1], 1 / seen) * (abs(value - before) - means[count + 2])
                seen, before = seen + 1, value
                for k in range(count):
                    means[k] += max(rates[k], 1 / seen) * (value - means[k])
    return found


class _Windows:
    """Values at rows, and means over the rows up to them, with NaN before the start."""

    def __init__(self, table: Floats) -> None:
        self._table, is_observed = np.concatenate([table, np.full_like(table[:1], np.nan)]), ~np.isnan(table)
        start = np.zeros_like(table[:1])
        self._totals, self._counts = (
            np.concatenate([start, each]).cumsum(axis=0) for each in (np.where(is_observed, table, 0), is_observed)
        )

    def at(self, rows: Ints) -> Floats:
        return self._table[np.maximum(rows, -1)]

    def mean(self, rows: Ints, length: int) -> Floats:
        stops, starts = np.maximum(rows + 1, 0), np.maximum(rows + 1 - length, 0)
        return (self._totals[stops] - self._totals[starts]) / (self._counts[stops] - self._counts[starts])


def _mean(table: Floats) -> Floats:
    is_observed = ~np.isnan(table)
    return np.where(is_observed, table, 0).sum(axis=0) / is_observed.sum(axis=0)


def usual_change(values: Floats, period: int) -> float:
    """The mean size of a change over the shortest cycle, or over four steps."""
    observed = values[~np.isnan(values)][-2 * _LONGEST_WINDOW :]
    cut = min(math.ceil(_TRIMMED * len(observed)), (len(observed) - 1) // 2)
    observed = observed.clip(*np.sort(observed)[[cut, -1 - cut]])
    lag = unit_of(period, len(observed))
    return float(np.abs(observed[lag:] - observed[:-lag]).mean()) if len(observed) > lag else 0.0


def unit_of(period: int, length: int) -> int:
    """The shortest cycle, if a series of this length shows it often."""
    return period if _LEAST_UNIT < period < length / 6 else _LEAST_UNIT


@storable
class Source(NamedTuple):
    """What the direct member has estimated of one series on its own. It has the cycle `own_period`, or that is 0."""

    encoding: Encoding
    own_period: int
    support: Support
    usual_change: float


@dataclass(frozen=True, eq=False)
class StateMaker:
    """The variables for one series."""

    design: Design
    history: History
    source: Source

    def groups(self) -> dict[str, list[str]]:
        """For the three kinds of variables, what each is called in a summary."""
        periods = [f"the cycle of {period} steps" if period > 1 else "recent values" for period in self._periods]
        history, calendar = self.history, "the calendar"
        known = [*map(str, history.known_names), *["holidays"] * bool(self.source.encoding.holidays)]
        effect = known[:1] if len(history.known_names) == 1 else ["the known regressors"] * bool(history.known_names)
        borrowed = ["the panel's effects"] * (self.design.effects is not None)
        guesses = [*np.repeat(periods, 9).tolist(), periods[0]]
        return {
            "at_origin": [*["recent values"] * 10, *periods, *known, *effect, *map(str, history.exog_names * 2)],
            "at_target": [*guesses, *known * 5, *effect * (1 + len(guesses)), *borrowed],
            "context": [
                *["the step", "the nearness of zero", "volatility", "volatility", "point masses", "the age"],
                *periods,
                *[calendar] * 4,
                *["the series"] * len(self.source.encoding.traits),
            ],
        }

    @property
    def _periods(self) -> tuple[int, ...]:
        return self.design.periods + (self.source.own_period or 1,) * self.design.has_own_period

    def __call__(self, origins: Ints, steps: Ints, missing: Floats | float = 0.0) -> States:
        """From nothing later than each origin but the known regressors. `missing` is as for `known_ahead`."""
        unit, periods = self.design.unit, self._periods
        window = min(_SPANS[-1] * unit, _LONGEST_WINDOW)
        stride = window // _STRIDES
        reach = max(window + stride, _MANY_CYCLES * periods[0], _CYCLES * max(periods) + unit) + int(steps.max())
        first = max(int(origins.min()) - reach - max(self.source.encoding.delays, default=0), 0)
        values, now = self.history.values[first : origins.max() + 1], origins - first
        ahead = Steps.of(self.history, first, int((origins + steps).max()) + 1)
        distinct, slots = np.unique(now, return_inverse=True)
        rates = 2 / (1 + np.append(4, _SPANS * unit))
        starts = np.maximum((first + distinct + 1 - window + stride // 2) // stride * stride - first, 0)
        quick, level, slow, slowest, lately, overall, changes = _summaries(values, starts, distinct, rates)[slots].T
        local = 0.6 * lately + 0.4 * overall
        with np.errstate(invalid="ignore", divide="ignore"):
            borrowed = self._borrowed(ahead, now, steps, level)
            # A new series has yet to show how far the panel's effects move it.
            expected = self.source.usual_change + sum(map(np.abs, borrowed))
            scale = np.where(local > 1e-12 * np.abs(level), local + _USUAL_SHARE * expected, np.nan)
            series = _Windows(values - values[~np.isnan(values)][0])
            centre = level - values[~np.isnan(values)][0]
            near = [series.at(now - lag) for lag in range(3)]
            near += [
                series.mean(now - lag, length)
                for lag, length in ((0, unit), (0, max(unit // 4, 2)), (unit, unit), (0, max(periods)))
            ]
            near += [mean - level + centre for mean in (quick, slow, slowest)]
            before, far, spreads = self._cycles(series, now, steps, self._clock_changes(ahead))
            known_near, known_far = self._regressors(ahead, now, steps, scale, missing, first)
            known_far += [effect / scale for effect in borrowed]
            at_origin = np.column_stack([*((column - centre) / scale for column in near + before), *known_near])
            at_target = np.column_stack([*((column - centre) / scale for column in far), *known_far])
            is_point = np.where(np.isnan(values), np.nan, np.isin(values, self.source.support.points))
            in_points = _Windows(is_point).mean(now, 4 * unit)
            context = [
                np.log(steps),
                scale / (scale + np.abs(level)) * bool(self.source.support.sign),
                changes / local,
                lately / local,
                in_points,
                np.minimum(origins, 2 * max(periods)),
            ]
            context += [*(spread / scale for spread in spreads), *self._calendar(ahead.take(now + steps))]
        traits = np.broadcast_to(self.source.encoding.traits, (len(now), len(self.source.encoding.traits)))
        at_origin, at_target = (np.nan_to_num(table).clip(-_FARTHEST, _FARTHEST) for table in (at_origin, at_target))
        return States(at_origin, at_target, np.nan_to_num(np.column_stack([*context, traits])), level, scale)

    def _clock_changes(self, steps: Steps) -> Ints:
        """For each row, the number of steps by which the local clock has been put forward since the first."""
        if steps.times is None or not isinstance(self.history.calendar, Clock) or step_length(steps) > HOUR:
            return np.zeros(len(steps.positions), int)
        return np.rint((steps.times - steps.times[0]) / step_length(steps)).astype(int) - np.arange(len(steps.times))

    def _cycles(
        self, series: _Windows, now: Ints, steps: Ints, clock: Ints
    ) -> tuple[list[Floats], list[Floats], list[Floats]]:
        """What past cycles had at the origin's point; several guesses from the target's; and how those values vary."""
        unit = self.design.unit
        level, last = series.mean(now, unit), series.at(now)
        before, far, spreads = [], [], []

        def distances(period: int, count: int) -> Ints:
            """Back to the same point of past cycles, by the local clock."""
            back = period * (-(-steps // period) + np.arange(count)[:, None])
            if clock.any():
                back = back + clock[np.maximum(now + steps - back, 0)] - clock[now + steps]
            return np.where(back < steps, back + period, back)

        for period in self._periods:
            back = distances(period, _CYCLES)
            same = series.at(now + steps - back)
            over_level, over_last = same - series.mean(now - back, unit), same - series.at(now - back)
            middle, latest = column_medians(same), now + steps - back[0]
            before.append(_mean(series.at(now - period * np.arange(1, 4)[:, None])))
            far += [
                same[0],
                _mean(same[:3]),
                middle,
                (series.at(latest - 1) + series.at(np.minimum(latest + 1, now))) / 2,
            ]
            far += [level + over_level[0], level + _mean(over_level), level + column_medians(over_level)]
            far += [last + over_last[0], last + column_medians(over_last)]
            spreads.append(_mean(np.abs(same - middle)))
        back = distances(self._periods[0], _MANY_CYCLES)
        far.append(level + _mean(series.at(now + steps - back) - series.mean(now - back, unit)))
        return before, far, spreads

    def _regressors(
        self, ahead: Steps, now: Ints, steps: Ints, scale: Floats, missing: Floats | float, first: int
    ) -> tuple[list[Floats], list[Floats]]:
        """Each as it is, and against what it was when the level and the past cycles were seen.

        Their effect is guessed from past cycles as the series is, which tells by how much each such guess is off.
        """
        near, far, unit, targets = list[Floats](), list[Floats](), self.design.unit, now + steps
        lags = [targets - period * -(-steps // period) for period in (self._periods[0], self._periods[-1])]
        if (table := self.source.encoding.known_ahead(ahead, missing)).shape[1]:
            known = _Windows(table)
            usual, there = known.mean(now, 2 * unit), known.at(targets)
            near += [known.at(now) - usual]
            far += [
                there,
                there - usual,
                known.mean(targets, max(unit // 2, 2)) - usual,
                *(there - known.at(lag) for lag in lags),
            ]
        if self.history.known_names:
            effect = _Windows(self.source.encoding.effect(table, ahead))
            usual, there = effect.mean(now, 2 * unit), effect.at(targets)
            near += [(effect.at(now) - usual) / scale]
            guesses = self._cycles(effect, now, steps, self._clock_changes(ahead))[1]
            far += [(there - guess) / scale for guess in (usual, *guesses)]
        if self.history.exog_names:
            exog = _Windows(self.source.encoding.past(self.history.exog[first : first + now.max() + 1]))
            near += [exog.at(now), exog.mean(now, unit)]
        return near, far

    def _borrowed(self, ahead: Steps, now: Ints, steps: Ints, level: Floats) -> list[Floats]:
        """The panel's usual effect at this `level`, against what it was when the level was seen."""
        if self.design.effects is None:
            return []
        parts = _Windows(self.design.effects.at(self.history, ahead))
        return [np.nansum(parts.at(now + steps) - parts.mean(now, 2 * self.design.unit), axis=1) * level]

    def _calendar(self, targets: Steps) -> list[np.ndarray]:
        """The time of day, the weekday, and the day of the year and of the month; or the points of the cycles."""
        if targets.times is None or not self.design.has_calendar:
            return [targets.positions % period for period in (*self._periods, 1, 1, 1)[:4]]
        days = targets.times // DAY
        dates = days.astype("M8[D]")
        of_year, of_month = ((dates - dates.astype(start)).astype(int) for start in ("M8[Y]", "M8[M]"))
        return [
            targets.times % DAY / DAY,
            weekday_of(days) * (self.design.periods[0] not in _IN_MONTHS),
            of_year,
            of_month,
        ]
