"""Forecasts kept in a short form, so that a backtest's many scores do not each pass over the whole sample."""

import pickle

from tsdensity._util.arrays import Ints
from tsdensity.distributions.abridged import Abridged
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.partitioned import Stacked

ShortForms = list[tuple[Ints, Distribution, bool]]
"""Row numbers, their distributions, and whether those are condensed or the full ones."""

_BYTES_A_ROW, _BYTES_IN_ALL = 10_000, 250_000_000


def short_forms(forecasts: Distribution, total: int) -> ShortForms:
    """All rows, condensed where they can be; none if `total` rows like them would take too much memory."""
    forms: ShortForms = []
    for rows, block in forecasts.blocks():
        short = block.condensed() if isinstance(block, Continuous) else block
        if not is_small(short, total):
            return []
        forms.append((rows, short, short is not block))
    return forms


def is_small(rows: Distribution, total: int) -> bool:
    """Whether `total` rows like these can be kept."""
    return len(pickle.dumps(rows)) <= len(rows) * min(_BYTES_A_ROW, _BYTES_IN_ALL / total)


def abridge(full: Distribution, forms: ShortForms) -> Distribution:
    """The same distributions, evaluated through their short forms if they have any."""
    parts = tuple(
        (rows, Abridged(full.take(rows), short) if is_condensed and isinstance(short, Continuous) else short)
        for rows, short, is_condensed in forms
    )
    return Stacked(parts) if parts else full
