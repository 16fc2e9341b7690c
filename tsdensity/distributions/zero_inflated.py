"""A point mass at zero beside a continuous distribution."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.distribution import Continuous, Distribution

_ZERO = np.zeros((1, 1))


@dataclass(frozen=True, eq=False)
class ZeroInflated(Distribution):
    """Exactly zero with probability `zero` (rows, 1), which is below 1, and else a draw from `rest`.

    The density is taken with respect to length plus a unit atom at zero: at zero it is the probability of zero.
    """

    rest: Continuous
    zero: Floats

    def __len__(self) -> int:
        return len(self.rest)

    def take(self, rows: Ints) -> "ZeroInflated":
        return ZeroInflated(self.rest.take(rows), self.zero[rows])

    def point_mass(self, y: Floats) -> Floats:
        return self.zero * (y == 0)

    def logpdf(self, y: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.where((y == 0) & (self.zero > 0), np.log(self.zero), np.log1p(-self.zero) + self.rest.logpdf(y))

    def cdf(self, y: Floats) -> Floats:
        return self.zero * (y >= 0) + (1 - self.zero) * self.rest.cdf(y)

    def sf(self, y: Floats) -> Floats:
        return self.zero * (y < 0) + (1 - self.zero) * self.rest.sf(y)

    def quantile(self, p: Floats) -> Floats:
        negative = (1 - self.zero) * self.rest.cdf(_ZERO)
        at_zero = (negative <= p) & (p <= negative + self.zero)
        level = np.where(at_zero, 0.5, np.where(p < negative, p, p - self.zero) / (1 - self.zero))
        return np.where(at_zero, 0, self.rest.quantile(np.minimum(level, 1 - 1e-16)))

    def shortfall(self, y: Floats) -> Floats:
        return self.zero * np.maximum(y, 0) + (1 - self.zero) * self.rest.shortfall(y)

    def mean(self) -> Floats:
        return (1 - self.zero) * self.rest.mean()

    def var(self) -> Floats:
        return (1 - self.zero) * (self.rest.var() + self.zero * self.rest.mean() ** 2)

    def spread(self) -> Floats:
        return (1 - self.zero) * ((1 - self.zero) * self.rest.spread() + self.zero * self.rest.distance(_ZERO))

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return np.where(rng.random((len(self), size)) < self.zero, 0, self.rest.sample(size, rng))
