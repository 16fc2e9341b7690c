"""Weighted mixtures of kernels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import logsumexp, ndtr

from tsdensity._util.arrays import CACHE_CELLS, Floats, Ints, chunks
from tsdensity.distributions.distribution import CONDENSED_LEVEL, Continuous, Distribution, rows_of
from tsdensity.distributions.kernels import GAUSSIAN, Kernel
from tsdensity.distributions.lattice import occupied
from tsdensity.distributions.roots import invert

_MAX_NODES = 1024
_MOST_JOINED = 128
"""Rows with more components are as quick to evaluate apart."""
_KNOT_LEVELS = ndtr(np.concatenate([[-8, -7, -6, -5], np.linspace(-4.2, 4.2, 29), [5, 6, 7]]))


@dataclass(frozen=True, eq=False)
class Mixture(Continuous):
    """Σⱼ wⱼ K((y − shift − cⱼ)/sⱼ)/sⱼ in each row.

    `weights` is (rows, components). `centres`, `scales` and `shift` are two-dimensional and broadcast against it.
    Rows that share their centres and scales are evaluated by matrix products. The sums are linear in the weights, so
    `pdf`, `cdf` and `sf` also serve estimates whose weights are negative or do not add up to 1.
    """

    kernel: Kernel
    weights: Floats
    centres: Floats
    scales: Floats
    shift: Floats = field(default_factory=lambda: np.zeros((1, 1)))

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Ints) -> "Mixture":
        parts = (rows_of(table, rows) for table in (self.centres, self.scales, self.shift))
        return Mixture(self.kernel, self.weights[rows], *parts)

    def negated(self) -> "Mixture":
        return Mixture(self.kernel, self.weights, -self.centres, self.scales, -self.shift)

    def joined(self, others: Sequence[Distribution]) -> "Mixture | None":
        parts = [part for part in (self, *others) if isinstance(part, Mixture) and part.kernel is self.kernel]
        if len(parts) <= len(others) or any(len(part.centres) < len(part) for part in parts):
            return None
        if (width := max(part.weights.shape[1] for part in parts)) > _MOST_JOINED:
            return None
        tables = np.hstack([part._padded(width) for part in parts])
        shifts = np.vstack([np.broadcast_to(part.shift, (len(part), 1)) for part in parts])
        return Mixture(self.kernel, tables[0], tables[1], tables[2], shifts)

    def _padded(self, width: int) -> Floats:
        """The weights, centres and scales as whole tables, filled up with weightless copies of the last component."""
        count = self.weights.shape[1]
        tables = np.array(np.broadcast_arrays(self.weights, self.centres, self.scales), dtype=float)
        if count < width:
            tables = tables[..., np.minimum(np.arange(width), count - 1)]
            tables[0, :, count:] = 0
        return np.ascontiguousarray(tables)

    @property
    def _shared(self) -> bool:
        return len(self.centres) == len(self.scales) == 1

    def total(self, term: Callable[[Floats], Floats], y: Floats, power: int = 0) -> Floats:
        """Σⱼ wⱼ sⱼᵖᵒʷᵉʳ term(uⱼ), where uⱼ is y standardised by component j."""
        y, count = y - self.shift, self.weights.shape[1]
        result = np.zeros((len(self), y.shape[1]))
        if self._shared and len(y) == 1:
            scales = np.broadcast_to(self.scales, (1, count)).T
            for part in chunks(count, y.shape[1], CACHE_CELLS):
                u = y - self.centres.T[part]
                terms = term(np.multiply(u, 1 / scales[part], out=u))
                if power:
                    terms *= scales[part] ** power
                result += self.weights[:, part] @ terms
            return result
        for rows in chunks(len(self), count * y.shape[1], CACHE_CELLS):
            centres, scales = rows_of(self.centres, rows), rows_of(self.scales, rows)
            weights = self.weights[rows] * scales**power if power else self.weights[rows]
            for columns in chunks(y.shape[1], count, CACHE_CELLS):
                u = (rows_of(y, rows)[:, columns, None] - centres[:, None]) * (1 / scales[:, None])
                result[rows, columns] = (term(u) @ weights[..., None])[..., 0]
        return result

    def pdf(self, y: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.total(self.kernel.pdf, y, power=-1)

    def logpdf(self, y: Floats) -> Floats:
        density = self.pdf(y)
        with np.errstate(divide="ignore", over="ignore"):
            result = np.log(density)
            if self.kernel is GAUSSIAN:
                y = np.broadcast_to(y - self.shift, density.shape)
                underflowed = np.argwhere(density < 1e-250)
                for part in chunks(len(underflowed), self.weights.shape[1]):
                    rows, columns = underflowed[part].T
                    scales = rows_of(self.scales, rows)
                    u = (y[rows, columns, None] - rows_of(self.centres, rows)) / scales
                    result[rows, columns] = logsumexp(GAUSSIAN.logpdf(u) + np.log(self.weights[rows] / scales), axis=1)
        return result

    def cdf(self, y: Floats) -> Floats:
        return self.total(self.kernel.cdf, y)

    def sf(self, y: Floats) -> Floats:
        return self.total(self.kernel.sf, y)

    def shortfall(self, y: Floats) -> Floats:
        return self.total(self.kernel.shortfall, y, power=1)

    def quantile(self, p: Floats) -> Floats:
        if self.kernel is GAUSSIAN and self.weights.shape[1] == 1 and (self.weights == 1).all():
            return self.mean() + self.scales * GAUSSIAN.quantile(p)
        if np.minimum(p, 1 - p).min() <= CONDENSED_LEVEL:
            return invert(self, p)
        only_rises = self.kernel is self.kernel.positive and bool(self.weights.min() >= 0)
        return invert(_Banded.of(self.condensed()) or self.condensed(), p, only_rises)

    def average(self, values: Floats) -> Floats:
        """The weighted sum of one value a component."""
        return (self.weights * values).sum(axis=1, keepdims=True)

    def mean(self) -> Floats:
        return self.average(self.centres) + self.shift

    def var(self) -> Floats:
        deviations = np.where(self.weights > 0, self.centres - self.average(self.centres), 0)
        return self.average(deviations**2 + self.scales**2)

    def spread(self) -> Floats:
        small = self.condensed()
        if self.kernel is not GAUSSIAN or small.weights.shape[1] > _MAX_NODES:
            return super().spread()
        if small.weights.shape[1] == 1:
            return small.weights**2 * small.scales / np.sqrt(np.pi)
        if small._shared:
            return ((small.weights @ small._mean_distances(0)) * small.weights).sum(axis=1, keepdims=True) / 2
        return np.array([[w @ small._mean_distances(row) @ w / 2] for row, w in enumerate(small.weights)])

    def _mean_distances(self, row: int) -> Floats:
        """E|Xⱼ − Xₖ| between the Gaussian components of one row."""
        centres, scales = (rows_of(table, slice(row, row + 1)) for table in (self.centres, self.scales))
        scale = np.hypot(scales, scales.T)
        u = (centres - centres.T) / scale
        return scale * (2 * GAUSSIAN.shortfall(u) - u)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        picks = np.array([rng.choice(len(weights), size, p=weights / weights.sum()) for weights in self.weights])
        centres, scales = (
            np.take_along_axis(np.broadcast_to(table, self.weights.shape), picks, 1)
            for table in (self.centres, self.scales)
        )
        return self.shift + centres + scales * self.kernel.quantile(rng.random(picks.shape))

    def support(self) -> tuple[Floats, Floats]:
        present, width = self.weights != 0, self.kernel.radius * self.scales
        lowest = np.where(present, self.centres - width, np.inf).min(axis=1, keepdims=True)
        highest = np.where(present, self.centres + width, -np.inf).max(axis=1, keepdims=True)
        return lowest + self.shift, highest + self.shift

    def _lattice(self, per_scale: float, reach: float) -> Floats | None:
        """Nodes near the centres, `per_scale` to a scale; None unless few serve every row."""
        if not self._shared or self.scales.size > 1:
            return None
        step, origin = self.scales[0, 0] / per_scale, self.centres[0, 0]
        positions = (self.centres[0, self.weights.any(axis=0)] - origin) / step
        nodes = occupied(positions, int(reach * per_scale + 1.5))
        return origin + step * nodes[None] if len(nodes) <= _MAX_NODES and np.abs(nodes).max() < 1e6 else None

    def knots(self) -> Floats:
        nodes = self._lattice(2, self.kernel.reach)
        if nodes is not None:
            return nodes + self.shift
        rows = chunks(len(self), 9 * self.weights.shape[1])
        return np.vstack([self.take(np.arange(len(self))[part])._knots_by_mass() for part in rows])

    def _knots_by_mass(self) -> Floats:
        """Rough quantiles, from nine points standing for each component, and even steps across the bulk."""
        offsets = np.array([-1, -0.5, -0.3, -0.15, 0, 0.15, 0.3, 0.5, 1]) * self.kernel.reach
        shares = np.diff(self.kernel.cdf((offsets[1:] + offsets[:-1]) / 2), prepend=0, append=1)
        masses = (self.weights[..., None] * shares).reshape(len(self), -1)
        points = (self.centres[..., None] + self.scales[..., None] * offsets).reshape(-1, masses.shape[1])
        order = np.broadcast_to(np.argsort(points, axis=1), masses.shape)
        below = np.take_along_axis(masses, order, 1).cumsum(axis=1)
        ranks = np.array([np.searchsorted(row, row[-1] * _KNOT_LEVELS) for row in below])
        knots = np.take_along_axis(np.broadcast_to(points, masses.shape), np.take_along_axis(order, ranks, 1), 1)
        even = np.linspace(knots[:, 8], knots[:, -8], 28, axis=1)
        return np.sort(np.hstack([knots, even]), axis=1) + self.shift

    def condensed(self) -> "Mixture":
        return self._on_lattice or self

    @cached_property
    def _on_lattice(self) -> "Mixture | None":
        # A Gaussian is the convolution of two narrower ones, and the trapezoid rule on it is exact to rounding.
        nodes = self._lattice(2.5, 7) if self.kernel is GAUSSIAN else None
        if nodes is None or 2 * nodes.size > self.weights.shape[1]:
            return None
        narrow = self.scales / np.sqrt(2)
        # Without the floor of e⁻¹¹², subnormal numbers make the matrix product five times slower.
        masses = Mixture(GAUSSIAN, self.weights, self.centres, narrow).total(
            lambda u: GAUSSIAN.pdf(np.clip(u, -15, 15)), nodes
        )
        return Mixture(GAUSSIAN, masses / masses.sum(axis=1, keepdims=True), nodes, narrow, self.shift)


_BAND_REACH = 8.3
"""In scales. A Gaussian has under 1e-16 of its mass beyond."""


@dataclass(frozen=True, eq=False)
class _Banded:
    """A Gaussian mixture on shared, ascending centres, as the search for its quantiles sees it.

    Only the `width` components nearest to a point are evaluated there. The others count as steps.
    """

    mixture: Mixture
    width: int

    @classmethod
    def of(cls, mixture: Mixture) -> "_Banded | None":
        centres = mixture.centres[0]
        if mixture.kernel is not GAUSSIAN or mixture.scales.size > 1 or not mixture._shared or len(mixture) == 1:
            return None
        if len(centres) < 2 or (np.diff(centres) <= 0).any():
            return None
        width = int(2 * _BAND_REACH * mixture.scales.item() / np.diff(centres).min()) + 2
        return cls(mixture, width) if 2 * width < len(centres) else None

    def __len__(self) -> int:
        return len(self.mixture)

    def take(self, rows: Ints) -> "_Banded":
        return _Banded(self.mixture.take(rows), self.width)

    def _near(self, term: Callable[[Floats], Floats], y: Floats) -> tuple[Floats, Ints]:
        """Σ wⱼ term(uⱼ) over each point's band, and the band's first component."""
        mixture, y = self.mixture, np.broadcast_to(y - self.mixture.shift, (len(self), y.shape[1]))
        centres, scale = mixture.centres[0], mixture.scales.item()
        first = np.minimum(np.searchsorted(centres, y - _BAND_REACH * scale), len(centres) - self.width)
        u = (y[..., None] - sliding_window_view(centres, self.width)[first]) / scale
        weights = sliding_window_view(mixture.weights, self.width, axis=1)[np.arange(len(self))[:, None], first]
        return np.vecdot(weights, term(u.clip(-2 * _BAND_REACH, 2 * _BAND_REACH))), first

    def pdf(self, y: Floats) -> Floats:
        return self._near(GAUSSIAN.pdf, y)[0] / self.mixture.scales

    def cdf(self, y: Floats) -> Floats:
        if len(y) == 1:
            return self.mixture.cdf(y)
        near, first = self._near(GAUSSIAN.cdf, y)
        return near + np.take_along_axis(np.pad(self.mixture.weights, [(0, 0), (1, 0)]).cumsum(axis=1), first, 1)

    def sf(self, y: Floats) -> Floats:
        near, first = self._near(GAUSSIAN.sf, y)
        above = np.pad(self.mixture.weights[:, ::-1], [(0, 0), (1, 0)]).cumsum(axis=1)[:, ::-1]
        return near + np.take_along_axis(above, first + self.width, 1)

    def support(self) -> tuple[Floats, Floats]:
        return self.mixture.support()

    def knots(self) -> Floats:
        return self.mixture.knots()


def normal(mean: Floats, std: Floats) -> Mixture:
    """One Gaussian a row."""
    return Mixture(GAUSSIAN, np.ones((len(mean), 1)), mean[:, None], std[:, None])
