"""The one-line forecast."""

from typing import Any

from tsdensity._util.checks import MAX_HORIZON, check_count
from tsdensity.distributions.bounds import BoundsLike
from tsdensity.distributions.predictive import Predictive
from tsdensity.models.base import Model
from tsdensity.models.pool.auto import AutoDensity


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
