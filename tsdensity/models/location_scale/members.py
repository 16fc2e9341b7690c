"""The members: next value = effects + mean + scale × residual, with a kernel estimate of the residual's density."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from tsdensity._util.checks import MAX_LAGS, check_count, look_up
from tsdensity._util.errors import InputError
from tsdensity.models.effects.exog_dynamics import ExogDynamics
from tsdensity.models.location_scale.adjusted import Adjusted
from tsdensity.models.location_scale.filters import estimate_filters
from tsdensity.models.location_scale.forecaster import MemberForecaster
from tsdensity.models.location_scale.occurrence import UNOBSERVED, Occurrence
from tsdensity.models.location_scale.preparation import estimate_preparation
from tsdensity.models.location_scale.residuals import Conditioning, estimate_residuals
from tsdensity.models.mean import (
    Autoregression,
    ConstantMean,
    DampedTrend,
    LocalLevel,
    LocalLinear,
    Mean,
    MeanSample,
    RandomWalk,
    ZeroMean,
)
from tsdensity.models.mean.autoregression import MAX_ORDER
from tsdensity.models.protocol.estimated import Specification
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.volatility import ComponentVolatility, ConstantVolatility, Volatility

MEANS = {"auto": None, "zero": ZeroMean(), "constant": ConstantMean()}


@dataclass(frozen=True, kw_only=True)
class Member(Specification):
    """A subclass names itself, its two filters, and the state on which its residuals depend."""

    title: ClassVar[str]
    conditioning: ClassVar[Conditioning] = Conditioning(())
    log: bool = False

    @property
    def name(self) -> str:
        return self.title + " (log)" * bool(self.log)

    @abstractmethod
    def _filters(self) -> tuple[Mean, Volatility]: ...

    def estimate(self, series: Prepared) -> MemberForecaster:
        setting, recursions = self.setting(series.history, bool(self.log)), self._filters()

        def prepare() -> tuple[Adjusted, MeanSample]:
            preparation, innovations, sizes = estimate_preparation(series, setting)
            adjusted = Adjusted.of(series, preparation)
            return adjusted, adjusted.mean_sample(innovations, sizes)

        adjusted, sample = series.once(("sample", setting), prepare)
        filters, run = series.once(
            ("filters", setting, *recursions), lambda: estimate_filters(adjusted, sample, *recursions)
        )
        residuals = estimate_residuals(filters, run, self.conditioning, series.is_holdout)
        origins = np.flatnonzero(adjusted.atoms[1:] != UNOBSERVED)
        sizes = (run.mean + adjusted.outlook.effect[1:] + adjusted.reading.offsets)[origins]
        regressors = adjusted.atom_shares[origins], adjusted.outlook.occurrence[origins + 1], sizes
        overall, points = filters.preparation.atom_shares, len(series.support.points)
        occurrence = Occurrence.of(overall, points, *regressors, adjusted.atoms[origins + 1])
        dynamics = None
        if series.history.exog_names:
            shocks = run.innovations / np.append(1, run.scale[:-1]) / residuals.deviation
            dynamics = ExogDynamics.of(adjusted.exog, shocks, adjusted.values)
        return MemberForecaster(self, filters, residuals, occurrence, dynamics, run).moved(series)


@dataclass(frozen=True, kw_only=True)
class _Autoregressive(Member):
    max_order: int = MAX_ORDER

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("max_order", self.max_order, MAX_LAGS)

    def _filters(self) -> tuple[Mean, Volatility]:
        # Without slow means the location stays quick to follow a jump, which suits a pool with the filtered member.
        return Autoregression(self.max_order, slow_means=False), ConstantVolatility()


@dataclass(frozen=True, kw_only=True)
class FilteredDensity(_Autoregressive):
    """xₜ₊₁ = μₜ + σₜ uₜ₊₁, with a kernel estimate of the density of u: filtered historical simulation, with a state.

    The state is the last residual, the volatility, the predicted change and the level. It is the member for returns.
    The idea is that of Barone-Adesi, Giannopoulos and Vosper (1999).

    Args:
        mean: "auto" for an average of autoregressions, "zero", "constant", or a `Mean` of your own.
        volatility: A `Volatility` of your own; by default an asymmetric GARCH with four components.
        log: Work on a log scale; for a series that is never negative.
        max_order: The longest autoregression that the mean may use.
        seasons: As for `AutoDensity`.
        bounds: As for `AutoDensity`.
        holidays: As for `AutoDensity`.
    """

    title = "filtered"
    conditioning = Conditioning(("last residual", "volatility", "predicted change", "lag 1"))
    mean: Literal["auto", "zero", "constant"] | Mean = "auto"
    volatility: Volatility | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.mean, Mean):
            look_up("mean", self.mean, MEANS)
        if not isinstance(self.volatility, Volatility | None):
            raise InputError(f"volatility must be an instance of a subclass of Volatility, not {self.volatility!r}.")
        if self.mean == "zero" and self.log:
            raise InputError("A series that is never negative has no mean of zero. Leave out log=True or mean='zero'.")

    def _filters(self) -> tuple[Mean, Volatility]:
        mean = self.mean if isinstance(self.mean, Mean) else MEANS[self.mean]
        return mean or Autoregression(self.max_order), self.volatility or ComponentVolatility()


@dataclass(frozen=True, kw_only=True)
class ShearedDensity(_Autoregressive):
    """xₜ₊₁ = μₜ + uₜ₊₁, given two lags, two changes and the predicted change.

    This is the mean-adjusted estimator of Hyndman, Bashtannyk and Grunwald (1996). It takes `log`, `max_order`,
    `seasons`, `bounds` and `holidays`, as `FilteredDensity` does.
    """

    title = "sheared"
    conditioning = Conditioning(("lag 1", "lag 2", "last change", "change before", "predicted change"))


@dataclass(frozen=True, kw_only=True)
class PlainDensity(_Autoregressive):
    """The next value itself, given three lags, the last change and a linear prediction. It never extrapolates.

    This is (2.1) of Chen, Linton and Robinson (2001). The arguments are those of `ShearedDensity`.
    """

    title = "plain"
    conditioning = Conditioning(("lag 1", "lag 2", "lag 3", "last change", "prediction"), centred=False)


@dataclass(frozen=True, kw_only=True)
class LevelDensity(Member):
    """A local level with a moving season and perhaps a drift, and kernel-estimated innovations of a varying scale.

    It takes `log`, `seasons`, `bounds` and `holidays`. `LocalLevel` has the equations.
    """

    title = "local level"

    def _filters(self) -> tuple[Mean, Volatility]:
        return LocalLevel(), ComponentVolatility()


@dataclass(frozen=True, kw_only=True)
class TrendDensity(Member):
    """As `LevelDensity`, with a damped trend (Gardner and McKenzie, 1985)."""

    title = "damped trend"

    def _filters(self) -> tuple[Mean, Volatility]:
        return DampedTrend(), ComponentVolatility()


@dataclass(frozen=True, kw_only=True)
class RandomWalkDensity(Member):
    """xₜ₊₁ = xₜ + drift + σₜ uₜ₊₁. It takes the arguments of `LevelDensity`.

    Args:
        drift: Whether there may be a drift. The data say how large.
    """

    title = "random walk"
    drift: bool = True

    def _filters(self) -> tuple[Mean, Volatility]:
        return RandomWalk(bool(self.drift)), ComponentVolatility()


@dataclass(frozen=True, kw_only=True)
class LocalLinearDensity(Member):
    """xₜ₊₁ = m(xₜ, xₜ₋₁, …) + uₜ₊₁ for a local linear m: the member for nonlinear dynamics with little noise.

    It takes the arguments of `LevelDensity`. The estimator is that of Fan and Yao (2003, section 10.1).
    """

    title = "local linear"
    conditioning = Conditioning(("prediction", "lag 1", "last residual"))

    def _filters(self) -> tuple[Mean, Volatility]:
        return LocalLinear(), ConstantVolatility()
