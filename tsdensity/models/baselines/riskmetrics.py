"""`RiskMetrics`: a normal distribution with an exponentially weighted variance."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import check_numbers, check_probability
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.models.base import Model
from tsdensity.models.baselines.common import GaussianFit, observed_values
from tsdensity.series.history import History

_VARIANCE_FLOOR = 1e-12
"""As a share of the sample variance: a long run of unchanged values must still leave a density."""


@dataclass(frozen=True)
class RiskMetrics(Model):
    """N(μ, σ²ₜ₊₁) with σ²ₜ₊₁ = λσ²ₜ + (1 − λ)(xₜ − μ)², after J.P. Morgan's RiskMetrics (1996).

    The recursion starts at the sample's mean square about μ. Later steps keep the latest variance, so a sum of h
    steps follows the square-root-of-time rule.

    Args:
        decay: λ. The custom is 0.94 for daily returns and 0.97 for monthly ones.
        mean: μ; by default the sample mean. The original method takes 0.

    Examples:
        >>> RiskMetrics(mean=0).fit([1, -1, 1, -1]).forecast(4, cumulative=True).std().round(2).tolist()
        [1.0, 1.41, 1.73, 2.0]
    """

    decay: float = 0.94
    mean: float | None = None

    def __post_init__(self) -> None:
        decay, mean = check_probability("decay", self.decay), check_numbers("mean", self.mean or 0)
        if decay.ndim or mean.ndim or not np.isfinite(mean):
            raise InputError(f"decay and mean must each be one finite number, not {self.decay!r} and {self.mean!r}.")

    def _fit(self, history: History) -> "RiskMetricsFit":
        values = observed_values(self, history)
        mean = float(values.mean() if self.mean is None else self.mean)
        return RiskMetricsFit(history, float(self.decay), mean, float(np.mean((values - mean) ** 2)))


@dataclass(frozen=True, eq=False, repr=False)
class RiskMetricsFit(GaussianFit):
    """λ, μ and the variance at which the recursion starts."""

    decay: float
    mean: float
    first_variance: float

    @cached_property
    def _volatility(self) -> Floats:
        """After each observation, the next one's standard deviation."""
        from scipy.signal import lfilter

        squares, start = (self._observed - self.mean) ** 2, [self.decay * self.first_variance]
        variances = lfilter([1 - self.decay], [1, -self.decay], squares, zi=start)[0]
        return np.sqrt(np.maximum(variances, _VARIANCE_FLOOR * self.first_variance))

    def _moments(self, origins: Ints, horizon: int, cumulative: bool) -> tuple[Floats, Floats]:
        terms = np.arange(1, horizon + 1) if cumulative else np.ones(horizon)
        deviations = np.outer(self._volatility[self._seen(origins) - 1], np.sqrt(terms))
        return np.broadcast_to(self.mean * terms, deviations.shape), deviations

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        while True:
            yield rng.normal(self.mean, self._volatility[-1], paths)

    def summary(self) -> Summary:
        """The parameters and the latest volatility."""
        facts = {"Decay": self.decay, "Mean": self.mean, "Latest volatility": self._volatility[-1]}
        return self._summary("RiskMetrics", {name: f"{value:.6g}" for name, value in facts.items()})
