"""Array types, and the chunking that keeps memory bounded."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | Sequence[int] | np.random.SeedSequence | np.random.Generator | None

CACHE_CELLS = 2**16
"""Element-wise work is fastest on temporaries of about this many numbers."""

_BLOCK_ROWS = 32

BLOCK_CELLS = 2**21
"""The most numbers in a table that is worked on whole."""


def chunks(count: int, width: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Slices of `count` rows, each holding at most `cells` numbers when a row holds `width`."""
    step = max(1, cells // max(1, width))
    for start in range(0, count, step):
        yield slice(start, min(start + step, count))


def lag_products(values: Floats) -> Floats:
    """Σₜ xₜ xₜ₊ₖ for each k from 0. Importing scipy.signal for it would take longer than most forecasts."""
    size = 1 << (2 * len(values)).bit_length()
    return np.fft.irfft(np.abs(np.fft.rfft(values, size)) ** 2, size)[: len(values)]


def by_cycle(table: Floats, period: int, filler: float) -> Floats:
    """The rows as (cycles, period, ...). The last cycle is made whole with the `filler`."""
    rest = np.full((-len(table) % period, *table.shape[1:]), filler)
    return np.concatenate([table, rest]).reshape(-1, period, *table.shape[1:])


def row_products(table: Floats, vector: Floats) -> Floats:
    """`table @ vector`, with each row's result the same to the last bit whatever the other rows are."""
    return np.vecdot(np.ascontiguousarray(table), vector)


def in_blocks(rows: Iterator[Floats]) -> Iterator[Floats]:
    """The rows as tables of a few each, which bounds both the memory and the number of calls."""
    while block := list(islice(rows, _BLOCK_ROWS)):
        yield np.array(block)
