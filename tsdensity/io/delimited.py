"""CSV and other delimited text, cut into cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

import charset_normalizer
import numpy as np

from tsdensity.core.arrays import Ints
from tsdensity.core.errors import InputError
from tsdensity.io.grid import Grid, check_rows, grid_of

# In order of preference: a comma or a space may be part of a number or a date, a tab or a semicolon is not.
_DELIMITERS = ["\t", ";", "|", ",", " "]
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_BLOCK_ROWS = 5000


def _decode(data: bytes) -> str:
    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    text = "\0" if match is None else str(match)
    if "\0" in text:
        raise InputError("The file is not text, an Excel workbook or Parquet. Save it as CSV in UTF-8.")
    if re.match(r'\s*(<[!?a-zA-Z][^>]*>\s*<|\{\s*"|\[\s*[\[{\d])', text[:1000]):
        raise InputError("The file holds HTML, XML or JSON, not a table. Download or export it as CSV.")
    return text


def _sniff(text: str) -> str:
    """The delimiter of the lines that look most like data, so that titles and footnotes have no say."""
    lines = [re.sub(r'"[^"]*"', "0", line) for line in text[:200_000].splitlines()[:300]]
    lines = [re.sub(" +", " ", line.strip(" ")) for line in lines if re.search(r"\d", line)]
    lines.sort(key=lambda line: -len(re.findall(r"\d", line)) / len(line))
    sniffer = csv.Sniffer()
    sniffer.preferred = _DELIMITERS
    try:
        return sniffer.sniff("\n".join(lines[: (len(lines) + 1) // 2][:30]), "".join(_DELIMITERS)).delimiter
    except csv.Error:
        return ","


def _blocks(text: str, delimiter: str) -> Iterator[tuple[list[list[str]], Ints]]:
    # The added line comes back as an empty row, unless a quotation mark is still open.
    lines = chain(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8"), ["\n"])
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
    text = _decode(data)
    delimiter = _sniff(text) if delimiter is None else _NAMED_DELIMITERS.get(delimiter, delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(f"The delimiter must be one character, 'tab' or 'space', not {delimiter!r}.")
    return grid_of(_blocks(text, delimiter), delimiter)
