"""What the baselines share."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.mixture import normal
from tsdensity.models.base import Fit, Model
from tsdensity.models.effects.exog_dynamics import ExogPaths
from tsdensity.models.protocol.recursion import recursive_paths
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


def standardised_exog(history: History) -> tuple[Floats, Floats, Floats]:
    """The regressors in standard units, and their means and standard deviations."""
    if not history.exog_names:
        return history.exog, np.empty(0), np.empty(0)
    centres, scales = np.nanmean(history.exog, axis=0), np.nanstd(history.exog, axis=0)
    scales[scales == 0] = 1
    return (history.exog - centres) / scales, centres, scales


def filled_exog(history: History) -> Floats:
    """A missing regressor keeps its last value, or before its first has its mean."""
    table = pd.DataFrame(history.exog)
    return table.ffill().fillna(table.mean()).to_numpy() if history.exog_names else history.exog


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

    def _recursion(
        self,
        draw: Callable[[Floats], Floats],
        lags: tuple[int, ...],
        paths: int,
        exog: Floats,
        rng: np.random.Generator,
    ) -> Iterator[Floats]:
        """Paths on which `draw` gives the next values from a table of the lags and then the regressors."""
        history, depth = self.history, max(lags, default=1)
        latest = interpolated(history.values)[np.maximum(len(history) - 1 - np.arange(depth), 0), None]
        regressors = ExogPaths(replace(history, exog=filled_exog(history)), exog, paths) if history.exog_names else None
        steps = recursive_paths(
            lambda _, states: draw(states)[:, None], latest, lags, len(exog) + 1, paths, regressors, rng
        )
        return (values[:, 0] for values in steps)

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
