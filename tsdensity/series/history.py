"""A series laid out on its calendar: one row a step, with NaN at the gaps."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.checks import MAX_HORIZON, MAX_ROWS, check_count
from tsdensity._util.errors import CalendarWarning, InputError, warn
from tsdensity.distributions.origin import Origin
from tsdensity.series.calendars import Calendar, Events, Numbers, infer_calendar
from tsdensity.series.columns import Columns, Levels, as_frame, in_order_of_appearance, read_exog, read_known
from tsdensity.series.kept_freq import kept_freq
from tsdensity.series.labels import as_labels, is_undated, observed_in_order, show_label
from tsdensity.series.layout import continuing, following, kind_of, lay_out
from tsdensity.series.regressors import (
    align,
    align_future,
    align_onwards,
    check_coverage,
    check_reaches_end,
    dated_like,
    overlaid,
    padded,
    rows_at,
)
from tsdensity.series.values import as_values, one_column

_POSITIONS = Numbers()
_PRINTING_ERROR = 1e-12
"""Two values agree if they differ by less than this share, as one that has been through a text file does."""

_OFTEN_MISSING = 0.35
"""Beyond this share, being missing is part of a regressor's meaning, as when a discount is left blank."""

_NO_TIMES = np.zeros(0, np.int64)

_KEPT_BY_A_FORECAST = 250
"""How many of the latest steps a forecast carries with it, for its fan chart."""


@dataclass(frozen=True, eq=False)
class History:
    """What a model has seen. Build one with `as_history`.

    Attributes:
        values: One for each step of the calendar, NaN at gaps, read-only. The first and the last are observed. A
            table of several series has a column for each, and a row counts as observed if any series has a value.
        index: Their labels. A weekend or holiday of a trading calendar has no row.
        name: The series' name, or a tuple with a table's columns.
        calendar: The rule by which labels follow one another.
        exog: Explanatory variables, a column each. The row dated t is known at t; NaN where missing.
        exog_names: Their names.
        skipped: Empty steps that `extend` was given after the last value. The next undated value comes after them.
        known: Regressors that are known ahead. Row t describes step t, and the rows may run on past the last value.
            A category is stored as its code; NaN where missing.
        known_names: Their names.
        known_levels: For each of them, None if it holds numbers or booleans, else its categories by code. Codes are
            given in order of first appearance, so no later row changes one.
    """

    values: Floats
    index: pd.Index
    name: Hashable
    calendar: Calendar
    exog: Floats
    exog_names: tuple[Hashable, ...]
    skipped: int = 0
    known: Floats = field(default_factory=lambda: np.empty((0, 0)))
    known_names: tuple[Hashable, ...] = ()
    known_levels: Levels = ()

    def __post_init__(self) -> None:
        if not self.known_names:
            object.__setattr__(self, "known", np.empty((len(self), 0)))
        for table in (self.values, self.exog, self.known):
            table.setflags(write=False)

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<History of {self.name!r}: {self.describe()}>"

    def describe(self) -> str:
        """The count, the dates, the calendar and the gaps, in words."""
        is_missing = _is_missing(self.values)
        missing, gaps = int(is_missing.sum()), int((is_missing[1:] & ~is_missing[:-1]).sum())
        holes = "no gaps"
        if gaps:
            first = show_label(self.index[is_missing.argmax()])
            holes = f"{_counted(gaps, 'gap')} ({_counted(missing, 'step')} missing, the first at {first})"
        span = f"{show_label(self.index[0])} to {show_label(self.index[-1])}"
        return f"{_counted(len(self) - missing, 'value')}, {span}, {self.calendar}, {holes}"

    @property
    def names(self) -> tuple[Hashable, ...]:
        """One for each series."""
        return self.name if self.values.ndim > 1 and isinstance(self.name, tuple) else (self.name,)

    @property
    def has_regressors(self) -> bool:
        return bool(self.exog_names or self.known_names)

    @property
    def is_constant(self) -> bool:
        return bool(np.nanmin(self.values) == np.nanmax(self.values))

    def plain(self) -> "History":
        """Without what a model has attached to it."""
        return self

    def to_series(self) -> pd.Series:
        """The values as a new Series."""
        return pd.Series(self.values, self.index, name=self.name, copy=True)

    def to_pandas(self, start: int, stop: int) -> tuple[pd.Series, dict[str, pd.DataFrame]]:
        """Copies of some rows as `fit` and `append` take them: the values, and any regressors by their keywords."""
        index, regressors = self.index[start:stop], {}
        if self.exog_names:
            regressors["exog"] = as_frame(self.exog[start:stop], index, self.exog_names)
        if self.known_names:
            regressors["known_exog"] = self.known_frame(start, index)
        return pd.Series(self.values[start:stop], index, name=self.name, copy=True), regressors

    def known_frame(self, start: int, labels: pd.Index) -> pd.DataFrame:
        """A row of `known` for each of the labels, from row `start` on, with categories in place of their codes."""
        return as_frame(self.known[start : start + len(labels)], labels, self.known_names, self.known_levels)

    @property
    def has_stray_hole(self) -> Bools:
        """For each value, whether a known regressor is missing there. Such rows would blur the regressors' effects.

        A column that is often missing is not counted, nor are any if together they would take half the rows.
        """
        holes = np.isnan(self.known[: len(self)])
        found = holes[:, holes.mean(axis=0) < _OFTEN_MISSING].any(axis=1)
        return found & (found.mean() < 0.5)

    def future(self, horizon: int) -> pd.Index:
        """The next `horizon` labels; for irregular times, the step numbers from 1."""
        labels = following(self.calendar, self.index, check_count("horizon", horizon, MAX_HORIZON))
        if doubt := self.calendar.doubt(labels):
            warn(doubt, CalendarWarning)
        return labels

    def local_times(self, first: int, stop: int) -> Ints:
        """Those of some rows, which may reach into the `future`. They are kept, since every member of a pool asks."""
        kept, count = self.__dict__, len(self)
        if len(kept.setdefault("_latest_times", _NO_TIMES)) < count - first:
            kept["_latest_times"] = self.calendar.local_times(self.index[first:])
        if len(kept.setdefault("_times_ahead", _NO_TIMES)) < stop - count:
            kept["_times_ahead"] = self.calendar.local_times(self.future(stop - count))
        latest, ahead = kept["_latest_times"], kept["_times_ahead"][max(first - count, 0) : max(stop - count, 0)]
        return np.concatenate([latest[len(latest) - count + first :][: stop - first], ahead])

    def origin(self, horizon: int, cumulative: bool) -> Origin:
        """The end of the history, as a forecast of `horizon` steps keeps it."""
        # Copies, since a view would keep the whole history alive.
        values, index = self.values[-_KEPT_BY_A_FORECAST:].copy(), self.index[-_KEPT_BY_A_FORECAST:].copy(deep=True)
        return Origin(values, index, np.arange(1, horizon + 1), bool(cumulative), not isinstance(self.calendar, Events))

    def window(self, start: int | None, stop: int | None) -> "History":
        """The rows from `start` up to `stop`, on the same calendar, without gaps at either end.

        The later rows of `known` stay, since they were known ahead.
        """
        start, stop, _ = slice(start, stop).indices(len(self))
        rows = _observed_span(self.values[start:stop], f"The stretch from row {start} to {stop}")
        rows = slice(start + rows.start, start + rows.stop)
        values, index, exog = self.values[rows], self.index[rows], self.exog[rows]
        return replace(self, values=values, index=index, exog=exog, skipped=0, known=self.known[rows.start :])

    def common_rows(self, other: "History") -> int:
        """The number of leading rows on which two histories have the same labels, values and regressors."""
        count = min(len(self), len(other))
        if self is other or self.index[0] != other.index[0] or self.index[count - 1] != other.index[count - 1]:
            return count * (self is other)
        for name in ("values", "exog", "known"):
            mine, theirs = (getattr(history, name)[:count] for history in (self, other))
            differs = np.flatnonzero((mine != theirs) & ~(np.isnan(mine) & np.isnan(theirs)))
            count = int(differs[0]) // mine[0].size if differs.size else count
            if not count:
                break
        return count

    def future_exog(self, horizon: int, exog: Any = None) -> Floats:
        """The rows of `exog` for all steps of a forecast but the last, NaN where they are not given."""
        if exog is not None and not self.exog_names:
            raise InputError("This fit has no exogenous columns. Leave out exog, or pass it to fit as well.")
        if exog is None or horizon == 1:
            return np.full((horizon - 1, len(self.exog_names)), np.nan)
        # A row for the last step is of no use, but it is natural to give one.
        return align_future(read_exog(exog, self.exog_names), self.future(horizon - 1), self.index[-1:], spare=1)[0]

    def with_known(self, horizon: int, known_exog: Any = None, origin: int | None = None) -> "History":
        """A history whose `known` has a row for `horizon` steps after the row `origin`, by default the last.

        `known_exog` holds rows that follow the history. They take the place of any that are stored. A row may have
        holes, but the rows together must hold some value.
        """
        if not self.known_names:
            if known_exog is not None:
                raise InputError("This fit has no known_exog. Leave it out, or pass its past rows to fit as well.")
            return self
        history = self
        if known_exog is not None:
            columns = read_known(known_exog, self.known_names, self.known_levels)
            new, is_present = align_future(columns, self.future(horizon), self.index[-1:])
            ahead = overlaid(self.known[len(self) :], new, is_present)
            history = self._with_rows(len(self), ahead, columns.levels)
        first = len(self) if origin is None else origin + 1
        rows = history.known[first : first + horizon]
        if len(rows) < horizon or np.isnan(rows).all():
            step = len(rows) * (not np.isnan(rows).all())
            label = (
                self.index[first + step] if first + step < len(self) else self.future(first + step - len(self) + 1)[-1]
            )
            raise InputError(
                f"A {horizon:,}-step forecast needs known_exog for every step, but the column {self.known_names[0]!r} "
                f"has no value for step {step + 1:,} ({show_label(label)}). Pass the future rows as known_exog=, or "
                f"set freq if that is no step of the series ({self.calendar})."
            )
        return history

    def has_known(self, origins: Ints, steps: Ints | int, allows_holes: bool = True) -> Bools:
        """For each pair of an origin and a horizon, whether `known` has some value between them, or else every one."""
        if not self.known_names:
            return np.ones(len(origins), bool)
        filled, ends = np.append(0, (~np.isnan(self.known)).sum(axis=1).cumsum()), origins + steps + 1
        needed = 1 if allows_holes else steps * len(self.known_names)
        return (ends < len(filled)) & (filled.take(ends, mode="clip") - filled[origins + 1] >= needed)

    def _with_rows(self, first: int, rows: Floats, levels: Levels) -> "History":
        """The rows of `known` from `first` on are replaced. A future with no value at all is dropped."""
        rows, levels = in_order_of_appearance(rows, levels, self.known_levels)
        known = np.vstack([self.known[:first], rows])
        known = known[: len(self)] if np.isnan(known[len(self) :]).all() else known
        return replace(self, known=padded(known, len(self)), known_levels=levels)

    def _revised(self, new: pd.Series, exog: Any, known_exog: Any, revise: bool) -> "History":
        """This history, given values for dates that it has. Their regressors are replaced along with them."""
        labels, values = observed_in_order(as_labels(new.index), new.to_numpy())
        if (rows := self.index.get_indexer(labels)).min() < 0:
            raise InputError(
                f"The new data has a value for {show_label(labels[rows.argmin()])}, which is before the history's end "
                f"and is none of its steps ({show_label(self.index[0])} to {show_label(self.index[-1])}, "
                f"{self.calendar}). Leave it out, or fit again."
            )
        differs = ~np.isclose(self.values[rows], values, rtol=_PRINTING_ERROR, atol=0)
        if not revise and differs.any():
            row, value = rows[differs][0], values[differs][0]
            old = "no value" if np.isnan(self.values[row]) else f"{self.values[row]:.10g}"
            raise InputError(
                f"The history has {old} for {show_label(self.index[row])}, and the new data has {value:.10g}. Pass "
                "revise=True to replace the old values, or pass only later rows."
            )
        if not revise:
            return self
        tables, levels = {name: getattr(self, name).copy() for name in ("values", "exog", "known")}, self.known_levels
        tables["values"][rows] = values
        given = {"exog": exog is not None and read_exog(exog, self.exog_names)}
        given["known"] = known_exog is not None and read_known(known_exog, self.known_names, levels)
        for name, columns in given.items():
            if columns:
                found, is_present = rows_at(columns, labels)
                tables[name][rows[is_present]] = found[is_present]
                levels = columns.levels if name == "known" else levels
        return replace(self, known_levels=levels, **tables)

    def _without_overlap(self, new: pd.Series, exog: Any, known_exog: Any, revise: bool) -> "History | None":
        """`extend`, if some of the dated values are not after the end."""
        labels = as_labels(new.index)
        if kind_of(labels) != kind_of(self.index) or (
            labels.dtype.kind == "O" and not isinstance(labels, pd.PeriodIndex)
        ):
            return None
        if not (is_old := np.asarray(labels <= self.index[-1]) & ~np.isnan(new.to_numpy())).any():
            return None
        exog, known_exog = (dated_like(table, new.index) for table in (exog, known_exog))
        revised = self._revised(new[is_old], exog, known_exog, revise)
        return revised.extend(new[np.asarray(labels > self.index[-1])], exog, known_exog)

    def extend(self, new: Any, exog: Any = None, known_exog: Any = None, revise: bool = False) -> "History":
        """A longer history, of which this one is an exact prefix unless it is to `revise` its values.

        `new` is a number, a list or an array for the next steps, or a dated Series or History, which may leave a gap
        or repeat dates with their values. `exog` holds the new rows' explanatory variables. So does `known_exog`,
        unless they are stored already, and it may run on into the future.
        """
        by_position = False
        if isinstance(new, History):
            by_position = known_exog is None
            new, exog, known_exog = new._as_arguments(exog, known_exog)
        new = one_column(new)
        values = as_values([new] if np.isscalar(new) or new is None or new is pd.NA else new, "The new data")
        self._check_new(len(values), exog, known_exog)
        is_dated = isinstance(new, pd.Series) and (not is_undated(new.index) or self.index.dtype.kind == "i")
        if is_dated and (whole := self._without_overlap(pd.Series(values, new.index), exog, known_exog, revise)):
            return whole
        is_empty = np.isnan(values).all()
        if is_empty and known_exog is None:
            return self if is_dated else replace(self, skipped=self.skipped + len(values))
        if not is_dated and isinstance(self.calendar, Events):
            # No time can be invented for the new values, so the rows are numbered from here on.
            numbered = replace(self, index=pd.RangeIndex(len(self)), calendar=_POSITIONS, skipped=0)
            return numbered.extend(new, exog, known_exog)
        if is_dated:
            given = as_labels(new.index)
        else:
            given = following(self.calendar, self.index, self.skipped + len(values))[self.skipped :]
        if is_empty:
            longer = self.extend(new, exog)
        elif is_dated:
            longer = self._extend_dated(given, values, exog)
        elif not self.skipped and not np.isnan(values).any():
            longer = self._joined(given, values, exog, given, by_position=True)
        else:
            skipped = len(values) - _observed_span(values, "The new data").stop
            longer = replace(self._extend_dated(given, values, exog), skipped=skipped)
        return self._carry_known(longer, known_exog, given, by_position) if self.known_names else longer

    def _check_new(self, count: int, exog: Any, known_exog: Any) -> None:
        if len(self) + count > MAX_ROWS:
            raise InputError(f"The history would pass the limit of {MAX_ROWS:,} rows. Fit again on the latest ones.")
        if exog is None and self.exog_names:
            raise InputError(f"The history has the exog columns {list(self.exog_names)}. Pass their new rows as exog.")
        for role, given, names in (("exog", exog, self.exog_names), ("known_exog", known_exog, self.known_names)):
            if given is not None and not names:
                raise InputError(f"The history has no {role} to extend. Fit again with {role}, or leave it out.")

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
            columns = read_exog(exog, self.exog_names)
            rows = align(columns, given, labels, by_position and len(columns) == len(values))
        values, rows = np.concatenate([self.values, values]), np.concatenate([self.exog, rows])
        index = self.index.append(labels.rename(self.index.name))
        return replace(self, values=values, index=index, exog=rows, skipped=0)

    def _carry_known(self, longer: "History", known_exog: Any, given: pd.Index, by_position: bool) -> "History":
        """The longer history with its rows of `known`: those that are given, and else those that were stored."""
        # The last old label leads, so that there is one to count the future from even if nothing is new.
        wanted, levels = longer.index[len(self) - 1 :], self.known_levels
        rows = self.known[len(self) - 1 :]
        if not isinstance(self.calendar, Events):
            # By label, since the new values may pass over a day on which a market was closed.
            labels = self.index[-1:].append(following(self.calendar, self.index, len(rows))[:-1])
            stored = Columns("known_exog", rows, labels, self.known_names, levels, is_numbered=False)
            rows, _ = align_onwards(stored, labels, wanted, self.calendar)
        rows = padded(rows, len(wanted))
        is_covered = not np.isnan(rows[len(wanted) - 1]).all()
        if known_exog is not None:
            columns = read_known(known_exog, self.known_names, levels)
            new, is_present = align_onwards(columns, given, wanted, self.calendar, by_position)
            if not is_present.any():
                check_reaches_end(columns, wanted, is_present)
            rows, levels = overlaid(rows, new, is_present), columns.levels
            is_covered |= is_present[len(wanted) - 1]
        if len(wanted) > 1 and not is_covered:
            raise InputError(
                f"The history has the known_exog columns {list(self.known_names)}, but no row of them for "
                f"{show_label(wanted[-1])}. Pass the new rows as known_exog."
            )
        return longer._with_rows(len(self), rows[1:], levels)

    def _as_arguments(self, exog: Any, known_exog: Any) -> tuple[pd.Series, Any, Any]:
        """The series, and its own regressors where no others are given. The rows of `known` go by position."""
        if exog is None and self.exog_names:
            exog = as_frame(self.exog, self.index, self.exog_names)
        if known_exog is None and self.known_names:
            known_exog = self.known_frame(0, pd.RangeIndex(len(self.known)))
        return self.to_series(), exog, known_exog


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _is_missing(values: Floats) -> Bools:
    return np.isnan(values if values.ndim == 1 else np.fmax.reduce(values, axis=1))


def _observed_span(values: Floats, what: str) -> slice:
    """From the first observed value to the last."""
    if len(values) and not _is_missing(values[[0, -1]]).any():
        return slice(0, len(values))
    observed = np.flatnonzero(~_is_missing(values))
    if not observed.size:
        cause = f"all of its {len(values):,} values are missing" if len(values) else "it has no values"
        raise InputError(f"{what} is empty: {cause}. Pass some observations.")
    return slice(int(observed[0]), int(observed[-1]) + 1)


def as_history(x: Any, exog: Any = None, freq: Any = None, known_exog: Any = None) -> History:
    """A series on its calendar. An absent row and an empty value mean the same, unless `known_exog` has that row.

    Args:
        x: A Series, a one-column DataFrame, an array or a list. A `History` passes through.
        exog: Explanatory variables: matched by date if they have dates, else row by row.
        freq: The calendar, if it is not to be inferred: a word such as "monthly", "trading" or "irregular", a pandas
            frequency, an exchange such as "XNYS", or an offset such as `CustomBusinessDay(holidays=...)`.
        known_exog: Regressors that are known ahead: numbers, booleans or categories. They are matched as `exog` is,
            and may run on into the future.

    Examples:
        >>> months = pd.to_datetime(["2024-01-31", "2024-02-29", "2024-04-30"])
        >>> history = as_history(pd.Series([1.0, 2.0, 4.0], months))
        >>> history.values
        array([ 1.,  2., nan,  4.])
        >>> str(history.future(1)[0].date())
        '2024-05-31'
    """
    is_own_known = isinstance(x, History) and known_exog is None
    if isinstance(x, History):
        if exog is None and freq is None and known_exog is None:
            return x
        freq = x.calendar if freq is None else freq
        x, exog, known_exog = x._as_arguments(exog, known_exog)
    freq = kept_freq(x) if freq is None else freq
    x = one_column(x)
    values = as_values(x)
    rows = _observed_span(values, "The series")
    is_series = isinstance(x, pd.Series)
    given = as_labels(x.index) if is_series else pd.RangeIndex(len(values))
    calendar: Calendar = _POSITIONS
    known = None if known_exog is None else read_known(known_exog)
    if is_undated(given) and freq is None:
        index = given if rows == slice(0, len(values)) else given[rows]
        values = values[rows]
    else:
        labels, values = observed_in_order(given, values)
        calendar = infer_calendar(labels if known is None else _with_described(labels, given, known), freq)
        index, values = lay_out(calendar, labels, values)
    history = History(values, index, x.name if is_series else None, calendar, np.empty((len(values), 0)), ())
    if exog is not None:
        history = _with_exog(history, read_exog(exog), given, by_position=not is_series)
    if known is not None:
        history = _with_known(history, known, given, by_position=is_own_known or not is_series)
    return history


def _with_described(observed: pd.Index, given: pd.Index, known: Columns) -> pd.Index:
    """The labels that show the calendar. An empty row that the regressors list too is a gap, and not a closure."""
    if known.labels is None or kind_of(known.labels) != kind_of(given) or len(given) == len(observed):
        return observed
    described = given.intersection(known.labels)
    return observed.union(described[(described > observed[0]) & (described < observed[-1])])


def _with_exog(history: History, columns: Columns, given: pd.Index, by_position: bool) -> History:
    rows = align(columns, given, history.index, by_position)
    check_coverage(columns, rows, ~np.isnan(history.values))
    return replace(history, exog=rows, exog_names=columns.names)


def _with_known(history: History, columns: Columns, given: pd.Index, by_position: bool) -> History:
    rows, is_present = align_onwards(columns, given, history.index, history.calendar, by_position)
    check_reaches_end(columns, history.index, is_present[: len(history)])
    check_coverage(columns, rows[: len(history)], ~np.isnan(history.values))
    return replace(history, known=rows, known_names=columns.names)._with_rows(0, rows, columns.levels)
