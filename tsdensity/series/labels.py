"""An index as users have it, turned into labels that a calendar can count."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError, RepeatedDatesError
from tsdensity._util.text import as_floats, as_text, matches
from tsdensity.series.dates import dates_from_digits, looks_like_date, parse_dates


def show_label(label: Hashable) -> str:
    """A label as people write it: a date has no time if that is midnight."""
    if isinstance(label, pd.Timestamp) and label == label.normalize():
        return str(label.date())
    return str(label)


def is_undated(index: pd.Index) -> bool:
    """Whether this is pandas' default index, which only counts rows."""
    return isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1


def _from_numbers(index: pd.Index) -> pd.Index:
    numbers = (
        index.to_numpy(dtype=float, na_value=np.nan) if index.hasnans else index.to_numpy(dtype=_plain_type(index))
    )
    if np.isinf(numbers).any():
        raise InputError("The index has an infinite label. Correct it, or drop its row.")
    if numbers.dtype.kind == "f" and (np.abs(numbers) < 2**53).all() and (numbers % 1 == 0).all():
        numbers = numbers.astype(np.int64)
    dates = dates_from_digits(numbers) if numbers.dtype.kind == "i" and 150_000 < numbers[0] < 10**8 else None
    # Without a change of year or month, 202401, 202402, … may as well be row numbers.
    if dates is not None and np.ptp(numbers) > 70:
        return dates.rename(index.name)
    return pd.Index(numbers, name=index.name)


def _plain_type(index: pd.Index) -> type:
    return float if index.dtype.kind == "f" else np.int64


def _from_strings(index: pd.Index) -> pd.Index:
    text = as_text(index.to_numpy(dtype=object, na_value=None))
    if matches(text, r"-?\d{1,18}(\.\d+)?").all():
        return _from_numbers(pd.Index(as_floats(text), name=index.name))
    if looks_like_date(text[:100]).mean() < 0.5:
        return index
    rows = np.flatnonzero(index.notna())
    dates = parse_dates(text.take(rows), lambda row: f"position {rows[row]} of the index")
    return pd.DatetimeIndex(pd.Series(dates, rows).reindex(range(len(index))), name=index.name)


def _from_dates(index: pd.Index) -> pd.Index:
    if isinstance(index.dtype, pd.ArrowDtype):
        return pd.DatetimeIndex(pa.array(index.array).to_pandas(date_as_object=False), name=index.name)
    try:
        return pd.DatetimeIndex(index)
    except (TypeError, ValueError):
        # pandas refuses times whose UTC offsets differ.
        return _from_strings(index.map(str, na_action="ignore"))


def as_labels(index: pd.Index) -> pd.Index:
    """Dates, periods, durations or numbers wherever the index holds them, in whatever type."""
    if isinstance(index, pd.MultiIndex):
        raise InputError(
            f"The index has {index.nlevels} levels, but a series has one label a row. Select one series, or make "
            "the dates its only index."
        )
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex | pd.RangeIndex) or index.empty:
        return index
    if isinstance(index, pd.CategoricalIndex):
        return as_labels(pd.Index(np.asarray(index), name=index.name))
    kind = index.dtype.kind if index.dtype.kind in "iufmM" else infer_dtype(index)
    if kind in ("i", "u", "f", "integer", "floating", "mixed-integer-float"):
        return _from_numbers(pd.to_numeric(index))
    if kind in ("M", "date", "datetime", "datetime64"):
        return _from_dates(index)
    if kind in ("m", "timedelta"):
        return pd.to_timedelta(index.astype(object))
    if kind == "period":
        return pd.Index(list(index), name=index.name)
    return _from_strings(index) if kind == "string" else index


def _check_order(labels: pd.Index) -> None:
    """Shuffled row numbers are left by sorting a table on another column, and then sorting them is wrong."""
    if labels.dtype.kind == "i" and labels.name is None and not (labels.min() >= 1000 and labels.max() <= 2500):
        raise InputError(
            "The index holds row numbers that are repeated or out of order, so the order in time is unclear. Call "
            ".reset_index(drop=True) if the rows are oldest first, or .sort_index() if the numbers give the order."
        )


def _conflict(labels: pd.Index, values: Floats, clashes: pd.Index) -> InputError:
    shown = [
        f"{show_label(label)} has {' and '.join(f'{value:.15g}' for value in values[labels == label][:3])}"
        for label in clashes[:3]
    ]
    more = f", and {len(clashes) - 3:,} more" if len(clashes) > 3 else ""
    return RepeatedDatesError(
        f"Dates are repeated with different values: {'; '.join(shown)}{more}. Keep one value for each date, or "
        "separate the series if there are several."
    )


def observed_in_order(labels: pd.Index, values: Floats) -> tuple[pd.Index, Floats]:
    """The rows that have a value, oldest first and once each."""
    is_observed = ~np.isnan(values)
    if not is_observed.all():
        labels, values = labels[is_observed], values[is_observed]
    if labels.hasnans:
        raise InputError(f"The value {values[labels.isna()][0]:g} has no date. Give it one, or drop its row.")
    if labels.dtype.kind == "O" and not isinstance(labels, pd.PeriodIndex):
        return labels, values
    if not labels.is_monotonic_increasing:
        _check_order(labels)
        order = labels.argsort(kind="stable")
        labels, values = labels[order], values[order]
    if labels.is_unique:
        return labels, values
    is_repeat = labels.duplicated()
    differs = is_repeat[1:] & (np.diff(values) != 0)
    if differs.any():
        raise _conflict(labels, values, labels[1:][differs].unique())
    return labels[~is_repeat], values[~is_repeat]
