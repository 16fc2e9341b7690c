"""Times that carry an offset from UTC."""

import datetime
import re

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.text import Text
from tsdensity.series.calendars.base import DAY, HOUR, MINUTE

_HOURS = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_HOURS |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}

ZONE = rf"(?:utc|gmt)?[+-](?:[01]?\d|2[0-3])(?::?\d\d)?|{'|'.join(_HOURS)}"


def _offset(zone: str | None) -> float:
    found = re.search(r"([+-])(\d\d?):?(\d\d)?$", zone or "")
    if found is None:
        return _HOURS.get((zone or "").lower(), np.nan) * HOUR
    return (int(found[2]) * HOUR + int(found[3] or 0) * MINUTE) * (-1 if found[1] == "-" else 1)


def offsets_of(zones: Text) -> Floats:
    """Microseconds ahead of UTC, and NaN where no zone is written."""
    encoded = zones.dictionary_encode(null_encoding="encode")
    return np.array([_offset(zone) for zone in encoded.dictionary.to_pylist()])[encoded.indices.to_numpy()]


def with_offsets(local: pd.DatetimeIndex, offsets: Floats, zone: str | None) -> pd.DatetimeIndex:
    """Labels for local times. Offsets do not name a zone, so without `zone` changing ones must be dropped or undone.

    Days, and markets that are shut when the clocks change, keep their local times. Times that run through the change
    become UTC, in which no hour is lost or repeated.
    """
    if np.isnan(offsets).all() or local.is_normalized:
        return local
    universal = local.as_unit("us") - offsets.astype(np.int64).view("m8[us]")
    if zone is not None or np.ptp(offsets) == 0:
        return universal.tz_localize("UTC").tz_convert(zone or datetime.timezone(local[0] - universal[0]))
    order = universal.argsort(kind="stable")
    changes = np.diff(offsets[order])
    is_clock_change = np.abs(changes).max() <= HOUR and np.diff(universal.asi8[order])[changes != 0].min() > 12 * HOUR
    if is_clock_change and np.ptp(universal.asi8 % DAY) > 0:
        return local
    return universal if universal.is_normalized else universal.tz_localize("UTC")
