"""What the baselines share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.mixture import normal
from tsdensity.models.base import Fit, Model
from tsdensity.series.history import History

SCALE_FLOOR = 1e-8
"""As a share of the series' standard deviation: an exact recursion must still leave a density."""


def check_length(count: int, least: int) -> None:
    if count < least:
        raise InputError(
            f"The series is too short: it has {count:,} values and this model needs {least:,}. Give a longer series."
        )


def interpolated(values: Floats) -> Floats:
    """With straight lines across the gaps. An origin is observed, so both ends of any earlier gap were known at it."""
    rows = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), rows, values[rows])


def observed_values(model: Model, history: History) -> Floats:
    """The values without their gaps, for a model that takes no explanatory variables."""
    if history.exog_names:
        raise InputError(f"{type(model).__name__} uses the series alone. Leave out exog.")
    return history.values[~np.isnan(history.values)]


@dataclass(frozen=True, eq=False, repr=False)
class BaselineFit(Fit):
    """A fit that counts observations and passes over gaps."""

    @property
    def is_replayable(self) -> bool:
        return True

    @cached_property
    def _observed(self) -> Floats:
        return self.history.values[~np.isnan(self.history.values)]

    def _seen(self, origins: Ints) -> Ints:
        """How many values were observed up to each origin."""
        return np.cumsum(~np.isnan(self.history.values))[origins]

    @property
    def _last(self) -> Ints:
        return np.array([len(self.history) - 1])

    def _summary(self, title: str, facts: Mapping[str, str], tables: Sequence[pd.DataFrame] = ()) -> Summary:
        name = {} if self.history.name is None else {"Series": str(self.history.name)}
        return Summary(title, {**name, "Sample": self.history.describe(), **facts}, tables)


@dataclass(frozen=True, eq=False, repr=False)
class GaussianFit(BaselineFit):
    """A fit whose forecasts are normal at every horizon, so that none needs simulation."""

    @abstractmethod
    def _moments(self, origins: Ints, horizon: int, cumulative: bool) -> tuple[Floats, Floats]:
        """Means and standard deviations, each of the shape (origins, steps)."""

    def _replay(self, origins: Ints, horizon: int, cumulative: bool) -> Distribution:
        means, deviations = self._moments(origins, horizon, cumulative)
        return normal(means[:, -1].copy(), deviations[:, -1].copy())

    def _one_step(self, origins: Ints) -> Distribution:
        return self._replay(origins, 1, cumulative=False)

    def _later_steps(self, steps: range, cumulative: bool, exog: Floats) -> list[Distribution]:
        means, deviations = self._moments(self._last, steps.stop - 1, cumulative)
        return [normal(means[0, steps.start - 1 :], deviations[0, steps.start - 1 :])]
