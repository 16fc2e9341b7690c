"""Indexes, names and the other values of pandas and Python that a file may hold.

pandas reads some texts as the name of a file or a library, so a zone or a dtype from a file must be on a list.
"""

import datetime as dt
import zoneinfo
from functools import cache
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.errors import InputError
from tsdensity.io.saved.kind import Kind, Unstorable, record

_LABEL_TYPES = {name: name for name in ("object", "str", "string", "boolean", "string[pyarrow]")}
_known_zones = cache(zoneinfo.available_timezones)


def _zone_name(zone: dt.tzinfo | None) -> str | float | None:
    """A zone's name in the IANA database, or its fixed offset in seconds."""
    if zone is None:
        return None
    # zoneinfo, pytz and dateutil each keep the name in a place of their own.
    parts = PurePath(getattr(zone, "key", None) or getattr(zone, "zone", None) or getattr(zone, "_filename", "")).parts
    for start in range(len(parts)):
        if (name := "/".join(parts[start:])) in _known_zones() and name != "localtime":
            return name
    if (offset := zone.utcoffset(None)) is None:
        raise Unstorable("in a time zone that has no name (use tz_convert with one such as 'Europe/London')")
    return offset.total_seconds()


def _dates(times: np.ndarray, zone: str | float | None, name: Any) -> pd.Index:
    dates = pd.DatetimeIndex(times, name=name)
    if zone is None:
        return dates
    if isinstance(zone, str) and zone not in _known_zones():
        raise InputError(f"This computer does not know the time zone {zone!r}. Update the tzdata package.")
    return dates.tz_localize("UTC").tz_convert(zone if isinstance(zone, str) else dt.timezone(dt.timedelta(0, zone)))


def _split_index(index: pd.Index) -> tuple[Any, ...]:
    if isinstance(index.dtype, np.dtype) and index.dtype != object:
        return index.to_numpy(), None, index.name
    if str(index.dtype) not in _LABEL_TYPES:
        raise Unstorable(f"an index of the type {index.dtype}")
    return tuple(index), str(index.dtype), index.name


def _index(labels: Any, dtype: str | None, name: Any) -> pd.Index:
    if dtype is None:
        return pd.Index(labels, name=name)
    return pd.Index(list(labels), _LABEL_TYPES[dtype], name=name, tupleize_cols=False)


def _as_index_of_one(cls: type) -> Kind:
    return Kind(cls, ["index"], lambda label: [pd.Index([label])], lambda index: index[0])


def _as_iso_text(cls: type[dt.date] | type[dt.time]) -> Kind:
    return Kind(cls, ["text"], lambda label: [label.isoformat()], cls.fromisoformat)


LABELS = {
    "index": Kind(pd.Index, ["labels", "dtype", "name"], _split_index, _index),
    "index.range": record(pd.RangeIndex, "start stop step name"),
    "index.dates": Kind(
        pd.DatetimeIndex,
        ["times", "zone", "name"],
        lambda index: ((index.tz_convert(None) if index.tz else index).to_numpy(), _zone_name(index.tz), index.name),
        _dates,
    ),
    "index.periods": Kind(
        pd.PeriodIndex,
        ["ordinals", "freq", "name"],
        lambda index: (index.asi8, index.freqstr, index.name),
        lambda ordinals, freq, name: pd.PeriodIndex.from_ordinals(ordinals, freq=freq, name=name),
    ),
    "index.durations": Kind(
        pd.TimedeltaIndex,
        ["durations", "name"],
        lambda index: (index.to_numpy(), index.name),
        lambda durations, name: pd.TimedeltaIndex(durations, name=name),
    ),
    "index.intervals": Kind(
        pd.IntervalIndex,
        ["left", "right", "closed", "name"],
        lambda index: (index.left, index.right, index.closed, index.name),
        pd.IntervalIndex.from_arrays,
    ),
    "timestamp": _as_index_of_one(pd.Timestamp),
    "period": _as_index_of_one(pd.Period),
    "duration": _as_index_of_one(pd.Timedelta),
    "interval": _as_index_of_one(pd.Interval),
    "date": _as_iso_text(dt.date),
    "time": _as_iso_text(dt.time),
    "datetime": _as_iso_text(dt.datetime),
    "bytes": Kind(bytes, ["hex"], lambda label: [label.hex()], bytes.fromhex),
    "float": Kind(float, ["text"], lambda number: [repr(number)], float),
}
