"""Evenly spaced nodes that exist only near the data, so that an outlier stretches nothing."""

import numpy as np

from tsdensity._util.arrays import Floats


def occupied(positions: Floats, padding: int) -> Floats:
    """The whole numbers within `padding` of the one nearest to any position, ascending."""
    cells = np.unique(np.rint(positions))
    return np.unique(cells[:, None] + np.arange(-padding, padding + 1))


def linear_bins(positions: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Whole-number nodes and their masses, each weight being split between its two nearest so that means are kept."""
    floor = np.floor(positions)
    if len(floor) and np.ptp(floor) < len(floor):  # Counting is far quicker than sorting.
        slot = (floor - floor.min()).astype(np.intp)
        cells = floor.min() + np.arange(slot.max() + 1)
    else:
        cells, slot = np.unique(floor, return_inverse=True)
    upper = np.bincount(slot, weights * (positions - floor))
    nodes, slot_of_end = np.unique(np.concatenate([cells, cells + 1]), return_inverse=True)
    masses = np.bincount(slot_of_end, np.concatenate([np.bincount(slot, weights) - upper, upper]))
    return nodes, np.maximum(masses, 0)
