"""Name the columns from the rows above the data."""

import re
from collections import Counter

import numpy as np

from tsdensity._util.errors import InputError
from tsdensity._util.text import as_bools, as_text, is_filled
from tsdensity.io.cells import is_number
from tsdensity.io.grid import Grid
from tsdensity.io.times import is_time_name

_MOST_ROWS_ABOVE = 100


def _cell(row: list[str], at: int | None) -> str:
    return row[at] if at is not None and at < len(row) else ""


def _merit(row: list[str], place: int, values: list[int], time: int | None) -> tuple[int, ...]:
    """A heading covers the columns of values, with a word for time or nothing over the dates. Metadata does not."""
    corner = _cell(row, time)
    is_named, is_blank = is_time_name(corner), time is not None and not corner
    cells = [cell for at in values if (cell := _cell(row, at))]
    if not is_named and not is_blank and time is not None:
        cells = [cell for cell, is_numeric in zip(cells, is_number(as_text(cells)), strict=True) if not is_numeric]
    return len(cells), is_named, is_blank, -place if is_blank or _is_repeated(cells) else place, place


def _is_repeated(cells: list[str]) -> bool:
    return len(set(cells)) < len(cells)


def _heading_in_comments(above: Grid, body: Grid, time: int | None) -> list[str] | None:
    """Among the comments just above the data, one with a word for each column. It need not use the file's delimiter."""
    width = np.flatnonzero(body.sample().flags(is_filled).any(axis=1)).max(initial=0) + 1
    found = None
    for row in reversed(range(len(above))[-_MOST_ROWS_ABOVE:]):
        if not (comment := re.match(r"(?s)#+\s*(?:\w+:)?(.*)", "\0".join(above.row(row)))):
            break
        for words in (comment[1].strip().split("\0"), re.findall(r"[^\0\s,;]+", comment[1])):
            corner = _cell(words, time)
            if len(words) == width and (is_time_name(corner) or corner.lower() == "yy"):
                found = words  # The topmost, since units come under names.
                break
    return found


def _heading_rows(above: Grid, body: Grid, time: int | None) -> list[list[str]]:
    """The row that names the columns, and the one below it if that tells repeated names apart."""
    if commented := _heading_in_comments(above, body, time):
        return [commented]
    values = [at for at in np.flatnonzero(body.sample().flags(is_filled).any(axis=1)).tolist() if at != time]
    rows = list(map(above.row, range(len(above))[-(2 if above.delimiter == " " else _MOST_ROWS_ABOVE) :]))
    count, *_, best = max((_merit(row, place, values, time) for place, row in enumerate(rows)), default=(0, 0))
    return rows[best : best + 1 + _is_repeated([cell for cell in rows[best] if cell])] if count else []


def _check_width(heading: list[str], body: Grid) -> None:
    """A row with more cells than the heading has a delimiter inside a value, and every later cell is out of place."""
    for column in body.columns[len(heading) :]:
        if (is_extra := is_number(column)).any():
            cause = f"There are more cells on {body.place(is_extra.argmax())} than the {len(heading)} in the heading"
            raise InputError(f"{cause}. If a number holds a {body.delimiter!r}, put quotation marks around it.")
    if body.delimiter == " " and len(heading) > sum(is_filled(column).any() for column in body.columns):
        raise InputError("The heading has more words than there are columns. Put names with spaces in quotation marks.")


def _has_row_names(heading: list[str], body: Grid, time: int | None) -> bool:
    """R writes no heading over its row names, so the others stand one place to the left."""
    if len(heading) + 1 != len(body.columns) or not as_bools(body.columns[-1].is_valid()).all():
        return False
    is_distinct = len(body.columns[0].unique()) == len(body)
    return not is_time_name(_cell(heading, time)) and is_distinct and bool(is_filled(body.columns[-1]).mean() > 0.5)


def column_names(above: Grid, body: Grid, time: int | None) -> list[str]:
    """A distinct name for each column; one without a heading is called "column 2" and so on."""
    if headings := _heading_rows(above, body, time):
        headings = [["", *headings[0]]] if _has_row_names(headings[0], body, time) else headings
        _check_width(headings[0], body)
    names = [" ".join(" ".join(_cell(row, at) for row in headings).split()) for at in range(len(body.columns))]
    names[0] = names[0].removeprefix("#").strip() or names[0]
    counts = Counter(names)
    return [name if name and counts[name] == 1 else f"{name} column {at}".strip() for at, name in enumerate(names, 1)]
