"""Marks that stand for a value, such as NA and a dash, or beside one, such as an asterisk."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.text import Text, matches, substitute

DASH = "[-–—]"
ACCOUNTING_ZERO = "-   "
MISSING_CODES = (-99.99, -999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999)
_MISSING = (
    rf"|\.{{1,3}}|…|{DASH}{{1,3}}|[:?]|#?n[./]?a\.?|#n/a n/a|<na>|-?nan|nat|null|none|missing|n[./]?[dc]\.?|#nv|\\n"
)
_WORD = r"prov(?:isional)?|prel(?:im(?:inary)?)?|rev(?:ised)?|est(?:imated?)"
_FLAG = rf"[*†‡¹²³⁴⁵ᵖʳᵉ]+|[(\[](?:\pL{{1,2}}|est|{_WORD})\.?[)\]]"
_AFTER = rf"(?:([\pL\d.%)\p{{Sc}}])\s*(?:{_FLAG})|(\d)\s*(?:[pre]|{_WORD}|[(\[]\d[)\]])\.?)$"
_BEFORE = rf"^(?:(?:{_FLAG})\s*|[pre] )([-\pL]*\s?\d)"


def as_cells(cells: Iterable[str | None]) -> Text:
    """Text without the space around it, except that by which Excel's accounting format makes a dash its zero."""
    text = pa.array(cells, pa.large_string())
    trimmed = pc.utf8_trim_whitespace(text)
    is_zero = pc.and_(pc.equal(trimmed, "-"), pc.ends_with(text, ACCOUNTING_ZERO))
    return pc.if_else(is_zero, ACCOUNTING_ZERO, trimmed)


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
    is_code = np.isin(values, MISSING_CODES)
    others = values[~is_code & ~np.isnan(values)]
    if not is_code.any() or not others.size:
        return is_code
    return is_code & (values < others.min() - np.ptp(others) / 2)


def could_be_zero(values: Floats) -> bool:
    """Whether a dash may be zero: the amounts are positive, and from a usual one zero is an ordinary step away."""
    seen = values[~np.isnan(values)]
    return len(seen) > 1 and seen.min() > 0 and np.median(seen) <= 2 * np.quantile(np.abs(np.diff(seen)), 0.9)
