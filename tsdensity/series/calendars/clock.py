"""Calendars within the day: round the clock, and a market's opening hours."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Ints
from tsdensity.series.calendars.base import (
    DAY,
    HOUR,
    LONGEST_CLOSURE_DAYS,
    MINUTE,
    SECOND,
    WEEK,
    Calendar,
    every,
    from_wall_times,
    instants,
    nearest_steps,
    periods_above_one,
    wall_times,
)

FIRST_MONDAY = 4 * DAY


def _in_words(step: int) -> str:
    for length, unit, once in [(DAY, "day", "every day"), (HOUR, "hour", "hourly"), (MINUTE, "minute", "every minute")]:
        if step % length == 0:
            return every(step // length, unit, once)
    return every(step / SECOND, "second", "every second")


@dataclass(frozen=True)
class Clock(Calendar):
    """Every `step` microseconds: of elapsed time, or of the local clock if `local`."""

    step: int
    local: bool = False

    @property
    def description(self) -> str:
        return _in_words(self.step)

    @property
    def seasons(self) -> tuple[float, ...]:
        return periods_above_one(DAY / self.step, WEEK / self.step)

    def steps(self, labels: pd.Index) -> Ints:
        return nearest_steps(np.diff(wall_times(labels) if self.local else instants(labels)), self.step)

    def shift(self, labels: pd.Index, steps: Ints) -> pd.Index:
        if self.local:
            return from_wall_times(wall_times(labels) + steps * self.step, labels)
        shifted = labels + (steps * self.step).astype("m8[us]")
        return shifted if self.step % SECOND else shifted.as_unit(labels.unit)


@lru_cache(maxsize=4)
def _bars(step: int, hours: tuple[tuple[int, int], ...]) -> Ints:
    return np.concatenate([np.arange(first, last + 1, step) for first, last in hours])


@dataclass(frozen=True)
class TradingHours(Calendar):
    """Bars of `step` microseconds while a market is open.

    `hours` holds the first and last bar of each session of the week, in microseconds from Monday's midnight. A bar
    missing within a session is a gap; a night, a weekend, a holiday or an early close is none.
    """

    step: int
    hours: tuple[tuple[int, int], ...]

    @property
    def description(self) -> str:
        return f"{_in_words(self.step)} in trading hours"

    @property
    def seasons(self) -> tuple[float, ...]:
        return periods_above_one(int(np.bincount(_bars(self.step, self.hours) // DAY).max()))

    def _positions(self, times: Ints) -> Ints:
        bars = _bars(self.step, self.hours)
        weeks, within = np.divmod(times - FIRST_MONDAY, WEEK)
        return weeks * len(bars) + np.searchsorted(bars, within, "right") - 1

    def steps(self, labels: pd.Index) -> Ints:
        times = wall_times(labels)
        distances, bars = np.diff(times), np.diff(self._positions(times))
        is_gap = (distances == bars * self.step) | (distances > LONGEST_CLOSURE_DAYS * DAY)
        return np.where(is_gap, np.maximum(bars, 1), 1)

    def shift(self, labels: pd.Index, steps: Ints) -> pd.Index:
        bars = _bars(self.step, self.hours)
        weeks, within = np.divmod(self._positions(wall_times(labels)) + steps, len(bars))
        return from_wall_times(FIRST_MONDAY + weeks * WEEK + bars[within], labels)


def sessions_of(bars: Ints, step: int) -> tuple[tuple[int, int], ...]:
    """The first and last of each unbroken run among sorted bars."""
    runs = np.split(bars, np.flatnonzero(np.diff(bars) != step) + 1)
    return tuple((int(run[0]), int(run[-1])) for run in runs)
