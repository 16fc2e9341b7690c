"""Point masses beside another distribution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.constant import LEVEL_ROUNDING, PointMasses
from tsdensity.distributions.distribution import Continuous, Distribution, rows_of
from tsdensity.distributions.outline import Outline

_LEVELS = np.finfo(float).tiny, 1 - np.finfo(float).epsneg


@dataclass(frozen=True, eq=False)
class Inflated(Distribution):
    """Exactly `at` with `probability`, which is below 1, and else a draw from `rest`.

    `probability` is (rows, 1) and `at` is (rows, 1) or (1, 1). Several point masses take a column each, ascending.
    Where there is a point mass, the density is its probability, with any that `rest` has there.

    Examples:
        >>> from tsdensity.distributions.mixture import normal
        >>> rate = Inflated(normal(np.array([4.0]), np.array([0.25])), np.array([[0.9]]), np.array([[4.0]]))
        >>> rate.quantile(np.array([[0.025, 0.5]])).round(2).tolist()
        [[3.83, 4.0]]
    """

    rest: Distribution
    probability: Floats
    at: Floats

    def __len__(self) -> int:
        return len(self.rest)

    def take(self, rows: Ints) -> "Inflated":
        return Inflated(self.rest.take(rows), self.probability[rows], rows_of(self.at, rows))

    def negated(self) -> "Inflated":
        return Inflated(self.rest.negated(), self.probability[:, ::-1], 0.0 - self.at[:, ::-1])

    def joined(self, others: Sequence[Distribution]) -> "Inflated | None":
        parts = [part for part in (self, *others) if isinstance(part, Inflated)]
        if len(parts) <= len(others) or len({part.probability.shape[1] for part in parts}) > 1:
            return None
        rest = self.rest.joined([part.rest for part in parts[1:]])
        tables = np.hstack([np.broadcast_arrays(part.probability, part.at) for part in parts])
        return None if rest is None else Inflated(rest, *tables)

    def condensed(self) -> "Inflated":
        return replace(self, rest=self.rest.condensed())

    @cached_property
    def _share(self) -> Floats:
        """The probability of the point masses together."""
        return self.probability.sum(axis=1, keepdims=True)

    @cached_property
    def _points(self) -> PointMasses:
        """The distribution given that `rest` is not drawn."""
        even = np.full(self.probability.shape, 1 / self.probability.shape[1])
        masses = np.divide(self.probability, self._share, out=even, where=self._share > 0)
        return PointMasses(np.broadcast_to(self.at, masses.shape).astype(float), masses)

    def _mixed(self, method: str, *points: Floats) -> Floats:
        own, other = getattr(self._points, method)(*points), getattr(self.rest, method)(*points)
        return self._share * np.where(self._share > 0, own, 0) + (1 - self._share) * other

    def point_mass(self, y: Floats) -> Floats:
        return self._mixed("point_mass", y)

    def logpdf(self, y: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            own, other = np.log(self._share) + self._points.logpdf(y), np.log1p(-self._share) + self.rest.logpdf(y)
            if isinstance(self.rest, Continuous):
                return np.where(own > -np.inf, own, other)
            return np.logaddexp(own, other)

    def cdf(self, y: Floats) -> Floats:
        return self._mixed("cdf", y)

    def sf(self, y: Floats) -> Floats:
        return self._mixed("sf", y)

    def quantile(self, p: Floats) -> Floats:
        at, weight = self._points.values, 1 - self._share
        before = np.pad(self.probability, [(0, 0), (1, 0)]).cumsum(axis=1)
        of_rest = weight * self.rest.cdf(at)
        eased = LEVEL_ROUNDING * p
        passed = ((of_rest + before[:, 1:])[:, None] < eased[..., None]).sum(axis=2)
        # Between two point masses the quantile is one of the rest, and at the next point mass it stops.
        limits = np.pad(at, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        low, high = np.take_along_axis(limits, passed, 1), np.take_along_axis(limits, passed + 1, 1)
        # A level on the edge of a jump belongs to the point mass, unless the rest jumps just before it.
        is_smooth, taken = isinstance(self.rest, Continuous), np.take_along_axis(before, passed, 1)
        remaining = (p if is_smooth else eased) - taken
        edge = taken + np.take_along_axis(np.pad(of_rest, [(0, 0), (0, 1)], constant_values=np.inf), passed, 1)
        stops = p >= LEVEL_ROUNDING * edge if is_smooth else eased > edge
        if stops.all():
            return high
        levels = np.where(stops, 0.5, np.clip(remaining / weight, *_LEVELS))
        return np.where(stops, high, np.clip(self.rest.quantile(levels), low, high))

    def shortfall(self, y: Floats) -> Floats:
        return self._mixed("shortfall", y)

    def mean(self) -> Floats:
        return self._mixed("mean")

    def var(self) -> Floats:
        between = self._share * (1 - self._share)
        return self._mixed("var") + between * np.where(between > 0, self.rest.mean() - self._points.mean(), 0) ** 2

    def _divergence(self, scores: Floats) -> Floats:
        """w(1 − w) ∫(F − G)² between the two parts, from the CRPS of `rest` at the point masses."""
        squared_gap = (self._points.masses * scores).sum(axis=1, keepdims=True) - self._points.spread()
        return self._share * (1 - self._share) * squared_gap

    def spread(self) -> Floats:
        return self._mixed("spread") + self._divergence(self.rest.crps(self._points.values))

    def crps(self, y: Floats) -> Floats:
        count = y.shape[1]
        scores = self.rest.crps(np.hstack([np.broadcast_to(y, (len(self), count)), self._points.values]))
        own = self._share * np.where(self._share > 0, self._points.crps(y), 0)
        return own + (1 - self._share) * scores[:, :count] - self._divergence(scores[:, count:])

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        is_point, others = rng.random((len(self), size)) < self._share, self.rest.sample(size, rng)
        return np.where(is_point, self.at if self.at.shape[1] == 1 else self._points.sample(size, rng), others)

    def outline(self, apart: Floats | None = None) -> Outline:
        share = self._share.item()
        if not share:
            return self.rest.outline(apart)
        own = self._points.outline()
        rest = self.rest.outline(own.first if apart is None else np.append(own.first, apart))
        first, kept, slot = np.unique(np.append(rest.first, own.first), return_index=True, return_inverse=True)
        masses = np.bincount(slot, np.append((1 - share) * rest.masses, share * own.masses)).astype(float)
        last, sizes = np.append(rest.last, own.last)[kept], np.append(rest.sizes, own.sizes)[kept]
        return replace(rest, first=first, last=last, sizes=sizes, masses=masses)
