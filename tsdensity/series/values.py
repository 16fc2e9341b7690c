"""A series' values and its explanatory variables, checked and turned into floats."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_ROWS, check_cells
from tsdensity._util.errors import InputError
from tsdensity.series.labels import as_labels, is_undated, show_label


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


def _as_frame(exog: Any) -> pd.DataFrame:
    try:
        if isinstance(exog, Mapping) and all(np.ndim(column) == 0 for column in exog.values()):
            return pd.DataFrame([exog])
        return pd.DataFrame(np.atleast_1d(exog) if np.isscalar(exog) else exog)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"exog must be a DataFrame, a Series or an array with a row for each time ({error})."
        ) from None


def _in_order_of(frame: pd.DataFrame, names: tuple[Hashable, ...]) -> pd.DataFrame:
    if set(names) <= set(frame.columns):
        return frame[list(names)]
    if (
        is_undated(frame.columns)
        and len(names) in frame.shape
        and (frame.shape[1] == len(names) or frame.shape[1] == 1)
    ):
        return (frame if frame.shape[1] == len(names) else frame.T).set_axis(list(names), axis=1)
    raise InputError(f"exog has the columns {list(frame.columns)}, but the history has {list(names)}. Pass the same.")


def align_exog(
    exog: Any, given: pd.Index, wanted: pd.Index, names: tuple[Hashable, ...] = (), by_position: bool = False
) -> tuple[Floats, tuple[Hashable, ...]]:
    """The rows of `exog` at the labels `wanted`, and its columns' names.

    Rows with labels of their own are matched by label; others belong to the labels `given`, one by one.
    """
    frame = _in_order_of(_as_frame(exog), names) if names else _as_frame(exog)
    check_cells("exog", len(wanted), frame.shape[1])
    by_position = by_position or is_undated(frame.index)
    if by_position and len(frame) != len(given):
        raise InputError(
            f"exog has {len(frame):,} rows and the series {len(given):,}. Give both the same rows or dates."
        )
    values = np.empty(frame.shape)
    for place, (name, column) in enumerate(frame.items()):
        values[:, place] = as_values(column, f"The exog column {name!r}")
    labels = given if by_position else as_labels(frame.index)
    if not labels.equals(wanted):
        values = _rows_at(pd.DataFrame(values, labels), wanted)
    return values, tuple(frame.columns)


def _rows_at(frame: pd.DataFrame, wanted: pd.Index) -> Floats:
    if not frame.index.is_unique:
        groups = frame.groupby(level=0)
        differs = (groups.nunique() > 1).any(axis=1)
        if differs.any():
            raise InputError(
                f"exog has different values for {show_label(differs.idxmax())}. Keep one row for each date."
            )
        frame = groups.first()
    if not wanted.is_unique or (frame.index.get_indexer(wanted) < 0).all():
        raise InputError(
            f"exog has none of the series' dates, which run from {wanted[0]} to {wanted[-1]}. Give both the same kind "
            "of index, in the same time zone."
        )
    return frame.reindex(wanted).to_numpy()
