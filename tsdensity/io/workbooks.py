"""Excel and OpenDocument workbooks, cut into cells."""

import datetime
import io
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook

from tsdensity._util.arrays import chunks
from tsdensity._util.errors import InputError
from tsdensity.io.grid import Grid, grid_of


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        # Excel keeps a time as a fraction of a day, which leaves 10:00 as 09:59:59.999.
        rounded = cell + datetime.timedelta(milliseconds=5)
        return str(rounded.replace(microsecond=rounded.microsecond // 10_000 * 10_000))
    return str(cell)


def _grid(workbook: CalamineWorkbook, name: str) -> Grid:
    rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    return grid_of(
        ([[_as_text(cell) for cell in row] for row in rows[block]], np.arange(block.start, block.stop) + 1)
        for block in chunks(len(rows), 1, 5000)
    )


def read_sheets(data: bytes, sheet: str | None) -> dict[str, Grid]:
    """The cells of the sheet with this name or number, or of every sheet."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = workbook.sheet_names
        if sheet is not None:
            known = {str(number): name for number, name in enumerate(names, 1)} | {name.lower(): name for name in names}
            if sheet.lower() not in known:
                raise InputError(f"There is no sheet {sheet!r}. Choose one of: {', '.join(names)}.")
            names = [known[sheet.lower()]]
        return {name: _grid(workbook, name) for name in names}
    except CalamineError as error:
        raise InputError(
            f"The file cannot be opened as a workbook ({error}). If it is a zip archive, unpack it; otherwise save "
            "it again, without a password."
        ) from None
