"""`forecast_panel`, `fit_panel` and `backtest_panel`."""

from collections.abc import Hashable
from functools import partial
from operator import methodcaller
from typing import Any

import pandas as pd

from tsdensity._util.checks import MAX_HORIZON, check_count, check_model
from tsdensity._util.errors import InputError
from tsdensity.distributions.predictive import Predictive
from tsdensity.evaluation.backtesting import backtest
from tsdensity.evaluation.record import Backtest
from tsdensity.models.base import Model
from tsdensity.models.pool.auto import default_model
from tsdensity.models.protocol.estimated import fit_model
from tsdensity.panels.each import for_each, warn_of
from tsdensity.panels.fit import PanelFit, PanelModel
from tsdensity.panels.pooling import can_pool, for_backtests, for_forecasts
from tsdensity.panels.regressors import Inputs, Layout, with_future, with_usual_calendar
from tsdensity.panels.results import PanelBacktest, PanelForecast
from tsdensity.series.calendars.offsets import named_calendar


def _chosen(model: Any, holidays: Any) -> Any:
    if model is None:
        return default_model(holidays=holidays)
    check_model(model, "model")
    if holidays is not None:
        raise InputError("holidays is for the default model. Give it to your model, as in AutoDensity(holidays=...).")
    return model


def _forecast(model: Any, horizon: int, cumulative: bool, freq: Any, inputs: Inputs) -> Predictive:
    # A user's own model need not know the options that are not in use.
    options: dict[str, Any] = {"cumulative": True} if cumulative else {}
    timing = {} if freq is None else {"freq": freq}
    if not (inputs.pieces or inputs.usual):
        return model.fit(inputs.x, **timing).forecast(horizon, **options)
    history = inputs.history(freq)
    lead = 0 if cumulative else inputs.lead(history, horizon)
    history = with_future(history, lead + horizon)
    if history.known_names and not isinstance(model, Model):
        # As in a backtest, it gets aligned rows: the past ones in `fit` and the future ones in `forecast`.
        options["known_exog"] = history.known_frame(len(history), history.future(lead + horizon))
    return fit_model(model, history, **timing).forecast(lead + horizon, **options).iloc[lead:]


def _backtest(model: Any, settings: dict[str, Any], inputs: Inputs) -> Backtest:
    return backtest(model, inputs.x, **inputs.regressors(), **settings, n_jobs=1, progress=False)._with_fitter(None)


def forecast_panel(
    frame: Any,
    horizon: int = 1,
    model: Any = None,
    n_jobs: int | None = None,
    *,
    cumulative: bool = False,
    freq: Any = None,
    exog: Any = None,
    known_exog: Any = None,
    holidays: Any = None,
    id_column: Hashable = None,
    time_column: Hashable = None,
    value_column: Hashable = None,
    progress: bool | None = None,
    pooled: bool = True,
) -> PanelForecast:
    """Fit a model to each series of a frame, and forecast each from its own last value.

    A series that fails is left out, named in a warning and explained in `errors`. If all fail, that is an error.

    Args:
        frame: Long, with the columns `unique_id`, `ds` and `y`; or wide, with a column for each series and the dates
            as its index; or a dict of series.
        horizon: How many steps ahead.
        model: By default that of `forecast`.
        n_jobs: How many workers; -1 is all cores. None is one, unless `joblib.parallel_config` says otherwise.
        cumulative: Forecast the running sum.
        freq: The calendar of all the series; by default each one's own is inferred.
        exog: Regressors as for `Model.fit`: the names of some of the frame's columns; or a long frame of them; or a
            frame by date, for all the series; or a dict of frames by series.
        known_exog: Regressors that are known ahead, in the same forms. A frame may hold only the future rows of
            columns that `frame` has too, as Nixtla's `X_df` does.
        holidays: Those of the default model, as for `AutoDensity`.
        id_column: The column that names the series, if not `unique_id`. It makes the frame a long one.
        time_column: The column of dates, if not `ds`.
        value_column: A long frame's column of values, if not `y`.
        progress: Whether to draw a bar on standard error; by default only on a terminal.
        pooled: Whether the series learn together, if the model can: they share the direct member's transitions and the
            evidence for the weights. With False each gets the forecast that it would get alone.

    Examples:
        >>> import tsdensity as tsd
        >>> series = {name: tsd.datasets.load(name) for name in ("gdp_growth", "tbill")}
        >>> forecast_panel(series, horizon=2, model=tsd.GaussianAR()).to_nixtla(name="ar").columns.tolist()
        ['unique_id', 'ds', 'ar', 'ar-lo-90', 'ar-hi-90']
    """
    model = _chosen(model, holidays)
    series = Layout(id_column, time_column, value_column).inputs(frame, exog=exog, known_exog=known_exog)
    series = with_usual_calendar(series) if pooled and can_pool(model) else series
    check_count("horizon", horizon, MAX_HORIZON)
    each = for_forecasts(model, series.values(), methodcaller("history", freq), pooled, horizon, n_jobs)
    work = partial(_forecast, each, horizon, cumulative, freq)
    results, errors = for_each(work, series, n_jobs, progress, "Forecasting")
    warn_of(errors, len(series))
    return PanelForecast(results, errors, model, n_jobs, progress)


def fit_panel(
    frame: Any,
    model: Any = None,
    n_jobs: int | None = None,
    *,
    freq: Any = None,
    exog: Any = None,
    known_exog: Any = None,
    holidays: Any = None,
    id_column: Hashable = None,
    time_column: Hashable = None,
    value_column: Hashable = None,
    progress: bool | None = None,
    pooled: bool = True,
) -> PanelFit:
    """Fit a model to each series of a frame, to `forecast`, `append` and `save`. The arguments are `forecast_panel`'s.

    Examples:
        >>> import tsdensity as tsd
        >>> series = {name: tsd.datasets.load(name) for name in ("gdp_growth", "tbill")}
        >>> panel = fit_panel({name: x[:-1] for name, x in series.items()}, tsd.GaussianAR()).append(series)
        >>> len(panel["tbill"].history) == len(series["tbill"]), list(panel.forecast(2))
        (True, ['gdp_growth', 'tbill'])
    """
    layout, regressors = Layout(id_column, time_column, value_column), {"exog": exog, "known_exog": known_exog}
    columns = tuple(layout.columns_inside(frame, **regressors).items())
    if isinstance(freq, pd.offsets.BaseOffset):
        # A file cannot hold an offset.
        freq = named_calendar(freq) if hasattr(freq, "holidays") else freq.freqstr
    specification = PanelModel(_chosen(model, holidays), bool(pooled), freq, layout, columns)
    series = layout.inputs(frame, **regressors)
    series = with_usual_calendar(series) if pooled and can_pool(specification.model) else series
    return specification.fit(series, n_jobs, progress)


def backtest_panel(
    frame: Any,
    horizon: int = 1,
    model: Any = None,
    n_jobs: int | None = None,
    *,
    start: Any = None,
    refit: int | None = 250,
    window: int | None = None,
    cumulative: bool = False,
    step: int = 1,
    all_horizons: bool = False,
    freq: Any = None,
    exog: Any = None,
    known_exog: Any = None,
    holidays: Any = None,
    id_column: Hashable = None,
    time_column: Hashable = None,
    value_column: Hashable = None,
    progress: bool | None = None,
    pooled: bool = True,
) -> PanelBacktest:
    """Backtest a model on each series of a frame.

    `start`, `refit`, `window`, `step` and `all_horizons` are those of `backtest`, and apply to each series on its own:
    give `start` as a date to begin all together. The other arguments are those of `forecast_panel`. What the series
    share is estimated up to eight times, and no forecast sees any series' values after its origin.

    Examples:
        >>> import tsdensity as tsd
        >>> series = {name: tsd.datasets.load(name) for name in ("gdp_growth", "tbill")}
        >>> backtest_panel(series, model=tsd.GaussianAR(), start="1990").scores().index.tolist()
        ['gdp_growth', 'tbill']
    """
    model = _chosen(model, holidays)
    series = Layout(id_column, time_column, value_column).inputs(frame, exog=exog, known_exog=known_exog)
    schedule = {"start": start, "refit": refit, "horizon": horizon, "window": window, "cumulative": cumulative}
    settings = schedule | {"step": step, "all_horizons": all_horizons, "freq": freq}
    check_count("horizon", horizon, MAX_HORIZON)
    each = for_backtests(model, series.values(), methodcaller("history", freq), pooled, settings, n_jobs)
    records, errors = for_each(partial(_backtest, each, settings), series, n_jobs, progress, "Backtesting")
    results = {name: record._with_fitter(each) for name, record in records.items()}
    warn_of(errors, len(series))
    return PanelBacktest(results, errors, model, n_jobs, progress)
