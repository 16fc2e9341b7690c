"""What a location is predicted from. Row t of a signal is known at t, and every signal is linear in the series."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from tsdensity._util.arrays import Floats, Ints


def harmonics(positions: Ints | Floats, period: float, count: int) -> Floats:
    """Cosine and sine of the first `count` multiples of the season's phase, less those that vanish or alias."""
    angles = np.multiply.outer(positions % period, 2 * np.pi / period * np.arange(1, count + 1))
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=-1).reshape(len(positions), -1)
    return waves[:, : int(np.ceil(period)) - 1 if period % 1 == 0 else 2 * int(period / 2)]


@dataclass(frozen=True, eq=False)
class Cycle:
    """A fixed seasonal pattern: a weighted sum of `harmonics`."""

    period: float
    weights: Floats

    def at(self, positions: Ints) -> Floats:
        phases, slot = np.unique(positions % self.period, return_inverse=True)
        waves = harmonics(phases, self.period, (len(self.weights) + 1) // 2)
        return (waves[:, : len(self.weights)] @ self.weights)[slot]


def _smoothed(values: Floats, decay: float, period: int, settled: bool) -> Floats:
    """The exponentially weighted mean of the values at the same point of the season."""
    if not decay:
        return values
    cycles = np.pad(values, (0, -len(values) % period)).reshape(-1, period)
    means = lfilter([1 - decay], [1, -decay], cycles, axis=0)
    if not settled:
        means /= 1 - decay ** np.arange(1, len(cycles) + 1)[:, None]
    return means.ravel()[: len(values)]


@dataclass(frozen=True)
class Signal:
    """An exponentially weighted mean of the "value", its "change", or its "excess" over the last season's mean."""

    source: str
    decay: float = 0.0
    period: int = 1

    def of(self, values: Floats, settled: bool = False) -> Floats:
        """With `settled`, as if endless zeros had come before."""
        if self.source == "change":
            values = np.diff(values, prepend=0 if settled else values[0])
        elif self.source == "excess":
            values = values - _smoothed(values, 1 - 1 / self.period, 1, settled)
        return _smoothed(values, self.decay, self.period, settled)


def delayed(signal: Floats, delay: int) -> Floats:
    """Row t holds the signal at t − delay, and zero before the start."""
    return np.concatenate([np.zeros(min(delay, len(signal))), signal[: max(len(signal) - delay, 0)]])
