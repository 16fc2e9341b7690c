"""The compiled loops of `smoothing`."""

import math

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.compiled import compiled
from tsdensity.distributions.vectorised import decay


@compiled
def refine(groups: Floats, components: Floats, floor: Floats, steps: int) -> None:
    """`smoothing._refine`, in loops that run along the groups."""
    shares, points, within = groups[0], groups[1], groups[2]
    weights, means, variances = components[0], components[1], components[2]
    count = len(points)
    table, least, totals = np.empty((len(weights), count)), np.empty(count), np.empty(count)
    for _ in range(steps):
        for i in range(count):
            least[i], totals[i] = np.inf, 0.0
        for k in range(len(weights)):
            row, mean, rate = table[k], means[k], 0.5 / variances[k]
            level = 0.5 * math.log(variances[k]) - math.log(weights[k])
            for i in range(count):
                row[i] = level + rate * ((points[i] - mean) ** 2 + within[i])
                least[i] = row[i] if row[i] < least[i] else least[i]
        for k in range(len(weights)):
            row = table[k]
            for i in range(count):
                row[i] = decay(row[i] - least[i])
                totals[i] += row[i]
        for i in range(count):
            totals[i] = shares[i] / totals[i]
        for k in range(len(weights)):
            row, weight, moment, squares = table[k], 0.0, 0.0, 0.0
            for i in range(count):
                row[i] *= totals[i]
                weight += row[i]
                moment += row[i] * points[i]
            weight = max(weight, 1e-300)
            mean = moment / weight
            for i in range(count):
                squares += row[i] * ((points[i] - mean) ** 2 + within[i])
            weights[k], means[k], variances[k] = weight, mean, max(squares / weight, floor[k])


@compiled
def spread_over_cells(ordered: Floats) -> Floats:
    """Ascending whole numbers, with the draws of each evenly spaced over the values that round to it."""
    spread = np.empty(len(ordered))
    first = 0
    for stop in range(1, len(ordered) + 1):
        if stop == len(ordered) or ordered[stop] != ordered[first]:
            for draw in range(first, stop):
                spread[draw] = ordered[draw] + ((draw - first + 0.5) / (stop - first) - 0.5)
            first = stop
    return spread
