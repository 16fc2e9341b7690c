"""Bounds on the support. Mass that would fall outside is reflected back in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.storable import storable
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.mixture import Mixture

BoundsLike: TypeAlias = tuple[float | None, float | None] | None


@storable
class Bounds(NamedTuple):
    """The least and the greatest possible value."""

    lower: float = -np.inf
    upper: float = np.inf

    @classmethod
    def parse(cls, bounds: BoundsLike) -> "Bounds":
        """Read a user's `bounds`, in which None means no bound."""
        try:
            lower, upper = (None, None) if bounds is None else bounds
            parsed = cls(-np.inf if lower is None else float(lower), np.inf if upper is None else float(upper))
        except (TypeError, ValueError):
            raise InputError(f"bounds must be a pair such as (0, None) or (0, 1), not {bounds!r}.") from None
        if not parsed.lower < parsed.upper:
            raise InputError(f"The lower bound must lie below the upper one, but bounds is {bounds!r}.")
        return parsed

    @property
    def width(self) -> float:
        return self.upper - self.lower

    def summed(self, count: int) -> "Bounds":
        """The bounds of a sum of `count` values."""
        return Bounds(count * self.lower, count * self.upper)

    def fold(self, values: Floats) -> Floats:
        """Reflect values at the bounds until they lie between them."""
        if np.isfinite(self.width):
            values = self.lower + np.mod(values - self.lower, 2 * self.width)
        values = np.where(values < self.lower, 2 * self.lower - values, values)
        return np.clip(np.where(values > self.upper, 2 * self.upper - values, values), *self)

    def images(self, centres: Floats) -> list[Floats]:
        """Some centres, and their mirror images in each bound."""
        return [centres, *(2 * bound - centres for bound in self if np.isfinite(bound))]

    def draw(self, centres: Floats, scales: Floats, noise: Floats) -> Floats:
        """Draws from components that `confine` has treated, given draws from the kernel."""
        return self.fold(np.clip(centres, *self) + np.minimum(scales, self.width) * noise)

    def confine(self, mixture: Mixture) -> Continuous:
        """The mixture with its centres moved inside the bounds and its kernels reflected at them."""
        if self == Bounds():
            return mixture
        centres, scales = np.clip(mixture.centres + mixture.shift, *self), np.minimum(mixture.scales, self.width)
        return Folded(Mixture(mixture.kernel, mixture.weights, centres, scales), self)


def plain_bounds(bounds: BoundsLike) -> BoundsLike:
    """A user's `bounds`, checked, in a form that a model can hash and save."""
    lower, upper = (bound if np.isfinite(bound) else None for bound in Bounds.parse(bounds))
    return None if lower is upper is None else (lower, upper)


@dataclass(frozen=True, eq=False)
class Folded(Continuous):
    """The distribution of `bounds.fold(X)`, for X drawn from a mixture with no shift."""

    inner: Mixture
    bounds: Bounds

    def __len__(self) -> int:
        return len(self.inner)

    def take(self, rows: Ints) -> "Folded":
        return Folded(self.inner.take(rows), self.bounds)

    def negated(self) -> "Folded":
        return Folded(self.inner.negated(), Bounds(0.0 - self.bounds.upper, 0.0 - self.bounds.lower))

    def joined(self, others: Sequence[Distribution]) -> "Folded | None":
        inners = [other.inner for other in others if isinstance(other, Folded) and other.bounds == self.bounds]
        whole = self.inner.joined(inners) if len(inners) == len(others) else None
        return None if whole is None else Folded(whole, self.bounds)

    def bulk(self) -> tuple[Floats, Floats]:
        return self.inner.bulk()

    @cached_property
    def _images(self) -> Mixture:
        """The components and those of their mirror images that reach inside: there, this has the folded density."""
        inner, (lower, upper), width = self.inner, self.bounds, self.bounds.width
        reach = inner.kernel.reach * inner.scales
        copies = self.bounds.images(inner.centres)
        if np.isfinite(width):
            laps = int(reach.max() / width) + 1
            copies = [copy + 2 * lap * width for lap in range(-laps, laps + 1) for copy in copies[:2]]
        kept = [((copy + reach > lower) & (copy - reach < upper)).any(axis=0) for copy in copies]
        columns = np.concatenate([np.flatnonzero(keep) for keep in kept])
        centres = np.hstack([copy[:, keep] for copy, keep in zip(copies, kept, strict=True)])
        scales = inner.scales if inner.scales.shape[1] == 1 else inner.scales[:, columns]
        return Mixture(inner.kernel, inner.weights[:, columns], centres, scales)

    @cached_property
    def _mass_below(self) -> Floats:
        return self._images.cdf(np.array([[self.bounds.lower]]))

    @cached_property
    def _mass_above(self) -> Floats:
        return self._images.sf(np.array([[self.bounds.upper]]))

    def _outside(self, y: Floats) -> np.ndarray:
        return (y < self.bounds.lower) | (y > self.bounds.upper)

    def pdf(self, y: Floats) -> Floats:
        return np.where(self._outside(y), 0, self._images.pdf(y))

    def logpdf(self, y: Floats) -> Floats:
        return np.where(self._outside(y), -np.inf, self._images.logpdf(y))

    def cdf(self, y: Floats) -> Floats:
        inside = np.clip(self._images.cdf(y) - self._mass_below, 0, 1)
        return np.where(y <= self.bounds.lower, 0, np.where(y >= self.bounds.upper, 1, inside))

    def sf(self, y: Floats) -> Floats:
        inside = np.clip(self._images.sf(y) - self._mass_above, 0, 1)
        return np.where(y <= self.bounds.lower, 1, np.where(y >= self.bounds.upper, 0, inside))

    def shortfall(self, y: Floats) -> Floats:
        lower, inside = self.bounds.lower, np.clip(y, *self.bounds)
        result = self._images.shortfall(inside)
        if np.isfinite(lower):
            result -= self._images.shortfall(np.array([[lower]])) + self._mass_below * (inside - lower)
        return np.maximum(result, 0) + np.maximum(y - inside, 0)

    def expected_shortfall(self, p: Floats) -> Floats:
        return np.maximum(super().expected_shortfall(p), self.bounds.lower)

    def _moments(self, about: Floats) -> tuple[Floats, Floats]:
        """E(X − about) and E(X − about)²."""
        images, kernel = self._images, self.inner.kernel
        low, high = ((bound - images.centres) / images.scales for bound in self.bounds)
        mass = kernel.cdf(high) - kernel.cdf(low)
        first, second = (
            (kernel.partial_moment(high, order) - kernel.partial_moment(low, order)) * images.scales**order
            for order in (1, 2)
        )
        offset = np.where(images.weights > 0, images.centres - about, 0)
        return images.average(offset * mass + first), images.average(offset * (offset * mass + 2 * first) + second)

    def mean(self) -> Floats:
        return self.inner.mean() + self._moments(self.inner.mean())[0]

    def var(self) -> Floats:
        first, second = self._moments(self.inner.mean())
        return second - first**2

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self.bounds.fold(self.inner.sample(size, rng))

    def support(self) -> tuple[Floats, Floats]:
        lowest, highest = self.inner.support()
        return np.clip(lowest, *self.bounds), np.clip(highest, *self.bounds)

    def knots(self) -> Floats:
        return np.clip(self.inner.knots(), *self.bounds)

    def condensed(self) -> "Folded":
        return self._condensed or self

    @cached_property
    def _condensed(self) -> "Folded | None":
        small = self.inner.condensed()
        return None if small is self.inner else Folded(small, self.bounds)
