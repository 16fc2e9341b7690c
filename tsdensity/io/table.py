"""A file as named columns and labelled rows, from which one series or many can be taken."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, as_text, matches
from tsdensity.io.grid import Grid
from tsdensity.io.hints import Hints
from tsdensity.io.marks import DASH, could_be_zero, is_missing, missing_codes, without_flags
from tsdensity.io.numbers import decimal_evidence, is_number, not_a_number, parse_numbers
from tsdensity.series.dates.spellings import MONTHS

_CLOSES = (
    r"adj(usted)? ?close( price)?|close adj(usted)?|adjusted",
    r"clos(e|ing)( ?(last|price))?|(px )?last( price)?",
)
_DATE_PARTS = "year|quarter|month|week|day|weekday|hour|unix( time(stamp)?)?|timestamp|decimal date"
_DAY_FIRST = r"(\d\d?\.|(1[3-9]|[23]\d)[-/])\d\d?[-/.]\d\d.*"
_PERIODS = (
    [f"{name}|m?0?{month}" for month, name in enumerate(MONTHS, 1)],
    [f"(q|qtr|quarter) ?{quarter}" for quarter in range(1, 5)],
)
_ROW_NUMBERS = "column 1|unnamed 0|index|id|row|rownames|no?|obs|x|"
_NOT_A_CLOSE = r"(.* )?(prev(ious)?|prior|time|date|change|volume)( .*)?"


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"{name!r:.60}" for name in names[:12]) + (f" and {len(names) - 12} more" if names[12:] else "")


@dataclass(frozen=True)
class Table:
    """The rows of data in a file, in the file's order. A column's cells become numbers only when it is asked for.

    Attributes:
        index: Each row's date or number. It may be unsorted, and repeats if the file holds several series.
        positions: The place in the file of every column that is not part of the index, by name.
        notes: What was left out or assumed, for the user to be told.
    """

    body: Grid
    index: pd.Index
    positions: dict[str, int]
    hints: Hints
    notes: list[str] = field(default_factory=list)

    def _cells(self, name: str) -> Text:
        return without_flags(self.body.columns[self.positions[name]])

    def find(self, wanted: str | int) -> str:
        """The column with this name, in any letter case, or with this number in the file counted from 1."""
        wanted = str(wanted).strip()
        for spelt in (str, str.lower, _words):
            found = [name for name in self.positions if spelt(name) == spelt(wanted)]
            if len(found) == 1:
                return found[0]
        found = [name for name, at in self.positions.items() if str(at + 1) == wanted]
        if not found:
            raise InputError(
                f"There is no column of values {wanted!r}. Choose one of: {_listed(list(self.positions))}."
            )
        return found[0]

    def _is_label(self, name: str) -> bool:
        """Whether a column is a part of the date, or counts the rows."""
        if isinstance(self.index, pd.DatetimeIndex) and re.fullmatch(_DATE_PARTS, _words(name)):
            return True
        top = self.body.columns[self.positions[name]][:100]
        if not re.fullmatch(_ROW_NUMBERS, _words(name)) or not matches(top, r"\d{1,15}").all():
            return False
        return np.mean(np.abs(np.diff(np.array(top.to_pylist(), dtype=int), prepend=-1)) == 1) > 0.6

    def numeric_columns(self) -> list[str]:
        """The columns that hold mostly numbers, other than a count of the rows or a part of the date."""
        sample = self.body.sample()
        present = (~sample.flags(lambda cells: is_missing(cells, self.hints.marks))).sum(axis=1)
        numbers = sample.flags(lambda cells: is_number(without_flags(cells))).sum(axis=1)
        numeric = [
            name
            for name, at in self.positions.items()
            if (numbers[at] >= 0.4 * present[at] if present[at] else is_number(self._cells(name)).any())
        ]
        return [name for name in numeric if not self._is_label(name)] or numeric

    def choose(self, wanted: str | int | None = None) -> str:
        """The column asked for, or the obvious one: the adjusted close, else the close, else the only numeric one."""
        if wanted is not None:
            return self.find(wanted)
        numeric = self.numeric_columns()
        candidates = self._by_convention(numeric) or numeric
        if len(candidates) > 1:
            is_split = self.body.delimiter == "," and list(self.positions) == ["column 1", "column 2"]
            raise InputError(
                f"The file has several columns of numbers: {_listed(candidates)}. Choose one with --column "
                "(column= in read_series)." + " If each line is one number, pass --decimal (decimal=)." * is_split
            )
        if not self.positions:
            raise InputError("The file has dates but no values beside them. Check the file.")
        if not candidates and len(self.positions) != 1:
            raise InputError(f"None of the columns ({_listed(list(self.positions))}) holds numbers. Check the file.")
        return (candidates or list(self.positions))[0]

    def _by_convention(self, numeric: list[str]) -> list[str]:
        """A close counts even if it is full of words: that must be reported, not passed over for the volume."""
        words = {
            name: _words(name)
            for name, at in self.positions.items()
            if not re.fullmatch(_NOT_A_CLOSE, _words(name))
            if name in numeric or matches(self.body.columns[at][:300], r".*\d.*").any()
        }
        # Within a longer name, only "close" is a sign of a price: "seasonally adjusted" and "last year" are not.
        sign = "close|adjusted" if any("open" in text.split() for text in words.values()) else "close"
        patterns = [pattern for close in _CLOSES for pattern in (close, rf"(?=.*({sign}))(.* )?({close})( .*)?")]
        patterns += ["obs value"] + ["price"] * ({"open", "high", "low"} <= set(words.values()))
        found = ([name for name, text in words.items() if re.fullmatch(pattern, text)] for pattern in patterns)
        return next(filter(None, found), [])

    def _decimal_hint(self, mark: str) -> str | None:
        """The decimal mark that the rest of the file shows, where a column leaves `mark` open.

        Other columns, which may hold notes, make it a thousands separator only if the delimiter agrees with them.
        """
        sample, usual = self.body.sample(), "," if self.body.delimiter == ";" else "."
        marks = {decimal_evidence(sample.columns[at]) for at in list(self.positions.values())[:20]} - {None}
        if len(marks) == 1:
            return marks.pop() if marks <= {mark, usual} else None
        is_european = self.body.delimiter not in (",", None) and matches(sample.columns[0], _DAY_FIRST).any()
        return "." if mark == usual == "." and not is_european else None

    def numbers(self, name: str) -> Floats:
        """A column's values, NaN where missing. Anything else in it is an error that gives its line."""
        cells, marks, at = self._cells(name), self.hints.marks, self.positions[name]

        def show(row: int) -> str:
            return f"{self.body.columns[at][row].as_py()!r:.60} ({self.body.place(row)}, {name!r:.60})"

        stored = self.body.numbers.get(at, pd.Series(dtype=float)).reindex(self.body.lines)
        is_absent = is_missing(cells, marks) | is_missing(self.body.columns[at], marks)
        values = np.where(is_absent, np.nan, stored.to_numpy(float, na_value=np.nan))
        rows = np.flatnonzero(np.isnan(values) & ~is_absent)
        values[rows] = parse_numbers(cells.take(rows), lambda i: show(rows[i]), self.hints.decimal, self._decimal_hint)
        if (is_infinite := ~is_absent & ~np.isfinite(values)).any():
            raise not_a_number("inf", show(int(is_infinite.argmax())))
        if (is_code := missing_codes(values)).any():
            self.notes.append(f"Took {show(int(is_code.argmax()))} and its like for missing: {is_code.sum():,} in all.")
        is_dash = matches(cells, DASH) & ~matches(cells, "|".join(map(re.escape, marks)))
        if is_dash.any() and could_be_zero(values):
            raise InputError(
                f"The dash in {show(int(is_dash.argmax()))} could be zero or a missing value. Write 0 for zero, or "
                f"pass --missing {cells[int(is_dash.argmax())]} (missing= in read_series)."
            )
        return np.where(is_code, np.nan, values)

    def series(self, name: str) -> pd.Series:
        """A column of numbers on the index."""
        return pd.Series(self.numbers(name), self.index, name=name, copy=False)

    def text(self, name: str) -> pd.Series:
        """A column as it is written, on the index: the tickers of a long table, for instance."""
        cells = self.body.columns[self.positions[name]]
        return pd.Series(cells.fill_null("").to_pandas().array, self.index, name=name)

    def values(self, wanted: str | int | None) -> pd.Series:
        """The column asked for, or the obvious series."""
        stacked = self._stacked() if wanted is None else None
        return self.series(self.choose(wanted)) if stacked is None else stacked

    def _stacked(self) -> pd.Series | None:
        """The one series of a table that has a row for each year and a column for each month or quarter."""
        if not isinstance(self.index, pd.DatetimeIndex) or not self.index.is_year_start.all():
            return None
        names = as_text(self.positions)
        for periods in _PERIODS:
            found = [names.filter(matches(names, rf"({period})\.?")).to_pylist() for period in periods]
            places = [self.positions[name] for same in found for name in same]
            if all(len(same) == 1 for same in found) and places == sorted(places):
                shifts = (pd.DateOffset(months=month) for month in range(0, 12, 12 // len(periods)))
                parts = [self.series(name).shift(freq=shift) for (name,), shift in zip(found, shifts, strict=True)]
                self.notes.append(f"Stacked the {len(parts)} columns from {found[0][0]!r} to {found[-1][0]!r}.")
                return pd.concat(parts).sort_index(kind="stable").rename("value")
        return None
