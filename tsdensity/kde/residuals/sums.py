"""Gaussian Nadaraya-Watson sums in single precision, in loops that use vector instructions.

They give what `log_closeness` gives to about 1e-5. `tests/benchmarks/residual_sums.py` shows why they are worth having.
Tables of states are (variables, transitions), and `rates` are one over the squared bandwidths.
"""

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity.kde.exponential import single_decay

_HALF, _ONE, _ZERO = np.float32(0.5), np.float32(1), np.float32(0)
_TILE = 512
"""This many states stay in the fastest cache while every centre is tried."""


@compiled
def _decay(exponents: Floats) -> None:
    for j in range(len(exponents)):
        exponents[j] = single_decay(exponents[j])


@compiled
def _add_squares(total: Floats, past: Floats, state: np.floating, rate: np.floating) -> None:
    for j in range(len(total)):
        distance = past[j] - state
        total[j] += _HALF * rate * distance * distance


@compiled
def binned_weights(
    states: Floats,
    past: Floats,
    rates: Floats,
    ages: Floats,
    spans: Ints,
    lower_bins: Ints,
    upper_shares: Floats,
    fallback: float,
    masses: Floats,
) -> None:
    """Add the weight of each transition in a state's span to two neighbouring bins in that state's row of `masses`.

    `ages` is the forgetting rate times each transition's position.
    """
    room = np.empty(past.shape[1], np.float32)
    for row in range(len(masses)):
        start, stop = spans[row, 0], spans[row, 1]
        weights = room[: stop - start]
        older = ages[start:stop]
        for j in range(len(weights)):
            weights[j] = ages[stop - 1] - older[j]
        for variable in range(len(past)):
            _add_squares(weights, past[variable, start:stop], states[variable, row], rates[variable])
        _decay(weights)
        bins, shares, totals = lower_bins[start:stop], upper_shares[start:stop], masses[row]
        for j in range(len(weights)):
            weight = weights[j] + fallback
            totals[bins[j]] += weight * (1 - shares[j])
            totals[bins[j] + 1] += weight * shares[j]


@compiled
def left_out_likelihood(
    residuals: Floats,
    widths: Floats,
    states: Floats,
    times: Floats,
    gap: np.floating,
    backing: Floats,
    rates: Floats,
    rows: Ints,
) -> Floats:
    """Σ log(f̂₋ᵢ + backing) over some `rows`, then its derivatives by the log of the widths and by each rate.

    `rates` holds the fallback weight, the forgetting rate, and then the variables' rates.
    """
    count = len(residuals)
    fallback = rates[0]
    forgetting = rates[1]
    total = np.zeros(len(rates) + 2)
    precisions = _ONE / widths
    weights = np.empty(count, np.float32)
    kernels = np.empty(count, np.float32)
    squares = np.empty(count, np.float32)
    for i in rows:
        time = times[i]
        residual = residuals[i]
        for j in range(count):
            weights[j] = forgetting * abs(times[j] - time)
            u = (residuals[j] - residual) * precisions[j]
            squares[j] = u * u
            kernels[j] = _HALF * u * u
        for variable in range(len(states)):
            _add_squares(weights, states[variable], states[variable, i], rates[variable + 2])
        _decay(weights)
        _decay(kernels)
        above = below = stretch = flat_above = flat_below = _ZERO
        for j in range(count):
            kept = _ONE if abs(times[j] - time) > gap else _ZERO
            kernels[j] *= precisions[j] * np.float32(0.39894228)
            weights[j] *= kept
            weight = weights[j] + kept * fallback
            above += weight * kernels[j]
            below += weight
            stretch += weight * kernels[j] * (squares[j] - _ONE)
            flat_above += kept * kernels[j]
            flat_below += kept
        density = above / below
        pull = 1 / (below * (density + backing[i]))
        by_age = _ZERO
        for j in range(count):
            weights[j] *= kernels[j] - density
            by_age += weights[j] * abs(times[j] - time)
        total[0] += np.log(density + backing[i])
        total[1] += pull * stretch
        total[2] += pull * (flat_above - density * flat_below)
        total[3] -= pull * by_age
        for variable in range(len(states)):
            column, by_rate = states[variable], _ZERO
            state = column[i]
            for j in range(count):
                by_rate += weights[j] * (column[j] - state) * (column[j] - state)
            total[variable + 4] -= pull * by_rate / 2
    return total


@compiled
def nearest(states: Floats, centres: Floats) -> Ints:
    """For each state the number of the nearest centre. Both tables are (variables, points)."""
    found = np.zeros(states.shape[1], np.int32)
    # Variables are taken four at a time, and those that make up the number are zero.
    variables = max(-(-len(states) // 4) * 4, 4)
    tile = np.zeros((variables, _TILE), np.float32)
    point = np.zeros(variables, np.float32)
    partial = np.zeros(_TILE, np.float32)
    least = np.empty(_TILE, np.float32)
    best = np.zeros(_TILE, np.int32)
    for first in range(0, len(found), _TILE):
        count = min(len(found) - first, _TILE)
        for j in range(count):
            least[j] = np.inf
            for k in range(len(states)):
                tile[k, j] = states[k, first + j]
        for centre in range(centres.shape[1]):
            for k in range(len(centres)):
                point[k] = centres[k, centre]
            for k in range(0, variables, 4):
                a, b, c, d = point[k], point[k + 1], point[k + 2], point[k + 3]
                for j in range(count):
                    square = (tile[k, j] - a) ** 2 + (tile[k + 1, j] - b) ** 2
                    square += (tile[k + 2, j] - c) ** 2 + (tile[k + 3, j] - d) ** 2 + (partial[j] if k else _ZERO)
                    if k + 4 < variables:
                        partial[j] = square
                    elif square < least[j]:
                        least[j] = square
                        best[j] = centre
        for j in range(count):
            found[first + j] = best[j]
    return found


@compiled
def farthest_first(points: Floats, most: int, radius: float) -> Ints:
    """Up to `most` points, each the farthest from those before, until all are within `radius` (Gonzalez, 1985)."""
    count = points.shape[1]
    chosen = np.empty(most, np.int64)
    chosen[0] = count - 1
    least = np.empty(count, np.float32)
    distances = np.zeros(count, np.float32)
    for number in range(1, most):
        for variable in range(len(points)):
            _add_squares(distances, points[variable], points[variable, chosen[number - 1]], np.float32(2))
        farthest = 0
        for j in range(count):
            least[j] = min(least[j], distances[j]) if number > 1 else distances[j]
            distances[j] = 0
            farthest = j if least[j] > least[farthest] else farthest
        if least[farthest] < radius**2:
            return chosen[:number]
        chosen[number] = farthest
    return chosen
