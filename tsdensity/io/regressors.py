"""A series together with the regressors in other columns of its file."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from tsdensity._util.errors import InputError
from tsdensity._util.terminal import printable
from tsdensity.io.hints import Hints
from tsdensity.io.reading import history_of, read_table
from tsdensity.io.repeats import one_row_each
from tsdensity.io.sources import File
from tsdensity.io.table import Table
from tsdensity.series.kept_freq import keep_freq

_BOOLEANS = {"true": 1, "yes": 1, "y": 1, "wahr": 1, "ja": 1, "false": 0, "no": 0, "n": 0, "falsch": 0, "nein": 0}
NO_CATEGORY = "none"
"""The category of an empty cell, since a column of events names only the days that have one."""


def _regressor(table: Table, name: str) -> pd.Series:
    if name in replace(table, positions={name: table.positions[name]}).numeric_columns():
        return table.series(name)
    text = table.text(name).str.strip()
    flags = text.str.lower().map(_BOOLEANS).astype(float)
    is_boolean = flags.nunique() == 2 and (flags.notna() | (text == "")).all()
    return flags if is_boolean else text.replace("", NO_CATEGORY)


def with_regressors(table: Table, column: str | int | None, regressors: Sequence[str]) -> pd.DataFrame:
    """The values, and then each regressor: numbers, booleans as 1 and 0, or else text. The rows are the file's."""
    others = {name: at for name, at in table.positions.items() if name not in regressors}
    if (column is not None and table.find(column) in regressors) or (regressors and not others):
        raise InputError("The column of values cannot be its own regressor. Name other columns as the regressors.")
    values = table.values(column) if column is not None else replace(table, positions=others).values(None)
    if regressors and len(values) != len(table.index):
        raise InputError("A table of years by months has no place for regressors. Give each month a row.")
    columns = {name: _regressor(table, name).array for name in regressors}
    return pd.DataFrame({values.name: values.array, **columns}, values.index)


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
    table = read_table(file, Hints(**options))
    names = [table.find(name) for name in ([regressors] if isinstance(regressors, str) else regressors)]
    rows = one_row_each(with_regressors(table, column, names), table.hints, table.notes)
    _, notes = history_of(rows, freq)
    if not quiet:
        print(*map(printable, notes + table.notes), sep="\n", file=sys.stderr)
    return keep_freq(rows.sort_index(kind="stable"), freq)
