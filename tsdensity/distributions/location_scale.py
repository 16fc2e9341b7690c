"""Rows that share one shape, as the forecasts of a volatility model do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.distribution import Continuous, Distribution


@dataclass(frozen=True, eq=False)
class LocationScale(Continuous):
    """`location` + `scale` · Z, each (rows, 1), for Z drawn from the single row of `standard`.

    Quantiles and moments are found once for all rows.

    Examples:
        >>> from tsdensity.distributions.mixture import normal
        >>> rows = LocationScale(normal(np.zeros(1), np.ones(1)), np.array([[0.0], [10.0]]), np.array([[1.0], [2.0]]))
        >>> rows.quantile(np.array([[0.975]])).round(2).tolist()
        [[1.96], [13.92]]
    """

    standard: Continuous
    location: Floats
    scale: Floats

    def __len__(self) -> int:
        return len(self.location)

    def take(self, rows: Ints) -> "LocationScale":
        return LocationScale(self.standard, self.location[rows], self.scale[rows])

    def negated(self) -> "LocationScale":
        return LocationScale(self.standard.negated(), 0.0 - self.location, self.scale)

    def joined(self, others: Sequence[Distribution]) -> "LocationScale | None":
        parts = [part for part in (self, *others) if isinstance(part, LocationScale) and part.standard is self.standard]
        if len(parts) <= len(others):
            return None
        return LocationScale(self.standard, *np.hstack([(part.location, part.scale) for part in parts]))

    def _standard_at(self, method: str, points: Floats) -> Floats:
        return getattr(self.standard, method)(points.reshape(1, -1)).reshape(points.shape)

    def _at(self, method: str, y: Floats) -> Floats:
        return self._standard_at(method, (y - self.location) / self.scale)

    def _placed(self, z: Floats) -> Floats:
        return self.location + self.scale * z

    def logpdf(self, y: Floats) -> Floats:
        return self._at("logpdf", y) - np.log(self.scale)

    def cdf(self, y: Floats) -> Floats:
        return self._at("cdf", y)

    def sf(self, y: Floats) -> Floats:
        return self._at("sf", y)

    def shortfall(self, y: Floats) -> Floats:
        return self.scale * self._at("shortfall", y)

    def crps(self, y: Floats) -> Floats:
        return self.scale * self._at("crps", y)

    def quantile(self, p: Floats) -> Floats:
        return self._placed(self._standard_at("quantile", p))

    def mean(self) -> Floats:
        return self._placed(self.standard.mean())

    def var(self) -> Floats:
        return self.scale**2 * self.standard.var()

    def spread(self) -> Floats:
        return self.scale * self.standard.spread()

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self._placed(self.standard.sample(len(self) * size, rng).reshape(len(self), size))

    def support(self) -> tuple[Floats, Floats]:
        lowest, highest = self.standard.support()
        return self._placed(lowest), self._placed(highest)

    def knots(self) -> Floats:
        return self._placed(self.standard.knots())

    def bulk(self) -> tuple[Floats, Floats]:
        centre, width = self.standard.bulk()
        return self._placed(centre), self.scale * width
