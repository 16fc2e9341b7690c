"""Recognise the calendar of times within the day."""

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Ints
from tsdensity.series.calendars.base import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    WEEK,
    Calendar,
    instants,
    is_weekend,
    wall_times,
    weekday_of,
)
from tsdensity.series.calendars.clock import FIRST_MONDAY, Clock, TradingHours, sessions_of
from tsdensity.series.calendars.spacing import MOST, commonest, open_weekdays, usual_step

_SHORTEST_BREAK = 30 * MINUTE


def _round_step(step: int, distances: Ints) -> int:
    """A logger whose stamps wander around 59.98 s means a minute."""
    if np.mean(distances[-1000:] == step) < 0.25:
        for unit in (HOUR, MINUTE, SECOND, SECOND // 1000):
            if abs(step - round(step / unit) * unit) <= 0.02 * step:
                return round(step / unit) * unit
    return step


def _closes_regularly(times: Ints, step: int, cycle: int) -> bool:
    """Whether a long hole ends at the same time in most days, or most weeks."""
    holes = np.flatnonzero(np.diff(times) >= step + max(step, _SHORTEST_BREAK))
    if not holes.size:
        return False
    lengths, reopenings = times[holes + 1] - times[holes], times[holes + 1]
    time, share = commonest(reopenings % cycle)
    repeats, cycles = round(share * len(holes)), len(np.unique((times - FIRST_MONDAY) // cycle))
    if repeats >= 3:
        return repeats >= cycles / 3
    # One or two holes are a closure only if they are as long as a night or a weekend, and no chance was missed.
    is_long = lengths[reopenings % cycle == time].min() >= max(3 * step, 12 * HOUR if cycle == DAY else 2 * DAY)
    spans_saturday = (weekday_of((reopenings - 36 * HOUR) // DAY) >= 4).any()
    return bool(is_long and repeats >= cycles - 1 and (cycle == DAY or spans_saturday))


def _bars_in_use(times: Ints, step: int, cycle: int) -> Ints:
    """The times within a day or week that often have a bar, with the short lulls between them filled."""
    bars, counts = np.unique((times - FIRST_MONDAY) % cycle, return_counts=True)
    bars = bars[counts > 0.25 * counts.max()]
    lulls = np.diff(bars)
    is_lull = (lulls > step) & (lulls <= _SHORTEST_BREAK) & (lulls % step == 0)
    filling = [np.arange(bars[at], bars[at + 1], step) for at in np.flatnonzero(is_lull)]
    return np.unique(np.concatenate([bars, *filling]))


def _trading_hours(times: Ints, step: int) -> TradingHours | None:
    times = times[np.searchsorted(times, times[-1] - 8 * WEEK) :]
    if step < SECOND or len(times) < 3 or np.mean(np.diff(times) % step == 0) < 0.5:
        return None
    closes_daily = _closes_regularly(times, step, DAY)
    if not closes_daily and not _closes_regularly(times, step, WEEK):
        return None
    if times[-1] - times[0] >= (4 * WEEK if closes_daily else WEEK):
        bars = _bars_in_use(times, step, WEEK)
    else:
        days = np.unique(times // DAY)
        weekmask = open_weekdays(days) if is_weekend(days).any() else "1111100"
        daily = _bars_in_use(times, step, DAY)
        bars = np.concatenate([day * DAY + daily for day in range(7) if weekmask[day] == "1"])
    return TradingHours(step, sessions_of(bars, step))


def clock_of(labels: pd.Index, step: int) -> Clock:
    """Steps of elapsed time, unless the labels keep to the local clock across a clock change."""
    misses = [np.count_nonzero(np.diff(times(labels)) % step) for times in (instants, wall_times)]
    return Clock(step, local=bool(misses[1] < misses[0]))


def infer_clock(labels: pd.Index) -> Calendar | None:
    """The calendar of at least two sorted times, or None if they are irregular."""
    distances = np.diff(instants(labels))
    step = usual_step(distances)
    if step is not None:
        step = _round_step(int(step), distances)
    if isinstance(labels, pd.TimedeltaIndex):
        return None if step is None else Clock(step)
    if step is not None:
        return _trading_hours(wall_times(labels), step) or clock_of(labels, step)
    # A few fixed times a day, such as hourly bars around a lunch break, have no common step.
    times = wall_times(labels)[-2000:]
    if len(np.unique(times % DAY)) > (1 - MOST) * len(times):
        return None
    return _trading_hours(times, commonest(np.diff(times))[0])
