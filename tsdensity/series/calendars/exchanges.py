"""The trading days of an exchange, from the `exchange_calendars` package."""

import datetime as dt
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Ints
from tsdensity._util.errors import InputError
from tsdensity.series.calendars.base import LONGEST_CLOSURE_DAYS
from tsdensity.series.calendars.days import Dated
from tsdensity.series.calendars.spacing import MOST

_WIDEST = pd.Timestamp("1900-01-01"), pd.Timestamp("2200-12-31")
"""The package would otherwise give the last twenty years and the next one. pandas' holiday rules end in 2200."""
_FIRST_RELIABLE_DAY = 0
"""Before 1970 the package lacks Saturday sessions and many closures, so a date that is absent there is no gap."""
_REFERENCE_YEARS = 10
"""A year's number of holidays is compared with those of this many years before it."""
_SHARED_NAMES = {"OSE": "Oslo (XOSL) or Osaka (JPX)"}
"""`exchange_calendars` and `holidays` give these names to different markets."""


class _Sessions(NamedTuple):
    """Day numbers, the days of the week that continue them at either end, and the last day whose holidays are known."""

    days: Ints
    weekmask: str
    known_until: int

    def number(self, days: Ints) -> Ints:
        """The number of the latest session up to each day, where the first that is listed has 0."""
        nearest = np.clip(days, self.days[0], self.days[-1])
        first, last = ((bound + 1).astype("M8[D]") for bound in (np.minimum(days, nearest), np.maximum(days, nearest)))
        beyond = np.sign(days - nearest) * np.busday_count(first, last, self.weekmask)
        return np.searchsorted(self.days, nearest, "right") - 1 + beyond

    def day(self, numbers: Ints) -> Ints:
        """The inverse of `number`."""
        nearest = np.clip(numbers, 0, len(self.days) - 1)
        days = self.days[nearest]
        beyond = np.busday_offset(days.astype("M8[D]"), numbers - nearest, "backward", self.weekmask)
        return np.where(numbers == nearest, days, beyond.view(np.int64))


def check_market_name(name: str) -> None:
    """Refuse a name that two markets go by."""
    if markets := _SHARED_NAMES.get(name.upper()):
        raise InputError(f"{name!r} could be the exchange of {markets}. Give one of those codes.")


def exchange_code(name: str) -> str | None:
    """The code of an exchange that goes by this name or code, such as "XNYS" for "NYSE"."""
    import exchange_calendars

    check_market_name(name)
    names = {known.upper(): known for known in exchange_calendars.get_calendar_names()}
    return exchange_calendars.resolve_alias(names[name.upper()]) if name.upper() in names else None


@lru_cache(maxsize=16)
def _sessions(code: str) -> _Sessions:
    from exchange_calendars import get_calendar

    usual = get_calendar(code)
    whole = get_calendar(code, start=usual.bound_min() or _WIDEST[0], end=usual.bound_max() or _WIDEST[1])
    days = whole.sessions.to_numpy().astype("M8[D]").view(np.int64)
    last = np.datetime64(f"{_last_listed_year(usual)}-12-31").astype(int)
    return _Sessions(days, whole.weekmask, int(min(last, days[-1])))


def _last_listed_year(exchange: Any) -> int:
    """Holidays that follow no rule, such as lunar feasts, are listed year by year, and the lists run out unannounced.

    They have run out from the year in which they fall for good to under half of their usual number, if the rules do
    not make up for them.
    """
    years = range(1970, _WIDEST[1].year + 1)
    listed = pd.DatetimeIndex([pd.Timestamp(day).tz_localize(None) for day in exchange.adhoc_holidays]).unique()
    rules = exchange.regular_holidays
    every = listed if rules is None else listed.union(rules.holidays(str(years[0]), _WIDEST[1]))
    by_list, in_all = (np.array([np.sum(days.year == year) for year in years]) for days in (listed, every))
    for at in range(_REFERENCE_YEARS, len(years)):
        before = slice(at - _REFERENCE_YEARS, at)
        if by_list[at:].max() < np.median(by_list[before]) / 2 and in_all[at] < in_all[before].min():
            return years[at] - 1
    return years[-1]


def closures(code: str, year: int) -> list[dt.date] | None:
    """The usual trading days of a year on which an exchange is closed, or None if that year is not known."""
    sessions, days = _sessions(code), np.arange(f"{year:04}", f"{year + 1:04}", dtype="M8[D]")
    days = days[np.is_busday(days, sessions.weekmask)]
    if not max(sessions.days[0], _FIRST_RELIABLE_DAY) <= days[len(days) // 2].astype(int) <= sessions.known_until:
        return None
    return days[~np.isin(days.view(np.int64), sessions.days)].tolist()


@dataclass(frozen=True)
class Exchange(Dated):
    """The sessions of the exchange with this code. A session without a value is a gap.

    Beyond the years for which its holidays are known, it closes only at weekends and by its standing rules.
    """

    code: str

    @property
    def description(self) -> str:
        return f"trading days of {self.code}"

    def steps(self, labels: pd.Index) -> Ints:
        days, sessions = self._days(labels), _sessions(self.code)
        passed = sessions.number(days[1:] - 1) - sessions.number(days[:-1])
        is_listed = (days[:-1] >= max(sessions.days[0], _FIRST_RELIABLE_DAY)) & (days[1:] <= sessions.known_until)
        distances = np.diff(days)
        return np.minimum(distances, 1) + np.where(is_listed | (distances > LONGEST_CLOSURE_DAYS), passed.clip(0), 0)

    def shift(self, labels: pd.Index, steps: Ints) -> pd.Index:
        sessions = _sessions(self.code)
        return self._labels(sessions.day(sessions.number(self._days(labels)) + steps), labels)

    def doubt(self, future: pd.Index) -> str | None:
        last = _sessions(self.code).known_until
        if self._days(future[-1:])[0] <= last:
            return None
        return (
            f"The holidays of {self.code} are known only to {np.datetime64(last, 'D')}, so later dates may fall on "
            "one. Update the exchange_calendars package, or give the holidays in a CustomBusinessDay as freq."
        )

    def check(self, labels: pd.Index) -> None:
        """Refuse dates that are plainly not this exchange's daily sessions."""
        days, sessions = self._days(labels), _sessions(self.code)
        if len(np.unique(days)) < MOST * len(days):
            raise InputError(
                f"freq={self.code!r} is a calendar of days, but the series has several values a day. Leave out freq, "
                "or give the hours and holidays in a CustomBusinessHour."
            )
        days = days[days >= _FIRST_RELIABLE_DAY]
        closed = days[sessions.day(sessions.number(days)) != days]
        if len(closed) > max(1, (1 - MOST) * len(days)):
            raise InputError(
                f"{self.code} was closed on {len(closed):,} of the series' dates, such as "
                f"{np.datetime64(int(closed[-1]), 'D')}. Drop those rows, or check the exchange and the time zone."
            )
