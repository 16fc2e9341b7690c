"""The forecast of a series that has never moved."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.constant import Constant
from tsdensity.distributions.distribution import Distribution
from tsdensity.models.estimated import EstimatedFit


@dataclass(frozen=True, eq=False, repr=False)
class ConstantFit(EstimatedFit):
    """All mass on the one value. It has no parameters to keep, so `append` fits anew once the series moves."""

    forecasts_exog = True
    _forecast_paths = 1

    @property
    def _bounds(self) -> Bounds:
        return Bounds.parse(self.model.bounds)

    def append(self, new_values: Any, exog: Any = None, known_exog: Any = None) -> EstimatedFit:  # type: ignore[override]
        longer = super().append(new_values, exog, known_exog)
        return longer if longer.history.is_constant else self.model.fit(longer.history)

    def _one_step(self, origins: Ints) -> Distribution:
        return Constant(self.history.values[origins, None])

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        while True:
            yield np.full(paths, self.history.values[-1])

    def _from_draws(self, draws: Floats, terms: int) -> Distribution:
        return Constant(draws[:1, None])

    @property
    def weights(self) -> pd.Series:
        return pd.Series([1.0], pd.Index(["constant"], name="member"), name="weight")

    @property
    def seasons(self) -> tuple[float, ...]:
        return ()

    @property
    def has_atom(self) -> bool:
        return True

    def effects(self) -> pd.DataFrame:
        return pd.DataFrame(index=self.history.index)

    def effect_sizes(self) -> pd.DataFrame:
        return pd.DataFrame(columns=["lowest", "highest"], dtype=float)

    def events(self) -> pd.DataFrame:
        return pd.DataFrame(index=self.history.index[:0], columns=["event", "value"])

    def volatility(self) -> pd.Series:
        return pd.Series(0.0, self.history.index, name="volatility")

    def news_impact(self, surprises: ArrayLike | None = None) -> pd.Series:
        raise InputError("The series is constant, so it has had no news to react to.")

    def summary(self) -> Summary:
        """The sample and its one value."""
        facts = {} if self.history.name is None else {"Series": str(self.history.name)}
        note = f"Every value is {self.history.values[-1]:g}, and so is the forecast."
        return Summary(type(self.model).__name__, facts | {"Sample": self.history.describe()}, [], [note])
