"""A file as named columns and labelled rows, from which one series or many can be taken."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity._util.text import as_floats, as_text, matches
from tsdensity.io.cells import decimal_evidence, is_missing, is_number, missing_codes, read_numbers, without_flags
from tsdensity.io.grid import Grid
from tsdensity.io.hints import Hints
from tsdensity.series.dates.days import MONTHS

_CLOSES = ("adj(usted)? ?close( price)?|close adj(usted)?|adjusted", "clos(e|ing)( ?(last|price))?|(px )?last( price)?")
_DATE_PARTS = "year|quarter|month|week|day|weekday|hour|unix( time(stamp)?)?|timestamp|decimal date"
_DAY_FIRST = r"(\d\d?\.|(1[3-9]|[23]\d)[-/])\d\d?[-/.]\d\d.*"
_MONTHS = [f"{name}|m?0?{month}" for month, name in enumerate(MONTHS, 1)]
_QUARTERS = [f"(q|qtr|quarter) ?{quarter}|{quarter}q" for quarter in range(1, 5)]
_ROW_NUMBERS = "column 1|unnamed 0|index|id|row|rownames|no?|obs|x|"
_CURRENCY = "currency ?(code|primary)?|ccy|curr|währung|devise|moneda|valuta"
_UNIT = "unit (of )?measure(ment)?|unit mult(iplier)?|uom|einheit"
_NOT_A_CLOSE = r"(.* )?(prev(ious)?|prior|time|date|change|volume)( .*)?"


def words_of(name: str) -> str:
    """A name in lower case, with one space in place of any punctuation."""
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def _listed(names: list[str]) -> str:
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

    def find(self, wanted: str | int) -> str:
        """The column with this name, in any letter case, or with this number in the file counted from 1."""
        wanted = str(wanted).strip()
        for spelt in (str, str.lower, words_of):
            if len(found := [name for name in self.positions if spelt(name) == spelt(wanted)]) == 1:
                return found[0]
        if found := [name for name, at in self.positions.items() if str(at + 1) == wanted]:
            return found[0]
        raise InputError(f"There is no column of values {wanted!r}. Choose one of: {_listed(list(self.positions))}.")

    def _is_label(self, name: str) -> bool:
        """Whether a column is a part of the date, or counts the rows."""
        if isinstance(self.index, pd.DatetimeIndex) and re.fullmatch(_DATE_PARTS, words_of(name)):
            return True
        top = self.body.columns[self.positions[name]][:100]
        is_count = re.fullmatch(_ROW_NUMBERS, words_of(name)) and matches(top, r"\d{1,15}").all()
        return bool(is_count and np.mean(np.abs(np.diff(as_floats(top), prepend=-1)) == 1) > 0.6)

    def numeric_columns(self) -> list[str]:
        """The columns that hold mostly numbers, other than a count of the rows or a part of the date."""
        sample = self.body.sample()
        present = (~sample.flags(lambda cells: is_missing(cells, self.hints.marks))).sum(axis=1)
        numbers = sample.flags(lambda cells: is_number(without_flags(cells))).sum(axis=1)
        is_numeric = numbers >= 0.4 * present
        is_numeric[present == 0] = [is_number(self.body.columns[at]).any() for at in np.flatnonzero(present == 0)]
        numeric = [name for name, at in self.positions.items() if is_numeric[at]]
        return [name for name in numeric if not self._is_label(name)] or numeric

    def choose(self, wanted: str | int | None = None) -> str:
        """The column asked for, or the obvious one: the adjusted close, else the close, else the only numeric one."""
        if wanted is not None:
            return self.find(wanted)
        numeric = self.numeric_columns()
        if not (names := self._by_convention(numeric) or numeric) and len(self.positions) != 1:
            raise InputError("The file has no values: no numbers stand beside its dates or words. Check the file.")
        if len(names) > 1:
            is_split = self.body.delimiter == "," and list(self.positions) == ["column 1", "column 2"]
            remedy = "Choose one with --column or column=." + " If each line is one number, pass --decimal." * is_split
            raise InputError(f"The file has several columns of numbers: {_listed(names)}. {remedy}")
        return (names or list(self.positions))[0]

    def _by_convention(self, numeric: list[str]) -> list[str]:
        """A close counts even if it is full of words: that must be reported, not passed over for the volume."""
        spoilt = [name for name, at in self.positions.items() if matches(self.body.columns[at][:300], r".*\d.*").any()]
        words = {name: words_of(name) for name in numeric + spoilt if not re.fullmatch(_NOT_A_CLOSE, words_of(name))}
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

    def numbers(self, *names: str) -> Floats:
        """The values of columns, end to end and NaN where missing. Anything else is an error that gives its line."""
        places, length = [self.positions[name] for name in names], len(self.body)
        written = pa.concat_arrays([self.body.columns[at] for at in places])
        stored = pd.concat(self.body.numbers.get(at, pd.Series(dtype=float)).reindex(self.body.lines) for at in places)

        def show(at: int) -> str:
            return f"{written[at].as_py()!r:.60} ({self.body.place(at % length)}, {names[at // length]!r:.60})"

        self.check_one_unit(beside=places)
        values = read_numbers(written, stored.to_numpy(float, na_value=np.nan), self.hints, self._decimal_hint, show)
        if (is_code := missing_codes(values)).any():
            self.notes.append(f"Took {show(int(is_code.argmax()))} and its like for missing: {is_code.sum():,} in all.")
        return np.where(is_code, np.nan, values)

    def check_one_unit(self, currencies: bool = True, beside: list[int] | None = None) -> None:
        """Refuse a column that names several units or `currencies`. Among other numbers, only one `beside` counts."""
        # Rows that are merged may be those of a firm's units.
        headings = [_CURRENCY] * currencies + [_UNIT, *["unit"] * (self.hints.repeats is None)]
        for name, at in self.positions.items():
            if not re.fullmatch("|".join(headings), words_of(name)) or at in (beside or ()):
                continue
            if beside is None or {at - 1, at + 1} & set(beside) or len(set(self.numeric_columns()) - {name}) == 1:
                cells = self.text(name).str.upper().to_numpy()
                rows = np.flatnonzero(~is_missing(self.body.columns[at]))
                if (differs := cells[rows] != cells[rows[:1]]).any():
                    both = (f"{cells[row]} ({self.body.place(row)})" for row in (rows[differs.argmax()], rows[0]))
                    raise InputError(f"The numbers are in different units: {' and '.join(both)}. Convert them to one.")

    def text(self, name: str) -> pd.Series:
        """A column as it is written, on the index: the tickers of a long table, for instance."""
        cells = self.body.columns[self.positions[name]]
        return pd.Series(cells.fill_null("").to_pandas().array, self.index, name=name)

    def values(self, wanted: str | int | None) -> pd.Series:
        """The column asked for, or the obvious series. A row for each year of months or quarters is one series."""
        is_yearly = wanted is None and isinstance(self.index, pd.DatetimeIndex) and self.index.is_year_start.all()
        if not is_yearly or not (names := self._in_order(_MONTHS) or self._in_order(_QUARTERS)):
            return pd.Series(self.numbers(name := self.choose(wanted)), self.index, name=name, copy=False)
        self.notes.append(f"Stacked the {len(names)} columns from {names[0]!r} to {names[-1]!r}.")
        dates = [self.index + pd.DateOffset(months=month) for month in range(0, 12, 12 // len(names))]
        return pd.Series(self.numbers(*names), dates[0].append(dates[1:]), name="value").sort_index(kind="stable")

    def _in_order(self, patterns: list[str]) -> list[str]:
        """The column that each pattern names, if there is one for each and they stand in that order."""
        names = as_text(self.positions)
        found = [np.flatnonzero(matches(names, rf"({pattern})\.?")).tolist() for pattern in patterns]
        is_whole = all(len(same) == 1 for same in found) and found == sorted(found)
        return [names[at].as_py() for (at,) in found] if is_whole else []
