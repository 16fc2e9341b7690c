"""`HistoricalSimulation`: the next value is a draw from the latest ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import MAX_ROWS, check_count
from tsdensity._util.summary import Summary
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.mixture import Mixture
from tsdensity.distributions.partitioned import Deferred
from tsdensity.kde.transitions import robust_scale
from tsdensity.models.base import Model
from tsdensity.models.baselines.common import BaselineFit, observed_values
from tsdensity.series.history import History


@dataclass(frozen=True)
class HistoricalSimulation(Model):
    """F(y) = mean Φ((y − xᵢ)/a) over the latest n values: their empirical distribution, smoothed to have a density.

    The bandwidth is a = s n^(−1/3) for a robust standard deviation s. That is the rate for distribution functions
    (Azzalini, 1981), and it widens 250 normal values by about 1%. Sums of several steps add independent draws.

    Args:
        window: n, or None for all values.

    Examples:
        >>> round(HistoricalSimulation(window=3).fit([9, 1, 2, 6]).forecast().mean().item(), 6)
        3.0
    """

    window: int | None = 250

    def __post_init__(self) -> None:
        if self.window is not None:
            check_count("window", self.window, MAX_ROWS, least=2)

    def _fit(self, history: History) -> "HistoricalFit":
        values, window = observed_values(self, history), self.window or MAX_ROWS
        latest = values[-window:]
        return HistoricalFit(history, window, (robust_scale(latest) or robust_scale(values)) * len(latest) ** (-1 / 3))


@dataclass(frozen=True, eq=False, repr=False)
class HistoricalFit(BaselineFit):
    """The window moves on with `append`; the bandwidth stays."""

    window: int
    bandwidth: float

    def _after(self, seen: Ints) -> Mixture:
        """The rows share their centres, which lets a whole block be evaluated at once."""
        columns = np.arange(max(seen.min() - self.window, 0), seen.max())
        age = seen[:, None] - columns
        inside = (age > 0) & (age <= self.window)
        used = inside.any(axis=0)
        weights = inside[:, used] / inside.sum(axis=1, keepdims=True)
        return Mixture(GAUSSIAN, weights, self._observed[None, columns[used]], np.array([[self.bandwidth]]))

    def _one_step(self, origins: Ints) -> Distribution:
        return Deferred(self._after, self._seen(origins), len(self._observed))

    def _replay(self, origins: Ints, horizon: int, cumulative: bool) -> Distribution:
        return super()._replay(origins, horizon, cumulative) if cumulative else self._one_step(origins)

    def _later_steps(self, steps: range, cumulative: bool, exog: Floats) -> list[Distribution]:
        if cumulative:
            return super()._later_steps(steps, cumulative, exog)
        return [self._one_step(self._last.repeat(len(steps)))]

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        while True:
            yield rng.normal(rng.choice(self._observed[-self.window :], paths), self.bandwidth)

    def summary(self) -> Summary:
        """The window and the bandwidth."""
        facts = {"Values used": f"{min(self.window, len(self._observed)):,}", "Bandwidth": f"{self.bandwidth:.6g}"}
        return self._summary("Historical simulation", facts)
