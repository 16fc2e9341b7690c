"""`QuantileRegression`: the usual yardstick for growth at risk."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import MAX_LAGS, MAX_ROWS, check_count, check_probability
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.interpolated import from_quantiles
from tsdensity.kde.transitions import Transitions, lagged
from tsdensity.models.base import Model
from tsdensity.models.baselines.common import SCALE_FLOOR, BaselineFit, filled_exog, interpolated
from tsdensity.series.history import History

_CENTRAL, _OUTER, _FEWEST_BEYOND = np.arange(1, 20) / 20, (0.01, 0.025), 10
"""An outer level is fitted by default if this many values are expected beyond it."""


@dataclass(frozen=True)
class QuantileRegression(Model):
    """Each quantile of the next value is linear in the lags and in `exog` (Koenker and Bassett, 1978), by statsmodels.

    Quantiles that cross are sorted (Chernozhukov, Fernández-Val and Galichon, 2010), and joined as by
    `Predictive.from_quantiles`. Later steps are simulated.

    Args:
        lags: How many of the latest values are used, or which: `[1, 4]`.
        levels: By default 0.05, 0.1, …, 0.95, and in a long series 0.025, 0.01 and their mirror images.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = QuantileRegression().fit(tsd.processes.AR(0.5).simulate(5000, rng=0))
        >>> float(fit.coefficients.loc[0.5, "lag 1"].round(1))
        0.5
    """

    lags: int | Sequence[int] = 1
    levels: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.lags, Sequence) and not isinstance(self.lags, str):
            object.__setattr__(self, "lags", tuple(sorted({check_count("A lag", lag, MAX_ROWS) for lag in self.lags})))
        else:
            check_count("lags", self.lags, MAX_LAGS, least=0)
        if self.levels is not None:
            levels = np.unique(check_probability("levels", self.levels))
            if len(levels) < 2:
                raise InputError("levels needs at least two, to give a distribution.")
            object.__setattr__(self, "levels", tuple(levels.tolist()))

    def _fit(self, history: History) -> "QuantileRegressionFit":
        from statsmodels.regression.quantile_regression import QuantReg

        lags = tuple(self.lags) if isinstance(self.lags, Sequence) else tuple(range(1, self.lags + 1))
        pairs = Transitions.complete(history.values[1:], np.hstack([lagged(history.values, lags), history.exog])[:-1])
        if len(pairs) < (needed := 2 * pairs.z.shape[1] + 4):
            raise InputError(
                f"The series is too short: it gives {len(pairs)} complete transition(s) and this model needs {needed}. "
                "Give a longer series, or use fewer lags."
            )
        outer = np.array([level for level in _OUTER if level * len(pairs) >= _FEWEST_BEYOND])
        levels = np.unique([*outer, *_CENTRAL, *(1 - outer)]) if self.levels is None else np.array(self.levels)
        # statsmodels' tolerance has units.
        table = np.column_stack([pairs.y, pairs.z])
        centres, units = table.mean(axis=0), np.where(np.ptp(table, axis=0) > 0, table.std(axis=0), 1)
        standard = (table - centres) / units
        regression = QuantReg(standard[:, 0], np.column_stack([np.ones(len(table)), standard[:, 1:]]))
        # Its warnings are of standard errors, which are not used, and of the last digits.
        with warnings.catch_warnings(action="ignore"):
            found = units[0] * np.array([regression.fit(level).params for level in levels])
        slopes = found[:, 1:] / units[1:]
        return QuantileRegressionFit(
            history, lags, levels, centres[0] + found[:, 0] - slopes @ centres[1:], slopes, float(units[0])
        )


@dataclass(frozen=True, eq=False, repr=False)
class QuantileRegressionFit(BaselineFit):
    """For each of the `levels`, an intercept and a row of slopes. `scale` is the values' standard deviation."""

    lags: tuple[int, ...]
    levels: Floats
    intercepts: Floats
    slopes: Floats
    scale: float

    forecasts_exog = True

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row for each level."""
        names = ["intercept", *(f"lag {lag}" for lag in self.lags), *self.history.exog_names]
        return pd.DataFrame(np.column_stack([self.intercepts, self.slopes]), pd.Index(self.levels, name="level"), names)

    def _quantiles(self, states: Floats) -> Floats:
        return np.sort(self.intercepts + states @ self.slopes.T) + SCALE_FLOOR * self.scale * ndtri(self.levels)

    def _one_step(self, origins: Ints) -> Distribution:
        past = interpolated(self.history.values)[np.maximum(origins[:, None] + 1 - np.array(self.lags, int), 0)]
        return from_quantiles(self.levels, self._quantiles(np.hstack([past, filled_exog(self.history)[origins]])))

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        def draw(states: Floats) -> Floats:
            return from_quantiles(self.levels, self._quantiles(states)).sample(1, rng)[:, 0]

        return self._recursion(draw, self.lags, paths, exog, rng)

    def summary(self) -> Summary:
        """The coefficients at each level."""
        return self._summary("Linear quantile regression", {}, [self.coefficients])
