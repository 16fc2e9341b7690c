"""Reading the tables, labels and operands that users give to `Predictive`."""

from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_numbers, check_probability
from tsdensity._util.errors import InputError


def check_same_index(series: pd.Series, index: pd.Index, remedy: str = "") -> None:
    if not series.index.equals(index):
        raise InputError(
            "A Series is matched row by row, so it needs the forecast's own index. Use "
            f"series.reindex(forecast.index){remedy}."
        )


def read_table(table: Any, kind: str) -> tuple[Floats, pd.Index, pd.Index]:
    """The finite numbers of a table of rows by `kind`s, its index and its columns. Anything flat is one row."""
    if isinstance(table, pd.Series):
        table = table.to_frame().T
    try:
        frame = pd.DataFrame(table if isinstance(table, pd.DataFrame | dict) else np.atleast_2d(table))
        numbers = frame.to_numpy(dtype=float, na_value=np.nan, copy=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {kind}s must be a table of numbers, with a row for each forecast ({error}).") from None
    if not len(numbers) or numbers.shape[1] < 2:
        raise InputError(
            f"The table needs a row for each forecast and a column for each of at least two {kind}s, but it is "
            f"{numbers.shape[0]:,} × {numbers.shape[1]:,}."
        )
    if not np.isfinite(numbers).all():
        row, column = np.argwhere(~np.isfinite(numbers))[0]
        raise InputError(
            f"Every {kind} must be finite, but row {frame.index[row]} has {numbers[row, column]} in column "
            f"{frame.columns[column]}. Drop or replace it."
        )
    return numbers, frame.index, frame.columns


def read_quantiles(table: Any) -> tuple[Floats, Floats, pd.Index]:
    """Ascending levels, their quantiles and the index. Columns have names such as 0.05, "0.05" or "q0.05"."""
    quantiles, index, columns = read_table(table, "quantile")
    try:
        named = [float(str(name).removeprefix("q")) for name in columns]
    except ValueError:
        raise InputError(f"Name each column by its level, such as 0.05 or 'q0.05', not {list(columns)}.") from None
    levels, order = np.unique(check_probability("The level that names a column", named), return_index=True)
    if len(levels) < len(named):
        raise InputError(f"Each level may have only one column, but the levels are {named}.")
    quantiles = quantiles[:, order]
    if (np.diff(quantiles) < 0).any():
        row, k = np.argwhere(np.diff(quantiles) < 0)[0]
        raise InputError(
            f"The quantiles of row {index[row]} cross: {quantiles[row, k]} at {levels[k]:g} is above "
            f"{quantiles[row, k + 1]} at {levels[k + 1]:g}. Sorting each row's values is the usual remedy."
        )
    return levels, quantiles, index


def read_operand(operand: Any, index: pd.Index) -> Floats:
    """A number as (1, 1), or one for each row as (rows, 1)."""
    if isinstance(operand, pd.Series):
        check_same_index(operand, index)
    numbers = check_numbers("What a forecast is combined with", operand)
    if numbers.shape not in ((), (len(index),)):
        raise InputError(f"Give one number, or one for each of the {len(index):,} rows, not the shape {numbers.shape}.")
    if not np.isfinite(numbers).all():
        raise InputError(f"A forecast combines only with finite numbers, not {numbers[~np.isfinite(numbers)][0]}.")
    return numbers.reshape(-1, 1).copy()
