"""The options that say which series to read."""

from dataclasses import dataclass

import click
import pandas as pd

from tsdensity import datasets, transforms
from tsdensity._util.errors import InputError, RepeatedDatesError
from tsdensity.cli.messages import remark
from tsdensity.cli.options import option_group
from tsdensity.io.reading import Hints, history_of, read_table
from tsdensity.io.table import Table
from tsdensity.series.history import History, as_history


@dataclass(frozen=True)
class Source:
    """Where the data is, and how to prepare it."""

    file: str | None
    dataset: str | None
    column: str | None
    freq: str | None
    returns: bool
    differences: bool
    hints: Hints

    def __post_init__(self) -> None:
        if (self.file is None) == (self.dataset is None):
            raise click.UsageError("Give one input: a FILE, - for standard input, or --dataset NAME.")
        if self.returns and self.differences:
            raise click.UsageError("Give --returns or --differences, not both.")

    def table(self) -> Table:
        """The whole table, for a command that takes several series from it."""
        return read_table(datasets.path(self.dataset or "") if self.file is None else self.file, self.hints)

    def prepare(self, series: pd.Series | History) -> History:
        """A series on its calendar, as returns or differences if those were asked for."""
        history = series if isinstance(series, History) else as_history(series, freq=self.freq)
        if self.returns:
            return transforms.returns(history)
        return transforms.differences(history) if self.differences else history

    def history(self) -> History:
        """The one series to model. Says on standard error what was read."""
        try:
            history, notes = history_of(self.table(), self.column, self.freq)
        except RepeatedDatesError as error:
            remedy = "For a long table of many series, add --panel, and --id-column NAME unless unique_id names them."
            raise InputError(f"{error} {remedy}") from None
        for line in notes:
            remark(line)
        return self.prepare(history)

    def describe(self, value: float) -> str:
        """A prepared value in words."""
        if self.returns:
            return f"the return was {value:.8g}%"
        return f"the {'change' if self.differences else 'value'} was {value:.8g}"

    def caption(self, history: History) -> str:
        """The prepared series' name for a picture, which shows nothing else of how it was made."""
        return f"{history.name}{' (log return, %)' * self.returns}{' (change)' * self.differences}"


_hint_options = option_group(
    "hints",
    Hints,
    click.option("--date-column", metavar="NAME", help="The column of dates; none takes the rows in order."),
    click.option("--day-first/--month-first", "dayfirst", default=None, help="How to read 01/02/2024."),
    click.option("--date-format", metavar="FORMAT", help="An unusual spelling of dates, such as %Y/%j."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--delimiter", metavar="CHAR", help="The character between cells, or tab or space."),
    click.option("--missing", metavar="TEXT", multiple=True, help="A further mark for a missing value. Repeatable."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook, by name or by number from 1."),
)

input_options = option_group(
    "source",
    Source,
    click.argument("file", required=False),
    click.option("--dataset", metavar="NAME", help="Use a bundled data set in place of FILE."),
    click.option("-c", "--column", metavar="NAME", help="The column of values, by name or by number from 1."),
    click.option("--freq", metavar="FREQ", help="The calendar: daily, trading, monthly, irregular, 15min, ..."),
    click.option("--returns", is_flag=True, help="Turn prices into percent log returns."),
    click.option("--differences", is_flag=True, help="Turn levels into changes."),
    _hint_options,
)
