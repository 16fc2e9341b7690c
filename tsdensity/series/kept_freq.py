"""A named calendar that travels with a Series, in its `attrs`, so that it need be given only once."""

from typing import Any

import numpy as np
import pandas as pd

from tsdensity.series.calendars.base import instants

_KEY = "tsdensity"
_FEWEST_ROWS = 6
"""Fewer rows than this may all lie across weekends, so their spacing says nothing."""


class _Offset(str):
    """pandas writes `attrs` to Parquet as JSON, which has no offsets. To JSON this is empty text."""

    freq: Any

    def __deepcopy__(self, memo: Any) -> "_Offset":
        return self


def _spacing(index: pd.Index) -> float:
    """The short distance between neighbours, which gaps and weekends do not change."""
    if not isinstance(index, pd.DatetimeIndex) or len(index) < _FEWEST_ROWS:
        return 0.0
    return float(np.quantile(np.abs(np.diff(instants(index))), 0.1))


def keep_freq(series: Any, freq: Any) -> Any:
    """The same Series or DataFrame, which now remembers `freq` if there is one."""
    if freq is not None:
        kept = freq
        if not isinstance(freq, str):
            kept = _Offset()
            kept.freq = freq
        series.attrs[_KEY] = {"freq": kept, "spacing": _spacing(series.index)}
    return series


def kept_freq(x: Any) -> Any:
    """The calendar that `x` remembers. pandas passes `attrs` on through resampling, after which it no longer holds."""
    kept = x.attrs.get(_KEY) if isinstance(x, pd.Series | pd.DataFrame) else None
    if not kept:
        return None
    freq, before, now = getattr(kept["freq"], "freq", kept["freq"] or None), kept["spacing"], _spacing(x.index)
    if isinstance(freq, str) and freq.lower() == "irregular":
        return freq if getattr(x.index, "freq", None) is None else None
    is_same_kind = isinstance(x.index, pd.DatetimeIndex) or not before
    return freq if is_same_kind and (not before * now or 2 / 3 < now / before < 3 / 2) else None
