"""Days with an effect of their own: fixed dates, days of the month, days around Easter, and named holidays."""

import calendar
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import pandas as pd
from dateutil.easter import easter
from scipy import sparse

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.storable import storable
from tsdensity.models.effects.terms import Effects, Steps, Term
from tsdensity.series.calendars.base import DAY, weekday_of
from tsdensity.series.holidays import Holidays, holiday_names, warn_of_unknown_years


class Rule(IntEnum):
    """A way to name a day. A key is its number times `_CODES`, plus a code."""

    DATE = 0
    WEEKDAY_OF_MONTH = 1
    DAY_OF_MONTH = 2
    DAY_FROM_END = 3
    WORKDAY_OF_MONTH = 4
    WORKDAY_FROM_END = 5
    EASTER = 6
    HOLIDAY = 7
    NEAR_HOLIDAY = 8
    NAMED_HOLIDAY = 9


_CODES = 1000
_KEYS = len(Rule) * _CODES
_LAST_DAYS = 4
"""This many days or working days at either end of a month have a name."""

_BEFORE_EASTER, _AFTER_EASTER = 52, 61
"""From the Thursday of Carnival to the day after Corpus Christi."""

_MARCH = 2
_ORDINALS = ("first", "second", "third", "fourth", "last")
_NEAR = ("day before a holiday", "day after a holiday", "day between a holiday and the weekend")


def _easter_sundays(dates: np.ndarray) -> np.ndarray:
    """In each date's year. The Gregorian rule is defined from 1583 to 4099."""
    years, slots = np.unique(dates.astype("M8[Y]").astype(int) + 1970, return_inverse=True)
    return np.array([easter(year) for year in years.clip(1583, 4099).tolist()], "M8[D]")[slots]


def _date_codes(days: Ints) -> list[Ints]:
    """For each of the rules up to `EASTER`, each day's code, or −1."""
    dates = days.astype("M8[D]")
    months = dates.astype("M8[M]")
    starts = months.astype("M8[D]")
    ends = (months + np.timedelta64(1, "M")).astype("M8[D]")
    day = (dates - starts).astype(int)
    left = (ends - dates).astype(int) - 1
    month = months.astype(int) % 12
    since_carnival = (dates - _easter_sundays(dates)).astype(int) + _BEFORE_EASTER
    weekday = weekday_of(days)
    worked = np.busday_count(starts, dates)
    to_work = np.busday_count(dates, ends) - 1
    # The fourth Monday of May and the last are not always the same, so each has a column of its own.
    nth, last = (
        35 * month + 5 * weekday + np.where(holds, place, -_KEYS)
        for holds, place in ((day < 28, day // 7), (left < 7, 4))
    )
    return [
        31 * month + day,
        nth,
        last,
        day,
        np.where(left < _LAST_DAYS, left, -1),
        np.where((weekday < 5) & (worked < _LAST_DAYS), worked, -1),
        np.where((weekday < 5) & (to_work < _LAST_DAYS), to_work, -1),
        np.where(since_carnival <= _BEFORE_EASTER + _AFTER_EASTER, since_carnival, -1),
    ]


_DATE_RULES = (Rule.DATE, Rule.WEEKDAY_OF_MONTH, *list(Rule)[Rule.WEEKDAY_OF_MONTH : Rule.EASTER + 1])


@storable
@dataclass(frozen=True, eq=False)
class DayKeys:
    """All the names that a step can have. A step of several days has those of the `span` days up to its label."""

    span: int
    holidays: Holidays
    names: tuple[str, ...]

    @classmethod
    def of(cls, times: Ints, span: int, holidays: Holidays) -> "DayKeys":
        days = np.arange(times[0] // DAY - span, times[-1] // DAY + 1)
        return cls(span, holidays, tuple(sorted(set(_holiday_names(holidays, days).tolist()) - {""}))[:_CODES])

    def _holiday_codes(self, days: Ints) -> list[tuple[Rule, Ints]]:
        first, last = np.array([days.min() + self.span - 1, days.max()], "M8[D]").astype("M8[Y]").astype(int) + 1970
        warn_of_unknown_years(self.holidays, int(first), int(last))
        around = np.arange(days.min() - 1, days.max() + 2)
        names = _holiday_names(self.holidays, around)
        before, today, after = ((names != "")[days - around[0] + shift] for shift in (-1, 0, 1))
        is_bridge = (before & (weekday_of(days) == 4)) | (after & (weekday_of(days) == 0))
        return [
            (Rule.HOLIDAY, np.where(today, 0, -1)),
            *(
                (Rule.NEAR_HOLIDAY, np.where(near & ~today, code, -1))
                for code, near in enumerate((after, before, is_bridge))
            ),
            (
                Rule.NAMED_HOLIDAY,
                pd.Index(self.names, dtype=object).get_indexer(names[days - around[0]].astype(object)),
            ),
        ]

    def table(self, days: Ints) -> sparse.csc_array:
        """Ones where a day, in a row, has the key of a column."""
        spanned = (days[:, None] - np.arange(self.span)).ravel()
        coded = list(zip(_DATE_RULES, _date_codes(spanned), strict=True))
        if self.span > 1:
            coded = [(rule, codes) for rule, codes in coded if rule in (Rule.DATE, Rule.DAY_OF_MONTH, Rule.EASTER)]
        if self.holidays:
            coded += self._holiday_codes(spanned)
        rows = np.concatenate([np.flatnonzero(codes >= 0) // self.span for _, codes in coded])
        keys = np.concatenate([rule * _CODES + codes[codes >= 0] for rule, codes in coded])
        return sparse.csc_array((np.ones(len(rows)), (rows, keys)), (len(days), _KEYS)).minimum(1)

    def is_given(self) -> np.ndarray:
        """Which keys come from the user's holidays, and so need less evidence."""
        return np.arange(_KEYS) >= Rule.HOLIDAY * _CODES

    def is_near_holiday(self) -> np.ndarray:
        return np.arange(_KEYS) // _CODES == Rule.NEAR_HOLIDAY

    def describe(self, key: int) -> str:
        rule, code = divmod(key, _CODES)
        month = code // 35
        weekday = code % 35 // 5
        place = code % 5
        words = {
            Rule.DATE: lambda: f"{code % 31 + 1} {calendar.month_name[code // 31 + 1]}",
            Rule.WEEKDAY_OF_MONTH: lambda: (
                f"{_ORDINALS[place]} {calendar.day_name[weekday]} of {calendar.month_name[month + 1]}"
            ),
            Rule.DAY_OF_MONTH: lambda: f"day {code + 1} of the month",
            Rule.DAY_FROM_END: lambda: f"day {code + 1} from the month's end",
            Rule.WORKDAY_OF_MONTH: lambda: f"working day {code + 1} of the month",
            Rule.WORKDAY_FROM_END: lambda: f"working day {code + 1} from the month's end",
            Rule.EASTER: lambda: f"Easter Sunday {code - _BEFORE_EASTER:+d} days".removesuffix(" +0 days"),
            Rule.HOLIDAY: lambda: "any holiday",
            Rule.NEAR_HOLIDAY: lambda: _NEAR[code],
            Rule.NAMED_HOLIDAY: lambda: self.names[code],
        }[Rule(rule)]()
        return words if self.span == 1 else f"the {self.span} days that hold {words}"


def _holiday_names(holidays: Holidays, days: Ints) -> np.ndarray:
    if not holidays:
        return np.full(len(days), "")
    return np.asarray(holiday_names(holidays, pd.DatetimeIndex(days.astype("M8[D]").astype("M8[s]"))), str)


@storable
@dataclass(frozen=True, eq=False)
class Activity:
    """The daily and weekly pattern above its lowest point, scaled to a mean of 1. A holiday can take that part away."""

    pattern: Effects
    lowest: float
    mean: float

    def at(self, steps: Steps) -> Floats:
        return (self.pattern.at(steps) - self.lowest) / self.mean


@storable
@dataclass(frozen=True, eq=False)
class SpecialDays(Term):
    """For each key a constant effect, and one that grows with the `activity` that the step would otherwise have.

    The second is measured from the key's `usual_activity`, so a day that has only fallen on weekends keeps its effect.
    """

    days: DayKeys
    keys: Ints
    activity: Activity | None
    usual_activity: Floats
    name = "special days"
    hurdle = 0.0

    def indicators(self, steps: Steps) -> Floats:
        assert steps.times is not None
        days, slots = np.unique(steps.times // DAY, return_inverse=True)
        return self.days.table(days)[:, self.keys].toarray()[slots]

    def columns(self, steps: Steps) -> Floats:
        if steps.times is None:
            return np.zeros((len(steps.positions), len(self.orders)))
        ones = self.indicators(steps)
        return (
            ones
            if self.activity is None
            else np.hstack([ones, ones * (self.activity.at(steps)[:, None] - self.usual_activity)])
        )

    @property
    def orders(self) -> Floats:
        return np.ones(len(self.keys) * (1 + (self.activity is not None)))


@storable
@dataclass(frozen=True, eq=False)
class EasterMonth(Term):
    """In a year with Easter in March, +1 for the step that holds March and −1 for the next. A step has `months`."""

    months: int
    name = "Easter in March"
    hurdle = 3.0

    def columns(self, steps: Steps) -> Floats:
        if steps.times is None:
            return np.zeros((len(steps.positions), 1))
        dates = steps.times.astype("M8[us]")
        step = dates.astype("M8[M]").astype(int) % 12 // self.months
        is_early = _easter_sundays(dates).astype("M8[M]").astype(int) % 12 == _MARCH
        return (is_early * (1.0 * (step == _MARCH // self.months) - (step == (_MARCH + 1) // self.months)))[:, None]

    @property
    def orders(self) -> Floats:
        return np.ones(1)


@storable
@dataclass(frozen=True, eq=False)
class HolidayCounts(Term):
    """The days of one holiday in a step of some `months`, less their `usual` number at that time of year.

    The season already holds a holiday that never moves, so only one that does has such a term.
    """

    holiday: str
    holidays: Holidays
    months: int
    usual: Floats
    hurdle = 0.0

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.holiday

    @classmethod
    def each(cls, steps: Steps, months: int, holidays: Holidays) -> list["HolidayCounts"]:
        names, _, slots = _days_of_steps(steps, months, holidays)
        terms = []
        for name in sorted(set(names.tolist()) - {""}):
            plain = cls(name, holidays, months, np.zeros(12 // months))
            counts = plain.columns(steps)[:, 0]
            usual = np.bincount(slots, counts, 12 // months) / np.maximum(np.bincount(slots, minlength=12 // months), 1)
            terms += [replace(plain, usual=usual)] * bool((counts != usual[slots]).any())
        return terms

    def columns(self, steps: Steps) -> Floats:
        names, rows, slots = _days_of_steps(steps, self.months, self.holidays)
        return (np.bincount(rows, names == self.holiday, len(slots)) - self.usual[slots])[:, None]

    @property
    def orders(self) -> Floats:
        return np.ones(1)


def _days_of_steps(steps: Steps, months: int, holidays: Holidays) -> tuple[np.ndarray, Ints, Ints]:
    """The holiday and the row of each day in the steps, and each step's place in the year."""
    assert steps.times is not None
    periods = steps.times.astype("M8[us]").astype("M8[M]").astype(int) // months
    starts, ends = ((edge * months).astype("M8[M]").astype("M8[D]").astype(int) for edge in (periods, periods + 1))
    rows = np.arange(len(periods)).repeat(ends - starts)
    days = starts[rows] + np.arange(len(rows)) - np.searchsorted(rows, rows)
    return _holiday_names(holidays, days), rows, periods % (12 // months)
