"""The default pool with a pretrained model beside it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.storable import storable
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.pool.average import shares_of_rest, winsorised
from tsdensity.models.pool.mixture import FEWEST_PATHS
from tsdensity.models.protocol.coupling import with_margins
from tsdensity.models.protocol.estimated import Tabulated
from tsdensity.models.protocol.forecaster import PATHS, Forecaster, Scores
from tsdensity.models.protocol.prepared import Prepared

_SLACK = 4
"""The pretrained model may stray this many times as far from the pool as a member may from the consensus."""


@storable
@dataclass(frozen=True, eq=False)
class Blend(Tabulated):
    """Q = (1 − `share`) Q of the pool + `share` Q of the pretrained model, which is first cut off near the pool's.

    The share is fixed: a holdout would cost dozens of calls, and the model may have been trained on those very values.
    Where the future of `exog` is given, which only the pool can follow, it is the pool alone.
    """

    pool: Tabulated
    pretrained: Tabulated
    share: float

    def moved(self, series: Prepared) -> Self:
        return replace(self, pool=self.pool.moved(series))

    def leaves(self, series: Prepared) -> Iterator[tuple[float, Forecaster]]:
        yield from (((1 - self.share) * weight, leaf) for weight, leaf in self.pool.leaves(series))
        yield self.share, self.pretrained

    def expect(self, series: Prepared, origins: Ints, steps: Ints) -> None:
        self.pretrained.expect(series, origins, steps)

    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        if series.exog_ahead is not None and (steps > 1).any():
            return self.pool.tables(series, origins, steps, paths)
        ours, theirs = (each.tables(series, origins, steps, paths) for each in (self.pool, self.pretrained))
        shares, masses = np.array([1 - self.share, self.share])[:, None, None], np.array([ours.masses, theirs.masses])
        # A pool that expects a point mass says little of where the other values lie.
        slack = _SLACK / (1 + 1e-3 - ours.masses.sum(axis=1, keepdims=True)) ** 2
        quantiles = np.array([ours.quantiles, winsorised(theirs.quantiles, ours.quantiles, slack)])
        return QuantileTable(np.sort((shares_of_rest(shares, masses) * quantiles).sum(0)), (shares * masses).sum(0))

    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        drawn = count if scores else max(count, FEWEST_PATHS)
        paths = with_margins(self, series, self.pool.paths(series, horizon, drawn, rng, scores), horizon, drawn, rng)
        return (values[:count] for values in paths)

    def weights(self, series: Prepared, horizon: int | None = None) -> pd.DataFrame:
        table = (1 - self.share) * self.pool.weights(series, horizon)
        table.loc[self.pretrained.model.name] = self.share
        return table

    def report(self, series: Prepared) -> tuple[list[pd.DataFrame], list[str]]:
        tables, notes = self.pool.report(series)
        name = self.pretrained.model.pretrained
        return tables, [
            f"The pretrained {name} has a weight of {self.share:g}, and the members share the rest.",
            *notes,
        ]
