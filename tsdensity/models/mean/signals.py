"""What an autoregression predicts from: lags of exponentially weighted means, and their one recursion."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity._util.storable import storable
from tsdensity.models.mean.base import DRAWS


class SignalSource(IntEnum):
    """The value, its change, or its excess over the mean of the last season."""

    VALUE = 0
    CHANGE = 1
    EXCESS = 2


@storable
class Signal(NamedTuple):
    """The first `lags` lags of sₜ = decay × sₜ₋ₚ + (1 − decay) × sourceₜ, from one period p before the next value."""

    source: int
    decay: float
    period: int
    lags: int


_CLOCK, _LAST, _HEADER = range(3)


@compiled
def _take_in(
    state: Floats, values: Floats, start: np.uint64, layout: Ints, decays: Floats, signal: Floats, places: Ints
) -> None:
    """Give `values` to the paths from `start` on, which share a clock. `places` gets the row of each lag in the state.

    The state is (variables, paths). After the header it has for each signal a seasonal mean and a ring of lags.
    """
    count = np.uint64(len(values))
    clock = np.uint32(state[_CLOCK, start])
    column, place = 0, _HEADER
    for k in range(len(layout)):
        source, period, lags = layout[k, 0], layout[k, 1], layout[k, 2]
        ring = place + 1
        length = period + lags - 1
        now = np.int64(clock % np.uint32(length))
        slot = now - period + (now < period) * length
        if source == SignalSource.CHANGE:
            for path in range(count):
                signal[path] = values[path] - state[_LAST, start + path] if clock else 0.0
        elif source == SignalSource.EXCESS:
            for path in range(count):
                state[place, start + path] += (values[path] - state[place, start + path]) / min(clock + 1, period)
                signal[path] = values[path] - state[place, start + path]
        else:
            for row in range(ring, ring + length * (clock == 0)):
                for path in range(count):
                    state[row, start + path] = values[path]
            for path in range(count):
                signal[path] = values[path]
        if decays[k]:
            # Early on the plain mean of the cycles so far is the better estimate.
            decay = min(decays[k], 1 - 1 / (np.floor((clock + 0.5) / period) + 1))
            for path in range(count):
                signal[path] += decay * (state[ring + slot, start + path] - signal[path])
        for path in range(count):
            state[ring + now, start + path] = signal[path]
        slot = slot + 1 if slot + 1 < length else 0
        for lag in range(lags):
            places[column + lag] = ring + slot
            slot = slot - 1 if slot else length - 1
        column += lags
        place = ring + length
    for path in range(count):
        state[_CLOCK, start + path] = clock + 1
    for path in range(count):
        state[_LAST, start + path] = values[path]


@compiled
def _lags(state: Floats, values: Floats, layout: Ints, decays: Floats, table: Floats) -> None:
    signal = np.empty(1)
    places = np.empty(table.shape[1], np.int64)
    for step in range(len(values)):
        _take_in(state, values[step : step + 1], np.uint64(0), layout, decays, signal, places)
        for column in range(len(places)):
            table[step, column] = state[places[column], 0]


@compiled
def _regress(state: Floats, values: Floats, layout: Ints, decays: Floats, slopes: Floats) -> Floats:
    means = np.zeros(values.shape)
    signal = np.empty(DRAWS)
    places = np.empty(len(slopes), np.int64)
    for step in range(len(values)):
        for turn in range(values.shape[1]):
            first = turn * DRAWS
            _take_in(state, values[step, turn], np.uint64(first), layout, decays, signal, places)
            totals = means[step, turn]
            for column in range(len(places)):
                lags, own = state[places[column], first : first + DRAWS], slopes[column]
                for draw in range(DRAWS):
                    totals[draw] += own[draw] * lags[draw]
    return means


@storable
@dataclass(frozen=True, eq=False)
class Signals:
    """Several signals, whose lags stand side by side."""

    each: tuple[Signal, ...]

    def __post_init__(self) -> None:
        # The compiled loop checks no index, and these may come from a file.
        if any(min(signal.period, signal.lags) < 1 for signal in self.each):
            raise ValueError("a signal needs a period and a lag")

    @cached_property
    def width(self) -> int:
        return sum(signal.lags for signal in self.each)

    @cached_property
    def _arrays(self) -> tuple[Ints, Floats]:
        layout = np.array([(s.source, s.period, s.lags) for s in self.each], np.int64).reshape(-1, 3)
        return layout, np.array([signal.decay for signal in self.each], float)

    @cached_property
    def _sizes(self) -> list[int]:
        return [signal.period + signal.lags for signal in self.each]

    def start(self) -> Floats:
        return np.zeros((1, _HEADER + sum(self._sizes)))

    def only(self, wanted: Bools) -> tuple["Signals", Bools, Bools]:
        """Some of the signals, their columns of the state, and their columns of the lags."""
        in_state = np.append([True] * _HEADER, wanted.repeat(self._sizes))
        return Signals(tuple(compress(self.each, wanted))), in_state, wanted.repeat(self._arrays[0][:, 2])

    def lags(self, state: Floats, values: Floats) -> Floats:
        """Take a run of values into a state of one row, and give the lags (steps, width) after each."""
        table = np.empty((len(values), self.width))
        _lags(state.T, np.ascontiguousarray(values), *self._arrays, table)
        return table

    def regress(self, state: Floats, values: Floats, slopes: Floats) -> Floats:
        """Take in values (steps, rows), and give the lags' products with the slopes (width, DRAWS) after each.

        The rows repeat the draws in turn, and a turn's rows have seen equally many values.
        """
        return _regress(state.T, values.reshape(len(values), len(state) // DRAWS, DRAWS), *self._arrays, slopes)

    def response(self, steps: int) -> Floats:
        """The lags (steps, width) after a unit impulse in an endless run of zeros."""
        state = self.start()
        state[0, _CLOCK] = 2**30
        return self.lags(state, np.eye(1, steps)[0])
