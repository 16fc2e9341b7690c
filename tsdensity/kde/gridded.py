"""Forecasts of a long series with one lag, from a table whose size does not grow with the series.

A Gaussian is the convolution of two narrower ones, and the trapezoid rule on that is exact to rounding. So each
transition is spread once over a lattice of states and values, and a forecast reads the lattice, not the transitions.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Continuous
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.lattice import occupied
from tsdensity.distributions.mixture import Mixture
from tsdensity.kde.estimator import Estimator

_PER_BANDWIDTH = 2.5
_BAND = 20
"""Nodes on each side of a transition. The narrower Gaussian is e⁻⁶⁴ there."""
_VALUE_BAND = 16
"""Values need only absolute precision, so their band ends at e⁻⁴⁰."""
_MOST_NODES, _FARTHEST = 1024, 1e6
_FAINTEST = 1e-12
"""A state whose closeness adds up to less is beyond the bands' precision, or sparse."""
_LEAST_LEVEL = 1e-9
"""The table keeps absolute precision only, which is too little for farther tails."""


class _Axis(NamedTuple):
    """Nodes near some values; each value's first node, and its distance in steps from the middle of its band."""

    nodes: Floats
    firsts: Ints
    offsets: Floats

    @classmethod
    def of(cls, values: Floats, width: float) -> "_Axis | None":
        step = width / _PER_BANDWIDTH
        positions = (values - values[0]) / step
        if np.abs(positions).max() > _FARTHEST or len(nodes := occupied(positions, _BAND)) > _MOST_NODES:
            return None
        nearest, firsts = np.rint(positions), np.empty(int(nodes[-1] - nodes[0]) + 1, int)
        firsts[(nodes - nodes[0]).astype(int)] = np.arange(len(nodes)) - _BAND
        return cls(values[0] + step * nodes, firsts[(nearest - nodes[0]).astype(int)], positions - nearest)


@compiled
def _fill(band: Floats, offset: float, bell: Floats) -> None:
    """exp(−(k − offset)²/2.5²) for each k of the band, from two exponentials and `bell`, which is that at no offset."""
    ratio = np.exp(2 * offset / _PER_BANDWIDTH**2)
    factor = np.exp(-offset * (offset + 2 * _BAND) / _PER_BANDWIDTH**2)
    for k in range(2 * _BAND + 1):
        band[k] = bell[k] * factor
        factor *= ratio


@compiled
def _masses(table: Floats, count: int, z: _Axis, y: _Axis, closeness: Floats, seen: Ints) -> Floats:
    """Each row of `closeness` times the table, which holds `count` transitions and is brought up to each of `seen`."""
    bell, across, along = np.empty(2 * _BAND + 1), np.empty(2 * _BAND + 1), np.empty(2 * _BAND + 1)
    for k in range(len(bell)):
        bell[k] = np.exp(-(((k - _BAND) / _PER_BANDWIDTH) ** 2))
    masses, kept = np.zeros((len(seen), table.shape[1])), along[_BAND - _VALUE_BAND : _BAND + _VALUE_BAND]
    for row in range(len(seen)):
        for i in range(count, seen[row]):
            _fill(across, z.offsets[i], bell)
            _fill(along, y.offsets[i], bell)
            for k in range(2 * _BAND + 1):
                cells, weight = table[z.firsts[i] + k, y.firsts[i] + _BAND - _VALUE_BAND :], across[k]
                for j in range(len(kept)):
                    cells[j] += weight * kept[j]
        count = seen[row]
        for k in range(table.shape[0]):
            weight = closeness[row, k]
            if weight > 0:
                for j in range(table.shape[1]):
                    masses[row, j] += weight * table[k, j]
    return masses


class _Tabulated(Mixture):
    """A mixture from the table. The compiled loops are loaded by then, so they find its quantiles whatever its size."""

    @property
    def has_compiled_quantiles(self) -> bool:
        return True


class Grid:
    """The table of a Gaussian Nadaraya-Watson estimator, as it stands after any number of transitions."""

    def __init__(self, estimator: Estimator, z: _Axis, y: _Axis) -> None:
        self.estimator, self._z, self._y, self.width = estimator, z, y, len(y.nodes)
        self._latest = 0, np.zeros((len(z.nodes), len(y.nodes)))

    @classmethod
    def of(cls, estimator: Estimator) -> "Grid | None":
        """None if the data span too many bandwidths."""
        z = _Axis.of(estimator.transitions.z[:, 0], estimator.widths[0])
        y = z and _Axis.of(estimator.residuals, estimator.bandwidth.a)
        return z and y and cls(estimator, z, y)

    def mixture(self, states: Floats, seen: Ints | None = None) -> Mixture:
        """`Estimator.proper`, condensed. It is quickest if `seen` does not fall from one call to the next."""
        estimator, (count, table) = self.estimator, self._latest
        seen = np.full(len(states), len(estimator.transitions)) if seen is None else seen
        # A copy, so that threads which share a fit do not disturb each other.
        count, table = (count, table.copy()) if count <= seen.min() else (0, np.zeros_like(table))
        order = np.argsort(seen, kind="stable")
        distances = np.minimum(np.abs(states[order] - self._z.nodes) / estimator.widths, _BAND / 2)
        closeness, masses = np.exp(-(distances**2)) * (distances < _BAND / 2), np.empty((len(states), self.width))
        masses[order] = _masses(table, count, self._z, self._y, closeness, seen[order])
        self._latest, narrow = (int(seen.max()), table), np.array([[estimator.bandwidth.a / np.sqrt(2)]])
        for row in np.flatnonzero(masses.sum(axis=1) < _FAINTEST):
            weights = estimator.proper_weights(states[[row]], seen[[row]])[0]
            near = np.flatnonzero(weights > _FAINTEST * weights.max())
            centres = estimator.residuals[None, near]
            masses[row] = Mixture(GAUSSIAN, weights[None, near], centres, narrow).pdf(self._y.nodes[None])
        weights = masses / masses.sum(axis=1, keepdims=True)
        shift = states @ estimator.slopes[:, None] if estimator.slopes.any() else np.zeros((1, 1))
        return _Tabulated(GAUSSIAN, weights, self._y.nodes[None], narrow, shift)

    @staticmethod
    def folded(mixture: Mixture, bounds: Bounds) -> Mixture:
        """A node beyond a bound is no transition to be moved onto it, but stands for its mirror image."""
        return _Tabulated(GAUSSIAN, mixture.weights, bounds.fold(mixture.centres), mixture.scales, mixture.shift)

    def confined(self, states: Floats, seen: Ints, bounds: Bounds) -> Continuous:
        return bounds.confine(self.folded(self.mixture(states, seen), bounds))


@dataclass(frozen=True, eq=False)
class Gridded(Continuous):
    """Forecasts from some origins, which are built in full only if their condensed form will not do."""

    full: Callable[[Ints], Continuous]
    short: Callable[[Ints], Continuous]
    origins: Ints

    @cached_property
    def _full(self) -> Continuous:
        return self.full(self.origins)

    @cached_property
    def _short(self) -> Continuous:
        return self.short(self.origins)

    def __len__(self) -> int:
        return len(self.origins)

    def take(self, rows: Ints) -> "Gridded":
        return replace(self, origins=self.origins[rows])

    def condensed(self) -> Continuous:
        return self._short

    def logpdf(self, y: Floats) -> Floats:
        return self._full.logpdf(y)

    def cdf(self, y: Floats) -> Floats:
        return self._full.cdf(y)

    def sf(self, y: Floats) -> Floats:
        return self._full.sf(y)

    def quantile(self, p: Floats) -> Floats:
        return (self._short if np.minimum(p, 1 - p).min() > _LEAST_LEVEL else self._full).quantile(p)

    def shortfall(self, y: Floats) -> Floats:
        return self._full.shortfall(y)

    def mean(self) -> Floats:
        return self._short.mean()

    def var(self) -> Floats:
        return self._short.var()

    def spread(self) -> Floats:
        return self._short.spread()

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self._full.sample(size, rng)

    def support(self) -> tuple[Floats, Floats]:
        return self._full.support()

    def knots(self) -> Floats:
        return self._short.knots()
