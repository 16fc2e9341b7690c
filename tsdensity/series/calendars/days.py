"""Calendars of whole days: every day, weeks, trading days, half months and months."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Ints
from tsdensity.series.calendars.base import (
    DAY,
    LONGEST_CLOSURE_DAYS,
    MONDAY_TO_FRIDAY,
    WEEKDAYS,
    Calendar,
    every,
    from_wall_times,
    in_zone,
    nearest_steps,
    open_days,
    periods_above_one,
    wall_times,
)


def day_numbers(times: Ints, time_of_day: int) -> Ints:
    """The day whose `time_of_day` is nearest, so that a stamp an hour off after a clock change keeps its day."""
    return (times - time_of_day + DAY // 2) // DAY


def month_numbers(days: Ints) -> Ints:
    return days.astype("M8[D]").astype("M8[M]").view(np.int64)


def first_days(months: Ints) -> Ints:
    return months.astype("M8[M]").astype("M8[D]").view(np.int64)


@dataclass(frozen=True, kw_only=True)
class Dated(Calendar):
    """A calendar of days, each stamped at `time_of_day`: in `zone`, or if that is None on the labels' own clock."""

    time_of_day: int = 0
    zone: str | None = None

    def local_times(self, labels: pd.Index) -> Ints:
        return wall_times(labels if self.zone is None else in_zone(labels, self.zone))

    def _days(self, labels: pd.Index) -> Ints:
        if isinstance(labels, pd.PeriodIndex):
            return labels.asfreq("D").asi8
        return day_numbers(self.local_times(labels), self.time_of_day)

    def _labels(self, days: Ints, like: pd.Index) -> pd.Index:
        times = days * DAY + self.time_of_day
        if self.zone is None:
            return from_wall_times(times, like)
        return from_wall_times(times, in_zone(like[:0], self.zone)).tz_convert(like.tz)


@dataclass(frozen=True)
class Days(Dated):
    """Every `step` days, counted from day `phase`. A date that a holiday has moved belongs to the nearest step."""

    step: int = 1
    phase: int = 0

    @property
    def description(self) -> str:
        if self.step % 7:
            return every(self.step, "day", "every day")
        return f"{every(self.step // 7, 'week', 'weekly')} on {WEEKDAYS[(self.phase + 3) % 7]}s"

    @property
    def seasons(self) -> tuple[float, ...]:
        return (7, 365.25) if self.step == 1 else periods_above_one(365.25 / self.step)

    def _positions(self, labels: pd.Index) -> Ints:
        return (self._days(labels) - self.phase + self.step // 2) // self.step

    def steps(self, labels: pd.Index) -> Ints:
        return np.diff(self._positions(labels))

    def shift(self, labels: pd.Index, steps: Ints) -> pd.Index:
        return self._labels((self._positions(labels) + steps) * self.step + self.phase, labels)


@dataclass(frozen=True)
class TradingDays(Dated):
    """The days on which a market is open. Only a hole longer than any closure is a gap.

    With a `step` above 1 it is every this many of those days, and any missing step is a gap.
    """

    weekmask: str = MONDAY_TO_FRIDAY
    holidays: tuple[str, ...] = ()
    step: int = 1

    @property
    def description(self) -> str:
        names = ", ".join(name[:3] for name, is_open in zip(WEEKDAYS, self.weekmask, strict=True) if is_open == "1")
        words = every(self.step, "trading day", "trading days")
        return words if self.weekmask == MONDAY_TO_FRIDAY else f"{words} ({names})"

    def steps(self, labels: pd.Index) -> Ints:
        days = self._days(labels)
        if self.step > 1:
            dates = days.astype("M8[D]")
            passed = np.busday_count(dates[:-1], dates[1:], busdaycal=open_days(self.weekmask, self.holidays))
            # A holiday may lengthen a step. There is a gap only where a whole step fits in.
            return np.where(passed < self.step, nearest_steps(passed, self.step), passed // self.step)
        distances = np.diff(days)
        steps = np.minimum(distances, 1)
        holes = np.flatnonzero(distances > LONGEST_CLOSURE_DAYS)
        starts, ends = (days[holes] + 1).astype("M8[D]"), days[holes + 1].astype("M8[D]")
        steps[holes] += np.busday_count(starts, ends, busdaycal=open_days(self.weekmask, self.holidays))
        return steps

    def shift(self, labels: pd.Index, steps: Ints) -> pd.Index:
        days = np.busday_offset(
            self._days(labels).astype("M8[D]"),
            steps * self.step,
            "backward",
            busdaycal=open_days(self.weekmask, self.holidays),
        )
        return self._labels(days.view(np.int64), labels)


@dataclass(frozen=True)
class Months(Dated):
    """Every `step` months, on `day` (31 is the month's end), moved by `roll` to a day that `weekmask` allows.

    The last business day is day 31 rolled back; the third Friday is day 15 rolled forward to a Friday.
    """

    step: int = 1
    day: int = 1
    roll: str = "forward"
    weekmask: str = "1111111"
    holidays: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        if self.step % 12 == 0:
            return every(self.step // 12, "year", "yearly")
        return "quarterly" if self.step == 3 else every(self.step, "month", "monthly")

    @property
    def seasons(self) -> tuple[float, ...]:
        return periods_above_one(12 / self.step)

    def days_in(self, months: Ints) -> Ints:
        """This calendar's day in each month."""
        days = np.minimum(first_days(months) + self.day - 1, first_days(months + 1) - 1).astype("M8[D]")
        return np.busday_offset(days, 0, self.roll, busdaycal=open_days(self.weekmask, self.holidays)).view(np.int64)  # type: ignore[call-overload]

    def steps(self, labels: pd.Index) -> Ints:
        return (np.diff(month_numbers(self._days(labels))) + self.step // 2) // self.step

    def shift(self, labels: pd.Index, steps: Ints) -> pd.Index:
        return self._labels(self.days_in(month_numbers(self._days(labels)) + steps * self.step), labels)


@dataclass(frozen=True)
class HalfMonths(Dated):
    """Twice a month, on two days of the month (31 is the month's end)."""

    first: int = 1
    second: int = 15

    @property
    def description(self) -> str:
        return "twice a month"

    @property
    def seasons(self) -> tuple[float, ...]:
        return (24,)

    def _positions(self, labels: pd.Index) -> Ints:
        days = self._days(labels)
        months = month_numbers(days)
        second = np.minimum(self.second, first_days(months + 1) - first_days(months))
        return 2 * months + (days - first_days(months) + 1 > (self.first + second) / 2)

    def steps(self, labels: pd.Index) -> Ints:
        return np.diff(self._positions(labels))

    def shift(self, labels: pd.Index, steps: Ints) -> pd.Index:
        months, late = np.divmod(self._positions(labels) + steps, 2)
        days = np.where(late, Months(day=self.second).days_in(months), Months(day=self.first).days_in(months))
        return self._labels(days, labels)
