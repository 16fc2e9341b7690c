"""Find the rows of data among titles, metadata, repeated headings and footers."""

import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

import numpy as np

from tsdensity._util.arrays import Bools, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.text import as_text, matches, substitute
from tsdensity.io.cells import is_missing, is_number, not_a_number
from tsdensity.io.grid import Grid
from tsdensity.io.times import is_time_name
from tsdensity.series.dates.days import MONTHS

_SUMMARY = (
    r"(grand )?((sub)?tota+le?|sum|summe|suma|(ins)?gesamt|average|avg|mean|median|mittelwert|durchschnitt|moyenne"
    r"|promedio|count|rows|records|change|min(imum)?|max(imum)?|std?(dev)?|ytd|year to date)s?:?"
)
_ERROR = "#[a-z/0]+[!?]|#n/a|=.*"
_SPOILT_FIRST = rf"[-+]?inf(inity)?|{_ERROR}|(\pL+ |[<>~] ?)?[-+]?\pN+[.,．]\pN+\??"
_SPOILT_LAST = rf"{_SPOILT_FIRST}|\pL+\??|[-+]?\d\S*( \(.*\))?"
_MONTH = "|".join(MONTHS)
_MISSPELT_DATE = rf"[-+]?\d|[^\W\d]{{1,5}}\W+\d\d|[QHW]\d\W|(?i:({_MONTH})\W*(\d|$)|({_ERROR}|latest|today)$)"
_NEAR = 30
"""How many rows at an end of the data show what its numbers look like."""


@dataclass
class BodyFinder:
    """Sorts the rows of a grid. `time` is the column of dates, if there is one, and `is_data` marks rows that have one.

    Without dates, `is_data` marks the rows that have a number or a missing value where the numbers are.
    """

    grid: Grid
    is_data: Bools
    time: int | None
    date_format: str | None

    def _has_value(self, rows: Ints) -> Bools:
        return self.grid.take(rows).flags(is_number)[np.arange(len(self.grid.columns)) != self.time].any(axis=0)

    def _key(self, row: int) -> str:
        """The cell that should hold the date, or the row's first cell."""
        cells = self.grid.row(row)
        return next(filter(None, cells), "") if self.time is None else "".join(cells[self.time : self.time + 1])

    def _stray(self, row: int) -> InputError:
        where, key = self.grid.place(row), self._key(row)
        if self.time is None:
            return not_a_number(key, f"{key!r:.60} ({where})")
        if re.fullmatch(r"\d{4}", key):
            return InputError(f"{key!r} ({where}) is a year among days. Keep the rows of one frequency.")
        form = f" of the form {self.date_format}" if self.date_format else ""
        cause = f"{key!r:.60} ({where}) is not a date{form}" if key else f"There is no date on {where}"
        return InputError(f"{cause}. Correct it, or delete the row.")

    def _is_aside(self, row: int) -> bool:
        """A row that is empty, a comment or a total."""
        cells = as_text(self.grid.row(row))
        is_comment = cells[0].as_py().startswith("#") and " " in (self.grid.delimiter or "") + cells[0].as_py()
        is_total = matches(cells[: (self.time or 0) + 1], rf"(.* )?({_SUMMARY}|(high|low)(est)?)([\W\d].*)?").any()
        return is_comment or bool(is_total or is_missing(cells).all())

    def _is_heading(self, row: int) -> bool:
        """Words above the dates and the values, even in a comment."""
        return is_time_name(self._key(row)) and any(self.grid.row(row)[1:]) and not self._shape(row)

    def _edge(self, direction: int) -> int:
        """The first or last row of data. A date with no value in the titles or the footer is not one."""
        rows = np.flatnonzero(self.is_data)[::-direction]
        row = int(rows[self._has_value(rows[:1000]).argmax()])
        while 0 <= row + direction < len(self.grid) and self.is_data[row + direction]:
            row += direction
        return row

    def _shape(self, row: int) -> list[str]:
        """The numbers in a row, as a 0 for each whole digit and a point for a fraction. A total has more digits."""
        cells = as_text([cell for at, cell in enumerate(self.grid.row(row)) if at != self.time])
        return substitute(cells.filter(is_number(cells)), (r"^\D*(\d*[.,]?).*", r"\1"), (r"\d", "0")).to_pylist()

    def _beyond(self, rows: Ints, direction: int) -> list[int]:
        """The rows with numbers next to an end of the data. None whose date is misspelt or absent may be among them."""
        near = rows[::-direction][:_NEAR]
        beyond = range(near[0] + direction, len(self.grid) if direction > 0 else -1, direction)
        found = [] if self.time is None else list(takewhile(self._shape, beyond[:_NEAR]))
        for row in found:
            key, shape = self._key(row), self._shape(row)
            # Above the data, a word and a number are metadata. So are several words and a whole number below it.
            label = "" if direction < 0 else r"\w*" if "".join(shape).isdigit() else "[^:]*"
            is_like_data = row == beyond[0] > 0 and re.fullmatch(label, key) and shape in map(self._shape, near)
            if (is_like_data or re.match(_MISSPELT_DATE, key)) and not self._is_aside(row):
                raise self._stray(row)
        return found

    def _is_new_table(self, between: range, first: int) -> bool:
        """Whether text within the data begins another table, and not just another page of this one."""
        above = {str(self.grid.row(row)).lower() for row in range(max(0, first - 50), first)}
        repeats = [row for row in between if str(self.grid.row(row)).lower() in above]
        others = [row for row in between if row not in repeats and (self._is_heading(row) or not self._is_aside(row))]
        if self.time is not None and not others:
            return False  # Dates that start again under the same heading are those of a long table's next series.
        has_heading = any(any(self.grid.row(row)[1:]) and not self._shape(row) for row in others + repeats)
        is_set_apart = self.grid.lines[between.stop] - self.grid.lines[between.start - 1] > 2
        if first and has_heading and is_set_apart:
            following, earlier = self._key(between.stop), self.grid.columns[self.time or 0][first : between.start]
            starts_again = matches(earlier[: None if self.time is not None else 1], re.escape(following)).any()
            is_shorter = self.time is not None and len(following) < len(self._key(first)) - 1
            is_renamed = between[-1] in others and not self._shape(between[-1]) and any(self.grid.row(between[-1])[1:])
            if starts_again or is_shorter or is_renamed:
                return True
        if not others or (repeats and self.time is not None and not any(map(self._shape, others))):
            return False
        raise self._stray(others[0])

    def rows(self) -> tuple[Ints, list[str]]:
        """The rows of the first table, and notes that count the rows of numbers and the empty lines left out."""
        first, last = self._edge(-1), self._edge(1)
        rows, kind = np.flatnonzero(self.is_data[first : last + 1]) + first, "totals, titles or footers"
        top = min([first, *filter(None, self._beyond(rows, -1))])
        for at in np.flatnonzero(np.diff(rows) > 1):
            if self._is_new_table(range(rows[at] + 1, rows[at + 1]), first):
                rows, kind = rows[: at + 1], f"a second table, which begins on {self.grid.place(rows[at] + 1)}"
                break
        else:
            self._beyond(rows, 1)
        others = np.setdiff1d(np.arange(top, len(self.grid)), rows, assume_unique=True)
        notes = []
        if len(others := others if self.time is None else others[self._has_value(others)]):
            notes.append(f"Left out {len(others):,} row(s), from {self.grid.show(others[0])} on, as {kind}.")
        if self.time is None and (empty := np.ptp(self.grid.lines[rows]) - np.ptp(rows)):
            notes.append(f"Skipped the empty lines among the values: {empty:,}. Write NA on a line to mark a gap.")
        return rows, notes


def rows_with_numbers(grid: Grid, marks: tuple[str, ...]) -> Bools:
    """In a table without dates, the rows with a number, or with only missing values, in its columns of numbers."""
    counts = grid.sample().flags(is_number).sum(axis=1)
    if not counts.any():
        return np.zeros(len(grid), dtype=bool)
    values = replace(grid, columns=[grid.columns[at] for at in np.flatnonzero(counts > counts.max() / 4)])
    numbers, gaps = values.flags(is_number), values.flags(partial(is_missing, marks=marks))
    is_summary = matches(grid.columns[0], _SUMMARY)
    has_number, is_empty = numbers.any(axis=0) & ~is_summary, gaps.all(axis=0)
    # A number in a title or in metadata has words beside it, and the heading below it.
    first_clean = int((has_number & (numbers | gaps).all(axis=0)).argmax())
    has_number[: max(np.flatnonzero(~(has_number | is_empty)[:first_clean]), default=0)] = False
    # A spoilt number that touches the others must not pass for a heading or a footer.
    first, last = int(has_number.argmax()), len(grid) - 1 - int(has_number[::-1].argmax())
    for row, beside, spoilt in ((first - 1, first, _SPOILT_FIRST), (last + 1, last, _SPOILT_LAST)):
        if 0 < row < len(grid) and abs(grid.lines[row] - grid.lines[beside]) == 1 and not is_summary[row]:
            has_number[row] = matches(as_text(values.row(row)), spoilt).any()
    is_within = np.logical_or.accumulate(has_number) & np.logical_or.accumulate(has_number[::-1])[::-1]
    is_data = has_number | is_empty & (is_within | grid.flags(partial(is_missing, marks=marks)).all(axis=0))
    # pandas heads an unnamed Series with a bare 0, above numbers that all have a decimal point.
    if grid.row(0) == ["0"] and len(grid) > 10 and matches(grid.columns[0][1:1000], r".*[.e].*|").all():
        is_data[0] = False
    return is_data
