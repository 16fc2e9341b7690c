"""Turn the columns that say when into labels."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, as_floats, joined, matches, substitute
from tsdensity.io.grid import EPOCH, Grid
from tsdensity.io.hints import Hints
from tsdensity.series.calendars.base import DAY, SECOND
from tsdensity.series.dates.days import MONTHS, dates_from_digits, is_sorted
from tsdensity.series.dates.parsing import by_format, fitting_dates, looks_like_date, parse_dates
from tsdensity.series.labels import as_labels

PLAIN_NUMBER = r"-?\d+([.,]\d+)?(e\+?\d+)?"
_PERIOD_LETTERS = {"month": "", "week": "W", "quarter": "Q", "period": ""}
_FISCAL_YEAR = "|".join(rf"\d\d{year:02}[-/]{(year + 1) % 100:02}" for year in range(100))
_CLOCKS = (("^1 day, 0", "24"), (r"^(\d\d?)(\d\d)(\d\d)$", r"\1:\2:\3"), (r"^(\d+)$", r"\1:00"), (r":(\d)$", r":0\1"))
_SERIAL_DAYS = (10_000, 70_000)  # From 1927 to 2091.
_SERIAL_NAME = "(?i)dat|day|week|month|quarter|fecha"
_WHOLE_YEAR = r"(\d{4})(?:\.0)?(?:[-/ ]*(?:m13|q0?5|s0?3|a0?1?|annual.*|year.*|total|average|avg\.?))?-?"
"""With the codes that the US Bureau of Labor Statistics gives to a year's average."""
_PERIODS = {
    1: rf"\d{{4}}[-/ ]*(m?0?[1-9]|m?1[0-2]|{'|'.join(MONTHS)})\.?|({'|'.join(MONTHS)}|0?[1-9]|1[0-2])[-/. ]+\d{{4}}",
    3: r"\d{4}[-/ ]*(q ?0?[1-4]|[1-4]q)|(q ?[1-4]|[1-4]q)[-/ ]*\d{4}",
    6: r"\d{4}[-/ ]*[hs]0?[12]|[hs][12][-/ ]*\d{4}",
    12: _WHOLE_YEAR,
}
"""How a period is spelt, by its length in months."""
_DRIFT = pd.Timedelta(milliseconds=50)
"""A spreadsheet keeps a time as a fraction of a day, and filling a column leaves 10:00 as 09:59:59.995."""


@dataclass(frozen=True)
class TimeColumns:
    """The columns that label the rows: one of dates or numbers, with perhaps the rest of the date in others."""

    main: int
    parts: dict[str, int]

    def is_label(self, grid: Grid, date_format: str | None) -> Bools:
        """Which rows have a time."""
        column, sample = grid.columns[self.main], grid.sample().columns[self.main]
        if date_format is not None:
            return fitting_dates(column, date_format).notna().to_numpy() | self._stored(grid).notna()
        is_numeric = matches(sample, PLAIN_NUMBER).sum() > looks_like_date(sample).sum()
        is_label = matches(column, PLAIN_NUMBER) if is_numeric else looks_like_date(column)
        return is_label | (self.months_covered(grid) > 0)

    def months_covered(self, grid: Grid) -> Ints:
        """The length of each row's period, if some are longer than usual, as years among months are. Else zeros."""
        lengths = np.zeros(len(grid), dtype=int)
        if matches(self._periods(grid.sample()), "|".join(_PERIODS.values())).mean() > 0.5:
            periods = self._periods(grid)
            for months, spelling in _PERIODS.items():
                lengths[matches(periods, spelling)] = months
        return lengths * (lengths.max() > usual_period(lengths))

    def _periods(self, grid: Grid) -> Text:
        """The year, joined to the period and the day where those have columns of their own."""
        text = grid.columns[self.main]
        if (field := next((field for field in _PERIOD_LETTERS if field in self.parts), None)) is None:
            return text
        period = substitute(self._part(grid, field), (r"^(\d+)$", rf"{_PERIOD_LETTERS[field]}\1"))
        return joined("-", substitute(text, (r"\.0$", "")), period, self._part(grid, "day"))

    def _stored(self, grid: Grid) -> pd.Index:
        return pd.Index(grid.times.get(self.main, pd.Series(dtype="M8[us]")).reindex(grid.lines))

    def _dates(self, body: Grid, name: str, hints: Hints) -> pd.Index:
        """The dates that the file stores, and among them those that it spells."""
        stored = self._stored(body)
        if not len(rows := np.flatnonzero(stored.isna())):
            return stored
        parsed = self._parsed(body.take(rows), name, hints)
        if len(rows) == len(body):
            return parsed
        dates = pd.DatetimeIndex(pd.Series(stored).fillna(pd.Series(parsed.tz_localize(None), rows)))
        if stored.day.max() <= 12 < parsed.day.min() and not is_sorted(dates.asi8):
            raise InputError("The workbook has swapped day and month in some dates. Import the dates again as text.")
        return dates

    def _parsed(self, body: Grid, name: str, hints: Hints) -> pd.Index:
        text = body.columns[self.main]
        if hints.date_format is not None:
            return by_format(text, hints.date_format, hints.time_zone)
        if self.parts.keys() & _PERIOD_LETTERS.keys() or self.months_covered(body).any():
            text = substitute(self._periods(body), (f"(?i)^{_WHOLE_YEAR}$", r"\1-01"), (r"^(\d{4})(\d\d)$", r"\1-\2"))
        elif len(text) > 1 and matches(text[:1000], _FISCAL_YEAR).all():
            text = substitute(text, (r"\D.*", "-01"))  # 2009/10 is no month where 2010/11 follows it.
        elif len(text) > 4 and matches(text[:1000], r"[12]\d{3}([-/.: ]|[.:]0)[1-4]").all():
            text = substitute(text, (r"\D", "Q"))  # 1990:4 is no month where 1991:1 follows it.
        elif matches(text, r"(0?[1-9]|1[0-2])\.(19|20)\d\d|[12]\d{3}\.(0[1-9]|1[0-2]?)").all():
            text = substitute(text, (r"\.1$", ".10"), (r"\.", "-"))  # A spreadsheet drops October's zero.
        elif matches(text, r"(1[89]|20)\d\d(\d\d){1,2}").all() and np.mean(plain_numbers(text) % 100 > 31) < 0.1:
            text = substitute(text, (r"^(\d{4})(\d\d)$", r"\1-\2"))  # So a date that does not exist is reported.
        elif matches(text, PLAIN_NUMBER).all():
            if (dates := dates_from_numbers(numbers := plain_numbers(text), name, body.epoch or EPOCH)) is None:
                return as_labels(pd.Index(numbers, name=name or "step"))
            return dates.tz_localize(None) if hints.time_zone is None or dates.is_normalized else dates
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
        return (_to_seconds(labels, _DRIFT) if body.epoch else labels).rename("date")


def usual_period(months: Ints) -> int:
    """The shortest period that is no stray: it has a dozen rows, or as many as any other. 0 if no row has one."""
    counts = np.bincount(months[months > 0], minlength=1)
    return int((counts >= min(12, counts.max())).argmax())


def _to_seconds(times: pd.DatetimeIndex, within: pd.Timedelta) -> pd.DatetimeIndex:
    """Times rounded to the second, if that moves none far and makes no two the same."""
    rounded = times if times.tz else times.round("s")
    is_harmless = abs(rounded - times).max() <= within and rounded.nunique() == times.nunique()
    return rounded if is_harmless and rounded.max().year <= 9999 else times


def plain_numbers(text: Text) -> Floats:
    return as_floats(substitute(text, (",", ".")))


def dates_from_numbers(numbers: Floats, name: str, epoch: str = EPOCH) -> pd.DatetimeIndex | None:
    """The dates that the numbers stand for: digits, serial days, or Unix time in UTC, whose unit their size shows."""
    size = np.abs(numbers).max()
    dates = dates_from_digits(numbers.astype(np.int64)) if size < 2**53 and not (numbers % 1).any() else None
    if dates is not None and (size > 9999 or not re.fullmatch("(?i)t|step|index|id|row|time(?!.?period).*", name)):
        return dates
    if _SERIAL_DAYS[0] <= numbers.min() and size <= _SERIAL_DAYS[1]:
        # A count of rows or seconds looks like a spreadsheet's count of days, so the heading or the dates must say so.
        dates = pd.DatetimeIndex(np.datetime64(epoch, "us") + np.round(numbers * DAY, -3).astype("m8[us]"))
        is_named = re.search(_SERIAL_NAME if dates.is_normalized else f"{_SERIAL_NAME}|time(stamp)?$", name)
        is_months = len(dates) > 2 and (dates.is_month_start.all() or dates.is_month_end.all())
        return _to_seconds(dates, pd.Timedelta(seconds=1)) if is_named or is_months else None
    if not 1e8 <= size < 1e19:
        return None
    microseconds = numbers * (SECOND / 1000 ** int((np.log10(size) - 8) // 3))
    return pd.DatetimeIndex(microseconds.round().astype("M8[us]"), tz="UTC")
