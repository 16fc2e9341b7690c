"""The options that say which series to read."""

from dataclasses import dataclass, replace

import click
import pandas as pd

from tsdensity import datasets
from tsdensity._util.errors import InputError, RepeatedDatesError
from tsdensity.cli.messages import remark
from tsdensity.cli.options import option_group
from tsdensity.finance import transforms
from tsdensity.io.hints import Hints
from tsdensity.io.reading import future_of, history_of, read_table
from tsdensity.io.regressors import with_regressors
from tsdensity.io.repeats import one_row_each
from tsdensity.io.table import Table
from tsdensity.series.history import History, as_history


@dataclass(frozen=True)
class Prepared:
    """A series that is ready for a model.

    Attributes:
        steps: How many future steps the file has regressors for.
        exog: The future rows of `exog`, if it has any. Those of `known_exog` are in the history.
    """

    history: History
    steps: int
    exog: pd.DataFrame | None


def _find_all(table: Table, wanted: tuple[str, ...]) -> tuple[str, ...]:
    """Commas separate names, unless the whole is a column's name."""
    known = set(map(str.lower, table.positions))
    names = (name for text in wanted for name in ([text] if text.lower() in known else text.split(",")))
    return tuple(dict.fromkeys(map(table.find, names)))


@dataclass(frozen=True)
class Source:
    """Where the data is, and how to prepare it."""

    file: str | None
    dataset: str | None
    column: str | None
    freq: str | None
    returns: bool
    differences: bool
    exog: tuple[str, ...]
    known_exog: tuple[str, ...]
    hints: Hints

    def __post_init__(self) -> None:
        if (self.file is None) == (self.dataset is None):
            raise click.UsageError("Give one input: a FILE, - for standard input, or --dataset NAME.")
        if self.returns and self.differences:
            raise click.UsageError("Give --returns or --differences, not both.")

    @property
    def regressors(self) -> tuple[str, ...]:
        return self.exog + self.known_exog

    def opened(self, id_column: str | None = None) -> tuple["Source", Table]:
        """The whole table, and this source with its regressors named as the table names them."""
        file = datasets.path(self.dataset or "") if self.file is None else self.file
        table = read_table(file, self.hints, id_column)
        exog, known_exog = _find_all(table, self.exog), _find_all(table, self.known_exog)
        if both := set(exog) & set(known_exog):
            raise click.UsageError(f"Give {both.pop()!r} as --exog or as --known-exog, not both.")
        return replace(self, exog=exog, known_exog=known_exog), table

    def prepare(self, rows: pd.DataFrame, laid_out: History | None = None) -> Prepared:
        """The first column on its calendar and with its regressors, as returns or differences if those are wanted."""
        exog, known_exog = (rows[list(names)] if names else None for names in (self.exog, self.known_exog))
        for name in rows[list(self.exog)].select_dtypes(exclude="number"):
            raise InputError(f"--exog takes numbers, but {name!r} holds text. Give categories as --known-exog.")
        if laid_out is None or self.regressors:
            laid_out = as_history(rows.iloc[:, 0], exog, self.freq, known_exog)
        history = transforms.returns(laid_out) if self.returns else laid_out
        history = transforms.differences(history) if self.differences else history
        future = future_of(rows)[list(self.exog)].dropna(how="all")
        steps = len(history.known) - len(history) if self.known_exog else len(future)
        return Prepared(history, steps, future if len(future) else None)

    def series(self) -> Prepared:
        """The one series to model. Says on standard error what was read."""
        source, table = self.opened()
        rows = one_row_each(with_regressors(table, self.column, source.regressors), self.hints, self.freq, table.notes)
        try:
            history, notes = history_of(rows, self.freq)
        except RepeatedDatesError as error:
            remedy = "For a long table of many series, add --panel, and --id-column NAME unless unique_id names them."
            raise InputError(f"{error} {remedy}") from None
        for line in notes + table.notes:
            remark(line)
        prepared = source.prepare(rows, history)
        if source.regressors:
            names = ", ".join(map(repr, source.regressors))
            remark(f"Read the regressors {names}, with {prepared.steps:,} step(s) of their future.")
        for name in source.exog:
            if rows.loc[rows.index == history.index[-1], name].isna().all():
                remark(f"The regressor {name!r} has no value at the last date, from which the forecast starts.")
        return prepared

    def describe(self, value: float) -> str:
        """A prepared value in words."""
        if self.returns:
            return f"the return was {value:.8g}%"
        return f"the {'change' if self.differences else 'value'} was {value:.8g}"

    def caption(self, history: History) -> str:
        """The prepared series' name for a picture, which shows nothing else of how it was made."""
        return f"{history.name}{' (log return, %)' * self.returns}{' (change)' * self.differences}"


hint_options = option_group(
    "hints",
    Hints,
    click.option("--date-column", metavar="NAME", help="The column of dates; none takes the rows in order."),
    click.option("--day-first/--month-first", "dayfirst", default=None, help="How to read 01/02/2024."),
    click.option("--date-format", metavar="FORMAT", help="An unusual spelling of dates, such as %Y/%j."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--delimiter", metavar="CHAR", help="The character between cells, or tab or space."),
    click.option("--missing", metavar="TEXT", multiple=True, help="A further mark for a missing value. Repeatable."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook, by name or by number from 1."),
    click.option("--time-zone", metavar="ZONE", help="The zone of local times, such as Europe/Berlin."),
    click.option("--repeats", type=click.Choice(["sum", "mean"]), help="Merge the rows that share a date."),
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
    click.option(
        "--exog", metavar="NAMES", multiple=True, help="Columns of regressors that are known only at their own date."
    ),
    click.option(
        "--known-exog",
        metavar="NAMES",
        multiple=True,
        help="Columns that are known ahead: numbers, booleans or categories. Last rows with no value are the future.",
    ),
    hint_options,
)
