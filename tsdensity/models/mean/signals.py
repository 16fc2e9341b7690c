"""What an autoregression predicts from: lags of exponentially weighted means, and their one recursion."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled


class Source(IntEnum):
    """The value, its change, or its excess over the mean of the last season."""

    VALUE = 0
    CHANGE = 1
    EXCESS = 2


class Signal(NamedTuple):
    """The first `lags` lags of sₜ = decay × sₜ₋ₚ + (1 − decay) × sourceₜ, from one period p before the next value."""

    source: int
    decay: float
    period: int
    lags: int


_CLOCK, _LAST, _HEADER = range(3)


@compiled
def _advance(state: Floats, values: Floats, layout: Ints, decays: Floats, table: Floats) -> None:
    """After the header, a row of the state holds for each signal the source's seasonal mean and a ring of its lags."""
    for row in range(len(state)):
        for step in range(len(values)):
            clock = np.uint32(state[row, _CLOCK])
            value = values[step, row]
            change = value - state[row, _LAST] if clock else 0.0
            column, place = 0, _HEADER
            for k in range(len(layout)):
                source, period, lags = layout[k, 0], layout[k, 1], layout[k, 2]
                signal = change if source == Source.CHANGE else value
                if source == Source.EXCESS:
                    state[row, place] += (value - state[row, place]) / min(clock + 1, period)
                    signal -= state[row, place]
                ring = place + 1
                length = period + lags - 1
                now = np.int64(np.uint32(clock) % np.uint32(length))
                if clock == 0 and source == Source.VALUE:
                    state[row, ring : ring + length] = value
                slot = now - period + (now < period) * length
                if decays[k]:
                    # Early on the plain mean of the cycles so far is the better estimate.
                    gain = max(1 - decays[k], 1 / (np.floor((clock + 0.5) / period) + 1))
                    signal = state[row, ring + slot] + gain * (signal - state[row, ring + slot])
                state[row, ring + now] = signal
                slot = slot + 1 if slot + 1 < length else 0
                for lag in range(lags):
                    table[step, row, column + lag] = state[row, ring + slot]
                    slot = slot - 1 if slot else length - 1
                column += lags
                place = ring + length
            state[row, _CLOCK] = clock + 1
            state[row, _LAST] = value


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

    def start(self, rows: int) -> Floats:
        return np.zeros((rows, _HEADER + sum(signal.period + signal.lags for signal in self.each)))

    def advance(self, state: Floats, values: Floats) -> Floats:
        """The lags (steps, rows, width) after each value."""
        table = np.empty((*values.shape, self.width))
        _advance(state, np.ascontiguousarray(values), *self._arrays, table)
        return table

    def response(self, steps: int) -> Floats:
        """The lags (steps, width) after a unit impulse in an endless run of zeros."""
        state = self.start(1)
        state[0, _CLOCK] = 2**30
        return self.advance(state, np.eye(steps, 1))[:, 0]
