"""A column of text as dates."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, as_bools, as_floats, matches, substitute
from tsdensity.series.calendars.base import DAY, HOUR, MINUTE, SECOND
from tsdensity.series.dates.digits import as_dates
from tsdensity.series.dates.fields import days_from, mondays_from, with_century
from tsdensity.series.dates.order import ordered_days
from tsdensity.series.dates.spellings import date_fields
from tsdensity.series.dates.zones import ZONE, offsets_of, with_offsets

TIME_OF_DAY = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?[\s\pZ]*(?:(?P<half>[ap])\.?m\.?|uhr)?"
    rf"|[\s\pZ]*(?P<bare>[ap])\.?m\.?)\s*(?P<zone>{ZONE})?(?: utc| \(.*\))?"
)
_STAMP = rf"(?s)^(?P<date>.*?)(?:(?:t|,?\s+(?:at |- )?){TIME_OF_DAY})?$"
_REWRITES = (
    (r"^(\d{8})[t ](\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4"),
    (r"^(.*) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$", r"\1 \3 \2"),  # The year last, as Unix's date prints it.
    (r"^(.*\d:\d\d) [-–] .*\d:\d\d$", r"\1"),  # A span of time is labelled by its start.
)
_ISO = r"\d{4}-\d\d-\d\d(?:[ t]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:?\d\d)?)?"


def _split(text: Text) -> pa.StructArray:
    return pc.extract_regex(substitute(pc.utf8_lower(text.fill_null("")), *_REWRITES), _STAMP)


def looks_like_date(text: Text) -> Bools:
    """Which cells are spelt as dates. A plain number is not, whatever it may mean."""
    is_date = matches(text, _ISO).copy()
    others = np.flatnonzero(~is_date & ~matches(text, r"[-+]?\d*\.?\d*"))
    if others.size:
        dates = _split(text.take(others)).field("date").dictionary_encode()
        is_date[others] = ~np.isnan(date_fields(dates.dictionary)["year"])[dates.indices.to_numpy()]
    return is_date


def _days(dates: Text, dayfirst: bool | None, show: Callable[[int], str]) -> Floats:
    """Each distinct date is read once: minute bars repeat theirs a thousand times."""
    encoded = dates.dictionary_encode()
    codes, fields = encoded.indices.to_numpy(), date_fields(encoded.dictionary)
    year = with_century(fields["year"])
    month = np.fmax.reduce([fields["month"], 3 * fields["quarter"] - 2, 6 * fields["half"] - 5])
    days = np.fmax(days_from(year, month, np.nan_to_num(fields["day"], nan=1)), mondays_from(year, fields["week"]))
    unsettled = np.flatnonzero(~np.isnan(fields["first"]))
    if unsettled.size:
        first, second, last = (fields[name][unsettled] for name in ("first", "second", "year"))
        example = encoded.dictionary[unsettled[0]].as_py()
        days[unsettled] = ordered_days(
            first, second, last, example, dayfirst, lambda at: show(int(np.argmax(codes == unsettled[at])))
        )
    return days[codes]


def _times_of_day(parts: pa.StructArray) -> Floats:
    hour, minute = (as_floats(parts.field(name), 0) for name in ("hour", "minute"))
    second = as_floats(pc.replace_substring(parts.field("second"), ",", "."), 0)
    is_am, is_pm = (
        as_bools(pc.or_(pc.equal(parts.field("half"), half), pc.equal(parts.field("bare"), half))) for half in "ap"
    )
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    times = hour * HOUR + minute * MINUTE + np.round(second * SECOND)
    return np.where((times <= DAY) & (minute < 60) & (second < 61), times, np.nan)


def _by_format(text: Text, date_format: str, show: Callable[[int], str]) -> pd.DatetimeIndex:
    try:
        dates = pd.to_datetime(text.to_pylist(), format=date_format, errors="coerce", utc="%z" in date_format)
    except ValueError as error:
        raise InputError(
            f"The date format {date_format!r} cannot be used ({error}). Write one like %d/%m/%Y."
        ) from None
    if dates.hasnans:
        raise InputError(f"{show(dates.isna().argmax())} is not a date of the form {date_format}. Correct either one.")
    return dates


def parse_dates(
    text: Text, place: Callable[[int], str], dayfirst: bool | None = None, date_format: str | None = None
) -> pd.DatetimeIndex:
    """The dates that the cells spell. A month, a quarter or a week is its first day.

    `place` says where a row is, for messages. Raises `InputError` where the dates could be read in two ways.
    """

    def show(row: int) -> str:
        return f"{text[row].as_py()!r:.60} ({place(row)})"

    if date_format is not None:
        return _by_format(text, date_format, show)
    if matches(text[:1], _ISO).all():
        with suppress(pa.ArrowInvalid):
            return pd.DatetimeIndex(text.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False))
    parts = _split(text)
    days, times = _days(parts.field("date"), dayfirst, show), _times_of_day(parts)
    offsets = offsets_of(parts.field("zone"))
    is_wrong = np.isnan(days + times) | (np.abs(offsets) >= DAY)
    if is_wrong.any():
        raise InputError(
            f"{show(int(is_wrong.argmax()))} is not a date. Correct it, or describe the dates with --date-format "
            "(date_format= in read_series)."
        )
    local, is_naive = days.astype(np.int64) * DAY + times.astype(np.int64), np.isnan(offsets)
    if is_naive.all() or not times.any():
        return as_dates(local)
    if is_naive.any():
        raise InputError(f"{show(int(is_naive.argmax()))} has no UTC offset, but other times do. Write all one way.")
    return with_offsets(local, offsets.astype(np.int64))
