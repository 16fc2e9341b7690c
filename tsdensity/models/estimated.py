"""Fits whose method may improve between releases, so that a file must hold the means to estimate them again."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from tsdensity.models.base import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

METHOD = 2
"""The version of the method of `AutoDensity`, its members and `Pool`. Raise it when stored estimates would mislead."""


@dataclass(frozen=True, eq=False, repr=False)
class EstimatedFit(Fit):
    """What `AutoDensity`, `Pool` and the single members return.

    `append` runs the filters on and adds transitions; coefficients, bandwidths and weights stay.

    Attributes:
        model: The specification.
        sample_size: How many rows of the history the estimates come from.
    """

    model: Any
    sample_size: int

    @property
    @abstractmethod
    def weights(self) -> pd.Series:
        """Each member's weight in the forecast of one step."""

    @property
    @abstractmethod
    def seasons(self) -> tuple[float, ...]:
        """The periods in use, in steps."""

    @property
    @abstractmethod
    def has_atom(self) -> bool:
        """Whether exact zeros, or an unchanged value, get a probability of their own."""

    @abstractmethod
    def effects(self) -> pd.DataFrame:
        """The calendar's and the known regressors' effect on each value, a column each, in the series' units."""

    @abstractmethod
    def effect_sizes(self) -> pd.DataFrame:
        """The `lowest` and `highest` value of each effect and each special day, at the series' latest level."""

    @abstractmethod
    def events(self) -> pd.DataFrame:
        """The launch, one-off values, level shifts and discontinuation that were recognised: `event` and `value`."""

    @abstractmethod
    def volatility(self) -> pd.Series:
        """The filter's standard deviation of each value given those before it, in the series' units.

        It is NaN while the filter warms up. For the steps to come, use `forecast(horizon).std()`.
        """

    @abstractmethod
    def news_impact(self, surprises: ArrayLike | None = None) -> pd.Series:
        """The next standard deviation after each innovation, when volatility has been average (Engle and Ng, 1993).

        Innovations are in the series' units, by default up to five standard deviations either way. On a log scale
        both are taken at the present level.
        """

    def plot_volatility(self, ax: "Axes | None" = None) -> "Axes":
        """`volatility` through time."""
        from tsdensity import plots

        return plots.plot_volatility(self, ax)

    def plot_news_impact(self, ax: "Axes | None" = None, surprises: ArrayLike | None = None) -> "Axes":
        """`news_impact`, beside its mirror image."""
        from tsdensity import plots

        return plots.plot_news_impact(self, ax, surprises)

    def plot_effects(self, ax: "Axes | None" = None, effect: str | None = None) -> "Axes":
        """The size of every effect; or the shape of the one that is named as in `effects`."""
        from tsdensity import plots

        return plots.plot_effects(self, ax, effect)
