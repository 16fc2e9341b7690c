"""The forecast of a series that has never moved."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.storable import storable
from tsdensity.distributions.constant import constant
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.protocol.estimated import EstimatedFit, Tabulated
from tsdensity.models.protocol.forecaster import PATHS, Scores
from tsdensity.models.protocol.prepared import Prepared


@storable
class Unmoving(Tabulated):
    """All mass on the last value."""

    @property
    def can_go_back(self) -> bool:
        return False

    def moved(self, series: Prepared) -> Self:
        return self

    def forecasts(self, series: Prepared, origins: Ints, steps: Ints, cumulative: bool = False) -> Distribution:
        return constant((series.history.values[origins] * (steps if cumulative else 1))[:, None])

    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        return series.tables(self.forecasts(series, origins, steps), origins)

    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        return repeat(np.full(count, series.history.values[-1]), horizon)

    def weights(self, series: Prepared, horizon: int | None = None) -> pd.DataFrame:
        return pd.DataFrame(1.0, pd.Index(["constant"], name="member"), pd.Index([1.0], name="steps ahead"))

    def describe(self, series: Prepared) -> str:
        return f"Every value is {series.history.values[-1]:g}, and so is the forecast."


@storable
@dataclass(frozen=True, eq=False, repr=False)
class ConstantFit(EstimatedFit):
    """It has no parameters to keep, so `append` fits anew once the series moves."""

    def append(  # type: ignore[override]
        self, new_values: Any, exog: Any = None, known_exog: Any = None, *, revise: bool = False
    ) -> EstimatedFit:
        longer = super().append(new_values, exog, known_exog, revise=revise)
        return longer if longer.history.is_constant else self.model.fit(longer.history)

    @property
    def has_atom(self) -> bool:
        return True

    def volatility(self) -> pd.Series:
        return pd.Series(0.0, self.history.index, name="volatility")

    def news_impact(self, surprises: ArrayLike | None = None) -> pd.Series:
        raise InputError("The series is constant, so it has had no news to react to.")
