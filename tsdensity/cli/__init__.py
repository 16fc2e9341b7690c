"""The `tsdensity` command. Each subcommand has a file of its own and a place in the list below."""

import click

from tsdensity.cli.backtest import backtest
from tsdensity.cli.datasets import datasets
from tsdensity.cli.forecast import forecast
from tsdensity.cli.messages import Program
from tsdensity.cli.montecarlo import montecarlo

COMMANDS = [
    forecast,
    backtest,
    montecarlo,
    datasets,
]


@click.group(cls=Program, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tsdensity")
def main() -> None:
    """Predictive densities, distributions and quantiles for time series.

    Results go to standard output, and notes to standard error. To begin:

    \b
      tsdensity forecast --dataset wti --returns --horizon 10
    """
