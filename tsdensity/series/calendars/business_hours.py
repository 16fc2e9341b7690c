"""The calendar of pandas' `BusinessHour` and `CustomBusinessHour`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Ints
from tsdensity.series.calendars.base import (
    DAY,
    HOUR,
    LONGEST_CLOSURE_DAYS,
    MONDAY_TO_FRIDAY,
    Calendar,
    every,
    from_wall_times,
    nearest_steps,
    open_days,
    periods_above_one,
    wall_times,
)


@dataclass(frozen=True)
class BusinessHours(Calendar):
    """Every `step` microseconds of a clock that runs only during opening hours.

    `hours` holds each session's opening and closing time, in microseconds from midnight. One that runs past midnight
    belongs to the day on which it opens. Gaps are as in `TradingHours`.
    """

    step: int
    hours: tuple[tuple[int, int], ...]
    weekmask: str = MONDAY_TO_FRIDAY
    holidays: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        return f"{every(self.step // HOUR, 'hour', 'hourly')} in trading hours"

    @property
    def seasons(self) -> tuple[float, ...]:
        return periods_above_one(self._daily / self.step)

    @property
    def _daily(self) -> int:
        return sum(closes - opens for opens, closes in self.hours)

    def _elapsed(self, times: Ints) -> Ints:
        """The opening time between the start of 1970 and each wall time."""
        days = ((times - self.hours[0][0]) // DAY).astype("M8[D]")
        calendar = open_days(self.weekmask, self.holidays)
        within = times - days.view(np.int64) * DAY
        today = sum(np.clip(within, opens, closes) - opens for opens, closes in self.hours)
        earlier = np.busday_count(
            self._origin, np.busday_offset(days, 0, "forward", busdaycal=calendar), busdaycal=calendar
        )
        return earlier * self._daily + np.where(np.is_busday(days, busdaycal=calendar), today, 0)

    @property
    def _origin(self) -> np.datetime64:
        return np.busday_offset("1970-01-01", 0, "forward", busdaycal=open_days(self.weekmask, self.holidays))

    def steps(self, labels: pd.Index) -> Ints:
        times = wall_times(labels)
        distances, elapsed = np.diff(times), np.diff(self._elapsed(times))
        is_gap = (distances == elapsed) | (distances > LONGEST_CLOSURE_DAYS * DAY)
        return np.where(is_gap, np.maximum(nearest_steps(elapsed, self.step), 1), 1)

    def shift(self, labels: pd.Index, steps: Ints) -> pd.Index:
        whole_days, within = np.divmod(self._elapsed(wall_times(labels)) + steps * self.step, self._daily)
        days = np.busday_offset(self._origin, whole_days, busdaycal=open_days(self.weekmask, self.holidays))
        opens, closes = np.transpose(self.hours)
        before = np.cumsum(closes - opens) - (closes - opens)
        session = np.searchsorted(before, within, "right") - 1
        return from_wall_times(days.view(np.int64) * DAY + opens[session] + within - before[session], labels)
