"""What every calendar does, and the arithmetic on labels that calendars share."""

from abc import ABC, abstractmethod
from functools import lru_cache

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Floats, Ints

# Times are whole microseconds since 1970, which reach far beyond the years that nanoseconds can hold.
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONDAY_TO_FRIDAY = "1111100"

LONGEST_CLOSURE_DAYS = 14
"""Trading days further apart than this have a gap between them. Lunar New Year closes some markets for 13 days."""


class Calendar(ABC):
    """The rule that says which label follows which. Each kind is a frozen dataclass of plain data."""

    @property
    @abstractmethod
    def description(self) -> str:
        """The calendar in words, such as "monthly"."""

    @property
    def seasons(self) -> tuple[float, ...]:
        """The natural periods in steps, shortest first."""
        return ()

    @abstractmethod
    def steps(self, labels: pd.Index) -> Ints:
        """How many steps lie between neighbours among sorted labels: 1 where nothing is missing."""

    @abstractmethod
    def shift(self, labels: pd.Index, steps: Ints) -> pd.Index:
        """The label that many steps after each label."""

    def following(self, labels: pd.Index, count: int) -> pd.Index:
        """The `count` labels after the last of `labels`."""
        return self.shift(labels[-1:].repeat(count), np.arange(1, count + 1))

    def doubt(self, future: pd.Index) -> str | None:
        """Why some of these future labels may be wrong, if they may."""
        return None

    def local_times(self, labels: pd.Index) -> Ints:
        """Microseconds on the clock that the series follows, which may not be the one that its dates are stored in."""
        return wall_times(labels)

    def __str__(self) -> str:
        return self.description


def instants(labels: pd.Index) -> Ints:
    """Microseconds of elapsed time."""
    if isinstance(labels, pd.PeriodIndex):
        return labels.asfreq("us", "start").asi8
    if getattr(labels, "tz", None) is not None:
        labels = labels.tz_convert(None)
    return labels.values.astype(f"{labels.values.dtype.kind}8[us]", copy=False).view(np.int64)


def wall_times(labels: pd.Index) -> Ints:
    """Microseconds as the local clock shows them."""
    return instants(labels if getattr(labels, "tz", None) is None else labels.tz_localize(None))


def from_wall_times(times: Ints, like: pd.Index) -> pd.Index:
    """Labels of the same type, zone and name as `like`."""
    labels = pd.DatetimeIndex(times.astype("M8[us]"), name=like.name)
    if isinstance(like, pd.PeriodIndex):
        return labels.to_period(like.freq)
    if like.tz is not None:
        labels = labels.tz_localize(like.tz, ambiguous=np.ones(len(labels), bool), nonexistent="shift_forward")
    return labels.as_unit(like.unit)


def in_zone(labels: pd.Index, zone: str | None) -> pd.Index:
    """The same moments in another zone. Dates without a zone are in UTC."""
    return (labels.tz_localize("UTC") if labels.tz is None else labels).tz_convert(zone)


@lru_cache(maxsize=16)
def open_days(weekmask: str, holidays: tuple[str, ...]) -> np.busdaycalendar:
    return np.busdaycalendar(weekmask, np.array(holidays, dtype="M8[D]"))


def weekday_of(days: Ints) -> Ints:
    """Monday is 0. Day 0, the first of January 1970, was a Thursday."""
    return (days + 3) % 7


def is_weekend(days: Ints) -> Bools:
    return weekday_of(days) >= WEEKDAYS.index("Saturday")


def nearest_steps(distances: Floats | Ints, step: float) -> Ints:
    """Distances as whole steps."""
    return np.floor(np.minimum(distances / step, 2.0**53) + 0.5).astype(np.int64)


def periods_above_one(*periods: float) -> tuple[float, ...]:
    """Those periods that are long enough to be seen, as whole numbers where they are whole."""
    return tuple(int(period) if period == int(period) else round(period, 2) for period in periods if period >= 2)


def every(count: float, unit: str, once: str) -> str:
    """Words for a step: "every 2 weeks", or `once` for a single unit."""
    return once if count == 1 else f"every {count:g} {unit}s"
