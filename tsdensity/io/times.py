"""Find the column, or the columns, that say when."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tsdensity.core.arrays import Bools, Floats
from tsdensity.core.calendars.spacing import commonest
from tsdensity.core.dates import dates_from_digits, looks_like_date, parse_dates
from tsdensity.core.dates.digits import dates_from_epochs, dates_from_serials
from tsdensity.core.dates.fields import is_sorted
from tsdensity.core.dates.parsing import TIME_OF_DAY
from tsdensity.core.errors import InputError
from tsdensity.core.labels import as_labels
from tsdensity.core.text import Text, as_floats, joined, matches, substitute
from tsdensity.io.grid import Grid, is_filled
from tsdensity.io.numbers import is_missing, is_number

TIME_NAME = re.compile(
    r"(?i)(.*[ _.])?(date|datetime|timestamp|datum|fecha)s?([ _(].*)?|(open|start|unix|epoch)[ _]?time.*"
    r"|(time[ _]?period|time|epoch|unix|period|year|month|quarter|week|day|zeit|jahr|ann[eé]e|año)( ?[(\[].*)?"
    r"|t|ds|ts|dt|yr|step|yyyy.*|year[ _]?(month|mon)"
)
_FIELDS = {"year": "year|yr|yyyy|yy", "quarter": "quarter|qtr|q", "month": "month|mon?|mm", "day": "day|dy|dd"}
_CLOCK_FIELDS = {"hour": "hour|hr|hh|hour[ _]?ending", "minute": "minute|min"}
_PLAIN_NUMBER = r"-?\d+([.,]\d+)?(e\+?\d+)?"
_TOP = 200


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
        return matches(column, _PLAIN_NUMBER) if self.is_numeric else looks_like_date(column)

    def labels(self, body: Grid, name: str, dayfirst: bool | None, date_format: str | None) -> pd.Index:
        """The label of each row."""
        text = body.columns[self.main]
        parts = {field: body.columns[at] for field, at in self.parts.items()}
        if self.is_numeric and not parts and date_format is None:
            return _numeric_labels(body, text, name)
        return parse_dates(_whole_dates(text, parts), body.place, dayfirst, date_format)


def _format_pattern(part: str) -> str:
    if not part.startswith("%"):
        return re.escape(part)
    return r" ?\d+" if part[1] in "YymdHIMSfjUWVGuw" else ".+"


def _whole_dates(text: Text, parts: dict[str, Text]) -> Text:
    parts = {field: substitute(cells, (r"^(\d+)\.0$", r"\1")) for field, cells in parts.items()}
    if "quarter" in parts or "month" in parts:
        text = substitute(text, (r"\.0$", ""))
        period = parts["month"] if "month" in parts else substitute(parts["quarter"], (r"^(\d)$", r"Q\1"))
        text = joined("-", text, period, *([parts["day"]] if "day" in parts else []))
    if "hour" in parts:
        clock = joined(":", parts["hour"], *([parts["minute"]] if "minute" in parts else []))
        parts["time"] = substitute(clock, (r"^(\d+)$", r"\1:00"), (r":(\d)$", r":0\1"))
    return joined(" ", substitute(text, (" 00:00:00$", "")), parts["time"]) if "time" in parts else text


def _numbers(text: Text) -> Floats:
    return as_floats(substitute(text, (",", ".")))


def _as_dates(numbers: Floats, name: str) -> pd.DatetimeIndex | None:
    """The dates that the numbers stand for. Numbers that count from one to the next may be row numbers."""
    is_whole = (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53
    dates = dates_from_digits(numbers.astype(np.int64)) if is_whole else None
    if dates is not None and (numbers[0] > 9999 or not re.fullmatch("(?i)t|step|index|id|row|time.*", name)):
        return dates
    is_counter = len(numbers) > 1 and np.median(np.abs(np.diff(numbers))) == 1
    if re.search("(?i)dat|time$", name) and (dates := dates_from_serials(numbers)) is not None:
        return dates if "dat" in name.lower() or (not is_counter and np.ptp(numbers % 1) > 0) else None
    return dates_from_epochs(numbers)


def _numeric_labels(body: Grid, text: Text, name: str) -> pd.Index:
    if matches(text, r"(0?[1-9]|1[0-2])\.(19|20)\d\d|[12]\d{3}\.(0[1-9]|1[0-2]?)").all():
        # Months with a dot, where 1990.1 is October because a spreadsheet dropped the zero.
        return parse_dates(substitute(text, (r"\.1$", ".10"), (r"\.", "-")), body.place)
    numbers = _numbers(text)
    if matches(text, r"(1[89]|20)\d\d(\d\d){1,2}").all() and np.mean(numbers % 100 > 31) < 0.1:
        # Spelt out, a date that does not exist is reported with its line.
        return parse_dates(substitute(text, (r"^(\d{4})(\d\d)$", r"\1-\2")), body.place)
    dates = _as_dates(numbers, name)
    return as_labels(pd.Index(numbers, name=name or "step")) if dates is None else dates


def _headings(column: Text) -> list[str]:
    """The text above the first number or date in a column."""
    top = column[:_TOP]
    is_data = is_number(top) | looks_like_date(top)
    return [cell for cell in top[: int(is_data.argmax()) if is_data.any() else _TOP].to_pylist() if cell]


def _headed(headings: list[list[str]], fields: dict[str, str]) -> dict[str, int]:
    found = {
        field: at
        for field, pattern in fields.items()
        for at, cells in reversed(list(enumerate(headings)))
        if any(re.fullmatch(pattern, cell, re.IGNORECASE) for cell in cells)
    }
    # "Min" beside "Max" is no minute, and a day needs its month.
    needs = {"minute": "hour", "day": "month"}
    return {field: at for field, at in found.items() if needs.get(field, field) in found}


def _with_clock(grid: Grid, sample: Grid, main: int, headings: list[list[str]], is_numeric: bool) -> TimeColumns:
    """A date, and the time of day if that has columns of its own."""
    has_clock = matches(sample.columns[main], r".*\d:\d\d.*") & ~matches(sample.columns[main], ".* 00:00:00")
    clocks = [at for at, column in enumerate(sample.columns) if matches(column, TIME_OF_DAY).mean() > 0.5]
    days = grid.columns[main][:_TOP]
    if has_clock.mean() > 0.5 or len(days.unique()) > 0.9 * len(days):
        return TimeColumns(main, is_numeric, {})
    return TimeColumns(main, is_numeric, {"time": clocks[0]} if clocks else _headed(headings, _CLOCK_FIELDS))


def _is_numeric_time(column: Text, is_named: bool) -> bool:
    """A heading that speaks of time needs numbers that could be times. Without one they must also be evenly spaced."""
    top = column[:_TOP]
    cells = top.filter(matches(top, _PLAIN_NUMBER))
    cells = cells.filter(_has_length_of_first(cells))
    if len(cells) < (1 if is_named else 3):
        return False
    numbers = _numbers(cells)
    is_dated = _as_dates(numbers, "date" if is_named else "") is not None
    if is_named:
        return is_dated or is_sorted(numbers) or matches(cells, r"\d\d?\.\d{4}|\d{6}|\d{8}").all()
    if (numbers % 1).any() or np.abs(numbers).max() > 1e19:
        return False
    step, share = commonest(np.diff(np.unique(numbers), append=np.inf).clip(max=1e18))
    if is_dated and numbers[0] > 9999:
        return share >= 0.4 and len(np.unique(numbers)) > 2
    return is_sorted(numbers) and (np.diff(numbers) != 0).all() and share > 0.6 and step <= (10 if is_dated else 1)


def _has_length_of_first(cells: Text) -> Bools:
    """Leaves out the years of a second table that follows one of months."""
    is_months = len(cells) > 0 and matches(cells[:1], r"\d{6}|\d{8}")[0]
    return ~matches(cells, r"\d{4}") if is_months else np.ones(len(cells), dtype=bool)


def _share(flags: Bools, column: Text) -> float:
    return flags.sum() / max(1, (~is_missing(column)).sum())


def _refuse_unread_dates(sample: Grid, headings: list[list[str]], date_format: str | None) -> int | None:
    """Taking the rows in order would run a file backwards if it is newest first, so unread dates are an error."""
    for at, column in enumerate(sample.columns):
        words = column.filter(is_filled(column) & ~is_number(column) & ~is_missing(column))
        is_named = any(TIME_NAME.fullmatch(cell) for cell in headings[at][:20])
        if len(words) > len(sample) / 2 and (is_named or matches(words, r".*\d\D+\d.*|.*\d{4}.*").mean() > 0.5):
            if date_format is not None:
                return at
            raise InputError(
                f"Column {at + 1} seems to hold dates, but {words[len(words) // 2].as_py()!r:.60} cannot be read as "
                "one. Pass --date-format, or --delimiter if that is several cells, or --date-column none to take the "
                "rows as oldest first (date_format=, delimiter= or date_column= in read_series)."
            )
    return None


def _chosen(sample: Grid, headings: list[list[str]], wanted: str) -> int:
    named = [at for at, cells in enumerate(headings) if wanted.lower() in map(str.lower, cells)]
    if not named and not (wanted.isdecimal() and 1 <= int(wanted) <= len(headings)):
        raise InputError(f"There is no date column {wanted!r}. Give its heading, its number from 1, or 'none'.")
    return named[0] if named else int(wanted) - 1


def find_times(grid: Grid, wanted: str | None, date_format: str | None) -> TimeColumns | None:
    """The columns that label the rows, or None if the rows have only their order."""
    used = [at for at, column in enumerate(grid.columns) if is_filled(column).any()]
    if (wanted or "").lower() == "none" or len(used) < 2:
        return None
    sample, headings = grid.sample(), [_headings(column) for column in grid.columns]
    if wanted is not None:
        at = _chosen(sample, headings, wanted)
        is_numeric = _share(matches(sample.columns[at], _PLAIN_NUMBER), sample.columns[at]) > 0.5
        return _with_clock(grid, sample, at, headings, is_numeric)
    rows = max(1, *(is_number(column).sum() for column in sample.columns))
    dates = [column.filter(looks_like_date(column)) for column in sample.columns]
    dated = [at for at in used if len(dates[at]) > rows / 2]
    if dated:
        most = max(len(dates[at].unique()) for at in dated)
        main = next(at for at in dated if len(dates[at].unique()) > 0.8 * most)
        return _with_clock(grid, sample, main, headings, False)
    fields = _headed(headings, _FIELDS)
    if "year" in fields and len(fields) > 1:
        return TimeColumns(
            fields.pop("year"), True, fields | (_headed(headings, _CLOCK_FIELDS) if "day" in fields else {})
        )
    named = [at for at in used if any(TIME_NAME.fullmatch(cell) for cell in headings[at])]
    main = next((at for at in named if _is_numeric_time(grid.columns[at], True)), None)
    if main is None and (unread := _refuse_unread_dates(sample, headings, date_format)) is not None:
        return _with_clock(grid, sample, unread, headings, False)
    if main is None and sum(is_number(column).sum() > rows / 4 for column in sample.columns) > 1:
        main = used[0] if _is_numeric_time(grid.columns[used[0]], False) else None
    return None if main is None else _with_clock(grid, sample, main, headings, True)
