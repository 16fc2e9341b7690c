"""Several series on one calendar, as a `History` with a column for each."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError, warn
from tsdensity._util.held_warnings import held_warnings
from tsdensity.series.calendars import Days, TradingDays
from tsdensity.series.history import History, as_history
from tsdensity.series.kept_freq import kept_freq
from tsdensity.series.labels import as_labels, is_undated, observed_in_order, show_label
from tsdensity.series.values import as_values

FEWEST_IN_COMMON = 20
"""A correlation from fewer dates has a standard error above 0.2."""


@contextmanager
def about(name: Hashable) -> Iterator[None]:
    """Errors and warnings say which column they are about."""
    try:
        with held_warnings() as held:
            yield
    except InputError as error:
        raise type(error)(f"In the column {name!r}: {error}") from None
    for message, category in held:
        warn(f"In the column {name!r}: {message}", category)


def as_frame(data: Any) -> pd.DataFrame:
    """A table whose columns have names of their own."""
    try:
        frame = pd.DataFrame(data)
    except (TypeError, ValueError) as error:
        raise InputError(f"The series must be a DataFrame with a column for each ({error}).") from None
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Several columns are called {repeated!r}. Drop the copies, or give each a name of its own.")
    return frame


def labels_of(names: tuple[Hashable, ...]) -> pd.Index:
    return pd.Index(names, tupleize_cols=False)


def frame_of(table: History, start: int = 0, stop: int | None = None) -> pd.DataFrame:
    """Some rows as users would have them."""
    return pd.DataFrame(table.values[start:stop], table.index[start:stop], labels_of(table.names))


def _numbers(frame: pd.DataFrame) -> Floats:
    return np.column_stack([as_values(column, f"The column {name!r}") for name, column in frame.items()])


def _marks(values: Floats, labels: pd.Index) -> pd.Series:
    return pd.Series(np.where(np.isnan(values).all(axis=1), np.nan, 0.0), labels)


def _placed(values: Floats, labels: pd.Index, index: pd.Index, names: tuple[Hashable, ...]) -> Floats:
    """The values in the rows of `index`. A date may be repeated if its values do not clash."""
    placed = np.full((len(index), len(names)), np.nan)
    for column, name in enumerate(names):
        if len(labels):
            with about(name):
                dates, observed = observed_in_order(labels, values[:, column])
            placed[index.get_indexer(dates), column] = observed
    return placed


def as_table(data: Any, freq: Any = None) -> History:
    """The columns on the calendar of all their dates together."""
    if isinstance(data, History) and data.values.ndim > 1:
        return data
    frame = as_frame(data)
    if frame.empty:
        raise InputError("The table is empty. Pass a DataFrame with a row for each date and a column for each series.")
    values = _numbers(frame)
    labels = as_labels(frame.index)
    names = tuple(frame.columns)
    rows = as_history(_marks(values, labels), freq=kept_freq(data) if freq is None else freq)
    if not rows.index.is_unique:
        raise InputError("The index has repeated labels that are not dates. Give each row a label of its own.")
    return replace(rows, values=_placed(values, labels, rows.index, names), name=names)


def exog_as_table(history: History) -> History:
    return replace(history, values=history.exog, name=history.exog_names, exog=history.exog[:, :0], exog_names=())


def _new_rows(new: Any, names: tuple[Hashable, ...]) -> pd.DataFrame:
    """One row may be a dict of numbers, a flat list, or a Series by column such as `frame.iloc[-1]`."""
    if isinstance(new, pd.Series) and set(new.index) <= set(names):
        new = new.to_frame().T
    elif isinstance(new, Mapping) and all(np.ndim(value) == 0 for value in new.values()):
        new = pd.DataFrame([new])
    elif isinstance(new, list | tuple | np.ndarray):
        new = as_frame(new if len(names) == 1 or (len(new) and np.ndim(new[0])) else [new])
        new = new.set_axis(labels_of(names), axis=1) if new.shape[1] == len(names) else new
    frame = as_frame(new)
    if absent := [name for name in names if name not in frame.columns]:
        raise InputError(
            f"The new rows lack the column {absent[0]!r}. Give every series, with NaN where it has no value."
        )
    return frame.iloc[:, [frame.columns.get_loc(name) for name in names]]


def extended(table: History, new: Any, revise: bool = False) -> History:
    """A longer table. Rows without dates are the next steps. With `revise`, values replace those of known dates."""
    frame = _new_rows(new, table.names)
    values = _numbers(frame)
    is_numbered = isinstance(new, pd.DataFrame) and table.index.dtype.kind == "i"
    rows = replace(table, values=_marks(table.values, table.index).to_numpy(), name=None)
    if is_undated(frame.index) and not is_numbered:
        labels = rows.future(rows.skipped + len(frame))[rows.skipped :]
        if labels.dtype.kind != rows.index.dtype.kind:
            raise InputError("The series have irregular times, so new rows need theirs. Pass a dated DataFrame.")
        longer = rows.extend(_marks(values, labels).to_numpy())
    else:
        labels = as_labels(frame.index)
        longer = rows.extend(_marks(values, labels))
        if (is_known := labels.isin(table.index)).any():
            old, new = table.values[table.index.get_indexer(labels[is_known])], values[is_known]
            if revise:
                revised = table.values.copy()
                revised[table.index.get_indexer(labels[is_known])] = np.where(np.isnan(new), old, new)
                table = replace(table, values=revised)
            elif (differs := (old != new) & ~np.isnan(new)).any():
                row, column = np.argwhere(differs)[0]
                raise InputError(
                    f"The fit already has {show_label(labels[is_known][row])}, with another value of "
                    f"{table.names[column]!r}. Fit again with the revised table."
                )
            values, labels = values[~is_known], labels[~is_known]
    added = _placed(values, labels, longer.index[len(table) :], table.names)
    return replace(longer, values=np.vstack([table.values, added]), name=table.name)


def series_of(table: History, column: int, start: int = 0) -> pd.Series:
    return pd.Series(table.values[start:, column], table.index[start:], name=table.names[column])


def history_of(table: History, column: int) -> History:
    """One series. Among others that trade on every day, one that rests at weekends keeps its own calendar."""
    series = series_of(table, column)
    if isinstance(table.calendar, Days) and table.calendar.step == 1:
        own = as_history(series)
        if isinstance(own.calendar, TradingDays) and own.index.isin(table.index).all():
            return own
    return as_history(series, freq=table.calendar)


def check_overlap(table: History) -> None:
    """Refuse series whose dependence cannot be seen."""
    is_observed = ~np.isnan(table.values)
    names = table.names
    common = is_observed.T.astype(float) @ is_observed
    counts = np.diag(common)
    if counts.min() < FEWEST_IN_COMMON:
        raise InputError(
            f"The column {names[counts.argmin()]!r} has {counts.min():.0f} values, and a joint model needs at least "
            f"{FEWEST_IN_COMMON}. Drop it, or give a longer table."
        )
    if common.min() < FEWEST_IN_COMMON:
        pair = np.unravel_index(common.argmin(), common.shape)
        spans = (table.index[is_observed[:, column]][[0, -1]] for column in pair)
        first, second = (
            f"{names[column]!r} ({show_label(span[0])} to {show_label(span[1])})"
            for column, span in zip(pair, spans, strict=True)
        )
        count = f"only {common.min():.0f}" if common.min() else "no"
        raise InputError(
            f"{first} and {second} have {count} dates in common, and at least {FEWEST_IN_COMMON} are needed to see "
            "how they move together. Drop one of them, or stamp both with the same dates."
        )
    spacings = np.array([np.median(np.diff(np.flatnonzero(column))) for column in is_observed.T])
    if spacings.max() >= 2 * spacings.min():
        raise InputError(
            f"{names[spacings.argmax()]!r} has a value only every {spacings.max():g} rows, unlike "
            f"{names[spacings.argmin()]!r}. Bring all series to one frequency."
        )
