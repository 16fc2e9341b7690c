"""How several series move each other: leads, gaps and the market."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.storable import storable
from tsdensity.models.joint.gaps import Gap, find_gaps, loadings, yielding
from tsdensity.models.joint.leads import MOST_LAGS, Follower, Lead

_PERSISTENT, _UNPREDICTABLE, _LARGEST_MEAN = 0.7, 0.5, 0.25
"""A series is a level if its autocorrelation is above the first. It is a return if that is below the second, and its
mean is below this many standard deviations."""

_REVERTS = 30
"""A level clearly returns to its mean if n (1 − ρ) is above this. For a random walk it is under 21 in 99 of 100."""

_FEWEST_IN_A_MARKET, _LEAST_LOADING = 3, 0.3
"""A market has at least this many returns, each with at least this correlation with it."""

_STALE_YIELDING = 1e6
"""A series whose last value is missing moves this many times as readily, since the others know where it has gone."""

_COMMON_FACTOR = 1.25
"""Its variance, in units of one series', is this many times the most that chance gives (Marchenko and Pastur, 1967)."""


@storable
@dataclass(frozen=True, eq=False)
class Ties:
    """Turns a table into the series that are modelled, and draws of those back into the table's.

    The modelled series are each column less the effect of its leads, then each gap, and then the market.

    Attributes:
        means: Those of the columns.
        autocorrelations: Theirs, at lag 1.
        followers: The columns that answer another's past.
        gaps: The differences between related levels.
        shares: How readily each column moves to fit the gaps; 0 if it is in none.
        market: The columns' weights in the market's return; all 0 if they have none.
    """

    means: Floats
    autocorrelations: Floats
    followers: tuple[Follower, ...]
    gaps: tuple[Gap, ...]
    shares: Floats
    market: Floats

    @classmethod
    def none(cls, table: Floats) -> "Ties":
        means, width = np.nanmean(table, axis=0), table.shape[1]
        deviations = table - means
        products = np.ma.masked_invalid(deviations[1:] * deviations[:-1]).mean(axis=0).filled(0)
        variances = np.nanvar(table, axis=0)
        return cls(means, products / np.where(variances > 0, variances, np.inf), (), (), *np.zeros((2, width)))

    @property
    def is_level(self) -> Bools:
        return self.autocorrelations > _PERSISTENT

    def _is_return(self, table: Floats) -> Bools:
        return (self.autocorrelations < _UNPREDICTABLE) & (
            np.abs(self.means) < _LARGEST_MEAN * np.nanstd(table, axis=0)
        )

    def offered(self, is_candidate: Bools, rows: int) -> list[Lead]:
        """For (leaders, lags): a level's change, and any series' value if it has a mean to return to."""
        leads = []
        for leader, lag in np.argwhere(is_candidate).tolist():
            leads += [Lead(leader, lag + 1, None)] * int(self.is_level[leader])
            if not self.is_level[leader] or rows * (1 - self.autocorrelations[leader]) > _REVERTS:
                leads.append(Lead(leader, lag + 1, float(self.means[leader])))
        return leads

    def with_gaps(self, table: Floats, may_join: Bools) -> "Ties":
        is_led = np.zeros((len(may_join), len(may_join)), bool)
        for follower in self.followers:
            is_led[follower.column, [lead.leader for lead in follower.leads]] = True
        gaps = find_gaps(table, may_join, self.is_level, self._is_return(table), is_led | is_led.T)
        return replace(self, gaps=gaps, shares=yielding(gaps, table, self.is_level))

    def with_market(self, table: Floats, may_join: Bools) -> "Ties":
        """The first principal component of the returns' ranks, which no crash decides."""
        columns, weights = np.flatnonzero(self._is_return(table) & may_join), np.zeros(table.shape[1])
        if len(columns) >= _FEWEST_IN_A_MARKET:
            ranks = (pd.DataFrame(table[:, columns]).rank(pct=True) - 0.5).fillna(0).to_numpy()
            variances, directions = np.linalg.eigh(np.corrcoef(ranks.T))
            correlations = directions[:, -1] * np.copysign(np.sqrt(variances[-1]), directions[:, -1].sum())
            correlations[np.abs(correlations) < _LEAST_LOADING] = 0
            is_clear = variances[-1] > _COMMON_FACTOR * (1 + np.sqrt(len(columns) / len(table))) ** 2
            if is_clear and np.count_nonzero(correlations) >= _FEWEST_IN_A_MARKET:
                weights[columns] = correlations / np.nanstd(table[:, columns], axis=0) / np.abs(correlations).sum()
        return replace(self, market=weights)

    @property
    def is_tied(self) -> Bools:
        """The columns whose forecast is no longer their own model's."""
        is_tied = (self.market != 0) | (self.shares > 0)
        is_tied[[follower.column for follower in self.followers]] = True
        return is_tied

    def filled(self, table: Floats) -> Floats:
        """A missing level is its last value, and anything else its mean."""
        held = np.where(self.is_level, pd.DataFrame(table).ffill(), table) if np.isnan(table).any() else table
        return np.where(np.isnan(held), self.means, held)

    def effects(self, table: Floats) -> Floats:
        """(rows, followers)."""
        filled = self.filled(table) if self.followers else table
        return np.reshape([follower.effects(filled) for follower in self.followers], (-1, len(table))).T

    def modelled(self, table: Floats) -> Floats:
        rests = table.copy()
        rests[:, [follower.column for follower in self.followers]] -= self.effects(table)
        columns = [rests, *(gap.levels(table) for gap in self.gaps)]
        if (members := self.market != 0).any():
            present = (~np.isnan(rests[:, members])).mean(axis=1)
            columns.append(np.nan_to_num(rests) @ self.market / np.where(present >= 0.5, present, np.nan))
        return np.column_stack(columns)

    def courses(self, table: Floats, stops: Sequence[int] | Ints) -> Iterator["Course"]:
        """From the end of each number of the table's first rows."""
        gaps = np.reshape([gap.running(table) for gap in self.gaps], (-1, len(table)))
        tables = self.filled(table), self.effects(table), gaps
        return (Course(self, np.isnan(table[stop - 1]), *tables, stop) for stop in stops)

    def names(self, columns: Sequence[Hashable]) -> tuple[Hashable, ...]:
        """Those of the modelled series."""
        gaps = (f"the gap between {' and '.join(str(columns[k]) for k in gap.columns)}" for gap in self.gaps)
        return *columns, *gaps, *["the market"] * int(self.market.any())

    def describe(self, columns: Sequence[Hashable]) -> list[str]:
        """Each tie in words."""
        words = [
            f"{columns[follower.column]} follows {'the change in ' * (lead.centre is None)}{columns[lead.leader]} by "
            f"{lead.lag} step{'s' * (lead.lag > 1)}, with a slope of {lead.slope:.3g}."
            for follower in self.followers
            for lead in follower.leads
        ]
        for gap in self.gaps:
            if len(gap.columns) > 2 or gap.weights[0] != 1:
                terms = (f"{weight:+.4g} × {columns[k]}" for k, weight in zip(gap.columns, gap.weights, strict=True))
                words.append(f"The sum {' '.join(terms)} hardly moves.")
                continue
            ratio = "" if gap.weights[1] == -1 else f"{-gap.weights[1]:.4g} × "
            pair = f"{columns[gap.columns[0]]} and {ratio}{columns[gap.columns[1]]}"
            subject = f"The gap between {'the running sums of ' * gap.is_summed}{pair}"
            words.append(f"{subject} {'tends to close' if gap.closes else 'is narrow, but is not shown to close'}.")
        if count := np.count_nonzero(self.market):
            words.append(f"The volatility of {count:,} series answers the moves of their market.")
        return words


class Course:
    """What the ties remember along some paths, from the end of a table's first rows."""

    def __init__(self, ties: Ties, is_stale: Bools, filled: Floats, effects: Floats, gaps: Floats, stop: int) -> None:
        self._ties, self._width = ties, filled.shape[1]
        self._recent = [filled[max(stop - lag, 0), :, None] for lag in range(1, MOST_LAGS + 2)]
        self._effects = [effects[stop - 1, :, None], effects[stop - 2, :, None]]
        self._gaps = gaps[:, stop - 1, None]
        self._loadings = loadings(ties.gaps, ties.shares * _STALE_YIELDING**is_stale)

    def step(self, drawn: Floats) -> Floats:
        """The columns' next values (columns, paths), from draws of the modelled series."""
        ties, values, added = self._ties, drawn[: self._width].copy(), drawn[self._width :]
        if ties.market.any():
            # The columns' own sum gives way to the market's model, each column by its beta.
            members, own = ties.market != 0, ties.market @ values
            if variance := own.var():
                betas = values @ (own - own.mean()) / (variance * len(own))
                values += np.outer(betas * members, added[-1] - own)
        if ties.followers:
            effects = np.array(
                [
                    each.carries[0] * last + each.carries[1] * before + each.terms(self._recent)
                    for each, last, before in zip(ties.followers, *self._effects, strict=True)
                ]
            )
            values[[each.column for each in ties.followers]] += effects
            self._effects = [effects, self._effects[0]]
        if ties.gaps:
            wanted = [
                now - last if gap.is_summed else now + gap.centre
                for gap, now, last in zip(ties.gaps, added, self._gaps, strict=False)
            ]
            values += self._loadings @ (np.array(wanted) - [gap.of(values) for gap in ties.gaps])
        self._recent, self._gaps = [values, *self._recent[:-1]], added
        return values
