"""The true conditional distributions of a process that has no formula for them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, chunks
from tsdensity._util.errors import InputError
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.lattice import linear_bins
from tsdensity.kde.inference.local import Localiser
from tsdensity.kde.inference.responses import CorrectedKernel
from tsdensity.kde.inference.widths import value_width
from tsdensity.theory.processes.base import Process, known_law
from tsdensity.theory.processes.recursion import Recursion
from tsdensity.theory.truth import Section, Truth, simulated, spread_around, transitions_in

DRAWS = 2_000_000
"""At a normal mode, this many draws from one state give the density to about 0.2%; so long a path, to about 1%."""
_CHAINS = 1_000
_WIDENING = 2.0
"""A fourth-order kernel on this many draws can be so much wider than the best one of second order."""
_NODES_PER_BANDWIDTH = 32


class _Binned(NamedTuple):
    """The next value's distribution at one state, on a fine lattice, and the bandwidth that smooths it."""

    nodes: Floats
    masses: Floats
    a: float

    def pdf(self, y: Floats) -> Floats:
        parts = (CorrectedKernel(y[part], self.a, Bounds()) for part in chunks(len(y), len(self.nodes)))
        return np.maximum(np.concatenate([kernel(self.nodes) @ self.masses for kernel in parts]), 0)

    @property
    def below(self) -> Floats:
        return np.maximum.accumulate(np.cumsum(self.masses) - self.masses / 2).clip(0, 1)


@dataclass(frozen=True, eq=False)
class SimulatedTruth(Truth):
    """From draws at the state itself if the process is a `Recursion` in its lags, and otherwise from a long path."""

    is_exact = False

    @property
    def is_direct(self) -> bool:
        """Whether the state holds all that the next value depends on, so that values can be drawn from it."""
        return isinstance(self.process, Recursion) and set(range(1, self.process.lags + 1)) <= set(self.lags)

    @cached_property
    def _long_sample(self) -> Localiser:
        rng, depth = np.random.default_rng(1), max(self.lags)
        if isinstance(self.process, Recursion):
            paths = self.process.paths(DRAWS // _CHAINS + depth, _CHAINS, rng)
            values = np.vstack([paths, np.full(_CHAINS, np.nan)]).T.ravel()
        else:
            values = simulated(self.process, DRAWS, rng)
        return Localiser(transitions_in(values, self.lags), Bounds(), serial=False)

    @cached_property
    def _known(self) -> dict[tuple[float, ...], _Binned]:
        return {}

    def _draws(self, state: Floats) -> tuple[Floats, Floats, float]:
        """Values, their weights, and their bandwidth."""
        if isinstance(self.process, Recursion) and self.is_direct:
            own = state[[self.lags.index(lag + 1) for lag in range(self.process.lags)]]
            values = self.process.following(np.tile(own, (DRAWS, 1)), np.random.default_rng(1))
            if not (np.isfinite(values).all() and np.ptp(values) > 0):
                raise InputError(
                    f"At the state {state.tolist()} the next values are all equal or not finite, so they have no "
                    "density. Draw a separate random number for each state, as in rng.standard_normal(len(z))."
                )
            weights = np.full(DRAWS, 1 / DRAWS)
            return values, weights, _WIDENING * value_width(values, weights, values)
        local = self._long_sample.at(state)
        if local is None:
            raise InputError(f"The process hardly ever visits the state {state.tolist()}. Choose a point in its range.")
        return local.values, local.regression.weights, local.a

    def _at(self, state: Floats) -> _Binned:
        if (key := tuple(state)) not in self._known:
            values, weights, a = self._draws(state)
            step = a / _NODES_PER_BANDWIDTH
            # Weights can be negative, and `linear_bins` keeps only what is not.
            (nodes, gains), (_, losses) = (linear_bins(values / step, np.maximum(w, 0)) for w in (weights, -weights))
            self._known[key] = _Binned(step * nodes, gains - losses, a)
        return self._known[key]

    def section(self, state: Floats, nodes: int = 1201) -> Section:
        binned = self._at(state)
        low, middle, high = np.interp([0.25, 0.5, 0.75], binned.below, binned.nodes)
        y, weights = spread_around(middle, max(high - low, binned.a), nodes)
        return Section(y, weights, binned.pdf(y))

    def value(self, target: str, points: Floats, state: Floats) -> Floats:
        binned = self._at(state)
        if target == "density":
            return binned.pdf(points)
        if target not in ("cdf", "quantile"):
            return Section(binned.nodes, binned.masses, np.ones(len(binned.nodes))).value(target, points)
        return np.interp(points, *((binned.nodes, binned.below) if target == "cdf" else (binned.below, binned.nodes)))


def truth_of(process: Process, lags: tuple[int, ...]) -> Truth:
    """The exact truth if the process gives it for these lags, and otherwise a simulated one."""
    exact = Truth(process, lags)
    return exact if known_law(process, lags) else SimulatedTruth(process, lags)
