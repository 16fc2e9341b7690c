"""Gathering states into cells, and cells into blocks, so that a criterion visits fewer pairs."""

import numpy as np
from scipy.spatial import KDTree

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity.kde.transitions import Transitions

BROADEST = 2.0
"""In standard units. Cells are laid as if no b were wider, so that a variable that seems idle can prove otherwise."""

_PER_BANDWIDTH = (2, 2.5, 3.2, 4, 6, 10)
"""The numbers of cells to a bandwidth that are tried. The first adds a 48th to the kernel's variance."""

_WIDEST_SHARED_GAP = 10
"""With a wider gap every transition has a cell of its own, since what it leaves out would move the cell's tilts."""

_ALONE, _MOST_ISOLATED_PAIRS = 2.0, 500_000
"""In bandwidths, how far an isolated transition is from the others; and the most pairs that those may form."""

_BLOCK = 32
"""This many neighbouring cells share one list of the cells within their reach."""


def firsts(*keys: np.ndarray) -> Ints:
    """Where each run of equal keys begins, and the last one ends."""
    return np.flatnonzero(np.concatenate([[True], np.any([key[1:] != key[:-1] for key in keys], axis=0), [True]]))


def _numbered(pairs: Transitions, steps: Floats, gap: int) -> Ints:
    keys = np.where(pairs.continuous, np.rint(pairs.z / steps), pairs.z).T
    order = np.lexsort(keys)
    starts = firsts(*keys[:, order])
    times = pairs.time[order]
    # If a transition could leave its whole cell out, its estimate would be the difference of two equal sums.
    is_new = (times[starts[1:] - 1] - times[starts[:-1]] <= 2 * gap).repeat(np.diff(starts))
    is_new[starts[:-1]] = True
    cells = np.empty(len(pairs), np.uint32)
    cells[order] = is_new.cumsum() - 1
    return cells


def cells_of(pairs: Transitions, b: Floats, gap: int, wanted: int) -> Ints:
    """The number of each state's cell: the finest of which there are at most `wanted`, but at least two to a b."""
    if len(pairs) <= wanted or gap > _WIDEST_SHARED_GAP:
        return np.arange(len(pairs), dtype=np.uint32)
    each = (_numbered(pairs, np.minimum(b, BROADEST) / count, gap) for count in _PER_BANDWIDTH)
    cells = next(each)
    while cells.max() < wanted and (finer := next(each, None)) is not None and finer.max() < wanted:
        cells = finer
    return cells


def isolated(pairs: Transitions, bandwidths: Floats, gap: int) -> Bools:
    """The transitions that may have no other nearby, in value and state, once their neighbours in time are left out."""
    points = np.column_stack([pairs.y, pairs.z]) / np.where(np.append(True, pairs.continuous), bandwidths, 1 / _ALONE)
    distances = KDTree(points).query(points, [min(2 * gap + 2, len(pairs))])[0][:, 0]
    most = min(_MOST_ISOLATED_PAIRS // len(pairs), len(pairs) - 1)
    return distances > max(_ALONE, np.sort(distances)[-most - 1])


def blocks_of(points: Floats, cells: Ints) -> Ints:
    """The `cells` in rows whose `points` lie together, by halving the widest side. A short row repeats its first."""
    if len(cells) <= _BLOCK:
        return np.append(cells, cells[:1].repeat(_BLOCK - len(cells))).reshape(-1, _BLOCK)
    some = points[:, cells]
    cells = cells[some[np.ptp(some, axis=1).argmax()].argsort(kind="stable")]
    half = -(-len(cells) // (2 * _BLOCK)) * _BLOCK
    return np.vstack([blocks_of(points, cells[:half]), blocks_of(points, cells[half:])])
