"""Forecasts of a long series with one lag, from a table over states and values.

A Gaussian is the convolution of two narrower ones, and the trapezoid rule on that is exact to rounding. So each
transition is spread once over a lattice of states and values, and a forecast reads the lattice, not the transitions.
"""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity._util.threads import one_blas_thread
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Continuous
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.lattice import occupied
from tsdensity.distributions.mixture import Mixture
from tsdensity.kde.borrowing import borrowed_share
from tsdensity.kde.estimator import Estimator

_PER_BANDWIDTH = 2.5
_BAND = 20
"""Nodes on each side of a transition. The narrower Gaussian is e⁻⁶⁴ there."""
_VALUE_BAND = 16
"""Values need only absolute precision, so their band ends at e⁻⁴⁰."""
_BELL = np.exp(-((np.arange(-_BAND, _BAND + 1) / _PER_BANDWIDTH) ** 2))
_STATE_TERMS, _VALUE_TERMS = 16, 12
"""Polynomials of this many terms give a band to rounding error. A state's must hold far out in its tails too."""
_RECENT = 1024
"""Most forecasts start from one of this many last transitions. Those before are spread cell by cell, for speed."""
_MOST_NODES, _FARTHEST = 2**15 - 1, 1e6
"""A node's number is sorted as a short integer."""
_FREE_CELLS, _CELLS_A_TRANSITION = 2**20, 12
"""A table may have this many cells, and more in a long series, whose narrow bandwidths and far outliers need them."""
_MASS_OF_ONE = _PER_BANDWIDTH**2 * np.pi / np.sqrt(2)
"""What a transition at the state itself adds to a row of masses."""


class _Places(NamedTuple):
    """For some values, the first node of each one's band, and its distance in steps from the band's middle."""

    firsts: Ints
    offsets: Floats


class _Axis(NamedTuple):
    """Nodes near the `values`, at whole steps from the first of those.

    `firsts` has the first node of the band around each step from the `lowest` on.
    """

    values: Floats
    step: float
    nodes: Floats
    lowest: int
    firsts: Ints

    @classmethod
    def of(cls, values: Floats, width: float) -> "_Axis | None":
        step = width / _PER_BANDWIDTH
        positions = (values - values[0]) / step
        if np.abs(positions).max() > _FARTHEST or len(nodes := occupied(positions, _BAND)) > _MOST_NODES:
            return None
        firsts = np.empty(int(nodes[-1] - nodes[0]) + 1, int)
        firsts[(nodes - nodes[0]).astype(int)] = np.arange(len(nodes)) - _BAND
        return cls(values, step, values[0] + step * nodes, int(nodes[0]), firsts)

    def places(self, rows: Ints | slice) -> _Places:
        positions = (self.values[rows] - self.values[0]) / self.step
        nearest = np.rint(positions)
        return _Places(self.firsts[nearest.astype(int) - self.lowest], positions - nearest)


@compiled
def _fill(band: Floats, offset: float) -> None:
    """exp(−(k − offset)²/2.5²) for each k of the band, from two exponentials."""
    ratio = np.exp(2 * offset / _PER_BANDWIDTH**2)
    factor = np.exp(-offset * (offset + 2 * _BAND) / _PER_BANDWIDTH**2)
    for k in range(2 * _BAND + 1):
        band[k] = _BELL[k] * factor
        factor *= ratio


def _band_polynomials(terms: int, reach: slice) -> Floats:
    """(band, terms): each value of a band as a polynomial in twice the offset, through Chebyshev's points."""
    points = chebpts1(terms)
    bands = np.exp(-(((np.arange(-_BAND, _BAND + 1)[reach] - points[:, None] / 2) / _PER_BANDWIDTH) ** 2))
    return np.ascontiguousarray(np.linalg.solve(np.vander(points, increasing=True), bands).T)


_ACROSS = _band_polynomials(_STATE_TERMS, slice(None))
_ALONG = _band_polynomials(_VALUE_TERMS, slice(_BAND - _VALUE_BAND, _BAND + _VALUE_BAND))


@compiled
def _spread_layer(
    rows: Floats, cells: Ints, z_offsets: Floats, y_offsets: Floats, across: Floats, along: Floats
) -> None:
    """Add transitions that share a state's node to its band of rows. A cell sums their powers, and is spread once."""
    lowest = highest = cells[0]
    for cell in cells:
        lowest, highest = min(lowest, cell), max(highest, cell)
    span = highest + 1 - lowest
    moments = np.zeros((_VALUE_TERMS, span * _STATE_TERMS))
    powers = np.ones(across.shape[1])
    for i in range(len(cells)):
        for p in range(1, _STATE_TERMS):
            powers[p] = powers[p - 1] * (2 * z_offsets[i])
        first, power, offset = np.uint64((cells[i] - lowest) * _STATE_TERMS), 1.0, 2 * y_offsets[i]
        for q in range(_VALUE_TERMS):
            for j in range(np.uint64(len(powers))):
                moments[q, first + j] += power * powers[j]
            power *= offset
    layer = np.zeros((span + len(along) - 1) * _STATE_TERMS)
    for k, band in enumerate(np.dot(along, moments)):
        totals = layer[k * _STATE_TERMS :]
        for j in range(len(band)):
            totals[j] += band[j]
    for k, band in enumerate(np.dot(across, layer.reshape(-1, _STATE_TERMS).T)):
        totals = rows[k, lowest + _BAND - _VALUE_BAND :]
        for j in range(len(band)):
            totals[j] += band[j]


@compiled
def _masses(table: Floats, z: _Places, y: _Places, closeness: Floats, seen: Ints) -> Floats:
    """Each row of `closeness` times the table, once that has taken in the first `seen` of the new transitions."""
    masses = np.zeros((len(seen), table.shape[1]))
    across, along = np.empty(2 * _BAND + 1), np.empty(2 * _BAND + 1)
    count = 0
    for row in range(len(seen)):
        for i in range(count, seen[row]):
            _fill(across, z.offsets[i])
            _fill(along, y.offsets[i])
            for k in range(len(across)):
                cells, weight = table[z.firsts[i] + k, y.firsts[i] :], across[k]
                for j in range(_BAND - _VALUE_BAND, _BAND + _VALUE_BAND):
                    cells[j] += weight * along[j]
        count = seen[row]
        for k in range(table.shape[0]):
            weight = closeness[row, k]
            if weight > 0:
                for j in range(table.shape[1]):
                    masses[row, j] += weight * table[k, j]
    return masses


class TransitionGrid:
    """The table of a Gaussian Nadaraya-Watson estimator, as it stands after any number of transitions."""

    def __init__(self, estimator: Estimator, z: _Axis, y: _Axis) -> None:
        self.estimator, self._z, self._y, self.width = estimator, z, y, len(y.nodes)
        self._latest: tuple[int, Floats] | None = None
        self._bulk_size = max(len(z.values) - _RECENT, 0)

    @classmethod
    def of(cls, estimator: Estimator) -> "TransitionGrid | None":
        """None if the data span too many bandwidths."""
        z = _Axis.of(estimator.transitions.z[:, 0], estimator.widths[0])
        y = z and _Axis.of(estimator.residuals, estimator.bandwidth.a)
        most = _FREE_CELLS + _CELLS_A_TRANSITION * len(estimator.transitions)
        return cls(estimator, z, y) if z and y and len(z.nodes) * len(y.nodes) <= most else None

    def _empty(self) -> Floats:
        return np.zeros((len(self._z.nodes), self.width))

    @cached_property
    def _bulk(self) -> Floats:
        table = self._empty()
        # Short integers are sorted by their digits, in linear time.
        tops = self._z.places(slice(self._bulk_size)).firsts.astype(np.int16)
        order = tops.argsort(kind="stable")
        z, (cells, y) = self._z.places(order).offsets, self._y.places(order)
        with one_blas_thread():
            for top, (start, stop) in enumerate(pairwise([0, *np.bincount(tops).cumsum().tolist()])):
                if start < stop:
                    _spread_layer(table[top:], cells[start:stop], z[start:stop], y[start:stop], _ACROSS, _ALONG)
        return table

    def _before(self, seen: int) -> tuple[int, Floats]:
        """A count of at most `seen`, and its table. The order of its sums does not depend on earlier calls."""
        least, latest = self._bulk_size if seen >= self._bulk_size else 0, self._latest
        if latest and least <= latest[0] <= seen:
            return latest
        return least, self._bulk if least else self._empty()

    def _masses(self, states: Floats, seen: Ints) -> Floats:
        """It is quickest if `seen` does not fall from one call to the next."""
        distances = np.minimum(np.abs(states - self._z.nodes) / self.estimator.widths, _BAND / 2)
        closeness, masses = np.exp(-(distances**2)) * (distances < _BAND / 2), np.empty((len(states), self.width))
        order = np.argsort(seen, kind="stable")
        for rows in np.split(order, [np.count_nonzero(seen < self._bulk_size)]):
            if rows.size:
                count, table = self._before(int(seen[rows[0]]))
                # A table that grows is a copy, so that threads which share a fit do not disturb each other.
                table = table.copy() if seen[rows[-1]] > count else table
                z, y = (axis.places(slice(count, seen[rows[-1]])) for axis in (self._z, self._y))
                masses[rows] = _masses(table, z, y, closeness[rows], seen[rows] - count)
                # No later call can build on the table of all transitions, so it is not worth its memory.
                self._latest = (int(seen[rows[-1]]), table) if seen[rows[-1]] < len(self._z.values) else None
        return masses

    def proper(self, states: Floats, bounds: Bounds, seen: Ints) -> tuple[Continuous, Bools]:
        """`Estimator.proper`, condensed; and the rows in which it is not that, because they borrow transitions."""
        masses, slopes = self._masses(states, seen), self.estimator.slopes
        totals = masses.sum(axis=1, keepdims=True)
        shift = states @ slopes[:, None] if slopes.any() else np.zeros((1, 1))
        # A node beyond a bound is no transition to be moved onto it, but stands for its mirror image.
        nodes, narrow = bounds.fold(self._y.nodes[None]), np.array([[self.estimator.bandwidth.a / np.sqrt(2)]])
        mixture = Mixture(GAUSSIAN, masses / np.maximum(totals, _MASS_OF_ONE), nodes, narrow, shift)
        return bounds.confine(mixture), borrowed_share(totals[:, 0] / _MASS_OF_ONE) > 0
