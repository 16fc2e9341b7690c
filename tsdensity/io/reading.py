"""Read a file as users have it: first as a table, then as one series."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd

from tsdensity._util.errors import InputError
from tsdensity._util.terminal import printable
from tsdensity._util.text import joined
from tsdensity.io.body import BodyFinder, rows_with_numbers
from tsdensity.io.grid import Grid, is_filled
from tsdensity.io.header import column_names, heading_rows
from tsdensity.io.numbers import is_missing, is_number
from tsdensity.io.table import Table
from tsdensity.io.time_columns import TimeColumns
from tsdensity.io.times import find_times
from tsdensity.series.history import History, as_history

File: TypeAlias = str | os.PathLike[str] | IO[Any]

MAX_BYTES = 8_000_000_000
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COMPRESSED = (b"\x1f\x8b", b"\xfd7zXZ", b"BZh9", b"\x28\xb5\x2f\xfd")


@dataclass(frozen=True)
class Hints:
    """What a user can say about a file that does not speak for itself. `read_series` describes each."""

    date_column: str | None = None
    dayfirst: bool | None = None
    date_format: str | None = None
    decimal: str | None = None
    delimiter: str | None = None
    missing: tuple[str, ...] = ()
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")


def _read_stream(stream: IO[Any]) -> bytes:
    blocks, size = [], 0
    while size <= MAX_BYTES and (block := stream.read(2**24)):
        blocks.append(block.encode() if isinstance(block, str) else block)
        size += len(block)
    _check_size(size)
    return b"".join(blocks)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The file is larger than the limit of {MAX_BYTES / 1e9:g} GB. Keep fewer rows or columns.")


def _read_bytes(file: File) -> bytes:
    if not isinstance(file, str | os.PathLike):
        if not hasattr(file, "read"):
            raise InputError(f"Expected a path or an open file, not a {type(file).__name__}.")
        return _read_stream(file)
    if file == "-":
        return _read_stream(getattr(sys.stdin, "buffer", sys.stdin))
    try:
        with open(os.path.expanduser(file), "rb") as stream:
            _check_size(os.fstat(stream.fileno()).st_size)
            return _read_stream(stream)
    except OSError as error:
        remedy = "Download it first." if "://" in str(file) else "Check the path."
        raise InputError(f"Cannot read {file!s:.200}: {error.strerror}. {remedy}") from None


def _only_sheet(sheets: dict[str, Grid]) -> Grid:
    """A sheet of notes beside the data needs no choice."""
    names = [
        name for name, grid in sheets.items() if any(is_number(cells).sum() > 4 for cells in grid.sample().columns)
    ]
    if len(names) > 1:
        raise InputError(
            f"Several sheets hold numbers: {', '.join(names)}. Choose one with --sheet (sheet= in read_series)."
        )
    return sheets[names[0]] if names else max(sheets.values(), key=len)


def _read_grid(data: bytes, hints: Hints) -> tuple[Grid, dict[int, pd.Index]]:
    if data.startswith(_COMPRESSED):
        raise InputError("The file is compressed. Unpack it first, or pipe it in and give - as the file.")
    # Their libraries take a moment to load, and a file needs only one.
    if data.startswith(b"PAR1"):
        from tsdensity.io.parquet import read_parquet

        return read_parquet(data)
    if data.startswith(_WORKBOOK):
        from tsdensity.io.workbooks import read_sheets

        return _only_sheet(read_sheets(data, hints.sheet)), {}
    from tsdensity.io.delimited import read_delimited

    return read_delimited(data, hints.delimiter), {}


def _rejoined(grid: Grid, hints: Hints) -> Grid:
    """A single column of numbers like 1,5 or 1 234 looks delimited, but its heading is one cell."""
    if hints.delimiter or grid.delimiter not in (",", " ") or len(grid.columns) == 1:
        return grid
    top = joined(grid.delimiter, *grid.top(1000).columns)
    is_whole = is_number(top)
    first, last = np.flatnonzero(is_whole)[[0, -1]] if is_whole.any() else (0, -1)
    if last <= first or (is_whole | is_missing(top))[first : last + 1].mean() < 0.9 or is_whole.mean() < 0.3:
        return grid
    is_one_column = len(grid.row(first - 1)) == 1 if first else hints.decimal is not None
    return replace(grid, columns=[joined(grid.delimiter, *grid.columns)]) if is_one_column else grid


def _find_rows(grid: Grid, times: TimeColumns | None, hints: Hints) -> tuple[np.ndarray, list[str]]:
    is_data = rows_with_numbers(grid, hints.missing) if times is None else times.is_label(grid, hints.date_format)
    if not is_data.any():
        last = " ".join(grid.row(len(grid) // 2))
        lack = "has no numbers" if times is None else f"has no dates that can be read in column {times.main + 1}"
        raise InputError(f"The file {lack}: {grid.place(len(grid) // 2)} is {last!r:.80}. Check the file and options.")
    finder = BodyFinder(grid, is_data, None if times is None else times.main)
    return finder.rows(), finder.notes


def read_table(file: File, hints: Hints | None = None) -> Table:
    """The table in a file, with its dates read and its columns named but none of them chosen."""
    hints = hints or Hints()
    whole, typed_times = _read_grid(_read_bytes(file), hints)
    grid = whole.without_empty_rows()
    if not any(is_filled(column).any() for column in grid.columns):
        raise InputError("The file is empty. Pass one with a column of numbers.")
    if len(grid) == 1 and not grid.flags(is_number).any():
        raise InputError("The file has a heading but no rows of data. Download or export it again.")
    grid = _rejoined(grid, hints)
    times = find_times(grid, hints.date_column, hints.date_format)
    rows, notes = _find_rows(grid, times, hints)
    body, time = grid.take(rows), None if times is None else times.main
    names = column_names(heading_rows(grid, int(rows[0]), body, time), body, time)
    if times is None:
        index = pd.RangeIndex(len(body))
        if body.lines[-1] - body.lines[0] > rows[-1] - rows[0]:
            notes.append("Skipped the empty lines among the values. Write NA on a line to mark a gap.")
    elif times.main in typed_times and not times.parts:
        index = typed_times[times.main][body.lines - 1].rename("date")
    else:
        index = times.labels(body, names[times.main], hints.dayfirst, hints.date_format)
        index = index.rename("date") if isinstance(index, pd.DatetimeIndex) else index
    positions = {
        name: at
        for at, name in enumerate(names)
        if (times is None or at not in times.all) and (name != f"column {at + 1}" or is_filled(body.columns[at]).any())
    }
    return Table(body, index, positions, hints.decimal, hints.missing, notes)


def history_of(table: Table, column: str | int | None, freq: Any) -> tuple[History, list[str]]:
    """One column of a table on its calendar, and the lines that tell the user what was read."""
    series = table.series(table.choose(column))
    history = as_history(series, freq=freq)
    return history, [f"Read {series.name!r}: {history.describe()}.", *table.notes]


def read_series(
    file: File,
    column: str | int | None = None,
    *,
    date_column: str | int | None = None,
    dayfirst: bool | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    delimiter: str | None = None,
    missing: str | Iterable[str] = (),
    sheet: str | int | None = None,
    freq: Any = None,
    quiet: bool = False,
) -> pd.Series:
    """A series from delimited text, an Excel workbook or Parquet: oldest first, with NaN at its gaps.

    Titles, footers and the usual spellings of dates and numbers need no options. Where a file could be read in two
    ways, `InputError` names the option that settles it.

    Args:
        file: A path, an open file, or "-" for standard input.
        column: The values, by name or by number from 1. By default the adjusted close, else the close, else the only
            column of numbers.
        date_column: The dates, by name or number; "none" takes the rows in order.
        dayfirst: Whether 01/02/2024 is the first of February.
        date_format: A `strptime` format, for dates spelt in an unusual way.
        decimal: The decimal mark, "." or ",".
        delimiter: The character between cells.
        missing: More marks for a missing value.
        sheet: The sheet of a workbook, by name or by number from 1.
        freq: The calendar, if it is not to be inferred. Pass the same to `fit`.
        quiet: Do not say on standard error what was read.

    Examples:
        >>> import io
        >>> file = io.StringIO("Datum;Kurs\\n31.01.2024;1.234,5\\n29.02.2024;1.240,0\\n")
        >>> read_series(file, quiet=True).tolist()
        [1234.5, 1240.0]
    """
    marks = (missing,) if isinstance(missing, str | int | float) else missing
    date_column, sheet = (None if name is None else str(name) for name in (date_column, sheet))
    hints = Hints(date_column, dayfirst, date_format, decimal, delimiter, tuple(map(str, marks)), sheet)
    history, notes = history_of(read_table(file, hints), column, freq)
    if not quiet:
        print(*map(printable, notes), sep="\n", file=sys.stderr)
    return history.to_series()
