"""Carrying whole distributions along a chain whose state is one number, by quadrature."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy.special import ndtr

from tsdensity._util.arrays import Floats, chunks
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.lattice import linear_bins
from tsdensity.distributions.mixture import Mixture
from tsdensity.kde.chain import Chain

_CELL_LEVELS = ndtr(np.linspace(-5.5, 5.5, 45))
_EVEN_CELLS, _BULK = 96, 8
"""Besides the cells between those levels, even ones span all but this many of the outermost on each side."""
_NODES_PER_A, _CELLS_PER_B = 3, 8
_MOST_NODES = 3_000
"""Far steps of a wandering series get a coarser lattice, so that its size stays bounded."""
_NOISE_POINTS = 5
_NEGLIGIBLE = 1e-13
_SETTLED = 1e-7
"""In standard deviations. Once a step moves the distribution less than this, the later ones are the same."""
_STATIONARY_NODES = 700
"""This many nodes are spread evenly, and as many lie at quantiles of the data."""
_RESTART = 1e-10
"""The chance that a step starts afresh from the data. It makes the law unique where two regions never meet."""


class Atoms(NamedTuple):
    """A discrete distribution that stands in for another."""

    points: Floats
    masses: Floats

    @classmethod
    def of(cls, distribution: Distribution) -> "Atoms":
        """The means and masses of one row's cells, with its variance."""
        small = distribution.condensed()
        edges = _edges(small.quantile(_CELL_LEVELS[None])[0])
        below, shortfall = small.cdf(edges[None])[0], small.shortfall(edges[None])[0]
        masses, widths = np.diff(below, prepend=0), np.diff(edges, prepend=edges[0])
        # A law with no mean has no shortfall either. Its cells stand at their middles.
        depths = masses * widths / 2
        if np.isfinite(shortfall).all():
            depths = np.diff(shortfall, prepend=0) - np.append(0, below[:-1]) * widths
        kept = masses > _NEGLIGIBLE
        cells = cls(
            edges[kept] - np.clip(depths[kept] / masses[kept], 0, widths[kept]), masses[kept] / masses[kept].sum()
        )
        return cells._with_variance(small.var().item())

    @property
    def mean(self) -> float:
        return float(self.points @ self.masses)

    @property
    def variance(self) -> float:
        return float((self.points - self.mean) ** 2 @ self.masses)

    def _with_variance(self, variance: float) -> "Atoms":
        """Cells lose about a thousandth of it. A larger gap comes from a tail beyond them, and is left."""
        ratio = variance / self.variance if self.variance else 1.0
        return self._replace(points=self.mean + (self.points - self.mean) * np.sqrt(ratio)) if ratio < 1.02 else self

    def gathered(self) -> "Atoms":
        """In cells that are narrow both in probability and in length."""
        order = np.argsort(self.points, kind="stable")
        points, masses = self.points[order], self.masses[order] / self.masses.sum()
        edges = _edges(points[np.searchsorted(masses.cumsum()[:-1], _CELL_LEVELS)])
        cells = np.searchsorted(edges, points)
        totals, moments = np.bincount(cells, masses), np.bincount(cells, masses * (points - edges[0]))
        kept = totals > _NEGLIGIBLE
        coarse = Atoms(edges[0] + moments[kept] / totals[kept], totals[kept] / totals[kept].sum())
        return coarse._with_variance(Atoms(points, masses).variance)


def _edges(quantiles: Floats) -> Floats:
    return np.union1d(quantiles, np.linspace(quantiles[_BULK], quantiles[-_BULK - 1], _EVEN_CELLS)[1:-1])


def _split(points: Floats, masses: Floats, nodes: Floats) -> Floats:
    """Each row's masses, moved to the two nodes around their points so that means are kept."""
    places = np.interp(points, nodes, np.arange(len(nodes)))
    lower = np.minimum(places.astype(np.intp), len(nodes) - 2)
    slots, upper = (lower + len(nodes) * np.arange(len(points))[:, None]).ravel(), masses * (places - lower)
    size = len(points) * len(nodes)
    table: Any = np.bincount(slots, (masses - upper).ravel(), size) + np.bincount(slots + 1, upper.ravel(), size)
    return table.reshape(len(points), -1)


class Propagator:
    """A chain's transitions as a table of counts over cells of states and a lattice of residuals."""

    def __init__(self, chain: Chain) -> None:
        self.chain, self._kernel, self._a = chain, chain.estimator.kernel.positive, abs(chain.noise.item())
        past, centres = chain.estimator.transitions.z[:, 0], chain.centres[:, 0]
        width = min(chain.estimator.widths[0], np.ptp(past) / 8 or np.inf) / _CELLS_PER_B
        cells = np.unique(np.rint((past - past[0]) / width), return_inverse=True)[1]
        self._counts = np.bincount(cells).astype(float)
        self._cells = (past[0] + np.bincount(cells, past - past[0]) / self._counts)[:, None]
        self._step = self._a / _NODES_PER_A
        positions = (centres - centres[0]) / self._step
        floors, slots = np.unique(np.floor(positions), return_inverse=True)
        nodes, upper = np.union1d(floors, floors + 1), positions - floors[slots]
        slots, shape = np.searchsorted(nodes, floors)[slots], (len(nodes), len(self._counts))
        below, above = (
            scipy.sparse.csr_array((shares / self._counts[cells], (slots + up, cells)), shape)
            for up, shares in enumerate([1 - upper, upper])
        )
        self._table = below + above
        self._nodes = centres[0] + self._step * nodes
        # Sharing each value between two nodes has added a sixth of the squared step to its variance.
        self._variance = self._a**2 - self._step**2 / 6
        offsets = self._kernel.quantile((np.arange(_NOISE_POINTS) + 0.5) / _NOISE_POINTS)
        self._offsets = offsets / offsets.std()

    def _following(self, states: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """For some of the states at a time: the centres of the kernels that follow each, and their weights."""
        chain = self.chain
        for part in chunks(len(states), max(len(self._nodes), len(self._cells))):
            some = chain.within_reach(states[part, None])
            weights = (self._table @ chain.estimator.window_on_cells(some, self._cells, self._counts).T).T
            yield part, (some @ chain.slopes + self._nodes).clip(*chain.bounds), weights

    def _law(self, centres: Floats, weights: Floats, scales: Floats | float) -> Continuous:
        return self.chain.bounds.confine(Mixture(self._kernel, weights[None], centres[None], np.atleast_2d(scales)))

    def cdf(self, y: Floats, states: Floats) -> Floats:
        """P(X′ ≤ y) in a row for each state."""
        scale = np.sqrt([[self._variance]])
        laws = (Mixture(self._kernel, weights, centres, scale) for _, centres, weights in self._following(states))
        return np.vstack([self.chain.bounds.confine(law).cdf(y[None]) for law in laws])

    def laws(self, current: Atoms) -> Iterator[Continuous]:
        """The distribution after each further step: f′(y) = ∫ f(y|z) f(z) dz, by Chapman and Kolmogorov."""
        while True:
            origin, step = current.points[current.masses.argmax()], self._step
            pieces = [
                linear_bins((centres.ravel() - origin) / step, (current.masses[part, None] * weights).ravel())
                for part, centres, weights in self._following(current.points)
            ]
            nodes, masses = linear_bins(*map(np.concatenate, zip(*pieces, strict=True))) if pieces[1:] else pieces[0]
            kept = masses > _NEGLIGIBLE * masses.max()
            nodes, masses, variance = nodes[kept], masses[kept] / masses[kept].sum(), self._variance - step**2 / 6
            if (coarsening := len(nodes) // _MOST_NODES + 1) > 1:
                (nodes, masses), step = linear_bins(nodes / coarsening, masses), step * coarsening
                variance -= step**2 / 6
            centres, scale = origin + step * nodes, np.sqrt(max(variance, 0))
            law = self._law(centres, masses, max(scale, step))
            yield law
            noisy = self.chain.bounds.fold(centres + scale * self._offsets[:, None])
            before, current = current, Atoms(noisy.ravel(), np.tile(masses, _NOISE_POINTS)).gathered()
            sd = np.sqrt(current.variance)
            if max(abs(current.mean - before.mean), abs(sd - np.sqrt(before.variance))) < _SETTLED * sd:
                yield from repeat(law)

    def stationary(self) -> Continuous:
        """The law that a step leaves as it is, from the balance equations of the chain on some nodes."""
        values = np.sort(self.chain.estimator.transitions.y)
        low, high = np.quantile(values, [0.001, 0.999])
        margin = (high - low) / 4 + 4 * self._a
        nodes = np.concatenate(
            [
                np.quantile(values, ndtr(np.linspace(-4, 4, _STATIONARY_NODES))),
                np.linspace(low - margin, high + margin, _STATIONARY_NODES),
                np.linspace(values[0] - 8 * margin, values[-1] + 8 * margin, _STATIONARY_NODES // 5),
            ]
        )
        nodes = np.unique(nodes.clip(*self.chain.bounds))
        gaps = np.gradient(nodes)
        moves = np.vstack([_split(centres, weights, nodes) for _, centres, weights in self._following(nodes)])
        # Each of the two moves to the nodes adds variance, as the lattice did.
        scales = np.sqrt(np.maximum(self._variance - gaps**2 / 3, 0))
        noisy = self.chain.bounds.fold(nodes[:, None] + scales[:, None] * self._offsets)
        matrix = (1 - _RESTART) * _split(noisy, np.full(noisy.shape, 1 / _NOISE_POINTS), nodes) @ moves
        sample = _split(values[None], np.ones((1, len(values))), nodes)[0]
        masses = np.maximum(np.linalg.solve(np.eye(len(nodes)) - matrix.T, sample), 0)
        kept = masses > _NEGLIGIBLE * masses.sum()
        return self._law(nodes[kept], masses[kept] / masses[kept].sum(), np.maximum(scales, gaps)[kept])
