"""Numbers as people write them: 1,234.5, 1.234,5, $12, (3.2), 4%, 1.5K."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, as_floats, matches, substitute
from tsdensity.io.marks import ACCOUNTING_ZERO, DASH, MISSING_CODES

_UNIT = r"(?:(?:us|[acr]|nz|hk)?\p{Sc}|%|usd|eur|gbp|jpy|chf|cad|aud|cny|inr|sek|nok|dkk|pln|kr\.?|zł)"
_SPACE = r"[\s\pZ]*"
_ZERO = f"{ACCOUNTING_ZERO}|{_UNIT}{_SPACE}{DASH}|{DASH}{_SPACE}{_UNIT}"
_SUFFIXES = {"k": "e3", "m": "e6", "bn?": "e9"}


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
    if matches(plain, ".*[kmbn]").any():
        plain = substitute(plain, *_SUFFIXES.items())
    return np.where(is_negative, -1, 1) * as_floats(pc.replace_substring(plain, ",", "."), empty=0)


def _settle(text: Text, hint: Callable[[str], str | None], show: Callable[[int], str]) -> str:
    """The decimal mark. Where every number that has a mark is like 1.155, those without one may show its size."""
    is_open = matches(text, r".*\d[.,]\d{3}(\D.*)?") & is_number(text)
    if (evidence := decimal_evidence(text)) or not is_open.any():
        return evidence or "."
    row = int(is_open.argmax())
    mark, other = ",." if "," in text[row].as_py() else ".,"
    whole = _convert(text.filter(matches(text, "[^.,]*") & is_number(text)), mark)
    sizes = np.unique(np.abs(whole[(whole != 0) & ~np.isin(whole, MISSING_CODES)]))
    # 980 is nearer in ratio to 1,155 than to 1.155. A single such value may be a code or a slip, and settles nothing.
    is_nearer = sizes > np.sqrt(1000) * np.median(np.abs(_convert(text.filter(is_open), mark)))
    if len(sizes) > 2 and is_nearer.all() and is_open.sum() > 2:
        return other
    if is_nearer.any() or (decimal := hint(mark)) is None:
        raise InputError(
            f"The numbers are ambiguous: {show(row)} could have a decimal mark or a thousands separator. Pass "
            "--decimal . or --decimal , (decimal= in read_series)."
        )
    return decimal


def parse_numbers(
    text: Text, show: Callable[[int], str], decimal: str | None, hint: Callable[[str], str | None]
) -> Floats:
    """The cells' values. `show` describes one for messages, and `hint` is given a mark that they cannot settle."""
    if decimal != "," and matches(text[:1000], _POINT_BEYOND_DOUBT).any():
        with suppress(pa.ArrowInvalid):  # The quick way, for numbers as programs write them.
            return as_floats(text)
    decimal = decimal or _settle(text, hint, show)
    if (is_wrong := ~matches(text, _WITH[decimal])).any():
        row = int(is_wrong.argmax())
        if is_number(text[row : row + 1])[0]:
            raise InputError(f"{show(row)} does not have the decimal mark {decimal!r}. Write all the numbers one way.")
        raise not_a_number(text[row].as_py(), show(row))
    return _convert(text, decimal)


def not_a_number(cell: str, shown: str) -> InputError:
    """The error for something else among the numbers."""
    if cell.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return InputError(f"{shown} is infinite. Correct it, or empty the cell to leave a gap.")
    if cell.startswith("="):
        return InputError(f"{shown} is a formula with no stored value. Open the file in a spreadsheet, and save it.")
    return InputError(
        f"{shown} is not a number. Correct it, or if it marks a missing value, pass it to --missing "
        "(missing= in read_series)."
    )
