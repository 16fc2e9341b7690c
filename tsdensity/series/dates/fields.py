"""Days from their year, month and day of the month."""

import datetime

import numpy as np

from tsdensity._util.arrays import Floats


def days_from(year: Floats, month: Floats, day: Floats) -> Floats:
    """Days since 1970, and NaN where there is no such date."""
    is_valid = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(is_valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("M8[M]")
    first, following = (start.astype("M8[D]").view(np.int64) for start in (months, months + np.timedelta64(1, "M")))
    return np.where(is_valid & (first + day <= following), first + day - 1, np.nan)


def mondays_from(year: Floats, week: Floats) -> Floats:
    """The Monday of each ISO week, as days since 1970. Week 1 holds the fourth of January."""
    fourth = days_from(year, np.ones(len(year)), np.full(len(year), 4.0))
    return np.where((week >= 1) & (week <= 53), fourth - (fourth + 3) % 7 + 7 * (week - 1), np.nan)


def is_sorted(values: Floats) -> bool:
    """Whether the values never fall, or never rise."""
    changes = np.diff(values)
    return bool((changes >= 0).all() or (changes <= 0).all())


def with_century(years: Floats) -> Floats:
    """Two-digit years in full: the latest is at most five years from now, and sorted years run on unbroken."""
    is_short = years < 100
    if not is_short.any():
        return years
    latest = datetime.date.today().year + 5
    short = np.unwrap(years[is_short], period=100)
    short = short if is_sorted(short) else years[is_short]
    full = years.copy()
    full[is_short] = short + (latest - (short.max() if is_sorted(short) else short)) // 100 * 100
    return full
