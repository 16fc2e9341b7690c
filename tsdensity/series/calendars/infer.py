"""Choose a series' calendar: from `freq` if there is one, else from the labels of its observations."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.errors import InputError
from tsdensity.series.calendars.base import HOUR, Calendar, in_zone, periods_above_one, wall_times
from tsdensity.series.calendars.business_hours import BusinessHours
from tsdensity.series.calendars.clock import Clock
from tsdensity.series.calendars.counted import Events, Numbers, Periods
from tsdensity.series.calendars.days import Dated, Days, Months, day_numbers, month_numbers
from tsdensity.series.calendars.exchanges import Exchange
from tsdensity.series.calendars.infer_clock import clock_of, infer_clock
from tsdensity.series.calendars.infer_days import RECENT, best_months, infer_days, usual_time_of_day
from tsdensity.series.calendars.infer_zone import hidden_zone
from tsdensity.series.calendars.offsets import named_calendar
from tsdensity.series.calendars.spacing import commonest, short_distance, usual_step


def _numbers(labels: pd.Index) -> Calendar:
    step = usual_step(np.diff(labels.to_numpy())) if len(labels) > 1 else 1
    if step is None:
        return Events()
    if isinstance(step, int):
        return Numbers(step)
    # R writes the months of 1949 as 1949.000, 1949.083, …
    per_year = round(1 / step)
    if per_year in (2, 4, 12, 52) and abs(step * per_year - 1) < 0.02 and 1000 <= labels[0] <= 2500:
        return Numbers(1 / per_year, periods_above_one(per_year))
    return Numbers(float(f"{step:.10g}"))


def _dates(labels: pd.Index) -> Calendar:
    times = wall_times(labels)
    if len(labels) == 1:
        return Events()
    if isinstance(labels, pd.DatetimeIndex) and short_distance(np.diff(times[-50 * RECENT :])) > 18 * HOUR:
        time_of_day = usual_time_of_day(times)
        days = day_numbers(times, time_of_day)
        is_scattered = np.ptp(times[-RECENT:] - days[-RECENT:] * 24 * HOUR) > 12 * HOUR
        # Stamps that drift through the day are events or a step such as 30 hours, unless each day has just one.
        if not is_scattered or np.mean(np.diff(days) == 1) >= 0.9 or np.diff(days).min() > 3:
            return infer_days(days, time_of_day) or Events()
    return infer_clock(labels) or Events()


def _periods(labels: pd.Index) -> Calendar:
    if labels.freqstr in ("D", "B") and len(labels) > 1:
        return infer_days(labels.asfreq("D").asi8, 0) or Events()
    step = int((usual_step(np.diff(labels.asi8)) if len(labels) > 1 else None) or labels.freq.n)
    kind = named_calendar(labels.freq.base * step)
    if isinstance(kind, Days):
        kind = replace(kind, phase=int(labels[-1:].asfreq("D").asi8[0]))
    return Periods(step, kind.description, kind.seasons)


def _anchor(calendar: Calendar, labels: pd.Index) -> Calendar:
    """The named calendar, moved to the weekday, day of the month and time of day that the labels use."""
    if isinstance(calendar, Clock):
        return clock_of(labels, calendar.step)
    if isinstance(calendar, BusinessHours):
        return calendar
    times = wall_times(labels[-RECENT:])
    time_of_day = usual_time_of_day(times)
    days = day_numbers(times, time_of_day)
    if isinstance(calendar, Days):
        calendar = replace(calendar, phase=commonest(days % calendar.step)[0])
    if isinstance(calendar, Months) and np.mean(calendar.days_in(month_numbers(days)) == days) <= 0.5:
        calendar = replace(best_months(days)[0], step=calendar.step)
    calendar = replace(calendar, time_of_day=time_of_day)  # type: ignore[type-var]
    if isinstance(calendar, Exchange):
        calendar.check(labels)
    return calendar


def _named(freq: Any, labels: pd.Index) -> Calendar:
    if isinstance(freq, str) and freq.lower() == "irregular":
        return Events()
    calendar = named_calendar(freq)
    if isinstance(labels, pd.DatetimeIndex) or getattr(labels, "freqstr", None) == "D":
        return _anchor(calendar, labels)
    if isinstance(calendar, Exchange):
        raise InputError(f"freq={freq!r} is an exchange's calendar, but the series has no daily dates. Give it some.")
    # Labels that are not dates keep their own steps; `freq` then only says what the seasons are.
    own = infer_calendar(labels)
    return replace(own, periods=calendar.seasons) if isinstance(own, Numbers) else own


def infer_calendar(labels: pd.Index, freq: Any = None) -> Calendar:
    """The calendar of the sorted, distinct labels at which a series was observed."""
    if isinstance(freq, Calendar):
        return freq
    if (zone := hidden_zone(labels)) is not None:
        local = _calendar_of(in_zone(labels, zone), freq)
        if isinstance(local, Dated):
            return replace(local, zone=zone)
    return _calendar_of(labels, freq)


def _calendar_of(labels: pd.Index, freq: Any) -> Calendar:
    if freq is not None:
        return _named(freq, labels)
    if isinstance(labels, pd.PeriodIndex):
        return _periods(labels)
    if isinstance(labels, pd.DatetimeIndex) and labels.freq is not None:
        with suppress(InputError):
            return _named(labels.freq, labels)
    if isinstance(labels, pd.DatetimeIndex | pd.TimedeltaIndex):
        return _dates(labels)
    return _numbers(labels) if labels.dtype.kind in "if" else Events()
