"""A file as named columns and labelled rows, from which one series or many can be taken."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, matches
from tsdensity.io.grid import Grid
from tsdensity.io.numbers import decimal_evidence, is_missing, is_number, missing_codes, parse_numbers

_CLOSES = (
    r"adj(usted)? ?close( price)?|close adj(usted)?|adjusted",
    r"clos(e|ing)( ?(last|price))?|(px )?last( price)?",
)
_DATE_PARTS = "year|quarter|month|week|day|weekday|hour|unix( time(stamp)?)?|timestamp|decimal date"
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
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)

    def _cells(self, name: str) -> Text:
        return self.body.columns[self.positions[name]]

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

    def _mostly_numbers(self) -> list[str]:
        sample = self.body.sample()
        present, numbers = (
            (~sample.flags(partial(is_missing, marks=self.missing))).sum(1),
            sample.flags(is_number).sum(1),
        )
        return [
            name
            for name, at in self.positions.items()
            if (numbers[at] >= 0.4 * present[at] if present[at] else is_number(self._cells(name)).any())
        ]

    def _is_row_number(self, name: str) -> bool:
        top = self._cells(name)[:100]
        is_unnamed = re.fullmatch(r"column 1|unnamed 0|index|id|row|rownames|no?|obs|x|", _words(name))
        if not is_unnamed or not matches(top, r"\d{1,15}").all():
            return False
        return np.mean(np.abs(np.diff(np.array(top.to_pylist(), dtype=int), prepend=-1)) == 1) > 0.6

    def _is_date_part(self, name: str) -> bool:
        return isinstance(self.index, pd.DatetimeIndex) and bool(re.fullmatch(_DATE_PARTS, _words(name)))

    def numeric_columns(self) -> list[str]:
        """The columns that hold mostly numbers, other than a count of the rows or a part of the date."""
        numeric = self._mostly_numbers()
        return [name for name in numeric if not self._is_row_number(name) and not self._is_date_part(name)] or numeric

    def choose(self, wanted: str | int | None = None) -> str:
        """The column asked for, or the obvious one: the adjusted close, else the close, else the only numeric one."""
        if wanted is not None:
            return self.find(wanted)
        numeric = self.numeric_columns()
        candidates = self._by_convention(numeric) or numeric
        if len(candidates) > 1:
            raise InputError(
                f"The file has several columns of numbers: {_listed(candidates)}. Choose one with --column "
                f"(column= in read_series).{self._one_number_remedy()}"
            )
        if not self.positions:
            raise InputError("The file has dates but no values beside them. Check the file.")
        if not candidates and len(self.positions) != 1:
            raise InputError(f"None of the columns ({_listed(list(self.positions))}) holds numbers. Check the file.")
        return (candidates or list(self.positions))[0]

    def _one_number_remedy(self) -> str:
        if self.body.delimiter != "," or list(self.positions) != ["column 1", "column 2"]:
            return ""
        return " If each line is one number with a comma in it, give its decimal mark with --decimal (decimal=)."

    def _by_convention(self, numeric: list[str]) -> list[str]:
        """A close counts even if it is full of words: that must be reported, not passed over for the volume."""
        words = {name: _words(name) for name in self.positions if not re.fullmatch(_NOT_A_CLOSE, _words(name))}
        worded = set(words) - set(numeric)
        words = {name: text for name, text in words.items() if name not in worded or self._has_digits(name)}
        is_market = {"open", "high", "low"} <= set(words.values())
        patterns = [*(pattern for close in _CLOSES for pattern in (close, rf"(.* )?({close})( .*)?")), "obs value"]
        for pattern in patterns + ["price"] * is_market:
            found = [
                name for name, text in words.items() if re.fullmatch(pattern, text) and self._is_price(text, pattern)
            ]
            if found:
                return found
        return []

    def _is_price(self, text: str, pattern: str) -> bool:
        """Within a longer name, only "close" is a sign of a price: "seasonally adjusted" and "last year" are not."""
        has_open = any("open" in _words(name).split() for name in self.positions)
        return not pattern.startswith("(.* )") or "close" in text or (has_open and "adjusted" in text)

    def _has_digits(self, name: str) -> bool:
        return bool(matches(self._cells(name)[:300], r".*\d.*").any())

    def _decimal_hint(self, mark: str) -> str | None:
        """What the other columns show; else a point is decimal, except where semicolons suggest a European file."""
        sample = self.body.sample()
        marks = {decimal_evidence(sample.columns[at]) for at in list(self.positions.values())[:20]} - {None}
        if len(marks) == 1:
            return marks.pop()
        is_european = self.body.delimiter == ";" or (
            self.body.delimiter not in (",", None) and matches(sample.columns[0], r"\d\d?\.\d\d?\.\d\d.*").any()
        )
        return "." if mark == "." and not is_european else None

    def numbers(self, name: str) -> Floats:
        """A column's values, NaN where missing. Anything else in it is an error that gives its line."""
        cells = self._cells(name)

        def show(row: int) -> str:
            return f"{cells[row].as_py()!r:.60} ({self.body.place(row)}, {name!r:.60})"

        values = parse_numbers(cells, show, self.decimal, self._decimal_hint, self.missing)
        is_code = missing_codes(values)
        if is_code.any():
            self.notes.append(f"Took {show(int(is_code.argmax()))} and its like for missing: {is_code.sum():,} in all.")
        return np.where(is_code, np.nan, values)

    def series(self, name: str) -> pd.Series:
        """A column of numbers on the index."""
        return pd.Series(self.numbers(name), self.index, name=name, copy=False)

    def text(self, name: str) -> pd.Series:
        """A column as it is written, on the index: the tickers of a long table, for instance."""
        return pd.Series(self._cells(name).fill_null("").to_pandas().array, self.index, name=name)
