"""The transitions around a state, made ready for inference there."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.bounds import Bounds
from tsdensity.kde.inference.quadratic import MIN_EFFECTIVE, LocalQuadratic
from tsdensity.kde.inference.scale_error import scale_error
from tsdensity.kde.inference.widths import state_widths, value_width, widest
from tsdensity.kde.transitions import Transitions, rounding_step

_NOTABLE = 0.02
"""A share of the local values, on one value or against a bound, that moving them would visibly smear."""


class Local(NamedTuple):
    """What is known about the next value at one state. The arrays run over `regression.rows`.

    Attributes:
        regression: Gives the weights.
        rows: The transitions' row numbers in the whole sample.
        observed: Their values.
        values: The same, moved along the conditional mean to this state.
        a: The bandwidth for `values`.
        blocks: Where each stretch of time begins, within which terms may be correlated. None for independent pairs.
    """

    regression: LocalQuadratic
    rows: Ints
    observed: Floats
    values: Floats
    a: float
    blocks: Ints | None


@dataclass(frozen=True, eq=False)
class Localiser:
    """A sample from which the `Local` at any state is drawn. It is `serial` if its rows follow each other in time."""

    pairs: Transitions
    bounds: Bounds
    serial: bool

    @cached_property
    def _past(self) -> Floats:
        return np.ascontiguousarray(self.pairs.z[:, self.pairs.continuous].T)

    @cached_property
    def _widest(self) -> Floats:
        return widest(self._past.T)

    @cached_property
    def _steps(self) -> Floats:
        """The rounding step of the values, then of each state variable."""
        return np.array([rounding_step(column) for column in (self.pairs.y, *self._past)])

    @cached_property
    def scale_error(self) -> float:
        return scale_error(self.pairs) if self.serial else 0.0

    def at(self, state: Floats) -> Local | None:
        """None if too few transitions lie around the state. Only those at its own categorical levels count."""
        if self.pairs.categories:
            continuous = self.pairs.continuous
            cell = np.flatnonzero((self.pairs.z[:, ~continuous] == state[~continuous]).all(axis=1))
            offsets = self._past.take(cell, axis=1) - state[continuous, None]
        else:
            cell, offsets = np.arange(len(self.pairs)), self._past - state[:, None]
        local = self._local(cell, offsets, detrend=True)
        return self._local(cell, offsets, detrend=False) if local and self._is_anchored(local) else local

    def _local(self, cell: Ints, offsets: Floats, detrend: bool) -> Local | None:
        y = self.pairs.y[cell]
        widths, rise = state_widths(offsets, y, self._widest, self._steps[1:] / 2, detrend)
        regression = LocalQuadratic(offsets, widths)
        if regression.effective < MIN_EFFECTIVE:
            return None
        rows, observed = cell[regression.rows], y[regression.rows]
        values = (observed - rise[regression.rows]).clip(*self.bounds)
        a = max(value_width(values, regression.closeness, values[regression.core]), self._steps[0] / 2)
        stretches = rows // int(np.sqrt(len(self.pairs)))
        blocks = np.flatnonzero(np.append(True, stretches[1:] != stretches[:-1])) if self.serial else None
        return Local(regression, rows, observed, values, a, blocks)

    def _is_anchored(self, local: Local) -> bool:
        """Whether the values press against a bound or pile up on one value. Neither moves with the mean."""
        core = local.observed[local.regression.core]
        core.sort()
        is_pressing = np.minimum(core - self.bounds.lower, self.bounds.upper - core) < local.a
        notable = int(_NOTABLE * len(core)) + 1
        return bool(np.count_nonzero(is_pressing) >= notable or (core[notable:] == core[:-notable]).any())
