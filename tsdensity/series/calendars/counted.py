"""Calendars whose labels are counted: numbers, pandas periods and irregular events."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Ints
from tsdensity.series.calendars.base import Calendar, nearest_steps


@dataclass(frozen=True)
class Numbers(Calendar):
    """Evenly spaced numbers: positions, years, seconds into an experiment."""

    step: float = 1
    periods: tuple[float, ...] = ()

    @property
    def description(self) -> str:
        return "numbered steps" if self.step == 1 else f"numbered steps of {self.step:g}"

    @property
    def seasons(self) -> tuple[float, ...]:
        return self.periods

    def steps(self, labels: pd.Index) -> Ints:
        return nearest_steps(np.diff(labels.to_numpy()), self.step)

    def shift(self, labels: pd.Index, steps: Ints) -> pd.Index:
        return pd.Index(labels.to_numpy() + steps * self.step, name=labels.name)

    def following(self, labels: pd.Index, count: int) -> pd.Index:
        if labels.dtype.kind != "i" or not isinstance(self.step, int):
            return super().following(labels, count)
        first = int(labels[-1]) + self.step
        return pd.RangeIndex(first, first + count * self.step, self.step, name=labels.name)


@dataclass(frozen=True)
class Periods(Calendar):
    """The periods of a `PeriodIndex`, `step` at a time."""

    step: int
    words: str
    periods: tuple[float, ...]

    @property
    def description(self) -> str:
        return self.words

    @property
    def seasons(self) -> tuple[float, ...]:
        return self.periods

    def steps(self, labels: pd.Index) -> Ints:
        return nearest_steps(np.diff(labels.asi8), self.step)

    def shift(self, labels: pd.Index, steps: Ints) -> pd.Index:
        return pd.PeriodIndex.from_ordinals(labels.asi8 + steps * self.step, freq=labels.freq, name=labels.name)


@dataclass(frozen=True)
class Events(Calendar):
    """Irregular times. Each observation is one step after the last, and the future has numbers, not dates."""

    @property
    def description(self) -> str:
        return "irregular times"

    def steps(self, labels: pd.Index) -> Ints:
        return np.ones(len(labels) - 1, dtype=np.int64)

    def shift(self, labels: pd.Index, steps: Ints) -> pd.Index:
        return pd.Index(steps, name="step")
