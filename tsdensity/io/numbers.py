"""Numbers as people write them: 1,234.5, 1.234,5, $12, (3.2), 4%, 1.5K."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, as_bools, as_floats, matches, substitute

_MISSING = r"|\.{1,3}|…|[-–—]{1,3}|[:?]|#?n[./]?a\.?|#n/a n/a|<na>|-?nan|nat|null|none|missing|n[./]?[dc]\.?|#nv|\\n"
_MISSING_CODES = (-99.99, -999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999)
_UNIT = r"(?:(?:us|[acr]|nz|hk)?\p{Sc}|%|usd|eur|gbp|jpy|chf|cad|aud|cny|inr|sek|nok|dkk|pln|kr\.?|zł)"
_SPACE = r"[\s\pZ]*"
_SUFFIXES = {"k": 3, "m": 6, "b": 9, "bn": 9}


def _digits(decimal: str) -> str:
    """Thousands come in threes, or in India in twos and a last three."""
    group = rf"[{',' if decimal == '.' else '.'}'’\s\pZ]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
    return rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"


def _number(digits: str) -> str:
    unit, sign = f"(?:{_SPACE}{_UNIT}{_SPACE})?", "[-+−–]"
    amount = f"(?:{digits})(?: ?(?-i:[kKMB]|bn))?"
    return rf"{sign}? ?{unit}{amount}{unit}|{unit}{sign}{amount}{unit}|{unit}\({unit}{amount}{unit}\){unit}|{amount}-"


_WITH = {decimal: _number(_digits(decimal)) for decimal in ".,"}
_POINT_BEYOND_DOUBT = r"-?(\d*\.(\d\d?|\d{4,})|(0|\d{4,})\.\d+)(e.*)?"
_PLAIN = r"-?\d+\.?\d*(?:e[-+]?\d+)?"


def is_missing(text: Text, marks: Collection[str] = ()) -> Bools:
    """Which cells are empty, or hold a mark for a missing value."""
    return matches(text.fill_null(""), "|".join([_MISSING, *map(re.escape, marks)]))


def is_number(text: Text) -> Bools:
    """Which cells are numbers, with either decimal mark."""
    return matches(text, f"{_PLAIN}|{_WITH['.']}|{_WITH[',']}")


def decimal_evidence(text: Text) -> str | None:
    """The decimal mark of most of those cells that can be read in only one way."""
    with_point, with_comma = matches(text, _WITH["."]), matches(text, _WITH[","])
    lead = int((with_point & ~with_comma).sum()) - int((with_comma & ~with_point).sum())
    return None if lead == 0 else "." if lead > 0 else ","


def _settle(text: Text, hint: Callable[[str], str | None], show: Callable[[int], str]) -> str:
    is_open = matches(text, r".*\d[.,]\d{3}(\D.*)?") & is_number(text)
    if not is_open.any():
        return decimal_evidence(text) or "."
    row = int(is_open.argmax())
    decimal = decimal_evidence(text) or hint("," if "," in text[row].as_py() else ".")
    if decimal is None:
        raise InputError(
            f"The numbers are ambiguous: {show(row)} could have a decimal mark or a thousands separator. Pass "
            "--decimal . or --decimal , (decimal= in read_series)."
        )
    return decimal


def _convert(text: Text, decimal: str) -> Floats:
    is_negative = matches(text, r"[^\d]*[-−–(].*|.*-")
    plain = substitute(pc.utf8_lower(text), (_UNIT, ""), (rf"^[^\d{decimal}]+|[^\d{decimal}ekmbn+-]|-$", ""))
    plain = pc.replace_substring(plain, ",", ".")
    scales = np.ones(len(text))
    if matches(plain, ".*[kmbn]").any():
        scales = np.select([matches(plain, f".*{end}") for end in _SUFFIXES], [10.0**n for n in _SUFFIXES.values()], 1)
        plain = substitute(plain, ("[kmbn]+$", ""))
    return np.where(is_negative, -1, 1) * scales * as_floats(plain)


def _plain_numbers(text: Text) -> Floats | None:
    """The quick way, when every cell is a number as programs write it and some decimal point is beyond doubt."""
    with suppress(pa.ArrowInvalid):
        values = as_floats(text)
        if matches(text[:1000], _POINT_BEYOND_DOUBT).any() or not as_bools(pc.match_substring(text, ".")).any():
            return values
    return None


def parse_numbers(
    text: Text,
    show: Callable[[int], str],
    decimal: str | None,
    hint: Callable[[str], str | None],
    marks: Collection[str] = (),
) -> Floats:
    """A column's values, NaN where they are missing.

    `show` describes a cell for messages. `hint` is given the mark in 1,234 or 1.234 if the column cannot settle it.
    """
    rows = np.flatnonzero(~is_missing(text, marks))
    values, cells = np.full(len(text), np.nan), text.take(rows)
    numbers = None if decimal == "," else _plain_numbers(cells)
    if numbers is None:
        decimal = decimal or _settle(cells, hint, lambda row: show(rows[row]))
        is_wrong = ~matches(cells, _WITH[decimal])
        if is_wrong.any():
            raise _stray(cells, int(is_wrong.argmax()), decimal, lambda row: show(rows[row]))
        numbers = _convert(cells, decimal)
    if not np.isfinite(numbers).all():
        raise _stray(cells, int(np.isfinite(numbers).argmin()), ".", lambda row: show(rows[row]))
    values[rows] = numbers
    return values


def _stray(cells: Text, row: int, decimal: str, show: Callable[[int], str]) -> InputError:
    cell = cells[row : row + 1]
    if matches(cell, r"[-+]?(inf(inity)?|∞|[\d.]+e\+?\d{3,})")[0]:
        return InputError(f"{show(row)} is infinite. Correct it, or empty the cell to leave a gap.")
    if is_number(cell)[0]:
        return InputError(f"{show(row)} does not have the decimal mark {decimal!r}. Write all the numbers one way.")
    return not_a_number(show(row))


def not_a_number(cell: str) -> InputError:
    """The error for a word among the numbers."""
    return InputError(
        f"{cell} is not a number. Correct it, or if it marks a missing value, pass it to --missing "
        "(missing= in read_series)."
    )


def missing_codes(values: Floats) -> Bools:
    """Where a code such as -999 stands for a missing value, as its distance below all the others shows."""
    is_code = np.isin(values, _MISSING_CODES)
    others = values[~is_code & ~np.isnan(values)]
    if not is_code.any() or not others.size:
        return is_code
    return is_code & (values < others.min() - np.ptp(others) / 2)
