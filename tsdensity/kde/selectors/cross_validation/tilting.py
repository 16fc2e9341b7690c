"""What `kde.weights` does on arrays, compiled, for one state and the cells of past states around it.

`u` is (variables, cells), the cells' offsets in bandwidths. A cell stands for `counts` transitions, each of which has
the weight closeness × tilt. Only the first `size` cells are in use, and `work` is three rows of scratch.
"""

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.compiled import compiled
from tsdensity.kde.selectors.cross_validation.vectors import combine, fill_gram, fill_moments, multiply, smallest, solve

_F = np.float32
_NEWTON_STEPS, _NEWTON_TOLERANCE = 50, 1e-4
_LEAST_VARIANCE = 1e-5
"""Of the squared distance to the neighbours' mean. A slope through one isolated neighbour would be rounding error."""


@compiled
def linear_tilts(closeness: Floats, counts: Floats, u: Floats, size: int, tilts: Floats, work: Floats) -> Floats:
    """Those of a local line. `u` loses its mean, which is returned under the offsets' weighted products."""
    moments = np.empty((len(u) + 1, len(u)))
    gram, mean, trend, masses = moments[:-1], moments[-1], np.empty(len(u)), work[0]
    total = multiply(masses, closeness, counts, size) + 1e-30
    fill_moments(masses, u, size, mean)
    for d in range(len(u)):
        mean[d] /= total
        offsets, centre = u[d], _F(mean[d])
        for j in range(size):
            offsets[j] -= centre
    fill_gram(masses, u, size, gram)
    for d in range(len(u)):
        gram[d, d] += _LEAST_VARIANCE * total * mean[d] ** 2
    solve(gram, mean, trend)
    for d in range(len(u)):
        trend[d] *= -total
    combine(tilts, 1.0, trend, u, size)
    return moments


@compiled
def pull_back_linear(
    slopes: Floats,
    closeness: Floats,
    counts: Floats,
    u: Floats,
    size: int,
    tilts: Floats,
    moments: Floats,
    work: Floats,
) -> None:
    """From derivatives by the weights to those by the log closeness. `u` gets its mean back."""
    pulls, trend, first, second = np.empty(len(u)), np.empty(len(u)), work[0], work[1]
    total = multiply(first, closeness, counts, size) + 1e-30
    level = multiply(first, closeness, slopes, size) / total
    fill_moments(first, u, size, pulls)
    solve(moments[:-1], pulls, trend)
    combine(second, float(level), trend, u, size)
    for j in range(size):
        slopes[j] = closeness[j] * tilts[j] * (slopes[j] - counts[j] * second[j])
    for d in range(len(u)):
        offsets, centre = u[d], _F(moments[-1, d])
        for j in range(size):
            offsets[j] += centre


@compiled
def likelihood_tilts(closeness: Floats, counts: Floats, u: Floats, size: int, tilts: Floats, work: Floats) -> bool:
    """The empirical likelihood's n·pᵢ, by Newton's method. Gives whether it has a solution; if not, they are 1."""
    gradient, step, gram = np.empty(len(u)), np.empty(len(u)), np.empty((len(u), len(u)))
    weights, first, second = work[0], work[1], work[2]
    for j in range(size):
        tilts[j] = 1
    for _ in range(_NEWTON_STEPS):
        for j in range(size):
            weights[j] = closeness[j] * tilts[j]
            first[j] = counts[j] * weights[j]
        multiply(second, first, weights, size)
        fill_moments(first, u, size, gradient)
        fill_gram(second, u, size, gram)
        solve(gram, gradient, step)
        decrement = 0.0
        for d in range(len(u)):
            decrement += step[d] * gradient[d]
        combine(first, 0.0, step, u, size)
        multiply(second, first, weights, size)
        damping = _F(1)
        # No change exceeds the decrement's root, so only a large step can leave the domain.
        if decrement > 0.64:
            steepest = smallest(second, size)
            if steepest >= 0:
                break
            damping = _F(0.8 / max(-float(steepest), 0.8))
        for j in range(size):
            tilts[j] /= _F(1) + damping * second[j]
        if decrement < _NEWTON_TOLERANCE:
            return True
    for j in range(size):
        tilts[j] = 1
    return False


@compiled
def pull_back_likelihood(
    slopes: Floats, weights: Floats, counts: Floats, u: Floats, size: int, tilts: Floats, work: Floats
) -> None:
    """From derivatives by the weights to those by the log closeness."""
    pulls, trend, gram = np.empty(len(u)), np.empty(len(u)), np.empty((len(u), len(u)))
    squares, second = work[0], work[1]
    multiply(squares, weights, weights, size)
    multiply(second, squares, counts, size)
    fill_gram(second, u, size, gram)
    multiply(second, squares, slopes, size)
    fill_moments(second, u, size, pulls)
    solve(gram, pulls, trend)
    combine(second, 0.0, trend, u, size)
    for j in range(size):
        slopes[j] = weights[j] * tilts[j] * (slopes[j] - counts[j] * second[j])
