"""`HAR`: the heterogeneous autoregression, the usual yardstick for realised variance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import MAX_HORIZON, check_count
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.scipy_laws import from_scipy
from tsdensity.models.base import Model
from tsdensity.models.baselines.autoregression import AutoregressionFit
from tsdensity.models.baselines.common import SCALE_FLOOR, BaselineFit, interpolated, standardised_exog
from tsdensity.series.history import History


@dataclass(frozen=True)
class HAR(Model):
    """yₜ₊₁ = c + Σₖ βₖ mean(yₜ, …, yₜ₋ₖ₊₁) + sεₜ₊₁ with standard normal εₜ, by least squares (Corsi, 2009).

    Missing values within a mean are interpolated. `exog` adds γ·wₜ, as in `GaussianAR`.

    Args:
        lags: The lengths k of the means; by default a day, a week and a month of trading days.
        log: Whether y is the series' logarithm, so that forecasts are lognormal. By default it is if all values are
            positive and the likelihood is then higher. A later value that is not positive enters the means as the
            sample's least.

    Examples:
        >>> import tsdensity as tsd
        >>> variance = (tsd.returns(tsd.datasets.load("wti")) ** 2).resample("MS").sum()
        >>> HAR(lags=(1, 3, 12)).fit(variance).log
        True
    """

    lags: Sequence[int] = (1, 5, 22)
    log: bool | None = None

    def __post_init__(self) -> None:
        if not pd.api.types.is_list_like(self.lags) or not len(self.lags):
            raise InputError(f"lags must list the lengths of the means, such as (1, 5, 22), not {self.lags!r}.")
        object.__setattr__(self, "lags", tuple(sorted({check_count("Each lag", k, MAX_HORIZON) for k in self.lags})))
        if self.log not in (None, True, False):
            raise InputError(f"log must be True, False or None, not {self.log!r}.")

    def _fit(self, history: History) -> "HARFit":
        least, values, lags = float(np.nanmin(history.values)), history.values, tuple(self.lags)
        if self.log and least <= 0:
            raise InputError(f"log=True needs positive values, but the least is {least:g}. Use log=False.")
        origins = np.flatnonzero(~np.isnan(np.diff(values) + history.exog[:-1].sum(axis=1)))
        origins = origins[origins >= lags[-1] - 1]
        if len(origins) < (needed := len(lags) + len(history.exog_names) + 2):
            raise InputError(
                f"The series is too short: {len(origins):,} value(s) after the first {lags[-1]:,} follow an observed "
                f"one, and this model needs {needed}. Give a longer series, or use shorter lags."
            )
        if self.log is not False and least > 0:
            logs = _regression(np.log(values), origins, lags, history)
            # By the Jacobian, a scale in logarithms compares with one in levels at the geometric mean.
            typical = np.exp(np.log(values[origins + 1]).mean())
            if self.log or logs.scale * typical < _regression(values, origins, lags, history).scale:
                return HARFit(history, lags, *logs[:3], least, logs.exog_slopes)
        levels = _regression(values, origins, lags, history)
        return HARFit(history, lags, *levels[:3], None, levels.exog_slopes)


class _Regression(NamedTuple):
    intercept: float
    slopes: Floats
    scale: float
    exog_slopes: Floats | None


def _regression(values: Floats, origins: Ints, lags: tuple[int, ...], history: History) -> _Regression:
    centre, unit = np.nanmean(values), np.nanstd(values)
    standard = (interpolated(values) - centre) / unit
    sums, targets = np.append(0, standard.cumsum()), standard[origins + 1]
    exog, exog_centres, exog_units = standardised_exog(history)
    means = ((sums[origins + 1] - sums[origins + 1 - k]) / k for k in lags)
    design = np.column_stack([np.ones(len(origins)), *means, exog[origins]])
    coefficients = np.linalg.lstsq(design, targets)[0]
    scale = np.linalg.norm(targets - design @ coefficients) / np.sqrt(len(origins) - len(coefficients))
    slopes, effects = coefficients[1 : 1 + len(lags)], coefficients[1 + len(lags) :] * unit / exog_units
    intercept = centre * (1 - slopes.sum()) + unit * coefficients[0] - effects @ exog_centres
    return _Regression(
        float(intercept), slopes, float(unit * max(scale, SCALE_FLOOR)), effects if len(effects) else None
    )


@dataclass(frozen=True, eq=False, repr=False)
class HARFit(BaselineFit):
    """c, the βₖ and s. In logarithms, `floor` stands for a value that is not positive; in levels it is None."""

    lags: tuple[int, ...]
    intercept: float
    slopes: Floats
    scale: float
    floor: float | None
    exog_slopes: Floats | None = None

    forecasts_exog = True

    @property
    def log(self) -> bool:
        return self.floor is not None

    @cached_property
    def _linear(self) -> AutoregressionFit:
        """The same model for y, with a slope for every lag."""
        history, lags = self.history, np.array(self.lags)
        if self.floor is not None:
            history = replace(history, values=np.log(np.where(history.values <= 0, self.floor, history.values)))
        slopes = (np.arange(lags[-1])[:, None] < lags) @ (self.slopes / lags)
        return AutoregressionFit(history, self.intercept, slopes, self.scale, self.exog_slopes)

    def _lognormal(self, means: Floats, deviations: Floats) -> Distribution:
        from scipy.stats import lognorm

        return from_scipy(lognorm(deviations, scale=np.exp(means)), None)

    def _one_step(self, origins: Ints) -> Distribution:
        return self._replay(origins, 1, cumulative=False)

    def _replay(self, origins: Ints, horizon: int, cumulative: bool) -> Distribution:
        if not self.log:
            return self._linear._replay(origins, horizon, cumulative)
        if (cumulative or self.history.exog_names) and horizon > 1:
            return super()._replay(origins, horizon, cumulative)
        return self._lognormal(*(table[:, -1] for table in self._linear._moments(origins, horizon, False)))

    def _later_steps(self, steps: range, cumulative: bool, exog: Floats) -> list[Distribution]:
        if not self.log:
            return self._linear._later_steps(steps, cumulative, exog)
        if cumulative or np.isnan(exog).any():
            return super()._later_steps(steps, cumulative, exog)
        moments = self._linear._moments(self._last, steps.stop - 1, False, exog)
        return [self._lognormal(*(table[0, steps.start - 1 :] for table in moments))]

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        steps = self._linear._steps(paths, exog, rng)
        return map(np.exp, steps) if self.log else steps

    def summary(self) -> Summary:
        """The coefficients and the errors' standard deviation."""
        names = ["intercept", *(f"mean of {k}" for k in self.lags), *self.history.exog_names]
        table = pd.DataFrame({"coefficient": [self.intercept, *self.slopes, *self._linear._effects]}, names)
        return self._summary("HAR in logarithms" if self.log else "HAR", {"Error s.d.": f"{self.scale:.6g}"}, [table])
