"""The regressors from which a location is built, in blocks that enter or stay out together."""

from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.models.filters.location import Location, Term
from tsdensity.models.filters.signals import Cycle, Signal, delayed, harmonics

LEAST_CYCLES = 1.9
_LEVEL_DECAYS = (0.75, 0.9, 0.97)
_CHANGE_DECAYS = (0.5, 0.75, 0.9, 0.97)
_SEASONAL_DECAYS = (0.0, 0.5, 0.75, 0.9)
_HARMONIC_COUNTS = (1, 2, 3, 4, 6, 12)
_SEASONAL_LAGS = 3


class Block(NamedTuple):
    """Column numbers, and what they are in words."""

    columns: tuple[int, ...] = ()
    name: str = ""


class Candidates:
    """A table of regressors at the given origins. Column 0 is the constant.

    Attributes:
        values, changes: The columns of the latest values and changes, newest first.
        level_memories, change_memories: Slow means, of which a model takes at most one.
        choices: For each season and each exogenous column, the blocks of which a model takes one.
    """

    def __init__(self, series: Floats, exog: Floats, origins: Ints, periods: tuple[float, ...], order: int) -> None:
        self._series, self._origins, self._columns = series, origins, [np.ones(len(origins))]
        self._terms: list[tuple[Signal, int, tuple[int, ...]]] = []
        self._cycles: list[tuple[float, tuple[int, ...]]] = []
        self.warm_up = order
        self.values, self.changes = self._lags(Signal("value"), order), self._lags(Signal("change"), order)
        self.level_memories = self._memories("value", _LEVEL_DECAYS, "a slow level")
        self.change_memories = self._memories("change", _CHANGE_DECAYS, "a slow trend")
        self._exog = self._add(exog[origins])
        self.choices = [[Block(), *self._fixed_patterns(period), *self._moving_patterns(period)] for period in periods]
        self.choices += [[Block(), Block((column,), "an exogenous column")] for column in self._exog]
        self.table = np.column_stack([*self._columns, series[origins + 1]])

    def _add(self, columns: Floats) -> tuple[int, ...]:
        self._columns.extend(columns.T)
        return tuple(range(len(self._columns) - columns.shape[1], len(self._columns)))

    def _lags(self, signal: Signal, count: int, delay: int = 0) -> tuple[int, ...]:
        whole = signal.of(self._series)
        columns = self._add(np.column_stack([delayed(whole, delay + lag)[self._origins] for lag in range(count)]))
        self._terms.append((signal, delay, columns))
        return columns

    def _memories(self, source: str, decays: tuple[float, ...], name: str) -> list[Block]:
        return [Block(), *(Block(self._lags(Signal(source, decay), 1), name) for decay in decays)]

    def _fixed_patterns(self, period: float) -> list[Block]:
        columns = self._add(harmonics(self._origins + 1, period, max(_HARMONIC_COUNTS)))
        self._cycles.append((period, columns))
        affordable = {columns[: 2 * count] for count in _HARMONIC_COUNTS if 10 * count < len(self._origins)}
        return [Block(some, f"a fixed pattern of period {period:.5g}") for some in sorted(affordable)]

    def _moving_patterns(self, period: float) -> list[Block]:
        whole, cycles = round(period), len(self._origins) / period
        # A period that is not whole drifts against its lag.
        if cycles < LEAST_CYCLES or abs(whole - period) * min(cycles, 20) > 0.1 * period:
            return []
        self.warm_up = max(self.warm_up, whole + _SEASONAL_LAGS)
        blocks = []
        for decay in _SEASONAL_DECAYS:
            changes, excesses = (
                self._lags(Signal(source, decay, whole), _SEASONAL_LAGS, whole - 1) for source in ("change", "excess")
            )
            blocks += [changes[:1], changes, excesses]
        return [Block(columns, f"a moving pattern of period {whole}") for columns in blocks]

    def location(self, coefficients: Floats, size: float, description: str) -> Location:
        """The filter that gives each column its coefficient."""
        terms = (Term(signal, delay, coefficients[list(columns)]) for signal, delay, columns in self._terms)
        cycles = (Cycle(period, coefficients[list(columns)]) for period, columns in self._cycles)
        return Location(
            float(coefficients[0]),
            tuple(term for term in terms if term.weights.any()),
            tuple(cycle for cycle in cycles if cycle.weights.any()),
            coefficients[list(self._exog)],
            self.warm_up,
            size,
            description,
        )
