"""Whole distributions from a few of their quantiles."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.constant import constant
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.partitioned import assemble

_KNOT_SCORES = np.arange(-8, 8.1, 0.5)


def from_quantiles(levels: Floats, quantiles: Floats) -> Distribution:
    """Distributions with these `quantiles` (rows, levels), both ascending. Equal neighbours are a point mass."""
    ties = np.diff(quantiles) == 0

    def part(kind: str, rows: Ints) -> Distribution:
        if kind == "constant":
            return constant(quantiles[rows, :1])
        smooth = Interpolated(levels, ndtri(levels), quantiles[rows])
        if kind == "smooth":
            return smooth
        return Inflated(smooth, ties[rows] * np.diff([0, *levels[1:-1], 1]), quantiles[rows, 1:])

    return assemble(np.select([ties.all(axis=1), ties.any(axis=1)], ["constant", "tied"], "smooth"), part)


class _Piece(NamedTuple):
    """The line `value` + `slope` · (z − `score`), for normal scores z from `low` to `high`."""

    value: Floats
    slope: Floats
    score: float
    low: float
    high: float

    def end(self, y: Floats) -> Floats:
        """The score at which the part of the piece below y ends."""
        return np.clip(self.score + (y - self.value) / self.slope, self.low, self.high)

    def moments(self, end: Floats, about: Floats) -> tuple[Floats, Floats]:
        """∫ (x − about) φ(z) dz and ∫ (x − about)² φ(z) dz along the line, from `low` to `end`."""
        start, offset = np.array(self.low), self.value - self.slope * self.score - about
        mass = ndtr(end) - ndtr(start)
        first, second = (GAUSSIAN.partial_moment(end, k) - GAUSSIAN.partial_moment(start, k) for k in (1, 2))
        first, second = self.slope * first, self.slope**2 * second
        return offset * mass + first, offset * (offset * mass + 2 * first) + second


@dataclass(frozen=True, eq=False)
class Interpolated(Continuous):
    """Quantiles joined by straight lines on normal probability paper, and the outermost lines extended.

    So each piece is part of a normal distribution, and the quantiles of a normal give it back. Pieces between equal
    quantiles are left out, and the others share their mass. `scores` are Φ⁻¹(`levels`).
    """

    levels: Floats
    scores: Floats
    quantiles: Floats

    def __len__(self) -> int:
        return len(self.quantiles)

    def take(self, rows: Ints) -> "Interpolated":
        return Interpolated(self.levels, self.scores, self.quantiles[rows])

    def negated(self) -> "Interpolated":
        return Interpolated(1 - self.levels[::-1], -self.scores[::-1], 0.0 - self.quantiles[:, ::-1])

    @cached_property
    def _slopes(self) -> Floats:
        """Of the lower tail, the pieces between quantiles, and the upper tail."""
        return np.pad(np.diff(self.quantiles) / np.diff(self.scores), [(0, 0), (1, 1)], mode="edge")

    @cached_property
    def _skipped(self) -> Floats:
        """The mass of the flat pieces up to each piece."""
        return ((self._slopes == 0) * np.diff(self.levels, prepend=0, append=1)).cumsum(axis=1)

    @property
    def _kept(self) -> Floats:
        return 1 - self._skipped[:, -1:]

    def _total(self, term: Callable[[_Piece], Floats]) -> Floats:
        edges, total = [-np.inf, *self.scores, np.inf], np.zeros((len(self), 1))
        for number, slope in enumerate(self._slopes.T[..., None]):
            anchor = max(number - 1, 0)
            line = self.quantiles[:, [anchor]], np.where(slope > 0, slope, 1), self.scores[anchor]
            total = total + np.where(slope > 0, term(_Piece(*line, edges[number], edges[number + 1])), 0)
        return total / self._kept

    def logpdf(self, y: Floats) -> Floats:
        pieces = (self.quantiles[:, None] <= y[..., None]).sum(axis=2)
        anchors, slopes = np.maximum(pieces - 1, 0), np.take_along_axis(self._slopes, pieces, 1)
        with np.errstate(all="ignore"):
            scores = self.scores[anchors] + (y - np.take_along_axis(self.quantiles, anchors, 1)) / slopes
            return np.where((slopes > 0) | np.isnan(y), GAUSSIAN.logpdf(scores) - np.log(slopes * self._kept), -np.inf)

    def cdf(self, y: Floats) -> Floats:
        return self._total(lambda piece: ndtr(piece.end(y)) - ndtr(piece.low))

    def sf(self, y: Floats) -> Floats:
        return self._total(lambda piece: ndtr(-piece.end(y)) - ndtr(-piece.high))

    def _at_scores(self, pieces: Ints, scores: Floats) -> Floats:
        anchors = np.maximum(pieces - 1, 0)
        rise = np.take_along_axis(self._slopes, pieces, 1) * (scores - self.scores[anchors])
        return np.take_along_axis(self.quantiles, anchors, 1) + rise

    def quantile(self, p: Floats) -> Floats:
        mass = p * self._kept
        pieces = ((self.levels - self._skipped[:, :-1])[:, None] <= mass[..., None]).sum(axis=2)
        levels = np.minimum(mass + np.take_along_axis(self._skipped, pieces, 1), 1 - np.finfo(float).epsneg)
        return self._at_scores(pieces, ndtri(levels))

    def shortfall(self, y: Floats) -> Floats:
        return np.maximum(-self._total(lambda piece: piece.moments(piece.end(y), y)[0]), 0)

    def mean(self) -> Floats:
        first = self.quantiles[:, :1]
        return first + self._total(lambda piece: piece.moments(np.array(piece.high), first)[0])

    def var(self) -> Floats:
        mean = self.mean()
        return self._total(lambda piece: piece.moments(np.array(piece.high), mean)[1])

    def _line(self, scores: Floats) -> Floats:
        return self._at_scores(np.searchsorted(self.scores, scores, side="right")[None], scores)

    def support(self) -> tuple[Floats, Floats]:
        lowest, highest = self._line(np.array([-GAUSSIAN.radius, GAUSSIAN.radius])).T[..., None]
        return lowest, highest

    def knots(self) -> Floats:
        return self._line(np.union1d(self.scores, _KNOT_SCORES))
