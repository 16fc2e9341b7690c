"""A portfolio's positions, from a file as a broker exports it."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.errors import InputError
from tsdensity._util.text import is_filled, matches
from tsdensity.io.cells import is_missing, is_number, units_of
from tsdensity.io.grid import Grid
from tsdensity.io.header import column_names
from tsdensity.io.hints import Hints
from tsdensity.io.reading import read_any_grid
from tsdensity.io.sources import read_bytes
from tsdensity.io.table import Table, words_of

Kind = Literal["shares", "money"]

_HEADINGS: dict[Kind, str] = {
    "shares": "shares?|quantity|qty|units|stück(zahl)?|anzahl|quantité|cantidad|aantal",
    "money": r"(market|position)?value|mkt val|mv|exposure|notional|money|dollars|usd|eur|gbp|(kurs|markt)?wert|betrag",
}
_NO_AMOUNT = "price|cost|basis|gain|loss|change|chg|per|percent|pct|weight|date|account|book|purchase|kurs|id"
"""A heading with one of these words describes a position, and is not its size."""
_TOTAL = r"((grand|account|positions?|portfolio) )?((sub)?totals?|summe|gesamt)( (value|for|in|of)\b.*|\W*)"
_CASH = r"(.* )?cash( (&|and|balance|\().*)?|.*money market.*|pending activity"
_SHORT, _LONG = "short|sell|sold|s", "long|buy|bought|l|b"


def _kind_of(table: Table, name: str) -> Kind | Literal["other"] | None:
    """What a column's heading and units say that it holds, or None if they say nothing."""
    words, units = words_of(name).split(), set(units_of(table.body.columns[table.positions[name]]).to_pylist()) - {""}
    if "%" in name or "%" in units or any(re.fullmatch(_NO_AMOUNT, word) for word in words):
        return "other"
    for kind in ("money", "shares"):
        if re.search(rf"\b({_HEADINGS[kind]})\b", " ".join(words)):
            return "money" if units else kind
    return "money" if len(table.positions) == 2 and (units or re.search("[$€£¥]", name)) else None


def _amounts(table: Table, columns: list[str], wanted: Kind | None) -> tuple[str, Kind]:
    """The column that holds the positions' sizes, and what they count."""
    kinds = {name: _kind_of(table, name) for name in columns}
    for kind in [wanted] if wanted else ("money", "shares"):
        if len(found := [name for name in columns if kinds[name] == kind]) == 1:
            return found[0], kind
    unsaid = [name for name in columns if kinds[name] is None]
    # An amount is money, as it is in a list, unless the option says otherwise.
    is_plain = all(re.fullmatch(r"column \d+|amounts?", words_of(name)) for name in unsaid)
    if len(unsaid) == 1 and not {"shares", "money"} & set(kinds.values()) and (wanted or is_plain):
        return unsaid[0], wanted or "money"
    said = {None: "could be shares or money", "other": "is no amount"}
    found = [f"{name!r} {said.get(kind) or f'holds {kind}'}" for name, kind in kinds.items()]
    raise InputError(
        f"No one column holds the positions in {wanted or 'shares or money'}: {', '.join(found) or 'no numbers'}. "
        "Head one column 'shares' or 'value', or pass the one of --shares and --money that matches it."
    )


def _signs(table: Table, shares: list[str]) -> Floats:
    """−1 where a column of sides, or of numbers of shares, says that a position is short."""
    is_short = np.zeros(len(table.body), dtype=bool)
    for name, at in table.positions.items():
        cells = table.body.columns[at].fill_null("")
        if name in shares:
            is_short |= table.numbers(name) < 0
        elif re.search(r"\b(side|direction|long|short|l s|type|position)\b", words_of(name)):
            is_short |= matches(cells, _SHORT) & matches(cells, f"{_SHORT}|{_LONG}|").all()
    return np.where(is_short, -1.0, 1.0)


def _is_aside(grid: Grid, names: int, last: int) -> Bools:
    """Totals, cash, and sentences that an empty line sets apart below the last position."""
    is_total = matches(grid.columns[names], _TOTAL) | matches(grid.columns[0], _TOTAL)
    is_cash = grid.flags(lambda cells: matches(cells, _CASH)).any(axis=0)
    is_apart = grid.lines - grid.lines[last] > np.arange(len(grid)) - last
    is_footer = is_apart & (np.arange(len(grid)) > last) & matches(grid.columns[names].fill_null(""), r"|.*[ :].*")
    return is_total | is_cash | is_footer


def _read(grid: Grid, known: Sequence[str], wanted: Kind | None, hints: Hints) -> tuple[pd.DataFrame, list[str]]:
    spellings = {words_of(name): name for name in known} | {name: name for name in known}
    series = [
        np.array([spellings.get(cell) or spellings.get(words_of(cell)) for cell in column.fill_null("").to_pylist()])
        for column in grid.columns
    ]
    names = int(np.argmax([pd.notna(column).sum() for column in series]))
    if not len(rows := np.flatnonzero(pd.notna(series[names]))):
        raise InputError(f"No column names any of the series, which are {', '.join(map(repr, known)):.200}.")
    body, has_number = grid.take(rows), grid.flags(is_number).sum(axis=0) > 0
    above = np.flatnonzero(~has_number[: rows[0]])
    headings = column_names(grid.take(above), body, None)
    used = {name: at for at, name in enumerate(headings) if at == names or is_filled(body.columns[at]).any()}
    table = Table(body, pd.RangeIndex(len(rows)), used, hints)
    numeric = [name for name, at in used.items() if at != names and matches(body.columns[at], r"\PL*\d.*").any()]
    numeric = [name for name in numeric if is_number(body.columns[used[name]]).any() or len(numeric) == 1]
    column, kind = _amounts(table, numeric, wanted)
    if kind == "money":
        table.check_one_currency()
    amounts = table.numbers(column)
    if (is_empty := np.isnan(amounts)).any():
        row = is_empty.argmax()
        raise InputError(
            f"{series[names][rows[row]]!r} has no amount on {body.place(row)}. Write one, or drop the row."
        )
    signs = _signs(table, [name for name in numeric if _kind_of(table, name) == "shares"])

    # Below the heading, every other row with an amount must be explained: it may be a position that has no prices.
    cells = grid.columns[used[column]].fill_null("")
    is_heading = np.array([" ".join(cell.split()) == column for cell in cells.to_pylist()])
    is_other = ~is_missing(cells) & ~is_heading & (np.arange(len(grid)) >= is_heading.argmax())
    is_other[rows] = False
    if (is_unknown := is_other & ~_is_aside(grid, names, rows[-1])).any():
        raise InputError(
            f"No series has the name on {grid.show(is_unknown.argmax())}. Add its prices, or drop the row."
        )
    notes = [f"took {len(rows):,} position(s) in {kind} from {column!r}."]
    if is_other.any():
        notes.append(f"took no position from {', '.join(map(grid.show, np.flatnonzero(is_other)))}.")
    held = {"name": series[names][rows], "kind": kind, "amount": np.where(signs < 0, -np.abs(amounts), amounts)}
    return pd.DataFrame(held), notes


def read_positions(
    path: str, known: Sequence[str], wanted: Kind | None, decimal: str | None
) -> tuple[list[tuple[str, Kind, float]], list[str]]:
    """Each position's series, what its amount counts and that amount; and notes on what was read and left out.

    The names are in whichever column holds most of the `known` ones. `wanted` is what the user says the amounts are.
    """
    hints = Hints(decimal=decimal)
    try:
        held, notes = _read(read_any_grid(read_bytes(path), hints), known, wanted, hints)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None
    return list(held.itertuples(index=False, name=None)), [f"In {path}, {note}" for note in notes]
