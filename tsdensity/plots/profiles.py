"""What there is to draw of each row of a `Predictive`: a curve or bars, and stems for point masses."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Bools, Floats
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.outline import Outline
from tsdensity.distributions.predictive import Predictive

_TAIL, _MARGIN = 0.003, 0.04
_OWN_POINTS, _EVEN_POINTS = 41, 400
_MOST_BARS = 80
"""More counts than this are a curve."""
_SPIKE, _VISIBLE = 5, 0.005
"""On such a curve, a count is a stem if it is this many times as likely as its neighbours, and has this probability."""


@dataclass(frozen=True, eq=False)
class Profile:
    """`heights` at ascending `y`, and apart from them `masses` at `points`.

    The heights are densities or probabilities. If they are dotted, nothing lies between the `y`.
    """

    y: Floats
    heights: Floats
    points: Floats
    masses: Floats
    is_density: bool = False
    is_dotted: bool = False

    @property
    def widths(self) -> Floats:
        """Of bars that do not touch."""
        gaps = np.pad(np.diff(self.y), 1, mode="edge") if len(self.y) > 1 else np.ones(2)
        return 0.8 * np.minimum(gaps[1:], gaps[:-1])


def profiles(forecast: Predictive) -> list[Profile]:
    """A profile for each row. Curves share one range."""
    rows = [forecast.distribution.take(np.array([row])) for row in range(len(forecast))]
    outlines = [row.outline() for row in rows]
    owns = [_own_points(row, outline) for row, outline in zip(rows, outlines, strict=True)]
    low, high = np.min(owns), np.max(owns)
    even = np.linspace(low - _MARGIN * (high - low), high + _MARGIN * (high - low), _EVEN_POINTS)
    return [
        _of_density(row, outline, np.union1d(own, even)) if outline.knots.size else _of_masses(outline, own, even)
        for row, outline, own in zip(rows, outlines, owns, strict=True)
    ]


def _spikes(outline: Outline) -> Bools:
    """The point masses that do not belong to a curve."""
    if not outline.is_lattice:
        return np.ones(len(outline.masses), dtype=bool)
    beside = np.pad(outline.heights, 1)
    return outline.heights > np.maximum(_SPIKE * np.maximum(beside[:-2], beside[2:]), _VISIBLE)


def _own_points(row: Distribution, outline: Outline) -> Floats:
    """A row's own quantiles resolve a peak that is narrow beside the other rows."""
    has_curve = outline.knots.size or outline.is_lattice
    tail = _TAIL * max(1 - outline.masses[_spikes(outline)].sum(), _TAIL**2) if has_curve else _TAIL
    return row.quantile(np.linspace(tail, 1 - tail, _OWN_POINTS)[None])[0]


def _of_density(row: Distribution, outline: Outline, grid: Floats) -> Profile:
    y = outline.beside_masses(grid)
    heights = row.pdf(y[None])[0]
    return Profile(y[np.isfinite(heights)], heights[np.isfinite(heights)], outline.first, outline.masses, True)


def _of_masses(outline: Outline, own: Floats, even: Floats) -> Profile:
    values, nothing = (outline.first + outline.last) / 2, np.empty(0)
    if not outline.is_lattice:
        return Profile(nothing, nothing, values, outline.masses)
    inside = (own[0] <= outline.last) & (outline.first <= own[-1])
    if outline.sizes[inside].sum() <= _MOST_BARS:
        return Profile(values[inside], outline.heights[inside], nothing, nothing, is_dotted=True)
    spikes = _spikes(outline)
    curve = ~spikes & (even[0] <= values) & (values <= even[-1])
    return Profile(values[curve], outline.heights[curve], values[spikes], outline.masses[spikes])
