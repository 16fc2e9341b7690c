"""Tables whose dates run along a row, as statistical offices publish them, turned so that each date has a row."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tsdensity._util.arrays import Ints
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, as_floats, as_text, blanks_as_null, is_filled, joined, matches, substitute
from tsdensity.io.cells import is_missing, is_number, without_flags
from tsdensity.io.grid import Grid, check_shape
from tsdensity.io.hints import Hints
from tsdensity.io.times import NAMED_PERIOD, find_times
from tsdensity.series.dates.parsing import looks_like_date

_YEAR = r"(1[6-9]|2[01])\d\d"
_DECORATIONS = ((r"\s*\[.*\]$", ""), (r"(?i)^(?:yr?|fy|x) ?(\d{4})$", r"\1"))
"""The World Bank writes 2008 [YR2008], the FAO Y2008 and R X2008."""
_FEWEST_DATES = 3
_MOST_ROWS_ABOVE = 30


def _dates_in(grid: Grid, row: int) -> tuple[Ints, Text] | None:
    """The columns and the text of a heading that is a run of dates. Months or quarters take the year above them."""
    cells = substitute(without_flags(as_text(grid.row(row))), *_DECORATIONS)
    if row and (is_period := matches(cells, NAMED_PERIOD)).sum() >= _FEWEST_DATES:
        above = as_text([*grid.row(row - 1), *[""] * len(cells)][: len(cells)])
        years = pc.fill_null_forward(blanks_as_null(substitute(above, (rf"^({_YEAR})?.*$", r"\1"))))
        places = np.flatnonzero(is_period & is_filled(years))
        return (places, joined(" ", years, cells).take(places)) if len(places) else None
    is_year, is_date = matches(cells, _YEAR), looks_like_date(cells)
    places, steps = np.flatnonzero(is_year | is_date), np.diff(as_floats(cells.filter(is_year)))
    if len(cells.take(places).unique()) < max(len(places), _FEWEST_DATES):
        return None
    is_run = is_date.sum() >= _FEWEST_DATES or (len(steps) > 1 and np.mean(steps == np.median(steps)) > 0.5)
    return (places, cells.take(places)) if is_run and (is_date.any() or np.abs(np.median(steps)) <= 10) else None


def _dates_along(grid: Grid) -> tuple[int, Ints, Text] | None:
    """The first such heading above the data, with its row."""
    for row in range(min(len(grid) - 1, _MOST_ROWS_ABOVE) if len(grid.columns) >= _FEWEST_DATES else 0):
        if found := _dates_in(grid, row):
            below = as_text(grid.columns[at][row + 1].as_py() for at in found[0])
            # Without a column of labels, several rows under the years are rather an undated column for each year.
            is_labelled = found[0][0] > 0 or len(grid) == row + 2
            if is_labelled and not (looks_like_date(below) | matches(below, NAMED_PERIOD)).any():
                return row, *found
        elif (is_number(cells := as_text(grid.row(row))) & ~matches(cells, _YEAR)).sum() > 1:
            break  # The data has begun. One number may belong to a title.
    return None


def _names(labels: list[list[str]], count: int) -> list[str]:
    """The rows' names: the first column of labels that tells them apart, or else all those that vary."""
    labels = sorted(labels, key=lambda cells: is_number(as_text(cells)).all())
    if distinct := [cells for cells in labels if len(set(cells)) == count and all(cells)]:
        return distinct[0]
    varying = [cells for cells in labels if len(set(cells)) > 1] or [["value"] * count]
    return [" ".join(filter(None, parts)) for parts in zip(*varying, strict=True)]


def upright(grid: Grid, hints: Hints, id_column: str | None) -> tuple[Grid, list[str]]:
    """The grid as it is or, if its dates run along a row, with a column for each row of values; and any note."""
    if hints.date_column is not None or (found := _dates_along(grid)) is None:
        return grid, []
    heading, places, dates = found
    # Row labels, such as the names of months, may look like dates that cannot be read.
    with suppress(InputError):
        times = find_times(grid, None, hints.date_format)
        # If dates run down it too, the headings are names, such as the years of contracts. Line numbers are no dates.
        if times and times.main < places[0] and not matches(grid.columns[times.main], "line|no|#").any():
            return grid, []
    cells = replace(grid, columns=[grid.columns[at] for at in places])
    rows = np.flatnonzero(~cells.flags(lambda text: is_missing(text, hints.marks)).all(axis=0))
    rows, notes = rows[rows > heading], []
    is_plain = cells.flags(lambda text: is_number(text) & ~matches(text, _YEAR)).sum(axis=0) > 0
    if second := next((row for row in rows.tolist() if not is_plain[row] and _dates_in(grid, row)), None):
        rows, notes = rows[rows < second], [f"Left out a second table, which begins on {grid.place(second)}."]
    if not len(rows):
        return grid, []
    below, headings = grid.take(rows), grid.row(heading)
    labelled = [at for at in range(places[0]) if is_filled(below.columns[at]).any()]
    labelled = [at for at in labelled if headings[at].lower() == str(id_column).lower()] or labelled
    names = _names([below.columns[at].fill_null("").to_pylist() for at in labelled], len(rows))
    check_shape(len(places), len(rows))
    values = pa.concat_arrays([below.columns[at].fill_null("") for at in places])
    columns = [values.take(np.arange(row, len(values), len(rows))) for row in range(len(rows))]
    columns = [
        pa.concat_arrays([as_text([name]), cells])
        for name, cells in zip(["date", *names], [dates, *columns], strict=True)
    ]
    stored = pd.DataFrame({at + 1: grid.numbers[at] for at in places if at in grid.numbers}, below.lines)
    numbers = {at: row for at, (_, row) in enumerate(stored.iterrows(), 1)} if grid.numbers else {}
    return Grid(columns, np.append(0, places + 1), grid.delimiter, numbers, {}, grid.epoch, is_transposed=True), notes
