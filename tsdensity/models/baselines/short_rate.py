"""The short-rate models of Vasicek and of Cox, Ingersoll and Ross, by exact maximum likelihood."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import scipy

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.scipy_laws import from_scipy
from tsdensity.kde.transitions import Transitions
from tsdensity.models.base import Model
from tsdensity.models.baselines.autoregression import AutoregressionFit
from tsdensity.models.baselines.common import SCALE_FLOOR, BaselineFit, check_length, observed_values
from tsdensity.series.history import History

_FEWEST = 5
_LEAST_SLOPE, _LEAST_REVERSION = 1e-3, 0.1
"""Both models revert to a mean, so their slope lies between the first and 1 − the second/n."""


@dataclass(frozen=True)
class _ShortRate(Model):
    step: float = 1.0

    def __post_init__(self) -> None:
        if not (isinstance(self.step, Real) and 0 < self.step < np.inf):
            raise InputError(
                f"step is the time between two values, a positive number such as 1/252, not {self.step!r}."
            )

    def _pairs(self, history: History) -> tuple[Floats, Floats, float]:
        """The values, those before them, and the least-squares slope."""
        observed_values(self, history)
        pairs = Transitions.complete(history.values[1:], history.values[:-1, None])
        check_length(len(pairs) + 1, _FEWEST)
        return (
            pairs.y,
            pairs.z[:, 0],
            float(np.clip(pairs.slopes().item(), _LEAST_SLOPE, 1 - _LEAST_REVERSION / len(pairs))),
        )


@dataclass(frozen=True)
class Vasicek(_ShortRate):
    """dX = speed (mean − X) dt + volatility dW (Vasicek, 1977). Its transitions are those of a Gaussian AR(1).

    Args:
        step: The time between two values: 1/252 gives yearly parameters from daily ones.

    Examples:
        >>> import tsdensity as tsd
        >>> round(Vasicek(step=1 / 4).fit(tsd.datasets.load("tbill")).speed, 2)
        0.17
    """

    def _fit(self, history: History) -> "VasicekFit":
        y, z, slope = self._pairs(history)
        speed, residuals = -np.log(slope) / self.step, y - slope * z
        volatility = max(residuals.std(), SCALE_FLOOR * np.nanstd(history.values)) * np.sqrt(2 * speed / (1 - slope**2))
        return VasicekFit(
            history, float(self.step), float(speed), float(residuals.mean() / (1 - slope)), float(volatility)
        )


@dataclass(frozen=True)
class CIR(_ShortRate):
    """dX = speed (mean − X) dt + volatility √X dW (Cox, Ingersoll and Ross, 1985). Transitions are non-central χ².

    Args:
        step: As for `Vasicek`.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = CIR().fit(tsd.processes.CoxIngersollRoss(0.5, 1, 0.4).simulate(20_000, rng=0))
        >>> round(fit.speed, 1), round(fit.mean, 1), round(fit.volatility, 1)
        (0.5, 1.0, 0.4)
    """

    def _fit(self, history: History) -> "CIRFit":
        if (wrong := np.flatnonzero(history.values <= 0)).size:
            raise InputError(
                f"CIR needs positive values, but that at {history.index[wrong[0]]} is {history.values[wrong[0]]:g}. "
                "Add a constant to the series, or use Vasicek."
            )
        y, z, slope = self._pairs(history)
        unit = y.mean()
        y, z = y / unit, z / unit

        def loss(logs: Floats) -> float:
            """In units of the step and of the mean value."""
            freedom, scale, carry = cir_chi_square(*np.exp(logs).tolist(), time=1.0)  # type: ignore[misc]
            return float(np.log(scale) - _log_density(y / scale, freedom, carry * z).mean())

        start = np.log([-np.log(slope), 1, max(np.mean((y - 1 - slope * (z - 1)) ** 2 / z), SCALE_FLOOR) ** 0.5])
        limits: Any = [
            np.log([_LEAST_REVERSION / len(y), -np.log(_LEAST_SLOPE)]),
            (-10, 10),
            start[2] + np.array([-5, 5]),
        ]
        found = scipy.optimize.minimize(
            loss, start.clip(*np.transpose(limits)), method="SLSQP", bounds=limits, tol=1e-12
        )
        speed, mean, volatility = np.exp(found.x).tolist()
        return CIRFit(
            history,
            float(self.step),
            speed / self.step,
            float(mean * unit),
            float(volatility * np.sqrt(unit / self.step)),
        )


def cir_chi_square(speed: float, mean: float, volatility: float, time: Any) -> tuple[float, Any, Any]:
    """After this time: the degrees of freedom, the scale, and the non-centrality for each unit of the present value."""
    scale = -(volatility**2) * np.expm1(-speed * time) / (4 * speed)
    return 4 * speed * mean / volatility**2, scale, np.exp(-speed * time) / scale


def _log_density(x: Floats, freedom: float, centrality: Floats) -> Floats:
    """scipy's non-central χ², or the normal with its moments where that underflows."""
    exact = scipy.stats.ncx2.logpdf(x, freedom, centrality)
    variance = 2 * freedom + 4 * centrality
    return np.where(
        np.isfinite(exact), exact, -((x - freedom - centrality) ** 2 / variance + np.log(2 * np.pi * variance)) / 2
    )


@dataclass(frozen=True, eq=False, repr=False)
class _ShortRateFit(BaselineFit):
    step: float
    speed: float
    mean: float
    volatility: float

    def _one_step(self, origins: Ints) -> Distribution:
        return self._replay(origins, 1, cumulative=False)

    def summary(self) -> Summary:
        """The parameters, in the units of time that `step` sets."""
        facts = {name.capitalize(): f"{getattr(self, name):.6g}" for name in ("step", "speed", "mean", "volatility")}
        if self.speed * self.step > -0.99 * np.log(_LEAST_SLOPE):
            facts["Speed"] += ", the highest allowed: the series shows no persistence"
        elif self.speed * self.step * len(self.history) < 1.1 * _LEAST_REVERSION:
            facts["Speed"] += ", the lowest allowed: the series shows no return to a mean"
        return self._summary(type(self).__name__.removesuffix("Fit"), facts)


@dataclass(frozen=True, eq=False, repr=False)
class VasicekFit(_ShortRateFit):
    """The `speed`, `mean` and `volatility`."""

    @cached_property
    def _linear(self) -> AutoregressionFit:
        slope = np.exp(-self.speed * self.step)
        scale = self.volatility * np.sqrt((1 - slope**2) / (2 * self.speed))
        return AutoregressionFit(self.history, self.mean * (1 - slope), np.array([slope]), scale)

    def _replay(self, origins: Ints, horizon: int, cumulative: bool) -> Distribution:
        return self._linear._replay(origins, horizon, cumulative)

    def _later_steps(self, steps: range, cumulative: bool, exog: Floats) -> list[Distribution]:
        return self._linear._later_steps(steps, cumulative, exog)

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        return self._linear._steps(paths, exog, rng)


@dataclass(frozen=True, eq=False, repr=False)
class CIRFit(_ShortRateFit):
    """The `speed`, `mean` and `volatility`."""

    @property
    def _bounds(self) -> Bounds:
        return Bounds(0)

    def _laws(self, origins: Ints, steps: Any) -> Distribution:
        freedom, scale, carry = cir_chi_square(self.speed, self.mean, self.volatility, self.step * steps)
        return from_scipy(scipy.stats.ncx2(freedom, carry * self.history.values[origins], scale=scale), None)

    def _replay(self, origins: Ints, horizon: int, cumulative: bool) -> Distribution:
        return (
            super()._replay(origins, horizon, cumulative)
            if cumulative and horizon > 1
            else self._laws(origins, horizon)
        )

    def _later_steps(self, steps: range, cumulative: bool, exog: Floats) -> list[Distribution]:
        return (
            super()._later_steps(steps, cumulative, exog) if cumulative else [self._laws(self._last, np.array(steps))]
        )

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        freedom, scale, carry = cir_chi_square(self.speed, self.mean, self.volatility, self.step)
        values = np.full(paths, self.history.values[-1])
        while True:
            values = scale * rng.noncentral_chisquare(freedom, carry * values)
            yield values
