"""Distributions that are evaluated through a short form wherever it is exact enough."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.distribution import Continuous, Distribution, rows_of

_FAINT = 1e-6
"""A short form is exact in absolute terms only, so values below this come from the full one."""


@dataclass(frozen=True, eq=False)
class Abridged(Continuous):
    """Rows that are built on demand, and the same rows condensed."""

    full: Distribution
    short: Continuous

    def __len__(self) -> int:
        return len(self.short)

    def take(self, rows: Ints) -> "Abridged":
        return Abridged(self.full.take(rows), self.short.take(rows))

    def _at(self, method: str, y: Floats, floor: Floats | float) -> Floats:
        values = getattr(self.short, method)(y)
        rows = np.flatnonzero((values < floor).any(axis=1))
        if rows.size:
            values[rows] = getattr(self.full.take(rows), method)(rows_of(y, rows))
        return values

    def logpdf(self, y: Floats) -> Floats:
        return self._at("logpdf", y, np.log(_FAINT) - np.log(self.var()) / 2)

    def cdf(self, y: Floats) -> Floats:
        return self._at("cdf", y, _FAINT)

    def sf(self, y: Floats) -> Floats:
        return self._at("sf", y, _FAINT)

    def shortfall(self, y: Floats) -> Floats:
        return self._at("shortfall", y, _FAINT * np.sqrt(self.var()))

    def quantile(self, p: Floats) -> Floats:
        return (self.short if np.minimum(p, 1 - p).min() >= _FAINT else self.full).quantile(p)

    def crps(self, y: Floats) -> Floats:
        return self.short.crps(y)

    def mean(self) -> Floats:
        return self.short.mean()

    def var(self) -> Floats:
        return self.short.var()

    def spread(self) -> Floats:
        return self.short.spread()

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self.short.sample(size, rng)

    def support(self) -> tuple[Floats, Floats]:
        return self.short.support()

    def knots(self) -> Floats:
        return self.short.knots()

    def condensed(self) -> Continuous:
        return self.short
