"""Regular expressions on whole columns of text, at Arrow's speed."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tsdensity._util.arrays import Bools, Floats

Text: TypeAlias = pa.Array


def as_text(cells: Iterable[str | None]) -> Text:
    """Strings without the space around them."""
    return pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))


def as_bools(flags: pa.Array) -> Bools:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def matches(text: Text, pattern: str) -> Bools:
    """Which cells match the pattern from end to end, in any letter case."""
    return as_bools(pc.match_substring_regex(text, f"(?i)^(?:{pattern})$"))


def substitute(text: Text, *changes: tuple[str, str]) -> Text:
    """Replace each pattern in turn."""
    for pattern, replacement in changes:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def joined(separator: str, *columns: Text) -> Text:
    """The columns' cells side by side, leaving out those that are absent. Null where the first is."""
    filled = [columns[0], *(column.fill_null("") for column in columns[1:])]
    whole = pc.binary_join_element_wise(*filled, pa.scalar(separator, pa.large_string()))
    return pc.utf8_rtrim(whole, separator)


def blanks_as_null(text: Text) -> Text:
    # pyarrow before 24 corrupts a slice of text in `if_else` with a scalar, so the nulls come from `take`.
    return text.take(pa.array(np.arange(len(text)), mask=~is_filled(text)))


def as_floats(text: Text, empty: float = np.nan) -> Floats:
    """Plainly written numbers, correctly rounded."""
    numbers = blanks_as_null(text).cast(pa.float64())
    return numbers.fill_null(empty).to_numpy(zero_copy_only=False, writable=True)


def as_dates(text: Text) -> pd.DatetimeIndex | None:
    """The dates and times, if all are in ISO's form without a zone."""
    try:
        dates = pd.DatetimeIndex(text.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None
    return None if dates.min().year < 1 else dates


def is_filled(text: Text) -> Bools:
    return as_bools(pc.not_equal(text, ""))
