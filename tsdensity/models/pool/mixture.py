"""What all pools share, and the pool with given weights."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import tee
from typing import Self

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints, in_blocks
from tsdensity._util.storable import storable
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.pooled import linear_pool
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.mean import DRAWS
from tsdensity.models.protocol.estimated import Tabulated
from tsdensity.models.protocol.forecaster import PATHS, Forecaster, Scores
from tsdensity.models.protocol.prepared import Prepared

FEWEST_PATHS = 4096
"""A pool runs at least this many paths, however few are asked for, so that each member has its share of them."""


def path_counts(weights: Floats, paths: int) -> Ints:
    """At least `paths` in all, in whole sets of parameter draws, and some for every member that has a weight."""
    ends = np.rint(np.cumsum(weights) / weights.sum() * np.ceil(paths / DRAWS)).astype(int)
    return DRAWS * np.maximum(np.diff(ends, prepend=0), weights > 0)


@dataclass(frozen=True, eq=False)
class Combination(Tabulated):
    """Members of any kind. One that can have no weight is None."""

    names: tuple[str, ...]
    members: tuple[Forecaster | None, ...]

    @property
    def _used(self) -> dict[int, Forecaster]:
        return {k: member for k, member in enumerate(self.members) if member is not None}

    @property
    def can_go_back(self) -> bool:
        return all(member.can_go_back for member in self._used.values())

    @property
    def drives_own_paths(self) -> bool:
        return all(member.drives_own_paths for member in self._used.values())

    @property
    def has_paths(self) -> bool:
        return any(member.has_paths for member in self._used.values())

    def moved(self, series: Prepared) -> Self:
        return replace(self, members=tuple(member and member.moved(series) for member in self.members))

    def leaves(self, series: Prepared) -> Iterator[tuple[float, Forecaster]]:
        shares = self.weights(series, 1).to_numpy()[:, 0]
        for k, member in self._used.items():
            yield from ((shares[k] * weight, leaf) for weight, leaf in member.leaves(series))

    def _members_paths(
        self,
        series: Prepared,
        horizon: int,
        counts: Mapping[int, int],
        kept: Ints,
        rng: np.random.Generator,
        scores: Scores | None,
    ) -> Iterator[tuple[Floats, ...]]:
        """For each block of steps, each member's paths. Those `kept` among them all are driven by the scores."""
        ends, streams = np.cumsum(list(counts.values())), rng.spawn(len(counts) + 1)

        def spread_out(score: Floats) -> Floats:
            whole = streams[-1].standard_normal(ends[-1]) if len(kept) < ends[-1] else np.empty(len(kept))
            whole[kept] = score
            return whole

        def part(copy: Scores, k: int, end: int, stream: np.random.Generator) -> Iterator[Floats]:
            own = None if scores is None else (score[end - counts[k] : end] for score in copy)
            return in_blocks(self._used[k].paths(series, horizon, counts[k], stream, own))

        return zip(*map(part, tee(map(spread_out, scores or ()), len(counts)), counts, ends, streams), strict=False)

    def _table(self, series: Prepared) -> pd.DataFrame:
        table = self.weights(series)
        return table[table.any(axis=1)].rename(columns="step {:g}".format).rename_axis(index="weight of", columns=None)

    def report(self, series: Prepared) -> tuple[list[pd.DataFrame], list[str]]:
        leaves = [
            leaf for _, leaf in sorted(self.leaves(series), key=lambda pair: -pair[0]) if isinstance(leaf, Tabulated)
        ]
        notes = [(leaf.model.name, leaf.describe(series)) for leaf in leaves]
        return [self._table(series).round(3)], [f"{name.capitalize()}. {words}" for name, words in notes if words]


@storable
@dataclass(frozen=True, eq=False)
class LinearPool(Combination):
    """F = Σ wₖ Fₖ at every step, with the given `shares` (Stone, 1961). Each path keeps one member."""

    shares: Floats

    def weights(self, series: Prepared, horizon: int | None = None) -> pd.DataFrame:
        return pd.DataFrame(
            self.shares, pd.Index(self.names, name="member"), pd.Index([1.0], name="steps ahead"), copy=True
        )

    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        only, *others = self._used.values()
        if not others:
            return only.tables(series, origins, steps, paths)
        return series.tables(self._mixtures(series, origins, steps, paths), origins)

    def _mixtures(self, series: Prepared, origins: Ints, steps: Ints, paths: int) -> Distribution:
        counts = path_counts(self.shares, paths)
        tables = [member.tables(series, origins, steps, int(counts[k])) for k, member in self._used.items()]
        return series.mixtures(tables, self.shares[list(self._used)], origins)

    def _distributions(self, series: Prepared, origins: Ints, steps: Ints) -> Distribution:
        support, used = series.sample_support, self._used
        if (steps == 1).all() and not (support.atom_count or support.direction) and np.isinf(support.range).all():
            parts = [member.forecasts(series, origins, steps) for member in used.values()]
            if (exact := linear_pool(parts, self.shares[list(used)])) is not None:
                return exact
        return (
            super()._distributions(series, origins, steps)
            if len(used) == 1
            else self._mixtures(series, origins, steps, PATHS)
        )

    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        only, *others = self._used.values()
        if not others:
            return only.paths(series, horizon, count, rng, scores)
        counts = path_counts(self.shares, max(count, FEWEST_PATHS))
        kept = rng.permutation(counts.sum())[:count]
        blocks = self._members_paths(series, horizon, {k: int(counts[k]) for k in self._used}, kept, rng, scores)
        return (values for block in blocks for values in np.hstack(block)[:, kept])
