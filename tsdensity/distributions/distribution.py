"""The array-level interface behind `Predictive`: a vector of proper distributions."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import leggauss

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.outline import Outline
from tsdensity.distributions.roots import invert

CONDENSED_LEVEL = 1e-9
"""A condensed form keeps absolute precision only, which is too little for tails beyond this level."""


def rows_of(table: Floats, rows: Ints | slice) -> Floats:
    """Some rows of a table that may hold a single row for all."""
    return table if len(table) == 1 else table[rows]


class Distribution(ABC):
    """One distribution a row.

    Arguments have the shape (rows, k), or (1, k) for the same points in every row, and results have (rows, k).
    Summaries such as the mean have (rows, 1).
    """

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Ints) -> "Distribution": ...

    @abstractmethod
    def logpdf(self, y: Floats) -> Floats: ...

    @abstractmethod
    def cdf(self, y: Floats) -> Floats: ...

    @abstractmethod
    def sf(self, y: Floats) -> Floats: ...

    @abstractmethod
    def quantile(self, p: Floats) -> Floats: ...

    @abstractmethod
    def shortfall(self, y: Floats) -> Floats:
        """E max(y − X, 0)."""

    @abstractmethod
    def mean(self) -> Floats: ...

    @abstractmethod
    def var(self) -> Floats: ...

    @abstractmethod
    def spread(self) -> Floats:
        """E|X − X′| / 2 for two independent draws."""

    @abstractmethod
    def sample(self, size: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def negated(self) -> "Distribution":
        """The distributions of −X. Their lower tails are the upper ones of these, at full precision."""

    @abstractmethod
    def outline(self, apart: Floats | None = None) -> Outline:
        """The point masses and knots of a single row. Values that are `apart` share a group with no other."""

    def condensed(self) -> "Distribution":
        """The same distributions to rounding error, in a form that is cheaper to evaluate often."""
        return self

    def pdf(self, y: Floats) -> Floats:
        return np.exp(self.logpdf(y))

    def point_mass(self, y: Floats) -> Floats:
        """P(X = y)."""
        return np.zeros((len(self), y.shape[1]))

    def expected_shortfall(self, p: Floats) -> Floats:
        """The mean of the lowest share p of outcomes."""
        quantile = self.quantile(p)
        return quantile - self.shortfall(quantile) / p

    def distance(self, y: Floats) -> Floats:
        """E|X − y|."""
        return 2 * self.shortfall(y) - (y - self.mean())

    def crps(self, y: Floats) -> Floats:
        return self.distance(y) - self.spread()

    def joined(self, others: Sequence["Distribution"]) -> "Distribution | None":
        """These rows and then the others' as one table, if they are alike enough. That is far quicker to evaluate."""
        return None

    def blocks(self) -> Iterator[tuple[Ints, "Distribution"]]:
        """Row numbers and their distributions, in parts small enough to hold in memory."""
        yield np.arange(len(self)), self


class Continuous(Distribution):
    """Distributions with a density. What has no closed form is found from the cdf."""

    @abstractmethod
    def take(self, rows: Ints) -> "Continuous": ...

    @abstractmethod
    def support(self) -> tuple[Floats, Floats]:
        """Limits with no mass outside them. They are finite, unless `quantile` is overridden."""

    @abstractmethod
    def knots(self) -> Floats:
        """Ascending points that span the mass, between which the density has little detail."""

    def condensed(self) -> "Continuous":
        return self

    def bulk(self) -> tuple[Floats, Floats]:
        """A rough centre and a rough width."""
        return self.mean(), np.sqrt(self.var())

    def negated(self) -> "Continuous":
        return Negated(self)

    def outline(self, apart: Floats | None = None) -> Outline:
        return Outline(knots=self.condensed().knots()[0])

    def quantile(self, p: Floats) -> Floats:
        return invert(self.condensed() if np.minimum(p, 1 - p).min() > CONDENSED_LEVEL else self, p)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self.quantile(rng.uniform(np.finfo(float).tiny, 1, (len(self), size)))

    def spread(self) -> Floats:
        knots = self.condensed().knots()
        half, middle = np.diff(knots) / 2, (knots[:, 1:] + knots[:, :-1]) / 2
        total = np.zeros((len(self), 1))
        for node, weight in zip(*leggauss(5), strict=True):
            below = self.condensed().cdf(middle + half * node)
            total += weight * (half * below * (1 - below)).sum(axis=1, keepdims=True)
        return total


@dataclass(frozen=True, eq=False)
class Negated(Continuous):
    """−X, for a distribution that has no form of its own for it."""

    inner: Continuous

    def __len__(self) -> int:
        return len(self.inner)

    def take(self, rows: Ints) -> "Negated":
        return Negated(self.inner.take(rows))

    def negated(self) -> Continuous:
        return self.inner

    def condensed(self) -> "Negated":
        return Negated(self.inner.condensed())

    def logpdf(self, y: Floats) -> Floats:
        return self.inner.logpdf(-y)

    def cdf(self, y: Floats) -> Floats:
        return self.inner.sf(-y)

    def sf(self, y: Floats) -> Floats:
        return self.inner.cdf(-y)

    def shortfall(self, y: Floats) -> Floats:
        return np.maximum(self.inner.shortfall(-y) + (y - self.mean()), 0)

    def mean(self) -> Floats:
        return -self.inner.mean()

    def var(self) -> Floats:
        return self.inner.var()

    def spread(self) -> Floats:
        return self.inner.spread()

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return -self.inner.sample(size, rng)

    def support(self) -> tuple[Floats, Floats]:
        lowest, highest = self.inner.support()
        return -highest, -lowest

    def knots(self) -> Floats:
        return -self.inner.knots()[:, ::-1]
