"""Files whose cells have types: Excel and OpenDocument workbooks, and Parquet."""

import datetime
import html
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tsdensity._util.errors import InputError
from tsdensity.io.cells import as_cells, is_number
from tsdensity.io.grid import EPOCH, Grid, check_shape
from tsdensity.series.labels import as_labels, is_undated

_FORMULA_WITHOUT_VALUE = re.compile(rb"(</f>|<f [^>]*/>)(<v ?/>|<v></v>)?</c>")
_EMPTY_CELLS = 1_000_000
"""calamine sets 32 bytes aside for every cell of a sheet's rectangle. This many empty ones are harmless."""


def _is_beyond_calamine(xml: bytes) -> bool:
    """calamine is ten times as fast as openpyxl, but takes an unworked formula for an empty cell, and is not sparse."""
    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)', xml)
    area = int(corner[2]) * sum((c - 64) * 26**at for at, c in enumerate(corner[1][::-1])) if corner else 0
    return area > _EMPTY_CELLS + 2 * xml.count(b"</c>") or bool(_FORMULA_WITHOUT_VALUE.search(xml))


def _currencies(formats: str) -> set[str]:
    """The signs in number formats. In [$¥-411] and [$-409] the dollar only opens the bracket."""
    return set(re.findall("[$€£¥₹₩₽]", formats.replace("[$", "[")))


class _Money(float):
    """A stored number, with the currency that its cell's format shows."""

    sign: str

    def __repr__(self) -> str:
        return self.sign + repr(float(self))


def _stored(cell: Any) -> Any:
    if type(cell.value) not in (int, float) or not (signs := _currencies(cell.number_format)):
        return cell.value
    money = _Money(cell.value)
    money.sign = min(signs)
    return money


def _rows_by_openpyxl(data: bytes, name: str) -> Iterator[list[Any]]:
    """The stored values, and the formula where there is none."""
    from openpyxl import load_workbook

    sheets = [load_workbook(io.BytesIO(data), read_only=True, data_only=stored)[name] for stored in (True, False)]
    for sheet in sheets:
        sheet.reset_dimensions()
    for cells, formulas in zip(sheets[0].rows, sheets[1].values, strict=True):
        pairs = zip(cells, formulas, strict=True)
        yield [formula if cell.value is None and cell.data_type == "n" else _stored(cell) for cell, formula in pairs]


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
        numbers = {line: cell for line, cell in cells.items() if type(cell) in (int, float, _Money)}
        times = {line: cell for line, cell in cells.items() if isinstance(cell, datetime.date)}
        grid.numbers[at], grid.times[at] = pd.Series(numbers, dtype=float), pd.Series(times, dtype="M8[us]")
        text = cells | {line: repr(number).removesuffix(".0") for line, number in numbers.items()}
        grid.columns[at] = as_cells([str(text.get(line, "")) for line in lines])
    return grid


def _sheets(data: bytes, wanted: str | None) -> dict[str, Grid]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    shown = [sheet for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    of_cells = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if not (names := [sheet.name for sheet in shown if sheet.name in of_cells]) and wanted is None:
        raise InputError("The workbook shows only charts. Name a hidden sheet with --sheet, or export the data.")
    if wanted is not None:
        known = {str(at): sheet.name for at, sheet in enumerate(shown, 1)} | {name.lower(): name for name in of_cells}
        if known.get(wanted.lower()) not in of_cells:
            raise InputError(f"There is no sheet {wanted!r} with cells. Choose one of: {', '.join(names)}.")
        names = [known[wanted.lower()]]
    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
    parts = [archive.read(name) for name in archive.namelist() if re.match("xl/work.*xml$", name)] if archive else []
    epoch = "1904-01-01" if any(re.search(b'date1904="(1|true)', xml) for xml in parts) else EPOCH
    styles = archive.read("xl/styles.xml") if archive and "xl/styles.xml" in archive.namelist() else b""
    formats = "".join(re.findall('formatCode="([^"]*)"', html.unescape(styles.decode().replace("&quot;", ""))))
    # calamine does not tell a cell's format, which matters once there are several currencies.
    if len(_currencies(formats)) > 1 or any(map(_is_beyond_calamine, parts)):
        return {name: _grid(_rows_by_openpyxl(data, name), epoch) for name in names}
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    return {one.name: _grid(one.to_python(skip_empty_area=False, preserve_errors=True), epoch) for one in sheets}


def read_workbook(data: bytes, sheet: str | None, fewest_numbers: int) -> Grid:
    """The sheet with this name or number, or else the one that is shown and holds numbers."""
    try:
        sheets = _sheets(data, sheet)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"The workbook cannot be opened ({error}). Save it again, without a password.") from None
    counts = {name: grid.sample().flags(is_number).sum(axis=1).max() for name, grid in sheets.items()}
    names = [name for name, count in counts.items() if count >= fewest_numbers]
    if len(names) > 1:
        raise InputError(f"Several sheets hold numbers: {', '.join(names)}. Choose one with --sheet or sheet=.")
    return sheets[names[0]] if names else max(sheets.values(), key=len)


def read_parquet(data: bytes) -> Grid:
    """The cells under a row of names."""
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(date_as_object=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The file cannot be opened as Parquet ({error}). Write or download it again.") from None
    frame.columns = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    if not is_undated(frame.index):
        frame = frame.rename_axis([name or "index" for name in frame.index.names]).reset_index(allow_duplicates=True)
    grid = Grid([], np.arange(len(frame) + 1))
    for at, (name, column) in enumerate(frame.set_axis(grid.lines[1:]).items()):
        if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
            grid.times[at] = pd.Series(times := as_labels(pd.Index(column)), column.index)
            cells = pa.array((times.to_timestamp() if times.dtype.kind == "O" else times).tz_localize(None))
        elif column.dtype.kind in "fiu" or pd.api.types.infer_dtype(column) == "decimal":
            grid.numbers[at] = column.astype("Float64")
            cells = pa.array(column)
        else:
            cells = as_cells(column.astype(object).map(str).where(column.notna(), "").tolist())
        text = pa.chunked_array(cells.cast(pa.large_string()).fill_null(""))
        grid.columns.append(pa.concat_arrays([as_cells([name]), *text.chunks]))
    return grid
