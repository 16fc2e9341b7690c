"""The `tsdensity` command. Each subcommand has a file of its own name and a place in the table below."""

from importlib import import_module

import click

from tsdensity.cli.messages import Program

COMMANDS = {
    "forecast": "Forecast the distribution of a series' next values.",
    "backtest": "Judge a model by its forecasts of the series' own past.",
    "risk": "Measure a portfolio's value at risk and shortfall, in money.",
    "montecarlo": "Check the asymptotic theory by simulation.",
    "datasets": "List the bundled data sets, or print one.",
}


class _LazyProgram(Program):
    """Holds only each subcommand's name and summary, and imports the one that is run."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, listed, rest = super().resolve_command(ctx, args)
        return name, listed and getattr(import_module(f"{__name__}.{name}"), str(name)), rest


@click.group(
    cls=_LazyProgram,
    commands=[click.Command(name, help=summary) for name, summary in COMMANDS.items()],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="tsdensity")
def main() -> None:
    """Predictive densities, distributions and quantiles for time series.

    Results go to standard output, and notes to standard error. To begin:

    \b
      tsdensity forecast --dataset wti --returns --horizon 10
    """
