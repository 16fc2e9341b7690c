"""The ways in which a day, a month, a quarter or a week is spelt, reduced to formats that pandas reads."""

import datetime
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, as_dates, matches, substitute

# In English, German, French, Spanish, Italian, Portuguese and Dutch.
MONTHS = (
    "jan(?:uary?|v|vier|uari|eiro)?|jän(?:ner)?|ene(?:ro)?|gen(?:naio)?",
    "feb(?:ruary?|ruari|rero|braio)?|f[eé]v(?:r|rier|ereiro)?",
    "mar(?:ch|s|zo|ço)?|märz?|mrz|mrt|maart",
    "apr(?:il|ile)?|avr(?:il)?|abr(?:il)?",
    "ma[iy]o?|mag(?:gio)?|mei",
    "jun(?:e|i|io|ho)?|juin|giu(?:gno)?",
    "jul(?:y|i|io|ho)?|juil(?:let)?|lug(?:lio)?",
    "aug(?:ust|ustus)?|ao[uû]t|ago(?:sto)?",
    "sep(?:t|tember|tembre|tiembre)?|set(?:tembre|embro)?",
    "o[ck]t(?:ober|obre|ubre)?|ott(?:obre)?|out(?:ubro)?",
    "nov(?:ember|embre|iembre|embro)?",
    "d[eé][cz](?:ember|embre|embro)?|dic(?:iembre|embre)?",
)
_FIRST_MONTHS = [
    *enumerate(MONTHS, 1),
    *((3 * q - 2, f"q 0?{q}") for q in range(1, 5)),
    (1, "[hs] 0?1"),
    (7, "[hs] 0?2"),
]
_REWRITES = (
    # 2020.1 and -1234.5 are numbers and 10:11:12 is a time, though their digits could be dates.
    (r"^(\D*|0000.*|[-–]?\d*[.,]\d*-?|\d[.,\s\pZ']\d{3}.*|\d\d?:\d\d:\d\d)$", ""),
    (r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3"),
    (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
    (r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|of|de)\b", " "),
    (r"(\p{Latin}+)", r" \1 "),
    (r"\b(?:quarter|qtr)\b", "q"),
    (r"[-–/.,:'_\s\pZ年月日]+", " "),
    (r"^ ?(0?[1-4]) q ", r"q \1 "),
    *((f"(?:^| )(?:{name})(?: |$)", f" @{month} ") for month, name in _FIRST_MONTHS),
    (r"( w \d+)$", r"\1 1"),  # A week begins on its first day, a Monday.
    (r"^ | $", ""),
)
FORMATS = (
    *("%Y %m %d", "%d @%m %Y", "%d @%m %y", "@%m %d %Y", "@%m %d %y", "%Y @%m %d"),
    *("%Y %m", "%Y m %m", "%m %Y", "@%m %Y", "@%m %y", "%Y @%m", "%G w %V %u"),
)
_YEARS_AHEAD = 5
_FIRST_YEAR, _LAST_YEAR = 1000, 2500


def plain(text: Text) -> Text:
    """Lower-case dates as numbers with one space between them, and @ on a named month: "2nd jan. 24" is "2 @1 24"."""
    return substitute(text, *_REWRITES)


def is_sorted(values: Floats) -> bool:
    """Whether the values never fall, or never rise."""
    changes = np.diff(values)
    return bool((changes >= 0).all() or (changes <= 0).all())


def with_century(dates: pd.Series) -> pd.Series:
    """Dates whose years had two digits. The latest is at most five years from now, and sorted years run on unbroken."""
    short = dates.dt.year.to_numpy() % 100
    run, latest = np.unwrap(short, period=100), datetime.date.today().year + _YEARS_AHEAD
    years = run + (latest - run.max()) // 100 * 100 if is_sorted(run) else short + (latest - short) // 100 * 100
    days = pd.to_datetime({"year": years, "month": dates.dt.month, "day": dates.dt.day}, errors="coerce")
    return days + (dates - dates.dt.normalize())


def days_by(cells: Text, *formats: str) -> pd.DatetimeIndex:
    """Plain cells read by the first of the formats that fits each, and NaT where none does."""
    days = pd.Series(pd.NaT, range(len(cells)), "M8[us]")
    left = cells.to_pandas()[matches(cells, r".*\d")]
    for form in formats:
        found = pd.to_datetime(left, format=form, errors="coerce").dropna() if len(left) else left
        if len(found):
            days[found.index] = with_century(found) if "%y" in form else found
            left = left.drop(found.index)
    return pd.DatetimeIndex(days)


def _is_run_of_months(days: pd.DatetimeIndex) -> bool:
    """The same day of each month or quarter for over a year: read the other way, that is a few days each January."""
    distances = np.diff(np.unique(12 * days.year + days.month))
    is_long = days.day.nunique() == 1 and distances.sum() >= 12 and distances.min() <= 6
    return bool(is_long and np.mean(distances == distances.min()) >= 0.8)


def _ambiguous(cell: str, doubt: str) -> InputError:
    remedy = "Pass --day-first or --month-first, or dayfirst=True or False."
    return InputError(f"The dates are ambiguous: {cell} could have {doubt}. {remedy}")


def ordered_days(cells: Text, example: str, dayfirst: bool | None, show: Callable[[int], str]) -> pd.DatetimeIndex:
    """Plain dates that are three numbers and do not begin with a four-digit year. `example` is one as it was spelt."""
    by_day, by_month = days_by(cells, "%d %m %Y", "%d %m %y"), days_by(cells, "%m %d %Y", "%m %d %y")
    if dayfirst is not None:
        return by_day if dayfirst else by_month
    by_year = days_by(cells, "%y %m %d")
    if not by_year.hasnans and is_sorted(by_year.asi8):
        spans = [np.ptp(days.asi8) for days in (by_day, by_month) if not days.hasnans and is_sorted(days.asi8)]
        if not spans:
            return by_year
        if "-" in example or (min(spans) > 100 * np.ptp(by_year.asi8) and by_year.day.nunique() > 1):
            raise _ambiguous(show(0), "the year first (--date-format %y-%m-%d) or last")
    is_day_first, is_month_first = by_day.notna() & by_month.isna(), by_month.notna() & by_day.isna()
    if is_day_first.any() and is_month_first.any():
        day, month = show(is_day_first.argmax()), show(is_month_first.argmax())
        raise InputError(f"The dates disagree: {day} has the day first, and {month} the month. Write all one way.")
    if is_month_first.any() or (not by_month.hasnans and _is_run_of_months(by_month)):
        return by_month
    # Nobody writes the month first with dots.
    if by_month.hasnans or "." in example or by_day.equals(by_month) or _is_run_of_months(by_day):
        return by_day
    raise _ambiguous(show((by_day != by_month).argmax()), "the day or the month first")


def dates_from_digits(numbers: Ints) -> pd.DatetimeIndex | None:
    """YYYY, YYYYMM, YYYYMMDD and so on down to seconds, if every number is such a date."""
    extra = len(str(numbers.max())) - 4
    years = numbers / 10**extra
    if extra not in range(0, 11, 2) or years.min() < _FIRST_YEAR or years.max() >= _LAST_YEAR:
        return None
    # Fill in January, the first and midnight for the fields that are left out.
    full = numbers * 10 ** (10 - extra) + 101_000_000 % 10 ** (10 - extra)
    days = as_dates(substitute(pa.array(full // 10**6).cast(pa.string()), (r"(\d\d)(\d\d)$", r"-\1-\2")))
    hour, minute, second = (full // 10**place % 100 for place in (4, 2, 0))
    if days is None or hour.max() > 24 or minute.max() > 59 or second.max() > 59:
        return None
    return days + (3600 * hour + 60 * minute + second).astype("m8[s]")
