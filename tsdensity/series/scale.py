"""The warning for new values that look like another quantity than the history."""

import numpy as np

from tsdensity._util.errors import OutOfScaleWarning, warn
from tsdensity.series.history import History
from tsdensity.series.labels import show_label

_TYPICAL_CHANGES = 20
"""In root mean square changes. The crash of October 1987 lay about 12 of them below every earlier daily return."""
_LARGEST_CHANGES = 2
"""A series of rare spikes has small typical changes, so a value must also dwarf the largest."""
_LEAST_VALUES = 8
"""Fewer values say too little about how much a series changes."""


def warn_if_out_of_scale(history: History, seen: int) -> None:
    """Warn if a value after the first `seen` rows is far from both the earlier range and the value before it."""
    rows = np.flatnonzero(~np.isnan(history.values))
    values, count = history.values[rows], int(np.searchsorted(rows, seen))
    past, new = values[:count], values[count:]
    if count < _LEAST_VALUES or not new.size or not np.ptp(past):
        return
    changes = np.abs(np.diff(past))
    largest = changes.max()
    limit = largest * max(_TYPICAL_CHANGES * np.sqrt(np.mean((changes / largest) ** 2)), _LARGEST_CHANGES)
    outside = np.maximum(past.min() - new, new - past.max())
    jumps = np.abs(np.diff(values[count - 1 :])) / np.sqrt(np.diff(rows[count - 1 :]))
    wild = np.flatnonzero(np.minimum(outside, jumps) > limit)
    if wild.size:
        warn(
            f"The new value {new[wild[0]]:g} at {show_label(history.index[rows[count + wild[0]]])} is far out of "
            f"scale: the earlier ones lie between {past.min():g} and {past.max():g}. Check that it is the same "
            "quantity in the same units, and not a price for a fit on returns, say.",
            OutOfScaleWarning,
        )
