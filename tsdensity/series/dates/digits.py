"""Dates written as one number: 2024, 202401, 20240131, and Unix time."""

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity.series.calendars.base import DAY, HOUR, MINUTE, SECOND
from tsdensity.series.dates.fields import days_from

FIRST_YEAR, LAST_YEAR = 1000, 2500


def as_dates(microseconds: Floats | Ints) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(microseconds.astype(np.int64).view("M8[us]"))


def dates_from_digits(numbers: Ints) -> pd.DatetimeIndex | None:
    """YYYY, YYYYMM, YYYYMMDD and so on down to seconds, if every number is such a date."""
    extra = len(str(numbers.max())) - 4
    if (
        extra not in (0, 2, 4, 6, 8, 10)
        or numbers.min() < FIRST_YEAR * 10**extra
        or numbers.max() >= LAST_YEAR * 10**extra
    ):
        return None
    # Fill in January, the first and midnight for the fields that are left out.
    full = numbers * 10 ** (10 - extra) + 101_000_000 % 10 ** (10 - extra)
    month, day, hour, minute, second = (full // 10**place % 100 for place in (8, 6, 4, 2, 0))
    days = days_from((full // 10**10).astype(float), month, day)
    if np.isnan(days).any() or hour.max() > 24 or minute.max() > 59 or second.max() > 59:
        return None
    return as_dates(days.astype(np.int64) * DAY + hour * HOUR + minute * MINUTE + second * SECOND)


def dates_from_epochs(numbers: Floats) -> pd.DatetimeIndex | None:
    """Unix time in seconds, milli-, micro- or nanoseconds, as the size of the numbers shows."""
    size = np.abs(numbers).max()
    if not 1e8 <= size < 1e19:
        return None
    unit = 1000 ** int((np.log10(size) - 8) // 3)
    return as_dates(np.round(numbers * (SECOND / unit) if unit <= SECOND else numbers / 1000))


def dates_from_serials(numbers: Floats) -> pd.DatetimeIndex | None:
    """Excel's count of days, from 1927 to 2091, to the nearest second."""
    if numbers.min() < 10_000 or numbers.max() > 70_000:
        return None
    return as_dates(np.round((numbers - 25_569) * 86_400) * SECOND)
