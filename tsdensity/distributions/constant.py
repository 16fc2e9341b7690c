"""Distributions on a few values, or on one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.distribution import Distribution, rows_of
from tsdensity.distributions.outline import Outline

LEVEL_ROUNDING = 1 - 4 * np.finfo(float).eps
"""A sum of probabilities reaches a level if it reaches this multiple of it."""


@dataclass(frozen=True, eq=False)
class PointMasses(Distribution):
    """`values` (rows, k), ascending, with the probabilities `masses`. The density is the probability."""

    values: Floats
    masses: Floats

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values[rows], masses=rows_of(self.masses, rows))

    def negated(self) -> Self:
        return replace(self, values=0.0 - self.values[:, ::-1], masses=self.masses[:, ::-1])

    def _average(self, term: Callable[[Floats, Floats], np.ndarray], y: Floats) -> Floats:
        """E term(X, y)."""
        total = np.where(np.isnan(y), np.nan, np.zeros((len(self), 1)))
        for values, masses in zip(self.values.T[..., None], self.masses.T[..., None], strict=True):
            total += masses * np.where(masses > 0, term(values, y), 0)
        return total

    def point_mass(self, y: Floats) -> Floats:
        return self._average(np.equal, y)

    def pdf(self, y: Floats) -> Floats:
        return self.point_mass(y)

    def logpdf(self, y: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.point_mass(y))

    def cdf(self, y: Floats) -> Floats:
        return self._average(np.less_equal, y)

    def sf(self, y: Floats) -> Floats:
        return self._average(np.greater, y)

    def quantile(self, p: Floats) -> Floats:
        below = self.masses.cumsum(axis=1)
        ranks = (below[:, None, :] < LEVEL_ROUNDING * p[..., None] * below[:, None, -1:]).sum(axis=2)
        return np.take_along_axis(self.values, np.broadcast_to(ranks, (len(self), p.shape[1])), 1)

    def shortfall(self, y: Floats) -> Floats:
        return self._average(lambda values, y: np.maximum(y - values, 0), y)

    def distance(self, y: Floats) -> Floats:
        return self._average(lambda values, y: np.abs(y - values), y)

    def mean(self) -> Floats:
        return (self.masses * self.values).sum(axis=1, keepdims=True)

    def var(self) -> Floats:
        return self._average(lambda values, mean: (values - mean) ** 2, self.mean())

    def spread(self) -> Floats:
        below = self.masses.cumsum(axis=1)[:, :-1]
        return (np.diff(self.values) * below * (1 - below)).sum(axis=1, keepdims=True)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self.quantile(1 - rng.random((len(self), size)))

    def outline(self, apart: Floats | None = None) -> Outline:
        values = np.unique(self.values[self.masses > 0])
        return Outline(values, values, np.ones(len(values)), self.point_mass(values[None])[0])


def constant(values: Floats) -> PointMasses:
    """All mass on `values` (rows, 1)."""
    return PointMasses(values, np.ones((1, 1)))
