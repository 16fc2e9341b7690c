"""A file's cells as text, before anything is known about what they mean."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdensity._util.arrays import Bools, Ints
from tsdensity._util.checks import MAX_ROWS, check_cells, check_count
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, as_bools, as_text

MAX_COLUMNS = 100_000


def is_filled(column: Text) -> Bools:
    return as_bools(pc.not_equal(column, ""))


def spread(count: int, most: int = 300) -> Ints:
    """At most `most` of the rows, evenly spread."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).astype(np.int64))


@dataclass(frozen=True)
class Grid:
    """Columns of equal length. A cell is null where its row ended early.

    Attributes:
        lines: The line of the file, or row of the sheet, on which each row begins.
        delimiter: What separated the cells, if the file was text.
    """

    columns: list[Text]
    lines: Ints
    delimiter: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, row: int) -> list[str]:
        """The cells of a row, as far as it goes."""
        return [cell for column in self.columns if (cell := column[row].as_py()) is not None]

    def take(self, rows: Ints) -> "Grid":
        if len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all():
            return replace(
                self, columns=[column[rows[0] : rows[-1] + 1] for column in self.columns], lines=self.lines[rows]
            )
        return replace(self, columns=[column.take(rows) for column in self.columns], lines=self.lines[rows])

    def top(self, count: int) -> "Grid":
        return self.take(np.arange(min(count, len(self))))

    def sample(self) -> "Grid":
        return self.take(spread(len(self)))

    def flags(self, test: Callable[[Text], Bools]) -> Bools:
        """A test of every cell, as columns by rows. One call serves them all, since each call compiles its patterns."""
        return test(pa.concat_arrays(self.columns)).reshape(len(self.columns), len(self))

    def place(self, row: int) -> str:
        """Where a row is, for messages."""
        return f"{'row' if self.delimiter is None else 'line'} {self.lines[row]}"

    def without_empty_rows(self) -> "Grid":
        """In a file of one column, a quoted empty cell is a missing value and stays."""
        keep = np.zeros(len(self), dtype=bool)
        for column in self.columns:
            keep |= is_filled(column) if len(self.columns) > 1 else as_bools(column.is_valid())
        return self.take(np.flatnonzero(keep))


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"The file has more than the limit of {MAX_ROWS:,} rows. Keep the latest ones.")


def grid_of(blocks: Iterable[tuple[Sequence[Sequence[str]], Ints]], delimiter: str | None = None) -> Grid:
    """A grid from blocks of rows and their line numbers. Only one block at a time is held as Python objects."""
    parts: list[tuple[list[Text], Ints]] = []
    count = width = 0
    for rows, lines in blocks:
        count, width = count + len(rows), max(width, *map(len, rows))
        check_count("The number of columns", width, MAX_COLUMNS, least=0)
        check_cells("The file", count, width)
        parts.append(([as_text(column) for column in zip_longest(*rows)], lines))
    columns = [
        pa.concat_arrays(
            [part[at] if at < len(part) else pa.nulls(len(lines), pa.large_string()) for part, lines in parts]
        )
        for at in range(width)
    ]
    return Grid(columns, np.concatenate([np.zeros(0, np.int64), *(lines for _, lines in parts)]), delimiter)
