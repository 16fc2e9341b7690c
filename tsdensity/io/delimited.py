"""CSV and other delimited text, cut into cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

import ftfy
import numpy as np

from tsdensity._util.arrays import Ints
from tsdensity._util.errors import InputError
from tsdensity.io.grid import Grid, check_rows, grid_of

# In order of preference: a comma or a space may be part of a number or a date, a tab or a semicolon is not.
_DELIMITERS = ["\t", ";", "|", ",", " "]
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_QUOTED = '"[^"]*"|\''
_BLOCK_ROWS = 5000
_NO_DELIMITER = "\x1f"


def _check_is_table(text: str) -> None:
    if "\0" in text:
        raise InputError("The file is damaged, or is not text, an Excel workbook or Parquet. Save it as CSV in UTF-8.")
    if re.match(r'(?i)\s*(<[!?]|<(html|head|body|table|div)\b|\{\s*"|\[\s*[\[{\d])', text[:1000]):
        raise InputError("The file holds HTML, XML or JSON, not a table. Download or export it as CSV.")


def _typical_line(text: str) -> str:
    """A line of middling length from below any titles and above any footer, without its quoted text."""
    lines = re.findall(r"\S[^\r\n]*", re.sub(_QUOTED, "_", text[:1_000_000]))[:1000] or [""]
    lines = sorted(lines[len(lines) * 3 // 5 : len(lines) * 4 // 5 + 1], key=len)
    return lines[(len(lines) - 1) // 2].rstrip(" ")


def _sniff(line: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = _DELIMITERS
    try:
        return sniffer.sniff(line, "".join(_DELIMITERS)).delimiter
    except csv.Error:
        return _NO_DELIMITER


def _blocks(text: str, delimiter: str) -> Iterator[tuple[list[list[str]], Ints]]:
    # The added line comes back as an empty row, unless a quotation mark is still open.
    lines: Iterator[str] = chain(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8"), ["\n"])
    if delimiter == " ":
        # The mark before a heading is no column.
        lines = (re.sub("^# +", "#", line.strip()) for line in lines)
    reader = csv.reader((line.lstrip(" ") for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows: list[list[str]] = []
    starts, done = [0], 0
    try:
        while True:
            block, starts = [], []
            for row in islice(reader, _BLOCK_ROWS):
                block.append(row)
                starts.append(done + 1)
                done = reader.line_num
            if not block:
                break
            rows, last = block, starts[-1]
            yield rows, np.array(starts)
    except csv.Error:
        raise _unclosed(done + 1) from None
    if rows[-1]:
        raise _unclosed(last)


def _unclosed(line: int) -> InputError:
    return InputError(f"A cell on line {line} does not end: it opens a quotation mark, or is very long. Correct it.")


def read_delimited(data: bytes, delimiter: str | None) -> Grid:
    """The cells of delimited text."""
    check_rows(data.count(b"\n") or data.count(b"\r"))
    text = ftfy.guess_bytes(data)[0].lstrip("\ufeff")
    _check_is_table(text)
    delimiter = _sniff(_typical_line(text)) if delimiter is None else _NAMED_DELIMITERS.get(delimiter, delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(f"The delimiter must be one character, 'tab' or 'space', not {delimiter!r}.")
    return grid_of(_blocks(text, delimiter), delimiter)
