"""Where a forecast may put its mass: bounds, a sign that the series has never had, whole numbers, and a point mass."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np
from scipy.special import bdtrc

from tsdensity._util.arrays import Bools, Floats, Ints, lag_products
from tsdensity._util.storable import storable
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.empirical import spread_over_cells
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.pooled import Pooled
from tsdensity.distributions.quantile_table import LEVELS, QuantileTable, tabulate
from tsdensity.distributions.rounded import Rounded
from tsdensity.distributions.spline import spline

LATEST = 20_000
"""Estimation starts at most this many rows before the sample's end. More would cost time and change little."""

LEAST_TRANSITIONS = 2

_LEAST_REST = 1e-6
"""The point masses leave at least this probability to other values."""

_SUMMING_ERROR = 1e-12
"""A sum of equal values is their multiple only to rounding error."""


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
    if len(signs) >= (1 - _STEPPED) * len(changes) or Support.of(values, Bounds()).atom != Atom.UNCHANGED:
        return False
    return bool(bdtrc(np.count_nonzero(np.diff(signs)) - 1, max(len(signs) - 1, 0), 0.5) > _CHANCE_OF_REVERSALS)


def first_row(values: Floats) -> int:
    """Where estimation starts: at a launch, or `LATEST` rows before the end."""
    first = max(leading_zeros(values), len(values) - LATEST)
    first += int(np.argmax(~np.isnan(values[first:])))
    later = values[first:]
    has_enough = np.count_nonzero(~np.isnan(np.diff(later))) >= LEAST_TRANSITIONS
    return first if has_enough and np.nanmin(later) < np.nanmax(later) else 0


@storable
@dataclass(frozen=True)
class Support:
    """What a series' first `seen` rows have shown of where it can be. A value that contradicts a fact lifts it."""

    seen: int = 0
    bounds: Bounds = field(default_factory=Bounds)
    never_negative: bool = False
    is_count: bool = False
    is_binary: bool = False
    atom: int = 0
    usual: Bounds = field(default_factory=Bounds)
    """Low and high quantiles of the values that are off the bounds and zero."""

    @classmethod
    def of(cls, values: Floats, bounds: Bounds) -> "Support":
        first = first_row(values)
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
        return cls(len(values), bounds, True, True, is_binary, int(atom), Bounds(*usual))._lifted(observed)

    def after(self, values: Floats) -> "Support":
        """The support of a series that begins with the sample."""
        return self._lifted(values[self.seen :]) if len(values) > self.seen else self

    def _lifted(self, values: Floats) -> "Support":
        never_negative, is_count, is_binary = (holds and not breaks.any() for holds, breaks in self._breaches(values))
        return replace(self, never_negative=never_negative, is_count=is_count, is_binary=is_binary)

    def _breaches(self, values: Floats) -> list[tuple[bool, Bools]]:
        no_count = (values < 0) | (values % 1 > 0) | (values > _LARGEST_COUNT)
        return [(self.never_negative, values < 0), (self.is_count, no_count), (self.is_binary, no_count | (values > 1))]

    def revisions(self, values: Floats) -> list[int]:
        """The ascending rows at which a fact is lifted."""
        breaches = self._breaches(values[self.seen :])
        return sorted(self.seen + int(breaks.argmax()) for holds, breaks in breaches if holds and breaks.any())

    def in_atom(self, values: Floats) -> Bools:
        if self.atom == Atom.UNCHANGED:
            return np.diff(values, prepend=np.nan) == 0
        return (values == 0) & (self.atom == Atom.ZERO)

    def atoms(self, last: Floats) -> Floats:
        """(rows, atoms): where the point masses lie after each of the `last` values (rows, 1)."""
        return (last if self.atom == Atom.UNCHANGED else np.zeros(last.shape))[:, : int(self.atom > 0)]

    @property
    def limits(self) -> Bounds:
        """The firm bounds of what is not in the point mass, before any rounding."""
        lower, upper = self.bounds
        if self.is_count:
            upper = 1 if self.is_binary else upper
            return Bounds(max(np.ceil(lower), self.atom == Atom.ZERO) - 0.5, np.floor(upper) + 0.5 - 1e-6)
        # A series that keeps landing on zero and never passes it has shown that zero is its floor.
        return Bounds(max(lower, 0), upper) if self.never_negative and self.atom == Atom.ZERO else self.bounds

    def _limits_of_sums(self, terms: Ints | int) -> tuple[Floats, Floats]:
        lower, upper = self.limits
        if not self.is_count:
            return np.multiply(terms, lower), np.multiply(terms, upper)
        least = np.maximum(np.multiply(terms, np.ceil(max(self.bounds.lower, 0))), self.atom == Atom.ZERO)
        return least - 0.5, np.multiply(terms, np.floor(upper)) + (upper - np.floor(upper) if upper < np.inf else 0)

    def describe(self) -> str:
        parts = [] if self.bounds == Bounds() else [f"from {self.bounds.lower:g} to {self.bounds.upper:g}"]
        parts += ["whole numbers"] * self.is_count
        if self.never_negative and self.bounds.lower < 0:
            parts.append("not below zero" + " unless a trend leads there" * (self.limits.lower < -1))
        parts += [[], ["a point mass at zero"], ["a point mass at no change"]][self.atom]
        return "; ".join(parts) or "unbounded"

    def confined(self, values: Floats) -> Floats:
        """Simulated values of a model that knows nothing of the support, reflected into it and rounded."""
        lower = self.bounds.lower
        if self.never_negative and (self.is_count or self.atom == Atom.ZERO):
            values = np.maximum(values, 0)
        values = Bounds(lower, 1 if self.is_binary else self.bounds.upper).fold(values)
        return np.rint(values) + 0.0 if self.is_count else values

    def distribution(self, table: QuantileTable, last: Floats, terms: Ints | int = 1) -> Distribution:
        """The table's rows in full: of the values after the `last` ones (rows, 1), or of sums of `terms` of them."""
        rest = spline(table.quantiles, *self._limits_of_sums(terms))
        return self._inflated(Rounded(rest) if self.is_count else rest, table, terms * self.atoms(last))

    def mixture(self, tables: Sequence[QuantileTable], weights: Floats, last: Floats) -> Distribution:
        """Σ wₖ Fₖ over some tables."""
        shares = weights * np.column_stack([1 - table.masses.sum(axis=1) for table in tables]) + _LEAST_REST
        parts = tuple(spline(table.quantiles, *self.limits) for table in tables)
        rest = Pooled(parts, shares / shares.sum(axis=1, keepdims=True))
        masses = np.tensordot(weights, [table.masses for table in tables], 1)
        return self._inflated(
            Rounded(rest) if self.is_count else rest, tables[0]._replace(masses=masses), self.atoms(last)
        )

    def _inflated(self, rest: Distribution, table: QuantileTable, at: Floats) -> Distribution:
        return Inflated(rest, table.masses * (1 - _LEAST_REST), at) if self.atom else rest

    def quantiles(self, table: QuantileTable, last: Floats, levels: Floats) -> Floats:
        """Those of `distribution`. Rounding keeps the order of values, so it can come last, which is quicker."""
        values = self._inflated(spline(table.quantiles, *self.limits), table, self.atoms(last)).quantile(levels)
        return np.rint(values) + 0.0 if self.is_count else values

    def tabulate(self, draws: Floats, last: Floats, terms: Ints | int = 1) -> QuantileTable:
        """From simulated values (rows, draws) that follow the `last` ones (rows, 1), or sums of `terms` of them."""
        at = np.broadcast_to(terms * self.atoms(last), (len(draws), int(self.atom > 0)))
        hits = np.abs(draws - at.T[..., None]) <= _SUMMING_ERROR * np.abs(at.T[..., None])
        rest = np.where(hits.any(axis=0), np.nan, draws) if self.atom else draws
        quantiles = tabulate(spread_over_cells(rest) if self.is_count else rest)
        return QuantileTable(np.where(np.isnan(quantiles), draws[:, :1], quantiles), hits.mean(axis=2).T)

    def table_of(self, forecasts: Distribution, last: Floats) -> QuantileTable:
        """From the forecasts of a model that knows nothing of the support.

        What they put beyond a limit goes to the point mass there, if there is one, and is otherwise shared out.
        """
        lower, upper = (np.array([[limit]]) for limit in self.limits)
        at = self.atoms(last)
        below, above = forecasts.cdf(lower), forecasts.sf(upper)
        is_inside = at > lower
        inside = forecasts.point_mass(at) * is_inside if self.atom else at
        levels = below + LEVELS * np.maximum(1 - below - above - inside.sum(axis=1, keepdims=True), _LEAST_REST)
        for place, mass in zip(at.T[..., None], inside.T[..., None], strict=True):
            levels = levels + mass * (levels > forecasts.cdf(place) - mass)
        levels = levels.clip(1e-12, 1 - 1e-12)
        quantiles = forecasts.quantile(levels)
        if self.is_count and (masses := forecasts.point_mass(quantiles)).all():
            quantiles = quantiles + 0.5 - (forecasts.cdf(quantiles) - levels) / masses
        return QuantileTable(quantiles.clip(lower, upper), np.where(is_inside, inside, below))
