"""Read a file as users have it: first as a table, then as one series."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tsdensity._util.arrays import Ints
from tsdensity._util.errors import InputError, RepeatedDatesError
from tsdensity._util.terminal import printable
from tsdensity._util.text import as_bools, blanks_as_null, is_filled
from tsdensity.io.body import BodyFinder, rows_with_numbers
from tsdensity.io.cells import is_number, without_flags
from tsdensity.io.delimited import read_delimited
from tsdensity.io.grid import Grid
from tsdensity.io.header import column_names
from tsdensity.io.hints import Hints
from tsdensity.io.regressors import with_regressors
from tsdensity.io.repeats import one_row_each
from tsdensity.io.sources import File, read_bytes
from tsdensity.io.table import Table
from tsdensity.io.time_columns import usual_period
from tsdensity.io.times import find_times
from tsdensity.io.transposed import upright
from tsdensity.io.typed import read_parquet, read_workbook
from tsdensity.series.history import History, as_history
from tsdensity.series.kept_freq import keep_freq
from tsdensity.series.labels import show_label

_PERIOD_NAMES = {3: "quarterly", 6: "half-yearly", 12: "yearly"}


def read_any_grid(data: bytes, hints: Hints, fewest_numbers: int = 5) -> Grid:
    """The cells, without empty rows. In a file of one column, a quoted empty cell is a missing value and stays.

    A workbook's sheet holds data if one of its columns has `fewest_numbers`.
    """
    if data.startswith(b"PAR1"):
        grid = read_parquet(data)
    elif data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        grid = read_workbook(data, None if hints.sheet is None else str(hints.sheet), fewest_numbers)
    else:
        grid = read_delimited(data, hints.delimiter, hints.decimal is not None)
    if not (is_used := np.any([is_filled(column) for column in grid.columns], axis=0)).any():
        raise InputError("The file is empty. Pass one with a column of numbers.")
    if is_used.sum() == 1 and not grid.flags(is_number).any():
        raise InputError("The file has a heading but no rows of data. Download or export it again.")
    return grid.take(np.flatnonzero(is_used if grid.columns[1:] else as_bools(grid.columns[0].is_valid())))


def read_table(file: File, hints: Hints, id_column: str | None = None) -> Table:
    """The table in a file, with its dates read and its columns named but none of them chosen.

    `id_column` is the column that names the series, if the file has it.
    """
    written, turning_notes = upright(read_any_grid(read_bytes(file), hints), hints, id_column)
    grid = replace(written, columns=list(map(without_flags, written.columns)))
    times = find_times(grid, hints.date_column, hints.date_format)
    time, parts = (None, []) if times is None else (times.main, list(times.parts.values()))
    if time is not None and parts:  # A year or a day may be written once, above the rows that share it.
        above = pc.fill_null_forward(blanks_as_null(grid.columns[time]))
        grid.columns[time] = pc.if_else(is_filled(grid.columns[parts[0]]), above, grid.columns[time])
    is_data = rows_with_numbers(grid, hints.marks) if times is None else times.is_label(grid, hints.date_format)
    if not is_data.any():
        lack = "no numbers" if time is None else f"no dates that can be read in column {time + 1}"
        raise InputError(f"The file has {lack}: see {grid.show(len(grid) // 2)}. Check the file and options.")
    rows, notes = BodyFinder(grid, is_data, time, hints.date_format).rows()
    body = grid.take(rows)
    names = column_names(written.take(np.arange(rows[0])), body, time)
    is_used = [name != f"column {at + 1}" or is_filled(body.columns[at]).any() for at, name in enumerate(names)]
    positions = {name: at for at, name in enumerate(names) if is_used[at] and at not in (time, *parts)}
    table = Table(written.take(rows), pd.RangeIndex(len(body)), positions, hints, turning_notes + notes)
    if times is None:
        return table
    table = replace(table, index=times.labels(body, names[times.main], hints))
    return _usual_periods(table, times.months_covered(body), id_column)


def _usual_periods(table: Table, months: Ints, id_column: str | None) -> Table:
    """Without the rows that sum up a series' usual periods, such as years among months."""
    if not months.any():
        return table
    ids = np.zeros(len(months))
    with suppress(InputError):
        ids = table.text(table.find(id_column)).to_numpy() if id_column else ids
    usual = pd.Series(months).groupby(ids).transform(lambda own: usual_period(own.to_numpy())).to_numpy()
    is_longer = (months > usual) & (usual > 0)
    if is_longer.any():
        kinds = " and ".join(_PERIOD_NAMES[length] for length in np.unique(months[is_longer]))
        first = table.body.show(is_longer.argmax())
        table.notes.append(f"Left out {is_longer.sum():,} {kinds} row(s) among shorter periods, from {first} on.")
    return replace(table, body=table.body.take(np.flatnonzero(~is_longer)), index=table.index[~is_longer])


def history_of(rows: pd.DataFrame, freq: Any) -> tuple[History, list[str]]:
    """The first column on its calendar, and the lines that tell the user what was read."""
    series = rows.iloc[:, 0]
    try:
        history = as_history(series, freq=freq)
    except RepeatedDatesError as error:
        remedy = "Pass --repeats sum or mean (or repeats=) to merge them, or --time-zone for local times."
        raise RepeatedDatesError(f"{error} {remedy}") from None
    notes = [f"Read {series.name!r}: {history.describe()}."]
    empty, gaps = series.index[series.isna()], history.index[np.isnan(history.values)]
    if len(empty := empty[~empty.isin(gaps) & ~empty.isin(future_of(rows).index)].sort_values()):
        notes.append(f"Left out {len(empty):,} row(s) with no value, from {show_label(empty[0])} on: they are no gap.")
    return history, notes


def future_of(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows after the first column's last value that have something in the others."""
    return rows[rows.index > rows.index[rows.iloc[:, 0].notna()].max()].dropna(how="all").sort_index()


def _read(table: Table, column: Any, regressors: Sequence[Any], freq: Any, quiet: bool) -> tuple[pd.DataFrame, History]:
    rows = with_regressors(table, column, list(map(table.find, regressors)))
    rows = one_row_each(rows, table.hints, freq, table.notes)
    history, notes = history_of(rows, freq)
    if not quiet:
        print(*map(printable, notes + table.notes), sep="\n", file=sys.stderr)
    return rows, history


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
    time_zone: str | None = None,
    repeats: str | None = None,
    freq: Any = None,
    quiet: bool = False,
) -> pd.Series:
    """A series from delimited text, an Excel workbook or Parquet: oldest first, with NaN at its gaps.

    Titles, footers and the usual spellings of dates and numbers need no options. Where a file could be read in two
    ways, `InputError` names the option that settles it.

    Args:
        file: A path, an open file, or "-" for standard input. It may be compressed.
        column: The values, by name or by number from 1. By default the adjusted close, else the close, else the only
            column of numbers.
        date_column: The dates, by name or number; "none" takes the rows in order.
        dayfirst: Whether 01/02/2024 is the first of February.
        date_format: A `strptime` format, for dates spelt in an unusual way.
        decimal: The decimal mark, "." or ",".
        delimiter: The character between cells.
        missing: More marks for a missing value.
        sheet: The sheet of a workbook, by name or by number from 1.
        time_zone: The zone of local times, such as "Europe/Berlin". Unix times and those with offsets are converted.
        repeats: "sum" or "mean", to merge the rows that share a date.
        freq: The calendar, if it is not to be inferred. The series keeps it, so `fit` needs none.
        quiet: Do not say on standard error what was read.

    Examples:
        >>> import io
        >>> file = io.StringIO("Datum;Kurs\\n31.01.2024;1.234,5\\n29.02.2024;1.240,0\\n")
        >>> read_series(file, quiet=True).tolist()
        [1234.5, 1240.0]
    """
    hints = Hints(date_column, dayfirst, date_format, decimal, delimiter, missing, sheet, time_zone, repeats)
    _, history = _read(read_table(file, hints), column, (), freq, quiet)
    return keep_freq(history.to_series(), freq)


def read_frame(
    file: File,
    column: str | int | None = None,
    regressors: str | Sequence[str | int] = (),
    *,
    freq: Any = None,
    quiet: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """A series and its regressors from one file, oldest first. The first column holds the series.

    Rows at the end that have regressors but no value stay, as the future of `known_exog`. A regressor is read as
    numbers, as booleans (1 and 0) or as text categories. The other arguments are those of `read_series`.

    Examples:
        >>> import io
        >>> file = io.StringIO("day,sales,promo\\n2024-01-01,5,no\\n2024-01-02,9,yes\\n2024-01-03,,yes\\n")
        >>> read_frame(file, "sales", ["promo"], quiet=True).to_dict("list")
        {'sales': [5.0, 9.0, nan], 'promo': [0.0, 1.0, 1.0]}
    """
    names = [regressors] if isinstance(regressors, str) else regressors
    rows, _ = _read(read_table(file, Hints(**options)), column, names, freq, quiet)
    return keep_freq(rows.sort_index(kind="stable"), freq)
