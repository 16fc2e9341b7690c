"""`AutoDensity`: the default pool, and which members a series gets."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_HORIZON, check_count, look_up
from tsdensity._util.errors import ConstantSeriesWarning, warn
from tsdensity.distributions.bounds import Bounds, BoundsLike
from tsdensity.distributions.predictive import Predictive
from tsdensity.kde.transitions import robust_scale
from tsdensity.models.base import Model, check_within
from tsdensity.models.location_scale.members import (
    MEANS,
    FilteredDensity,
    LevelDensity,
    LocalLinearDensity,
    Member,
    PlainDensity,
    RandomWalkDensity,
    ShearedDensity,
    TrendDensity,
)
from tsdensity.models.pool.constant import ConstantFit, Unmoving
from tsdensity.models.pool.forecaster import Combination
from tsdensity.models.pool.pool import estimate_pool
from tsdensity.models.protocol.estimated import Specification
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import Support, first_row, moves_in_steps
from tsdensity.series.history import History

_FEWEST_FOR_STATES, _FEWEST_FOR_LINES = 60, 100
"""Transitions. With fewer, a member that leans on the state can learn too little of it."""

_LONG = 1000
"""Transitions. This many settle the log scale's shift, which can make it the plain scale. And a series that has not
wandered in this many needs no smoother beside the autoregressions."""

_UNPREDICTABLE, _LAGS, _BINS = 0.05, 3, 6
"""If a long series' last values explain less than this share of the next, as with returns, only the scale matters."""

_WANDERING = 0.3
"""Where changes are this small beside the level's spread, a member that cannot extrapolate is of no use."""

_REGRESSION_BONUS, _HALF_BONUS_AT = 3, 200
"""A long sample lets an autoregression mimic the smoothers, so its prior weight grows by so much, and half by then."""

_LOG_WORTHY = 1.5
"""Below this ratio of the largest value to the smallest, the log scale is nearly the plain one."""


def _explained(values: Floats) -> float:
    """The share of the ranks' variance that an additive step function of the last few values explains."""
    ranks = (pd.Series(values).rank().to_numpy() - 0.5) / len(values)
    steps = np.eye(_BINS)[(ranks * _BINS).astype(int)]
    design = np.hstack([steps[_LAGS - lag : len(steps) - lag] for lag in range(1, _LAGS + 1)])
    target = ranks[_LAGS:] - 0.5
    slopes = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), target @ design)
    return float(target @ design @ slopes / (target @ target))


def candidates(values: Floats, mean: str) -> dict[Member, float]:
    """The members for a series, with their prior weights."""
    observed = values[~np.isnan(values)]
    changes = np.diff(observed)
    if mean != "auto":
        return {FilteredDensity(mean=mean): 1.0}  # type: ignore[arg-type]
    if moves_in_steps(values):
        return {RandomWalkDensity(drift=False): 1.0}
    count = len(changes)
    wanders = robust_scale(changes) < _WANDERING * robust_scale(observed)
    is_short = count < _FEWEST_FOR_STATES
    regression = 1 + _REGRESSION_BONUS * count / (count + _HALF_BONUS_AT)
    scales = [False]
    sizes = np.abs(observed)
    if (observed.min() >= 0 or observed.max() < 0) and sizes.max() > _LOG_WORTHY * sizes.min():
        scales = [False, True] if count < _LONG else [True]
    if count >= _LONG and _explained(observed) < _UNPREDICTABLE:
        return {FilteredDensity(log=scales[-1]): 1.0}
    priors: dict[Member, float] = {}
    for log in scales:
        priors[FilteredDensity(log=log)] = regression
        if wanders or count < _LONG:
            priors |= {LevelDensity(log=log): 1, TrendDensity(log=log): 1}
        if not is_short:
            priors[ShearedDensity(log=log)] = regression
        # A few noisy values make the upper tail of a random walk in logarithms absurd.
        if (is_short and not log) or (wanders and not is_short):
            priors[RandomWalkDensity(log=log)] = 1
    # These two depend little on the scale, so one serves.
    if not (wanders or is_short):
        priors[PlainDensity(log=scales[-1])] = 1
    if not wanders and count >= _FEWEST_FOR_LINES:
        priors[LocalLinearDensity(log=scales[-1])] = 1
    return priors


@dataclass(frozen=True, kw_only=True)
class AutoDensity(Specification):
    """The default forecaster: a `Pool` of location-scale models whose innovations have kernel-estimated densities.

    Its members are autoregressions, exponential smoothers, a random walk and kernel estimates of the transition, on
    the series' own scale and, if it is never negative, on a log scale too. All allow for the calendar, regressors,
    one-off values and level shifts. A constant series is forecast as that constant, with a warning.

    Args:
        seasons: "auto" takes the calendar's cycles and special days or, if it has none, up to two periods from the
            data. Or give periods in steps, as in `12` or `[48, 336]`, or None for no calendar effects.
        bounds: The least and greatest possible value, such as `(0, None)`.
        holidays: A country ("DE"), a subdivision ("DE-BY"), a market ("XNYS"), dates, or a list of these.
        mean: "zero" or "constant" says that the series, like most returns, cannot be predicted from its past.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = AutoDensity().fit(tsd.datasets.load("elnino"))
        >>> fit.seasons, len(fit.forecast(3))
        ((12,), 3)
    """

    mean: Literal["auto", "zero", "constant"] = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        look_up("mean", self.mean, MEANS)

    def estimate(self, series: Prepared) -> Combination:
        values = series.history.values
        self.setting(series.history, log=False)
        priors = candidates(values[first_row(values) :], self.mean)
        return estimate_pool(self, series, list(priors), np.array(list(priors.values())), is_linear=len(priors) == 1)

    def _fit_constant(self, history: History) -> ConstantFit:
        check_within(Bounds.parse(self.bounds), history.values, history.index)
        warn(
            f"The series is constant (every value is {history.values[0]:g}), so the forecast is that value. Check that "
            "the right column was chosen.",
            ConstantSeriesWarning,
        )
        return ConstantFit(
            history, self, len(history), Support(len(history), Bounds.parse(self.bounds)), Unmoving(self)
        )


def default_model(bounds: BoundsLike = None, holidays: Any = None) -> Model:
    """The model of every function that can be called without one."""
    return AutoDensity(bounds=bounds, holidays=holidays)


def forecast(
    x: Any,
    horizon: int = 1,
    *,
    cumulative: bool = False,
    bounds: BoundsLike = None,
    freq: Any = None,
    exog: Any = None,
    known_exog: Any = None,
    holidays: Any = None,
) -> Predictive:
    """Fit the default model to a series and forecast its next `horizon` values, or their running sum.

    `freq`, `exog` and `known_exog` are as for `Model.fit`; `known_exog` must run on through the horizon. `bounds` and
    `holidays` are as for `AutoDensity`.

    Examples:
        >>> import tsdensity as tsd
        >>> forecast(tsd.datasets.load("sunspots"), horizon=3).index.year.tolist()
        [2009, 2010, 2011]
    """
    check_count("horizon", horizon, MAX_HORIZON)
    return default_model(bounds, holidays).fit(x, exog, freq, known_exog).forecast(horizon, cumulative)
