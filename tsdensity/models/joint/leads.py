"""Series whose mean answers another's past."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.storable import storable
from tsdensity.kde.transitions import lagged

MOST_LAGS, _MOST_LEADERS = 3, 2

_LEAST_CHI_SQUARED, _COST_OF_A_LAG = 8, 2
"""A lead's squared t statistic must pass the first, plus twice the log of the number of leads that are looked at. So
about one table in two hundred gets a false one, however many series it has. Each further lag must do better."""

_VOLATILITY_HALF_LIFE = 20


@storable
class Lead(NamedTuple):
    """`slope` times the leader's value, less its `centre`, this many steps back. With no centre, times its change."""

    leader: int
    lag: int
    centre: float | None
    slope: float = 1.0

    def term(self, recent: Sequence[Floats]) -> Floats:
        """`recent` has the latest rows, newest first, each with a first axis for the series."""
        base = recent[self.lag][self.leader] if self.centre is None else self.centre
        return self.slope * (recent[self.lag - 1][self.leader] - base)


@storable
class Follower(NamedTuple):
    """A series that is sₜ = φ₁sₜ₋₁ + φ₂sₜ₋₂ + Σ leads, plus a rest that its own model forecasts.

    The φ are the series' own autoregression's, so a lead's effect lasts as a shock of its own would.
    """

    column: int
    carries: Floats
    leads: tuple[Lead, ...]

    def terms(self, recent: Sequence[Floats]) -> Floats:
        return sum((lead.term(recent) for lead in self.leads[1:]), self.leads[0].term(recent))

    def effects(self, filled: Floats) -> Floats:
        """s at each row of a table with no gaps."""
        return scipy.signal.lfilter([1], np.append(1, -self.carries), self.terms(rows_before(filled)))


def rows_before(filled: Floats) -> list[Floats]:
    """The rows before each of a table, as `Lead.term` takes them. The first stands in for earlier ones."""
    return [filled[np.maximum(np.arange(len(filled)) - lag, 0)].T for lag in range(1, MOST_LAGS + 2)]


def threshold(columns: int) -> float:
    return _LEAST_CHI_SQUARED + 2 * np.log(max(columns * (columns - 1), 1) * MOST_LAGS)


def candidates(innovations: Floats) -> Bools:
    """(followers, leaders, lags): where one series' innovations foretell another's, which its own model has missed."""
    scores, statistics = np.nan_to_num(innovations - np.ma.masked_invalid(innovations).mean(axis=0).filled(0)), []
    for lag in range(1, MOST_LAGS + 1):
        later, earlier = scores[lag:], scores[:-lag]
        statistics.append((later.T @ earlier) ** 2 / (later.T**2 @ earlier**2 + 1e-9) - _COST_OF_A_LAG * (lag - 1))
    width = scores.shape[1]
    return (np.dstack(statistics) > threshold(width)) & ~np.eye(width, dtype=bool)[..., None]


def follower_of(column: int, values: Floats, filled: Floats, offered: Sequence[Lead]) -> Follower | None:
    """By forward selection among the `offered` leads, in a regression on the series' two latest values too."""
    own, before = np.column_stack([values[:, column], lagged(values[:, column], (2, 3))]), rows_before(filled)
    rows = ~np.isnan(own).any(axis=1)
    if rows.sum() <= 3 + _MOST_LEADERS:
        return None
    table = np.column_stack([own[rows], *(lead.term(before)[rows] for lead in offered)])
    centres, scales = table.mean(axis=0), np.where(np.ptp(table, axis=0) > 0, table.std(axis=0), 1)
    table = np.column_stack([(table - centres) / scales, np.ones(len(table))])
    # The columns are the value, its two lags, the offered leads, and a constant.
    used = [-1, 1, 2]
    # Wild spells would otherwise decide the slopes.
    sizes = np.abs(table[:, 0] - table[:, used] @ np.linalg.lstsq(table[:, used], table[:, 0])[0])
    local = pd.Series(sizes).ewm(halflife=_VOLATILITY_HALF_LIFE).mean().shift().fillna(sizes.mean()).to_numpy()
    table /= (local + sizes.mean() / 4 + 1e-12)[:, None]
    for _ in range(_MOST_LEADERS):
        rests = table - table[:, used] @ np.linalg.lstsq(table[:, used], table)[0]
        products = rests[:, 3:-1] * rests[:, :1]
        statistics = products.sum(axis=0) ** 2 / (np.vecdot(products.T, products.T) + 1e-9)
        if statistics.max() < threshold(values.shape[1]):
            break
        used.append(3 + int(statistics.argmax()))
    slopes = (np.linalg.lstsq(table[:, used], table[:, 0])[0][1:] * scales[0] / scales[used[1:]]).tolist()
    leads = tuple(offered[place - 3]._replace(slope=slope) for place, slope in zip(used[3:], slopes[2:], strict=True))
    # An effect may last for ever, but it must not grow.
    shrinkage = 1 / max(np.abs(np.roots([1, -slopes[0], -slopes[1]])).max(), 1)
    return Follower(column, np.array(slopes[:2]) * shrinkage ** np.arange(1, 3), leads) if leads else None
