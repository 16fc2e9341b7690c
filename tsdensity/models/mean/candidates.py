"""The regressors from which an autoregression is built, in blocks that enter or stay out together."""

from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.models.mean.base import MeanSample
from tsdensity.models.mean.signals import Signal, Signals, SignalSource

# Half-lives from 1 to 23 steps. A slower mean cannot be told from a constant, and would decide long sums.
_LEVEL_DECAYS = (0.75, 0.9, 0.97)
_CHANGE_DECAYS = (0.5, 0.75, 0.9, 0.97)
_SEASONAL_DECAYS = (0.0, 0.5, 0.75, 0.9)
_SEASONAL_LAGS = 3
"""The same point of the last season, and the two before it, which undo what the short lags carry over from there."""

_ROWS_A_LAG = 6
_LEAST_CYCLES = 3
"""A fixed pattern has been fitted to the same values, so in fewer cycles its errors would pass for a moving one."""


class ColumnGroup(NamedTuple):
    """Column numbers, and what they are in words."""

    columns: tuple[int, ...] = ()
    name: str = ""


class Candidates:
    """A table with a row for each transition: the signals' lags, the regressors, a constant and the next value.

    Attributes:
        values, changes: The columns of the latest values and changes, newest first.
        slow_levels, slow_trends: Exponentially weighted means, of which a model takes at most one.
        choices: For each season and each regressor, the blocks of which a model takes one.
        warm_up: The number of rows in which some lag reaches back before the start.
    """

    def __init__(self, sample: MeanSample, max_order: int, slow_means: bool) -> None:
        count = int(np.count_nonzero(sample.weights))
        self._signals = list[Signal]()
        self.warm_up = order = max(min(max_order, count // _ROWS_A_LAG), 1)
        self.values = self._add(Signal(SignalSource.VALUE, 0.0, 1, order))
        self.changes = self._add(Signal(SignalSource.CHANGE, 0.0, 1, order))
        self.slow_levels = self._slow_means(SignalSource.VALUE, _LEVEL_DECAYS if slow_means else (), "a slow level")
        self.slow_trends = self._slow_means(SignalSource.CHANGE, _CHANGE_DECAYS if slow_means else (), "a slow trend")
        self.choices = [self._moving_patterns(period) for period in sample.periods if count >= _LEAST_CYCLES * period]
        self.signals = Signals(tuple(self._signals))
        inside = np.nan_to_num(sample.exog[:, : sample.exog.shape[1] // 2])
        self.exog = range(self.signals.width, self.signals.width + inside.shape[1])
        self.constant = self.exog.stop
        self.choices += [[ColumnGroup(), ColumnGroup((column,), "a regressor")] for column in self.exog]
        lags = self.signals.lags(self.signals.start(), sample.values)
        self.table = np.column_stack([lags[:-1], inside[:-1], np.ones(len(lags) - 1), sample.values[1:]])

    def _add(self, signal: Signal) -> tuple[int, ...]:
        first = sum(earlier.lags for earlier in self._signals)
        self._signals.append(signal)
        return tuple(range(first, first + signal.lags))

    def _slow_means(self, source: SignalSource, decays: tuple[float, ...], name: str) -> list[ColumnGroup]:
        return [ColumnGroup(), *(ColumnGroup(self._add(Signal(source, decay, 1, 1)), name) for decay in decays)]

    def _moving_patterns(self, period: int) -> list[ColumnGroup]:
        self.warm_up = max(self.warm_up, period + _SEASONAL_LAGS)
        blocks = []
        for decay in _SEASONAL_DECAYS:
            changes = self._add(Signal(SignalSource.CHANGE, decay, period, _SEASONAL_LAGS))
            blocks += [changes[:1], changes, self._add(Signal(SignalSource.EXCESS, decay, period, _SEASONAL_LAGS))]
        return [ColumnGroup(), *(ColumnGroup(columns, f"a moving pattern of period {period}") for columns in blocks)]

    def in_use(self, coefficients: Floats) -> tuple[Signals, list[int]]:
        """The signals cut down to the lags that some row of coefficients uses, and those lags' columns."""
        signals = []
        columns = list[int]()
        first = 0
        used = np.abs(coefficients).sum(axis=0).tolist()
        for signal in self._signals:
            if lags := max((lag + 1 for lag in range(signal.lags) if used[first + lag]), default=0):
                signals.append(Signal(int(signal.source), signal.decay, signal.period, lags))
                columns += range(first, first + lags)
            first += signal.lags
        return Signals(tuple(signals)), columns
