"""Each series of a panel with its own regressors."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.errors import InputError
from tsdensity._util.held_warnings import held_warnings
from tsdensity.series.calendars import Calendar, Events
from tsdensity.series.history import History, as_history
from tsdensity.series.labels import as_labels, is_undated
from tsdensity.series.layout import following_until, kind_of
from tsdensity.series.panel import ID, TIME, VALUE, labels_of, rows_by_name, split

_FEWEST_DATES = 10
"""Fewer may seem to be every second day, or business days, by chance."""


@dataclass(frozen=True, eq=False)
class Inputs:
    """A series, and by keyword of `fit` the pieces of its regressors: from the panel itself, then from beside it.

    A series with too few dates to show its calendar takes the panel's `usual` one, if it fills half of its steps.
    """

    x: Any
    pieces: dict[str, list[Any]]
    usual: Calendar | None = None

    def history(self, freq: Any) -> History:
        if freq is None and self.usual:
            with suppress(InputError):
                history = as_history(self.x, freq=self.usual, **self.regressors())
                if np.isnan(history.values).mean() < 0.5:
                    return history
        return as_history(self.x, freq=freq, **self.regressors())

    def after(self, earlier: History) -> "Inputs":
        """These rows and earlier ones, to be read afresh: a few dates may not have shown their calendar."""
        x, regressors = earlier.to_pandas(0, len(earlier))
        new = self.regressors(optional=True)
        pieces = {role: [old, pd.DataFrame(new[role])] if role in new else [old] for role, old in regressors.items()}
        values = _joined(x.to_frame(VALUE), pd.Series(self.x).to_frame(VALUE))[VALUE]
        return Inputs(values.rename(x.name), pieces, self.usual)

    def lead(self, history: History, horizon: int) -> int:
        """The number of steps before the future rows of `known_exog`, if those are as many as the horizon.

        Such rows name the dates that are wanted, also of a series whose last values are missing.
        """
        future = self.pieces.get("known_exog", [])[-1:]
        if not future or not isinstance(future[0], pd.DataFrame | pd.Series) or len(future[0]) != horizon:
            return 0
        labels = as_labels(future[0].index)
        if is_undated(labels) or labels.dtype == object or kind_of(labels) != kind_of(history.future(1)):
            return 0
        return int(np.sum(following_until(history.calendar, history.index, labels.min()) < labels.min()))

    def regressors(self, optional: bool = False) -> dict[str, Any]:
        """By keyword. Each series joins its own, so that bad rows cost only that series."""
        for role, pieces in self.pieces.items():
            if not pieces and not optional:
                raise InputError(f"{role} has no rows for this series. Add them, under the same name.")
        return {
            role: pieces[0] if len(pieces) == 1 else _joined(*pieces) for role, pieces in self.pieces.items() if pieces
        }


def with_usual_calendar(series: dict[Hashable, Inputs], longest: History | None = None) -> dict[Hashable, Inputs]:
    """The series with few dates are offered the calendar of the `longest`, which is by default one of these."""
    is_dated = (isinstance(getattr(each.x, "index", None), pd.DatetimeIndex) for each in series.values())
    counts = {name: series[name].x.count() for name in compress(series, is_dated)}
    if short := [name for name, count in counts.items() if count < _FEWEST_DATES]:
        with suppress(InputError), held_warnings():
            longest = longest or as_history(series[max(counts, key=counts.__getitem__)].x)
            is_regular = isinstance(longest.index, pd.DatetimeIndex) and not isinstance(longest.calendar, Events)
            if is_regular and len(longest) >= _FEWEST_DATES:
                return series | {name: replace(series[name], usual=longest.calendar) for name in short}
    return series


def with_future(history: History, horizon: int, future: Any = None) -> History:
    """`History.with_known`, but a column that has never changed, such as a region, needs no future rows."""
    past = history.known_frame(0, history.index)
    if constants := {name: column.dropna().iloc[0] for name, column in past.items() if column.nunique() == 1}:
        if future is None and len(constants) == past.shape[1] and len(history.known) == len(history):
            future = pd.DataFrame(index=history.future(horizon))
        if isinstance(future, pd.DataFrame):
            future = future.copy()
            for name in constants.keys() - set(future):
                future[name] = constants[name]
    return history.with_known(horizon, future)


def _joined(own: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    """The rows of both, as with Nixtla's `df` and `X_df`. Where both have a date, the given row counts."""
    if is_undated(own.index) and is_undated(given.index):
        rows = pd.concat([own, given], ignore_index=True)
    else:
        own, given = (part.set_axis(as_labels(part.index)) for part in (own, given))
        if absent := [name for name in given.columns if name not in own.columns]:
            own = own.join(given.loc[~given.index.duplicated(), absent])
        rows = pd.concat([own[~own.index.isin(given.index)], given])
    return rows.astype({name: "category" for part in (own, given) for name in part.select_dtypes("category")})


def _gathered(
    series: Mapping[Hashable, Any], sources: Mapping[str, list[Mapping[Hashable, Any]]]
) -> dict[Hashable, Inputs]:
    return {
        name: Inputs(x, {role: [part[name] for part in parts if name in part] for role, parts in sources.items()})
        for name, x in series.items()
    }


@dataclass(frozen=True)
class Layout:
    """The columns that the user has named. One that is None has Nixtla's name, if it exists."""

    id_column: Hashable
    time_column: Hashable
    value_column: Hashable

    def columns_inside(self, frame: Any, **regressors: Any) -> dict[str, tuple[Hashable, ...]]:
        """For each kind of regressor that is given, the frame's own columns that hold it."""
        return {
            role: tuple(self._columns_inside(frame, role, spec))
            for role, spec in regressors.items()
            if spec is not None
        }

    def inputs(
        self, frame: Any, earlier: Mapping[str, Sequence[Hashable]] | None = None, **regressors: Any
    ) -> dict[Hashable, Inputs]:
        """Each series by name, in order of first appearance. Columns that held regressors `earlier` do so again."""
        columns = frame.columns if isinstance(frame, pd.DataFrame) else ()
        inside = {role: [name for name in names if name in columns] for role, names in (earlier or {}).items()}
        for role, names in self.columns_inside(frame, **regressors).items():
            inside[role] = list(dict.fromkeys([*inside.get(role, ()), *names]))
        used = [name for names in inside.values() for name in names]
        series = split(frame.drop(columns=used) if used else frame, self.id_column, self.time_column, self.value_column)
        sources = {
            role: [self._by_series(frame, names, series) for _ in names[:1]] + self._beside(regressors[role], series)
            for role, names in inside.items()
        }
        return _gathered(series, sources)

    def future(self, names: Iterable[Hashable], **regressors: Any) -> dict[Hashable, Inputs]:
        """Regressors that come without a frame of values."""
        series = dict.fromkeys(names)
        for role, spec in regressors.items():
            if not isinstance(spec, pd.DataFrame | pd.Series | Mapping | None):
                raise InputError(f"{role} must hold the future rows, as a DataFrame or a dict of them by series.")
        return _gathered(series, {role: self._beside(spec, series) for role, spec in regressors.items()})

    def _beside(self, spec: Any, series: Mapping[Hashable, Any]) -> list[Mapping[Hashable, Any]]:
        if isinstance(spec, pd.DataFrame | pd.Series):
            table = pd.DataFrame(spec)
            return [self._by_series(table, self._regressor_columns(table), series)]
        return [spec] if isinstance(spec, Mapping) else []

    @property
    def _names(self) -> tuple[Hashable, ...]:
        named = self.id_column, self.time_column, self.value_column
        return tuple(usual if name is None else name for name, usual in zip(named, (ID, TIME, VALUE), strict=True))

    def _regressor_columns(self, table: pd.DataFrame) -> list[Hashable]:
        return [name for name in table.columns if name not in self._names]

    def _columns_inside(self, frame: Any, role: str, spec: Any) -> list[Hashable]:
        """The panel's own columns that hold these regressors."""
        columns = self._regressor_columns(frame) if isinstance(frame, pd.DataFrame) else []
        if isinstance(spec, Mapping):
            return []
        if isinstance(spec, pd.DataFrame | pd.Series):
            if not (names := self._regressor_columns(pd.DataFrame(spec))):
                raise InputError(f"{role} has no column but the names, the dates and the values. Add the regressors.")
            return [name for name in names if name in columns]
        names = list(spec) if isinstance(spec, list | tuple | pd.Index) else [spec]
        if not names or not all(isinstance(name, Hashable) and name in columns for name in names):
            raise InputError(
                f"{role} must be a DataFrame, a dict of them by series, or some of the panel's other columns "
                f"({columns[:12]}), not {spec!r:.60}."
            )
        return names

    def _by_series(
        self, table: pd.DataFrame, columns: list[Hashable], series: Mapping[Hashable, Any]
    ) -> dict[Hashable, pd.DataFrame]:
        """A long table's rows for each series, or the whole of any other table for all of them."""
        id_name, time_name, _ = self._names
        ids, times = labels_of(table, None, id_name), labels_of(table, None, time_name)
        rows = table[columns]
        if times is not None:
            rows = rows.set_axis(times)
        elif id_name in table.index.names:
            rows = rows.reset_index(id_name, drop=True)
        if ids is None:
            return dict.fromkeys(series, rows)
        is_dated = rows.index.dtype.kind not in "iu" or rows.index.name is not None
        parts = {name: rows.iloc[positions] for name, positions in rows_by_name(ids).items()}
        return parts if is_dated else {name: part.reset_index(drop=True) for name, part in parts.items()}
