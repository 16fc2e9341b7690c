"""What a cell holds: a number as people write it (1.234,5, $12, (3.2), 1.5K), a flag beside it, or a missing value."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, as_floats, matches, substitute
from tsdensity.io.hints import Hints

_DASH = "[-–—]"
_ACCOUNTING_ZERO = "-   "
_MISSING_CODES = (-99.99, -999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999)
_MISSING = (
    r"|\.{1,3}|\*\*+|[-–—]{1,3}|[…:?]|: ?[a-z]{1,3}|#?n[./]?[adcv]\.?|#n/a n/a|<na>|-?nan|nat|null|none|missing|\\n"
)
_WORD = r"(?:prov|prel|rev|estim|vorl)\pL*"
_FLAG = rf"[*†‡¹²³⁴⁵ᵖʳᵉ]+|[(\[](?:\pL{{1,2}}|est|note \d+|{_WORD})\.?[)\]]"
_CODE = rf"\s*(?:[pre](?:, ?[pre])?|{_WORD}|[(\[]\d[)\]])| (?:\d[)/]|(?-i:[bdefpu]{{1,2}}))"  # Only after a digit.
_AFTER = rf"(?:([\pL\d.%)\p{{Sc}}])(?:\s*(?:{_FLAG}))+|(\d)(?:{_CODE})\.?)$"
_BEFORE = rf"^(?:(?:{_FLAG})\s*|[pre] )([-\pL]*\s?\d)"
_UNIT = r"(?:(?:us|[acr]|nz|hk)?\p{Sc}|%|usd|eur|gbp|jpy|chf|cad|aud|cny|inr|sek|nok|dkk|pln|kr\.?|zł)"
_SAME_UNITS = {
    "$": r"us\$|usd",
    "€": "eur",
    "c$": "cad",
    "a$": "aud",
    "£": "gbp",
    "¥": "jpy|￥",
    "₹": "inr",
    "kr": r"kr\.",
    "zł": "pln",
}
_SPACE = r"[\s\pZ]*"
_ZERO = f"{_ACCOUNTING_ZERO}|{_UNIT}{_SPACE}{_DASH}|{_DASH}{_SPACE}{_UNIT}"
_SUFFIXES = (("k", "e3"), ("m", "e6"), ("bn?", "e9"))


def _number(decimal: str) -> str:
    """Thousands come in threes, or in India in twos and a last three."""
    group = rf"[{',' if decimal == '.' else '.'}'’\s\pZ]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
    amount = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+| ?(?-i:[kKMB]|bn))?"
    unit, sign = f"(?:{_SPACE}{_UNIT}{_SPACE})?", "[-+−–]"
    signed = rf"{sign}? ?{unit}{amount}{unit}|{unit}{sign}{amount}{unit}|{amount}-"
    return rf"{signed}|{unit}\({unit}{amount}{unit}\){unit}|{_ZERO}"


_WITH = {decimal: _number(decimal) for decimal in ".,"}
_POINT_BEYOND_DOUBT = r"-?(\d*\.(\d\d?|\d{4,})|(0|\d{4,})\.\d+)(e.*)?"


def as_cells(cells: Iterable[str | None]) -> Text:
    """Text without the space around it, except that by which Excel's accounting format makes a dash its zero."""
    text = pa.array(cells, pa.large_string())
    trimmed = pc.utf8_trim_whitespace(text)
    is_zero = pc.and_(pc.equal(trimmed, "-"), pc.ends_with(text, _ACCOUNTING_ZERO))
    return pc.if_else(is_zero, _ACCOUNTING_ZERO, trimmed)


def is_missing(text: Text, marks: Collection[str] = ()) -> Bools:
    """Which cells are empty, or hold a mark for a missing value."""
    return matches(text.fill_null(""), "|".join([_MISSING, *(f"{re.escape(mark)} *" for mark in marks)]))


def without_flags(text: Text) -> Text:
    """Dates and values without the flags that call them provisional or revised: 127*, 127 (p), 2023r."""
    if not matches(text, f".*{_AFTER}|{_BEFORE}.*").any():
        return text
    return substitute(text, (f"(?i){_AFTER}", r"\1\2"), (f"(?i){_BEFORE}", r"\1"))


def missing_codes(values: Floats) -> Bools:
    """Where a code such as -999 stands for a missing value, as its distance below all the others shows."""
    is_code = np.isin(values, _MISSING_CODES)
    others = values[~is_code & ~np.isnan(values)]
    return is_code & (values < (others.min() - np.ptp(others) / 2 if others.size else np.inf))


def is_number(text: Text) -> Bools:
    """Which cells are numbers, with either decimal mark."""
    return matches(text, f"{_WITH['.']}|{_WITH[',']}")


def decimal_evidence(text: Text) -> str | None:
    """The decimal mark of most of those cells that can be read in only one way."""
    with_point, with_comma = matches(text, _WITH["."]), matches(text, _WITH[","])
    lead = int((with_point & ~with_comma).sum()) - int((with_comma & ~with_point).sum())
    return None if lead == 0 else "." if lead > 0 else ","


def _convert(text: Text, decimal: str) -> Floats:
    is_negative = matches(text, r"\D*[-−–(]\D*\d.*|.*\d-")
    plain = substitute(pc.utf8_lower(text), (_UNIT, ""), (rf"^[^\d{decimal}]+|[^\d{decimal}ekmbn+-]|-$", ""))
    plain = substitute(plain, *_SUFFIXES) if matches(plain, ".*[kmbn]").any() else plain
    return np.where(is_negative, -1, 1) * as_floats(pc.replace_substring(plain, ",", "."), empty=0)


def _decimal(text: Text, stored: Floats, hint: Callable[[str], str | None], show: Callable[[int], str]) -> str:
    """The decimal mark. Where every number that has a mark is like 1.155, the column's others may show its size."""
    if matches(text[:1000], _POINT_BEYOND_DOUBT).sum() > len(text[:1000]) / 20:  # More than a few slips.
        return "."
    is_open = matches(text, r".*\d[.,]\d{3}(\D.*)?") & is_number(text)
    if (evidence := decimal_evidence(text)) or not is_open.any():
        return evidence or "."
    row = int(is_open.argmax())
    mark, other = ",." if "," in text[row].as_py() else ".,"
    certain = np.append(stored, _convert(text.filter(matches(text, "[^.,]*") & is_number(text)), mark))
    sizes = np.unique(np.abs(certain[(certain != 0) & ~np.isin(certain, _MISSING_CODES)]))
    # 980 is nearer in ratio to 1,155 than to 1.155. A single such value may be a code or a slip, and settles nothing.
    is_nearer = sizes > np.sqrt(1000) * np.median(np.abs(_convert(text.filter(is_open), mark)))
    if len(sizes) > 2 and is_nearer.all() and is_open.sum() + len(stored) > 2:
        return other
    if is_nearer.any() or (decimal := hint(mark)) is None:
        doubt = f"{show(row)} could have a decimal mark or a thousands separator"
        raise InputError(f"The numbers are ambiguous: {doubt}. Pass --decimal or decimal=, with '.' or ','.")
    return decimal


def _parse(text: Text, decimal: str, show: Callable[[int], str]) -> Floats:
    if decimal == ".":
        with suppress(pa.ArrowInvalid):  # The quick way, for numbers as programs write them.
            return as_floats(text)
    if (is_wrong := ~matches(text, _WITH[decimal])).any():
        row = int(is_wrong.argmax())
        if is_number(text[row : row + 1])[0]:
            raise InputError(f"{show(row)} does not have the decimal mark {decimal!r}. Write all the numbers one way.")
        raise not_a_number(text[row].as_py(), show(row))
    return _convert(text, decimal)


def units_of(text: Text) -> Text:
    """The currency or percent sign beside each number, under one of its names, and "" where there is none."""
    found = pc.extract_regex(pc.utf8_lower(text), f"(?P<unit>{_UNIT})")
    return substitute(found.field("unit"), *((f"^({names})$", unit) for unit, names in _SAME_UNITS.items()))


def _check_one_unit(cells: Text, values: Floats, show: Callable[[int], str]) -> None:
    """Accounts put the currency on the first row alone, so a bare number goes with one, but not with a percentage."""
    if not matches(cells, f".*{_UNIT}.*").any():
        return
    rows = np.flatnonzero(np.abs(values) > 0)  # Zero is the same in any unit.
    units = units_of(cells.take(rows)).to_numpy(zero_copy_only=False)
    if "%" not in units:
        rows, units = rows[units != ""], units[units != ""]
    if (differs := units != units[:1]).any():
        raise InputError(
            f"The numbers are in different units: {show(rows[differs.argmax()])} and {show(rows[0])}. Convert them "
            "to one unit, or give each its own column."
        )


def read_numbers(
    written: Text, stored: Floats, hints: Hints, hint: Callable[[str], str | None], show: Callable[[int], str]
) -> Floats:
    """The cells' values: those `stored` as numbers, else what they spell, and NaN where they are missing.

    `hint` is given a decimal mark that the cells leave open, and `show` describes a cell for messages.
    """
    cells = without_flags(written)
    is_absent = is_missing(cells, hints.marks) | is_missing(written, hints.marks)
    values = np.where(is_absent, np.nan, stored)
    rows = np.flatnonzero(np.isnan(values) & ~is_absent)
    text = cells.take(rows)
    decimal = hints.decimal or _decimal(text, values[~np.isnan(values)], hint, lambda at: show(rows[at]))
    values[rows] = _parse(text, decimal, lambda at: show(rows[at]))
    if (is_infinite := ~is_absent & ~np.isfinite(values)).any():
        raise not_a_number("inf", show(int(is_infinite.argmax())))
    _check_one_unit(cells, values, show)
    dashes = np.flatnonzero(matches(cells, _DASH) & ~matches(cells, "|".join(map(re.escape, hints.marks))))
    # A dash may be zero where the amounts are positive, and from a usual one zero is an ordinary step away.
    seen = values[~is_absent]
    if len(dashes) and len(seen) > 1 and seen.min() > 0 and np.median(seen) <= 2 * np.quantile(abs(np.diff(seen)), 0.9):
        remedy = f"Write 0 for zero, or pass --missing {cells[dashes[0]]} or missing=."
        raise InputError(f"The dash in {show(dashes[0])} could be zero or a missing value. {remedy}")
    return values


def not_a_number(cell: str, shown: str) -> InputError:
    """The error for something else among the numbers."""
    if cell.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return InputError(f"{shown} is infinite. Correct it, or empty the cell to leave a gap.")
    if cell.startswith("="):
        return InputError(f"{shown} is a formula with no stored value. Open the file in a spreadsheet, and save it.")
    return InputError(f"{shown} is not a number. Correct it, or if it is a gap, pass it to --missing or missing=.")
