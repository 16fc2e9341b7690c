"""Several series whose joint distribution is known. Nothing here uses the package."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

FREEDOM = 5


class Market(NamedTuple):
    """Returns, and for each of their rows and the next, the true volatilities and the correlation of every pair."""

    returns: pd.DataFrame
    volatilities: np.ndarray
    correlations: np.ndarray

    def quantile(self, weights, level):
        """Of the weighted sum, which is a Student t too."""
        scaled = self.volatilities * weights
        variances = (1 - self.correlations) * (scaled**2).sum(axis=1) + self.correlations * scaled.sum(axis=1) ** 2
        return stats.t.ppf(level, FREEDOM) * np.sqrt(variances * (FREEDOM - 2) / FREEDOM)


def market(n, width=2, seed=0, correlation=None):
    """GARCH returns with multivariate t innovations. By default the correlation swings from 0.2 to 0.8 and back."""
    rng, steps = np.random.default_rng(seed), np.arange(n + 1)
    rho = np.broadcast_to(0.5 + 0.3 * np.sin(2 * np.pi * steps / 600) if correlation is None else correlation, n + 1)
    common, own = rng.standard_normal((n, 1)), rng.standard_normal((n, width))
    normal = np.sqrt(rho[:n, None]) * common + np.sqrt(1 - rho[:n, None]) * own
    noise, variances = normal * np.sqrt((FREEDOM - 2) / rng.chisquare(FREEDOM, (n, 1))), np.ones((n + 1, width))
    for t in range(n):
        variances[t + 1] = 0.03 + (0.07 * noise[t] ** 2 + 0.9) * variances[t]
    names = list("abcdefghij")[:width] if width <= 10 else [f"s{k}" for k in range(width)]
    frame = pd.DataFrame(np.sqrt(variances[:n]) * noise, pd.bdate_range("2010-01-04", periods=n, name="date"), names)
    return Market(frame, np.sqrt(variances), rho)
