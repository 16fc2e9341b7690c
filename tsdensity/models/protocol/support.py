"""Where a forecast may put its mass: bounds, a sign, a direction, whole numbers and point masses."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.order import quantile
from tsdensity._util.storable import storable
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.pooled import Pooled
from tsdensity.distributions.quantile_table import LEVELS, MASSES, QuantileTable
from tsdensity.distributions.rounded import Rounded
from tsdensity.distributions.spline import spline
from tsdensity.distributions.tabulation import spread_over_cells, tabulate

LATEST = 20_000
"""Estimation starts at most this many rows before the sample's end. More would cost time and change little."""

MOST_POINTS = 2
"""The number of fixed values that can have a point mass: enough for a floor and a ceiling."""

_FREQUENT = 0.05
"""A value inside the range, or "no change", needs this share of the sample for a point mass. Zero at an edge needs no
more."""

_FEWEST_ARRIVALS, _FEWEST_AT_AN_EDGE = 3, 5
"""A value other than zero must be reached anew this often to be a point mass, and to be a floor or a ceiling."""

_FEWEST_STEPS_ONE_WAY = 50
"""A series that has never fallen in this many steps is a running total: a chance of 6% a step would have shown."""

_FEWEST_ONES = 10
"""A count that has been 1 this often, and never more, is a switch."""

_USUAL_LEVEL = 0.02
"""Values are bent no further from a limit than this quantile of the series lies."""

_LARGEST_COUNT = 1e12
"""Far above this every float is a whole number."""

_CHANCE = 1e-4
"""A run of zeros less likely than this, at the rate of the rest of the series, is a launch or a discontinuation."""

_FEWEST_AFTER_LAUNCH = 4
"""With fewer values since, the zeros before a launch are still most of what is known."""

_STAYING = 0.15
"""Past values that are moved to the present cross zero only if under this share of them stay on their side."""

_LEAST_REST = 1e-6
"""The point masses leave at least this probability to other values."""

_SUMMING_ERROR = 1e-12
"""A sum of equal values is their multiple only to rounding error."""


def leading_zeros(values: Floats) -> int:
    """The number of rows before a launch: zeros in a run that chance does not explain."""
    if not (first := int((np.abs(values) > 0).argmax())):
        return 0
    later = values[first:][~np.isnan(values[first:])]
    rate = (np.count_nonzero(later == 0) + 1) / (len(later) + 2)
    return first * bool(np.count_nonzero(values[:first] == 0) * np.log(rate) < np.log(_CHANCE))


def first_row(values: Floats, most: int = LATEST) -> int:
    """Where estimation starts: at a launch, or the `most` rows before the end."""
    first = max(leading_zeros(values), len(values) - most)
    first += int(np.argmax(~np.isnan(values[first:])))
    later = values[first:][~np.isnan(values[first:])]
    return first if len(later) >= _FEWEST_AFTER_LAUNCH and later.min() < later.max() else 0


def _points(observed: Floats) -> tuple[tuple[float, ...], Bounds]:
    """The values that recur far more often than their neighbours, most frequent first; and those that are edges.

    Rounding makes all values in a neighbourhood recur alike. At an edge of the range they would be rarer.
    """
    values, slots, counts = np.unique(observed + 0.0, return_inverse=True, return_counts=True)
    if len(values) == len(observed):
        return (), Bounds()
    arrivals = np.bincount(slots, np.diff(slots, prepend=-1) != 0)
    is_edge = (values == values[0]) | (values == values[-1])
    nearby = sliding_window_view(np.pad(counts - 1.0, 2), 5)[:, [0, 1, 3, 4]].max(axis=1)
    usual = np.maximum(nearby, np.sort(counts - 1.0)[: max(len(counts) - MOST_POINTS, 1)].mean() * (len(counts) > 2))
    stands_out = counts - 1 > np.where(is_edge, 1, 1.5) * usual + 3 * np.sqrt(usual)
    is_frequent = counts >= _FREQUENT * len(observed)
    # A rare one inside the range, such as a return of exactly zero, would cost the forecast its density for nothing.
    stands_out &= is_edge | is_frequent
    is_zero = (values == 0) & (counts > 1) & (stands_out | (is_edge & is_frequent))
    found = np.flatnonzero(is_zero | ((stands_out | (len(values) <= MOST_POINTS)) & (arrivals >= _FEWEST_ARRIVALS)))
    found = found[np.argsort(-counts[found], kind="stable")[:MOST_POINTS]]
    limits = values[found[is_zero[found] | (arrivals[found] >= _FEWEST_AT_AN_EDGE)]]
    edges = np.where(np.isin(values[[0, -1]], limits), values[[0, -1]], [-np.inf, np.inf])
    return tuple(values[found].tolist()), Bounds(*edges.tolist())


def _repeats(changes: Floats) -> bool:
    """Whether no change is frequent, and over twice as common as the nearest rise or fall that is not rare."""
    # Equal changes differ in their last digits, which must not make each of them rare.
    if (changes := np.round(changes / (np.abs(changes).max(initial=0) or 1), 7)).all():
        return False
    sizes, counts = np.unique(changes[changes != 0], return_counts=True)
    is_common = counts > _FREQUENT / 2 * len(changes)
    place, counts = np.searchsorted(sizes[is_common], 0), counts[is_common]
    others = counts[max(place - 1, 0) : place + 1].max(initial=1)
    return bool(np.count_nonzero(changes == 0) > max(2 * others, _FREQUENT * len(changes)))


@storable
@dataclass(frozen=True)
class Support:
    """What a series' first `seen` rows have shown of where it can be. A later value that contradicts a fact ends it.

    Attributes:
        bounds: The user's.
        sign: 1 if the series has never been negative, −1 if never positive, else 0.
        direction: 1 if it has never fallen, −1 if it has never risen, else 0.
        is_count: Whether it holds whole numbers of one sign.
        edges: A floor and a ceiling at which values pile up.
        points: The fixed values that have a point mass.
        repeats: Whether "no change" has one too. In a table of point masses it comes last.
        usual: Low and high quantiles of the values that are off the limits and zero.
    """

    seen: int = 0
    bounds: Bounds = field(default_factory=Bounds)
    sign: int = 0
    direction: int = 0
    is_count: bool = False
    edges: Bounds = field(default_factory=Bounds)
    points: tuple[float, ...] = ()
    repeats: bool = False
    usual: Bounds = field(default_factory=Bounds)

    @classmethod
    def of(cls, values: Floats, bounds: Bounds) -> "Support":
        sample = values[first_row(values) :]
        observed = sample[~np.isnan(sample)]
        sign, changes = int(observed.min() >= 0) - int(observed.max() <= 0), np.diff(observed)
        direction = int(changes.min() >= 0) - int(changes.max() <= 0) if len(changes) >= _FEWEST_STEPS_ONE_WAY else 0
        points, edges = _points(observed)
        is_count = bool(sign) and not _is_no_count(observed).any()
        if is_count and np.abs(observed).max() == 1:
            is_switch = np.count_nonzero(observed) >= _FEWEST_ONES
            points, edges = (0.0,), Bounds(*sorted([0.0, sign * (1 if is_switch else np.inf)]))
        inside = observed[~np.isin(observed, (0, *bounds, *edges))]
        usual = [quantile(inside, p) for p in (_USUAL_LEVEL, 1 - _USUAL_LEVEL)] if inside.size else (np.inf, -np.inf)
        repeats = len(np.unique(inside)) > 1 and _repeats(changes[~np.isin(observed[1:], points)])
        return cls(len(values), bounds, sign, direction, is_count, edges, points, repeats, Bounds(*usual))

    def _contradictions(self, values: Floats) -> dict[str, Bools]:
        """For each fact, the rows after the sample that contradict it."""
        later, has_value = values[self.seen :], ~np.isnan(values[self.seen - 1 :])
        is_reversal = np.zeros(len(later), bool)
        is_reversal[has_value[1:]] = self.direction * np.diff(values[self.seen - 1 :][has_value]) < 0
        return {
            "sign": self.sign * later < 0,
            "direction": is_reversal,
            "is_count": (_is_no_count(later) | (self.sign * later < 0)) & self.is_count,
            "lower": later < self.edges.lower,
            "upper": later > self.edges.upper,
        }

    def after(self, values: Floats) -> "Support":
        """The support of a series that begins with the sample."""
        if not 0 < self.seen < len(values):
            return self
        holds = {fact: not rows.any() for fact, rows in self._contradictions(values).items()}
        return replace(
            self,
            sign=self.sign * holds["sign"],
            direction=self.direction * holds["direction"],
            is_count=self.is_count and holds["is_count"],
            edges=Bounds(
                self.edges.lower if holds["lower"] else -np.inf, self.edges.upper if holds["upper"] else np.inf
            ),
        )

    def revisions(self, values: Floats) -> list[int]:
        """The ascending rows at which a fact ends."""
        facts = self._contradictions(values).values() if 0 < self.seen < len(values) else ()
        return sorted(self.seen + int(rows.argmax()) for rows in facts if rows.any())

    @property
    def atom_count(self) -> int:
        return len(self.points) + self.repeats

    def atoms(self, last: Floats) -> Floats:
        """(rows, atoms): where the point masses lie after each of the `last` values (rows, 1)."""
        places = np.empty((len(last), self.atom_count))
        if places.size:
            places[:, : len(self.points)], places[:, len(self.points) :] = self.points, last
        return places

    def atom_numbers(self, values: Floats, before: Floats, terms: Ints | int = 1) -> Ints:
        """The point mass that each value (rows, any) is in, or −1. `before` (rows, 1) came before it.

        With `terms`, the values are sums of that many.
        """
        numbers = np.full(values.shape, -1)
        for number, at in reversed(list(enumerate((terms * self.atoms(before)).T[..., None]))):
            numbers[np.abs(values - at) <= _SUMMING_ERROR * np.abs(at)] = number
        return numbers

    @cached_property
    def range(self) -> Bounds:
        """The least and the greatest possible value."""
        lower, upper = max(self.bounds.lower, self.edges.lower), min(self.bounds.upper, self.edges.upper)
        if not self.is_count:
            return Bounds(lower, upper)
        return Bounds(
            np.ceil(max(lower, 0) if self.sign > 0 else lower), np.floor(min(upper, 0) if self.sign < 0 else upper)
        )

    def limits(self, last: Floats | None = None, terms: Ints | int = 1) -> tuple[Floats, Floats]:
        """Those of the values off the point masses before rounding, after the `last` ones; or of their sums."""
        lower, upper = (np.multiply(terms, limit) for limit in self.range)
        if self.direction and last is not None:
            start = terms * last + self.direction * (self.is_count and self.repeats)
            lower, upper = (
                (np.clip(start, lower, upper), upper) if self.direction > 0 else (lower, np.clip(start, lower, upper))
            )
        if not self.is_count:
            return lower, upper
        has_zero = 0 in self.points
        return lower + (has_zero & (lower == 0)) - 0.499999, upper - (has_zero & (upper == 0)) + 0.499999

    def describe(self) -> str:
        lower, upper = self.range
        parts = [f"at {side} {at + 0:g}" for side, at in (("least", lower), ("most", upper)) if np.isfinite(at)]
        parts += ["whole numbers"] * self.is_count
        if self.sign * (lower if self.sign > 0 else upper) < 0:
            parts.append(f"not {'below' if self.sign > 0 else 'above'} zero unless a trend leads there")
        parts += ["never falling" if self.direction > 0 else "never rising"] * abs(self.direction)
        places = [*(f"{point:g}" if point else "zero" for point in self.points), *["no change"] * self.repeats]
        return "; ".join(parts + [f"a point mass at {place}" for place in places]) or "unbounded"

    def bent(self, values: Floats, last: Floats, shares: Floats | None = None) -> Floats:
        """Rows of values with the probabilities `shares` or equal ones, bent smoothly into the limits."""
        limits, shares = self.limits(last), np.full(values.shape[1], 1 / values.shape[1]) if shares is None else shares
        if self.is_count:
            return values.clip(limits[0] + 0.25, limits[1] - 0.25)
        for sign, limit, usual in zip((1, -1), limits, self.usual, strict=True):
            if np.isfinite(limit).all():
                whole = np.where(np.isnan(values), limit, values)
                deviations = np.vecdot(np.abs(whole - np.vecdot(whole, shares)[:, None]), shares)[:, None]
                knee = np.clip(sign * (usual - limit), deviations / 100, deviations / 2) + 1e-300 + 1e-9 * np.abs(limit)
                short = np.maximum(knee - sign * (values - limit), 0)
                values = values + sign * short * (short / (knee + short))
        return values.clip(*limits)

    def confined(self, values: Floats, last: Floats) -> Floats:
        """Draws (rows, any) of a model that knows nothing of the support, treated as in `table_of`."""
        lower, upper = self.limits(last)
        inside = self.bent(values, last)
        for at in self.atoms(last).T[..., None]:
            is_there = (values == at) | ((at <= lower) & (values <= lower)) | ((at >= upper) & (values >= upper))
            inside = np.where(is_there, at, inside)
        return self.rounded(inside)

    def rounded(self, values: Floats) -> Floats:
        return np.rint(values) + 0.0 if self.is_count else values

    def distribution(self, table: QuantileTable, last: Floats, terms: Ints | int = 1) -> Distribution:
        """The table's rows in full: of the values after the `last` ones (rows, 1), or of sums of `terms` of them."""
        rest = spline(table.quantiles, *self.limits(last, terms))
        return _inflated(Rounded(rest) if self.is_count else rest, table.masses, terms * self.atoms(last))

    def mixture(self, tables: Sequence[QuantileTable], weights: Floats, last: Floats) -> Distribution:
        """Σ wₖ Fₖ over some tables."""
        shares = weights * np.column_stack([1 - table.masses.sum(axis=1) for table in tables]) + _LEAST_REST
        parts = tuple(spline(table.quantiles, *self.limits(last)) for table in tables)
        rest = Pooled(parts, shares / shares.sum(axis=1, keepdims=True))
        masses = np.tensordot(weights, [table.masses for table in tables], 1)
        return _inflated(Rounded(rest) if self.is_count else rest, masses, self.atoms(last))

    def quantiles(self, table: QuantileTable, last: Floats, levels: Floats) -> Floats:
        """Those of `distribution`. Rounding keeps the order of values, so it can come last, which is quicker."""
        rest = spline(table.quantiles, *self.limits(last))
        return self.rounded(_inflated(rest, table.masses, self.atoms(last)).quantile(levels))

    def tabulate(self, draws: Floats, last: Floats, terms: Ints | int = 1) -> QuantileTable:
        """From draws (rows, any; NaN is none) of the values after the `last` ones (rows, 1), or of sums of `terms`."""
        masses, rest = np.empty((len(draws), self.atom_count)), draws
        if self.atom_count:
            numbers = self.atom_numbers(draws, last, terms)
            counts = np.maximum(np.count_nonzero(~np.isnan(draws), axis=1), 1)
            for number, column in enumerate(masses.T):
                column[:] = np.count_nonzero(numbers == number, axis=1) / counts
            rest = np.where(numbers < 0, draws, np.nan)
        quantiles = tabulate(spread_over_cells(rest) if self.is_count else rest)
        return QuantileTable(np.where(np.isnan(quantiles), terms * last, quantiles), masses)

    def resampled(self, draws: Floats, atoms: Ints, last: Floats) -> QuantileTable:
        """From past values that were moved to the present, or else are in the point masses with the numbers `atoms`.

        Moving them must not change the series' sign, unless a trend takes nearly a whole row across.
        """
        if self.sign and not self.is_count:
            keeps_sign = np.count_nonzero(self.sign * draws > 0, axis=1, keepdims=True) >= _STAYING * draws.shape[1]
            edges = (
                Bounds(max(self.edges.lower, 0), self.edges.upper)
                if self.sign > 0
                else Bounds(self.edges.lower, min(self.edges.upper, 0))
            )
            signed = replace(self, edges=edges).bent(draws, last)
            draws = signed if keeps_sign.all() else np.where(keeps_sign, signed, self.bent(draws, last))
        else:
            draws = self.bent(draws, last)
        for number, at in enumerate(self.atoms(last).T[..., None]):
            draws = np.where(atoms == number, at, draws)
        return self.tabulate(draws, last)

    def table_of(self, forecasts: Distribution, last: Floats) -> QuantileTable:
        """From the forecasts of a model that knows nothing of the support.

        What they put beyond a limit goes to the point mass there, if there is one, and is otherwise bent inside.
        """
        lower, upper = (np.broadcast_to(limit, last.shape) for limit in self.limits(last))
        at = self.atoms(last)
        below = forecasts.cdf(lower) * (at <= lower).any(axis=1, keepdims=True)
        above = (forecasts.sf(upper) + forecasts.point_mass(upper)) * (at >= upper).any(axis=1, keepdims=True)
        is_first = self.atom_numbers(at, last) == np.arange(self.atom_count)
        inside = forecasts.point_mass(at) * (is_first & (at > lower) & (at < upper)) if self.atom_count else at
        levels = below + LEVELS * np.maximum(1 - below - above - inside.sum(axis=1, keepdims=True), _LEAST_REST)
        order = np.argsort(at)
        for place, mass in zip(
            *(np.take_along_axis(each, order, 1).T[..., None] for each in (at, inside)), strict=True
        ):
            levels = levels + mass * (levels > forecasts.cdf(place) - mass)
        levels = levels.clip(1e-12, 1 - 1e-12)
        quantiles = forecasts.quantile(levels)
        if self.is_count and (masses := forecasts.point_mass(quantiles)).all():
            quantiles = quantiles + 0.5 - (forecasts.cdf(quantiles) - levels) / masses
        beyond = np.where(at <= lower, below, np.where(at >= upper, above, 0)) * is_first
        return QuantileTable(
            quantiles.clip(lower, upper) if self.is_count else self.bent(quantiles, last, MASSES), inside + beyond
        )


def _is_no_count(values: Floats) -> Bools:
    return (values % 1 > 0) | (np.abs(values) > _LARGEST_COUNT)


def _inflated(rest: Distribution, masses: Floats, at: Floats) -> Distribution:
    if not masses.shape[1]:
        return rest
    masses = masses * ((1 - _LEAST_REST) / np.maximum(masses.sum(axis=1, keepdims=True), 1))
    at = np.broadcast_to(at, masses.shape)
    order = np.argsort(at)
    return Inflated(rest, np.take_along_axis(masses, order, 1), np.take_along_axis(at, order, 1))
