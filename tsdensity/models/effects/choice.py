"""The terms that are tried on a series' centre, and on its spread."""

from dataclasses import replace

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.models.effects.regressors import Regressors
from tsdensity.models.effects.seasons import calendar_cycles, found_cycles, given_cycles, or_month, step_length
from tsdensity.models.effects.special_days import DayKeys, EasterMonth, HolidayCounts
from tsdensity.models.effects.terms import CategoryEffects, Curve, Cycle, Steps, Term
from tsdensity.models.protocol.estimated import LEAST_CYCLES, Setting
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import first_row
from tsdensity.series.calendars.base import DAY
from tsdensity.series.history import History
from tsdensity.series.holidays import Holidays

_REGRESSOR_HURDLE, _SPREAD_HURDLE = 2.0, 3.0
"""Log Bayes factors. Noise passes the first about once in a hundred times."""

_ROWS_A_KNOT, _MOST_KNOTS = 25, 7
_SPREAD_HARMONICS, _ROWS_A_HARMONIC = 8, 40
"""The sizes of innovations are too noisy to show more detail."""

_LONGEST_SEARCH = 4000
"""Cycles are sought in this many of the latest rows."""

_BY_MONTHS = ((12,), (6,), (4,), (3,), (2,))
"""The seasons of calendars whose steps are whole months."""

_LONGEST_SPAN = 16
"""In days. A longer step holds this many special days that its own season says it all."""

_LONGEST_HOLIDAY_STEP = 200
"""In days. Every year holds the same holidays."""


def _regressor(name: str, column: int, values: Floats, is_category: bool, on_spread: bool) -> Term:
    hurdle = _SPREAD_HURDLE if on_spread else _REGRESSOR_HURDLE
    seen = values[~np.isnan(values)]
    if is_category:
        codes, counts = np.unique(seen, return_counts=True)
        return CategoryEffects(name, column, codes, counts / counts.sum(), hurdle)
    # A scale that is a power of a positive regressor stays in proportion to it far outside the sample.
    scaling = Regressors.of(values[:, None], log_positive=on_spread)
    count = 0 if on_spread else min(len(seen) // _ROWS_A_KNOT, _MOST_KNOTS)
    knots = np.unique(np.quantile(scaling.standardised(seen[:, None]), np.arange(1, count + 1) / (count + 1)))
    return Curve(name, column, scaling, knots[(knots > scaling.lowest) & (knots < scaling.highest)], hurdle)


def _regressors(history: History, steps: Steps, on_spread: bool) -> list[Term]:
    """The columns of `steps.known` that vary. Those after the history's known regressors are its `exog`."""
    names = (*history.known_names, *history.exog_names)
    levels = (*history.known_levels, *[None] * len(history.exog_names))
    return [
        _regressor(str(names[column]), column, values, levels[column] is not None, on_spread)
        for column, values in enumerate(steps.known.T)
        if len(np.unique(values[~np.isnan(values)])) > 1
    ]


def odd_cycles(series: Prepared) -> list[Cycle]:
    """The cycles that the sample shows beside its calendar's. All members share the search."""

    def search() -> list[Cycle]:
        history = series.history
        first = max(first_row(history.values), len(history) - _LONGEST_SEARCH)
        values, steps = history.values[first:], Steps.of(history, first, len(history))
        # A day that has hardly been seen cannot stand for what repeats within it.
        shown = tuple(period for period in history.calendar.seasons if len(values) >= LEAST_CYCLES * period)
        found = found_cycles(values, first, shown, steps.times is not None)
        return [or_month(cycle, values, steps) for cycle in found]

    return series.once("odd cycles", search)


def centre_terms(series: Prepared, steps: Steps, setting: Setting) -> list[Term]:
    """Cycles, feasts that move between months, and the known regressors."""
    history = series.history
    cycles = calendar_cycles(steps, history.calendar.seasons)
    months = (
        12 // int(history.calendar.seasons[0])
        if history.calendar.seasons in _BY_MONTHS and steps.times is not None
        else 0
    )
    feasts: list[Term] = [EasterMonth(months)] if months in (1, 3) and cycles and setting.seasons is None else []
    if setting.holidays and months:
        feasts += HolidayCounts.each(steps, months, setting.holidays)
    cycles = cycles + odd_cycles(series) if setting.seasons is None else given_cycles(setting.seasons, cycles)
    return [*cycles, *feasts, *_regressors(history, steps, on_spread=False)]


def spread_terms(history: History, steps: Steps, of_centre: list[Term]) -> list[Term]:
    """The same cycles with fewer harmonics, and all regressors."""
    count = min(_SPREAD_HARMONICS, len(steps.positions) // _ROWS_A_HARMONIC)
    cycles = [
        replace(term, harmonics=term.harmonics[:count], hurdle=max(term.hurdle, _SPREAD_HURDLE))
        for term in of_centre
        if isinstance(term, Cycle) and count
    ]
    return [*cycles, *_regressors(history, steps, on_spread=True)]


def day_keys(steps: Steps, seasons: tuple[float, ...] | None, holidays: Holidays) -> DayKeys | None:
    """The special days to look for: none for a series without days, or for one that is said to have no seasons."""
    span = step_length(steps) / DAY
    if steps.times is not None and span <= _LONGEST_SPAN:
        return None if seasons == () and not holidays else DayKeys.of(steps.times, max(round(span), 1), holidays)
    if holidays and span > _LONGEST_HOLIDAY_STEP:
        raise InputError(
            "holidays needs a series with dates, at steps shorter than a year. Leave it out, or give dates."
        )
    return None
