"""Turn the columns that say when into labels."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, as_floats, joined, matches, substitute
from tsdensity.io.grid import Grid
from tsdensity.io.hints import Hints
from tsdensity.series.calendars.base import DAY, SECOND
from tsdensity.series.dates import dates_from_digits, looks_like_date, parse_dates
from tsdensity.series.dates.spellings import with_century
from tsdensity.series.dates.zones import ZONE, offsets_of, with_offsets
from tsdensity.series.labels import as_labels

PLAIN_NUMBER = r"-?\d+([.,]\d+)?(e\+?\d+)?"
_PERIOD_LETTERS = {"month": "", "week": "W", "quarter": "Q", "period": ""}
_DIRECTIVES = dict.fromkeys("YymdHIMSfjUWVGuw", r" ?\d+") | {"z": f"(?P<zone>{ZONE})"}
_CLOCKS = ((r"^(\d\d?)(\d\d)(\d\d)$", r"\1:\2:\3"), (r"^(\d+)$", r"\1:00"), (r":(\d)$", r":0\1"))
_SERIAL_DAYS = (10_000, 70_000)  # From 1927 to 2091.
_DRIFT = pd.Timedelta(milliseconds=50)
"""A spreadsheet keeps a time as a fraction of a day, and filling a column leaves 10:00 as 09:59:59.995."""


@dataclass(frozen=True)
class TimeColumns:
    """The columns that label the rows: one of dates or numbers, with perhaps the rest of the date in others."""

    main: int
    is_numeric: bool
    parts: dict[str, int]

    def is_label(self, grid: Grid, date_format: str | None) -> Bools:
        """Which rows have a time."""
        column = grid.columns[self.main]
        if date_format is not None:
            return matches(column, _format_pattern(date_format)) | self._stored(grid).notna()
        return matches(column, PLAIN_NUMBER) if self.is_numeric else looks_like_date(column)

    def _stored(self, grid: Grid) -> pd.Index:
        return pd.Index(grid.times.get(self.main, pd.Series(dtype="M8[us]")).reindex(grid.lines))

    def _dates(self, body: Grid, name: str, hints: Hints) -> pd.Index:
        stored, text = self._stored(body), body.columns[self.main]
        if not stored.hasnans:
            return stored
        if hints.date_format is not None:
            rows, dates = np.flatnonzero(stored.isna()), stored.to_series(index=range(len(body)))
            parsed = _by_format(body.take(rows), self.main, hints.date_format, hints.time_zone)
            return parsed if len(rows) == len(body) else pd.Index(dates.fillna(parsed.to_series(index=rows)))
        if field := next((field for field in _PERIOD_LETTERS if field in self.parts), None):
            period = substitute(self._part(body, field), (r"^(\d+)$", rf"{_PERIOD_LETTERS[field]}\1"))
            text = joined("-", substitute(text, (r"\.0$", "")), period, self._part(body, "day"))
        elif _is_fiscal_years(text):
            text = substitute(text, (r"\D.*", "-01"))
        elif len(text) > 4 and matches(text[:1000], r"[12]\d{3}([-/.: ]|[.:]0)[1-4]").all():
            text = substitute(text, (r"\D", "Q"))  # 1990:4 is no month where 1991:1 follows it.
        elif matches(text, r"(0?[1-9]|1[0-2])\.(19|20)\d\d|[12]\d{3}\.(0[1-9]|1[0-2]?)").all():
            text = substitute(text, (r"\.1$", ".10"), (r"\.", "-"))  # A spreadsheet drops October's zero.
        elif self.is_numeric:
            return _numeric_labels(body, text, name, hints.time_zone)
        return parse_dates(text, body.place, hints.dayfirst, hints.time_zone)

    def _part(self, body: Grid, field: str) -> Text:
        cells = body.columns[self.parts[field]] if field in self.parts else pa.nulls(len(body), pa.large_string())
        return substitute(cells, (r"^(\d+)\.0$", r"\1"))

    def labels(self, body: Grid, name: str, hints: Hints) -> pd.Index:
        """The label of each row."""
        labels = self._dates(body, name, hints)
        if not isinstance(labels, pd.DatetimeIndex):
            return labels
        if field := next((field for field in ("time", "hour") if field in self.parts), None):
            clock = substitute(joined(":", self._part(body, field), self._part(body, "minute")), *_CLOCKS)
            days = pa.array(labels.tz_localize(None).to_numpy("M8[D]")).cast(pa.large_string())
            labels = parse_dates(joined(" ", days, clock), body.place, zone=hints.time_zone)
        return (labels if body.delimiter else _to_seconds(labels, _DRIFT)).rename("date")


def _to_seconds(times: pd.DatetimeIndex, within: pd.Timedelta) -> pd.DatetimeIndex:
    """Times rounded to the second, if that moves none far and makes no two the same."""
    rounded = times if times.tz else times.round("s")
    is_harmless = abs(rounded - times).max() <= within and rounded.nunique() == times.nunique()
    return rounded if is_harmless and rounded.max().year <= 9999 else times


def _format_pattern(date_format: str) -> str:
    if len(set(directives := re.findall("%[^%]", date_format.replace("%%", "")))) < len(directives):
        raise InputError(f"The date format {date_format!r} has a directive twice. Write one like %d/%m/%Y.")
    return re.sub("%(.)|.", lambda part: _DIRECTIVES.get(part[1], ".+") if part[1] else re.escape(part[0]), date_format)


def _by_format(body: Grid, at: int, form: str, zone: str | None) -> pd.DatetimeIndex:
    """pandas reads the cells, and two-digit years and UTC offsets then follow the rules for dates without a format."""
    text = body.columns[at]
    try:
        dates = pd.to_datetime(text.to_pandas(), format=form, errors="coerce", utc="%z" in form)
    except (ValueError, re.error) as error:
        raise InputError(f"The date format {form!r} cannot be used ({error}). Write one like %d/%m/%Y.") from None
    if dates.hasnans:
        cell = f"{text[row := dates.isna().argmax()].as_py()!r:.60} ({body.place(row)})"
        raise InputError(f"{cell} is not a date of the form {form}. Correct either one.")
    offsets = np.full(len(text), np.nan)
    if "%z" in form:
        offsets = offsets_of(pc.extract_regex(text, f"(?i)^{_format_pattern(form)}$").field("zone"))
        dates = dates.dt.tz_localize(None) + pd.to_timedelta(offsets, "us")
    return with_offsets(pd.DatetimeIndex(with_century(dates) if "%y" in form else dates), offsets, zone)


def _is_fiscal_years(text: Text) -> bool:
    """2009/10 is no month where 2010/11 follows it."""
    if len(text) < 2 or not matches(text[:1000], r"\d{4}[-/]\d\d").all():
        return False
    return all((int(cell[:4]) + 1) % 100 == int(cell[5:]) for cell in text[:1000].to_pylist())


def plain_numbers(text: Text) -> Floats:
    return as_floats(substitute(text, (",", ".")))


def _from_serials(numbers: Floats, name: str, epoch: str) -> pd.DatetimeIndex | None:
    """A spreadsheet's count of days, if the heading or the dates say so. A count of rows or seconds looks the same."""
    dates = pd.DatetimeIndex(np.datetime64(epoch, "us") + np.round(numbers * DAY, -3).astype("m8[us]"))
    is_named = re.search("(?i)dat|day|week|month|quarter|fecha" + "|time(stamp)?$" * (not dates.is_normalized), name)
    is_months = len(dates) > 2 and (dates.is_month_start.all() or dates.is_month_end.all())
    return _to_seconds(dates, pd.Timedelta(seconds=1)) if is_named or is_months else None


def dates_from_numbers(numbers: Floats, name: str, epoch: str = Grid.epoch) -> pd.DatetimeIndex | None:
    """The dates that the numbers stand for: digits, serial days, or Unix time in UTC, whose unit their size shows."""
    size = np.abs(numbers).max()
    dates = dates_from_digits(numbers.astype(np.int64)) if size < 2**53 and not (numbers % 1).any() else None
    if dates is not None and (size > 9999 or not re.fullmatch("(?i)t|step|index|id|row|time(?!.?period).*", name)):
        return dates
    if _SERIAL_DAYS[0] <= numbers.min() and size <= _SERIAL_DAYS[1]:
        return _from_serials(numbers, name, epoch)
    if not 1e8 <= size < 1e19:
        return None
    microseconds = numbers * (SECOND / 1000 ** int((np.log10(size) - 8) // 3))
    return pd.DatetimeIndex(microseconds.round().astype("M8[us]"), tz="UTC")


def _numeric_labels(body: Grid, text: Text, name: str, zone: str | None) -> pd.Index:
    numbers = plain_numbers(text)
    if matches(text, r"(1[89]|20)\d\d(\d\d){1,2}").all() and np.mean(numbers % 100 > 31) < 0.1:
        # Spelt out, a date that does not exist is reported with its line.
        return parse_dates(substitute(text, (r"^(\d{4})(\d\d)$", r"\1-\2")), body.place)
    dates = dates_from_numbers(numbers, name, body.epoch)
    if dates is None:
        return as_labels(pd.Index(numbers, name=name or "step"))
    return dates.tz_localize(None) if zone is None or dates.is_normalized else dates
