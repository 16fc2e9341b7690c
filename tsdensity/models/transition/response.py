"""`ImpulseResponse`: the forecasts with and without a shock."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class ImpulseResponse:
    """How a shock to the newest value changes the distribution at each later step (Koop, Pesaran and Potter, 1996).

    Attributes:
        baseline: The forecasts without the shock: a `Predictive`, or for a vector a `JointForecast`.
        shocked: Those with it. Where they are simulated, both use the same random numbers.
    """

    baseline: Any
    shocked: Any

    def to_frame(self, quantiles: ArrayLike = (0.05, 0.5, 0.95), shortfall: float | None = 0.05) -> pd.DataFrame:
        """The shocked forecast's `to_frame` less the baseline's: the response of the mean, the spread and the tails."""
        return self.shocked.to_frame(quantiles, shortfall) - self.baseline.to_frame(quantiles, shortfall)

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """The response of the mean and of some `quantiles`, by step. For a vector, `series` names the column."""
        from tsdensity import plots

        return plots.plot_response(self, ax, **options)

    def __repr__(self) -> str:
        return f"Impulse response, shocked less baseline\n{self.to_frame(shortfall=None).round(4)}"
