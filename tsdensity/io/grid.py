"""A file's cells, before anything is known about what they mean."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tsdensity._util.arrays import Bools, Ints
from tsdensity._util.checks import MAX_ROWS, check_cells, check_count
from tsdensity._util.text import Text

MAX_COLUMNS = 100_000
EPOCH = "1899-12-30"
_SAMPLE_ROWS = 300


def check_shape(rows: int, columns: int) -> None:
    check_count("The number of rows", rows, MAX_ROWS, least=0)
    check_count("The number of columns", columns, MAX_COLUMNS, least=0)
    check_cells("The file", rows, columns)


@dataclass(frozen=True)
class Grid:
    """Columns of equal length, as text, from which the layout is found. A cell is null where its row ended early.

    Attributes:
        lines: The line of the file, or row of the sheet, on which each row begins.
        delimiter: What separated the cells, if the file was text.
        numbers: By column and line, the cells that the file stores as numbers. Their text is never parsed.
        times: Likewise, those that it stores as times.
        epoch: The day from which serial dates count, if the file was a workbook.
        is_transposed: Whether each row here is a column of the file, which `lines` then count.
    """

    columns: list[Text]
    lines: Ints
    delimiter: str | None = None
    numbers: dict[int, pd.Series] = field(default_factory=dict)
    times: dict[int, pd.Series] = field(default_factory=dict)
    epoch: str | None = None
    is_transposed: bool = False

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, row: int) -> list[str]:
        """The cells of a row, as far as it goes."""
        return [cell for column in self.columns if (cell := column[row].as_py()) is not None]

    def take(self, rows: Ints) -> "Grid":
        is_run = len(rows) and (np.diff(rows) == 1).all()  # A slice needs no copy.
        columns = [column[rows[0] : rows[-1] + 1] if is_run else column.take(rows) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows])

    def sample(self) -> "Grid":
        """Rows that are evenly spread."""
        return self.take(np.linspace(0, len(self) - 1, min(len(self), _SAMPLE_ROWS)).round().astype(np.int64))

    def flags(self, test: Callable[[Text], Bools]) -> Bools:
        """A test of every cell, as columns by rows. One call serves them all, since each call compiles its patterns."""
        return test(pa.concat_arrays(self.columns)).reshape(len(self.columns), len(self))

    def show(self, row: Any) -> str:
        """A row and where it is, for messages."""
        return f"{self.place(row)} ({' '.join(self.row(row))!r:.60})"

    def place(self, row: Any) -> str:
        """Where a row is, for messages."""
        return f"{'column' if self.is_transposed else 'row' if self.delimiter is None else 'line'} {self.lines[row]}"
