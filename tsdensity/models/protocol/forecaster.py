"""The protocol of every forecaster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import Any, Self, TypeAlias

import numpy as np
from scipy.special import ndtri

from tsdensity._util.arrays import Floats, Ints, in_blocks
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.protocol.prepared import Prepared

PATHS = 10_240
"""The number of paths behind a forecast. It gives a 1% quantile a standard error of 0.04 standard deviations."""

_FEWEST_STRATIFIED = 100
"""Fewer paths are drawn independently: users may pool those of many calls."""

_PATHS_A_ROTATION, _FEWEST_ROTATIONS = 64, 4
"""One order serves a step for every this many paths."""

Scores: TypeAlias = Iterator[Floats]
"""Rows with a standard normal score for each path. Of those that `Forecaster.paths` is given, the first is for the
parameters, and each later one for a step."""


class Forecaster(ABC):
    """Estimated parameters, and a state that sums up a series so far. The series itself is passed to each call.

    A request is for pairs: row i is the forecast from the row `origins[i]` of the series, `steps[i]` steps ahead, and
    uses no value after that origin.
    """

    @property
    def can_go_back(self) -> bool:
        """Whether it can forecast from origins before the last row that it has been moved to."""
        return True

    @property
    def drives_own_paths(self) -> bool:
        """Whether paths that are driven by given scores have the model's own dependence over time."""
        return True

    @property
    def has_paths(self) -> bool:
        """Whether it knows how its steps depend on one another. One that does not borrows a pool's paths."""
        return True

    @abstractmethod
    def moved(self, series: Prepared) -> Self:
        """The same parameters, with the state at the end of the series."""

    @abstractmethod
    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        """The quantiles and point masses for each pair, from about `paths` paths an origin if it simulates."""

    @abstractmethod
    def forecasts(self, series: Prepared, origins: Ints, steps: Ints, cumulative: bool = False) -> Distribution:
        """The full distribution for each pair, or that of the sum up to its step."""

    @abstractmethod
    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        """The `count` paths' values at each step after the series' end. They rise with the `scores`, if given.

        The first score picks a path's draw of the parameters, so that related series can share their errors in those.
        """

    @abstractmethod
    def as_fit(self, series: Prepared) -> Any:
        """The fit that a user would hold, given a series that it has been moved to."""

    def leaves(self, series: Prepared) -> Iterator[tuple[float, "Forecaster"]]:
        """The forecasters that are no pools, each with its weight one step ahead."""
        yield 1.0, self


@cache
def strata(count: int) -> Floats:
    """Ascending normal scores at evenly spaced levels. The array is shared, so copy it before a change."""
    return ndtri((np.arange(count) + 0.5) / count)


def stratified_scores(count: int, rng: np.random.Generator) -> Scores:
    """For each step, normal scores at evenly spaced levels in a new order: a Latin hypercube (McKay et al., 1979)."""
    while True:
        # Shuffling costs a tenth of a step. Distinct rotations of one order give each path unrelated scores too.
        order = rng.permutation(count)
        lowest, highest, shuffled = order.argmin(), order.argmax(), strata(count)[order]
        shifts = rng.choice(count, min(max(count // _PATHS_A_ROTATION, _FEWEST_ROTATIONS), count), replace=False)
        # The outermost strata are drawn, or no path could pass the level 1/(2 count).
        ends = ndtri(rng.uniform(1e-12, 1, (len(shifts), 2)) / count).tolist()
        for shift, (low, high) in zip(shifts.tolist(), ends, strict=True):
            shuffled[lowest], shuffled[highest] = low, -high
            yield np.concatenate([shuffled[shift:], shuffled[:shift]])


def random_scores(count: int, rng: np.random.Generator) -> Scores:
    """Stratified scores, unless the paths are few."""
    while count < _FEWEST_STRATIFIED:
        yield rng.standard_normal(count)
    yield from stratified_scores(count, rng)


def step_scores(scores: Scores | None, count: int, rng: np.random.Generator) -> Scores:
    """For a forecaster that draws no parameters: the given scores of the steps, or else random ones."""
    return random_scores(count, rng) if scores is None else islice(scores, 1, None)


def tabulate_paths(
    paths: Iterator[Floats], steps: Ints, tabulate: Callable[[Floats, Ints], QuantileTable]
) -> QuantileTable:
    """A row for each of `steps`, by tabulate(all paths' values at some of them, their row numbers)."""
    parts, done = [], 0
    for block in in_blocks(paths):
        if len(rows := np.flatnonzero((steps > done) & (steps <= done + len(block)))):
            parts.append((rows, tabulate(block[steps[rows] - 1 - done], rows)))
        done += len(block)
    return QuantileTable.assembled(parts)
