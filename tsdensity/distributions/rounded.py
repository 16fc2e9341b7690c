"""Distributions on the whole numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import exprel, logsumexp

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.outline import Outline, subdivide
from tsdensity.distributions.quadrature import NODES, Integrated, Sides, Tail

_CANCELLED, _UNDERFLOWED = 1e-7, 1e-280
"""A difference of tail probabilities has too few digits left below this share of them, or below this size."""
_CELL = np.linspace(-0.5, 0.5, 9)
_GROUPS_PER_KNOT = 64
"""An outline lists each whole number up to a standard deviation of about 200."""


@dataclass(frozen=True, eq=False)
class Rounded(Integrated):
    """A draw from `inner`, rounded to the nearest whole number: P(k) = F(k + ½) − F(k − ½).

    The density is taken with respect to counting: it is the probability. Moments and scores are sums over the whole
    numbers, term by term where the terms change quickly and by Gauss's rule for sums elsewhere, so that their cost
    does not grow with the counts.

    Examples:
        >>> from tsdensity.distributions.mixture import normal
        >>> counts = Rounded(normal(np.array([2.0]), np.array([1.0])))
        >>> counts.pdf(np.array([[2, 2.5]])).round(3).tolist(), counts.var().round(4).item()
        ([[0.383, 0.0]], 1.0833)
    """

    inner: Continuous

    def __len__(self) -> int:
        return len(self.inner)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.inner.take(rows))

    def negated(self) -> Self:
        return type(self)(self.inner.negated())

    def joined(self, others: Sequence[Distribution]) -> Self | None:
        inners = [other.inner for other in others if isinstance(other, Rounded) and type(other) is type(self)]
        whole = self.inner.joined(inners) if len(inners) == len(others) else None
        return type(self)(whole) if isinstance(whole, Continuous) else None

    def cdf(self, y: Floats) -> Floats:
        return self.inner.cdf(np.floor(y) + 0.5)

    def sf(self, y: Floats) -> Floats:
        return self.inner.sf(np.floor(y) + 0.5)

    def logpdf(self, y: Floats) -> Floats:
        below, above = self.cdf(y), self.sf(y - 1)
        tail = np.minimum(below, above)
        mass = tail - np.where(below < above, self.cdf(y - 1), self.sf(y))
        is_whole = (y == np.floor(y)) & np.isfinite(y)
        with np.errstate(divide="ignore"):
            result = np.log(np.where(is_whole | np.isnan(y), np.maximum(mass, 0), 0))
        rows, columns = np.nonzero(is_whole & (mass < np.maximum(_CANCELLED * tail, _UNDERFLOWED)))
        for row in np.unique(rows):
            at = row, columns[rows == row]
            result[at] = _log_cell_masses(self.inner.take(np.array([row])), np.broadcast_to(y, mass.shape)[at])
        return result

    def point_mass(self, y: Floats) -> Floats:
        return self.pdf(y)

    def quantile(self, p: Floats) -> Floats:
        k = np.ceil(self.inner.quantile(p) - 0.5)
        # A root within rounding error of a half may have fallen on its wrong side.
        return k - (self.cdf(k - 1) >= p) + (self.cdf(k) < p) + 0.0

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return np.floor(self.inner.sample(size, rng) + 0.5)

    def support(self) -> tuple[Floats, Floats]:
        """The least and the greatest count."""
        lowest, highest = self.inner.support()
        return np.floor(lowest + 0.5), np.ceil(highest - 0.5)

    def sides(self, value_of: Callable[[Floats], Floats] = np.asarray) -> Sides:
        """The tails; with `value_of`, those of an increasing function of the count."""
        inner, (lowest, highest) = self.inner.condensed(), self.support()
        middle, scale = inner.bulk()
        count, scale = np.clip(np.rint(middle), lowest, highest), NODES * np.ceil(scale / NODES + 0.5)
        centre = value_of(count)
        lower = Tail(lambda u: inner.cdf(count - u), scale, count - lowest, lambda u: centre - value_of(count - u))
        upper = Tail(lambda u: inner.sf(count + u), scale, highest - count, lambda u: value_of(count + u) - centre)
        return Sides(centre, lower, upper)

    def _position(self, y: Floats) -> tuple[Floats, Floats]:
        return np.floor(y) - self._sides.centre, np.floor(y)

    def outline(self, apart: Floats | None = None) -> Outline:
        inner, (lowest, highest) = self.inner.condensed(), self.support()
        grid = np.clip(np.rint(subdivide(inner.knots(), _GROUPS_PER_KNOT)), lowest.item(), highest.item())
        alone = grid[[0, -1]] if apart is None else np.append(grid[[0, -1]], apart)
        starts = np.unique(np.concatenate([grid, np.ceil(alone), np.floor(alone) + 1])) + 0.0
        masses = np.maximum(np.diff(inner.cdf(starts[None] - 0.5)[0]), 0)
        return Outline(starts[:-1], starts[1:] - 1, np.diff(starts), masses, is_lattice=True)


def _log_cell_masses(row: Continuous, counts: Floats) -> Floats:
    """log ∫ density within ½ of each count, with the log density taken as linear on each of a few pieces."""
    heights = row.logpdf((counts[:, None] + _CELL).reshape(1, -1)).reshape(len(counts), -1)
    top = np.maximum(heights[:, 1:], heights[:, :-1])
    with np.errstate(invalid="ignore", divide="ignore"):
        pieces = np.where(np.isfinite(top), top + np.log(exprel(-np.abs(np.diff(heights)))), -np.inf)
        return logsumexp(pieces, axis=1) - np.log(len(_CELL) - 1)
