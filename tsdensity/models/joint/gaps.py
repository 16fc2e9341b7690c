"""Pairs of series whose levels keep together, so that the gap between them is forecast as a series of its own."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from tsdensity._util.arrays import Bools, Floats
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

_FEWEST_ROWS = 40
_ROUNDING = 1e-10


@storable
class Gap(NamedTuple):
    """The `first` series less `ratio` times the `second`. Of returns it is the running sum of that, less `centre`.

    Attributes:
        closes: Whether the data clearly show that it does. Either way its own model weighs that along each path.
        is_summed: Whether the series are returns.
        spans_holes: Whether the return after a missing one covers both steps.
    """

    first: int
    second: int
    ratio: float
    closes: bool
    is_summed: bool
    spans_holes: bool = False
    centre: float = 0.0

    def of(self, values: Floats) -> Floats:
        """From values with a first axis for the series."""
        return values[self.first] - self.ratio * values[self.second]

    def levels(self, table: Floats) -> Floats:
        """At each row of a table."""
        if not self.is_summed:
            return self.of(table.T)
        has_begun = np.maximum.accumulate(~np.isnan(self.of(table.T)))
        changes = self.of(np.nan_to_num(table.T)) if self.spans_holes else np.nan_to_num(self.of(table.T))
        return np.where(has_begun, np.cumsum(changes * has_begun) - self.centre, np.nan)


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


def _screened(levels: Floats, is_summed: bool, is_led: Bools) -> list[tuple[float, int, int, float, bool]]:
    """The related pairs: how loose each is, its two columns, its ratio, and whether its gap clearly closes."""
    width, changes, long = levels.shape[1], np.diff(levels, axis=0), levels[_SPAN:] - levels[:-_SPAN]
    earlier = np.where(np.isnan(changes), np.nan, levels[:-1])
    steps, spans, heights, pulls = (
        _Moments.of(*pair) for pair in ((changes, changes), (long, long), (earlier, earlier), (changes, earlier))
    )
    critical, ones = _CRITICAL + _BY_PAIRS * np.log(width * (width - 1) / 2), np.ones((width, width))

    def reverts(ratios: Floats, critical: float) -> Bools:
        """By Dickey and Fuller's test, and far more than each series does alone."""
        correlations = pulls.of_gaps(ratios) / np.sqrt(steps.of_gaps(ratios) * heights.of_gaps(ratios))
        is_narrow = heights.of_gaps(ratios) < np.minimum(heights.own, ratios**2 * heights.own.T) / 2
        return is_narrow & (correlations * np.sqrt(steps.rows / (1 - correlations**2)) < -critical)

    at_one, at_fitted = reverts(ones, critical), reverts(heights.ratios(), critical + _FOR_A_FITTED_RATIO)
    # Users take the plain difference of two levels on one scale, such as yields.
    is_alike = (not is_summed) & (spans.of_gaps(ones) < np.minimum(spans.own, spans.own.T))
    ratios = np.where(at_one | (is_alike & ~at_fitted), 1, np.where(at_fitted, heights.ratios(), spans.ratios()))
    is_far_from_one = heights.of_gaps(ones) > 2 * heights.of_gaps(heights.ratios())
    ratios = np.where(at_fitted & is_far_from_one, heights.ratios(), ratios)
    is_related = np.abs(spans.correlations) > _LEAST_CORRELATION
    variance_ratios = spans.of_gaps(ratios) / (_SPAN * steps.of_gaps(ratios))
    # Changes that undo each other in the first series alone say nothing of the pair.
    own_ratios = np.minimum(spans.own / (_SPAN * steps.own), 1)
    is_reversed = np.log(variance_ratios / own_ratios) * np.sqrt(steps.rows / _RATIO_VARIANCE) < -critical
    # A lead between returns undoes part of each change in their gap, which passes both tests.
    is_bounded = spans.of_gaps(ratios) * steps.rows / _SPAN > _NARROWER_THAN_A_WALK * heights.of_gaps(ratios)
    closes = (at_one | at_fitted | (is_related & is_reversed)) & (is_bounded | ~(is_led & is_summed))
    is_close = (np.abs(steps.correlations) > _TIGHT_CORRELATION) | (
        is_alike & (steps.correlations > _LEAST_CORRELATION)
    )
    looseness = spans.of_gaps(ratios) / np.sqrt(spans.own * ratios**2 * spans.own.T)
    # A series that is there twice already moves as one with its copy, and a gap to a third would part them.
    is_same = (steps.of_gaps(steps.ratios()) < _ROUNDING * steps.own) & ~np.eye(width, dtype=bool)
    is_copy = np.array(is_same.any(axis=1))
    is_wanted = (closes | is_close) & (steps.rows >= _FEWEST_ROWS) & ~is_copy & ~is_copy[:, None] & (looseness > 0)
    return [
        (looseness[i, j], i, j, float(ratios[i, j]), bool(closes[i, j]))
        for i, j in np.argwhere(np.triu(is_wanted, 1)).tolist()
    ]


def find_gaps(table: Floats, is_level: Bools, is_return: Bools, is_led: Bools) -> tuple[Gap, ...]:
    """The tightest gaps that form no loop, as in Kruskal's (1956) spanning tree. Any other is a sum of some of them.

    `is_led` says of each pair whether one follows the other.
    """
    found = []
    for is_summed, columns in enumerate(map(np.flatnonzero, (is_level, is_return))):
        if len(columns) > 1 and len(table) > _FEWEST_ROWS:
            levels = pd.DataFrame(table[:, columns]).cumsum().ffill().to_numpy() if is_summed else table[:, columns]
            with np.errstate(all="ignore"):
                pairs = _screened(
                    levels - np.nanmean(levels, axis=0), bool(is_summed), is_led[np.ix_(columns, columns)]
                )
            found += [
                (loose, Gap(int(columns[i]), int(columns[j]), ratio, closes, bool(is_summed)))
                for loose, i, j, ratio, closes in pairs
            ]
    joined, gaps = DisjointSet(range(table.shape[1])), list[Gap]()
    most_open = max(_FEWEST_OPEN, table.shape[1] // _SERIES_AN_OPEN_GAP)
    for _, gap in sorted(found, key=lambda pair: pair[0] * _CLOSING_PREFERENCE ** pair[1].closes):
        if (gap.closes or sum(not each.closes for each in gaps) < most_open) and joined.merge(gap.first, gap.second):
            gaps.append(_centred(gap, table) if gap.is_summed else gap)
    return tuple(gaps)


def _centred(gap: Gap, table: Floats) -> Gap:
    """With the reading of missing returns that keeps the gap the narrowest, and with values of both signs."""
    gap = min((gap, gap._replace(spans_holes=True)), key=lambda each: np.nanvar(each.levels(table)))
    return gap._replace(centre=float(np.nanmean(gap.levels(table))))


def loadings(gaps: tuple[Gap, ...], table: Floats, is_level: Bools) -> Floats:
    """(series, gaps): how far each series moves when one gap widens by 1 and the others stay.

    A series gives way in proportion to the variance in its changes that the past gaps explain.
    """
    contrasts = np.reshape([gap.of(np.eye(table.shape[1])) for gap in gaps], (len(gaps), table.shape[1]))
    levels = np.reshape([gap.levels(table) for gap in gaps], (len(gaps), len(table))).T[:-1]
    changes, shares = np.where(is_level, np.diff(table, axis=0), table[1:]), np.zeros(table.shape[1])
    for column in np.flatnonzero(contrasts.any(axis=0)):
        own = np.column_stack([changes[:, column], levels[:, contrasts[:, column] != 0]])
        own = np.nan_to_num(own - np.nanmean(own, axis=0))
        fitted = own[:, 1:] @ np.linalg.lstsq(own[:, 1:], own[:, 0])[0]
        # Where the gaps explain no more than by chance, the series share the move evenly.
        shares[column] = fitted.var() + own[:, 0].var() * 2 * own.shape[1] / len(own)
    return np.linalg.solve(contrasts * shares @ contrasts.T, contrasts * shares).T
