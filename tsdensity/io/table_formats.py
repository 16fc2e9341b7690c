"""Results as a table, CSV or JSON."""

import json
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.terminal import printable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """The index as leading columns, and dates as ISO text."""
    unnamed = "date" if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) else "step"
    names = [name if name is not None else unnamed for name in frame.index.names]
    flat = frame.rename_axis(index=names, columns=None).reset_index(allow_duplicates=True)
    for place, dtype in enumerate(flat.dtypes):
        if dtype.kind in "mM" or isinstance(dtype, pd.PeriodDtype):
            column = flat.iloc[:, place]
            flat.isetitem(place, column.astype(str).where(column.notna()))
    return flat


def _with_text(flat: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    def changed(cell: Any) -> Any:
        return change(cell) if isinstance(cell, str) else cell

    columns = [column if column.dtype.kind in "fiub" else column.map(changed) for _, column in flat.items()]
    return pd.concat(columns, axis=1).set_axis([changed(name) for name in flat.columns], axis=1)


def _number_format(column: pd.Series) -> Callable[[float], str]:
    """Five digits of the largest value, and more where the values differ only beyond those."""
    finite = column[np.isfinite(column)].to_numpy(dtype=float)
    size = np.abs(finite).max(initial=0)
    if size == 0 or not 1e-4 <= size < 1e15:
        return "{:.5g}".format
    digits = 4 - math.floor(math.log10(size))
    if np.ptp(finite) > 1e-10 * size:
        digits = max(digits, min(1 - math.floor(math.log10(np.ptp(finite))), 2))
    return f"{{:z.{max(digits, 2 if size < 1e9 else 0)}f}}".format


def shown_columns(frame: pd.DataFrame) -> Iterator[tuple[list[str], bool]]:
    """Each column for people, the index first: its heading and rounded cells, and whether it holds numbers."""
    for name, column in _with_text(_flat(frame), printable).items():
        show = _number_format(column) if column.dtype.kind == "f" else str
        yield [str(name), *("" if pd.isna(cell) else show(cell) for cell in column)], column.dtype.kind in "fiu"


def as_table(frame: pd.DataFrame) -> str:
    """Aligned columns for people: text to the left, rounded numbers to the right."""
    columns = []
    for cells, is_number in shown_columns(frame):
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if is_number else cell.ljust(width) for cell in cells])
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


def _as_spreadsheet_text(text: str) -> str:
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def as_csv(frame: pd.DataFrame) -> str:
    """CSV at full precision. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    flat = _with_text(_flat(frame), lambda text: _as_spreadsheet_text(text).replace("\r", " "))
    return flat.to_csv(index=False, lineterminator="\n")


def _json_value(cell: Any) -> Any:
    return None if pd.isna(cell) or cell in (math.inf, -math.inf) else cell


def as_json(frame: pd.DataFrame) -> str:
    """A list with an object for each row, at full precision. NaN and infinities become null."""
    flat = _flat(frame)
    names = [str(name) for name in flat.columns]
    rows = (dict(zip(names, map(_json_value, row), strict=True)) for row in flat.itertuples(index=False, name=None))
    return "[\n" + ",\n".join("  " + json.dumps(row, allow_nan=False, default=str) for row in rows) + "\n]\n"


FORMATS: dict[str, Callable[[pd.DataFrame], str]] = {"table": as_table, "csv": as_csv, "json": as_json}
