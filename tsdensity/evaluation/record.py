"""`Backtest`: out-of-sample forecasts beside what happened."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsdensity.core.arrays import Ints, Seed
from tsdensity.core.history import History
from tsdensity.core.predictive import Predictive
from tsdensity.evaluation.schedule import Schedule


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """What `backtest` returns. Rows are labelled by their targets."""

    forecasts: Predictive
    observed: pd.Series
    model: Any
    history: History
    schedule: Schedule
    positions: Ints

    def __len__(self) -> int:
        return len(self.observed)

    @property
    def origins(self) -> pd.Series:
        """For each target, the label of the last value that its forecast knew."""
        return pd.Series(self.history.index[self.positions], self.observed.index, name="origin")

    def pit(self, rng: Seed = 0) -> pd.Series:
        """F(observed), spread evenly over the jump where the observed value has a point mass."""
        share = np.random.default_rng(rng).random(len(self))
        return (self.forecasts.cdf(self.observed) - share * self.forecasts.point_mass(self.observed)).rename("pit")

    def scores(self) -> pd.Series:
        """The mean of each loss."""
        logs, crps = self.forecasts.logpdf(self.observed), self.forecasts.crps(self.observed)
        return pd.Series({"log_score": -logs.mean(), "crps": crps.mean()})
