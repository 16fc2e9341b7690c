"""The array-level interface behind `Predictive`: a vector of proper distributions."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.polynomial.legendre import leggauss

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.roots import invert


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

    def pdf(self, y: Floats) -> Floats:
        return np.exp(self.logpdf(y))

    def point_mass(self, y: Floats) -> Floats:
        """P(X = y)."""
        return np.zeros((len(self), y.shape[1]))

    def expected_shortfall(self, p: Floats) -> Floats:
        quantile = self.quantile(p)
        return quantile - self.shortfall(quantile) / p

    def distance(self, y: Floats) -> Floats:
        """E|X − y|."""
        return 2 * self.shortfall(y) - (y - self.mean())

    def crps(self, y: Floats) -> Floats:
        return self.distance(y) - self.spread()

    def blocks(self) -> Iterator[tuple[Ints, "Distribution"]]:
        """Row numbers and their distributions, in parts small enough to hold in memory."""
        yield np.arange(len(self)), self


class Continuous(Distribution):
    """Distributions with a density. What has no closed form is found from the cdf."""

    @abstractmethod
    def take(self, rows: Ints) -> "Continuous": ...

    @abstractmethod
    def support(self) -> tuple[Floats, Floats]:
        """Finite limits with no mass outside them."""

    @abstractmethod
    def knots(self) -> Floats:
        """Ascending points that span the mass, between which the density has little detail."""

    def condensed(self) -> "Continuous":
        """The same distributions to rounding error, in a form that is cheaper to evaluate often."""
        return self

    def quantile(self, p: Floats) -> Floats:
        # Condensing keeps absolute precision only, which is too little for the farthest tails.
        return invert(self.condensed() if np.minimum(p, 1 - p).min() > 1e-9 else self, p)

    def spread(self) -> Floats:
        knots = self.condensed().knots()
        half, middle = np.diff(knots) / 2, (knots[:, 1:] + knots[:, :-1]) / 2
        total = np.zeros((len(self), 1))
        for node, weight in zip(*leggauss(5), strict=True):
            below = self.condensed().cdf(middle + half * node)
            total += weight * (half * below * (1 - below)).sum(axis=1, keepdims=True)
        return total
