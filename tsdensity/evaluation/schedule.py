"""Which rows each fit of a backtest sees, and from which it forecasts."""

import datetime
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.checks import MAX_HORIZON, MAX_ROWS, check_count
from tsdensity._util.errors import InputError
from tsdensity.series.history import History

_USUAL_START = 500


@dataclass(frozen=True, eq=False)
class Block:
    """A fit on the rows from `first` up to `stop`, and the rows from which it forecasts."""

    first: int
    stop: int
    origins: Ints


@dataclass(frozen=True)
class Schedule:
    """The settings of a backtest. `start`, `refit` and `window` count observed values; the others count steps.

    With `allows_holes`, a forecast is made though some of its rows of `known_exog` have missing values.
    """

    start: int
    refit: int | None
    horizon: int
    window: int | None
    cumulative: bool
    step: int = 1
    all_horizons: bool = False
    allows_holes: bool = False

    def __post_init__(self) -> None:
        check_count("start", self.start, MAX_ROWS, least=2)
        check_count("horizon", self.horizon, MAX_HORIZON)
        check_count("step", self.step, MAX_ROWS)
        if self.refit is not None:
            check_count("refit", self.refit, MAX_ROWS)
        if self.window is not None:
            check_count("window", self.window, MAX_ROWS, least=2)

    def outcomes(self, values: Floats) -> Floats:
        """For each row, what a forecast from it is judged by; NaN if that is missing or lies past the end."""
        ahead = sliding_window_view(np.append(values[1:], np.full(self.horizon, np.nan)), self.horizon)
        return ahead.sum(axis=1) if self.cumulative else ahead[:, -1]

    @property
    def by_horizon(self) -> list["Schedule"]:
        """A schedule for each horizon that is kept, ascending."""
        first = 1 if self.all_horizons else self.horizon
        return [replace(self, horizon=horizon, all_horizons=False) for horizon in range(first, self.horizon + 1)]

    def is_judged(self, history: History) -> Bools:
        """For each row, whether a forecast from it has its outcome and its regressors."""
        has_known = history.has_known(np.arange(len(history)), self.horizon, self.allows_holes)
        return ~np.isnan(self.outcomes(history.values)) & has_known

    def blocks(self, history: History) -> list[Block]:
        """The fits that have something to forecast. Neither `step` nor gaps among the targets move the refits."""
        observed = np.flatnonzero(~np.isnan(history.values))
        is_due = np.zeros(len(history), bool)
        if self.start < len(observed):
            is_due[self.first_origin(history.values) :: self.step] = True
        is_due &= ~np.isnan(history.values)
        is_judged = is_due & np.any([each.is_judged(history) for each in self.by_horizon], axis=0)
        length, blocks = self.refit or len(observed), []
        for seen in range(self.start, len(observed), length):
            origins = observed[seen - 1 : seen - 1 + length]
            first = observed[max(seen - (self.window or seen), 0)]
            if is_judged[origins].any():
                blocks.append(Block(int(first), int(origins[0]) + 1, origins[is_judged[origins]]))
        if not (is_due & self.is_judged(history)).any():
            regressors = " and known_exog for every step" * bool(history.known_names)
            raise InputError(
                f"Nothing is left to forecast: the series has {len(observed):,} values, the first fit takes "
                f"{self.start:,}, and no later origin has an observed target {self.horizon:,} step(s) ahead"
                f"{regressors}. Use an earlier start or a shorter horizon."
            )
        return blocks

    def first_origin(self, values: Floats) -> int:
        """The row of the last value that the first fit sees."""
        return int(np.flatnonzero(~np.isnan(values))[self.start - 1])

    def describe(self, fits: int) -> str:
        """The window and the refits, in words, for a run that took so many fits."""
        sample = "expanding window" if self.window is None else f"rolling window of {self.window:,}"
        refits = "never refitted" if self.refit is None or fits == 1 else f"refitted every {self.refit:,}"
        origins = f", an origin every {self.step:,} steps" * (self.step > 1)
        return f"first fit after {self.start:,} values, {sample}, {refits}{origins}"


def count_before(history: History, start: Any) -> int:
    """How many observations precede the first forecast, given a count, a date or None."""
    is_observed = ~np.isnan(history.values)
    if start is None:
        return max(2, min(_USUAL_START, int(is_observed.sum()) // 2))
    if not isinstance(start, str | datetime.date | np.datetime64 | pd.Period):
        return start
    count = int(is_observed[history.index < _as_label(history.index, start)].sum())
    if count < 2:
        raise InputError(f"The first fit would see {count} value(s) before {start}. Use a later start.")
    return count


def _as_label(index: pd.Index, date: Any) -> pd.Timestamp | pd.Period:
    if not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        raise InputError(f"start is {date!r}, but the series has no dates. Give the number of values in the first fit.")
    try:
        moment = date.start_time if isinstance(date, pd.Period) else pd.Timestamp(date)
        if isinstance(index, pd.PeriodIndex):
            return pd.Period(moment, index.freq)
        if moment.tz is None:
            return moment.tz_localize(index.tz, ambiguous=True, nonexistent="shift_forward")
        return moment if index.tz else moment.tz_localize(None)
    except ValueError:
        raise InputError(f"start must be a number of values or a date such as 2020-01-31, not {date!r}.") from None
