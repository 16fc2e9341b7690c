"""A series' regressors and holidays as the direct member sees them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, by_cycle, row_products
from tsdensity._util.storable import storable
from tsdensity.models.effects.regressors import Regressors
from tsdensity.models.effects.seasons import step_length
from tsdensity.models.effects.terms import Cycle, Steps
from tsdensity.models.effects.whitening import discounted_sums
from tsdensity.series.calendars.base import DAY, WEEK
from tsdensity.series.history import History
from tsdensity.series.holidays import Holidays, holiday_names

_FARTHEST = 6
"""Standardised regressors are cut off here, so that one wrong value cannot carry the regression away."""

_KNOTS, _MOST_BENT = (-1.3, -0.6, 0, 0.6, 1.3), 4
"""Where a regressor's own effect may bend. With more regressors than this there are no bends, and no products."""

_HARMONICS, _ROWS_FOR_HARMONICS = np.array([1, 2]), 400
"""With this many rows for each, the effect of a few regressors may vary over a cycle."""

_DELAYS, _FEWEST_FOR_DELAYS = (0.25, 1.5), 2000
"""From this many rows on, it may also come from their means over these shares of a cycle."""

_LEVEL_CYCLES = 28
"""An effect is estimated about a level that moves over this many cycles, so that a cold spell is not taken for one."""

_FEWEST_FOR_EFFECTS, _LATEST, _FOLDS, _RIDGE = 200, 12_000, 4, 10

_FEWEST_CYCLES = 10
"""A season is taken off a series and its regressors only once it has been seen more often than this."""

_LEAST_ROWS = 100
"""A panel's effects come from at least this many of each series' latest rows."""

_LONGEST_FLAGGED_STEP = 16
"""In days. Nearly every longer step holds some holiday."""


def _curves(standard: Floats, delays: tuple[int, ...]) -> Floats:
    """Each regressor and its means over the `delays`, with their bends; and the regressors' products.

    Heat, for one, acts on demand with a delay.
    """
    plain = np.nan_to_num(standard)
    table = np.hstack([plain, *(pd.DataFrame(plain).rolling(steps, 1).mean() for steps in delays)])
    if plain.shape[1] > _MOST_BENT:
        return table
    products = (first * second / 2 for first, second in combinations(plain.T, 2))
    return np.column_stack([table, *(np.maximum(table - knot, 0) for knot in _KNOTS), *products])


def _waves(steps: Steps, period: int, varies_by_phase: bool) -> Floats:
    """What each curve is multiplied by: one, and perhaps harmonics, as heat matters more by day than by night."""
    ones = np.ones((len(steps.positions), 1))
    if not varies_by_phase:
        return ones
    return np.hstack(
        [ones, Cycle("day" if step_length(steps) < DAY else "steps", period, _HARMONICS, 0).columns(steps)]
    )


def _deviations(columns: Floats, values: Floats, period: int, season: int) -> Floats:
    """The columns and then the values, less a moving level and a `season`. Rows with no value are left out."""
    decay = 1 - 2 / (1 + max(_LEVEL_CYCLES * period, 20))

    def centred(table: Floats, is_seen: Floats) -> Floats:
        levels = discounted_sums(table, decay)
        levels *= is_seen / (discounted_sums(is_seen, decay) + 1e-300)
        cycles = by_cycle(np.subtract(table, levels, out=levels), season, 0)
        cycles -= cycles.sum(axis=0) / np.maximum(by_cycle(is_seen, season, 0).sum(axis=0), 1)
        return cycles.reshape(-1, table.shape[1])[: len(table)]

    # A constant column must come out as exact zeros, or a slope would be fitted to its rounding errors.
    columns, has_value = columns - columns[:1], ~np.isnan(values)
    target = centred(np.nan_to_num(values)[:, None], 1.0 * has_value[:, None])
    table = np.hstack([centred(columns, np.ones((len(values), 1))), target])
    return table if has_value.all() else table[has_value]


@storable
class PanelEffects(NamedTuple):
    """What the numeric known regressors and the time of `year` do to a panel's series, as a share of their level.

    A new series has seen neither, and borrows this. Only steps of a week or more have a `year`.
    """

    year: Cycle | None
    slopes: Floats

    @classmethod
    def of(cls, histories: Sequence[History], period: int) -> "PanelEffects | None":
        if len(histories) < 2:
            return None
        first = histories[0]
        steps = Steps.of(first, 0, len(first))
        has_year = WEEK - DAY <= step_length(steps) < np.inf and first.calendar.seasons
        longest = max(first.calendar.seasons, default=0)
        year = Cycle("year", longest, np.arange(1, int(longest / 2) + 1), 0) if has_year else None
        if not (year or first.known_names):
            return None
        tables, draft, period = [], cls(year, np.zeros(0)), 1 if year else period
        for history in histories:
            start = max(len(history) - _LATEST // len(histories) - _LEAST_ROWS, 0)
            columns = draft._columns(history, Steps.of(history, start, len(history)))
            level = np.nanmean(np.abs(history.values)) * np.sign(np.nanmean(history.values)) or 1
            is_hole = np.isnan(columns)
            filled = np.where(is_hole, np.nansum(columns, axis=0) / np.maximum((~is_hole).sum(axis=0), 1), columns)
            tables.append(_deviations(filled, history.values[start:] / level, period, period))
        gram = sum(table.T @ table for table in tables) + np.zeros((1, 1))
        ridge = np.diag(np.diag(gram)[:-1] * _RIDGE / (sum(map(len, tables)) + 1) + 1e-300)
        return cls(year, np.linalg.solve(gram[:-1, :-1] + ridge, gram[:-1, -1]))

    def _columns(self, history: History, steps: Steps) -> Floats:
        numeric = steps.known * [levels is None for levels in history.known_levels]
        return np.hstack([numeric, self.year.columns(steps)]) if self.year else numeric

    def at(self, history: History, steps: Steps) -> Floats:
        """(steps, columns): each column's part, NaN where a regressor is missing."""
        return self._columns(history, steps) * self.slopes


def _effect_slopes(table: Floats, fewest: int) -> Floats:
    """A ridge regression of the last column on the others, shrunk as far as it fails on unseen stretches."""
    if len(table) < fewest:
        return np.zeros(table.shape[1] - 1)
    grams = np.array([fold.T @ fold for fold in np.array_split(table, _FOLDS)])
    whole, ridge = grams.sum(axis=0), _RIDGE * np.eye(table.shape[1] - 1)
    *slopes, final = (np.linalg.solve(gram[:-1, :-1] + ridge, gram[:-1, -1]) for gram in (*(whole - grams), whole))
    agreement = sum(own @ gram[:-1, -1] for own, gram in zip(slopes, grams, strict=True))
    size = sum(own @ gram[:-1, :-1] @ own for own, gram in zip(slopes, grams, strict=True))
    return final * np.clip(agreement / (size + 1e-300), 0, 1)


@storable
@dataclass(frozen=True, eq=False)
class Encoding:
    """What turns one series' regressors into standardised numbers.

    Attributes:
        category_means: For each known regressor, the series' mean in each of its categories, or None for numbers.
        moments: The means and the standard deviations of the standardised known regressors.
        effect_slopes: Those of the series on its known regressors. A forest that serves many series cannot learn them.
        period, varies_by_phase, delays: As for `_waves` and `_curves`.
        traits: A number for each regressor that tells this series from others, as a store's region does.
    """

    category_means: tuple[Floats | None, ...]
    known: Regressors
    moments: Floats
    exog: Regressors
    effect_slopes: Floats
    period: int
    varies_by_phase: bool
    delays: tuple[int, ...]
    holidays: Holidays
    traits: Floats

    @classmethod
    def of(cls, history: History, period: int, holidays: Holidays, fewest: int = _FEWEST_FOR_EFFECTS) -> "Encoding":
        """With under `fewest` rows the effect is not estimated, since a forest would trust its noise."""
        period = period if len(history) > _FEWEST_CYCLES * period else 1
        known, values = history.known[: len(history)], pd.Series(history.values)
        means = tuple(
            None if levels is None else values.groupby(codes).mean().reindex(range(len(levels))).to_numpy()
            for codes, levels in zip(known.T, history.known_levels, strict=True)
        )
        numbers = _as_numbers(known, means)
        scaling, exog = Regressors.of(numbers), Regressors.of(history.exog)
        is_long = len(history) >= _ROWS_FOR_HARMONICS * len(means) > 0
        varies_by_phase = is_long and period > 2 * len(_HARMONICS) and len(means) <= _MOST_BENT
        has_delays = varies_by_phase and len(history) >= _FEWEST_FOR_DELAYS
        delays = tuple(max(int(share * period), 2) for share in _DELAYS) * has_delays
        slopes: Floats = np.zeros(0)
        first = max(len(history) - _LATEST, 0)
        if means:
            steps = Steps.of(history, first, len(history))
            curves = _curves(_standardised(scaling, numbers[first:]), delays)
            columns = (_waves(steps, period, varies_by_phase)[..., None] * curves[:, None]).reshape(len(curves), -1)
            outcomes = np.where(history.has_stray_hole, np.nan, history.values)[first:]
            whole = (int(each) for each in history.calendar.seasons if each % period == 0)
            season = max((each for each in whole if len(curves) > _FEWEST_CYCLES * each), default=period)
            slopes = _effect_slopes(_deviations(columns, outcomes, period, season), fewest)
        centres = [
            zlib.crc32(repr(levels[0]).encode()) / 2**32 if levels else centre
            for centre, levels in zip(scaling.centres, history.known_levels, strict=True)
        ]
        traits = np.arcsinh(np.append(centres, exog.centres))
        standard = pd.DataFrame(_standardised(scaling, numbers))
        moments = np.nan_to_num([standard.mean(), standard.std()])
        return cls(means, scaling, moments, exog, slopes, period, varies_by_phase, delays, holidays, traits)

    def known_ahead(self, steps: Steps, missing: Floats | float = 0.0) -> Floats:
        """(steps, columns): the regressors, and then whether a step holds a holiday.

        A hole holds the column's mean plus `missing` standard deviations, so it stays a hole if that is NaN.
        """
        table = _standardised(self.known, _as_numbers(steps.known, self.category_means))
        table = np.where(np.isnan(table), self.moments[0] + missing * self.moments[1], table)
        if not self.holidays:
            return table
        span, is_holiday = max(step_length(steps) / DAY, 1), np.zeros(len(table))
        if steps.times is not None and span <= _LONGEST_FLAGGED_STEP:
            days = (steps.times[:, None] // DAY - np.arange(round(span))).astype("M8[D]")
            names = holiday_names(self.holidays, pd.DatetimeIndex(days.ravel().astype("M8[s]")))
            is_holiday = (names != "").reshape(days.shape).any(axis=1) * 1.0
        return np.column_stack([table, _FARTHEST / 2 * is_holiday])

    def effect(self, known: Floats, steps: Steps) -> Floats:
        """That of the rows of `known_ahead`, in the series' units."""
        curves = _curves(known[:, : len(self.category_means)], self.delays)
        waves, slopes = (
            _waves(steps, self.period, self.varies_by_phase),
            self.effect_slopes.reshape(-1, curves.shape[1]),
        )
        return np.vecdot(waves, np.column_stack([row_products(curves, own) for own in slopes]))

    def past(self, exog: Floats) -> Floats:
        return _standardised(self.exog, exog)


def _standardised(scaling: Regressors, table: Floats) -> Floats:
    return scaling.standardised(table).clip(-_FARTHEST, _FARTHEST)


def _as_numbers(known: Floats, category_means: tuple[Floats | None, ...]) -> Floats:
    """A category that the sample did not have is missing."""
    table = known.copy()
    for column, means in zip(table.T, category_means, strict=True):
        if means is not None:
            column[:] = np.append(means, np.nan)[np.fmin(column, len(means)).astype(int)]
    return table
