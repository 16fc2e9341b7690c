"""Returns and differences that respect a series' calendar."""

from dataclasses import replace
from typing import Any

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.series.history import History, as_history
from tsdensity.series.kept_freq import keep_freq, kept_freq
from tsdensity.series.labels import show_label


def _changes(history: History, changes: Floats, x: Any, freq: Any) -> Any:
    if np.isnan(changes).all():
        raise InputError("The series has no two values in a row, so it has no changes. Pass a longer series.")
    changed = replace(history, values=np.concatenate([[np.nan], changes])).window(1, None)
    return changed if isinstance(x, History) else keep_freq(changed.to_series(), kept_freq(x) if freq is None else freq)


def returns(prices: Any, freq: Any = None) -> Any:
    """Percent log returns, 100 · log(pₜ / pₜ₋₁), as a Series; of a `History`, as a `History`.

    A return spans a weekend or a holiday, but never a gap: the first one after a gap is NaN. The result keeps
    the calendar `freq`, or the one that `read_series` was given.

    Examples:
        >>> returns([100, 110, None, 120, 60]).round(2).tolist()
        [9.53, nan, nan, -69.31]
    """
    history = as_history(prices, freq=freq)
    values = history.values
    wrong = np.flatnonzero(values <= 0)
    if wrong.size:
        raise InputError(
            f"Returns need positive prices, but the value at {show_label(history.index[wrong[0]])} is "
            f"{values[wrong[0]]:g}. Take differences instead (--differences, or differences() in Python)."
        )
    return _changes(history, 100 * np.log(values[1:] / values[:-1]), prices, freq)


def differences(x: Any, freq: Any = None) -> Any:
    """Changes xₜ − xₜ₋₁, as a Series; of a `History`, as a `History`. The first one after a gap is NaN.

    Examples:
        >>> differences([3, -1, None, 2, 4]).tolist()
        [-4.0, nan, nan, 2.0]
    """
    history = as_history(x, freq=freq)
    return _changes(history, np.diff(history.values), x, freq)
