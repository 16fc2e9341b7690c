"""A local quadratic regression at one state, whose bias is of order b⁴."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import lapack

from tsdensity._util.arrays import Floats, Ints, chunks
from tsdensity.kde.neighbourhood import pseudo_inverse

MIN_EFFECTIVE = 5
"""No interval is given on fewer effective transitions, 1/Σw², than this."""

_MOST_CROSSED = 4
"""With more variables the products of two are left out. Their share of the bias is of order b⁴ too."""
_REACH = 5.0
"""In bandwidths. A transition farther away has under 4e-6 of the greatest weight."""
_CORE = 0.3
"""Transitions with this share of the nearest one's closeness show the local scale."""
_HUBER, _HUBER_STEPS = 3.0, 2
"""Residuals are pulled in to this many median absolute residuals, which is two normal standard deviations."""
_UNIDENTIFIED = 1e-4
_MOST_INFLATION = 1e4
"""With variance inflation factors below this, a Gram matrix is far from singular."""


def _inverse(gram: Floats) -> tuple[Floats, Floats]:
    """The inverse of each Gram matrix, and by how much it misses the intercept where the data do not identify that."""
    size = np.sqrt(gram.diagonal(axis1=1, axis2=2))
    size = np.where(size > 0, size, 1)
    sizes = size[:, :, None] * size[:, None]
    unit = gram / sizes
    inverse = pseudo_inverse(unit, 1e-11)
    miss = (inverse[:, :1] @ unit)[:, 0]
    miss[:, 0] -= 1
    return inverse / sizes, np.abs(miss).max(axis=1)


def _inverse_of_one(gram: Floats) -> tuple[Floats, float]:
    """`_inverse`, by Cholesky's method where that is safe, at a tenth of the cost."""
    _, inverse, failed = lapack.dposv(gram, np.eye(len(gram)))
    if not failed and max((inverse.diagonal() * gram.diagonal()).tolist()) < _MOST_INFLATION:
        return inverse, 0.0
    inverse, miss = _inverse(gram[None])
    return inverse[0], miss[0]


def order_statistics(values: Floats, *shares: float) -> list[float]:
    """Quantiles without interpolation, at a tenth of the cost of `np.quantile` on short arrays."""
    ordered = np.sort(values)
    return [ordered[round(share * (len(values) - 1))] for share in shares]


def squared_lengths(columns: Floats) -> Floats:
    return columns[0] * columns[0] if len(columns) == 1 else np.einsum("ji,ji->i", columns, columns)


class LocalQuadratic:
    """The regression on 1, Zᵢ − z and their products, weighted by a Gaussian kernel.

    Where states are dense its weights are those of the kernel K − K″/2. Unlike that kernel, they stay right at the
    edge of the states' range.

    Attributes:
        rows: The transitions within reach. All other arrays run over these.
        u: (Zᵢ − z)/b, with a row for each variable.
        closeness: The kernel's value, 1 at the state itself.
        weights: Those of the intercept. They add up to 1 and can be negative.
        effective: 1/Σw², or 0 if the intercept is not identified.
    """

    def __init__(self, offsets: Floats, widths: Floats) -> None:
        u = offsets * (1 / widths[:, None])
        squares = squared_lengths(u)
        self.total, self.widths = len(squares), widths
        self.rows = (squares < _REACH**2 + len(u)).nonzero()[0]
        self.u, self.closeness = u.take(self.rows, axis=1), np.exp(-0.5 * squares[self.rows])
        pairs = (
            combinations_with_replacement(self.u, 2) if len(u) <= _MOST_CROSSED else zip(self.u, self.u, strict=True)
        )
        self._design = np.array([np.ones(len(self.rows)), *self.u, *(first * second for first, second in pairs)])
        weighted = self._design * self.closeness
        inverse, miss = _inverse_of_one(weighted @ self._design.T)
        self._projector = inverse @ weighted
        self.weights = self._projector[0]
        self.effective = 1 / float(self.weights @ self.weights) if miss < _UNIDENTIFIED else 0.0

    @cached_property
    def core(self) -> Ints:
        """Which rows lie nearest to the state."""
        return (self.closeness >= _CORE * self.closeness.max()).nonzero()[0]

    @property
    def leverages(self) -> Floats:
        return np.einsum("ji,ji->i", self._projector, self._design)

    def fitted(self, values: Floats) -> Floats:
        """The least-squares polynomial at each row. The last axis of `values` runs over the rows."""
        return values @ self._projector.T @ self._design

    def robust_trend(self, values: Floats) -> tuple[Floats, Floats]:
        """Huber's fit of the polynomial, by pseudo-observations: its rise from the state to each row, and residuals."""
        core = self.core
        low, high = order_statistics(values[core], 0.1, 0.9)
        pseudo = values.clip(2 * low - high, 2 * high - low)
        for _ in range(_HUBER_STEPS):
            fitted = self.fitted(pseudo)
            residuals = values - fitted
            limit = _HUBER * order_statistics(np.abs(residuals[core]), 0.5)[0]
            pseudo = fitted + residuals.clip(-limit, limit)
        fitted = self.fitted(pseudo)
        return fitted - self.weights @ pseudo, values - fitted

    def resampled_weights(self, draws: int, block: int, seed: int, groups: Ints | None) -> Iterator[Floats]:
        """The weights refitted on resamples of circular blocks or of whole `groups`, some rows of draws at a time."""
        rng = np.random.default_rng(seed)
        for part in chunks(draws, len(self._design) * self.total):
            if groups is None:
                counts = _block_counts(part.stop - part.start, self.total, block, rng)[:, self.rows]
            else:
                counts = _block_counts(part.stop - part.start, groups.max() + 1, 1, rng)[:, groups[self.rows]]
            closeness = counts * self.closeness
            inverse, miss = _inverse((closeness[:, None] * self._design) @ self._design.T)
            yield (closeness * (inverse[:, 0] @ self._design))[miss < _UNIDENTIFIED]


def _block_counts(draws: int, count: int, block: int, rng: np.random.Generator) -> Floats:
    """How often each of `count` transitions appears in each resample. Blocks wrap around the end."""
    starts = rng.integers(count, size=(draws, -(-count // block), 1))
    picks = (starts + np.arange(block)).reshape(draws, -1)[:, :count] % count + count * np.arange(draws)[:, None]
    return np.bincount(picks.ravel(), minlength=draws * count).reshape(draws, count).astype(float)
