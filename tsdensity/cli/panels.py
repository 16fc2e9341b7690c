"""The options that make a command take every series of a file."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import click
import pandas as pd

from tsdensity._util.checks import check_probability
from tsdensity._util.errors import InputError
from tsdensity.cli.inputs import Prepared, Source
from tsdensity.cli.messages import note
from tsdensity.cli.options import NumberList, option_group
from tsdensity.io.regressors import with_regressors
from tsdensity.io.repeats import one_row_each
from tsdensity.io.table import Table
from tsdensity.panels.each import for_each
from tsdensity.panels.tables import Nixtla, long_table
from tsdensity.series.labels import as_labels, is_undated
from tsdensity.series.panel import ID, TIME, VALUE, has_repeated_dates, rows_by_name

Readings = dict[Hashable, pd.DataFrame | InputError]
"""Each series with its regressors, or why it could not be read."""
Tabulate = Callable[[Any, Prepared], pd.DataFrame]
Share = Callable[[Collection[Any], Callable[[Any], Prepared], bool], Any]
"""From the readings, the way to prepare one and whether to pool them, to the model with what they share."""

_NOTES_SHOWN = 10


def _read(table: Table, column: str, source: Source) -> pd.DataFrame | InputError:
    try:
        return with_regressors(table, column, source.regressors)
    except InputError as error:
        return error


def _wide(table: Table, source: Source) -> Readings:
    """Every series has the same regressors."""
    numeric = [name for name in table.numeric_columns() if name not in source.regressors]
    others = [name for name in table.positions if name not in (*numeric, *source.regressors)]
    is_repeated = has_repeated_dates(table.index) and (source.hints.repeats is None or bool(others))
    # Read as wide, a long table would have its series run together.
    if is_repeated or (others and (is_undated(table.index) or len(numeric) == 1)):
        raise InputError("This looks like a long table. Give the column of the series' names as --id-column.")
    if others:
        note(f"Note: passed over the columns without numbers: {', '.join(map(repr, others))}.")
    return {name: _read(table, name, source) for name in numeric}


def _long(table: Table, id_column: str, source: Source) -> Readings:
    ids = pd.Index(table.text(id_column).str.strip().replace("", None))
    if TIME in table.positions and is_undated(table.index):
        # Step numbers that start again with each series do not look like times to the reader.
        table = replace(table, index=as_labels(pd.Index(table.numbers(TIME), name=TIME)))
    others = {name: at for name, at in table.positions.items() if name not in (id_column, TIME, *source.regressors)}
    column = replace(table, positions=others).choose(source.column or (VALUE if VALUE in others else None))
    whole, readings = _read(table, column, source), {}
    for name, rows in rows_by_name(ids).items():
        index = pd.RangeIndex(len(rows)) if is_undated(table.index) else table.index[rows]
        if isinstance(whole, InputError):  # A cell that is no number costs only its own series.
            readings[name] = _read(replace(table, body=table.body.take(rows.to_numpy()), index=index), column, source)
        else:
            readings[name] = whole.iloc[rows].set_axis(index)
    return readings


def _merged(name: Hashable, reading: pd.DataFrame | InputError, table: Table, freq: Any) -> pd.DataFrame | InputError:
    if isinstance(reading, InputError):
        return reading
    notes: list[str] = []
    try:
        return one_row_each(reading, table.hints, freq, notes)
    except InputError as error:
        return error
    finally:
        table.notes.extend(f"Series {name!r}: {line}" for line in notes)


def _readings(source: Source, table: Table, id_column: str | None) -> Readings:
    if (id_column is not None and not table.body.is_transposed) or ID in map(str.lower, table.positions):
        readings = _long(table, table.find(id_column or ID), source)
    elif source.column is not None:
        raise click.UsageError("--panel takes every column of a wide table. Drop --column, or give --id-column.")
    else:
        readings = _wide(table, source)
    if not readings:
        raise InputError("None of the columns holds numbers. Check the file.")
    readings = {name: _merged(name, reading, table, source.freq) for name, reading in readings.items()}
    notes = list(dict.fromkeys(table.notes))
    more = [f"There are {len(notes) - _NOTES_SHOWN:,} more such notes."] * (len(notes) > _NOTES_SHOWN)
    for line in [f"Read {len(readings):,} series.", *notes[:_NOTES_SHOWN], *more]:
        note(line)
    return readings


def _prepared(source: Source, reading: pd.DataFrame | InputError) -> Prepared:
    if isinstance(reading, InputError):
        raise reading
    return source.prepare(reading)


def _tabulate(source: Source, tabulate: Tabulate, model: Any, reading: pd.DataFrame | InputError) -> pd.DataFrame:
    return tabulate(model, _prepared(source, reading))


@dataclass(frozen=True)
class Panel:
    """Which column names the series, the coverages of Nixtla's columns if those are wanted, and whether to pool."""

    id_column: str | None
    coverages: tuple[float, ...] | None
    pooled: bool

    def nixtla(self, model: Any) -> Nixtla | None:
        return None if self.coverages is None else Nixtla.of(type(model).__name__, self.coverages)

    def table(self, source: Source, share: Share, tabulate: Tabulate, n_jobs: int | None) -> pd.DataFrame:
        """The tables of all series as one. Each series that fails is named on standard error."""
        source, whole = source.opened(self.id_column or ID)
        readings = _readings(source, whole, self.id_column)
        model = share(readings.values(), partial(_prepared, source), self.pooled)
        tables, errors = for_each(partial(_tabulate, source, tabulate, model), readings, n_jobs, None, "Series")
        for name, error in errors.items():
            note(f"Left out {name!r}: {error}")
        return long_table(tables).set_index(ID)


def _build_panel(panel: bool, id_column: str | None, nixtla: tuple[float, ...] | None, separate: bool) -> Panel | None:
    if nixtla is not None:
        check_probability("Each coverage of --nixtla", nixtla)
    return (
        Panel(id_column, nixtla, not separate)
        if panel or separate or id_column is not None or nixtla is not None
        else None
    )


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
    click.option("--separate", is_flag=True, help="Fit each series alone, and not with the others. Implies --panel."),
)
