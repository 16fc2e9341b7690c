"""Drawing one past transition for each of many paths, without a table of paths by transitions."""

from collections.abc import Callable

import numpy as np

from tsdensity._util.arrays import CACHE_CELLS, Floats, Ints, chunks

_ODD = np.uint64(0x9E3779B97F4A7C15)


def _uniform_pairs(keys: np.ndarray, salts: np.ndarray) -> tuple[Floats, Floats]:
    # Hashing gives each path its own stream: a rounding error that flips one path leaves the others as they were.
    bits = (keys[:, None] ^ salts) * _ODD
    bits ^= bits >> np.uint64(29)
    bits *= _ODD
    bits ^= bits >> np.uint64(32)
    halves = bits.view(np.uint32).reshape(*bits.shape, 2)
    return halves[..., 0] * 2.0**-32, halves[..., 1] * 2.0**-32


def draw_by_rejection(
    propose: Callable[[Ints, Floats], tuple[Ints, Floats]], paths: int, patience: int, rng: np.random.Generator
) -> Ints:
    """For each path the first proposal that is accepted, or −1 if `patience` were not.

    `propose(paths, uniforms)` gives a candidate for each uniform (paths, tries), and its chance of being accepted.
    """
    keys = rng.integers(2**64, size=paths, dtype=np.uint64)
    salts = np.random.default_rng(rng.integers(2**63))
    picks, tries = np.full(paths, -1), 2
    while patience > 0 and (pending := np.flatnonzero(picks < 0)).size:
        tries = min(tries, patience)
        salt = salts.integers(2**64, size=tries, dtype=np.uint64)
        for part in chunks(len(pending), tries, CACHE_CELLS):
            which, threshold = _uniform_pairs(keys[pending[part]], salt)
            candidates, chances = propose(pending[part], which)
            accepted = threshold < chances
            first = np.arange(len(accepted)), accepted.argmax(axis=1)
            picks[pending[part]] = np.where(accepted[first], candidates[first], -1)
        patience, tries = patience - tries, 2 * tries
    return picks


def draw_by_weight(weigh: Callable[[Floats], Floats], states: Floats, width: int, uniforms: Floats) -> Ints:
    """For each state a column drawn from its row of `weigh(states)`, which has `width` columns."""
    picks = np.empty(len(states), dtype=int)
    distinct, slot = np.unique(np.where(np.isnan(states), np.inf, states), axis=0, return_inverse=True)
    owners = np.split(np.argsort(slot.ravel(), kind="stable"), np.bincount(slot.ravel()).cumsum())
    for part in chunks(len(distinct), width, 4 * CACHE_CELLS):
        running = weigh(np.where(np.isinf(distinct[part]), np.nan, distinct[part])).cumsum(axis=1)
        for row, paths in zip(running, owners[part], strict=True):
            picks[paths] = np.searchsorted(row, uniforms[paths] * row[-1], side="right")
    return picks
