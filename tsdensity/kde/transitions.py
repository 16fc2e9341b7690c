"""Pairs of a state and the value that followed it."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.checks import MAX_ROWS, check_cells
from tsdensity._util.order import median
from tsdensity.kde.categories import Categories

_OUTLYING, _ROBUST_STEPS = 5, 3
"""A residual is pulled in to this many robust standard deviations, and the line fitted again, this many times."""


@dataclass(frozen=True, eq=False)
class Transitions:
    """Values `y` (n,), the states `z` (n, d) before them, and each value's ascending position in `time`.

    If some variables are categorical, `categories` has an entry for each variable: None for a continuous one.
    In a panel, `groups` has the ascending number of each pair's series.
    """

    y: Floats
    z: Floats
    time: Ints
    categories: tuple[Categories | None, ...] = ()
    groups: Ints | None = None

    @classmethod
    def complete(cls, y: Floats, z: Floats, first: int = 0, groups: Ints | None = None) -> "Transitions":
        """The pairs in which nothing is missing. The pair in row i has the position `first` + i."""
        everything = cls(y, z, np.arange(first, first + len(y)), groups=groups)
        missing = np.isnan(y + z.sum(axis=1))
        return everything.take(~missing) if missing.any() else everything

    def __len__(self) -> int:
        return len(self.y)

    @property
    def continuous(self) -> Bools:
        """Which state variables are numbers."""
        return np.array([levels is None for levels in self.categories or [None] * self.z.shape[1]], dtype=bool)

    def numeric(self, states: Floats) -> Floats:
        """Some states with their categorical variables unknown (NaN), so that no slope is fitted in those."""
        return np.where(self.continuous, states, np.nan) if self.categories else states

    def take(self, rows: np.ndarray | slice) -> "Transitions":
        groups = None if self.groups is None else self.groups[rows]
        return Transitions(self.y[rows], self.z[rows], self.time[rows], self.categories, groups)

    def thinned(self, most: int) -> "Transitions":
        """At most `most` pairs, chosen by `subsample`."""
        return self if len(self) <= most else self.take(subsample(len(self), most))

    def unordered(self) -> "Transitions":
        """The same pairs in an order that depends only on their values. Only those of one group share a time."""
        pairs = self.take(np.lexsort((self.y, *self.z.T, *([] if self.groups is None else [self.groups]))))
        return replace(pairs, time=(np.arange(len(self)) if pairs.groups is None else pairs.groups) * MAX_ROWS)

    def slopes(self) -> Floats:
        """Those of the values on the continuous variables, by least squares."""
        centred, scales = self.z - self.z.mean(axis=0), np.ptp(self.z, axis=0)
        scales[scales == 0] = 1
        scales[~self.continuous] = np.inf
        return np.linalg.lstsq(centred / scales, self.y - self.y.mean())[0] / scales

    def robust_slopes(self) -> Floats:
        """`slopes`, with outlying residuals pulled in. An extreme value must not tilt the line that extrapolates it.

        They are shrunk as by James and Stein, so that slopes which are only noise move nothing.
        """
        slopes = self.slopes()
        for _ in range(_ROBUST_STEPS):
            residuals = self.sheared(slopes).y
            centre, reach = median(residuals), _OUTLYING * robust_scale(residuals)
            slopes = slopes + replace(self, y=residuals.clip(centre - reach, centre + reach)).slopes()
        explained, noise = np.var(self.z @ slopes) * len(self), robust_scale(self.sheared(slopes).y) ** 2
        return slopes * max(1 - (len(slopes) + 2) * noise / explained, 0) if explained else slopes

    def sheared(self, slopes: Floats) -> "Transitions":
        """The same states, with what the slopes predict taken off each value."""
        return replace(self, y=self.y - self.z @ slopes) if slopes.any() else self


def as_given(states: Floats) -> Floats:
    """A copy of states as users' functions take them: with no last axis if there is one variable."""
    return (states[..., 0] if states.shape[-1] == 1 else states).copy()


def subsample(count: int, most: int) -> Ints:
    """At most `most` of `count` row numbers, ascending, the same on every call, and in step with no season."""
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False)) if most < count else np.arange(count)


def lagged(values: Floats, lags: tuple[int, ...]) -> Floats:
    """Row t holds the given lags of the value at t + 1: lag 1 is `values[t]`. NaN before the start.

    Of a table, each lag has all the columns.
    """
    check_cells("The table of lagged values", values.size, len(lags))
    table = np.full((len(lags), *values.shape[1:], len(values)), np.nan)
    for rows, lag in zip(table, lags, strict=True):
        rows[..., lag - 1 :] = values[: max(len(values) - lag + 1, 0)].T
    return table.reshape(len(lags) * int(np.prod(values.shape[1:])), len(values)).T


def rounding_step(values: Floats) -> float:
    """The step to which the values were rounded, or 0 if they show none.

    It is the median distance from a distinct value to its nearest neighbour, given that repeats are common.
    """
    ordered = np.sort(values)
    if not (ordered[1:] == ordered[:-1]).any():
        return 0.0
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) < 2 or counts[counts > 1].sum() < 0.2 * len(values):
        return 0.0
    gaps = np.diff(distinct, prepend=-np.inf, append=np.inf)
    return float(np.median(np.minimum(gaps[1:], gaps[:-1])))


def normal_scores(values: Floats) -> Floats:
    """The normal quantiles of the values' ranks. Gaps stay gaps."""
    ranks = scipy.stats.rankdata(values, nan_policy="omit")
    return scipy.special.ndtri(ranks / (np.count_nonzero(~np.isnan(values)) + 1))


def robust_scale(values: Floats) -> float:
    """A standard deviation that outliers cannot inflate and repeated values cannot shrink to zero."""
    deviations = np.abs(values - median(values))
    deviations = deviations[deviations > 0]
    if not deviations.size:
        return 0.0
    capped = np.minimum(deviations, 5 * median(deviations))
    return float(np.sqrt((capped**2).sum() / len(capped)))
