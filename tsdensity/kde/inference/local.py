"""The transitions around a state, made ready for inference there."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.bounds import Bounds
from tsdensity.kde.inference.quadratic import MIN_EFFECTIVE, LocalQuadratic
from tsdensity.kde.inference.scale_error import scale_error
from tsdensity.kde.inference.widths import (
    Cell,
    FitTests,
    first_rows,
    persistence_factor,
    starting_widths,
    value_width,
    widest,
)
from tsdensity.kde.transitions import Transitions, rounding_step

_NOTABLE = 0.02
"""A share of the local values, on one value or against a bound, that moving them would visibly smear."""
_FEWEST_SERIES = 1.5
"""In a panel, no interval is given on fewer effective series. One says nothing of how series differ, and two count as
less than two unless their shares are equal."""


class Local(NamedTuple):
    """What is known about the next value at one state. The arrays run over `regression.rows`.

    Attributes:
        regression: Gives the weights.
        rows: The transitions' row numbers in the whole sample.
        observed: Their values.
        values: The same, moved along the conditional mean to this state.
        a: The bandwidth for `values`.
        blocks: Where each cluster begins, within which terms may be correlated: a stretch of time, or a panel's series.
            None for independent pairs.
        groups: For a panel, the series of every transition in the whole sample that `regression` was drawn from.
    """

    regression: LocalQuadratic
    rows: Ints
    observed: Floats
    values: Floats
    a: float
    blocks: Ints | None
    groups: Ints | None

    @property
    def shares(self) -> Floats:
        """Each cluster's share of the weight."""
        return np.add.reduceat(self.regression.weights, self.blocks if self.blocks is not None else [0])

    @property
    def freedom(self) -> float:
        """The degrees of freedom of a variance: a panel's effective number of series, and otherwise infinite."""
        return np.inf if self.groups is None else float(1 / np.sum(self.shares**2))


@dataclass(frozen=True, eq=False)
class Localiser:
    """A sample from which the `Local` at any state is drawn. It is `serial` if its rows follow each other in time.

    A user's `a`, or `b` for each continuous variable, takes the place of the one that would be chosen.
    """

    pairs: Transitions
    bounds: Bounds
    serial: bool
    a: float | None = None
    b: Floats | None = None
    _cells: dict[tuple[float, ...], Cell] = field(default_factory=dict, init=False)

    @cached_property
    def clusters(self) -> Ints | None:
        """The ascending number of each transition's series in a panel, or of its stretch of √n steps."""
        return np.arange(len(self.pairs)) // math.isqrt(len(self.pairs)) if self.serial else self.pairs.groups

    @cached_property
    def _past(self) -> Floats:
        return np.ascontiguousarray(self.pairs.z[:, self.pairs.continuous].T)

    @cached_property
    def _widest(self) -> Floats:
        return widest(self._past.T)

    @cached_property
    def _persistence(self) -> float:
        return persistence_factor(self.pairs.y, self._past.T)

    @cached_property
    def _steps(self) -> Floats:
        """The rounding step of the values, then of each state variable."""
        return np.array([rounding_step(column) for column in (self.pairs.y, *self._past)])

    @cached_property
    def scale_error(self) -> float:
        return scale_error(self.pairs) if self.serial else 0.0

    def at(self, state: Floats, moment: int | None = None) -> Local | None:
        """None if too few transitions lie around the state. Only those at its own categorical levels count.

        The bandwidths suit the whole distribution, or else only the first or the second `moment`.
        """
        continuous = self.pairs.continuous
        cell = self._cell(tuple(state[~continuous].tolist()))
        local = self._local(cell, state[continuous], moment, detrend=True)
        is_anchored = local and not moment and self._is_anchored(local)
        return self._local(cell, state[continuous], moment, detrend=False) if is_anchored else local

    def _cell(self, levels: tuple[float, ...]) -> Cell:
        if levels not in self._cells:
            rows = np.flatnonzero((self.pairs.z[:, ~self.pairs.continuous] == levels).all(axis=1))
            past, clusters = self._past.take(rows, axis=1), None if self.clusters is None else self.clusters[rows]
            self._cells[levels] = Cell(rows, past, past.argsort(), self.pairs.y[rows], clusters)
        return self._cells[levels]

    def _local(self, cell: Cell, state: Floats, moment: int | None, detrend: bool) -> Local | None:
        past, clusters = cell.past, cell.clusters
        persistence = self._persistence if moment and clusters is not None else 1
        floor: Floats
        if self.b is None:
            start = starting_widths(past, state, self._widest)
            ceiling = start if persistence == 1 else starting_widths(past, state, self._widest, persistence)
            floor = self._steps[1:] / 2
        else:
            start = floor = ceiling = self.b
        widths, rise = FitTests(cell, state, detrend, moment != 1, persistence).widths(start, floor, ceiling)
        regression = LocalQuadratic(past, state, widths)
        if regression.effective < MIN_EFFECTIVE:
            return None
        rows, observed = cell.rows[regression.rows], cell.y[regression.rows]
        values = (observed - rise[regression.rows]).clip(*self.bounds)
        a = self.a or max(value_width(values, regression.closeness, values[regression.core]), self._steps[0] / 2)
        blocks = None if clusters is None else first_rows(clusters[regression.rows])
        local = Local(regression, rows, observed, values, a, blocks, None if self.serial else clusters)
        return local if local.freedom >= _FEWEST_SERIES else None

    def _is_anchored(self, local: Local) -> bool:
        """Whether the values press against a bound or pile up on one value. Neither moves with the mean."""
        core = local.observed[local.regression.core]
        core.sort()
        is_pressing = np.minimum(core - self.bounds.lower, self.bounds.upper - core) < local.a
        notable = int(_NOTABLE * len(core)) + 1
        return bool(np.count_nonzero(is_pressing) >= notable or (core[notable:] == core[:-notable]).any())
