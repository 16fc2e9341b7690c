"""A column of text as dates, with their times of day and UTC offsets."""

import datetime
import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, as_dates, as_floats, matches, substitute
from tsdensity.series.calendars.base import DAY, HOUR, MINUTE, SECOND
from tsdensity.series.dates.days import FORMATS, days_by, ordered_days, plain, with_century

_HOURS = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_HOURS |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_ZONE = rf"(?:utc|gmt)?[+-](?:[01]?\d|2[0-3])(?::?\d\d)?|{'|'.join(_HOURS)}"
TIME_OF_DAY = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?[\s\pZ]*(?:(?P<half>[ap])\.?m\.?|uhr)?"
    rf"|[\s\pZ]*(?P<bare>[ap])\.?m\.?)\s*(?P<zone>{_ZONE})?(?: utc| \(.*\))?"
)
_STAMP = rf"(?s)^(?P<date>.*?)(?:(?:t|,?\s+(?:at |- )?){TIME_OF_DAY})?$"
_REWRITES = (
    (r"^(\d{8})[t ](\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4"),
    (r"^(.*) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$", r"\1 \3 \2"),  # The year last, as Unix's date prints it.
    (r"^(.*\d:\d\d) [-–] .*\d:\d\d$", r"\1"),  # A span of time is labelled by its start.
)
_ISO = r"\d{4}-\d\d-\d\d(?:[ t]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:?\d\d)?)?"
_IN_EITHER_ORDER = r"\d\d? \d\d? (\d\d){1,2}"


def _split(text: Text) -> tuple[pa.DictionaryArray, pa.StructArray]:
    """The dates and the times of day. Each distinct date is read once: minute bars repeat theirs a thousand times."""
    parts = pc.extract_regex(substitute(pc.utf8_lower(text.fill_null("")), *_REWRITES), _STAMP)
    return parts.field("date").dictionary_encode(), parts


def looks_like_date(text: Text) -> Bools:
    """Which cells are spelt as dates. A plain number is not, whatever it may mean."""
    is_date = matches(text, _ISO).copy()
    others = np.flatnonzero(~is_date & ~matches(text, r"[-+]?\d*\.?\d*|\D*"))
    if others.size:
        dates, _ = _split(text.take(others))
        cells = plain(dates.dictionary)
        is_shaped = matches(cells, rf"{_IN_EITHER_ORDER}|\d{{4}}( \d\d?){{1,2}}")
        is_date[others] = (is_shaped | days_by(pc.if_else(is_shaped, "", cells), *FORMATS).notna())[dates.indices]
    return is_date


def _days(dates: pa.DictionaryArray, dayfirst: bool | None, show: Callable[[int], str]) -> pd.DatetimeIndex:
    cells, codes = plain(dates.dictionary), dates.indices.to_numpy()
    is_triple = matches(cells, _IN_EITHER_ORDER)
    days, rows = days_by(pc.if_else(is_triple, "", cells), *FORMATS).to_numpy(copy=True), np.flatnonzero(is_triple)
    if rows.size:
        example = dates.dictionary[rows[0]].as_py()
        days[rows] = ordered_days(cells.take(rows), example, dayfirst, lambda at: show((codes == rows[at]).argmax()))
    return pd.DatetimeIndex(days[codes])


def _times_of_day(parts: pa.StructArray) -> Floats:
    fields = (pc.replace_substring(parts.field(name), ",", ".") for name in ("hour", "minute", "second"))
    hour, minute, second = (as_floats(field, 0) for field in fields)
    is_am, is_pm = (matches(parts.field("half"), half) | matches(parts.field("bare"), half) for half in "ap")
    times = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour) * HOUR + minute * MINUTE + np.round(second * SECOND)
    return np.where((times <= DAY) & (minute < 60) & (second < 61), times, np.nan)


def _offsets(zones: Text) -> Floats:
    """Microseconds ahead of UTC, and NaN where no zone is written."""
    ahead = {name: hours * HOUR for name, hours in _HOURS.items()}
    for zone in zones.unique().to_pylist():
        if found := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone or ""):
            ahead[zone] = int(found[1] + found[2]) * HOUR + int(found[1] + (found[3] or "0")) * MINUTE
    return zones.to_pandas().map(ahead).to_numpy(float)


def _with_offsets(local: pd.DatetimeIndex, offsets: Floats, zone: str | None) -> pd.DatetimeIndex:
    """Labels for local times. Offsets do not name a zone, so without `zone` changing ones must be dropped or undone.

    Days, and markets that are shut when the clocks change, keep their local times. Times that run through the change
    become UTC, in which no hour is lost or repeated.
    """
    if np.isnan(offsets).all() or local.is_normalized:
        return local
    local = local.as_unit("us")
    universal = local - offsets.astype(np.int64).view("m8[us]")
    if zone is not None or np.ptp(offsets) == 0:
        return universal.tz_localize("UTC").tz_convert(zone or datetime.timezone(local[0] - universal[0]))
    order = universal.argsort(kind="stable")
    changes = np.diff(offsets[order])
    is_clock_change = np.abs(changes).max() <= HOUR and np.diff(universal.asi8[order])[changes != 0].min() > 12 * HOUR
    if is_clock_change and np.ptp(universal.asi8 % DAY) > 0:
        return local
    return universal if universal.is_normalized else universal.tz_localize("UTC")


def parse_dates(
    text: Text, place: Callable[[int], str], dayfirst: bool | None = None, zone: str | None = None
) -> pd.DatetimeIndex:
    """The dates that the cells spell. A month, a quarter or a week is its first day.

    `place` says where a row is, for messages, and times with UTC offsets are converted to `zone`. Raises `InputError`
    where the dates could be read in two ways.
    """

    def show(row: int) -> str:
        return f"{text[row].as_py()!r:.60} ({place(row)})"

    if matches(text[:1], _ISO).all() and (local := as_dates(text)) is not None:
        return local
    dates, parts = _split(text)
    days, times, offsets = _days(dates, dayfirst, show), _times_of_day(parts), _offsets(parts.field("zone"))
    if (is_wrong := days.isna() | np.isnan(times)).any():
        raise InputError(f"{show(is_wrong.argmax())} is not a date. Correct it, or pass --date-format or date_format=.")
    if times.any() and 0 < (is_naive := np.isnan(offsets)).mean() < 1:
        raise InputError(f"{show(int(is_naive.argmax()))} has no UTC offset, but other times do. Write all one way.")
    return _with_offsets(days + times.astype(np.int64).view("m8[us]"), offsets, zone)


def fitting_dates(text: Text, form: str) -> pd.Series:
    """The dates as pandas reads them by a `strptime` format, and NaT where a cell does not fit it."""
    try:
        if "%" not in form:  # pandas would take "mixed" as leave to guess at the order of day and month.
            raise ValueError("it has no directive")
        return pd.to_datetime(text.to_pandas(), format=form, errors="coerce", utc="%z" in form)
    except (ValueError, re.error) as error:
        raise InputError(f"The date format {form!r} cannot be used ({error}). Write one like %d/%m/%Y.") from None


def by_format(text: Text, form: str, zone: str | None) -> pd.DatetimeIndex:
    """The dates in cells that fit the format. Two-digit years and UTC offsets follow the rules of `parse_dates`."""
    dates, offsets = fitting_dates(text, form), np.full(len(text), np.nan)
    if "%z" in form:  # pandas keeps no offsets where they differ.
        cells = substitute(text, (r"(\.\d{6})\d+", r"\1")).to_pylist()
        ahead = pd.to_timedelta([datetime.datetime.strptime(cell, form).utcoffset() for cell in cells]).as_unit("us")
        dates, offsets = dates.dt.tz_localize(None) + ahead, ahead.asi8.astype(float)
    return _with_offsets(pd.DatetimeIndex(with_century(dates) if "%y" in form else dates).as_unit("us"), offsets, zone)
