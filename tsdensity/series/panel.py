"""A long or a wide frame, taken apart into its series."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.errors import InputError
from tsdensity.series.history import History, as_history
from tsdensity.series.labels import is_undated
from tsdensity.series.table import about
from tsdensity.series.values import as_values, one_column

ID, TIME, VALUE = "unique_id", "ds", "y"
"""Nixtla's names for the columns of a long frame."""


def split(frame: Any, id_column: Hashable, time_column: Hashable, value_column: Hashable) -> dict[Hashable, Any]:
    """Each series by name, in order of first appearance. A column that is None has Nixtla's name, if it exists."""
    if isinstance(frame, Mapping):
        series = dict(frame)
    elif isinstance(frame, pd.DataFrame):
        series = _from_frame(frame, id_column, time_column, value_column)
    else:
        remedy = "Convert it with .to_pandas()." if hasattr(frame, "to_pandas") else "For one series, drop the _panel."
        raise InputError(f"A panel is a pandas DataFrame or a dict of series, not a {type(frame).__name__}. {remedy}")
    if not series:
        raise InputError("The panel has no series. Pass a frame with some rows and columns of values.")
    return series


def _from_frame(
    frame: pd.DataFrame, id_column: Hashable, time_column: Hashable, value_column: Hashable
) -> dict[Hashable, Any]:
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The frame has two columns called {repeated!r}. Give each its own name.")
    ids, times = labels_of(frame, id_column, ID), labels_of(frame, time_column, TIME)
    if ids is None:
        if value_column is not None:
            raise InputError("value_column is for a long frame. Give id_column too, or select a wide frame's columns.")
        return _from_wide(frame if times is None else frame.set_axis(times).drop(columns=times.name, errors="ignore"))
    column = VALUE if value_column is None else value_column
    if column not in frame.columns:
        raise InputError(f"The long frame has no column {column!r}. Name one of {_listed(frame)} as value_column.")
    if times is None:
        times = _own_times(frame, ids.name, column)
    return split_long(ids, frame[column] if times is None else frame[column].set_axis(times), times is not None)


def _listed(frame: pd.DataFrame) -> str:
    return f"{list(frame.columns[:12])}"


def labels_of(frame: pd.DataFrame, given: Hashable, usual: Hashable) -> pd.Index | None:
    """A column or a level of the index; None if none was asked for and the usual one is absent."""
    name = usual if given is None else given
    if name in frame.columns:
        return pd.Index(frame[name], name=name, tupleize_cols=False)
    if name in frame.index.names:
        return frame.index.get_level_values(frame.index.names.index(name))
    if given is not None:
        raise InputError(f"The frame has no column {given!r}. Choose one of {_listed(frame)}.")
    return None


def _holds_labels(column: pd.Series) -> bool:
    """Whether it has dates, or mostly text."""
    if column.dtype.kind in "fiub":
        return False
    cells = column.dropna().astype(str)
    return column.dtype.kind in "mM" or (len(cells) > 0 and pd.to_numeric(cells, errors="coerce").isna().mean() > 0.5)


def _own_times(frame: pd.DataFrame, id_column: Hashable, value_column: Hashable) -> pd.Index | None:
    """The index of a long frame, if it is more than row numbers. Rows are never taken in order beside unused dates."""
    others = [level for level, name in enumerate(frame.index.names) if name != id_column]
    if len(others) > 1:
        raise InputError(f"The index has the levels {list(frame.index.names)}. Name the dates' as time_column.")
    index = frame.index.get_level_values(others[0]) if others else None
    if index is not None and (index.dtype.kind not in "iu" or index.name is not None):
        return index
    if len(unused := frame.columns.drop([id_column, value_column], errors="ignore")):
        raise InputError(
            f"The long frame has no column {TIME!r}. Name its dates as time_column, or drop {list(unused[:12])} to "
            "take each series' rows as oldest first."
        )
    return None


def rows_by_name(ids: pd.Index) -> dict[Hashable, pd.Index]:
    """Where each name occurs, in order of first appearance."""
    if ids.hasnans:
        raise InputError(f"{ids.name} is missing in {ids.isna().sum():,} row(s). Name their series, or drop them.")
    codes, names = ids.factorize()
    rows = pd.RangeIndex(len(ids)).groupby(codes)
    return {name: rows[code] for code, name in enumerate(names)}


def split_long(ids: pd.Index, values: pd.Series, is_dated: bool) -> dict[Hashable, Any]:
    """The values of each name. Undated ones are numbered afresh."""
    parts = {name: values.iloc[rows].rename(name) for name, rows in rows_by_name(ids).items()}
    return parts if is_dated else {name: part.reset_index(drop=True) for name, part in parts.items()}


def has_repeated_dates(index: pd.Index) -> bool:
    """More than a few doubled rows would explain."""
    return index.duplicated().sum() > len(index) / 4


def _from_wide(frame: pd.DataFrame) -> dict[Hashable, Any]:
    if isinstance(frame.index, pd.MultiIndex):
        raise InputError(f"The index has the levels {list(frame.index.names)}. Name the series' as id_column.")
    labels = [name for name, column in frame.items() if _holds_labels(column)]
    if labels:
        # Read as wide, a long frame would have its series run together, and dates would be ignored.
        dates = "time_column if it has the dates, as " * is_undated(frame.index)
        raise InputError(
            f"The column {labels[0]!r} holds no numbers. Name it as {dates}id_column if it names the series of a long "
            "frame, or drop it."
        )
    if has_repeated_dates(frame.index):
        raise InputError("The dates repeat, as in a long frame. Name the column of the series' names as id_column.")
    return dict(frame.items())


def on_one_calendar(series: Mapping[Hashable, Any], freq: Any) -> dict[Hashable, History]:
    """The series that have values, each on the calendar of the longest: a short one may seem to have another."""
    counts = {}
    for name, values in series.items():
        with about(name):
            counts[name] = np.count_nonzero(~np.isnan(as_values(one_column(values))))
    if not any(counts.values()):
        raise InputError("The panel has no values. Pass a frame with some rows and columns of values.")
    histories: dict[Hashable, History] = {}
    for name in sorted(filter(counts.get, counts), key=counts.__getitem__, reverse=True):
        with about(name):
            histories[name] = as_history(series[name], freq=freq)
        freq = freq or histories[name].calendar
    return histories
