"""Modes and highest-density regions of a single distribution."""

import numpy as np
from scipy import optimize

from tsdensity._util.arrays import Floats
from tsdensity.distributions.constant import LEVEL_ROUNDING
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.outline import Outline, subdivide

_POINTS_PER_KNOT = 16


def _profile(row: Distribution, outline: Outline) -> tuple[Floats, Floats]:
    """A fine grid, and the density on it."""
    grid = outline.beside_masses(subdivide(outline.knots, _POINTS_PER_KNOT))
    density = row.pdf(grid[None])[0]
    # A pole at a bound is as high as the highest point beside it.
    return grid, np.minimum(density, density[np.isfinite(density)].max())


def _peaks(heights: Floats, prominence: float) -> np.ndarray:
    from scipy.signal import find_peaks

    # Rounding makes a flat top one peak; the padding lets a bound be one.
    return find_peaks(np.pad(np.round(heights / heights.max(), 10), 1), prominence=prominence)[0] - 1


def modes(row: Distribution, prominence: float) -> Floats:
    """(mode, density) pairs, ascending, of the peaks that rise `prominence` times the highest above their valleys.

    Beside a density, each point mass is a mode of infinite density. Without one, the density is the probability.
    """
    outline = row.outline()
    if not outline.knots.size:
        heights = outline.heights
        peaks = _peaks(heights, prominence) if outline.is_lattice else heights >= prominence * heights.max()
        return np.column_stack([outline.first[peaks], heights[peaks]])
    smooth = row.condensed()
    grid, density = _profile(smooth, outline)
    places = np.array([_summit(smooth, grid, peak) for peak in _peaks(density, prominence)])
    # A slope that rises to a point mass has its peak there.
    places = places[(np.abs(places[:, None] - outline.first) > 2 * outline.gap(outline.first)).all(axis=1)]
    heights = row.pdf(places[None])[0] if places.size else places
    found = np.column_stack([np.append(places, outline.first), np.append(heights, np.full(len(outline.first), np.inf))])
    return found[np.argsort(found[:, 0])]


def _summit(row: Distribution, grid: Floats, peak: int) -> float:
    left, right = grid[max(peak - 1, 0)], grid[min(peak + 1, len(grid) - 1)]

    nearby = np.array([left, grid[peak], right])
    if (poles := nearby[np.isinf(row.pdf(nearby[None])[0])]).size:
        return float(poles[0])

    def depth(share: float) -> float:
        return -row.pdf(np.array([[left + share * (right - left)]])).item()

    best = optimize.minimize_scalar(depth, bounds=(0, 1), method="bounded")
    gains = best.fun < -row.pdf(grid[None, [peak]]).item() * (1 + 1e-12)
    return float(left + best.x * (right - left) if gains else grid[peak])


def highest_density(row: Distribution, coverage: float) -> Floats:
    """The ascending, disjoint (lower, upper) pairs of the shortest set that has at least the given mass."""
    outline = row.outline()
    if not outline.knots.size:
        return _most_probable(outline, coverage)
    # Beside a density a point mass has no length, so it belongs to every region.
    points, lacking = outline.first, coverage - outline.masses.sum()
    found = _densest(row.condensed(), outline, lacking) if lacking > 0 else np.empty((0, 2))
    outside = points[~((found[:, :1] <= points) & (points <= found[:, 1:])).any(axis=0)]
    found = np.vstack([found, np.column_stack([outside, outside])])
    return found[np.argsort(found[:, 0])] + 0.0


def _most_probable(outline: Outline, coverage: float) -> Floats:
    """The fewest values that have the given mass. Neighbouring counts form an interval."""
    order = np.argsort(-outline.heights, kind="stable")
    chosen = np.sort(order[: np.searchsorted(outline.masses[order].cumsum(), LEVEL_ROUNDING * coverage) + 1])
    breaks = np.diff(chosen) > outline.is_lattice
    return np.column_stack([outline.first[chosen][np.r_[True, breaks]], outline.last[chosen][np.r_[breaks, True]]])


def _densest(row: Distribution, outline: Outline, mass: float) -> Floats:
    """The intervals on which the density is highest, and under which it has the given mass."""
    grid, density = _profile(row, outline)
    # A slight tilt breaks the ties on a flat stretch, so that every mass is attained.
    density = density / density.max() * np.linspace(1, 1 - 1e-6, len(grid))
    grid, density = np.pad(grid, 1, mode="edge"), np.pad(density, 1, constant_values=-1)

    def region(height: float) -> Floats:
        before = np.flatnonzero(np.diff(density > height))
        share = (height - density[before]) / (density[before + 1] - density[before])
        return (grid[before] + share * (grid[before + 1] - grid[before])).reshape(-1, 2)

    def excess(height: float) -> float:
        ends = region(height).reshape(1, -1)
        below = row.cdf(ends) - outline.masses @ (outline.first[:, None] <= ends)
        return float(np.diff(below.reshape(-1, 2)).sum() - mass)

    found = region(optimize.brentq(excess, 0, 1, xtol=1e-300, maxiter=2000) if excess(0) > 0 else 0)
    # An interval that starts beside a point mass starts at it.
    for point in outline.first:
        found[np.abs(found - point) <= 2 * outline.gap(point)] = point
    return found
