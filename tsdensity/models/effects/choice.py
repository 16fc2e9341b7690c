"""The terms that are tried on a series' centre, and on its spread."""

from dataclasses import replace

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.models.effects.regressors import Regressors
from tsdensity.models.effects.seasons import calendar_cycles, found_cycles, given_cycles, step_length
from tsdensity.models.effects.special_days import DayKeys, EasterMonth
from tsdensity.models.effects.terms import CategoryEffects, Curve, Cycle, Steps, Term
from tsdensity.series.calendars.base import DAY
from tsdensity.series.history import History
from tsdensity.series.holidays import Holidays

_REGRESSOR_HURDLE, _SPREAD_HURDLE = 2.0, 3.0
"""Log Bayes factors. Noise passes the first about once in a hundred times."""

_ROWS_A_KNOT, _MOST_KNOTS = 25, 7
_SPREAD_HARMONICS, _ROWS_A_HARMONIC = 8, 40
"""The sizes of innovations are too noisy to show more detail."""

_LONGEST_SPAN = 16
"""In days. A longer step holds this many special days that its own season says it all."""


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


def centre_terms(history: History, steps: Steps, values: Floats, seasons: tuple[float, ...] | None) -> list[Term]:
    """Cycles, shortest first, and the known regressors."""
    cycles = calendar_cycles(steps, history.calendar.seasons)
    if seasons is not None:
        cycles = given_cycles(seasons, cycles)
    elif not cycles and not history.calendar.seasons:
        cycles = found_cycles(values, steps)
    by_months = seasons is None and steps.times is not None and history.calendar.seasons in ((12,), (4,))
    easter = [EasterMonth(int(12 // cycle.period)) for cycle in cycles if by_months and cycle.unit == "steps"]
    return [*cycles, *easter, *_regressors(history, steps, on_spread=False)]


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
    if holidays:
        raise InputError(
            "holidays needs a series with dates, at steps of at most half a month. Leave it out, or give dates."
        )
    return None
