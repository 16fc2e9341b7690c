"""A series' values, checked and turned into floats."""

from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_ROWS
from tsdensity._util.errors import InputError
from tsdensity.series.labels import show_label


def _place(data: Any, row: int) -> str:
    return show_label(data.index[row]) if isinstance(data, pd.Series) else f"position {row}"


def _from_objects(data: Any, objects: np.ndarray, what: str) -> Floats:
    objects = np.where(pd.isna(objects), np.nan, objects.astype(object))
    try:
        return objects.astype(float)
    except (TypeError, ValueError, OverflowError):
        row = next(row for row, cell in enumerate(objects) if not _is_number(cell))
    raise InputError(
        f"{what} is not numeric: it has {objects[row]!r:.60} at {_place(data, row)}. Convert it to numbers, or read "
        "its file with read_series."
    )


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError, OverflowError):
        return False
    return True


def _one_dimensional(data: Any, what: str) -> np.ndarray:
    if hasattr(data, "__len__") and getattr(data, "ndim", 1) > 0 and len(data) > MAX_ROWS:
        raise InputError(f"{what} has {len(data):,} rows, above the limit of {MAX_ROWS:,}. Keep the latest ones.")
    if isinstance(data, pd.Series) and data.dtype.kind in "fiub":
        return data.to_numpy(dtype=float, na_value=np.nan)
    if isinstance(data, np.ma.MaskedArray):
        data = np.where(np.ma.getmaskarray(data), np.nan, data.data)
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"{what} has rows of unequal length. Pass one number for each time.") from None
    if array.ndim == 0:
        remedy = "Read a file with read_series." if isinstance(data, str) else "Pass a Series, an array or a list."
        raise InputError(f"{what} must be a sequence of numbers, not {data!r:.60}. {remedy}")
    if array.ndim > 1 and array.shape[1:] != (1,):
        raise InputError(f"{what} has shape {array.shape}, but must be one column. Select one.")
    return array.reshape(-1)


def as_values(data: Any, what: str = "The series") -> Floats:
    """A new array of floats, each finite or NaN."""
    array = _one_dimensional(data, what)
    if array.dtype.kind in "mMcV":
        raise InputError(f"{what} holds {array.dtype}, not real numbers. Pass the values, with any dates as the index.")
    values = array.astype(float) if array.dtype.kind in "fiub" else _from_objects(data, array, what)
    is_infinite = np.isinf(values)
    if is_infinite.any():
        raise InputError(
            f"{what} has an infinite value at {_place(data, int(is_infinite.argmax()))}. Correct it, or replace it "
            "with NaN to leave a gap."
        )
    return values


def one_column(data: Any) -> Any:
    """The only column of a DataFrame; anything else as it is."""
    if not isinstance(data, pd.DataFrame):
        return data
    if data.shape[1] != 1:
        raise InputError(
            f"The DataFrame has {data.shape[1]} columns ({', '.join(map(str, data.columns[:8]))}), but a series is "
            "one. Select it, with the dates as its index: frame.set_index(dates)[column]."
        )
    return data.iloc[:, 0]
