"""The options that make a command take every series of a file."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import click
import pandas as pd

from tsdensity._util.checks import check_probability
from tsdensity._util.errors import InputError
from tsdensity.cli.inputs import Source
from tsdensity.cli.messages import note
from tsdensity.cli.options import NumberList, option_group
from tsdensity.io.table import Table
from tsdensity.panels.each import for_each
from tsdensity.panels.splitting import ID, TIME, VALUE, has_repeated_dates, rows_by_name, split_long
from tsdensity.panels.tables import Nixtla, long_table
from tsdensity.series.history import History
from tsdensity.series.labels import as_labels, is_undated

Readings = dict[Hashable, pd.Series | InputError]
"""Each series, or why it could not be read."""
Tabulate = Callable[[History], pd.DataFrame]


def _read(table: Table, column: str, name: Hashable) -> pd.Series | InputError:
    try:
        return table.series(column).rename(name)
    except InputError as error:
        return error


def _wide(table: Table) -> Readings:
    numeric = table.numeric_columns()
    others = [name for name in table.positions if name not in numeric]
    # Read as wide, a long table would have its series run together.
    if has_repeated_dates(table.index) or (others and (is_undated(table.index) or len(numeric) == 1)):
        raise InputError("This looks like a long table. Give the column of the series' names as --id-column.")
    if others:
        note(f"Note: passed over the columns without numbers: {', '.join(map(repr, others))}.")
    return {name: _read(table, name, name) for name in numeric}


def _long(table: Table, id_column: str, column: str | None) -> Readings:
    ids = pd.Index(table.text(id_column).str.strip().replace("", None))
    if TIME in table.positions and is_undated(table.index):
        # Step numbers that start again with each series do not look like times to the reader.
        table = replace(table, index=as_labels(pd.Index(table.numbers(TIME), name=TIME)))
    table = replace(
        table, positions={name: at for name, at in table.positions.items() if name not in (id_column, TIME)}
    )
    column, is_dated = (
        table.choose(column or (VALUE if VALUE in table.positions else None)),
        not is_undated(table.index),
    )
    if isinstance(values := _read(table, column, column), pd.Series):
        return split_long(ids, values, is_dated)
    # A cell that is no number costs only its own series.
    readings: Readings = {}
    for name, rows in rows_by_name(ids).items():
        index = table.index[rows] if is_dated else pd.RangeIndex(len(rows))
        readings[name] = _read(replace(table, body=table.body.take(rows.to_numpy()), index=index), column, name)
    return readings


def _readings(source: Source, id_column: str | None) -> Readings:
    table = source.table()
    if id_column is not None or ID in map(str.lower, table.positions):
        readings = _long(table, table.find(id_column or ID), source.column)
    elif source.column is not None:
        raise click.UsageError("--panel takes every column of a wide table. Drop --column, or give --id-column.")
    else:
        readings = _wide(table)
    if not readings:
        raise InputError("None of the columns holds numbers. Check the file.")
    for line in [f"Read {len(readings):,} series.", *table.notes]:
        note(line)
    return readings


def _tabulate(source: Source, tabulate: Tabulate, reading: pd.Series | InputError) -> pd.DataFrame:
    if isinstance(reading, InputError):
        raise reading
    return tabulate(source.prepare(reading))


@dataclass(frozen=True)
class Panel:
    """Which column names the series, and the coverages of Nixtla's columns if those are wanted."""

    id_column: str | None
    coverages: tuple[float, ...] | None

    def nixtla(self, model: Any) -> Nixtla | None:
        return None if self.coverages is None else Nixtla.of(type(model).__name__, self.coverages)

    def table(self, source: Source, tabulate: Tabulate, n_jobs: int | None) -> pd.DataFrame:
        """The tables of all series as one. Each series that fails is named on standard error."""
        work = partial(_tabulate, source, tabulate)
        tables, errors = for_each(work, _readings(source, self.id_column), n_jobs, None, "Series")
        for name, error in errors.items():
            note(f"Left out {name!r}: {error}")
        return long_table(tables).set_index(ID)


def _build_panel(panel: bool, id_column: str | None, nixtla: tuple[float, ...] | None) -> Panel | None:
    if nixtla is not None:
        check_probability("Each coverage of --nixtla", nixtla)
    return Panel(id_column, nixtla) if panel or id_column is not None or nixtla is not None else None


jobs_option = click.option("-j", "--jobs", type=int, help="How many processes; -1 is all cores.  [default: 1]")

panel_options = option_group(
    "panel",
    _build_panel,
    click.option("--panel", is_flag=True, help="Take every series: those named in unique_id, or else each column."),
    click.option("--id-column", metavar="NAME", help="The column that names a long table's series. Implies --panel."),
    click.option(
        "--nixtla",
        type=NumberList(),
        metavar="COVERAGES",
        help="Write the forecasts in Nixtla's columns, with these intervals: 0.8,0.9. Implies --panel.",
    ),
)
