"""What only whole paths can tell: barriers, drawdowns and the term structure of volatility."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError
from tsdensity.distributions.predictive import Predictive
from tsdensity.distributions.tables import read_table
from tsdensity.finance.money import last_price


class PricePaths:
    """Simulated prices, from simulated percent log returns. Every result is for the time up to each date.

    Prices are seen only at the series' own steps, so a barrier that is touched and left between two closes is missed.

    Args:
        returns: Dates by paths, as `simulate` gives them from a fit on `returns`.
        price: The price at the origin, or the series of prices that ends there.

    Examples:
        >>> paths = PricePaths(100 * np.log([[1.1, 0.8], [0.5, 1.5]]), price=100)
        >>> paths.prices.round().to_numpy().tolist()
        [[110.0, 80.0], [55.0, 120.0]]
        >>> paths.touch_probability(90).tolist()
        [0.5, 1.0]
    """

    def __init__(self, returns: Any, price: Any = 1.0) -> None:
        if isinstance(getattr(returns, "columns", None), pd.MultiIndex):
            raise InputError("These are the paths of several series. Choose one, as in fit.simulate(20)['KO'].")
        steps, self.index, _ = read_table(returns, "path")
        self.price = last_price(price)
        self._logs: Floats = steps.cumsum(axis=0) / 100

    @property
    def prices(self) -> pd.DataFrame:
        """Dates by paths."""
        return pd.DataFrame(self.price * np.exp(self._logs), self.index).rename_axis(columns="path")

    def touch_probability(self, barrier: Any) -> Any:
        """The chance that the price has reached a barrier: from above if that is under today's price, else from below.

        A number gives a Series, and a list gives a DataFrame with a column for each barrier.
        """
        barriers = check_numbers("barrier", barrier)
        if barriers.ndim > 1 or not barriers.size or not (barriers > 0).all():
            raise InputError(f"barrier must be a positive price or a list of them, not {barrier!r:.60}.")
        lows = np.minimum.accumulate(np.minimum(self._logs, 0))
        highs = np.maximum.accumulate(self._logs)
        levels = np.log(barriers.ravel() / self.price)
        chances = np.transpose([(lows <= level if level <= 0 else highs >= level).mean(axis=1) for level in levels])
        if barriers.ndim:
            return pd.DataFrame(chances, self.index, barriers)
        return pd.Series(chances[:, 0], self.index, name="touch_probability")

    def max_drawdown(self) -> Predictive:
        """The largest fall from a peak, min over s ≤ t of pₜ/pₛ − 1: a fraction from −1 to 0. Today's price counts."""
        falls = self._logs - np.maximum.accumulate(np.maximum(self._logs, 0))
        worst = pd.DataFrame(np.expm1(np.minimum.accumulate(falls)), self.index)
        return replace(Predictive.from_samples(worst, (-1, 0)), name="largest drawdown")

    def volatility_term_structure(self, per_year: float = 252) -> pd.Series:
        """The annualised volatility in percent over each horizon h: √(Var(r₁ + … + r_h) · `per_year` / h)."""
        count = check_numbers("per_year", per_year)
        if count.ndim or not 0 < count < np.inf:
            raise InputError(f"per_year must be the number of steps in a year, such as 252 or 12, not {per_year!r}.")
        variances = (100 * self._logs).var(axis=1) / np.arange(1, len(self.index) + 1)
        return pd.Series(np.sqrt(variances * count), self.index, name="volatility")

    def __repr__(self) -> str:
        return f"<PricePaths: {self._logs.shape[1]:,} paths of {len(self.index):,} step(s) from {self.price:g}>"
