"""Fits that work in tables of quantiles and in paths, and leave it to a `Support` to make distributions of them."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.threads import one_blas_thread
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.partitioned import Stacked
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.base import Fit
from tsdensity.models.members.paths import stratified_scores
from tsdensity.models.members.support import Support

_FEWEST_STRATIFIED = 100
"""Fewer paths are drawn independently: users may pool those of many calls."""


@dataclass(frozen=True, eq=False, repr=False)
class SupportedFit(Fit):
    """A subclass gives `first_steps`, `driven` and the `support` that its sample showed."""

    forecasts_exog: ClassVar[bool] = True
    _forecast_paths: ClassVar[int] = 10_240

    @property
    @abstractmethod
    def support(self) -> Support: ...

    @abstractmethod
    def first_steps(self, origins: Ints) -> QuantileTable:
        """For each position in the history, the next value's quantiles given nothing later, before any rounding."""

    @abstractmethod
    def driven(self, scores: Iterator[Floats], paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        """The paths' values at each step, which rise with that step's standard normal `scores`."""

    @property
    def _bounds(self) -> Bounds:
        return self.support.bounds

    @property
    def has_atom(self) -> bool:
        return bool(self.support.atom)

    @cached_property
    def latest_support(self) -> Support:
        return self.support.after(self.history.values[self.support.seen :])

    def _by_support(self, origins: Ints) -> Iterator[tuple[Ints, Support]]:
        order = np.argsort(origins, kind="stable")
        values = self.history.values
        seen = self.support.seen
        for rows in np.split(order, sorted(self.support.revisions(values[seen:], origins[order] - seen))):
            if len(rows):
                yield rows, self.support.after(values[seen : origins[rows[0]] + 1])

    def _mixture(self, tables: Sequence[QuantileTable], weights: Floats, origins: Ints) -> Distribution:
        """The tables mixed, within the support as it stands at each origin."""
        last = self.history.values[origins]
        return Stacked(
            tuple(
                (rows, support.from_tables([each.take(rows) for each in tables], weights, last[rows]))
                for rows, support in self._by_support(origins)
            )
        )

    def _one_step(self, origins: Ints) -> Distribution:
        return self._mixture([self.first_steps(origins)], np.ones(1), origins)

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        if paths >= _FEWEST_STRATIFIED:
            return self.driven(stratified_scores(paths, rng), paths, exog, rng)
        return self.driven((rng.standard_normal(paths) for _ in range(len(exog) + 1)), paths, exog, rng)

    def _later_steps(self, steps: range, cumulative: bool, exog: Floats) -> list[Distribution]:
        with one_blas_thread():
            return super()._later_steps(steps, cumulative, exog)

    def _from_draws(self, draws: Floats, terms: int) -> Distribution:
        return self.latest_support.from_draws(draws, self.history.values[-1], terms)
