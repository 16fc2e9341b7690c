"""The positions that `tsdensity risk` is given, and the returns of what they hold."""

import math
import os
from collections.abc import Iterator

import numpy as np
import pandas as pd

from tsdensity import transforms
from tsdensity._util.errors import InputError, RepeatedDatesError
from tsdensity._util.text import is_filled, matches
from tsdensity.cli.inputs import Source
from tsdensity.cli.messages import remark
from tsdensity.io.cells import is_number
from tsdensity.io.hints import Hints
from tsdensity.io.reading import read_any_grid
from tsdensity.io.repeats import one_row_each
from tsdensity.io.sources import read_bytes
from tsdensity.io.table import Table
from tsdensity.models.joint.table import about, as_table, check_overlap, frame_of, history_of
from tsdensity.models.joint.weights import check_known
from tsdensity.series.calendars import TradingDays
from tsdensity.series.history import History
from tsdensity.series.kept_freq import keep_freq
from tsdensity.series.labels import show_label

_FORM = "Write NAME=AMOUNT with commas between them and none inside a number, as in KO=250000,PEP=-1e5, or name a file."

_SUSPECT = 40
"""A step of this many percent in the log price is as likely a split or a misprint as a real move: 3 for 2 is 40.5."""


def _listed(text: str) -> Iterator[tuple[str, float]]:
    for entry in text.split(","):
        name, _, amount = entry.rpartition("=")
        try:
            number = float(amount)
        except ValueError:
            number = math.nan
        if not name.strip() or not math.isfinite(number):
            fault = f"has {entry!r:.60}" if "=" in text else f"is {text!r:.200}, and there is no such file"
            raise InputError(f"--positions {fault}. {_FORM}")
        yield name.strip(), number


def _in_file(path: str, decimal: str | None) -> Iterator[tuple[str, float]]:
    """Every row but a heading and a total. The reader of series would take a faulty first or last one for a title."""
    hints = Hints(decimal=decimal)
    grid = read_any_grid(read_bytes(path), hints)
    columns = np.flatnonzero(grid.flags(is_filled).any(axis=1)).tolist()
    if len(columns) != 2:
        raise InputError(f"{path} has {len(columns)} column(s). Give it two: the names, and then the amounts.")
    names, amounts = (grid.columns[column] for column in columns)
    is_position = ~matches(names, "(grand )?total:?")
    is_position[0] &= not matches(amounts, r"\PN*\pL\pL.*")[0] or is_number(amounts)[0]
    if not is_position.all():
        remark(f"In {path}, took no position from {', '.join(map(grid.show, np.flatnonzero(~is_position)))}.")
    body = grid.take(np.flatnonzero(is_position))
    table = Table(body, pd.RangeIndex(len(body)), dict(zip(("name", "amount"), columns, strict=True)), hints)
    for name, amount in zip(table.text("name"), table.numbers("amount"), strict=True):
        if math.isnan(amount):
            raise InputError(f"In {path}, {name!r} has no amount that can be read. Write one, or drop its row.")
        yield name, amount


def read_positions(given: tuple[str, ...], decimal: str | None) -> list[tuple[str, float]]:
    """Names and amounts, from lists and from files."""
    return [pair for text in given for pair in (_in_file(text, decimal) if os.path.exists(text) else _listed(text))]


def read_holdings(
    source: Source, id_column: str | None, positions: list[tuple[str, float]]
) -> tuple[pd.Series, History]:
    """The net amount of each series that is held, under the file's name for it, and the table of those series."""
    table = source.opened()[1]
    if id_column is None:
        names = [table.find(name) for name, _ in positions]
    else:
        ids, values, names = table.text(table.find(id_column)), table.values(source.column), [n for n, _ in positions]
        check_known("--positions", names, ids.unique().tolist())
    amounts = pd.Series([amount for _, amount in positions], names).groupby(level=0, sort=False).sum()
    if (amounts := amounts[amounts != 0]).empty:
        raise InputError("The positions are all zero, so there is no risk to measure. Give some series an amount.")
    columns = []
    for name in amounts.index:
        series = table.values(name) if id_column is None else values[(ids == name).to_numpy()].rename(name)
        columns.append(one_row_each(series.to_frame(), source.hints, table.notes))
    try:
        held = as_table(pd.concat([_dated(column) for column in columns], axis=1, sort=True), source.freq)
    except RepeatedDatesError as error:
        raise InputError(f"{error} For a long table with a row for each date and name, add --id-column NAME.") from None
    for line in [f"Read {len(amounts):,} series: {held.describe()}.", *dict.fromkeys(table.notes)]:
        remark(line)
    check_overlap(held)
    return amounts, held


def _dated(column: pd.DataFrame) -> pd.DataFrame:
    """With each date once and in order, so that columns can be joined."""
    return frame_of(as_table(column, "irregular"))


def returns_of(prices: History) -> pd.DataFrame:
    """Each series' percent log returns. Where only some trade at weekends, their weekends fall into the next return."""
    frame, calendar = frame_of(prices), prices.calendar
    calendars = [history_of(prices, column).calendar for column in range(frame.shape[1])]
    if resting := [own for own in calendars if own != calendar and isinstance(own, TradingDays)]:
        calendar = resting[0]
        frame = frame[[calendar.weekmask[day] == "1" for day in frame.index.dayofweek]]
        remark(f"Only some series have a price on every day, so the others' calendar is used: {calendar}.")
    returns = []
    for name, column in frame.items():
        if (wrong := column[column <= 0]).size:
            raise InputError(
                f"Prices must be positive, but {name!r} is {wrong.iloc[0]:g} on {show_label(wrong.index[0])}. Correct "
                "it or, if the file holds percent log returns, add --from-returns."
            )
        with about(name):
            returns.append(transforms.returns(column, calendar))
        if (wild := returns[-1][returns[-1].abs() > _SUSPECT]).size:
            remark(
                f"Note: {name!r} moves by {math.expm1(wild.iloc[-1] / 100):+.0%} on {show_label(wild.index[-1])}. If "
                "that is a split or a misprint, it inflates the risk: use adjusted prices."
            )
    return keep_freq(pd.concat(returns, axis=1, sort=True), calendar)
