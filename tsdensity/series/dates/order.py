"""Whether 01/02/2024 is in January or February. Only evidence settles it."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tsdensity._util.errors import InputError
from tsdensity._util.text import Text
from tsdensity.series.dates.spellings import days_by, is_sorted


def _is_run_of_months(days: pd.DatetimeIndex) -> bool:
    """The same day of each month or quarter for over a year: read the other way, that is a few days each January."""
    distances = np.diff(np.unique(12 * days.year + days.month))
    if days.day.nunique() > 1 or distances.sum() < 12 or distances.min() > 6:
        return False
    return bool(np.mean(distances == distances.min()) >= 0.8)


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
            raise InputError(
                f"The dates are ambiguous: {show(0)} could have the year first or last. Pass --day-first, "
                "--month-first or --date-format %y-%m-%d (dayfirst= or date_format= in read_series)."
            )
    is_day_first, is_month_first = by_day.notna() & by_month.isna(), by_month.notna() & by_day.isna()
    if is_day_first.any() and is_month_first.any():
        raise InputError(
            f"The dates disagree: {show(is_day_first.argmax())} has the day first, and "
            f"{show(is_month_first.argmax())} the month. Write them all one way."
        )
    if is_month_first.any() or (not by_month.hasnans and _is_run_of_months(by_month)):
        return by_month
    # Nobody writes the month first with dots.
    if by_month.hasnans or "." in example or by_day.equals(by_month) or _is_run_of_months(by_day):
        return by_day
    raise InputError(
        f"The dates are ambiguous: {show((by_day != by_month).argmax())} could have the day or the month first. Pass "
        "--day-first or --month-first (dayfirst=True or False in read_series)."
    )
