"""Excel and OpenDocument workbooks, cut into cells."""

import datetime
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from tsdensity._util.errors import InputError
from tsdensity.io.grid import Grid, check_shape
from tsdensity.io.marks import as_cells
from tsdensity.io.numbers import is_number

_FORMULA_WITHOUT_VALUE = re.compile(rb"(</f>|<f [^>]*/>)(<v ?/>|<v></v>)?</c>")
_EMPTY_CELLS = 1_000_000
"""calamine sets 32 bytes aside for every cell of a sheet's rectangle. This many empty ones are harmless."""


def _parts(data: bytes) -> Iterator[bytes]:
    """The XML of an xlsx file's settings and sheets."""
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        yield from (archive.read(name) for name in archive.namelist() if re.match("xl/work.*xml$", name))


def _is_beyond_calamine(xml: bytes) -> bool:
    """calamine is ten times as fast as openpyxl, but takes an unworked formula for an empty cell, and is not sparse."""
    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)', xml)
    area = int(corner[2]) * sum((c - 64) * 26**at for at, c in enumerate(corner[1][::-1])) if corner else 0
    return area > _EMPTY_CELLS + 2 * xml.count(b"</c>") or bool(_FORMULA_WITHOUT_VALUE.search(xml))


def _rows_by_openpyxl(data: bytes, name: str) -> Iterator[list[Any]]:
    """The stored values, and the formula where there is none."""
    from openpyxl import load_workbook

    sheets = [load_workbook(io.BytesIO(data), read_only=True, data_only=stored)[name] for stored in (True, False)]
    for sheet in sheets:
        sheet.reset_dimensions()
    for cells, formulas in zip(sheets[0].rows, sheets[1].values, strict=True):
        pairs = zip(cells, formulas, strict=True)
        yield [formula if cell.value is None and cell.data_type == "n" else cell.value for cell, formula in pairs]


def _grid(rows: Iterable[Sequence[Any]], epoch: str) -> Grid:
    columns: dict[int, dict[int, Any]] = defaultdict(dict)
    for line, row in enumerate(rows, 1):
        for at, cell in enumerate(row):
            if cell is not None and cell != "":
                columns[at][line] = getattr(cell, "value", cell)  # An error cell is its text, as in a CSV file.
    lines, width = sorted(set().union(*columns.values())), max(columns, default=0) + 1
    check_shape(len(lines), width)
    grid = Grid([as_cells([""] * len(lines))] * width, np.array(lines, np.int64), epoch=epoch)
    for at, cells in columns.items():
        numbers = {line: cell for line, cell in cells.items() if type(cell) in (int, float)}
        times = {line: cell for line, cell in cells.items() if isinstance(cell, datetime.date)}
        grid.numbers[at], grid.times[at] = pd.Series(numbers, dtype=float), pd.Series(times, dtype="M8[us]")
        text = cells | {line: repr(number).removesuffix(".0") for line, number in numbers.items()}
        grid.columns[at] = as_cells([str(text.get(line, "")) for line in lines])
    return grid


def _sheets(data: bytes, wanted: str | None) -> dict[str, Grid]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        known = {str(at): name for at, name in enumerate(names, 1)} | {n.lower(): n for n in workbook.sheet_names}
        if wanted.lower() not in known:
            raise InputError(f"There is no sheet {wanted!r}. Choose one of: {', '.join(names)}.")
        names = [known[wanted.lower()]]
    epoch = "1904-01-01" if any(re.search(b'date1904="(1|true)', xml) for xml in _parts(data)) else Grid.epoch
    if any(map(_is_beyond_calamine, _parts(data))):
        return {name: _grid(_rows_by_openpyxl(data, name), epoch) for name in names}
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    return {one.name: _grid(one.to_python(skip_empty_area=False, preserve_errors=True), epoch) for one in sheets}


def read_workbook(data: bytes, sheet: str | None) -> Grid:
    """The sheet with this name or number, or else the one that is shown and holds numbers."""
    try:
        sheets = _sheets(data, sheet)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"The workbook cannot be opened ({error}). Save it again, without a password.") from None
    names = [name for name, grid in sheets.items() if grid.sample().flags(is_number).sum(axis=1).max() > 4]
    if len(names) > 1:
        raise InputError(
            f"Several sheets hold numbers: {', '.join(names)}. Choose one with --sheet (sheet= in read_series)."
        )
    return sheets[names[0]] if names else max(sheets.values(), key=len)
