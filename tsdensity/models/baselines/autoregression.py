"""`GaussianAR`: a linear autoregression with normal errors."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, repeat

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import MAX_LAGS, check_count
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.mixture import normal
from tsdensity.kde.transitions import Transitions, lagged
from tsdensity.models.base import Model
from tsdensity.models.baselines.common import (
    SCALE_FLOOR,
    BaselineFit,
    GaussianFit,
    filled_exog,
    interpolated,
    standardised_exog,
)
from tsdensity.series.history import History

_MOST_LAGS, _ROWS_A_LAG = 12, 10


@dataclass(frozen=True)
class GaussianAR(Model):
    """xₜ = c + φ₁xₜ₋₁ + … + φₚxₜ₋ₚ + sεₜ with standard normal εₜ, by least squares (Hamilton, 1994, chapters 4 and 5).

    Only complete runs of p + 1 values are fitted. A forecast's missing lags are interpolated. `exog` adds γ·wₜ₋₁. Its
    future rows are simulated along with the series, unless they are given.

    Args:
        lags: p. By default the order up to 12 with the least AIC.

    Examples:
        >>> import tsdensity as tsd
        >>> GaussianAR(2).fit(tsd.datasets.load("sunspots")).slopes.round(2).tolist()
        [1.39, -0.69]
    """

    lags: int | None = None

    def __post_init__(self) -> None:
        if self.lags is not None:
            check_count("lags", self.lags, MAX_LAGS, least=0)

    def _fit(self, history: History) -> "AutoregressionFit":
        centre, unit = np.nanmean(history.values), np.nanstd(history.values)
        standard, (exog, exog_centres, exog_units) = (history.values - centre) / unit, standardised_exog(history)
        order = _order_by_aic(standard, exog) if self.lags is None else self.lags
        runs, count = _runs(standard, exog, order), order + exog.shape[1]
        if len(runs) < count + 2:
            raise InputError(
                f"The series is too short: it has {len(runs)} complete run(s) of {order + 1} values and this model "
                f"needs {count + 2}. Give a longer series, or use fewer lags."
            )
        coefficients, variance = _least_squares(runs, count)
        (constant,), effects, slopes = np.split(coefficients, [1, 1 + exog.shape[1]])
        effects, scale = effects * unit / exog_units, unit * np.sqrt(variance * len(runs) / (len(runs) - count - 1))
        intercept = centre * (1 - slopes.sum()) + unit * constant - effects @ exog_centres
        return AutoregressionFit(history, intercept, slopes, scale, effects if history.exog_names else None)


def _runs(values: Floats, exog: Floats, order: int) -> Transitions:
    """The regressors come before the lags."""
    return Transitions.complete(values, np.hstack([lagged(exog, (2,)), lagged(values, tuple(range(2, order + 2)))]))


def _least_squares(runs: Transitions, count: int) -> tuple[Floats, float]:
    """The intercept and the first `count` variables' slopes, and the mean squared residual."""
    design = np.column_stack([np.ones(len(runs)), runs.z[:, :count]])
    coefficients = np.linalg.lstsq(design, runs.y)[0]
    return coefficients, max(float(np.mean((runs.y - design @ coefficients) ** 2)), SCALE_FLOOR**2)


def _order_by_aic(values: Floats, exog: Floats) -> int:
    """All orders are judged on the same rows, so the highest is one that gaps leave enough rows for."""
    half = np.count_nonzero(~np.isnan(values)) / 2
    for most in range(_MOST_LAGS, 0, -1):
        runs = _runs(values, exog, most)
        if len(runs) >= max(_ROWS_A_LAG * most, half):
            criteria = [
                len(runs) * np.log(_least_squares(runs, exog.shape[1] + order)[1]) + 2 * order
                for order in range(most + 1)
            ]
            return int(np.argmin(criteria))
    return 0


@dataclass(frozen=True, eq=False, repr=False)
class AutoregressionFit(GaussianFit):
    """c, (φ₁, …, φₚ), s, and γ if there are regressors."""

    intercept: float
    slopes: Floats
    scale: float
    exog_slopes: Floats | None = None

    forecasts_exog = True

    @cached_property
    def _filled(self) -> Floats:
        return interpolated(self.history.values)

    @property
    def _effects(self) -> Floats:
        return np.empty(0) if self.exog_slopes is None else self.exog_slopes

    def _means(self, origins: Ints, future: Floats | None) -> Iterator[Floats]:
        state = self._filled[np.maximum(origins[:, None] - np.arange(len(self.slopes)), 0)]
        effects = chain(
            [filled_exog(self.history)[origins] @ self._effects],
            repeat(0) if future is None else future @ self._effects,
        )
        for effect in effects:
            values = self.intercept + state @ self.slopes + effect
            state = np.column_stack([values, state])[:, :-1]
            yield values

    def _moments(
        self, origins: Ints, horizon: int, cumulative: bool, future: Floats | None = None
    ) -> tuple[Floats, Floats]:
        from scipy.signal import lfilter

        responses = lfilter([1], [1, *-self.slopes], np.eye(1, horizon)[0])
        with np.errstate(over="ignore", invalid="ignore"):
            means = np.column_stack(list(islice(self._means(origins, future), horizon)))
            if cumulative:
                means, responses = means.cumsum(axis=1), responses.cumsum()
            deviations = self.scale * np.sqrt(np.cumsum(responses**2))
        if not np.isfinite(deviations[-1]):
            raise InputError(f"The autoregression is explosive and overflows within {horizon:,} steps. Ask for fewer.")
        return means, np.broadcast_to(deviations, means.shape)

    def _replay(self, origins: Ints, horizon: int, cumulative: bool) -> Distribution:
        is_normal = horizon == 1 or self.exog_slopes is None
        return (GaussianFit if is_normal else BaselineFit)._replay(self, origins, horizon, cumulative)

    def _later_steps(self, steps: range, cumulative: bool, exog: Floats) -> list[Distribution]:
        if np.isnan(exog).any():
            return BaselineFit._later_steps(self, steps, cumulative, exog)
        means, deviations = self._moments(self._last, steps.stop - 1, cumulative, exog)
        return [normal(means[0, steps.start - 1 :], deviations[0, steps.start - 1 :])]

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        slopes, lags = np.append(self.slopes, self._effects), tuple(range(1, len(self.slopes) + 1))
        return self._recursion(
            lambda states: self.intercept + states @ slopes + rng.normal(0, self.scale, paths), lags, paths, exog, rng
        )

    def summary(self) -> Summary:
        """The coefficients and the errors' standard deviation."""
        names = ["intercept", *(f"lag {lag + 1}" for lag in range(len(self.slopes))), *self.history.exog_names]
        table = pd.DataFrame({"coefficient": [self.intercept, *self.slopes, *self._effects]}, names)
        return self._summary(f"Gaussian AR({len(self.slopes)})", {"Error s.d.": f"{self.scale:.6g}"}, [table])
