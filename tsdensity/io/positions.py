"""A portfolio's positions, from a file as a broker exports it.

The cells, headings and numbers are read as in any table. The rows are found by the names of the series, since a
position that passed for a title or a footer would go missing from the risk.
"""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Ints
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
Position = tuple[str, Kind, float]

_CURRENCY = "usd|eur|gbp|chf|jpy|cad|aud|dollars|euros"
_HEADINGS: dict[Kind, str] = {
    "shares": "((current|total|net|number of|no of) )?"
    "(shares?|quantity|qty|units|stück(zahl)?|anzahl|quantité|cantidad|aantal)( (held|owned|quantity))?",
    "money": "((current|total|net|market|mkt|position) ?)*"
    f"(value|val|mv|exposure|notional|money|(kurs|markt)?wert|betrag)( market value)?( (in )?({_CURRENCY}))?",
}
"""Whole headings, since "unit value" and "value in thousands" are neither."""
_TOTAL = r"((grand|account|positions?|portfolio) )?((sub)?totals?|summe|gesamt)( (value|for|in|of)\b.*|\W*)"
_CASH = r"(.* )?cash( (&|and|balance|\().*)?|pending activity"
_SHORT = "(sell |sold )?short( sale| sell)?|sell|sold"


def _kind_of(table: Table, name: str, is_alone: bool) -> Kind | None:
    """What a column's heading says that it holds. A currency says so too, if the column `is_alone`."""
    units = set(units_of(table.body.columns[table.positions[name]]).to_pylist()) - {""}
    if "%" in units or "%" in name:
        return None
    if is_alone and (units or re.fullmatch(rf"(?i)(amount )?\W*({_CURRENCY}|[$€£¥])\W*", name)):
        return "money"
    return next((kind for kind, pattern in _HEADINGS.items() if re.fullmatch(pattern, words_of(name))), None)


def _amounts(kinds: dict[str, Kind | None], wanted: Kind | None) -> tuple[str, Kind]:
    """Among the columns of numbers, the one that holds the positions' sizes, and what they count."""
    for kind in [wanted] if wanted else ("money", "shares"):
        if len(found := [name for name in kinds if kinds[name] == kind]) == 1:
            return found[0], kind
    vague = [name for name in kinds if len(kinds) == 1 or re.fullmatch("amounts?|positions?|holdings?", words_of(name))]
    if len(vague) == 1 and not any(kinds.values()):
        # A lone amount is money, as it is in a list, unless the option says otherwise.
        if wanted or (len(kinds) == 1 and re.fullmatch(r"column \d+|amounts?", words_of(vague[0]))):
            return vague[0], wanted or "money"
        raise InputError(f"{vague[0]!r} could be shares or money. Pass --shares or --money.")
    said = ", ".join(repr(name) + (f" holds {kind}" if kind else "") for name, kind in kinds.items()) or "none"
    raise InputError(
        f"No one column holds the positions in {wanted or 'shares or money'}. Those with numbers are: {said}. Head "
        "one 'shares' or 'value', and leave out an option that contradicts it."
    )


def _any_cell(grid: Grid, pattern: str, but: int = -1) -> Bools:
    """Which rows have a cell that matches, outside the column `but`."""
    return grid.flags(lambda cells: matches(cells, pattern))[np.arange(len(grid.columns)) != but].sum(axis=0) > 0


def _first_table(grid: Grid, series: np.ndarray) -> tuple[list[str], int, Grid]:
    """The headings above the first position, the column of names, and the rows from there to any table of trades."""
    is_named, is_text = series != "", grid.flags(is_number).sum(axis=0) == 0
    first = int(is_named.any(axis=0).argmax())
    headings = column_names(grid.take(np.flatnonzero(is_text[:first])), grid.take(np.array([first])), None)
    candidates = np.flatnonzero(is_named[:, first]).tolist()
    names = max(candidates, key=lambda at: (words_of(headings[at]) in ("symbol", "ticker"), is_named[at].sum()))
    is_trades = is_text & _any_cell(grid, "(trade|transaction|settlement) date") & (np.arange(len(grid)) > first)
    return headings, names, grid.take(np.arange(is_trades.argmax() or len(grid)))


def _check_one_date(table: Table, names: np.ndarray) -> None:
    """Rows of one name add up, unless they are the same holding on several dates."""
    for heading in table.positions:
        is_dated = re.fullmatch("(as of|report|position)? ?(date)?", words_of(heading))
        if is_dated and table.text(heading).nunique() > 1 and len(set(names)) < len(names):
            raise InputError(f"The positions are of several dates, in {heading!r}. Keep those of one.")


def _other_rows(grid: Grid, rows: Ints, names: int, amounts: int, heading: str) -> list[str]:
    """The totals, cash and footers that have an amount. Any other such row may be a position without prices."""
    cells, places = grid.columns[amounts].fill_null(""), np.arange(len(grid))
    is_heading = np.array([words_of(cell) == words_of(heading) for cell in cells.to_pylist()])
    is_other = ~is_missing(cells) & ~is_heading & (places >= is_heading.argmax()) & ~np.isin(places, rows)
    label = grid.columns[names].fill_null("")
    is_cash = matches(label, _CASH) | _any_cell(grid, ".*money market.*") | (is_missing(label) & _any_cell(grid, _CASH))
    is_apart = (places > rows[-1]) & (grid.lines - grid.lines[rows[-1]] > places - rows[-1])
    is_footer = is_apart & matches(label, r"|.*:|.*\pL{3} \pL{2}.*")
    is_aside = is_cash | is_footer | _any_cell(grid, f"{_TOTAL}|lot")
    if (is_unknown := is_other & ~is_aside).any():
        raise InputError(f"No series has the name on {grid.show(is_unknown.argmax())}. Add its prices, or drop it.")
    return list(map(grid.show, np.flatnonzero(is_other)))


def _read(whole: Grid, known: Sequence[str], wanted: Kind | None, hints: Hints) -> tuple[list[Position], list[str]]:
    spellings = {words_of(name): name for name in known} | {name: name for name in known} | {"": ""}
    cells = (column.fill_null("").to_pylist() for column in whole.columns)
    series = np.array([[spellings.get(cell) or spellings.get(words_of(cell), "") for cell in each] for each in cells])
    if not (series != "").any():
        raise InputError(f"No column names any of the series, which are {', '.join(map(repr, known)):.200}.")
    headings, names, grid = _first_table(whole, series)
    # A holding's subtotal, and its lots under a summary, would count it twice.
    is_part = _any_cell(grid, _TOTAL, but=names) | (
        _any_cell(grid, "lot", but=names) & _any_cell(grid, "summary").any()
    )
    rows = np.flatnonzero((series[names, : len(grid)] != "") & ~is_part)
    if not len(rows):
        raise InputError("It has only totals. Give each position a row.")
    body, held = grid.take(rows), series[names, rows]
    used = {name: at for at, name in enumerate(headings) if at != names and is_filled(body.columns[at]).any()}
    table = Table(body, pd.RangeIndex(len(rows)), used, hints)
    numeric = [name for name, at in used.items() if is_number(body.columns[at]).any() or len(used) == 1]
    kinds = {name: _kind_of(table, name, len(numeric) == 1) for name in numeric}
    column, kind = _amounts(kinds, wanted)
    table.check_one_unit(currencies=kind == "money")
    _check_one_date(table, held)
    amounts = table.numbers(column)
    if (is_empty := np.isnan(amounts)).any():
        row = is_empty.argmax()
        raise InputError(f"{str(held[row])!r} has no amount on {body.place(row)}. Write one, or drop the row.")

    sides = [at for name, at in used.items() if re.fullmatch("side|b s|l s|buy sell|long short", words_of(name))]
    signs = [matches(body.columns[at], "s") for at in sides] + [_any_cell(body, _SHORT, but=names)]
    is_short = np.any(signs + [table.numbers(name) < 0 for name in numeric if kinds[name] == "shares"], axis=0)
    amounts = np.where(is_short, -np.abs(amounts), amounts)
    if amounts.min() >= 0 and (is_title := matches(grid.columns[0], "shorts?( positions?)?:?")).any():
        raise InputError(f"The positions under {grid.show(is_title.argmax())} have no sign. Make them negative.")

    notes = [f"took {len(rows):,} position(s) in {kind} from {column!r}."]
    others = _other_rows(grid, rows, names, used[column], column)
    if len(grid) < len(whole):
        others.append(f"the trades from {whole.place(len(grid))} on")
    if others:
        notes.append(f"took no position from {', '.join(others)}.")
    return [(name, kind, amount) for name, amount in zip(held.tolist(), amounts.tolist(), strict=True)], notes


def read_positions(
    path: str, known: Sequence[str], wanted: Kind | None, decimal: str | None
) -> tuple[list[Position], list[str]]:
    """Each position's series, what its amount counts and that amount; and notes on what was read and left out.

    `known` holds the names of the series, and `wanted` is what the user says the amounts are.
    """
    hints = Hints(decimal=decimal)
    try:
        positions, notes = _read(read_any_grid(read_bytes(path), hints, fewest_numbers=1), known, wanted, hints)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None
    return positions, [f"In {path}, {note}" for note in notes]
