"""Two ways to combine forecasters: a mixture, and a calibrated average of quantiles."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import tee
from typing import Self

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints, in_blocks
from tsdensity._util.storable import storable
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.partitioned import assemble_rows
from tsdensity.distributions.pooled import linear_pool
from tsdensity.distributions.quantile_table import MEDIAN, QuantileTable
from tsdensity.models.mean import DRAWS
from tsdensity.models.pool.weights import WeightSchedule
from tsdensity.models.protocol.estimated import Tabulated
from tsdensity.models.protocol.forecaster import PATHS, Forecaster, Scores
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import Atom, Support

_FEWEST_PATHS = 4096
"""The members' quantiles are read from at least this many paths, however few are asked for."""


@dataclass(frozen=True, eq=False)
class Combination(Tabulated):
    """Members of any kind, each of which is None if it has no weight, and their weights by step."""

    names: tuple[str, ...]
    members: tuple[Forecaster | None, ...]
    schedule: WeightSchedule

    @property
    def _used(self) -> dict[int, Forecaster]:
        return {k: member for k, member in enumerate(self.members) if member is not None}

    @property
    def can_go_back(self) -> bool:
        return all(member.can_go_back for member in self._used.values())

    @property
    def drives_own_paths(self) -> bool:
        return all(member.drives_own_paths for member in self._used.values())

    def moved(self, series: Prepared) -> Self:
        return replace(self, members=tuple(member and member.moved(series) for member in self.members))

    def leaves(self) -> Iterator[tuple[Floats, Forecaster]]:
        shares = np.array([self.schedule.weights[0], self.schedule.weights.mean(axis=0)])
        for k, member in self._used.items():
            yield from ((shares[:, k] * weights, leaf) for weights, leaf in member.leaves())

    def _path_counts(self, paths: int) -> Ints:
        """At least `paths` in all, in whole sets of parameter draws, and some for every member that has a weight."""
        weights = self.schedule.weights.mean(axis=0)
        ends = np.rint(np.cumsum(weights) / weights.sum() * -(-paths // DRAWS)).astype(int)
        return DRAWS * np.maximum(np.diff(ends, prepend=0), weights > 0)

    def _member_tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int) -> dict[int, QuantileTable]:
        counts, weights = self._path_counts(paths), self.schedule.at(steps)[0]
        members = ((k, member) for k, member in self._used.items() if weights[:, k].any())
        return {k: member.tables(series, origins, steps, int(counts[k])) for k, member in members}

    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        """Each path keeps one member."""
        counts, used = self._path_counts(max(count, _FEWEST_PATHS)), self._used
        ends, streams = counts.cumsum(), rng.spawn(len(counts) + 1)
        places = rng.permutation(ends[-1])[:count]

        def spread_out(score: Floats) -> Floats:
            whole = streams[-1].standard_normal(ends[-1]) if count < ends[-1] else np.empty(count)
            whole[places] = score
            return whole

        def part(copy: Scores, k: int) -> Iterator[Floats]:
            own = None if scores is None else (score[ends[k] - counts[k] : ends[k]] for score in copy)
            return in_blocks(used[k].paths(series, horizon, int(counts[k]), streams[k], own))

        copies = tee(map(spread_out, scores or ()), len(used))
        blocks = (dict(zip(used, parts, strict=True)) for parts in zip(*map(part, copies, used), strict=False))
        return self._joined(series, blocks, places, streams[-1])

    @abstractmethod
    def _joined(
        self, series: Prepared, blocks: Iterator[dict[int, Floats]], places: Ints, rng: np.random.Generator
    ) -> Iterator[Floats]:
        """The values at each step of the paths in `places`, from each member's tables of (some steps, its paths)."""

    def weights(self, series: Prepared) -> pd.DataFrame:
        steps = pd.Index(self.schedule.steps, name="steps ahead")
        return pd.DataFrame(self.schedule.weights.T, pd.Index(self.names, name="member"), steps, copy=True)

    def report(self, series: Prepared) -> tuple[list[pd.DataFrame], list[str]]:
        table = self.weights(series)
        table = table[table.any(axis=1)].rename(columns="step {:g}".format).rename_axis(columns=None)
        if (self.schedule.spreads != 1).any():
            table.loc["factor on the spread"] = self.schedule.spreads
        leaves = (
            leaf for _, leaf in sorted(self.leaves(), key=lambda pair: -pair[0][1]) if isinstance(leaf, Tabulated)
        )
        return [table.round(3)], [f"{leaf.model.name.capitalize()}. {leaf.describe(series)}" for leaf in leaves]


@storable
class LinearPool(Combination):
    """F = Σ wₖ Fₖ at every step, with given weights (Stone, 1961)."""

    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        if len(self._used) == 1:
            return next(iter(self._member_tables(series, origins, steps, paths).values()))
        return series.tables(self._mixtures(series, origins, steps, paths), origins)

    def _mixtures(self, series: Prepared, origins: Ints, steps: Ints, paths: int) -> Distribution:
        tables, last = self._member_tables(series, origins, steps, paths), series.history.values[origins, None]
        weights = self.schedule.weights[0, list(tables)]
        return assemble_rows(
            [
                (rows, support.mixture([table.take(rows) for table in tables.values()], weights, last[rows]))
                for rows, support in series.supports(origins)
            ]
        )

    def _distributions(self, series: Prepared, origins: Ints, steps: Ints) -> Distribution:
        support, used = series.sample_support, self._used
        if (steps == 1).all() and not (support.atom or support.is_count) and support.bounds == Bounds():
            parts = [member.forecasts(series, origins, steps) for member in used.values()]
            if (exact := linear_pool(parts, self.schedule.weights[0, list(used)])) is not None:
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
        return (super().paths if others else only.paths)(series, horizon, count, rng, scores)

    def _joined(
        self, series: Prepared, blocks: Iterator[dict[int, Floats]], places: Ints, rng: np.random.Generator
    ) -> Iterator[Floats]:
        for block in blocks:
            yield from np.hstack(list(block.values()))[:, places]


@storable
class QuantileAverage(Combination):
    """Q = Σ wₖ Qₖ (Vincent, 1912), stretched about its median, with learnt weights. Point masses are averaged."""

    def _average(self, tables: dict[int, QuantileTable], steps: Ints, support: Support) -> QuantileTable:
        weights, spreads = self.schedule.at(steps)
        weights = weights.T[list(tables), :, None]
        quantiles, masses = (np.array(parts) for parts in zip(*tables.values(), strict=True))
        # A member whose paths all lie in a point mass says nothing of the other values.
        shares = weights * (masses.sum(axis=2, keepdims=True) < 1) + 1e-12 * (weights > 0)
        average = (shares * quantiles).sum(axis=0) / shares.sum(axis=0)
        return QuantileTable(_stretched(average, spreads[:, None], support), (weights * masses).sum(axis=0))

    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        tables = self._member_tables(series, origins, steps, paths)
        return QuantileTable.assembled(
            [
                (rows, self._average({k: table.take(rows) for k, table in tables.items()}, steps[rows], support))
                for rows, support in series.supports(origins)
            ]
        )

    def _joined(
        self, series: Prepared, blocks: Iterator[dict[int, Floats]], places: Ints, rng: np.random.Generator
    ) -> Iterator[Floats]:
        """Each path's value moves from its rank among its member's paths to the pool's quantile at that level.

        So the paths have the pool's distribution at each step, and each its member's dependence over time: ensemble
        copula coupling (Schefzik, Thorarinsdottir and Gneiting, 2013).
        """
        support, last, done = series.support, series.history.values[-1:, None], 0
        before = drawn_before = last[0]
        streams = rng.spawn(len(self._used))
        for block in blocks:
            drawn = np.hstack(list(block.values()))[:, places]
            steps = done + 1 + np.arange(len(drawn))
            table = self._average({k: support.tabulate(draws, last) for k, draws in block.items()}, steps, support)
            levels = np.hstack([_levels(draws, rng) for draws, rng in zip(block.values(), streams, strict=True)])
            for draws, values in zip(drawn, support.quantiles(table, last, levels[:, places]), strict=True):
                if support.atom == Atom.UNCHANGED:
                    values = np.where((draws == drawn_before) & (draws != last[0]), before, values)
                before, drawn_before = values, draws
                yield values
            done += len(steps)


def _levels(draws: Floats, rng: np.random.Generator) -> Floats:
    """Uniform levels in the order of each row's draws. Ties are broken anew in each, or they would last along paths."""
    jitter, levels, offsets = rng.random(draws.shape), np.empty(draws.shape), draws - draws[:, :1]
    order = np.argsort(offsets + (1e-9 * np.abs(offsets).mean(axis=1, keepdims=True) + 1e-300) * jitter)
    np.put_along_axis(levels, order, (np.arange(draws.shape[1]) + jitter) / draws.shape[1], 1)
    return levels


def _stretched(quantiles: Floats, factor: Floats, support: Support) -> Floats:
    """About the median. No quantile goes over halfway to a limit, or to a zero that the median has not passed."""
    median, (lower, upper) = quantiles[..., [MEDIAN]], support.limits
    floor = np.where(support.never_negative & (median > 0) & (lower < -1), 0, lower)
    least = np.minimum(quantiles, (quantiles + floor) / 2)
    most = np.maximum(quantiles, (quantiles + upper) / 2)
    return np.clip(median + factor * (quantiles - median), least, most)
