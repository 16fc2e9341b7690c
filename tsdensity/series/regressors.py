"""The one aligner of regressors: which of their rows belongs to which step of a series.

Rows with labels are matched by label. Others go with the series' rows one by one, if their count leaves no doubt.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.checks import MAX_HORIZON, check_cells
from tsdensity._util.errors import InputError
from tsdensity.series.calendars import Calendar, Events
from tsdensity.series.columns import Columns
from tsdensity.series.labels import is_undated, show_label
from tsdensity.series.layout import following, following_until, kind_of

_FEWEST_VALUES, _LEAST_SHARE = 10, 0.1
"""Regressors may begin late, but if none has this many values or meets this share, they are another period's."""
_MOST_REGULAR_HOLES = 0.5
"""A column that has values at even intervals, and at under this share of the dates, has another frequency."""


def align(columns: Columns, given: pd.Index, wanted: pd.Index, by_position: bool = False) -> Floats:
    """A row for each label of `wanted`, NaN where there is none. Rows without labels belong to the labels `given`."""
    if by_position or columns.labels is None:
        if len(columns) != len(given):
            raise _miscounted(columns, given)
        columns = replace(columns, labels=given)
    rows, is_present = rows_at(columns, wanted)
    check_reaches_end(columns, wanted, is_present)
    return rows


def align_onwards(
    columns: Columns, given: pd.Index, wanted: pd.Index, calendar: Calendar, by_position: bool = False
) -> tuple[Floats, Bools]:
    """As `align`, and then a row for each later step that the columns reach; also which of all these they have."""
    beyond = columns.values[:0]
    if by_position or columns.labels is None:
        is_unclear = columns.is_numbered and not by_position and _could_be_row_numbers(given, len(columns))
        if len(columns) < len(given) or (len(columns) > len(given) and (is_unclear or not _ends_last(given))):
            raise _miscounted(columns, given)
        beyond = columns.values[len(given) :]
        columns = replace(columns, values=columns.values[: len(given)], labels=given)
    rows, is_present = rows_at(columns, wanted)
    later, is_later_present = rows_at(columns, _labels_after(columns, wanted, calendar))
    return np.vstack([rows, later, beyond]), np.concatenate([is_present, is_later_present, np.ones(len(beyond), bool)])


def align_future(columns: Columns, future: pd.Index, last: pd.Index, spare: int = 0) -> tuple[Floats, Bools]:
    """A row for each label of `future`, which follows the label in `last`, and which of them the columns have.

    Without labels there must be a row for each step, and at most `spare` more: a longer table may well begin in the
    past.
    """
    needed = len(future)
    request = f"The forecast needs the next {needed:,} row(s) of {columns.role}, from {show_label(future[0])} on"
    is_event = kind_of(future) != kind_of(last) or future.name != last.name
    if columns.labels is not None and is_event and kind_of(columns.labels) == kind_of(last):
        # Irregular times have no future dates: their steps are the later rows, in order.
        rows, is_present = rows_at(columns, _labels_after(columns, last, Events())[:needed])
        rows, is_present = padded(rows, needed), np.arange(needed) < len(is_present)
    elif columns.labels is not None:
        rows, is_present = rows_at(columns, future)
    elif needed <= len(columns) <= needed + spare:
        return columns.values[:needed], np.ones(needed, bool)
    elif columns.is_numbered and not is_event and _could_be_row_numbers(future, len(columns)):
        return rows_at(replace(columns, labels=pd.RangeIndex(len(columns))), future)
    elif len(columns) < needed:
        raise InputError(f"{request}, but it has {len(columns):,}. Add the missing rows.")
    else:
        raise InputError(
            f"{request}, but it has {len(columns):,} rows without dates, so it is unclear which are meant. Pass only "
            "the future rows, or give them their dates."
        )
    if not is_present.any():
        raise InputError(f"{request}, but has none of them: {_extent(columns)}. Pass the future rows.")
    return rows, is_present


def check_reaches_end(columns: Columns, wanted: pd.Index, is_present: Bools) -> None:
    """Refuse columns that have none of the labels, or stop before the last."""
    if not is_present.any():
        raise InputError(
            f"{columns.role} has none of the series' dates, which run from {wanted[0]} to {wanted[-1]}: "
            f"{_extent(columns)}. Give both the same kind of index, in the same time zone."
        )
    if not is_present[len(wanted) - 1] and not len(_later(columns, wanted)):
        last = wanted[np.flatnonzero(is_present[: len(wanted)])[-1]]
        raise InputError(
            f"{columns.role} ends at {show_label(last)}, before the series does at {show_label(wanted[-1])}. Add its "
            "last rows, with NaN for what is unknown, or end the series earlier."
        )


def check_coverage(columns: Columns, rows: Floats, is_observed: Bools) -> None:
    """Refuse columns that have nothing to do with the series' dates. Holes of any other kind only widen a forecast."""
    has_values = ~np.isnan(rows[is_observed].T)
    if not has_values.any():
        raise InputError(
            f"The {columns.role} column {columns.names[0]!r} is missing (NaN) at every date of the series. Fill it, or "
            "leave it out."
        )
    if (most := has_values.sum(axis=1).max()) < min(_FEWEST_VALUES, _LEAST_SHARE * is_observed.sum()):
        raise InputError(
            f"{columns.role} has a value at only {most:,} of the series' {is_observed.sum():,} dates. Check its dates, "
            "or leave it out."
        )
    for name, levels, has_value in zip(columns.names, columns.levels, has_values, strict=True):
        spacings = np.diff(np.flatnonzero(has_value))
        if len(spacings) > 1 and spacings.min() > max(1 / _MOST_REGULAR_HOLES, spacings.max() / 2):
            fill = "with .ffill() or .fillna(0)" if levels is None else "with a category such as 'none'"
            raise InputError(
                f"The {columns.role} column {name!r} has a value at only {has_value.sum():,} of the series' "
                f"{len(has_value):,} dates. Give it the series' dates and frequency, filling the others {fill} if that "
                "is what they mean."
            )


def dated_like(table: Any, labels: pd.Index) -> Any:
    """Regressors under the series' labels, if they have none of their own and so go with its rows one by one."""
    if table is None or not is_undated((frame := pd.DataFrame(table)).index) or is_undated(labels):
        return table
    if len(frame) != len(labels):
        raise InputError(
            "The new values repeat some dates, so their regressors need dates too, or a row for each value."
        )
    return frame.set_axis(labels)


def padded(rows: Floats, count: int) -> Floats:
    """A copy with at least `count` rows, the added ones NaN."""
    return np.vstack([rows, np.full((max(count - len(rows), 0), rows.shape[1]), np.nan)])


def overlaid(old: Floats, new: Floats, is_present: Bools) -> Floats:
    """The new rows where they are present, and the old ones elsewhere, as far as either reaches."""
    places = np.flatnonzero(is_present)
    rows = padded(old, places.max(initial=-1) + 1)
    rows[places] = new[places]
    return rows


def _miscounted(columns: Columns, given: pd.Index) -> InputError:
    return InputError(
        f"{columns.role} has {len(columns):,} rows and the series {len(given):,}. Give both the same rows or dates."
    )


def _could_be_row_numbers(labels: pd.Index, count: int) -> bool:
    """Whether the labels pick other rows from a default index of that length than their positions would."""
    return labels.dtype.kind == "i" and not is_undated(labels) and labels.min() > 0 and labels.max() < count


def _ends_last(labels: pd.Index) -> bool:
    return not _is_ordered(labels) or labels[-1] == labels.max()


def _is_ordered(labels: pd.Index) -> bool:
    return isinstance(labels, pd.PeriodIndex) or labels.dtype.kind != "O"


def _extent(columns: Columns) -> str:
    labels = columns.labels
    if labels is None or labels.empty:
        return f"it has {len(columns):,} rows"
    first, last = (labels.min(), labels.max()) if _is_ordered(labels) else (labels[0], labels[-1])
    return f"it has {kind_of(labels)}, from {show_label(first)} to {show_label(last)}"


def _later(columns: Columns, wanted: pd.Index) -> pd.Index:
    """The columns' own labels after the last that is wanted, in order."""
    labels = columns.labels
    if labels is None or kind_of(labels) != kind_of(wanted):
        return wanted[:0]
    if _is_ordered(labels):
        return labels[labels > wanted[-1]].unique().sort_values()
    ends = np.flatnonzero(labels == wanted[-1])
    return labels[ends[-1] + 1 :] if ends.size else labels[:0]


def _labels_after(columns: Columns, wanted: pd.Index, calendar: Calendar) -> pd.Index:
    later = _later(columns, wanted)
    if later.empty or isinstance(calendar, Events):
        return later
    if len(later) > MAX_HORIZON:
        return following(calendar, wanted, len(later))
    return following_until(calendar, wanted, later[-1], len(later))


def rows_at(columns: Columns, wanted: pd.Index) -> tuple[Floats, Bools]:
    check_cells(columns.role, len(wanted), len(columns.names))
    labels, values = columns.labels, columns.values
    assert labels is not None
    if labels.equals(wanted):
        return values, np.ones(len(wanted), bool)
    if wanted.empty or kind_of(labels) != kind_of(wanted):
        return padded(values[:0], len(wanted)), np.zeros(len(wanted), bool)
    if not labels.is_unique:
        groups = pd.DataFrame(values, labels).groupby(level=0)
        differs = (groups.nunique() > 1).any(axis=1)
        if differs.any():
            raise InputError(
                f"{columns.role} has different values for {show_label(differs.idxmax())}. Keep one row for each date."
            )
        merged = groups.first()
        labels, values = merged.index, merged.to_numpy()
    positions = labels.get_indexer(wanted)
    return padded(values, len(values) + 1)[positions], positions >= 0
