"""Smooth distributions from tables of quantiles: the form of every simulated or pooled forecast."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import ndtr, ndtri

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.quantile_table import MASSES, MEDIAN, SCORES, SPACING

_KNOTS = SCORES[:-1] + SPACING / 2
_ANCHORS = np.append(_KNOTS[0], _KNOTS)
"""The normal score from which each piece is measured. The first and the last piece are the tails."""

_TAIL_SLOPE = 10
"""Beyond the table a quantile moves by at least this many mean absolute deviations for each normal score. That keeps
the log score of a wild outcome in proportion."""

_LEAST_SLOPE = 1e-6
"""The same for every piece, so that equal quantiles make a narrow peak and not a point mass."""

_FAR_EDGES = np.array([5.1, 5.6, 6.2, 6.9, 7.7, 8.6])
_EDGES = np.concatenate([-_FAR_EDGES[::-1], _KNOTS, _FAR_EDGES])
_NODES, _NODE_WEIGHTS = leggauss(3)
"""Integrals are Gauss's rule between these normal scores, beyond which the mass is under 1e-17."""


def spline(quantiles: Floats, lower: Floats | float = -np.inf, upper: Floats | float = np.inf) -> "Spline":
    """The distributions with ascending `quantiles` (rows, `LEVELS`), between limits that are numbers or (rows, 1)."""
    middle = np.clip(quantiles[:, [MEDIAN]], lower, upper)
    # A row that lies mostly outside would leave too little mass to be scaled up, so it gathers at the limit.
    quantiles = np.where(middle == quantiles[:, [MEDIAN]], quantiles, np.clip(quantiles, lower, upper))
    size = np.vecdot(np.abs(quantiles - middle), MASSES)[:, None]
    least = np.maximum(_LEAST_SLOPE * size, 1e-13 * np.abs(middle) + 1e-150)
    limits = np.empty((len(quantiles), 2))
    limits[:, :1], limits[:, 1:] = lower, upper
    return Spline(quantiles + least * SCORES, limits)


def spline_of_draws(draws: Floats, lower: Floats | float, upper: Floats | float) -> "Spline":
    """The distribution that gave each row of `draws`."""
    from tsdensity.distributions.tabulation import tabulate  # It loads numba, which a kernel forecast can do without.

    return spline(tabulate(draws), lower, upper)


@dataclass(frozen=True, eq=False)
class Spline(Continuous):
    """X = Q(Z) for a standard normal Z, given that X lies between the `limits` (rows, 2).

    Q is the quadratic B-spline whose control points are the strictly ascending `quantiles` (rows, `LEVELS`), with
    straight tails. So Q rises, the density φ(z)/Q′(z) is continuous, and the quantiles of a normal give it back.

    Examples:
        >>> rows = spline(3 + 2 * SCORES[None])
        >>> rows.quantile(np.array([[0.5, 0.975]])).round(2).tolist(), rows.var().round(2).item()
        ([[3.0, 6.92]], 4.0)
    """

    quantiles: Floats
    limits: Floats

    def __len__(self) -> int:
        return len(self.quantiles)

    def take(self, rows: Ints) -> "Spline":
        return Spline(self.quantiles[rows], self.limits[rows])

    def negated(self) -> "Spline":
        return Spline(0.0 - self.quantiles[:, ::-1], 0.0 - self.limits[:, ::-1])

    def joined(self, others: Sequence[Distribution]) -> "Spline | None":
        parts = [part for part in (self, *others) if isinstance(part, Spline)]
        if len(parts) <= len(others):
            return None
        return Spline(np.vstack([part.quantiles for part in parts]), np.vstack([part.limits for part in parts]))

    def __getstate__(self) -> dict[str, Floats]:
        return {"quantiles": self.quantiles, "limits": self.limits}

    @cached_property
    def _pieces(self) -> tuple[Floats, Floats, Floats]:
        """a, b and c (rows, pieces) of Q = a + bt + ct², where t is the normal score less the piece's anchor."""
        quantiles = self.quantiles
        knots, slopes = (quantiles[:, 1:] + quantiles[:, :-1]) / 2, np.diff(quantiles) / SPACING
        size = np.vecdot(np.abs(quantiles - quantiles[:, [MEDIAN]]), MASSES)[:, None]
        tails = np.maximum(slopes[:, [0, -1]], _TAIL_SLOPE * size)
        bends = np.zeros(quantiles.shape)
        bends[:, 1:-1] = np.diff(slopes) / (2 * SPACING)
        return np.hstack([knots[:, :1], knots]), np.hstack([tails[:, :1], slopes[:, :-1], tails[:, 1:]]), bends

    def _coefficients(self, pieces: Ints) -> list[Floats]:
        cells = pieces + len(SCORES) * np.arange(len(self))[:, None]
        return [table.take(cells) for table in self._pieces]

    def _values(self, scores: Floats) -> Floats:
        """Q at finite normal scores."""
        pieces = np.fmin(np.fmax((scores - _KNOTS[0]) / SPACING + 1, 0), len(_KNOTS)).astype(int)
        a, b, c = self._coefficients(pieces)
        t = scores - _ANCHORS[pieces]
        return a + t * (b + c * t)

    def _scores(self, y: Floats) -> tuple[Floats, Floats]:
        """Q⁻¹(y), and Q′ there."""
        starts, first = self._pieces[0], len(SCORES) * np.arange(len(self))[:, None]
        pieces = np.zeros((len(self), y.shape[1]), int)
        for stride in 2 ** np.arange(len(_KNOTS).bit_length())[::-1]:
            further = np.minimum(pieces + stride, len(_KNOTS))
            pieces = np.where(starts.take(first + further) <= y, further, pieces)
        a, b, c = self._coefficients(pieces)
        with np.errstate(over="ignore", invalid="ignore"):
            along = (y - a) / b
            growth = np.sqrt(np.maximum(1 + 4 * np.where(c == 0, 0, c / b * along), 1e-30))
            return _ANCHORS[pieces] + 2 * along / (1 + growth), b * growth

    @cached_property
    def _range(self) -> tuple[Floats, Floats, Floats]:
        """The normal scores of the limits, and the normal probability between them."""
        scores = self._scores(self.limits)[0] if np.isfinite(self.limits).any() else self.limits
        low, high = scores[:, :1], scores[:, 1:]
        return low, high, ndtr(high) - ndtr(low)

    def logpdf(self, y: Floats) -> Floats:
        scores, slopes = self._scores(y)
        with np.errstate(over="ignore"):
            inside = GAUSSIAN.logpdf(scores) - np.log(slopes * self._range[2])
        return np.where((y < self.limits[:, :1]) | (y > self.limits[:, 1:]), -np.inf, inside)

    def cdf(self, y: Floats) -> Floats:
        low, high, mass = self._range
        return (ndtr(self._scores(y)[0].clip(low, high)) - ndtr(low)) / mass

    def sf(self, y: Floats) -> Floats:
        low, high, mass = self._range
        return np.minimum((ndtr(-self._scores(y)[0].clip(low, high)) - ndtr(-high)) / mass, 1)

    def quantile(self, p: Floats) -> Floats:
        low, high, mass = self._range
        # Each tail is measured from its own end, which keeps its precision.
        tails = np.minimum(p, 1 - p)
        if np.isfinite(self.limits).any():
            tails = np.where(p <= 0.5, ndtr(low), ndtr(-high)) + tails * mass
        scores = (ndtri(tails) * np.where(p <= 0.5, 1, -1)).clip(-GAUSSIAN.radius, GAUSSIAN.radius)
        return self._values(scores).clip(self.limits[:, :1], self.limits[:, 1:])

    def _integrals(self, term: Callable[[Floats, Floats], Floats], starts: Floats, ends: Floats) -> Floats:
        """E[term(X − median, Z); start < Z < end], for spans that cross no edge."""
        low, high, mass = self._range
        starts, ends = (
            np.broadcast_to(np.clip(side, low, high), np.broadcast_shapes(low.shape, starts.shape, ends.shape))
            for side in (starts, ends)
        )
        half, total = (ends - starts) / 2, np.zeros(starts.shape)
        for node, weight in zip(_NODES, _NODE_WEIGHTS, strict=True):
            scores = starts + half * (1 + node)
            total += weight * GAUSSIAN.pdf(scores) * term(self._values(scores) - self._middle, scores)
        return total * half / mass

    @property
    def _middle(self) -> Floats:
        return self.quantiles[:, [MEDIAN]]

    def _between_edges(self, term: Callable[[Floats, Floats], Floats]) -> Floats:
        return self._integrals(term, _EDGES[None, :-1], _EDGES[None, 1:])

    @cached_property
    def _partial_means(self) -> Floats:
        """E[X − median; Z < edge] at each edge."""
        return np.pad(self._between_edges(lambda x, _: x), [(0, 0), (1, 0)]).cumsum(axis=1)

    def shortfall(self, y: Floats) -> Floats:
        scores = self._scores(y)[0].clip(_EDGES[0], _EDGES[-1])
        edges = np.searchsorted(_EDGES[1:], np.nan_to_num(scores))
        below = np.take_along_axis(self._partial_means, edges, 1)
        below += self._integrals(lambda x, _: x, _EDGES[edges], scores)
        cdf = self.cdf(y)
        return np.maximum(np.where(cdf == 0, 0, y - self._middle) * cdf - below, 0) * (cdf != 0)

    def expected_shortfall(self, p: Floats) -> Floats:
        return np.maximum(super().expected_shortfall(p), self.limits[:, :1])

    def mean(self) -> Floats:
        return self._middle + self._partial_means[:, -1:]

    def var(self) -> Floats:
        offset = self._partial_means[:, -1:]
        return self._between_edges(lambda x, _: (x - offset) ** 2).sum(axis=1, keepdims=True)

    def spread(self) -> Floats:
        low, _, mass = self._range
        terms = self._between_edges(lambda x, scores: x * (2 * (ndtr(scores) - ndtr(low)) / mass - 1))
        return terms.sum(axis=1, keepdims=True)

    def bulk(self) -> tuple[Floats, Floats]:
        return self._middle, (self.quantiles[:, [MEDIAN + 12]] - self.quantiles[:, [MEDIAN - 12]]) / 3

    def support(self) -> tuple[Floats, Floats]:
        ends = self.quantile(np.array([[0.0, 1.0]]))
        return ends[:, :1], ends[:, 1:]

    def knots(self) -> Floats:
        return self._values(_EDGES[None]).clip(self.limits[:, :1], self.limits[:, 1:])
