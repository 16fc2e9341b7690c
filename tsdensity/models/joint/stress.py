"""Joint draws given the values of some series."""

import numpy as np

from tsdensity._util.arrays import Floats, Ints

_NEAREST = 0.06
"""The share of the draws that are used. More would reach from a tail into the middle, and fewer would be noisy."""

_FEWEST = 200
_LEAST_SIZE = 0.25
"""No draw's scatter is taken to be under this share of the average, however the line through them runs."""


def conditioned(draws: Floats, columns: Ints, values: Floats) -> Floats:
    """(series, fewer draws), in which the series `columns` have these `values`.

    The draws nearest to the values are moved onto them along a local linear regression (Hyndman, Bashtannyk and
    Grunwald, 1996). Their scatter is rescaled likewise, since it grows towards the tails.
    """
    offsets = (draws[columns].T - values) / draws[columns].std(axis=1)
    count = max(int(_NEAREST * len(offsets)), _FEWEST)
    nearest = np.argsort((offsets**2).sum(axis=1), kind="stable")[:count]
    design = np.column_stack([np.ones(len(nearest)), offsets[nearest]])
    near = draws[:, nearest].T
    middle = np.median(near, axis=0)
    sizes = np.ones((len(near), 1))
    is_free = np.ptp(near, axis=0) > 0
    is_free[columns] = False
    # The second pass gives less weight to the draws that the first found to scatter more.
    for _ in range(2):
        coefficients = np.linalg.lstsq(design / sizes, (near - middle) / sizes, rcond=None)[0]
        residuals = near - middle - design @ coefficients
        size = 1.0
        if is_free.any():
            scatter = np.abs(residuals[:, is_free] / near[:, is_free].std(axis=0)).mean(axis=1, keepdims=True) + 1e-12
            line = np.linalg.lstsq(design / sizes, scatter / scatter.mean() / sizes, rcond=None)[0]
            sizes = np.maximum(design @ line, _LEAST_SIZE)
            size = max(line[0, 0], _LEAST_SIZE)
    moved = middle + coefficients[0] + residuals * size / sizes
    moved[:, columns] = values
    return moved.T
