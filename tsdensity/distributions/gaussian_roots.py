"""Quantiles of Gaussian mixtures by a compiled search. `roots.invert` is its reference, and takes the hard cases."""

import math

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity.distributions.vectorised import decay, mills

_PEAK = 1 / math.sqrt(2 * math.pi)
_REACH, _FARTHEST_SCORE = 22.0, 20.0
"""In standard deviations: where the search is bracketed, and the farthest level that `decay` can resolve."""
_NEGLIGIBLE = 75.0
"""Where u² exceeds the level's squared score by this, a component adds under 1e-16 of the tail."""
_MAX_STEPS = 100
_LANDED = 1e-5
"""Halley's step cubes the error, so one of this share of the narrowest scale ends within rounding error of the root."""
_FLAT = 1e-4
"""Where the density times the standard deviation is below this share of the tail, the root is ill-conditioned."""


@compiled
def _tail(
    weights: Floats, centres: Floats, rates: Floats, y: float, sign: float, reach: float
) -> tuple[float, float, float]:
    """The mass below y, or with the sign −1 above it; the density; and the density's slope.

    Components at either end of the table that lie beyond `reach` count as steps, which pays if the centres ascend.
    """
    first, stop, passed, ahead = 0, len(weights), 0.0, 0.0
    while first < stop and (y - centres[first]) * rates[first] > reach:
        first, passed = first + 1, passed + weights[first]
    while first < stop and (centres[stop - 1] - y) * rates[stop - 1] > reach:
        stop, ahead = stop - 1, ahead + weights[stop - 1]
    weights, centres, rates = weights[first:stop], centres[first:stop], rates[first:stop]
    mass, density, slope = passed if sign > 0 else ahead, 0.0, 0.0
    for j in range(len(weights)):
        u = (y - centres[j]) * rates[j]
        bell = weights[j] * decay(0.5 * u * u)
        beyond = bell * mills(abs(u))
        mass += beyond if sign * u < 0 else weights[j] - beyond
        density += bell * rates[j]
        slope -= bell * rates[j] * rates[j] * u
    return mass, _PEAK * density, _PEAK * slope


@compiled
def quantiles(
    weights: Floats, centres: Floats, scales: Floats, p: Floats, scores: Floats, order: Ints, lower: float, upper: float
) -> Floats:
    """The y at which the mass between `lower` and y is p, if that between the bounds is 1. NaN in a hard case.

    The tables are (rows, components) and (rows, levels). `scores` is Φ⁻¹(p), and `order` sorts each row of p.
    """
    roots, rates = np.empty(p.shape), np.empty(weights.shape[1])
    for row in range(len(p)):
        w, c, s = weights[row], centres[row], scales[row]
        mean, variance, total, narrowest, lowest, highest = 0.0, 0.0, 0.0, np.inf, np.inf, -np.inf
        for j in range(len(w)):
            rates[j] = 1 / s[j]
            if w[j] > 0:
                narrowest = min(narrowest, s[j])
                lowest, highest = min(lowest, c[j] - _REACH * s[j]), max(highest, c[j] + _REACH * s[j])
                if lower <= c[j] <= upper:
                    mean, total = mean + w[j] * c[j], total + w[j]
        mean /= total
        for j in range(len(w)):
            if w[j] > 0 and lower <= c[j] <= upper:
                variance += w[j] * ((c[j] - mean) ** 2 + s[j] ** 2)
        std = math.sqrt(variance / total)
        below = _tail(w, c, rates, lower, 1.0, _REACH)[0] if lower > -np.inf else 0.0
        above = _tail(w, c, rates, upper, -1.0, _REACH)[0] if upper < np.inf else 0.0
        # Each search starts on the tangent, in normal scores, at the root before it.
        floor, last_root, last_score, gradient = max(lowest, lower), mean, 0.0, std
        for column in order[row]:
            score, low, high, root = scores[row, column], floor, min(highest, upper), np.nan
            sign = 1.0 if score <= 0 else -1.0
            tail, outside = (p[row, column], below) if score <= 0 else (1 - p[row, column], above)
            y, last_step = min(max(last_root + gradient * (score - last_score), low), high), np.inf
            for _ in range(_MAX_STEPS if abs(score) < _FARTHEST_SCORE else 0):
                mass, density, slope = _tail(w, c, rates, y, sign, math.sqrt(score * score + _NEGLIGIBLE))
                mass -= outside
                low, high = (y, high) if sign * (tail - mass) > 0 else (low, y)
                # On the logarithm of the mass, which is nearly straight in a tail.
                step = sign * math.log(tail / mass) * mass / density
                step /= min(max(1 + 0.5 * step * (slope / density - sign * density / mass), 0.5), 2.0)
                if abs(step) <= max(_LANDED * min(narrowest, mass / density), 4e-16 * abs(y)):
                    if density * std > _FLAT * (tail + outside):
                        root = floor = last_root = min(max(y + step, floor), upper)
                        last_score, gradient = score, min(_PEAK * math.exp(-0.5 * score * score) / density, 4 * std)
                    break
                if not (low < y + step < high and abs(step) < 0.7 * last_step):
                    step = (low + high) / 2 - y
                y, last_step = y + step, abs(step)
            roots[row, column] = root
    return roots
