"""`tsdensity forecast`."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import click
import pandas as pd

from tsdensity._util.checks import MAX_HORIZON, check_count, check_probability
from tsdensity.cli.inputs import Prepared, Source, input_options
from tsdensity.cli.messages import note
from tsdensity.cli.models import model_options
from tsdensity.cli.options import NumberList
from tsdensity.cli.outputs import Output, output_options
from tsdensity.cli.panels import Panel, jobs_option, panel_options
from tsdensity.cli.pictures import Pictures, picture_options
from tsdensity.distributions.predictive import Predictive
from tsdensity.panels.pooling import for_forecasts, sample_of
from tsdensity.panels.tables import forecast_table
from tsdensity.plots.files import on_axes
from tsdensity.plots.style import WIDE
from tsdensity.series.labels import show_label


def _forecast(fit: Any, series: Prepared, horizon: int | None, cumulative: bool) -> Predictive:
    return fit.forecast(horizon or series.steps or 1, cumulative=cumulative, exog=series.exog)


def _series_table(
    horizon: int | None, cumulative: bool, tabulate: Callable[[Predictive], pd.DataFrame], model: Any, series: Prepared
) -> pd.DataFrame:
    """The rows of one series in a panel's table."""
    return tabulate(_forecast(model.fit(series.history), series, horizon, cumulative))


def _shared(
    model: Any,
    horizon: int | None,
    jobs: int | None,
    items: Collection[Any],
    read: Callable[[Any], Prepared],
    pooled: bool,
) -> Any:
    horizon = horizon or max((series.steps or 1 for series in sample_of(items, read)), default=1)
    return for_forecasts(model, items, lambda item: read(item).history, pooled, horizon, jobs)


@click.command()
@click.option("-n", "--horizon", type=int, help="How many steps ahead.  [default: the file's future rows, or 1]")
@click.option(
    "-q",
    "--quantiles",
    type=NumberList(),
    default="0.05,0.5,0.95",
    show_default=True,
    help="Levels of the quantiles, as fractions.",
)
@click.option(
    "--shortfall",
    type=float,
    default=0.05,
    show_default=True,
    help="Level of the expected shortfall. One above 0.5 means the upper tail.",
)
@click.option("--cumulative", is_flag=True, help="Forecast the running sum, such as the return over all the days.")
@click.option("--summary", is_flag=True, help="Also describe the fitted model, on standard error.")
@panel_options
@jobs_option
@model_options
@input_options
@picture_options
@output_options
def forecast(
    source: Source,
    model: Any,
    output: Output,
    pictures: Pictures,
    panel: Panel | None,
    jobs: int | None,
    horizon: int | None,
    quantiles: tuple[float, ...],
    shortfall: float,
    cumulative: bool,
    summary: bool,
) -> None:
    """Forecast the distribution of a series' next values.

    FILE is delimited text, an Excel workbook or Parquet; - is standard input. The result has a row for each future
    date, with the mean, the standard deviation, quantiles and the expected shortfall (the mean beyond a quantile).
    For a file with many series, add --panel.
    """
    check_count("--horizon", 1 if horizon is None else horizon, MAX_HORIZON)
    check_probability("Each of --quantiles", quantiles)
    check_probability("--shortfall", shortfall)
    if panel is not None:
        if summary:
            raise click.UsageError("--summary describes one series. Drop it, or drop --panel and give --column.")
        nixtla = panel.nixtla(model)
        tabulate = partial(forecast_table, quantiles, shortfall) if nixtla is None else nixtla.forecasts
        share, rows = partial(_shared, model, horizon, jobs), partial(_series_table, horizon, cumulative, tabulate)
        output.write(panel.table(source, share, rows, jobs))
        return
    series = source.series()
    history = series.history
    fit = model.fit(history)
    if summary:
        click.echo(fit.summary(), err=True)
    note(f"Forecast from {show_label(history.index[-1])}, when {source.describe(history.values[-1])}.")
    result = replace(_forecast(fit, series, horizon, cumulative), name=source.caption(history))
    table = result.to_frame(quantiles=quantiles, shortfall=shortfall)
    output.write(table)

    def page() -> Any:
        from tsdensity.report.forecast import forecast_page  # It loads the kernel estimate, which most runs do without.

        return forecast_page(fit, result, table)

    pictures.write(on_axes(result.plot, WIDE), page)
