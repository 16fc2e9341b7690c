"""The trading days of an exchange, from the `exchange_calendars` package."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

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


class _Sessions(NamedTuple):
    """Day numbers, and the days of the week that continue them at either end."""

    days: Ints
    weekmask: str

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


def exchange_code(name: str) -> str | None:
    """The code of an exchange that goes by this name or code, such as "XNYS" for "NYSE"."""
    import exchange_calendars

    names = {known.upper(): known for known in exchange_calendars.get_calendar_names()}
    return exchange_calendars.resolve_alias(names[name.upper()]) if name.upper() in names else None


@lru_cache(maxsize=16)
def _sessions(code: str) -> _Sessions:
    from exchange_calendars import get_calendar

    usual = get_calendar(code)
    whole = get_calendar(code, start=usual.bound_min() or _WIDEST[0], end=usual.bound_max() or _WIDEST[1])
    return _Sessions(whole.sessions.to_numpy().astype("M8[D]").view(np.int64), whole.weekmask)


@dataclass(frozen=True)
class Exchange(Dated):
    """The sessions of the exchange with this code. A session without a value is a gap.

    Beyond the years for which its holidays are known, it trades on each of its usual days of the week.
    """

    code: str

    @property
    def description(self) -> str:
        return f"trading days of {self.code}"

    def steps(self, labels: pd.Index) -> Ints:
        days, sessions = self._days(labels), _sessions(self.code)
        passed = sessions.number(days[1:] - 1) - sessions.number(days[:-1])
        is_listed = (days[:-1] >= max(sessions.days[0], _FIRST_RELIABLE_DAY)) & (days[1:] <= sessions.days[-1])
        distances = np.diff(days)
        return np.minimum(distances, 1) + np.where(is_listed | (distances > LONGEST_CLOSURE_DAYS), passed.clip(0), 0)

    def shift(self, labels: pd.Index, steps: Ints) -> pd.Index:
        sessions = _sessions(self.code)
        return self._labels(sessions.day(sessions.number(self._days(labels)) + steps), labels)

    def doubt(self, future: pd.Index) -> str | None:
        last = _sessions(self.code).days[-1]
        if self._days(future[-1:])[0] <= last:
            return None
        return (
            f"The holidays of {self.code} are known only to {np.datetime64(int(last), 'D')}, so later dates skip only "
            "weekends. Update the exchange_calendars package, or give the holidays in a CustomBusinessDay as freq."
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
