"""`tsdensity forecast`."""

from typing import Any

import click

from tsdensity.cli.inputs import Source, input_options
from tsdensity.cli.messages import note
from tsdensity.cli.models import model_options
from tsdensity.cli.options import NumberList
from tsdensity.cli.outputs import Output, output_options
from tsdensity.core.checks import MAX_HORIZON, check_count, check_probability
from tsdensity.core.labels import show_label


@click.command()
@click.option("-n", "--horizon", type=int, default=1, show_default=True, help="How many steps ahead.")
@click.option(
    "-q",
    "--quantiles",
    type=NumberList(),
    default="0.05,0.5,0.95",
    show_default=True,
    help="Levels of the quantiles, as fractions.",
)
@click.option("--shortfall", type=float, default=0.05, show_default=True, help="Level of the expected shortfall.")
@click.option("--cumulative", is_flag=True, help="Forecast the running sum, such as the return over all the days.")
@click.option("--summary", is_flag=True, help="Also describe the fitted model, on standard error.")
@model_options
@input_options
@output_options
def forecast(
    source: Source,
    model: Any,
    output: Output,
    horizon: int,
    quantiles: tuple[float, ...],
    shortfall: float,
    cumulative: bool,
    summary: bool,
) -> None:
    """Forecast the distribution of a series' next values.

    FILE is delimited text, an Excel workbook or Parquet; - is standard input. The result has a row for each future
    date, with the mean, the standard deviation, quantiles and the expected shortfall (the mean below a quantile).
    """
    check_count("--horizon", horizon, MAX_HORIZON)
    check_probability("Each of --quantiles", quantiles)
    check_probability("--shortfall", shortfall)
    history = source.history()
    fit = model.fit(history)
    if summary:
        click.echo(fit.summary(), err=True)
    note(f"Forecast from {show_label(history.index[-1])}, when the value was {history.values[-1]:.8g}.")
    table = fit.forecast(horizon, cumulative=cumulative).to_frame(quantiles=quantiles, shortfall=shortfall)
    output.write(table)
