"""A series laid out on its calendar: one row a step, with NaN at the gaps."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_HORIZON, MAX_ROWS, check_count
from tsdensity._util.errors import InputError
from tsdensity.distributions.origin import Origin
from tsdensity.series.calendars import Calendar, Events, Numbers, infer_calendar
from tsdensity.series.labels import as_labels, is_undated, observed_in_order, show_label
from tsdensity.series.layout import continuing, following, lay_out
from tsdensity.series.values import align_exog, as_values, one_column

_POSITIONS = Numbers()
_KEPT_BY_A_FORECAST = 250
"""How many of the latest steps a forecast carries with it, for its fan chart."""


@dataclass(frozen=True, eq=False)
class History:
    """What a model has seen. Build one with `as_history`.

    Attributes:
        values: One for each step of the calendar, NaN at gaps, read-only. The first and the last are observed.
        index: Their labels. A weekend or holiday of a trading calendar has no row.
        name: The series' name.
        calendar: The rule by which labels follow one another.
        exog: Explanatory variables, a column each. The row dated t is known at t; NaN where missing.
        exog_names: Their names.
        skipped: Empty steps that `extend` was given after the last value. The next undated value comes after them.
    """

    values: Floats
    index: pd.Index
    name: Hashable
    calendar: Calendar
    exog: Floats
    exog_names: tuple[Hashable, ...]
    skipped: int = 0

    def __post_init__(self) -> None:
        self.values.setflags(write=False)
        self.exog.setflags(write=False)

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<History of {self.name!r}: {self.describe()}>"

    def describe(self) -> str:
        """The count, the dates, the calendar and the gaps, in words."""
        is_missing = np.isnan(self.values)
        missing, gaps = int(is_missing.sum()), int((is_missing[1:] & ~is_missing[:-1]).sum())
        holes = "no gaps"
        if gaps:
            first = show_label(self.index[is_missing.argmax()])
            holes = f"{_counted(gaps, 'gap')} ({_counted(missing, 'step')} missing, the first at {first})"
        span = f"{show_label(self.index[0])} to {show_label(self.index[-1])}"
        return f"{_counted(len(self) - missing, 'value')}, {span}, {self.calendar}, {holes}"

    def to_series(self) -> pd.Series:
        """The values as a new Series."""
        return pd.Series(self.values, self.index, name=self.name, copy=True)

    def future(self, horizon: int) -> pd.Index:
        """The next `horizon` labels; for irregular times, the step numbers from 1."""
        return following(self.calendar, self.index, check_count("horizon", horizon, MAX_HORIZON))

    def origin(self, horizon: int, cumulative: bool) -> Origin:
        """The end of the history, as a forecast of `horizon` steps keeps it."""
        # Copies, since a view would keep the whole history alive.
        values, index = self.values[-_KEPT_BY_A_FORECAST:].copy(), self.index[-_KEPT_BY_A_FORECAST:].copy(deep=True)
        return Origin(values, index, np.arange(1, horizon + 1), bool(cumulative), not isinstance(self.calendar, Events))

    def window(self, start: int | None, stop: int | None) -> "History":
        """The rows from `start` up to `stop`, on the same calendar, without gaps at either end."""
        start, stop, _ = slice(start, stop).indices(len(self))
        rows = _observed_span(self.values[start:stop], f"The stretch from row {start} to {stop}")
        rows = slice(start + rows.start, start + rows.stop)
        return History(self.values[rows], self.index[rows], self.name, self.calendar, self.exog[rows], self.exog_names)

    def extend(self, new: Any, exog: Any = None) -> "History":
        """A longer history, of which this one is an exact prefix.

        `new` is a number, a list or an array for the next steps, or a dated Series or History that begins after the
        end and may leave a gap. `exog` holds the new rows' explanatory variables.
        """
        if isinstance(new, History):
            new, exog = new.to_series(), new._exog_frame() if exog is None else exog
        new = one_column(new)
        values = as_values([new] if np.isscalar(new) or new is None or new is pd.NA else new, "The new data")
        self._check_new(len(values), exog)
        is_dated = isinstance(new, pd.Series) and (not is_undated(new.index) or self.index.dtype.kind == "i")
        if np.isnan(values).all():
            return self if is_dated else replace(self, skipped=self.skipped + len(values))
        if is_dated:
            return self._extend_dated(as_labels(new.index), values, exog)
        if isinstance(self.calendar, Events):
            # No time can be invented for the new values, so the rows are numbered from here on.
            return replace(self, index=pd.RangeIndex(len(self)), calendar=_POSITIONS, skipped=0).extend(new, exog)
        given = following(self.calendar, self.index, self.skipped + len(values))[self.skipped :]
        if not self.skipped and not np.isnan(values).any():
            return self._joined(given, values, exog, given, by_position=True)
        skipped = len(values) - _observed_span(values, "The new data").stop
        return replace(self._extend_dated(given, values, exog), skipped=skipped)

    def _check_new(self, count: int, exog: Any) -> None:
        if len(self) + count > MAX_ROWS:
            raise InputError(f"The history would pass the limit of {MAX_ROWS:,} rows. Fit again on the latest ones.")
        if exog is None and self.exog_names:
            raise InputError(f"The history has the exog columns {list(self.exog_names)}. Pass their new rows as exog.")
        if exog is not None and not self.exog_names:
            raise InputError("The history has no exog to extend. Fit again with exog, or leave it out.")

    def _extend_dated(self, given: pd.Index, values: Floats, exog: Any) -> "History":
        labels, values = observed_in_order(given, values)
        labels = continuing(self.index, labels)
        labels, values = lay_out(self.calendar, labels, np.concatenate([self.values[-1:], values]))
        return self._joined(labels[1:], values[1:], exog, given)

    def _joined(
        self, labels: pd.Index, values: Floats, exog: Any, given: pd.Index, by_position: bool = False
    ) -> "History":
        rows: Floats = np.empty((len(values), 0))
        if self.exog_names:
            rows, _ = align_exog(
                exog, given, labels, self.exog_names, by_position and np.shape(exog)[:1] == values.shape
            )
        values, rows = np.concatenate([self.values, values]), np.concatenate([self.exog, rows])
        index = self.index.append(labels.rename(self.index.name))
        return History(values, index, self.name, self.calendar, rows, self.exog_names)

    def _exog_frame(self) -> pd.DataFrame | None:
        return pd.DataFrame(self.exog, self.index, list(self.exog_names)) if self.exog_names else None


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _observed_span(values: Floats, what: str) -> slice:
    """From the first observed value to the last."""
    if len(values) and not np.isnan(values[0]) and not np.isnan(values[-1]):
        return slice(0, len(values))
    observed = np.flatnonzero(~np.isnan(values))
    if not observed.size:
        cause = f"all of its {len(values):,} values are missing" if len(values) else "it has no values"
        raise InputError(f"{what} is empty: {cause}. Pass some observations.")
    return slice(int(observed[0]), int(observed[-1]) + 1)


def as_history(x: Any, exog: Any = None, freq: Any = None) -> History:
    """A series on its calendar. An absent row and an empty value mean the same thing.

    Args:
        x: A Series, a one-column DataFrame, an array or a list. A `History` passes through.
        exog: Explanatory variables: matched by date if they have dates, else row by row.
        freq: The calendar, if it is not to be inferred: a word such as "monthly", "trading" or "irregular", a pandas
            frequency, or an offset such as `CustomBusinessDay(holidays=...)`.

    Examples:
        >>> months = pd.to_datetime(["2024-01-31", "2024-02-29", "2024-04-30"])
        >>> history = as_history(pd.Series([1.0, 2.0, 4.0], months))
        >>> history.values
        array([ 1.,  2., nan,  4.])
        >>> str(history.future(1)[0].date())
        '2024-05-31'
    """
    if isinstance(x, History):
        if exog is None and freq is None:
            return x
        return as_history(
            x.to_series(), x._exog_frame() if exog is None else exog, x.calendar if freq is None else freq
        )
    x = one_column(x)
    values = as_values(x)
    rows = _observed_span(values, "The series")
    is_series = isinstance(x, pd.Series)
    given = as_labels(x.index) if is_series else pd.RangeIndex(len(values))
    calendar: Calendar = _POSITIONS
    if is_undated(given) and freq is None:
        index = given if rows == slice(0, len(values)) else given[rows]
        values = values[rows]
    else:
        labels, values = observed_in_order(given, values)
        calendar = infer_calendar(labels, freq)
        index, values = lay_out(calendar, labels, values)
    no_exog = np.empty((len(values), 0)), ()
    table, names = no_exog if exog is None else align_exog(exog, given, index, by_position=not is_series)
    return History(values, index, x.name if is_series else None, calendar, table, names)
