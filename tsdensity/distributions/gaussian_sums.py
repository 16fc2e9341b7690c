"""Compiled sums over Gaussian components that differ from row to row. They pass over the terms that are saturated."""

import math

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.compiled import compiled

_SATURATED = 8.5
"""Beyond this many standard deviations Φ is 1, and 1 − Φ and φ are below rounding error beside 1."""
_FAINT = 1e-3
"""Beside a total above this, all the saturated terms together are less than 1e-14 of it."""
_ROOT_HALF, _PEAK = math.sqrt(0.5), 1 / math.sqrt(2 * math.pi)


@compiled
def cdf(weights: Floats, centres: Floats, scales: Floats, y: Floats) -> Floats:
    """Σⱼ wⱼ Φ((y − cⱼ)/sⱼ), precise in the far tail. The first three are (rows, components), and y is (rows, k)."""
    result = np.empty(y.shape)
    for row in range(y.shape[0]):
        for column in range(y.shape[1]):
            total = 0.0
            for j in range(weights.shape[1]):
                u = (y[row, column] - centres[row, j]) / scales[row, j]
                if u > _SATURATED:
                    total += weights[row, j]
                elif not u < -_SATURATED:
                    total += weights[row, j] * 0.5 * math.erfc(-u * _ROOT_HALF)
            if abs(total) < _FAINT:
                for j in range(weights.shape[1]):
                    u = (y[row, column] - centres[row, j]) / scales[row, j]
                    if u < -_SATURATED:
                        total += weights[row, j] * 0.5 * math.erfc(-u * _ROOT_HALF)
            result[row, column] = total
    return result


@compiled
def spread(weights: Floats, centres: Floats, scales: Floats) -> Floats:
    """Σⱼ Σₖ wⱼ wₖ E|Xⱼ − Xₖ| / 2 for each row (Grimit, Gneiting, Berrocal and Johnson, 2006)."""
    result = np.zeros((weights.shape[0], 1))
    for row in range(weights.shape[0]):
        unit = scales[row].max()
        for j in range(weights.shape[1]):
            total = weights[row, j] * scales[row, j] * _PEAK / _ROOT_HALF
            for k in range(j):
                distance = abs(centres[row, j] - centres[row, k])
                if distance < _SATURATED * (scales[row, j] + scales[row, k]):
                    scale = unit * math.sqrt((scales[row, j] / unit) ** 2 + (scales[row, k] / unit) ** 2)
                    u = distance / scale
                    if u < _SATURATED:
                        distance = distance * math.erf(u * _ROOT_HALF) + 2 * scale * _PEAK * math.exp(-u * u / 2)
                total += weights[row, k] * distance
            result[row, 0] += weights[row, j] * total
    return result
