"""`tsdensity risk`."""

import os
from functools import partial

import click
import numpy as np
import pandas as pd

from tsdensity._util.checks import MAX_HORIZON, check_count, check_probability
from tsdensity._util.errors import InputError
from tsdensity._util.parallel import check_jobs
from tsdensity.cli.inputs import Source, hint_options
from tsdensity.cli.messages import note
from tsdensity.cli.options import NumberList
from tsdensity.cli.outputs import Output, output_options
from tsdensity.cli.panels import jobs_option
from tsdensity.cli.pictures import Pictures, picture_options
from tsdensity.cli.positions import read_holdings, returns_of
from tsdensity.finance.money import profit_and_loss
from tsdensity.io.hints import Hints
from tsdensity.io.positions import Kind
from tsdensity.models.joint.model import JointDensity
from tsdensity.models.pool.auto import AutoDensity
from tsdensity.plots.files import on_axes
from tsdensity.plots.style import USUAL
from tsdensity.report.risk import Risk, risk_page
from tsdensity.series.kept_freq import keep_freq
from tsdensity.series.labels import show_label
from tsdensity.series.table import frame_of


def _tail(option: str, level: float) -> float:
    """The probability of the losses' tail. Risk desks name it by the confidence as often as by itself."""
    check_probability(option, level)
    return min(level, round(1 - level, 15))


def _check_not_written(inputs: tuple[str, ...], *outputs: os.PathLike[str] | None) -> None:
    for output in filter(os.path.isfile, filter(None, outputs)):
        if any(os.path.isfile(path) and os.path.samefile(path, output) for path in inputs):
            raise InputError(
                f"{output} holds the positions, and writing there would destroy them. Choose another name."
            )


@click.command()
@click.argument("file", required=False)
@click.option(
    "-p",
    "--positions",
    metavar="LIST|FILE",
    required=True,
    multiple=True,
    help="The money in each series, negative if short: KO=250000,PEP=-1e5, or a file of names and amounts.",
)
@click.option(
    "--shares/--money",
    default=None,
    help="The amounts are numbers of shares, valued at the last price, or money. By default a file's headings say.",
)
@click.option(
    "-n", "--horizon", type=NumberList(int), default="1,10", show_default=True, help="The days over which to hold."
)
@click.option("--level", type=float, default=0.01, show_default=True, help="Of the value at risk; 0.99 is the same.")
@click.option("--shortfall", type=float, default=0.025, show_default=True, help="The level of the expected shortfall.")
@click.option(
    "--mean",
    type=click.Choice(["zero", "constant", "auto"]),
    default="zero",
    show_default=True,
    help="The model of each series' expected log return.",
)
@click.option("--from-returns", is_flag=True, help="The file holds percent log returns, and not prices.")
@click.option("--dataset", metavar="NAME", help="Use a bundled data set in place of FILE.")
@click.option("--id-column", "names", metavar="NAME", help="The column that names the series of a long table.")
@click.option("-c", "--column", metavar="NAME", help="The column of prices in a long table.")
@click.option("--freq", metavar="FREQ", help="The calendar: trading, XNYS, weekly, ...")
@jobs_option
@hint_options
@picture_options
@output_options
def risk(
    file: str | None,
    positions: tuple[str, ...],
    shares: bool | None,
    horizon: tuple[int, ...],
    level: float,
    shortfall: float,
    mean: str,
    from_returns: bool,
    dataset: str | None,
    names: str | None,
    column: str | None,
    freq: str | None,
    jobs: int | None,
    hints: Hints,
    pictures: Pictures,
    output: Output,
) -> None:
    """Measure a portfolio's value at risk and expected shortfall, in money.

    FILE has a column of prices for each series, all in one currency. For each horizon the result has a row for the
    portfolio and one for each position held alone, with its contribution to the portfolio's shortfall. Losses are
    negative.
    """
    horizons = sorted({check_count("Each of --horizon", steps, MAX_HORIZON) for steps in horizon})
    level, shortfall = _tail("--level", level), _tail("--shortfall", shortfall)
    check_jobs(jobs)
    if column is not None and names is None:
        raise click.UsageError("--column goes with --id-column. In a wide table, --positions names the columns.")
    _check_not_written(positions, output.path, pictures.plot, pictures.report)
    source = Source(file, dataset, column, freq, False, False, (), (), hints)
    kind: Kind | None = None if shares is None else "shares" if shares else "money"
    amounts, table = read_holdings(source, names, positions, kind, has_prices=not from_returns)
    returns: pd.DataFrame = keep_freq(frame_of(table), table.calendar) if from_returns else returns_of(table)
    fit = JointDensity(AutoDensity(mean=mean, seasons=None)).fit(returns, n_jobs=jobs)  # type: ignore[arg-type]
    forecast = fit.forecast(horizons[-1], cumulative=True, steps=[1, *horizons])
    result = Risk(fit, forecast, profit_and_loss(forecast, amounts), amounts, np.array(horizons), level, shortfall)
    note(
        f"Risk after {show_label(fit.history.index[-1])}: value at risk at {100 * level:g}%, expected shortfall and "
        f"contributions at {100 * shortfall:g}%. Losses are negative."
    )
    output.write(result.table)
    pictures.write(
        on_axes(partial(result.gains.plot_contributions, level=shortfall), USUAL), partial(risk_page, result)
    )
