"""The options that say which series to read."""

from dataclasses import dataclass

import click
import pandas as pd

from tsdensity import datasets, transforms
from tsdensity.cli.messages import note
from tsdensity.cli.options import option_group
from tsdensity.core.history import History, as_history
from tsdensity.io.reading import read_series


@dataclass(frozen=True)
class Source:
    """Where the data is, and how to prepare it."""

    file: str | None
    dataset: str | None
    column: str | None
    freq: str | None
    returns: bool
    differences: bool

    def __post_init__(self) -> None:
        if (self.file is None) == (self.dataset is None):
            raise click.UsageError("Give one input: a FILE, - for standard input, or --dataset NAME.")
        if self.returns and self.differences:
            raise click.UsageError("Give --returns or --differences, not both.")

    def prepare(self, series: pd.Series | History) -> History:
        """A series on its calendar, as returns or differences if those were asked for."""
        history = as_history(series, freq=self.freq)
        if self.returns:
            return transforms.returns(history)
        return transforms.differences(history) if self.differences else history

    def history(self) -> History:
        """The one series to model. Says on standard error what was read."""
        series = read_series(self.file or datasets.path(self.dataset or ""), self.column)
        history = as_history(series, freq=self.freq)
        note(f"Read {history.name}: {history.describe()}.")
        return self.prepare(history)


input_options = option_group(
    "source",
    Source,
    click.argument("file", required=False),
    click.option("--dataset", metavar="NAME", help="Use a bundled data set in place of FILE."),
    click.option("-c", "--column", metavar="NAME", help="The column of values, by name or by number from 1."),
    click.option("--freq", metavar="FREQ", help="The calendar: daily, trading, monthly, irregular, 15min, ..."),
    click.option("--returns", is_flag=True, help="Turn prices into percent log returns."),
    click.option("--differences", is_flag=True, help="Turn levels into changes."),
)
