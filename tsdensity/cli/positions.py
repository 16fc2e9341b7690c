"""The positions that `tsdensity risk` is given, and the returns of what they hold."""

import math
import os
from collections.abc import Iterator

import pandas as pd

from tsdensity._util.errors import InputError, RepeatedDatesError
from tsdensity.cli.inputs import Source
from tsdensity.cli.messages import remark
from tsdensity.finance import transforms
from tsdensity.io.positions import Kind, Position, read_positions
from tsdensity.io.repeats import one_row_each
from tsdensity.models.joint.weights import check_known
from tsdensity.series.calendars import TradingDays
from tsdensity.series.history import History
from tsdensity.series.kept_freq import keep_freq
from tsdensity.series.labels import show_label
from tsdensity.series.table import about, as_table, check_overlap, frame_of, history_of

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


def read_holdings(
    source: Source, id_column: str | None, given: tuple[str, ...], kind: Kind | None, has_prices: bool
) -> tuple[pd.Series, History]:
    """The net money in each series that is held, under the file's name for it, and the table of those series.

    `given` holds lists and files of positions, and `kind` is what the user says that their amounts are.
    """
    table = source.opened(id_column)[1]
    id_column = None if table.body.is_transposed else id_column
    ids = None if id_column is None else table.text(table.find(id_column))
    known = list(table.positions) if ids is None else ids.unique().tolist()
    positions: list[Position] = []
    for text in given:
        if os.path.exists(text):
            read, notes = read_positions(text, known, kind, source.hints.decimal)
            positions += read
            for line in notes:
                remark(line)
        else:
            positions += [(name, kind or "money", amount) for name, amount in _listed(text)]
    held = pd.DataFrame(positions, columns=["name", "kind", "amount"])
    if ids is None:
        held["name"] = held["name"].map(table.find)
    else:
        check_known("--positions", held["name"].tolist(), known)
        values = table.values(source.column)
    if not has_prices and (held["kind"] == "shares").any():
        raise InputError("Shares need prices, so they do not go with --from-returns. Give amounts of money.")
    amounts = held.pivot_table("amount", "name", "kind", "sum", fill_value=0.0, sort=False).rename_axis(index=None)
    if (amounts := amounts[amounts.any(axis=1)]).empty:
        raise InputError("The positions are all zero, so there is no risk to measure. Give some series an amount.")
    columns = []
    for name in amounts.index:
        series = table.values(name) if ids is None else values[(ids == name).to_numpy()].rename(name)
        columns.append(one_row_each(series.to_frame(), source.hints, source.freq, table.notes))
    try:
        prices = as_table(pd.concat([_dated(column) for column in columns], axis=1, sort=True), source.freq)
    except RepeatedDatesError as error:
        raise InputError(f"{error} For a long table with a row for each date and name, add --id-column NAME.") from None
    for line in [f"Read {len(amounts):,} series: {prices.describe()}.", *dict.fromkeys(table.notes)]:
        remark(line)
    check_overlap(prices)
    money = amounts.get("money", 0) + amounts.get("shares", 0) * frame_of(prices).ffill().iloc[-1]
    return money.rename(None), prices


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
