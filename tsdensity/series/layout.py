"""Put observations on a calendar, with a row for each step that they miss."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import MAX_HORIZON, MAX_ROWS
from tsdensity._util.errors import InputError
from tsdensity.series.calendars import Calendar
from tsdensity.series.labels import show_label

MAX_EMPTY_ROWS = 2_000_000
"""Gaps may add this many rows, or ten for each observation if that is more."""


def _between(labels: pd.Index, row: int) -> str:
    return f"{show_label(labels[row])} and {show_label(labels[row + 1])}"


def _check_steps(calendar: Calendar, labels: pd.Index, steps: Ints) -> None:
    if steps.min() < 1:
        raise InputError(
            f"{_between(labels, int(steps.argmin()))} fall in the same step of the calendar ({calendar}). Drop one "
            "of them, or set freq to a shorter step or to 'irregular'."
        )
    rows = steps.sum(dtype=float) + 1
    if rows > MAX_ROWS or rows - len(labels) > max(MAX_EMPTY_ROWS, 10 * len(labels)):
        raise InputError(
            f"On its calendar ({calendar}) the series would take {rows:,.0f} rows for {len(labels):,} values; the "
            f"longest hole is between {_between(labels, int(steps.argmax()))}. Correct those dates, keep one side "
            "of the hole, or set freq to 'irregular'."
        )


def lay_out(calendar: Calendar, labels: pd.Index, values: Floats) -> tuple[pd.Index, Floats]:
    """Sorted observations with a NaN row at each missing step. Observed labels stay as they are."""
    steps = calendar.steps(labels)
    if (steps == 1).all():
        return labels, values
    _check_steps(calendar, labels, steps)
    rows = np.concatenate([[0], np.cumsum(steps)])
    filled = np.full(rows[-1] + 1, np.nan)
    filled[rows] = values
    empty = np.flatnonzero(np.isnan(filled))
    before = np.repeat(np.arange(len(steps)), steps - 1)
    order = np.empty(len(filled), dtype=np.intp)
    order[np.concatenate([rows, empty])] = np.arange(len(filled))
    return labels.append(calendar.shift(labels[before], empty - rows[before]))[order], filled


def following(calendar: Calendar, labels: pd.Index, count: int) -> pd.Index:
    """The next `count` labels, or an error if they pass the last date that the index can hold."""
    try:
        return calendar.following(labels, count)
    except (OverflowError, NotImplementedError, pd.errors.OutOfBoundsDatetime):
        raise InputError(
            f"{count:,} steps after {show_label(labels[-1])} is beyond the dates that this index can hold. Ask for "
            "fewer, or pass the values without dates."
        ) from None


def following_until(calendar: Calendar, labels: pd.Index, last: Hashable, guess: int = 1) -> pd.Index:
    """The next labels up to `last`, but no more than the longest horizon. `guess` is about how many they are."""
    future = following(calendar, labels, guess)
    while future[-1] < last and len(future) < MAX_HORIZON:
        future = following(calendar, labels, min(2 * len(future), MAX_HORIZON))
    return future[future <= last]


def kind_of(labels: pd.Index) -> str:
    """In words, what the labels are. Only labels of one kind can be compared."""
    if isinstance(labels, pd.DatetimeIndex):
        return "dates without a time zone" if labels.tz is None else "dates with a time zone"
    return {"i": "numbers", "f": "numbers", "m": "durations"}.get(labels.dtype.kind, f"labels of type {labels.dtype}")


def continuing(old: pd.Index, new: pd.Index) -> pd.Index:
    """The last old label and then the new ones, which must be of the same kind and later."""
    if kind_of(old) != kind_of(new):
        raise InputError(
            f"The history has {kind_of(old)}, but the new data has {kind_of(new)}. Give it the same kind of index."
        )
    if getattr(old, "tz", None) is not None:
        new = new.tz_convert(old.tz)
    is_ordered = isinstance(old, pd.PeriodIndex) or old.dtype.kind != "O"
    if is_ordered and new[0] <= old[-1]:
        raise InputError(
            f"The new data begins at {show_label(new[0])}, but the history already runs to {show_label(old[-1])}. "
            "Pass only later rows, or plain values for the next steps."
        )
    return old[-1:].append(new.rename(old.name))
