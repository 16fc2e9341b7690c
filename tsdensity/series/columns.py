"""Regressors as users give them, turned into a table of numbers."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.series.labels import as_labels, is_undated
from tsdensity.series.values import as_values

Names = tuple[Hashable, ...]
Levels = tuple[tuple[Hashable, ...] | None, ...]
"""For each column, its categories in the order of their codes, or None if it holds numbers."""


@dataclass(frozen=True, eq=False)
class Columns:
    """Regressors that are not yet aligned with a series.

    Attributes:
        role: The argument that they came in, for messages.
        values: Numbers or the codes of categories, NaN where missing.
        labels: The rows' own labels, or None if they have only positions.
        is_numbered: Whether they came with pandas' default index, whose numbers may be meant as labels.
    """

    role: str
    values: Floats
    labels: pd.Index | None
    names: Names
    levels: Levels
    is_numbered: bool

    def __len__(self) -> int:
        return len(self.values)


def read_exog(exog: Any, names: Names = ()) -> Columns:
    """Columns of numbers: those called `names`, if any are given."""
    return _read("exog", exog, names, None)


def read_known(known_exog: Any, names: Names = (), levels: Levels = ()) -> Columns:
    """Columns of numbers or categories. Categories among `levels` keep their codes, and new ones follow them."""
    return _read("known_exog", known_exog, names, levels)


def _read(role: str, data: Any, names: Names, levels: Levels | None) -> Columns:
    frame = _as_frame(role, data)
    if names:
        frame = _in_order_of(role, frame, names, isinstance(data, pd.Series))
    values = np.empty(frame.shape)
    found: list[tuple[Hashable, ...] | None] = []
    for place, (name, column) in enumerate(frame.items()):
        what = f"The {role} column {name!r}"
        seen = levels[place] if levels else None
        if levels == () and _holds_categories(column, what):
            seen = ()
        if seen is None:
            values[:, place] = as_values(column, what)
        else:
            values[:, place], seen = _encode(column, seen)
        found.append(seen)
    labels = None if is_undated(frame.index) else as_labels(frame.index)
    is_numbered = labels is None and isinstance(data, pd.Series | pd.DataFrame)
    return Columns(role, values, labels, tuple(frame.columns), tuple(found), is_numbered)


def _as_frame(role: str, data: Any) -> pd.DataFrame:
    try:
        if isinstance(data, Mapping) and all(np.ndim(column) == 0 for column in data.values()):
            return pd.DataFrame([data])
        frame = pd.DataFrame(np.atleast_1d(data) if np.isscalar(data) else data)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{role} must be a DataFrame, a Series or an array with a row for each time ({error})."
        ) from None
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{role} has several columns called {repeated!r}. Give each a name of its own.")
    return frame


def _in_order_of(role: str, frame: pd.DataFrame, names: Names, is_series: bool) -> pd.DataFrame:
    if set(names) <= set(frame.columns):
        return frame[list(names)]
    is_unnamed = is_undated(frame.columns)
    if frame.shape[1] == len(names) and (is_unnamed or is_series or names == (0,)):
        return frame.set_axis(list(names), axis=1)
    if frame.shape == (len(names), 1) and (is_unnamed or set(names) == set(frame.index)):
        row = frame.T.reset_index(drop=True)
        return row[list(names)] if set(names) == set(row.columns) else row.set_axis(list(names), axis=1)
    raise InputError(f"{role} has the columns {list(frame.columns)}, but the history has {list(names)}. Pass the same.")


def _holds_categories(column: pd.Series, what: str) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if column.dtype.kind not in "OU":
        return False
    labels = pd.Series(column.dropna().unique(), dtype=object)
    is_word = pd.to_numeric(labels, errors="coerce").isna()
    if 0 < is_word.sum() < len(labels) / 2:
        raise InputError(
            f"{what} holds mostly numbers, but also {labels[is_word].iloc[0]!r:.60}. Make that a number or NaN, or "
            "use .astype('category') if they are all categories."
        )
    return bool(is_word.any())


def _encode(column: pd.Series, seen: tuple[Hashable, ...]) -> tuple[Floats, tuple[Hashable, ...]]:
    positions, uniques = pd.factorize(column)
    # Plain labels can be saved with a fit; an interval from `pd.cut`, say, goes by its text.
    labels: list[Any] = [label if isinstance(label, str | Real) else str(label) for label in uniques.tolist()]
    codes = {label: code for code, label in enumerate(dict.fromkeys([*seen, *labels]))}
    return np.array([*(codes[label] for label in labels), np.nan])[positions], tuple(codes)


def in_order_of_appearance(values: Floats, levels: Levels, settled: Levels = ()) -> tuple[Floats, Levels]:
    """Recode the categories that are not `settled` as they first appear, so that no code depends on a later row."""
    values, found = values.copy(), list(levels)
    for place, labels in enumerate(levels):
        if labels is None:
            continue
        rows = ~np.isnan(values[:, place])
        kept = len(settled[place] or ()) if settled else 0
        codes, order = pd.factorize(np.append(np.arange(kept), values[rows, place].astype(int)))
        values[rows, place] = codes[kept:]
        found[place] = tuple(labels[code] for code in order)
    return values, tuple(found)


def as_frame(values: Floats, index: pd.Index | None, names: Names, levels: Levels = ()) -> pd.DataFrame:
    """A copy as users would have it, with categories in place of their codes."""
    frame = pd.DataFrame(values, index, pd.Index(names, tupleize_cols=False), copy=True)
    for place, labels in enumerate(levels):
        if labels is not None:
            codes = np.nan_to_num(values[:, place], nan=-1).astype(int)
            frame.isetitem(place, pd.Categorical.from_codes(codes, pd.Index(labels)))
    return frame
