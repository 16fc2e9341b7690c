"""Find the column, or the columns, that say when."""

import re

import numpy as np

from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, is_filled, matches
from tsdensity.io.cells import is_missing, is_number
from tsdensity.io.grid import Grid
from tsdensity.io.time_columns import PLAIN_NUMBER, TimeColumns, dates_from_numbers, plain_numbers
from tsdensity.series.calendars.spacing import commonest
from tsdensity.series.dates.days import MONTHS, is_sorted
from tsdensity.series.dates.parsing import TIME_OF_DAY, looks_like_date

_TIME_NAME = re.compile(
    r"(?i)(.*[ _.])?(date|datetime|timestamp|datum|fecha)s?([ _(].*)?|(open|start|unix|epoch)[ _]?time.*"
    r"|(time[ _]?period|time|epoch|unix|period|year|month|quarter|week|day|zeit|jahr|ann[eé]e|año)( ?[(\[].*)?"
    r"|nth (day|week|month)|t|ds|ts|dt|yr|step|yyyy.*|year[ _]?(month|mon)"
)
_FIELDS = {"year": "year|yr|yyyy|yy", "quarter": "quarter|qtr|q", "month": "month|mon?|mm", "period": "period"}
_FIELDS |= {"week": "week|wk", "day": "day|dy|dd"}
_CLOCK_FIELDS = {"hour": "hour|hr|hh|hour[ _]?ending", "minute": "minute|min"}
_COMPACT_DAY = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
NAMED_PERIOD = rf"({'|'.join(MONTHS)})\.?|q[1-4]|m(0[1-9]|1[0-2])"
_MARKUP = "#<> "
_TOP = 200


def is_time_name(heading: str) -> bool:
    """Whether a heading speaks of time."""
    return bool(_TIME_NAME.fullmatch(heading.strip(_MARKUP)))


def _is_numeric_time(column: Text, is_named: bool) -> bool:
    """A heading that speaks of time needs numbers that could be times. Without one they must also be evenly spaced."""
    cells = column[:_TOP].filter(matches(column[:_TOP], PLAIN_NUMBER))
    if matches(cells[:1], r"\d{6}|\d{8}").any():
        cells = cells.filter(~matches(cells, r"\d{4}"))  # The years of a second table may follow one of months.
    if len(cells) < (1 if is_named else 3):
        return False
    numbers = plain_numbers(cells)
    is_dated = dates_from_numbers(numbers, "date" if is_named else "") is not None
    if is_named:
        return is_dated or is_sorted(numbers) or bool(matches(cells, r"\d\d?\.\d{4}|\d{6}|\d{8}").all())
    if (numbers % 1).any() or np.abs(numbers).max() > 1e19:
        return False
    step, share = commonest(np.diff(np.unique(numbers), append=np.inf).clip(max=1e18))
    if is_dated and numbers[0] > 9999:
        # Chance seldom makes every number a day, and as numbers the ends of months are not evenly spaced.
        return (share >= 0.4 or bool(matches(cells, _COMPACT_DAY).all())) and len(np.unique(numbers)) > 2
    return is_sorted(numbers) and (np.diff(numbers) != 0).all() and share > 0.6 and step <= (10 if is_dated else 1)


class _Search:
    """The evidence in a grid's headings and in a sample of its rows."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.sample = grid, grid.sample()
        self.is_number = self.sample.flags(is_number)
        self.counts = self.is_number.sum(axis=1)
        self.rows = max(1, self.counts.max())
        # A column's headings are the text above its first number or date.
        top = grid.take(np.arange(min(len(grid), _TOP)))
        is_data = top.flags(is_number) | top.flags(looks_like_date)
        ends = np.where(is_data.any(axis=1), is_data.argmax(axis=1), _TOP)
        # Where spaces delimit, each word of a title is a cell, and only the nearest can be a heading.
        nearest = 2 if top.delimiter == " " else _TOP
        above = (column[:end].to_pylist() for column, end in zip(top.columns, ends, strict=True))
        self.headings = [[cell.strip(_MARKUP) for cell in cells if cell][-nearest:] for cells in above]

    def _mostly(self, pattern: str) -> list[int]:
        return np.flatnonzero(self.sample.flags(lambda cells: matches(cells, pattern)).mean(axis=1) > 0.5).tolist()

    def _headed(self, fields: dict[str, str]) -> dict[str, int]:
        headings = [(at, cell) for at, cells in enumerate(self.headings) for cell in cells][::-1]
        found = {field: at for field in fields for at, cell in headings if re.fullmatch(fields[field], cell, re.I)}
        # "Min" beside "Max" is no minute, and a day needs its month.
        needs = {"minute": "hour", "day": "month"}
        return {field: at for field, at in found.items() if needs.get(field, field) in found}

    def _with_clock(self, main: int) -> TimeColumns:
        """A date, and the time of day if that has columns of its own."""
        cells, days = self.sample.columns[main], self.grid.columns[main][:_TOP]
        has_clock = matches(cells, r".*\d:\d\d.*") & ~matches(cells, r".* 00:00:00(\.0+)?")
        if has_clock.mean() > 0.5 or len(days.unique()) > 0.9 * len(days):
            return TimeColumns(main, {})
        compact = [at for at in self._mostly(r"\d{5,6}") if "time" in map(str.lower, self.headings[at])]
        clocks = [at for at in self._mostly(TIME_OF_DAY) + compact if at != main]
        return TimeColumns(main, {"time": clocks[0]} if clocks else self._headed(_CLOCK_FIELDS))

    def chosen(self, wanted: str) -> TimeColumns:
        named = [at for at, cells in enumerate(self.headings) if wanted.strip(_MARKUP).lower() in map(str.lower, cells)]
        if not named and not (wanted.isdecimal() and 1 <= int(wanted) <= len(self.headings)):
            raise InputError(f"There is no date column {wanted!r}. Give its heading, its number from 1, or 'none'.")
        return self._with_clock(named[0] if named else int(wanted) - 1)

    def spelt(self) -> TimeColumns | None:
        """The first column of dates that vary as much as any. One that never varies may be the date of the download."""
        is_date = self.sample.flags(looks_like_date)
        dated = np.flatnonzero(is_date.sum(axis=1) > self.rows / 2).tolist()
        if not (distinct := {at: len(self.sample.columns[at].filter(is_date[at]).unique()) for at in dated}):
            return None
        most = max(distinct.values())
        times = self._with_clock(next(at for at in dated if distinct[at] > 0.8 * most))
        return times if most > 1 or times.parts else self.in_fields() or self.named() or times

    def _has_months(self, at: int) -> bool:
        """Whether a column counts round from 1 to 12."""
        top = self.grid.columns[at][:_TOP]
        return set(np.diff(plain_numbers(top.filter(matches(top, r"\d+"))))) in ({1, -11}, {-1, 11})

    def in_fields(self) -> TimeColumns | None:
        """A year, with the rest of the date in other columns."""
        fields = self._headed(_FIELDS)
        if fields.get("period") not in self._mostly(r"[mq]\d\d?"):
            fields.pop("period", None)
        numbered = [at for at in self._mostly(r"\d\d?") if not self.headings[at] and self._has_months(at)]
        named = [] if {"month", "quarter", "period"} & set(fields) else self._mostly(NAMED_PERIOD) + numbered
        years = [at for at in self._mostly(r"(1[6-9]|2[01])\d\d|") if self.counts[at] and {at - 1, at + 1} & set(named)]
        if years:  # Beside a year, the names of months or quarters need no heading.
            fields = {"year": years[0], "period": min(named, key=lambda at: abs(at - years[0]))} | fields
        if "year" not in fields or len(fields) < 2:
            return None
        return TimeColumns(fields.pop("year"), fields | (self._headed(_CLOCK_FIELDS) if "day" in fields else {}))

    def named(self) -> TimeColumns | None:
        """Numbers under a heading that speaks of time, or that are days written as YYYYMMDD."""
        named = [(at, True) for at, cells in enumerate(self.headings) if any(map(is_time_name, cells))]
        days = [(at, False) for at in self._mostly(_COMPACT_DAY)]
        found = (at for at, is_named in named + days if _is_numeric_time(self.grid.columns[at], is_named))
        return next((self._with_clock(at) for at in found), None)

    def unread(self, date_format: str | None) -> TimeColumns | None:
        """Taking the rows in order would run a file backwards if it is newest first, so unread dates are an error."""
        is_word = ~self.is_number & ~self.sample.flags(is_missing)
        for at in np.flatnonzero(is_word.mean(axis=1) > 0.5).tolist():
            words = self.sample.columns[at].filter(is_word[at])
            if any(map(is_time_name, self.headings[at][:20])) or matches(words, r".*\d\D+\d.*|.*\d{4}.*").mean() > 0.5:
                if date_format is not None:
                    return self._with_clock(at)
                raise InputError(
                    f"Column {at + 1} seems to hold dates, but {words[len(words) // 2].as_py()!r:.60} cannot be read "
                    "as one. Pass --date-format, or --delimiter if that is several cells, or --date-column none to "
                    "take the rows as oldest first (or date_format=, delimiter= or date_column=)."
                )
        return None

    def leading(self, first: int) -> TimeColumns | None:
        """Evenly spaced numbers in the first column, with other numbers beside them."""
        has_others = (self.counts > self.rows / 4).sum() > 1
        return self._with_clock(first) if has_others and _is_numeric_time(self.grid.columns[first], False) else None


def find_times(grid: Grid, wanted: str | int | None, date_format: str | None) -> TimeColumns | None:
    """The columns that label the rows, or None if the rows have only their order."""
    used = [at for at, column in enumerate(grid.columns) if is_filled(column).any()]
    if str(wanted or "").lower() == "none" or len(used) < 2:
        return None
    search = _Search(grid)
    if wanted is not None:
        return search.chosen(str(wanted))
    return (
        search.spelt() or search.in_fields() or search.named() or search.unread(date_format) or search.leading(used[0])
    )
