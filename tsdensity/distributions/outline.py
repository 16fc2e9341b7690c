"""Where a single distribution has its point masses and its density: what regions, modes and plots need to know."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from tsdensity._util.arrays import Floats

_nothing = partial(np.empty, 0)
_BESIDE = 1e-9
"""The density is read this share of the knots' spacing away from a point mass, where `pdf` gives a probability."""


def subdivide(knots: Floats, parts: int) -> Floats:
    """The distinct knots, with each gap cut into equal parts."""
    knots = np.unique(knots)
    return np.interp(np.arange((len(knots) - 1) * parts + 1) / parts, np.arange(len(knots)), knots)


@dataclass(frozen=True, eq=False)
class Outline:
    """Ascending groups of point masses, and the knots of the density if there is one.

    A group is one value, unless counts are too many to list.

    Attributes:
        first: Each group's least value.
        last: Its greatest.
        sizes: How many values it has.
        masses: Their total probability.
        knots: Points that span the density, between which it has little detail.
        is_lattice: Whether the groups are neighbouring counts, so that a run of them is an interval.
    """

    first: Floats = field(default_factory=_nothing)
    last: Floats = field(default_factory=_nothing)
    sizes: Floats = field(default_factory=_nothing)
    masses: Floats = field(default_factory=_nothing)
    knots: Floats = field(default_factory=_nothing)
    is_lattice: bool = False

    @property
    def heights(self) -> Floats:
        """The probability of one value in each group."""
        return self.masses / self.sizes

    def gap(self, values: Floats) -> Floats:
        """A distance from each value that is negligible, yet survives rounding."""
        return _BESIDE * np.median(np.diff(np.unique(self.knots))) + 8 * np.spacing(np.abs(values))

    def beside_masses(self, grid: Floats) -> Floats:
        """An ascending grid, with each point that has a mass replaced by one on either side."""
        taken, gap = np.isin(grid, self.first), self.gap(grid)
        beside = np.concatenate([(grid - gap)[taken], (grid + gap)[taken]])
        return np.union1d(grid[~taken], beside[(grid[0] < beside) & (beside < grid[-1])])
