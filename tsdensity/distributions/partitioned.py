"""Vectors of distributions that are evaluated part by part."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np

from tsdensity._util.arrays import Floats, Ints, chunks
from tsdensity.distributions.distribution import Distribution, rows_of
from tsdensity.distributions.outline import Outline

_Part: TypeAlias = tuple[Ints, Distribution]


class _Partitioned(Distribution):
    def _gather(self, width: int, evaluate: Callable[[Distribution, Ints], Floats]) -> Floats:
        result = np.empty((len(self), width))
        for rows, block in self.blocks():
            result[rows] = evaluate(block, rows)
        return result

    def _at(self, method: str, points: Floats) -> Floats:
        return self._gather(points.shape[1], lambda block, rows: getattr(block, method)(rows_of(points, rows)))

    def pdf(self, y: Floats) -> Floats:
        return self._at("pdf", y)

    def logpdf(self, y: Floats) -> Floats:
        return self._at("logpdf", y)

    def cdf(self, y: Floats) -> Floats:
        return self._at("cdf", y)

    def sf(self, y: Floats) -> Floats:
        return self._at("sf", y)

    def point_mass(self, y: Floats) -> Floats:
        return self._at("point_mass", y)

    def shortfall(self, y: Floats) -> Floats:
        return self._at("shortfall", y)

    def crps(self, y: Floats) -> Floats:
        return self._at("crps", y)

    def quantile(self, p: Floats) -> Floats:
        return self._at("quantile", p)

    def expected_shortfall(self, p: Floats) -> Floats:
        return self._at("expected_shortfall", p)

    def mean(self) -> Floats:
        return self._gather(1, lambda block, _: block.mean())

    def var(self) -> Floats:
        return self._gather(1, lambda block, _: block.var())

    def spread(self) -> Floats:
        return self._gather(1, lambda block, _: block.spread())

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self._gather(size, lambda block, _: block.sample(size, rng))

    def outline(self, apart: Floats | None = None) -> Outline:
        return next(block for rows, block in self.blocks() if len(rows)).outline(apart)


@dataclass(frozen=True, eq=False)
class Deferred(_Partitioned):
    """Rows that are built on demand, so that no table of forecasts by observations is ever kept.

    `build` turns some of `keys` into their distributions, and must survive pickling. A built row holds about `width`
    numbers.
    """

    build: Callable[[np.ndarray], Distribution]
    keys: np.ndarray
    width: int

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: Ints) -> "Deferred":
        return Deferred(self.build, self.keys[rows], self.width)

    def negated(self) -> "Deferred":
        return replace(self, build=partial(_build_negated, self.build))

    def blocks(self) -> Iterator[tuple[Ints, Distribution]]:
        for part in chunks(len(self), self.width):
            yield from ((part.start + rows, block) for rows, block in self.build(self.keys[part]).blocks())


def _build_negated(build: Callable[[np.ndarray], Distribution], keys: np.ndarray) -> Distribution:
    return build(keys).negated()


@dataclass(frozen=True, eq=False)
class Stacked(_Partitioned):
    """Parts of any kind, each with the row numbers that it fills."""

    parts: tuple[tuple[Ints, Distribution], ...]

    def __len__(self) -> int:
        return sum(len(rows) for rows, _ in self.parts)

    def take(self, rows: Ints) -> Distribution:
        owner, place = np.empty((2, len(self)), dtype=int)
        for number, (filled, _) in enumerate(self.parts):
            owner[filled], place[filled] = number, np.arange(len(filled))
        wanted = {number: np.flatnonzero(owner[rows] == number) for number in np.unique(owner[rows])}
        parts = tuple((new, self.parts[number][1].take(place[rows[new]])) for number, new in wanted.items())
        return parts[0][1] if len(parts) == 1 else Stacked(parts)

    def negated(self) -> "Stacked":
        return Stacked(tuple((rows, part.negated()) for rows, part in self.parts))

    def blocks(self) -> Iterator[tuple[Ints, Distribution]]:
        for filled, part in self.parts:
            for rows, block in part.blocks():
                yield filled[rows], block

    def _leaves(self) -> Iterator[_Part]:
        for filled, part in self.parts:
            if isinstance(part, Stacked):
                yield from ((filled[rows], leaf) for rows, leaf in part._leaves())
            else:
                yield filled, part

    @cached_property
    def _merged(self) -> "Stacked":
        """The same rows with like parts in one table: a search costs little more for many rows than for one."""
        kinds: defaultdict[type, list[_Part]] = defaultdict(list)
        apart: list[_Part] = []
        for rows, part in self._leaves():
            (apart if part.joined([]) is None else kinds[type(part)]).append((rows, part))
        return Stacked((*apart, *(table for alike in kinds.values() for table in _tables(alike))))

    def quantile(self, p: Floats) -> Floats:
        return self._merged._at("quantile", p)

    def expected_shortfall(self, p: Floats) -> Floats:
        return self._merged._at("expected_shortfall", p)


def _tables(parts: list[_Part]) -> list[_Part]:
    """The parts joined into one, or else each half of them."""
    if len(parts) == 1:
        return parts
    rows, (first, *others) = zip(*parts, strict=True)
    if (whole := first.joined(others)) is not None:
        return [(np.concatenate(rows), whole)]
    return _tables(parts[: len(parts) // 2]) + _tables(parts[len(parts) // 2 :])


def assemble(kinds: np.ndarray, build: Callable[[Any, Ints], Distribution]) -> Distribution:
    """Rows of several kinds, in their order. `build` takes a kind and its row numbers."""
    groups = {kind: np.flatnonzero(kinds == kind) for kind in np.unique(kinds)}
    return assemble_rows([(rows, build(kind, rows)) for kind, rows in groups.items()])


def assemble_rows(parts: Sequence[_Part]) -> Distribution:
    """From distributions, each with the ascending row numbers that it fills."""
    return parts[0][1] if len(parts) == 1 else Stacked(tuple(parts))


def stack(parts: Sequence[Distribution]) -> Distribution:
    """The rows of all parts, in order."""
    if len(parts) == 1:
        return parts[0]
    if parts and (whole := parts[0].joined(parts[1:])) is not None:
        return whole
    ends = np.cumsum([len(part) for part in parts])
    return Stacked(tuple((np.arange(end - len(part), end), part) for end, part in zip(ends, parts, strict=True)))
