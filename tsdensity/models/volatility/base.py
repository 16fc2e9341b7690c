"""What a model of volatility is given, and what it returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Bools, Floats


class VolatilityFilter(ABC):
    """An estimated recursion for the scale. One method, `advance`, serves a history and simulated paths."""

    @abstractmethod
    def start(self) -> Floats:
        """The state before the first innovation, as a table of one row."""

    @abstractmethod
    def advance(self, state: Floats, innovations: Floats) -> Floats:
        """Take in `innovations` (steps, rows), change `state` in place, and give the scale of the next after each.

        The scale may be in any unit. A NaN leaves the state as it is.
        """

    def at_rest(self) -> Floats:
        """The state when volatility has long been average."""
        return self.start()

    def describe(self) -> str:
        return type(self).__name__


class Volatility(ABC):
    """A model of volatility, with no data. It must be hashable, as a frozen dataclass is."""

    @abstractmethod
    def estimate(self, innovations: Floats, scored: Bools, rounding: Floats) -> VolatilityFilter:
        """All innovations drive the filter, and those `scored` judge it. Each is known to its `rounding` step."""


@dataclass(frozen=True)
class ConstantVolatility(Volatility, VolatilityFilter):
    """σ does not move. With nothing to estimate, it is its own filter."""

    def estimate(self, innovations: Floats, scored: Bools, rounding: Floats) -> VolatilityFilter:
        return self

    def start(self) -> Floats:
        return np.empty((1, 0))

    def advance(self, state: Floats, innovations: Floats) -> Floats:
        return np.ones(innovations.shape)

    def describe(self) -> str:
        return "constant"
