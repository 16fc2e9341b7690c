"""Turn the columns that say when into labels."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.text import Text, as_floats, joined, matches, substitute
from tsdensity.io.grid import Grid
from tsdensity.series.dates import dates_from_digits, looks_like_date, parse_dates
from tsdensity.series.dates.digits import dates_from_epochs, dates_from_serials
from tsdensity.series.labels import as_labels

PLAIN_NUMBER = r"-?\d+([.,]\d+)?(e\+?\d+)?"
_PERIOD_LETTERS = {"month": "", "week": "W", "quarter": "Q", "period": ""}


@dataclass(frozen=True)
class TimeColumns:
    """The columns that label the rows: one of dates or numbers, with perhaps the rest of the date in others."""

    main: int
    is_numeric: bool
    parts: dict[str, int]

    @property
    def all(self) -> set[int]:
        return {self.main, *self.parts.values()}

    def is_label(self, grid: Grid, date_format: str | None) -> Bools:
        """Which rows have a time."""
        column = grid.columns[self.main]
        if date_format is not None:
            return matches(column, re.sub("%.|[^%]", lambda part: _format_pattern(part[0]), date_format))
        return matches(column, PLAIN_NUMBER) if self.is_numeric else looks_like_date(column)

    def labels(self, body: Grid, name: str, dayfirst: bool | None, date_format: str | None) -> pd.Index:
        """The label of each row."""
        text = body.columns[self.main]
        parts = {field: body.columns[at] for field, at in self.parts.items()}
        if parts or date_format is not None:
            return parse_dates(_whole_dates(text, parts), body.place, dayfirst, date_format)
        if _is_fiscal_years(text):
            return _numeric_labels(body, substitute(text, (r"\D.*", "")), "year")
        if _is_numbered_quarters(text):
            return parse_dates(substitute(text, (r"\D", "Q")), body.place)
        return _numeric_labels(body, text, name) if self.is_numeric else parse_dates(text, body.place, dayfirst)


def _format_pattern(part: str) -> str:
    if not part.startswith("%"):
        return re.escape(part)
    return r" ?\d+" if part[1] in "YymdHIMSfjUWVGuw" else ".+"


def _is_fiscal_years(text: Text) -> bool:
    """2009/10 is no month where 2010/11 follows it."""
    if len(text) < 2 or not matches(text[:1000], r"\d{4}[-/]\d\d").all():
        return False
    return all((int(cell[:4]) + 1) % 100 == int(cell[5:]) for cell in text[:1000].to_pylist())


def _is_numbered_quarters(text: Text) -> bool:
    """1990:4 is no month where 1991:1 follows it."""
    return len(text) > 4 and bool(matches(text[:1000], r"[12]\d{3}([-/.: ]|[.:]0)[1-4]").all())


def _whole_dates(text: Text, parts: dict[str, Text]) -> Text:
    parts = {field: substitute(cells, (r"^(\d+)\.0$", r"\1")) for field, cells in parts.items()}
    field = next((field for field in _PERIOD_LETTERS if field in parts), None)
    if field is not None:
        period = substitute(parts[field], (r"^(\d+)$", rf"{_PERIOD_LETTERS[field]}\1"))
        text = joined("-", substitute(text, (r"\.0$", "")), period, *([parts["day"]] if "day" in parts else []))
    if "hour" in parts:
        clock = joined(":", parts["hour"], *([parts["minute"]] if "minute" in parts else []))
        parts["time"] = substitute(clock, (r"^(\d+)$", r"\1:00"), (r":(\d)$", r":0\1"))
    if "time" not in parts:
        return text
    clock = substitute(parts["time"], (r"^(\d\d?)(\d\d)(\d\d)$", r"\1:\2:\3"))
    return joined(" ", substitute(text, (" 00:00:00$", "")), clock)


def plain_numbers(text: Text) -> Floats:
    return as_floats(substitute(text, (",", ".")))


def dates_from_numbers(numbers: Floats, name: str) -> pd.DatetimeIndex | None:
    """The dates that the numbers stand for. Numbers that count from one to the next may be row numbers."""
    is_whole = (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53
    dates = dates_from_digits(numbers.astype(np.int64)) if is_whole else None
    if dates is not None and (
        numbers[0] > 9999 or not re.fullmatch("(?i)t|step|index|id|row|time(?!.?period).*", name)
    ):
        return dates
    is_counter = len(numbers) > 1 and np.median(np.abs(np.diff(numbers))) == 1
    if re.search("(?i)dat|time(stamp)?$", name) and (dates := dates_from_serials(numbers)) is not None:
        return dates if "dat" in name.lower() or (not is_counter and np.ptp(numbers % 1) > 0) else None
    return dates_from_epochs(numbers)


def _numeric_labels(body: Grid, text: Text, name: str) -> pd.Index:
    if matches(text, r"(0?[1-9]|1[0-2])\.(19|20)\d\d|[12]\d{3}\.(0[1-9]|1[0-2]?)").all():
        # Months with a dot, where 1990.1 is October because a spreadsheet dropped the zero.
        return parse_dates(substitute(text, (r"\.1$", ".10"), (r"\.", "-")), body.place)
    numbers = plain_numbers(text)
    if matches(text, r"(1[89]|20)\d\d(\d\d){1,2}").all() and np.mean(numbers % 100 > 31) < 0.1:
        # Spelt out, a date that does not exist is reported with its line.
        return parse_dates(substitute(text, (r"^(\d{4})(\d\d)$", r"\1-\2")), body.place)
    dates = dates_from_numbers(numbers, name)
    return as_labels(pd.Index(numbers, name=name or "step")) if dates is None else dates
