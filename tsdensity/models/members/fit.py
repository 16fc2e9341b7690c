"""One member fitted to a series."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import check_numbers
from tsdensity._util.summary import Summary
from tsdensity._util.threads import one_blas_thread
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.estimated import EstimatedFit
from tsdensity.models.mean import DRAWS
from tsdensity.models.members import diagnostics, report
from tsdensity.models.members.filtering import FilterOutput, run
from tsdensity.models.members.forecaster import Estimates, Forecaster
from tsdensity.models.members.paths import Paths, stratified_scores
from tsdensity.models.members.preparation import epochs
from tsdensity.models.members.support import Support
from tsdensity.models.members.supported import SupportedFit


@dataclass(frozen=True, eq=False, repr=False)
class MemberFit(SupportedFit, EstimatedFit):
    """A fit of `FilteredDensity` or one of its kin."""

    estimates: Estimates

    @property
    def is_replayable(self) -> bool:
        return True

    @property
    def weights(self) -> pd.Series:
        return pd.Series([1.0], pd.Index([self.model.name], name="member"), name="weight")

    @property
    def seasons(self) -> tuple[float, ...]:
        return self.estimates.filters.preparation.seasons

    @property
    def support(self) -> Support:
        return self.estimates.filters.preparation.support

    @cached_property
    def _output(self) -> FilterOutput:
        return run(self.history, self.estimates.filters, len(self.history))

    @cached_property
    def _latest(self) -> Forecaster:
        return Forecaster(self.estimates, self.history, np.array([len(self.history) - 1]))

    def _forecasters(self, origins: Ints) -> Iterator[tuple[Ints, Forecaster]]:
        if origins.tolist() == [len(self.history) - 1]:
            yield np.zeros(1, int), self._latest
            return
        for rows in epochs(self.history, self.estimates.filters.preparation, origins):
            yield rows, Forecaster(self.estimates, self.history, origins[rows])

    def first_steps(self, origins: Ints) -> QuantileTable:
        with one_blas_thread():
            rows, tables = zip(*((rows, each.first_step()) for rows, each in self._forecasters(origins)), strict=True)
        order = np.argsort(np.concatenate(rows))
        return QuantileTable(*(np.concatenate(parts)[order] for parts in zip(*tables, strict=True)))

    def paths_from(self, origins: Ints, horizon: int, count: int, rng: np.random.Generator) -> Floats:
        """(steps, origins, `count`) values, each from nothing later than its origin. All origins share their scores."""
        values = np.empty((horizon, len(origins), count))
        scores = np.array(list(islice(stratified_scores(count, rng), horizon)))
        exog = self.history.future_exog(horizon)
        for rows, each in self._forecasters(origins):
            steps = Paths(each, count, horizon, rng).run(iter(np.tile(scores, len(rows))), exog)
            for step, drawn in zip(values, steps, strict=True):
                step[rows] = drawn.reshape(len(rows), count)
        return values

    def driven(self, scores: Iterator[Floats], paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        count = -(-paths // DRAWS) * DRAWS
        bundle = Paths(self._latest, count, len(exog) + 1, rng)
        if count == paths:
            return bundle.run(scores, exog)
        # Few paths must be as likely to have any draw of the parameters.
        kept = np.roll(np.arange(count), rng.integers(count))[:paths]

        def padded(score: Floats) -> Floats:
            whole = np.zeros(count)
            whole[kept] = score
            return whole

        return (values[kept] for values in bundle.run(map(padded, scores), exog))

    def _warn_of_extrapolation(self, horizon: int, exog: Floats) -> None:
        report.warn_of_extrapolation(self.history, self.estimates.filters, horizon, exog)

    def effects(self) -> pd.DataFrame:
        return diagnostics.effects(self.history, self.estimates.filters.preparation)

    def effect_sizes(self) -> pd.DataFrame:
        return report.effect_sizes(self.history, self.estimates.filters.preparation)

    def events(self) -> pd.DataFrame:
        return diagnostics.events(self.history, self.estimates.filters.preparation, self._output.series)

    def volatility(self) -> pd.Series:
        return pd.Series(diagnostics.volatility(self.estimates, self._output), self.history.index, name="volatility")

    def news_impact(self, surprises: ArrayLike | None = None) -> pd.Series:
        given = None if surprises is None else check_numbers("surprises", surprises)
        sizes, after = diagnostics.news_impact(self.estimates, self._output, given)
        return pd.Series(after, pd.Index(sizes, name="surprise"), name="volatility")

    def describe(self) -> str:
        """The mean, the scale and the kernel weights, in words."""
        return report.describe(self.history, self.estimates)

    def overview(self, title: str, tables: list[pd.DataFrame], notes: list[str]) -> Summary:
        """A summary that begins with what this member has found of the series."""
        return report.overview(title, self.history, self.estimates.filters.preparation, self.events(), tables, notes)

    def summary(self) -> Summary:
        """What was found and chosen, in words."""
        return self.overview(type(self.model).__name__, [], [self.describe()])
