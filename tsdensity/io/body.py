"""Find the rows of data among titles, metadata, repeated headings and footers."""

import re
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from tsdensity._util.arrays import Bools, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.text import as_text, matches
from tsdensity.io.grid import Grid
from tsdensity.io.numbers import is_missing, is_number, not_a_number

_SUMMARY = r"(grand )?(total|sum|summe|average|mean|count|min|max)s?:?"
_SPOILT_FIRST = r"[-+]?inf(inity)?|#[a-z/0]+[!?]|(\pL+ |[<>~] ?)?[-+]?\pN+[.,．]\pN+[*?]?"
_SPOILT_LAST = rf"{_SPOILT_FIRST}|\pL+\??"


@dataclass
class BodyFinder:
    """Sorts the rows of a grid. `time` is the column of dates, if there is one, and `is_data` marks rows that have one.

    Without dates, `is_data` marks the rows that have a number or a missing value where the numbers are.
    """

    grid: Grid
    is_data: Bools
    time: int | None
    notes: list[str] = field(default_factory=list)

    def _has_value(self, row: int) -> bool:
        return bool(is_number(as_text([cell for at, cell in enumerate(self.grid.row(row)) if at != self.time])).any())

    def _key(self, row: int) -> str:
        """The cell that should hold the date, or the row's first cell."""
        if self.time is None:
            return next(filter(None, self.grid.row(row)), "")
        return self.grid.columns[self.time][row].as_py() or ""

    def _stray(self, row: int) -> InputError:
        where, key = self.grid.place(row), self._key(row)
        if self.time is None:
            return not_a_number(f"{key!r:.60} ({where})")
        if re.fullmatch(r"\d{4}", key):
            return InputError(f"{key!r} ({where}) is a year among shorter periods. Keep the rows of one frequency.")
        cause = f"{key!r:.60} ({where}) is not a date" if key else f"There is no date on {where}"
        return InputError(f"{cause}. Correct it, or delete the row.")

    def _edge(self, direction: int) -> int:
        """The first or last row of data. A date with no value in the titles or the footer is not one."""
        rows = np.flatnonzero(self.is_data)[::-direction]
        is_value = np.arange(len(self.grid.columns)) != self.time
        has_value = self.grid.take(rows[:1000]).flags(is_number)[is_value].any(axis=0)
        row = int(rows[has_value.argmax()])
        while 0 <= row + direction < len(self.grid) and self.is_data[row + direction]:
            row += direction
        return row

    def _check_neighbour(self, row: int) -> None:
        """A misspelt first or last row must not pass for a title or a footer."""
        if not 0 <= row < len(self.grid):
            return
        key = self._key(row)
        if re.match(r"[-+]?\d", key) and (self._has_value(row) if self.time is not None else " " not in key):
            raise self._stray(row)

    def _is_new_table(self, between: range, first: int) -> bool:
        """Whether text within the data begins another table, and not just another page of this one."""
        above = {tuple(self.grid.row(row)) for row in range(max(0, first - 50), first)}
        others = [row for row in between if tuple(self.grid.row(row)) not in above and not self._is_aside(row)]
        if not others:
            return False
        has_heading = any(sum(map(bool, self.grid.row(row)[1:])) and not self._has_value(row) for row in between)
        if self.time is None or not has_heading or not first:
            raise self._stray(others[0])
        following = self._key(between.stop)
        earlier = self.grid.columns[self.time][first : between.start]
        is_restart = matches(earlier, re.escape(following)).any() or len(following) < len(self._key(first)) - 1
        if is_restart and len(between) > 1:
            return True
        if any(tuple(self.grid.row(row)) in above for row in between) and not any(map(self._has_value, others)):
            return False
        raise self._stray(others[0])

    def _is_aside(self, row: int) -> bool:
        cells = self.grid.row(row)
        return bool(is_missing(as_text(cells)).all()) or (
            cells[0].startswith("#") and " " in (self.grid.delimiter or "") + cells[0]
        )

    def _note_footer(self, last: int) -> None:
        rows = range(last + 1, min(last + 20, len(self.grid)))
        row = next((row for row in rows if self.time is None or self._has_value(row)), None)
        if row is not None:
            self.notes.append(f"Took {self.grid.place(row)} ({' '.join(self.grid.row(row))!r:.60}) for a footer.")

    def rows(self) -> Ints:
        """The rows of the first table."""
        first, last = self._edge(-1), self._edge(1)
        if self.time is not None:
            self._check_neighbour(first - 1)
        rows = np.flatnonzero(self.is_data[first : last + 1]) + first
        for at in np.flatnonzero(np.diff(rows) > 1):
            between = range(rows[at] + 1, rows[at + 1])
            if self._is_new_table(between, first):
                self.notes.append(f"Left out a second table, which begins on {self.grid.place(between.start)}.")
                return rows[: at + 1]
        self._check_neighbour(last + 1)
        self._note_footer(last)
        return rows


def _spoilt_ends(values: Grid, has_number: Bools, is_summary: Bools) -> list[int]:
    """The rows that touch the numbers and hold a spoilt one, which must not pass for a heading or a footer."""
    rows = np.flatnonzero(has_number)
    if not rows.size:
        return []
    ends = [(rows[0] - 1, rows[0], _SPOILT_FIRST), (rows[-1] + 1, rows[-1], _SPOILT_LAST)]
    return [
        int(row)
        for row, beside, pattern in ends
        if 0 < row < len(values) and abs(values.lines[row] - values.lines[beside]) == 1 and not is_summary[row]
        if matches(as_text(values.row(row)), pattern).any()
    ]


def rows_with_numbers(grid: Grid, marks: tuple[str, ...]) -> Bools:
    """In a table without dates, the rows with a number, or with only missing values, in its columns of numbers."""
    counts = grid.sample().flags(is_number).sum(axis=1)
    columns = [column for column, count in zip(grid.columns, counts, strict=True) if count > counts.max() / 4]
    if not columns:
        return np.zeros(len(grid), dtype=bool)
    values = replace(grid, columns=columns)
    numbers, gaps = values.flags(is_number), values.flags(partial(is_missing, marks=marks))
    has_number, is_empty = numbers.any(axis=0) & ~matches(grid.columns[0], _SUMMARY), gaps.all(axis=0)
    # A number in a title or in metadata has words beside it, and the heading below it.
    first_clean = int((has_number & (numbers | gaps).all(axis=0)).argmax())
    has_number[: max(np.flatnonzero(~(has_number | is_empty)[:first_clean]), default=0)] = False
    has_number[_spoilt_ends(values, has_number, matches(grid.columns[0], _SUMMARY))] = True
    is_within = np.logical_or.accumulate(has_number) & np.logical_or.accumulate(has_number[::-1])[::-1]
    is_marked = grid.flags(partial(is_missing, marks=marks)).all(axis=0)
    is_data = has_number | is_empty & (is_within | is_marked)
    # pandas heads an unnamed Series with a bare 0, above numbers that all have a decimal point.
    if grid.row(0) == ["0"] and len(grid) > 10 and matches(grid.columns[0][1:1000], r".*[.e].*|").all():
        is_data[0] = False
    return is_data
