"""Series that keep together, so that the gap between them is forecast as a series of its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.storable import storable

_CRITICAL, _BY_PAIRS, _FOR_A_FITTED_RATIO = 3.4, 0.22, 0.8
"""A gap closes if a t statistic passes Dickey and Fuller's 1% value, plus this for each log of the number of pairs.
A fitted ratio needs more, as in Engle and Granger's (1987) test."""

_SPAN, _RATIO_VARIANCE = 20, 55
"""Changes over this many steps show a gap that closes only in part. Under a random walk with clustered volatility, n
times the variance of their variance ratio is about the second (Lo and MacKinlay, 1988)."""

_LEAST_CORRELATION, _TIGHT_CORRELATION = 0.5, 0.85
"""Related series' changes over that span have the first. From the second on, returns are a hedge that is too tight for
two separate volatilities."""

_FEWEST_OPEN, _SERIES_AN_OPEN_GAP = 8, 10
"""Each gap costs a fit. Of those that need not close there are at most this many, or one for this many series."""

_NARROWER_THAN_A_WALK = 40
"""In 99 of 100 random walks, the variance that all the steps add up to is under this many times that of the levels."""

_CLOSING_PREFERENCE = 0.75
"""A gap that clearly closes counts as this much as loose, since a sum of open gaps would lose its pull."""

_ROUND_RATIO = 1.25
"""A ratio of 1 is taken unless it leaves this many times the fitted ratio's variance."""

_EXACT, _NEARLY_EXACT, _LEAST_PART = 1e-12, 1e-3, 0.02
"""A sum of standardised series is an identity if its variance is under the second, and is exact under the first. A
series with less weight than the third has no part in it."""

_FEWEST_ROWS = 30
"""No test can tell a gap from a random walk in fewer."""


@storable
class Gap(NamedTuple):
    """A weighted sum of some columns, less `centre`: as a rule, one series less a multiple of another.

    Attributes:
        closes: Whether the data clearly show that it does. Either way its own model weighs that along each path.
        is_summed: Whether the series are returns, and the gap is between their running sums.
        spans_holes: Whether the return after a missing one covers both steps, as it does after a holiday.
    """

    columns: Ints
    weights: Floats
    closes: bool
    is_summed: bool = False
    spans_holes: bool = True
    centre: float = 0.0

    def of(self, values: Floats) -> Floats:
        """The sum, from values with a first axis for the series."""
        return np.tensordot(self.weights, values[self.columns], 1)

    def running(self, table: Floats) -> Floats:
        """At each row of a table, with what missing returns there are left out."""
        if not self.is_summed:
            sums, sizes = self.of(table.T) - self.centre, np.abs(table[:, self.columns]) @ np.abs(self.weights)
            return np.where(np.abs(sums) < _EXACT * sizes, 0, sums)
        has_begun = np.maximum.accumulate(~np.isnan(self.of(table.T)))
        changes = self.of(np.nan_to_num(table.T)) if self.spans_holes else np.nan_to_num(self.of(table.T))
        return np.cumsum(changes * has_begun) - self.centre

    def levels(self, table: Floats) -> Floats:
        """At each row that has all its series."""
        return np.where(np.isnan(self.of(table.T)), np.nan, self.running(table))


class _Candidate(NamedTuple):
    """The tightest is taken first."""

    looseness: float
    gap: Gap


class _Moments(NamedTuple):
    """Of two tables u and v, over the rows that a pair (i, j) has: their number, cov(uᵢ, vᵢ) and cov(uᵢ, vⱼ)."""

    rows: Floats
    own: Floats
    cross: Floats

    @classmethod
    def of(cls, u: Floats, v: Floats) -> "_Moments":
        is_known = 1.0 * ~np.isnan(u + v)
        u, v, count = np.nan_to_num(u) * is_known, np.nan_to_num(v) * is_known, np.maximum(is_known.T @ is_known, 1)
        u_means, v_means = u.T @ is_known / count, v.T @ is_known / count
        return cls(count, (u * v).T @ is_known / count - u_means * v_means, u.T @ v / count - u_means * v_means.T)

    def of_gaps(self, ratios: Floats) -> Floats:
        return self.own - ratios * (self.cross + self.cross.T) + ratios**2 * self.own.T

    @property
    def correlations(self) -> Floats:
        return self.cross / np.sqrt(self.own * self.own.T)

    def ratios(self) -> Floats:
        """The slopes of the geometric-mean regression, which treats the two series alike; or 1 if that does as well."""
        fitted = np.sign(self.cross) * np.sqrt(self.own / self.own.T)
        return np.where(self.of_gaps(np.ones(1)) < _ROUND_RATIO * self.of_gaps(fitted), 1, fitted)


class _Pairs:
    """Tests of all pairs of some levels at once. Each result is a table by the first and the second series."""

    def __init__(self, levels: Floats) -> None:
        width, changes, long = levels.shape[1], np.diff(levels, axis=0), levels[_SPAN:] - levels[:-_SPAN]
        earlier = np.where(np.isnan(changes), np.nan, levels[:-1] - np.nanmean(levels, axis=0))
        self.steps, self.spans = _Moments.of(changes, changes), _Moments.of(long, long)
        self.heights, self.pulls = _Moments.of(earlier, earlier), _Moments.of(changes, earlier)
        self.critical, self.ones = _CRITICAL + _BY_PAIRS * np.log(width * (width - 1) / 2), np.ones((width, width))

    def _revert(self, ratios: Floats, critical: float) -> Bools:
        """By Dickey and Fuller's test, and far more than each series does alone."""
        heights = self.heights.of_gaps(ratios)
        correlations = self.pulls.of_gaps(ratios) / np.sqrt(self.steps.of_gaps(ratios) * heights)
        is_narrow = heights < np.minimum(self.heights.own, ratios**2 * self.heights.own.T) / 2
        return is_narrow & (correlations * np.sqrt(self.steps.rows / (1 - correlations**2)) < -critical)

    @property
    def are_on_one_scale(self) -> Bools:
        return self.spans.of_gaps(self.ones) < np.minimum(self.spans.own, self.spans.own.T)

    def reverting_ratios(self) -> Floats:
        """The ratio at which a gap reverts, with a preference for 1; NaN where there is none."""
        fitted = self.heights.ratios()
        at_one = self._revert(self.ones, self.critical)
        at_fitted = self._revert(fitted, self.critical + _FOR_A_FITTED_RATIO)
        is_far_from_one = self.heights.of_gaps(self.ones) > 2 * self.heights.of_gaps(fitted)
        return np.select([at_fitted & is_far_from_one, at_one, at_fitted], [fitted, self.ones, fitted], np.nan)

    def close_in_part(self, ratios: Floats) -> Bools:
        """By the variance ratio. Changes that undo each other in the first series alone say nothing of the pair."""
        own = np.minimum(self.spans.own / (_SPAN * self.steps.own), 1)
        variance_ratios = self.spans.of_gaps(ratios) / (_SPAN * self.steps.of_gaps(ratios))
        is_low = np.log(variance_ratios / own) * np.sqrt(self.steps.rows / _RATIO_VARIANCE) < -self.critical
        return is_low & (np.abs(self.spans.correlations) > _LEAST_CORRELATION)

    def are_bounded(self, ratios: Floats) -> Bools:
        added_up = self.spans.of_gaps(ratios) * self.steps.rows / _SPAN
        return added_up > _NARROWER_THAN_A_WALK * self.heights.of_gaps(ratios)

    def looseness(self, ratios: Floats) -> Floats:
        return self.spans.of_gaps(ratios) / np.sqrt(self.spans.own * ratios**2 * self.spans.own.T)


def _between_pairs(table: Floats, columns: Ints, is_summed: bool, is_led: Bools) -> list[_Candidate]:
    pairs = _Pairs(pd.DataFrame(table[:, columns]).cumsum().to_numpy() if is_summed else table[:, columns])
    # Users take the plain difference of two levels on one scale, such as yields.
    is_plain, reverting = pairs.are_on_one_scale & (not is_summed), pairs.reverting_ratios()
    ratios = np.where(np.isnan(reverting), np.where(is_plain, 1, pairs.spans.ratios()), reverting)
    closes = ~np.isnan(reverting) | pairs.close_in_part(ratios)
    if is_summed:
        # A lead between returns undoes part of each change in their gap, which passes both tests.
        closes &= pairs.are_bounded(ratios) | ~is_led[np.ix_(columns, columns)]
    correlations, looseness = pairs.steps.correlations, pairs.looseness(ratios) * _CLOSING_PREFERENCE**closes
    is_close = (np.abs(correlations) > _TIGHT_CORRELATION) | (is_plain & (correlations > _LEAST_CORRELATION))
    is_wanted = (closes | is_close) & (pairs.steps.rows >= _FEWEST_ROWS) & (looseness > 0)
    return [
        _Candidate(looseness[i, j], Gap(columns[[i, j]], np.array([1, -ratios[i, j]]), bool(closes[i, j]), is_summed))
        for i, j in np.argwhere(np.triu(is_wanted, 1))
    ]


def _identities(table: Floats, columns: Ints) -> list[_Candidate]:
    """Sums that are the same in every row, as of a copy, a total and its parts, or a triangle of exchange rates."""
    changes = np.diff(table[:, columns], axis=0)
    # A return after a missing one may cover both steps.
    changes = changes[1:][~np.isnan(changes[1:] + changes[:-1]).any(axis=1)]
    if len(changes) < max(_FEWEST_ROWS, 2 * len(columns)) or not (scales := changes.std(axis=0)).all():
        return []
    variances, directions = np.linalg.eigh(np.corrcoef(changes.T))
    found = []
    for variance, direction in zip(variances[variances < _NEARLY_EXACT], directions.T, strict=False):
        used = np.abs(direction) > (_EXACT if variance < _EXACT else _LEAST_PART)
        weights = direction[used] / scales[used]
        gap = Gap(columns[used], weights / weights[np.abs(direction[used]).argmax()], closes=True)
        # One that is not exact comes last, since a gap between running sums says more of the same series.
        found.append(_Candidate(0 if variance < _EXACT else np.inf, gap))
    return found


def _contrasts(gaps: Sequence[Gap], width: int) -> Floats:
    """(gaps, series): each gap's weights."""
    table = np.zeros((len(gaps), width))
    for row, gap in zip(table, gaps, strict=True):
        row[gap.columns] = gap.weights
    return table


def find_gaps(table: Floats, may_join: Bools, is_level: Bools, is_return: Bools, is_led: Bools) -> tuple[Gap, ...]:
    """The tightest gaps that form no loop, as in Kruskal's (1956) spanning tree. Any other is a sum of some of them.

    `is_led` says of each pair whether one follows the other.
    """
    if len(table) <= _FEWEST_ROWS or may_join.sum() < 2:
        return ()
    with np.errstate(all="ignore"):
        found = _identities(table, np.flatnonzero(may_join))
        for is_summed, is_kind in enumerate((is_level, is_return)):
            if len(columns := np.flatnonzero(is_kind & may_join)) > 1:
                found += _between_pairs(table, columns, bool(is_summed), is_led)
    width, gaps = table.shape[1], list[Gap]()
    groups, most_open = DisjointSet(range(width)), max(_FEWEST_OPEN, width // _SERIES_AN_OPEN_GAP)
    scales = np.nanstd(np.diff(table, axis=0), axis=0)
    for _, gap in sorted(found, key=lambda each: each.looseness):
        is_pair = len(gap.columns) == 2
        if (is_pair and groups.connected(*gap.columns)) or (not gap.closes and not most_open):
            continue
        rows = _contrasts([*gaps, gap], width) * scales
        if np.linalg.matrix_rank(rows / np.linalg.norm(rows, axis=1, keepdims=True), tol=_LEAST_PART) > len(gaps):
            gaps.append(_centred(gap, table))
            most_open -= not gap.closes
            if is_pair:
                groups.merge(*gap.columns)
    return tuple(gaps)


def _centred(gap: Gap, table: Floats) -> Gap:
    """With the reading of missing returns that keeps the gap the narrowest, and with values of both signs."""
    gap = min((gap, gap._replace(spans_holes=False)), key=lambda each: np.nanvar(each.levels(table)))
    return gap._replace(centre=float(np.nanmean(gap.levels(table))))


def yielding(gaps: tuple[Gap, ...], table: Floats, is_level: Bools) -> Floats:
    """How readily each series moves to fit the gaps: the variance in its changes that the past gaps explain."""
    contrasts, shares = _contrasts(gaps, table.shape[1]), np.zeros(table.shape[1])
    levels = np.reshape([gap.levels(table) for gap in gaps], (len(gaps), len(table))).T[:-1]
    changes = np.where(is_level, np.diff(table, axis=0), table[1:])
    for column in np.flatnonzero(contrasts.any(axis=0)):
        own = np.column_stack([changes[:, column], levels[:, contrasts[:, column] != 0]])
        own = np.nan_to_num(own - np.nanmean(own, axis=0))
        fitted = own[:, 1:] @ np.linalg.lstsq(own[:, 1:], own[:, 0])[0]
        # Where the gaps explain no more than by chance, the series share the move evenly.
        shares[column] = fitted.var() + own[:, 0].var() * 2 * own.shape[1] / len(own)
    return shares


def loadings(gaps: tuple[Gap, ...], shares: Floats) -> Floats:
    """(series, gaps): how far each series moves when one gap widens by 1 and the others stay."""
    contrasts = _contrasts(gaps, len(shares))
    return np.linalg.solve(contrasts * shares @ contrasts.T, contrasts * shares).T
