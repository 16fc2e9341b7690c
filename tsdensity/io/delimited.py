"""CSV and other delimited text, cut into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any

import chardet
import numpy as np
import pyarrow as pa

from tsdensity._util.errors import InputError
from tsdensity._util.text import joined
from tsdensity.io.cells import as_cells, is_missing, is_number
from tsdensity.io.grid import Grid, check_shape

# Digits and a few headings are too little to tell code pages apart, so the choice is among those that Excel saves.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# In order of preference: a comma or a space may be part of a number or a date, a tab or a semicolon is not.
_DELIMITERS = ["\t", ";", "|", ",", " "]
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_NO_DELIMITER = "\x1f"
_SNIFFED_LINES = 1000
_NEAR_TIE = 2 / 3
"""A preferred delimiter wins with this share of the best score."""
_BLOCK_ROWS = 5000


def _decoded(data: bytes) -> str:
    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    text = data.decode(encoding or "utf-8", errors="replace")
    if "\0" in text or text.endswith("\ufffd"):
        raise InputError("The file is cut short, or is not text, a workbook or Parquet. Save it as CSV in UTF-8.")
    if re.match(r'(?i)\s*(<[!?]|<(html|head|body|table|div)\b|\{\s*"|\[\s*[\[{\d])', text[:1000]):
        raise InputError("The file holds HTML, XML or JSON, not a table. Download or export it as CSV.")
    return text.lstrip("\ufeff")


def _sniff(text: str) -> str:
    """The first delimiter that cuts about the most lines with digits as evenly as a table's rows are cut.

    Titles and footers hold commas and spaces too, but seldom as many as another line.
    """
    unquoted = re.sub(r'"[^"]*"|\'', lambda cell: "0" if re.search(r"\d", cell[0]) else "_", text[:1_000_000])
    lines = [re.sub(" +", " ", line.rstrip(" ")) for line in re.findall(r"\S[^\r\n]*", unquoted)[:_SNIFFED_LINES]]
    rows = [line for line in lines if re.search(r"\d", line) and not line.startswith("# ")] or lines
    scores = {_NO_DELIMITER: float(sum(not set(row) & set(_DELIMITERS) for row in rows))}
    for mark in _DELIMITERS:
        widths = Counter(line.count(mark) for line in lines)
        scores[mark] = sum(1 if widths[row.count(mark)] > 1 else 1 / len(rows) ** 2 for row in rows if mark in row)
    scores[" "] /= 2  # Names and prose are full of them.
    return next((mark for mark in _DELIMITERS if scores[mark] > _NEAR_TIE * max(scores.values())), _NO_DELIMITER)


def _numbered_rows(file: io.BytesIO, delimiter: str) -> Iterator[tuple[Any, ...]]:
    # The added line comes back as an empty row, unless a quotation mark is still open.
    lines: Iterator[str] = chain(io.TextIOWrapper(file, "utf-8"), ["\n"])
    if delimiter == " ":
        lines = (re.sub("^# +", "#", line.strip()) for line in lines)  # The mark before a heading is no column.
    reader = csv.reader((line.lstrip(" ") for line in lines), delimiter=delimiter, skipinitialspace=True)
    line, done, row = 1, 0, ["open"]
    try:
        for row in reader:
            line, done = done + 1, reader.line_num
            yield line, *row
    except csv.Error:
        line, row = done + 1, ["open"]
    if row:
        raise InputError(f"A cell on line {line} does not end: it opens a quotation mark, or is very long. Correct it.")


def _is_one_column(grid: Grid, has_decimal: bool) -> bool:
    """A single column of numbers like 1,5 or 1 234 looks delimited, but its heading is one cell."""
    top = grid.take(np.flatnonzero(grid.columns[0][:1000].is_valid()))
    cells = joined(grid.delimiter or "", *top.columns)
    rows = np.flatnonzero(is_whole := is_number(cells))
    if len(rows) < max(2, 0.3 * len(top)) or (is_whole | is_missing(cells))[rows[0] : rows[-1] + 1].mean() < 0.9:
        return False
    return len(top.row(rows[0] - 1)) == 1 if rows[0] else has_decimal


def read_delimited(data: bytes, named: str | None, has_decimal: bool) -> Grid:
    """The cells of delimited text. Only one block of rows at a time is held as Python objects."""
    check_shape(count := data.count(b"\n") or data.count(b"\r"), 1)
    text = _decoded(data)
    delimiter = _sniff(text) if named is None else _NAMED_DELIMITERS.get(named, named)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(f"The delimiter must be one character, 'tab' or 'space', not {delimiter!r}.")
    rows, blocks = _numbered_rows(io.BytesIO(text.encode()), delimiter), []
    del text
    while block := list(islice(rows, _BLOCK_ROWS)):
        check_shape(count, max(map(len, block)) - 1)
        lines, *cells = zip_longest(*block)
        blocks.append(pa.table([pa.array(lines), *map(as_cells, cells)], list(map(str, range(len(cells) + 1)))))
    starts, *columns = (column.combine_chunks() for column in pa.concat_tables(blocks, promote_options="default"))
    grid = Grid(columns, starts.to_numpy(), delimiter)
    if named is None and delimiter in ", " and len(columns) > 1 and _is_one_column(grid, has_decimal):
        return replace(grid, columns=[joined(delimiter, *columns)], delimiter=_NO_DELIMITER)
    return grid
