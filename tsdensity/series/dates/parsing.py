"""A column of text as dates."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, as_dates, as_floats, matches, substitute
from tsdensity.series.calendars.base import DAY, HOUR, MINUTE, SECOND
from tsdensity.series.dates.order import ordered_days
from tsdensity.series.dates.spellings import FORMATS, days_by, plain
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
    hour, minute, second = (
        as_floats(pc.replace_substring(parts.field(name), ",", "."), 0) for name in ("hour", "minute", "second")
    )
    is_am, is_pm = (matches(parts.field("half"), half) | matches(parts.field("bare"), half) for half in "ap")
    times = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour) * HOUR + minute * MINUTE + np.round(second * SECOND)
    return np.where((times <= DAY) & (minute < 60) & (second < 61), times, np.nan)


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
    days, times, offsets = _days(dates, dayfirst, show), _times_of_day(parts), offsets_of(parts.field("zone"))
    if (is_wrong := days.isna() | np.isnan(times)).any():
        raise InputError(
            f"{show(is_wrong.argmax())} is not a date. Correct it, or describe the dates with --date-format "
            "(date_format= in read_series)."
        )
    if times.any() and 0 < (is_naive := np.isnan(offsets)).mean() < 1:
        raise InputError(f"{show(int(is_naive.argmax()))} has no UTC offset, but other times do. Write all one way.")
    return with_offsets(days + times.astype(np.int64).view("m8[us]"), offsets, zone)
