"""Dates written as one number: 2024, 202401, 20240131."""

import pandas as pd
import pyarrow as pa

from tsdensity._util.arrays import Ints
from tsdensity._util.text import as_dates, substitute

FIRST_YEAR, LAST_YEAR = 1000, 2500


def dates_from_digits(numbers: Ints) -> pd.DatetimeIndex | None:
    """YYYY, YYYYMM, YYYYMMDD and so on down to seconds, if every number is such a date."""
    extra = len(str(numbers.max())) - 4
    if extra not in range(0, 11, 2) or numbers.min() < FIRST_YEAR * 10**extra or numbers.max() >= LAST_YEAR * 10**extra:
        return None
    # Fill in January, the first and midnight for the fields that are left out.
    full = numbers * 10 ** (10 - extra) + 101_000_000 % 10 ** (10 - extra)
    days = as_dates(substitute(pa.array(full // 10**6).cast(pa.string()), (r"(\d\d)(\d\d)$", r"-\1-\2")))
    hour, minute, second = (full // 10**place % 100 for place in (4, 2, 0))
    if days is None or hour.max() > 24 or minute.max() > 59 or second.max() > 59:
        return None
    return days + (3600 * hour + 60 * minute + second).astype("m8[s]")
