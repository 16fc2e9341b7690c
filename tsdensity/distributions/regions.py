"""Modes and highest-density regions of a single distribution."""

import numpy as np
from scipy import optimize

from tsdensity._util.arrays import Floats
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.zero_inflated import ZeroInflated

_POINTS_PER_KNOT = 16


def _profile(row: Continuous) -> tuple[Floats, Floats]:
    """A fine grid, and the density on it."""
    knots = np.unique(row.knots())
    grid = np.interp(np.arange((len(knots) - 1) * _POINTS_PER_KNOT + 1) / _POINTS_PER_KNOT, range(len(knots)), knots)
    return grid, row.pdf(grid[None])[0]


def modes(row: Distribution, prominence: float) -> Floats:
    """(mode, density) pairs, ascending, of the peaks that rise `prominence` times the highest above their valleys."""
    if isinstance(row, ZeroInflated):
        found = modes(row.rest, prominence) * [1, 1 - row.zero.item()]
        if row.zero.item() > 0:
            found = np.vstack([found[found[:, 0] < 0], [0, np.inf], found[found[:, 0] > 0]])
        return found
    from scipy.signal import find_peaks

    assert isinstance(row, Continuous)
    smooth = row.condensed()
    grid, density = _profile(smooth)
    # Rounding makes a flat top one peak; the padding lets a bound be one.
    peaks = find_peaks(np.pad(np.round(density / density.max(), 10), 1), prominence=prominence)[0] - 1
    places = np.array([_summit(smooth, grid, peak) for peak in peaks])
    return np.column_stack([places, row.pdf(places[None])[0]])


def _summit(row: Continuous, grid: Floats, peak: int) -> float:
    left, right = grid[max(peak - 1, 0)], grid[min(peak + 1, len(grid) - 1)]

    def depth(share: float) -> float:
        return -row.pdf(np.array([[left + share * (right - left)]])).item()

    best = optimize.minimize_scalar(depth, bounds=(0, 1), method="bounded")
    gains = best.fun < -row.pdf(grid[None, [peak]]).item() * (1 + 1e-12)
    return float(left + best.x * (right - left) if gains else grid[peak])


def highest_density(row: Distribution, coverage: float) -> Floats:
    """The ascending, disjoint (lower, upper) pairs of the shortest set that has the given mass."""
    if isinstance(row, ZeroInflated):
        return _with_zero(row, coverage)
    assert isinstance(row, Continuous)
    smooth = row.condensed()
    grid, density = _profile(smooth)
    # A slight tilt breaks the ties on a flat stretch, so that every mass is attained.
    density = density / density.max() * np.linspace(1, 1 - 1e-6, len(grid))
    grid, density = np.pad(grid, 1, mode="edge"), np.pad(density, 1, constant_values=-1)

    def region(height: float) -> Floats:
        before = np.flatnonzero(np.diff(density > height))
        share = (height - density[before]) / (density[before + 1] - density[before])
        return (grid[before] + share * (grid[before + 1] - grid[before])).reshape(-1, 2)

    def excess(height: float) -> float:
        return float(np.diff(smooth.cdf(region(height).reshape(1, -1)).reshape(-1, 2)).sum() - coverage)

    return region(optimize.brentq(excess, 0, 1, xtol=1e-15, maxiter=500) if excess(0) > 0 else 0)


def _with_zero(row: ZeroInflated, coverage: float) -> Floats:
    """A point mass has infinite density, so it belongs to every region."""
    zero = row.zero.item()
    rest = highest_density(row.rest, (coverage - zero) / (1 - zero)) if coverage > zero else np.empty((0, 2))
    if zero == 0 or ((rest[:, 0] <= 0) & (rest[:, 1] >= 0)).any():
        return rest
    return np.vstack([rest[rest[:, 1] < 0], [0, 0], rest[rest[:, 0] > 0]])
