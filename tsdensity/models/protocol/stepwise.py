"""Forecasts from many origins by a fit that has only `append` and `forecast`, and is shown nothing later."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tsdensity._util.arrays import Ints
from tsdensity._util.errors import InputError, OutOfScaleWarning, warn
from tsdensity._util.held_warnings import held_warnings
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.partitioned import stack
from tsdensity.distributions.predictive import Predictive
from tsdensity.series.history import History
from tsdensity.series.layout import following


def appended(fit: Any, history: History, seen: int, stop: int) -> Any:
    """The fit after the rows from `seen` up to `stop`. Its `append` may return a new fit, or change it in place."""
    if stop <= seen:
        return fit
    new, regressors = history.to_pandas(seen, stop)
    with held_warnings() as held:
        longer = fit.append(new, **regressors)
    for message, category in held:
        # These rows are the series' own, so they cannot be another quantity given by mistake.
        if category is not OutOfScaleWarning:
            warn(message, category)
    return fit if longer is None else longer


def origin_by_origin(forecast: Callable[[int, int], Distribution], origins: Ints, steps: Ints) -> Distribution:
    """A row for each pair, from one call of forecast(origin, horizon) for each origin, in ascending order."""
    order = np.argsort(origins, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(origins[order])) + 1)
    parts = [forecast(int(origins[rows[0]]), int(steps[rows].max())).take(steps[rows] - 1) for rows in groups]
    whole = stack(parts)
    return whole if (np.diff(order) > 0).all() else whole.take(np.argsort(order))


def forecast_stepwise(
    fit: Any, history: History, seen: int, origins: Ints, steps: Ints, cumulative: bool = False, **options: Any
) -> Distribution:
    """A row for each pair of an origin and a step, by a fit that has seen the first `seen` rows of the history."""
    if origins.min() < seen - 1:
        raise InputError(
            f"This fit has seen {seen:,} rows and is not replayable, so it cannot go back to row {origins.min():,}. "
            "Fit it on the rows up to the first origin, and pass the whole history as along=."
        )
    options |= {"cumulative": True} if cumulative else {}

    def forecast(origin: int, horizon: int) -> Distribution:
        nonlocal fit, seen
        fit, seen = appended(fit, history, seen, origin + 1), origin + 1
        return checked_forecast(fit, history, origin, horizon, **options).distribution

    return origin_by_origin(forecast, origins, steps)


def checked_forecast(fit: Any, history: History, origin: int, horizon: int, **options: Any) -> Predictive:
    """The forecast of a fit that has seen the history up to the origin, with the regressors that are known ahead."""
    if history.known_names:
        future = following(history.calendar, history.index[: origin + 1], horizon)
        options["known_exog"] = history.with_known(horizon, origin=origin).known_frame(origin + 1, future)
    forecast = fit.forecast(horizon, **options)
    if not isinstance(forecast, Predictive) or len(forecast) != horizon:
        raise InputError("The fit's forecast(horizon) must return a Predictive with a row for each step.")
    return forecast
