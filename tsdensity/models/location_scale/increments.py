"""A member for running totals, which models their increments."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import Self

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.storable import storable
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.location_scale.forecaster import MemberForecaster
from tsdensity.models.location_scale.members import Member
from tsdensity.models.protocol.estimated import Specification, Tabulated
from tsdensity.models.protocol.forecaster import PATHS, Scores
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import Support
from tsdensity.series.history import History

_DIGITS = 12
"""Equal increments of a large total differ in their last digits, which would hide a point mass."""


def increments_of(history: History, direction: int) -> History:
    """Each value less the one before, shared out evenly over a gap. One against the `direction` counts as none."""
    rows = np.flatnonzero(~np.isnan(history.values))
    ends, unit = (
        history.values[rows],
        10.0 ** (np.ceil(np.log10(np.abs(history.values[rows[:3]]).max() or 1)) - _DIGITS),
    )
    changes = (np.rint(np.diff(ends) / np.diff(rows) / unit) * unit).repeat(np.diff(rows))
    changes = np.where(np.abs(changes - np.rint(changes)) <= unit, np.rint(changes), changes)
    return replace(history, values=np.where(direction * changes < 0, 0, changes)[np.append(0, np.arange(len(changes)))])


@storable
@dataclass(frozen=True, kw_only=True)
class Increments(Specification):
    """xₜ₊ₕ = xₜ + the sum of h increments, as the `member` forecasts them. They all have the sign `direction`."""

    member: Member
    direction: int

    @property
    def name(self) -> str:
        return f"{self.member.name} of increments"

    def estimate(self, series: Prepared) -> "IncrementsForecaster":
        inner = series.carried(
            "increments", lambda _: Prepared.of(increments_of(series.history, self.direction), Bounds())
        )
        member = replace(self.member, seasons=self.seasons, holidays=self.holidays)
        return IncrementsForecaster(self, inner.sample_support, member.estimate(inner))


@storable
@dataclass(frozen=True, eq=False)
class IncrementsForecaster(Tabulated):
    support: Support
    inner: MemberForecaster

    def _increments(self, series: Prepared) -> Prepared:
        def update(earlier: Prepared | None) -> Prepared:
            history = increments_of(series.history, self.model.direction)
            return earlier.along(history) if earlier else Prepared(history, self.support)

        return replace(series.carried("increments", update), exog_ahead=series.exog_ahead)

    def moved(self, series: Prepared) -> Self:
        return replace(self, inner=self.inner.moved(self._increments(series)))

    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        return self.inner.totals(self._increments(series), origins, steps, paths, series)

    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        steps = self.inner.paths(self._increments(series), horizon, count, rng, scores)
        return islice(accumulate(steps, initial=series.history.values[-1]), 1, None)

    def describe(self, series: Prepared) -> str:
        return self.inner.describe(self._increments(series))
