"""Paths that have one forecast's distribution at each step, and another's dependence over time.

This is ensemble copula coupling (Schefzik, Thorarinsdottir and Gneiting, 2013).
"""

from collections.abc import Iterator, Sequence
from itertools import count as counting

import numpy as np

from tsdensity._util.arrays import CACHE_CELLS, Floats, Ints, chunks, in_blocks
from tsdensity.models.protocol.forecaster import Forecaster
from tsdensity.models.protocol.prepared import Prepared


def _levels(draws: Floats, rng: np.random.Generator) -> Floats:
    """Uniform levels in the order of each row's draws. Ties are broken anew in each, or they would last along paths."""
    jitter, levels, offsets = rng.random(draws.shape), np.empty(draws.shape), draws - draws[:, :1]
    order = np.argsort(offsets + (1e-9 * np.abs(offsets).mean(axis=1, keepdims=True) + 1e-300) * jitter)
    np.put_along_axis(levels, order, (np.arange(draws.shape[1]) + jitter) / draws.shape[1], 1)
    return levels


def recoupled(
    forecaster: Forecaster,
    series: Prepared,
    horizon: int,
    blocks: Iterator[Sequence[Floats]],
    kept: Ints,
    rng: np.random.Generator,
) -> Iterator[Floats]:
    """The values at each step of the `kept` paths, each moved from its rank in its group to the forecaster's quantile.

    A block has some consecutive steps: the values (steps, paths) of each group of paths.
    """
    whole = forecaster.tables(series, series.last_row.repeat(horizon), np.arange(1, horizon + 1))
    support, last = series.support, series.history.values[-1:, None]
    before = drawn_before = last[0]
    streams, rows = list[np.random.Generator](), counting()
    # Many paths are ranked a few steps at a time, which keeps them in the processor's cache.
    for groups in (
        [draws[part] for draws in block]
        for block in blocks
        for part in chunks(len(block[0]), sum(draws.shape[1] for draws in block), CACHE_CELLS)
    ):
        table = whole.take(np.fromiter(rows, int, len(groups[0])))
        streams = streams or rng.spawn(len(groups))
        levels = np.hstack([_levels(draws, stream) for draws, stream in zip(groups, streams, strict=True)])
        for drawn, values in zip(
            np.hstack(groups)[:, kept], support.quantiles(table, last, levels[:, kept]), strict=True
        ):
            if support.repeats:
                values = np.where((drawn == drawn_before) & (drawn != last[0]), before, values)
            if support.direction:
                values = np.where(support.direction * (values - before) < 0, before, values)
            before, drawn_before = values, drawn
            yield values


def with_margins(
    forecaster: Forecaster,
    series: Prepared,
    paths: Iterator[Floats],
    horizon: int,
    count: int,
    rng: np.random.Generator,
) -> Iterator[Floats]:
    """The `count` paths, moved to the forecaster's distribution at each step."""
    blocks = ([block] for block in in_blocks(paths))
    return recoupled(forecaster, series, horizon, blocks, np.arange(count), rng.spawn(1)[0])
