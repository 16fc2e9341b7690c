"""Whether 01/02/2024 is in January or February. Only evidence settles it."""

from collections.abc import Callable

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.series.dates.fields import days_from, is_sorted, with_century

_REMEDY = "Pass --day-first or --month-first (dayfirst=True or False in read_series)."


def _is_run_of_months(year: Floats, month: Floats, day: Floats) -> bool:
    """The same day of each month or quarter for over a year: read the other way, that is a few days each January."""
    distances = np.diff(np.unique(12 * year + month))
    if np.ptp(day) > 0 or distances.sum() < 12 or distances.min() > 6:
        return False
    return bool(np.mean(distances == distances.min()) >= 0.8)


def _is_day_first(first: Floats, second: Floats, year: Floats, is_dotted: bool, show: Callable[[int], str]) -> bool:
    day_first, month_first = np.flatnonzero(first > 12), np.flatnonzero(second > 12)
    if day_first.size and month_first.size:
        raise InputError(
            f"The dates disagree: {show(day_first[0])} has the day first, and {show(month_first[0])} the month. "
            "Write them all one way."
        )
    if day_first.size or month_first.size:
        return bool(day_first.size)
    if _is_run_of_months(year, first, second):
        return False
    # Nobody writes the month first with dots.
    if is_dotted or (first == second).all() or _is_run_of_months(year, second, first):
        return True
    example = show(int(np.argmax(first != second)))
    raise InputError(f"The dates are ambiguous: {example} could have the day or the month first. {_REMEDY}")


def _year_first(
    first: Floats, second: Floats, last: Floats, is_dashed: bool, show: Callable[[int], str]
) -> Floats | None:
    """The days, if 24-01-31 must be the year, the month and the day."""
    days = days_from(with_century(first), second, last)
    if (last >= 100).any() or np.isnan(days).any() or not is_sorted(days):
        return None
    year = with_century(last)
    rivals = [days_from(year, second, first), days_from(year, first, second)]
    rivals = [rival for rival in rivals if not np.isnan(rival).any() and is_sorted(rival)]
    if rivals and (is_dashed or (min(np.ptp(rival) for rival in rivals) > 100 * np.ptp(days) > 0 and np.ptp(last) > 0)):
        raise InputError(
            f"The dates are ambiguous: {show(0)} could have the year first or last. Pass --day-first, --month-first "
            "or --date-format %y-%m-%d (dayfirst= or date_format= in read_series)."
        )
    return None if rivals else days


def ordered_days(
    first: Floats, second: Floats, last: Floats, example: str, dayfirst: bool | None, show: Callable[[int], str]
) -> Floats:
    """Days since 1970 of dates that are three numbers and do not begin with a four-digit year."""
    year = with_century(last)
    if dayfirst is None:
        days = _year_first(first, second, last, "-" in example, show)
        if days is not None:
            return days
        dayfirst = _is_day_first(first, second, year, "." in example, show)
    return days_from(year, second, first) if dayfirst else days_from(year, first, second)
