"""The distributions of increasing functions of other distributions. A decreasing one acts on `negated()`."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.constant import PointMasses, constant
from tsdensity.distributions.distribution import Continuous, Distribution, rows_of
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.maps import Composed, Linear, Map, Monotone
from tsdensity.distributions.outline import Outline
from tsdensity.distributions.partitioned import Deferred, Stacked, assemble
from tsdensity.distributions.quadrature import Integrated, Sides, continuous_sides
from tsdensity.distributions.rounded import Rounded

_STEPS = 10.0 ** -np.arange(1, 15)
"""The steps that a numerical derivative tries, in widths of the distribution."""


def mapped(source: Distribution, function: Map) -> Distribution:
    """The distributions of function(X). Point masses move, and keep their probabilities."""
    match source:
        case Stacked(parts):
            return Stacked(tuple((rows, mapped(part, function.take(rows))) for rows, part in parts))
        case Deferred():
            return replace(source, build=partial(_build_mapped, source, function), keys=np.arange(len(source)))
        case PointMasses():
            return replace(source, values=function(source.values))
        case Inflated(rest, probability, at):
            return Inflated(mapped(rest, function), probability, function(at))
        case MappedCounts(counts, earlier):
            return mapped(counts, Composed(earlier, function))
        case Rounded():
            return MappedCounts(source, function)
    assert isinstance(source, Continuous)
    return Transformed(source, function) if isinstance(function, Monotone) else Rescaled(source, function)


def _build_mapped(source: Deferred, function: Map, rows: Ints) -> Distribution:
    return mapped(source.build(source.keys[rows]), function.take(rows))


def linear(source: Distribution, factor: Floats, divisor: Floats, shift: Floats) -> Distribution:
    """X · factor / divisor + shift, with any signs. Each is (rows, 1) or (1, 1)."""
    signs, size = np.sign(factor) * np.sign(divisor), Linear(np.abs(factor), np.abs(divisor), shift)

    def part(sign: float, rows: Ints) -> Distribution:
        if sign == 0:
            return constant(rows_of(shift, rows) + np.zeros((len(rows), 1)))
        chosen = source if len(rows) == len(source) else source.take(rows)
        return mapped(chosen if sign > 0 else chosen.negated(), size.take(rows))

    return assemble(np.broadcast_to(signs[:, 0], len(source)), part)


@dataclass(frozen=True, eq=False)
class _Image(Distribution):
    """function(X), for X drawn from `inner`."""

    inner: Distribution
    function: Map

    def __len__(self) -> int:
        return len(self.inner)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.inner.take(rows), self.function.take(rows))

    def negated(self) -> Self:
        return type(self)(self.inner.negated(), self.function.mirrored())

    def condensed(self) -> Self:
        small = self.inner.condensed()
        return self if small is self.inner else type(self)(small, self.function)

    def _source(self, y: Floats) -> Floats:
        """The greatest x whose image is at most y."""
        return self.function.inverse(y)

    def cdf(self, y: Floats) -> Floats:
        return self.inner.cdf(self._source(y))

    def sf(self, y: Floats) -> Floats:
        return self.inner.sf(self._source(y))

    def quantile(self, p: Floats) -> Floats:
        return self.function(self.inner.quantile(p))

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self.function(self.inner.sample(size, rng))


class _ContinuousImage(_Image, Continuous):
    inner: Continuous

    def support(self) -> tuple[Floats, Floats]:
        lowest, highest = self.inner.support()
        return self.function(lowest), self.function(highest)

    def knots(self) -> Floats:
        return self.function(self.inner.knots())

    def bulk(self) -> tuple[Floats, Floats]:
        centre, width = self.inner.bulk()
        below, middle, above = (self.function(centre + side * width) for side in (-1, 0, 1))
        # The lesser side is the safer guess, unless the function's domain ends there.
        lesser = np.minimum(above - middle, middle - below)
        return middle, np.where(lesser > 0, lesser, above - below)


class Rescaled(_ContinuousImage):
    """a + bX for a continuous X, with b > 0. One row of X may serve all rows, as in a volatility model's forecasts.

    Examples:
        >>> from tsdensity.distributions.mixture import normal
        >>> rows = location_scale(normal(np.zeros(1), np.ones(1)), np.array([[0.0], [10.0]]), np.array([[1.0], [2.0]]))
        >>> rows.quantile(np.array([[0.975]])).round(2).tolist()
        [[1.96], [13.92]]
    """

    def __len__(self) -> int:
        return max(len(self.inner), len(self._slope))

    def take(self, rows: Ints) -> Self:
        return super().take(rows) if len(self.inner) == len(self) else replace(self, function=self.function.take(rows))

    def joined(self, others: Sequence[Distribution]) -> "Rescaled | None":
        parts = [part for part in (self, *others) if isinstance(part, Rescaled) and part.inner is self.inner]
        lines = [np.broadcast_arrays(*astuple(part.function)) for part in parts if isinstance(part.function, Linear)]
        return (
            Rescaled(self.inner, Linear(*np.hstack(lines)))
            if len(self.inner) == 1 and len(lines) > len(others)
            else None
        )

    @property
    def _slope(self) -> Floats:
        assert self.function.slope is not None
        return self.function.slope

    def _inner(self, method: str, points: Floats) -> Floats:
        if len(self.inner) > 1:
            return getattr(self.inner, method)(points)
        return getattr(self.inner, method)(points.reshape(1, -1)).reshape(points.shape)

    def logpdf(self, y: Floats) -> Floats:
        return self._inner("logpdf", self._source(y)) - np.log(self._slope)

    def cdf(self, y: Floats) -> Floats:
        return self._inner("cdf", self._source(y))

    def sf(self, y: Floats) -> Floats:
        return self._inner("sf", self._source(y))

    def shortfall(self, y: Floats) -> Floats:
        return self._slope * self._inner("shortfall", self._source(y))

    def crps(self, y: Floats) -> Floats:
        return self._slope * self._inner("crps", self._source(y))

    def quantile(self, p: Floats) -> Floats:
        return self.function(self._inner("quantile", p))

    def expected_shortfall(self, p: Floats) -> Floats:
        return self.function(self._inner("expected_shortfall", p))

    def mean(self) -> Floats:
        return self.function(self.inner.mean())

    def var(self) -> Floats:
        return self._slope**2 * self.inner.var()

    def spread(self) -> Floats:
        return self._slope * self.inner.spread()

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self.function(self.inner.sample(size * len(self) // len(self.inner), rng).reshape(len(self), size))


def location_scale(standard: Continuous, location: Floats, scale: Floats) -> Rescaled:
    """`location` + `scale` · Z, each (rows, 1), for Z drawn from the single row of `standard`."""
    return Rescaled(standard, Linear(scale, np.ones((1, 1)), location))


class Transformed(Integrated, _ContinuousImage):
    """g(X) for a continuous X, given that X lies in the domain of g. Its density is f(x) / g′(x) at x = g⁻¹(y)."""

    function: Monotone

    @cached_property
    def _outside(self) -> tuple[Floats, Floats, Floats]:
        """The masses below the domain, above it and in it."""
        below, above = self.inner.cdf(self.function.lowest), self.inner.sf(self.function.highest)
        return below, above, 1 - below - above

    def cdf(self, y: Floats) -> Floats:
        below, _, inside = self._outside
        return np.clip((super().cdf(y) - below) / inside, 0, 1)

    def sf(self, y: Floats) -> Floats:
        _, above, inside = self._outside
        return np.clip((super().sf(y) - above) / inside, 0, 1)

    def quantile(self, p: Floats) -> Floats:
        below, _, inside = self._outside
        return super().quantile(below + p * inside)

    def logpdf(self, y: Floats) -> Floats:
        x, (lowest, highest) = self._source(y), self.function(np.array([[-np.inf, np.inf]])).T[..., None]
        with np.errstate(all="ignore"):
            height = self.inner.logpdf(x) - np.log(self._outside[2])
            height = np.where(height == -np.inf, height, height - np.log(self._derivative(x)))
        return np.where((y <= lowest) | (y >= highest), -np.inf, height)

    def _derivative(self, x: Floats) -> Floats:
        """The central difference whose step, of many, has the least error from curvature and rounding together."""
        forward, best, least = self.function.forward, np.full(x.shape, np.nan), np.full(x.shape, np.inf)
        previous, nearest = best, np.minimum(x - self.function.lowest, self.function.highest - x)
        width = self.inner.bulk()[1] + np.abs(x)
        for step in (*(width * share for share in _STEPS), *(nearest * share for share in _STEPS[3:5])):
            low, high = forward(x - step), forward(x + step)
            slope = (high - low) / ((x + step) - (x - step))
            error = np.abs(previous / slope - 1) + np.spacing(np.abs(high)) / np.abs(high - low)
            better = (error < least) & (slope > 0)
            best, least, previous = np.where(better, slope, best), np.where(better, error, least), slope
        return np.where(np.isnan(best), 0, best)

    def sides(self) -> Sides:
        return continuous_sides(self.condensed())


class MappedCounts(Integrated, _Image):
    """g(N) for a count N: each whole number's probability moves to its image."""

    inner: Rounded

    def _source(self, y: Floats) -> Floats:
        nearest = np.rint(self.function.inverse(y))
        return nearest - (self.function(nearest) > y)

    def logpdf(self, y: Floats) -> Floats:
        count = self._source(y)
        return np.where((self.function(count) == y) | np.isnan(y), self.inner.logpdf(count), -np.inf)

    def point_mass(self, y: Floats) -> Floats:
        return self.pdf(y)

    def sides(self) -> Sides:
        return self.inner.sides(self.function)

    def _position(self, y: Floats) -> tuple[Floats, Floats]:
        count = self._source(y)
        return count - self._source(self._sides.centre), self.function(count)

    def outline(self, apart: Floats | None = None) -> Outline:
        if apart is not None:
            counts = self._source(apart[None])
            apart = (counts + 0.5 * (self.function(counts) != apart))[0]
        plain = self.inner.outline(apart)
        return replace(plain, first=self.function(plain.first[None])[0], last=self.function(plain.last[None])[0])
