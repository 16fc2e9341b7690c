"""The calendar that a pandas frequency names."""

import datetime as dt
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries import offsets
from pandas.tseries.frequencies import to_offset

from tsdensity._util.errors import InputError
from tsdensity.series.calendars.base import DAY, MONDAY_TO_FRIDAY, SECOND, Calendar
from tsdensity.series.calendars.business_hours import BusinessHours
from tsdensity.series.calendars.clock import Clock
from tsdensity.series.calendars.days import Days, HalfMonths, Months, TradingDays
from tsdensity.series.calendars.exchanges import Exchange, exchange_code

_WORDS = {
    "hourly": "h",
    "daily": "D",
    "trading": "B",
    "weekly": "W",
    "monthly": "MS",
    "quarterly": "QS",
    "yearly": "YS",
}
_OLD_NAMES = {"M": "ME", "Q": "QE", "Y": "YE", "A": "YE", "AS": "YS", "BM": "BME", "BQ": "BQE", "H": "h", "T": "min"}
_REMEDY = f"Use one of {', '.join(_WORDS)}, irregular, a pandas frequency such as 15min, or an exchange such as XNYS."
_MONTHS = {"Month": 1, "Quarter": 3, "HalfYear": 6, "Year": 12}
_MICROSECONDS = {"weeks": 7 * DAY, "days": DAY, "hours": 3600 * SECOND, "minutes": 60 * SECOND, "seconds": SECOND}


def _offset(freq: Any) -> pd.DateOffset | None:
    name = freq
    if isinstance(freq, str):
        name = _WORDS.get(freq.lower()) or re.sub("[A-Z]+", lambda old: _OLD_NAMES.get(old[0], old[0]), freq, count=1)
    try:
        offset = to_offset(name)
    except (TypeError, ValueError):
        return None
    return offset if offset is not None and offset.n >= 1 else None


def _open_days(offset: pd.DateOffset) -> dict[str, Any]:
    days = getattr(offset, "calendar", None)
    if days is None:
        return {"weekmask": MONDAY_TO_FRIDAY}
    return {"weekmask": "".join(str(int(day)) for day in days.weekmask), "holidays": tuple(map(str, days.holidays))}


def _only(weekday: int) -> str:
    return "".join(str(int(day == weekday)) for day in range(7))


def _months(offset: pd.DateOffset) -> Calendar | None:
    if isinstance(offset, offsets.SemiMonthBegin) and offset.n == 1:
        return HalfMonths(1, offset.day_of_month)
    if isinstance(offset, offsets.SemiMonthEnd) and offset.n == 1:
        return HalfMonths(offset.day_of_month, 31)
    if isinstance(offset, offsets.WeekOfMonth):
        return Months(offset.n, 7 * offset.week + 1, weekmask=_only(offset.weekday))
    if isinstance(offset, offsets.LastWeekOfMonth):
        return Months(offset.n, 31, "backward", _only(offset.weekday))
    kind = re.fullmatch(f"(B|Business|CustomBusiness)?({'|'.join(_MONTHS)})(Begin|End)", type(offset).__name__)
    if kind is None:
        return None
    months = Months(offset.n * _MONTHS[kind[2]], *((1, "forward") if kind[3] == "Begin" else (31, "backward")))
    return replace(months, **_open_days(offset)) if kind[1] else months


def _fixed(microseconds: int) -> Calendar | None:
    if microseconds < 1:
        return None
    return Clock(microseconds) if microseconds % DAY else Days(microseconds // DAY)


def _business_hours(offset: offsets.BusinessHour) -> Calendar:
    def since_midnight(time: dt.time) -> int:
        return (60 * time.hour + time.minute) * 60 * SECOND

    times = zip(map(since_midnight, offset.start), map(since_midnight, offset.end), strict=True)
    hours = tuple((opens, closes + DAY * (closes <= opens)) for opens, closes in times)
    return BusinessHours(offset.n * 3600 * SECOND, hours, **_open_days(offset))


def _calendar(offset: pd.DateOffset) -> Calendar | None:
    if getattr(offset, "offset", None):
        # A business offset with a duration added drifts through the day.
        return None
    if isinstance(offset, offsets.BusinessHour):
        return _business_hours(offset)
    if isinstance(offset, offsets.BusinessDay):
        return TradingDays(**_open_days(offset), step=offset.n)
    if isinstance(offset, offsets.Week):
        return Days(7 * offset.n)
    if isinstance(offset, offsets.Day):
        return Days(offset.n)
    if isinstance(offset, offsets.Tick):
        return Clock(offset.nanos // 1000) if offset.nanos >= 1000 else None
    if type(offset) is pd.DateOffset and set(offset.kwds) <= set(_MICROSECONDS):
        return _fixed(int(offset.n * np.sum([_MICROSECONDS[unit] * size for unit, size in offset.kwds.items()])))
    if type(offset) is pd.DateOffset and set(offset.kwds) <= {"years", "months"}:
        return Months(offset.n * (12 * offset.kwds.get("years", 0) + offset.kwds.get("months", 0)))
    return _months(offset)


def named_calendar(freq: Any) -> Calendar:
    """The calendar of a word, a pandas frequency, an offset or an exchange, not yet anchored to any dates."""
    offset = _offset(freq)
    if offset is None:
        if isinstance(freq, str) and (code := exchange_code(freq)):
            return Exchange(code)
        raise InputError(f"Unknown frequency {freq!r}. {_REMEDY}")
    calendar = _calendar(offset)
    if calendar is None:
        raise InputError(f"The frequency {freq!r} is not supported. {_REMEDY}")
    return calendar
