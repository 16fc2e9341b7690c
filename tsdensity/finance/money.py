"""From forecasts of percent log returns to prices, and to profit and loss."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.distributions.origin import Origin
from tsdensity.distributions.predictive import Predictive
from tsdensity.models.joint.forecast import JointForecast
from tsdensity.models.joint.weights import by_column, gain
from tsdensity.series.history import as_history


def _growth(returns: Floats) -> Floats:
    return np.exp(returns / 100)


def _log_return(growth: Floats) -> Floats:
    return 100 * np.log(growth)


def _amount(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise InputError(f"{name} must be one finite number, not {value!r:.60}.")
    return float(value)


def last_price(price: Any) -> float:
    """A positive number, or the latest of a series."""
    last = _amount("The price", as_history(price).values[-1] if np.ndim(price) else price)
    if last <= 0:
        raise InputError(f"The price must be positive, not {last:g}. Log returns say nothing about other prices.")
    return last


def _check_summed(origin: Origin | None) -> None:
    if origin is not None and not origin.cumulative and origin.steps.max(initial=1) > 1:
        raise InputError(
            "This forecast is of each step's own return, but money depends on the return since the last price. Make it "
            "with cumulative=True."
        )


def _grown(forecast: Predictive) -> Predictive:
    """What one unit held at the origin is worth, there and on the dates before."""
    if not isinstance(forecast, Predictive):
        raise InputError(
            f"Pass a forecast such as fit.forecast(10, cumulative=True), not a {type(forecast).__name__}. Of a joint "
            "forecast, pass joint[name]."
        )
    _check_summed(origin := forecast.origin)
    grown = replace(forecast, origin=origin and replace(origin, cumulative=True)).transform(_growth, _log_return)
    # A price is no running sum, and a plot must not call it one.
    return replace(grown, origin=grown.origin and replace(grown.origin, cumulative=False))


def prices(forecast: Predictive, price: Any) -> Predictive:
    """The distributions of the price, p · exp(r/100), from those of the percent log return r since the origin.

    Its `plot` is the price fan.

    Args:
        forecast: A forecast of one step, or a cumulative one, from a fit on `returns`.
        price: The price at the origin, or the series of prices that ends there.

    Examples:
        >>> from scipy import stats
        >>> prices(Predictive.from_scipy(stats.norm(0, 10)), 50).quantile([0.05, 0.5]).round(2).to_numpy().tolist()
        [[42.42, 50.0]]
    """
    grown = _grown(forecast)
    if isinstance(price, pd.Series) and isinstance(price.index, pd.DatetimeIndex) and grown.origin is not None:
        end, start = price.dropna().index.max(), grown.origin.index[-1]
        if isinstance(start, pd.Timestamp) and end != start:
            raise InputError(f"The prices end on {end}, but the forecast starts from {start}. Give that date's price.")
    return grown * last_price(price)


def _position(forecast: Callable[[], Predictive], amount: float) -> Predictive:
    return profit_and_loss(forecast(), amount)


def profit_and_loss(forecast: Any, position: Any) -> Any:
    """The distributions of v · (exp(r/100) − 1): what a position worth v at the origin gains if it is left alone.

    Each position is revalued exactly, so a long one cannot lose more than it is worth, and a short one can. Losses
    are negative: the value at risk is `quantile(0.01)`.

    Args:
        forecast: A forecast of one step, or a cumulative one, of percent log returns. It may be a joint one.
        position: The amount of money, negative if short. For a joint forecast, a dict or Series of them by column.

    Returns:
        A `Predictive`; or a joint forecast of the positions' gains, whose `portfolio()` is their total.

    Examples:
        >>> from scipy import stats
        >>> returns = Predictive.from_scipy(stats.norm(0, 10))
        >>> [round(profit_and_loss(returns, amount).quantile(0.01).item()) for amount in (1000, -1000)]
        [-208, -262]
    """
    if not isinstance(forecast, JointForecast):
        return replace((_grown(forecast) - 1) * _amount("The position", position), name="profit and loss")
    _check_summed(forecast.origin)
    amounts = by_column(position, forecast.names, "the positions")
    held = np.flatnonzero(amounts)
    names, amounts = tuple(forecast.names[column] for column in held), amounts[held]
    exact = {
        name: partial(_position, forecast.exact[name], amount)
        for name, amount in zip(names, amounts, strict=True)
        if name in forecast.exact
    }
    draws, origin = gain(forecast.draws[:, held]) * amounts[:, None], forecast.origin
    if origin is not None:
        # Each past step's gain on today's holdings, so that a fan's history is their value. A holiday has none.
        past = np.nan_to_num(origin.values[:, held])
        origin = replace(origin, values=-amounts * _growth(past.cumsum(axis=0) - past.sum(axis=0)) * gain(-past))
    return replace(forecast, draws=draws, names=names, origin=origin, exact=exact, limits=None)
