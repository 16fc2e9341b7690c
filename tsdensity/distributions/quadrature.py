"""Moments, shortfalls and scores that have no closed form, as integrals of tail probabilities.

With T(u) the probability of lying more than u beyond a centre on one side, that side adds ∫T to the mean distance,
2∫uT to the mean square and ∫T² to the CRPS at the centre. For counts the integrals are sums.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.distributions.distribution import Continuous, Distribution

NODES = 5
_GROWTH, _RUNGS = 4.0, 40
"""The first panels grow by this factor, out to 10²⁴ scales, where any tail that is left is a power law."""
_SPLITS, _MAX_ROUNDS = 3, 60
"""Each round halves this many panels in every row. The rounds suffice to isolate a dozen steps."""
_OF_TOTAL, _OF_TAIL = 3e-5, 3e-2
"""A panel's misfit may be these shares of the whole integral and of the part beyond it. The misfit is that of degree
4 and the rule has degree 9, so the error is far smaller."""
_NEGLIGIBLE = 1e-12
_DIVERGENT = 1 - 1e-6
"""Panels whose integrals shrink by less than this have no finite sum."""


def gauss_rule(counts: Floats) -> tuple[Floats, Floats]:
    """Five nodes in (−½, ½), and weights, for the mean over `counts` evenly spaced midpoints; over all, if infinite.

    The nodes are the roots of Gram's polynomial, whose recurrence has βₖ = k²(1 − k²/count²) / (4(4k² − 1)). The rule
    is exact to degree 9. Up to five midpoints are their own nodes.
    """
    many, few = np.maximum(counts, NODES), np.clip(counts, 1, NODES)[..., None]
    b1, b2, b3, b4 = (k**2 * (1 - (k / many) ** 2) / (16 * k**2 - 4) for k in range(1, NODES))
    half_sum = (b1 + b2 + b3 + b4) / 2
    half_gap = np.sqrt(half_sum**2 - b1 * b3 - b1 * b4 - b2 * b4)
    near, far = half_sum - half_gap, half_sum + half_gap
    inner = b1 * (far - b1 - b2) / (4 * near * half_gap)
    outer = b1 * (b1 + b2 - near) / (4 * far * half_gap)
    nodes = np.stack([-np.sqrt(far), -np.sqrt(near), 0 * near, np.sqrt(near), np.sqrt(far)], axis=-1)
    weights = np.stack([outer, inner, 1 - 2 * (inner + outer), inner, outer], axis=-1)
    ranks, is_few = np.arange(NODES), counts[..., None] <= NODES
    midpoints = (np.minimum(ranks, few - 1) + 0.5) / few - 0.5
    return np.where(is_few, midpoints, nodes), np.where(is_few, (ranks < few) / few, weights)


def _misfit(nodes: Floats, values: Floats) -> Floats:
    """How far the polynomial through the first five values misses the other two, by Neville's recurrence."""
    total = np.zeros(values.shape[:-1])
    for end in (NODES, NODES + 1):
        offsets, table = nodes[..., :NODES] - nodes[..., [end]], values[..., :NODES]
        for lag in range(1, NODES):
            left, right = offsets[..., :-lag], offsets[..., lag:]
            table = (right * table[..., :-1] - left * table[..., 1:]) / (right - left)
        total += np.abs(table[..., 0] - values[..., end])
    return total


class _Panels(NamedTuple):
    """Each field is (rows, panels). The integrals are of T, 2uT and T²."""

    start: Floats
    end: Floats
    first: Floats
    second: Floats
    squared: Floats
    misfit: Floats
    """Of `first`."""


@dataclass(frozen=True, eq=False)
class Tail:
    """One side of a distribution, integrated on panels that are halved until a polynomial fits each.

    Attributes:
        probability: T, for a table of distances from the centre.
        scale: The width of the first panel.
        reach: The distance beyond which T is zero. It may be infinite.
        stretch: For counts, the distance in value of this many steps. T is then read halfway along each step.
    """

    probability: Callable[[Floats], Floats]
    scale: Floats
    reach: Floats
    stretch: Callable[[Floats], Floats] | None = None

    def _integrate(self, start: Floats, end: Floats) -> _Panels:
        width = end - start
        counts = np.full((1, 1), np.inf) if self.stretch is None else width
        nodes, weights = gauss_rule(counts)
        # T is monotone, so no step can hide from a check at both ends of the panel.
        ends = (0.5 - 0.5 / np.maximum(counts, 1))[..., None]
        nodes = np.concatenate([nodes, -ends, ends], axis=-1)
        table = start[..., None] + width[..., None] * (nodes + 0.5)
        u = table.reshape(len(table), -1)
        with np.errstate(all="ignore"):
            chance = self.probability(u)
            area = chance
            if self.stretch is not None:
                near, far = self.stretch(u - 0.5), self.stretch(u + 0.5)
                area, u = chance * (far - near), (near + far) / 2
            present = (chance > 0).reshape(table.shape) & (width[..., None] > 0)
            terms = [np.where(present, term.reshape(table.shape), 0) for term in (area, 2 * u * area, chance * area)]
            first, second, squared = (width * (weights * term[..., :NODES]).sum(axis=-1) for term in terms)
            misfit = np.where(counts > NODES, width * _misfit(nodes, terms[0]), 0)
        return _Panels(start, end, first, second, squared, misfit)

    @cached_property
    def _ladder(self) -> _Panels:
        rungs = np.minimum(self.scale * _GROWTH ** np.arange(_RUNGS), self.reach)
        rungs = rungs[:, : (rungs < self.reach).sum(axis=1).max() + 1]
        if rungs.shape[1] == _RUNGS:
            with np.errstate(all="ignore"):
                chance = self.probability(rungs)
            # A tiny probability that has stopped falling is rounding error.
            spent = ~(chance > 0) | ((chance < _NEGLIGIBLE) & (np.diff(chance, prepend=1) >= 0))
            last = np.where(spent, rungs, np.inf).min(axis=1, keepdims=True)
            rungs = np.minimum(rungs, last)[:, : (rungs < last).sum(axis=1).max() + 1]
        return self._integrate(np.pad(rungs[:, :-1], [(0, 0), (1, 0)]), rungs)

    def _remainder(self, integrals: Floats) -> Floats:
        """The geometric series that continues the ladder, which is what a power law gives."""
        if integrals.shape[1] < _RUNGS:
            return np.zeros((len(integrals), 1))
        last, before = integrals[:, -1:], integrals[:, -2:-1]
        with np.errstate(all="ignore"):
            return np.where(last > 0, np.where(last < _DIVERGENT * before, last**2 / (before - last), np.inf), 0)

    @cached_property
    def _panels(self) -> _Panels:
        panels = self._ladder
        for _ in range(_MAX_ROUNDS):
            excess = _excess_misfit(panels)
            count = min(int((excess > 1).sum(axis=1).max()), _SPLITS)
            if not count:
                break
            worst = np.argsort(-excess, axis=1)[:, :count]
            start, end = np.take_along_axis(panels.start, worst, 1), np.take_along_axis(panels.end, worst, 1)
            half = (end - start) / 2
            middle = np.minimum(start + (half if self.stretch is None else NODES * np.ceil(half / NODES)), end)
            halves = np.array(self._integrate(np.hstack([start, middle]), np.hstack([middle, end])))
            table = np.concatenate([panels, halves[..., count:]], axis=2)
            np.put_along_axis(table, worst[None], halves[..., :count], 2)
            panels = _Panels(*np.take_along_axis(table, np.lexsort(table[1::-1])[None], 2))
        return panels

    def total(self, integral: str) -> Floats:
        """The "first", "second" or "squared" integral over the whole side."""
        inside = getattr(self._panels, integral).sum(axis=1, keepdims=True)
        return inside + self._remainder(getattr(self._ladder, integral))

    def _locate(self, u: Floats) -> tuple[Floats, np.ndarray]:
        """The distances, moved into the range of the panels, and the panel of each."""
        ends = self._panels.end
        u = np.clip(np.nan_to_num(u), 0, ends[:, -1:])
        return u, np.array([np.searchsorted(*row) for row in zip(ends, u, strict=True)])

    def within(self, u: Floats) -> Floats:
        """∫T from the centre to u."""
        panels, (u, at) = self._panels, self._locate(u)
        before = np.pad(panels.first, [(0, 0), (1, 0)]).cumsum(axis=1)
        return np.take_along_axis(before, at, 1) + self._integrate(np.take_along_axis(panels.start, at, 1), u).first

    def beyond(self, u: Floats) -> Floats:
        """∫T from u outwards."""
        panels, (u, at) = self._panels, self._locate(u)
        after = np.take_along_axis(_from_each(np.pad(panels.first, [(0, 0), (0, 1)])), at + 1, 1)
        partial = self._integrate(u, np.take_along_axis(panels.end, at, 1)).first
        return partial + after + self._remainder(self._ladder.first)


def _from_each(terms: Floats) -> Floats:
    return terms[:, ::-1].cumsum(axis=1)[:, ::-1]


def _excess_misfit(panels: _Panels) -> Floats:
    """Each panel's misfit, as a multiple of what the mean, the variance and the shortfall beyond it can bear."""
    with np.errstate(all="ignore"):
        outer = _from_each(panels.first)
        allowed = np.minimum(_OF_TOTAL * outer[:, :1], _OF_TAIL * outer + _NEGLIGIBLE * outer[:, :1])
        for_variance = _OF_TOTAL * panels.second.sum(axis=1, keepdims=True) * panels.first / panels.second
        return np.nan_to_num(panels.misfit / np.fmin(allowed, for_variance))


class Sides(NamedTuple):
    """A value for each row, and the tails below and above it."""

    centre: Floats
    lower: Tail
    upper: Tail


def continuous_sides(source: Continuous) -> Sides:
    (centre, scale), (lowest, highest) = source.bulk(), source.support()
    lower = Tail(lambda u: source.cdf(centre - u), scale, centre - lowest)
    return Sides(centre, lower, Tail(lambda u: source.sf(centre + u), scale, highest - centre))


class Integrated(Distribution):
    """Distributions whose summaries are integrals of their tails. One that diverges is infinite."""

    @abstractmethod
    def sides(self) -> Sides: ...

    @cached_property
    def _sides(self) -> Sides:
        return self.sides()

    def __getstate__(self) -> dict[str, object]:
        # The tails hold closures, and can be built again.
        return {name: value for name, value in vars(self).items() if name != "_sides"}

    def _position(self, y: Floats) -> tuple[Floats, Floats]:
        """The signed distance from the centre as the tails measure it, and the value at that distance."""
        return y - self._sides.centre, y

    def _both(self, integral: str) -> Floats:
        return self._sides.lower.total(integral) + self._sides.upper.total(integral)

    def _overhang(self, y: Floats, value: Floats) -> tuple[Floats, Floats]:
        """How far y lies past `value`, and the integral of the cdf over that stretch, on which it is flat."""
        with np.errstate(invalid="ignore"):
            length = np.where(y == value, 0, y - value)
        return length, length * self.cdf(y) if length.any() else length

    def shortfall(self, y: Floats) -> Floats:
        (centre, lower, upper), (u, value) = self._sides, self._position(y)
        return lower.beyond(-u) + np.maximum(value - centre, 0) - upper.within(u) + self._overhang(y, value)[1]

    def crps(self, y: Floats) -> Floats:
        (centre, lower, upper), (u, value) = self._sides, self._position(y)
        length, area = self._overhang(y, value)
        between = lower.within(-u) + upper.within(u)
        return self._both("squared") + np.abs(value - centre) - 2 * between + 2 * area - length

    def _offset(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return self._sides.upper.total("first") - self._sides.lower.total("first")

    def mean(self) -> Floats:
        return self._sides.centre + self._offset()

    def var(self) -> Floats:
        offset = self._offset()
        return np.maximum(self._both("second") - np.where(np.isinf(offset), 0, offset) ** 2, 0)

    def spread(self) -> Floats:
        first = self._both("first")
        return first - np.where(np.isinf(first), 0, self._both("squared"))
