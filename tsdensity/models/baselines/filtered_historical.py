"""`FilteredHistoricalSimulation`: past returns, rescaled to today's volatility."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import MAX_ROWS, check_count
from tsdensity._util.summary import Summary
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.mixture import Mixture
from tsdensity.distributions.transformed import location_scale
from tsdensity.models.base import Model
from tsdensity.models.baselines.bootstrap import resample, smoothed_residuals
from tsdensity.models.baselines.common import BaselineFit, check_length, observed_values
from tsdensity.series.history import History

_FEWEST_VALUES = 10
_START = np.array([0.05, 0.03, 0.11, 0.88])
"""ω, α, α + γ and β, as is usual for daily returns of variance 1."""
_PERSISTENCE = np.array([0, 0.5, 0.5, 1])
_LEAST_OMEGA = 1e-4
"""As a share of the sample variance: a long run of unchanged values must still leave a density."""


@dataclass(frozen=True)
class FilteredHistoricalSimulation(Model):
    """xₜ = μ + σₜzₜ, with zₜ drawn from the past ones (Barone-Adesi, Giannopoulos and Vosper, 1999).

    The filter is GJR-GARCH, σ²ₜ₊₁ = ω + (α + γ 1{εₜ < 0}) ε²ₜ + βσ²ₜ for εₜ = xₜ − μ, by Gaussian quasi-likelihood,
    and μ is the sample mean. The standardised residuals are smoothed slightly so that they have a density. Later
    steps feed the draws back through the filter.

    Args:
        window: Draw from this many of the sample's latest residuals; by default from all.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = FilteredHistoricalSimulation().fit(tsd.returns(tsd.datasets.load("wti")))
        >>> round(fit.beta, 1)
        0.9
    """

    window: int | None = None

    def __post_init__(self) -> None:
        if self.window is not None:
            check_count("window", self.window, MAX_ROWS, least=_FEWEST_VALUES)

    def _fit(self, history: History) -> "FilteredHistoricalFit":
        from scipy.optimize import LinearConstraint, minimize

        values = observed_values(self, history)
        check_length(len(values), _FEWEST_VALUES)
        mean, variance = float(values.mean()), float(values.var())
        resids = (values - mean) / np.sqrt(variance)
        best = minimize(
            _deviance,
            _START,
            (_news(resids), resids**2),
            "SLSQP",
            jac=True,
            bounds=[(_LEAST_OMEGA, 10), (0, 2), (0, 2), (0, 1)],
            constraints=LinearConstraint(_PERSISTENCE, ub=1),
            options={"ftol": 1e-14, "maxiter": 200},
        ).x
        omega, rise, fall, beta = best.tolist()
        residuals = (resids / np.sqrt(_variances(best, _news(resids), 1)[:-1]))[-(self.window or MAX_ROWS) :]
        return FilteredHistoricalFit(history, mean, omega * variance, rise, fall - rise, beta, variance, residuals)


def _news(resids: Floats) -> Floats:
    """What ω, α and α + γ multiply."""
    return np.array([np.ones(len(resids)), np.maximum(resids, 0) ** 2, np.minimum(resids, 0) ** 2])


def _variances(parameters: Floats, news: Floats, first: float) -> Floats:
    """σ² of each value, and of the next."""
    from scipy.signal import lfilter

    return lfilter([1], [1, -parameters[3]], np.append(first, parameters[:3] @ news))


def _deviance(parameters: Floats, news: Floats, squares: Floats) -> tuple[float, Floats]:
    """The mean of log σ² + ε²/σ², and its gradient from the recursion run backwards."""
    from scipy.signal import lfilter

    sigma2 = _variances(parameters, news, 1)[:-1]
    adjoint = lfilter([1], [1, -parameters[3]], ((1 - squares / sigma2) / sigma2)[:0:-1])[::-1]
    gradient = np.vstack([news, sigma2])[:, :-1] @ adjoint / len(squares)
    return float(np.mean(np.log(sigma2) + squares / sigma2)), gradient


@dataclass(frozen=True, eq=False, repr=False)
class FilteredHistoricalFit(BaselineFit):
    """The filter runs on with `append`. Its parameters and the standardised `residuals` stay."""

    mean: float
    omega: float
    alpha: float
    gamma: float
    beta: float
    first_variance: float
    residuals: Floats

    @property
    def _parameters(self) -> Floats:
        return np.array([self.omega, self.alpha, self.alpha + self.gamma, self.beta])

    @cached_property
    def _sigma2(self) -> Floats:
        return _variances(self._parameters, _news(self._observed - self.mean), self.first_variance)

    @cached_property
    def _errors(self) -> Mixture:
        return smoothed_residuals(self.residuals)

    def _one_step(self, origins: Ints) -> Distribution:
        scale = np.sqrt(self._sigma2[self._seen(origins), None])
        return location_scale(self._errors, np.full(scale.shape, self.mean), scale)

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        sigma2 = self._sigma2[-1]
        while True:
            resids = np.sqrt(sigma2) * resample(self._errors, paths, rng)
            yield self.mean + resids
            sigma2 = self._parameters[:3] @ _news(resids) + self.beta * sigma2

    def summary(self) -> Summary:
        """The filter's parameters and the latest volatility."""
        facts = {name.capitalize(): getattr(self, name) for name in ("mean", "omega", "alpha", "gamma", "beta")}
        facts |= {"Latest volatility": np.sqrt(self._sigma2[-1]), "Residuals used": len(self.residuals)}
        return self._summary("Filtered historical simulation", {name: f"{value:.6g}" for name, value in facts.items()})
