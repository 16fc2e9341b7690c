"""Where a forecast may put its mass: bounds, a sign that the series has never had, whole numbers, and a point mass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.constant import Constant
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.mixture import Mixture
from tsdensity.distributions.quantile_table import QuantileTable, mixed
from tsdensity.distributions.rounded import Rounded
from tsdensity.distributions.smoothing import smooth_draws
from tsdensity.distributions.smoothing_loops import spread_over_cells
from tsdensity.models.effects.whitening import lag_products


class Atom(IntEnum):
    """Where the point mass is."""

    NONE = 0
    ZERO = 1
    UNCHANGED = 2


_STEPPED, _CHANCE_OF_REVERSALS = 0.5, 0.01
"""A series that stays as it was on more than this share of its steps is a random walk in steps; unless its moves undo
one another more often than has this chance, as those of offers, switches and rounding do."""

_SCHEDULED = 0.7
"""Moves with this autocorrelation at some lag follow a schedule, so a season predicts them better than a point mass."""

_FEWEST_ONES = 10
"""A series that has been 1 so often, and never more, is a switch."""

_CLEARANCE_LEVEL = 0.02
"""Values are bent no further from a limit than this quantile of the series lies."""

_FREQUENT = 0.05
"""A repeated value that is not the series' floor needs this share of the sample."""

_LARGEST_COUNT = 1e12
"""Far above this every float is a whole number."""

_KNEE = 0.5
"""Values are bent away from a bound from this many standard deviations inside it."""

_FEWEST_SMOOTHED = 100
"""Smoothing needs some dozens of values, so fewer are repeated."""

_CHANCE = 1e-4
"""A run of zeros less likely than this, at the rate of the rest of the series, is a launch or a discontinuation."""


def _stands_out(values: Floats, least_share: float) -> int:
    """The number of zeros, if they are over twice as common as any other value, which rounding does not explain."""
    zeros = int(np.count_nonzero(values == 0))
    others = np.unique(values[values != 0], return_counts=True)[1]
    return zeros * (zeros >= least_share * len(values) and zeros > 2 * others.max(initial=1))


def leading_zeros(values: Floats) -> int:
    """The number of rows before a launch: zeros in a run that chance does not explain."""
    first = int(np.argmax(np.nan_to_num(values) != 0))
    later = values[first:][~np.isnan(values[first:])]
    rate = (np.count_nonzero(later == 0) + 1) / (len(later) + 2)
    return first * bool(np.count_nonzero(values[:first] == 0) * np.log(rate) < np.log(_CHANCE))


def _is_scheduled(changes: Floats) -> bool:
    """Whether the same moves, both up and down, come again and again at one lag."""
    changes = np.nan_to_num(changes) / (np.nanmax(np.abs(changes), initial=0) or 1)
    products = lag_products(changes)
    return bool(changes.min() < 0 < changes.max() and products[2:].max(initial=0) > _SCHEDULED * products[0])


def moves_in_steps(values: Floats) -> bool:
    changes = np.diff(values)
    changes = changes[~np.isnan(changes)]
    signs = np.sign(changes[changes != 0])
    if len(signs) >= (1 - _STEPPED) * len(changes) or Support.of(values, 0, Bounds()).atom != Atom.UNCHANGED:
        return False
    return bool(bdtrc(np.count_nonzero(np.diff(signs)) - 1, max(len(signs) - 1, 0), 0.5) > _CHANCE_OF_REVERSALS)


@compiled
def _bent(distance: float, knee: float) -> float:
    """What a distance above a floor must grow by to stay positive. The map is smooth, and is none beyond the knee."""
    return (knee - distance) ** 2 / (2 * knee - distance) if distance < knee else 0.0


@compiled
def _confine(values: Floats, means: Floats, deviations: Floats, edges: Floats, firmness: float) -> Floats:
    """`edges` are the limits, and then the usual values. With a `firmness` of NaN zero is no floor."""
    lower, upper, usual_lower, usual_upper = edges[0], edges[1], edges[2], edges[3]
    confined = np.empty(values.shape)
    for row in range(len(values)):
        knee = min(_KNEE * deviations[row], (upper - lower) / 4) + 1e-300
        for column in range(values.shape[1]):
            value = values[row, column]
            rise = _bent(value, min(knee, usual_lower))
            if firmness >= 0 and rise > 0:
                value += rise * (1 - (1 - firmness) * math.erfc(math.sqrt(2) * means[row] / deviations[row]) / 2)
            value += _bent(value - lower, min(knee, usual_lower - lower))
            value -= _bent(upper - value, min(knee, upper - usual_upper))
            confined[row, column] = min(max(value, lower), upper)
    return confined


@dataclass(frozen=True)
class Support:
    """What a series' first `seen` rows have shown of where it can be. A value that contradicts a fact lifts it."""

    seen: int
    bounds: Bounds
    never_negative: bool
    is_count: bool
    is_binary: bool
    atom: int
    usual: Bounds
    """Low and high quantiles of the values that are off the bounds and zero."""

    @classmethod
    def of(cls, values: Floats, first: int, bounds: Bounds) -> "Support":
        """From the rows from `first` on."""
        observed = values[first:][~np.isnan(values[first:])]
        changes = np.diff(values[first:])
        zeros = _stands_out(observed, _FREQUENT * (observed.min() < 0))
        if observed.min() == 0 and np.count_nonzero(observed == 0) >= max(_FREQUENT * len(observed), 2):
            zeros = int(np.count_nonzero(observed == 0))
        # Equal changes differ in their last digits, which must not make each of them rare.
        changes = changes[~np.isnan(changes)]
        repeats = _stands_out(np.round(changes / (np.abs(changes).max(initial=0) or 1), 7), _FREQUENT)
        repeats = 0 if repeats and _is_scheduled(np.diff(values[first:])) else repeats
        is_binary = bool(np.count_nonzero(observed == 1) >= _FEWEST_ONES and np.isin(observed, (0, 1)).all())
        atom = Atom.ZERO if is_binary else Atom.UNCHANGED if repeats > zeros else Atom.ZERO if zeros else Atom.NONE
        inside = observed[~np.isin(observed, (0, *bounds))]
        usual = (
            np.quantile(inside, [_CLEARANCE_LEVEL, 1 - _CLEARANCE_LEVEL]).tolist() if inside.size else (np.inf, -np.inf)
        )
        return cls(len(values), bounds, True, True, is_binary, int(atom), Bounds(*usual)).after(observed)

    def after(self, values: Floats) -> "Support":
        never_negative, is_count, is_binary = (holds and not breaks.any() for holds, breaks in self._breaches(values))
        return replace(self, never_negative=never_negative, is_count=is_count, is_binary=is_binary)

    def _breaches(self, values: Floats) -> list[tuple[bool, Bools]]:
        no_count = (values < 0) | (values % 1 > 0) | (values > _LARGEST_COUNT)
        return [(self.never_negative, values < 0), (self.is_count, no_count), (self.is_binary, no_count | (values > 1))]

    def revisions(self, values: Floats, origins: Ints) -> list[int]:
        """The rows among ascending `origins` at which a fact has just been lifted."""
        return [
            int(np.searchsorted(origins, breaks.argmax()))
            for holds, breaks in self._breaches(values)
            if holds and breaks.any()
        ]

    def in_atom(self, values: Floats) -> Bools:
        if self.atom == Atom.UNCHANGED:
            return np.diff(values, prepend=np.nan) == 0
        return (values == 0) & (self.atom == Atom.ZERO)

    def atom_after(self, values: Floats) -> Floats:
        """Where the point mass of the value after each lies."""
        return values if self.atom == Atom.UNCHANGED else np.zeros(values.shape)

    @property
    def limits(self) -> Bounds:
        """The firm bounds of what is not in the point mass, before any rounding."""
        lower, upper = self.bounds
        if self.is_count:
            upper = 1 if self.is_binary else upper
            return Bounds(max(np.ceil(lower), self.atom == Atom.ZERO) - 0.5, np.floor(upper) + 0.5 - 1e-6)
        # A series that keeps landing on zero and never passes it has shown that zero is its floor.
        return Bounds(max(lower, 0), upper) if self.never_negative and self.atom == Atom.ZERO else self.bounds

    def is_clear_of_limits(self, values: Floats) -> bool:
        """Whether `confine` would surely leave these values as they are."""
        lower, upper, usual_lower, usual_upper = self._edges.tolist()
        has_floor = self.never_negative or lower > -np.inf
        return not ((has_floor and values.min() < usual_lower) or (upper < np.inf and values.max() > usual_upper))

    @cached_property
    def _edges(self) -> Floats:
        return np.array([*self.limits, *self.usual], float)

    def confine(self, values: Floats, means: Floats, deviations: Floats, firmness: float | None) -> Floats:
        """Bend values away from the limits, and from zero if the series has never passed it.

        That floor gives way where the mean itself comes down to it, as far as `firmness`, from 0 to 1, lets it.
        With None there is no such floor. Each row of `values` has one mean and one deviation.
        """
        has_floor = self.never_negative and self._edges[0] < 0 and not self.is_count
        firmness = firmness if has_floor and firmness is not None else np.nan
        rows = values.reshape(len(values), -1)
        return _confine(rows, means.ravel(), deviations.ravel(), self._edges, firmness).reshape(values.shape)

    def _proper(self, mixture: Mixture, limits: Bounds, atom: Floats, at: Floats) -> Distribution:
        rest: Distribution = Rounded(limits.confine(mixture)) if self.is_count else limits.confine(mixture)
        return Inflated(rest, atom, at) if self.atom else rest

    def from_tables(self, tables: Sequence[QuantileTable], weights: Floats, last: Floats) -> Distribution:
        """The distributions of the values after the `last` ones, each a mixture of the tables' rows."""
        atom = weights @ np.array([table.atom for table in tables])
        return self._proper(mixed(tables, weights), self.limits, atom[:, None], self.atom_after(last)[:, None])

    def dequantised(self, draws: Floats, rng: np.random.Generator) -> Floats:
        """Counts spread evenly over the values that round to them."""
        return draws + rng.uniform(-0.499, 0.499, draws.shape) if self.is_count else draws

    def from_draws(self, draws: Floats, last: float, terms: int) -> Distribution:
        """The distribution of simulated values that follow `last`, each a sum of so many `terms`."""
        at = np.cumsum(np.full(terms, self.atom_after(np.array(last))))[-1]
        rest = draws[draws != at] if self.atom else draws
        if not len(rest) or (len(rest) == len(draws) and rest.min() == rest.max()):
            return Constant(draws[:1, None])
        limits = self.limits if terms == 1 else replace(self, bounds=self.bounds.summed(terms), is_binary=False).limits
        limits = limits._replace(upper=terms + 0.5 - 1e-6) if self.is_binary else limits
        points = rest if len(rest) >= _FEWEST_SMOOTHED else rest.repeat(-(-_FEWEST_SMOOTHED // len(rest)))
        if self.is_count:
            points = spread_over_cells(np.sort(points))
        return self._proper(smooth_draws(points), limits, np.array([[1 - len(rest) / len(draws)]]), np.array([[at]]))
