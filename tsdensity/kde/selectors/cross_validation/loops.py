"""The compiled loops of the Gaussian criteria. Each works on one left-out transition and a window of the others.

They do in single precision what `kde.weights` and `Direct` do on arrays, and are tested against those.
"""

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled

NADARAYA_WATSON, LOCAL_LINEAR, WEIGHTED = range(3)
REACH = 5.5
"""In bandwidths. Beyond it a transition has under 3e-7 of the weight that one at the state itself has."""

_F = np.float32
_LONELY = 9.0
"""If the nearest squared distance is above this, transitions beyond the window may count too."""
_EXCLUDED, _LAST_EXPONENT = 1e30, 30.0
_RIDGE, _NEWTON_STEPS, _NEWTON_TOLERANCE = 1e-6, 25, 1e-4
_MAGNITUDE = 2**31 - 1
"""The bits of a float other than its sign. Flipping them in negative floats orders all floats as integers."""
_ROOT_TWO_PI = float(np.sqrt(2 * np.pi))


@compiled
def _decay(t: np.float32) -> np.float32:
    """exp(−t) to five digits, and 0 past `_LAST_EXPONENT`, as a power of a polynomial. Unlike exp, it vectorises."""
    s = (t if t < _F(_LAST_EXPONENT) else _F(0)) * _F(-1 / 32)
    p = _F(1) + s * (_F(1) + s * (_F(1 / 2) + s * (_F(1 / 6) + s * (_F(1 / 24) + s * (_F(1 / 120) + s * _F(1 / 720))))))
    for _ in range(5):
        p *= p
    return p if t < _F(_LAST_EXPONENT) else _F(0)


@compiled
def _dot(left: Floats, right: Floats, count: int) -> np.float32:
    total = _F(0)
    for j in range(count):
        total += left[j] * right[j]
    return total


@compiled
def _triple(left: Floats, middle: Floats, right: Floats, count: int) -> np.float32:
    total = _F(0)
    for j in range(count):
        total += left[j] * middle[j] * right[j]
    return total


@compiled
def _combine(out: Floats, constant: float, slopes: Floats, u: Floats, count: int) -> None:
    """out = constant + slopes · u."""
    for j in range(count):
        out[j] = _F(constant)
    for d in range(len(slopes)):
        slope, row = _F(slopes[d]), u[d]
        for j in range(count):
            out[j] += slope * row[j]


@compiled
def _multiply(out: Floats, left: Floats, right: Floats, factor: float, count: int) -> np.float32:
    """out = factor · left · right. Gives its sum."""
    total = _F(0)
    for j in range(count):
        out[j] = _F(factor) * left[j] * right[j]
        total += out[j]
    return total


@compiled
def _moments(weights: Floats, u: Floats, count: int, out: Floats) -> None:
    for d in range(len(out)):
        out[d] = _dot(weights, u[d], count)


@compiled
def _gram(weights: Floats, u: Floats, count: int, out: Floats) -> None:
    for d in range(len(out)):
        for e in range(d + 1):
            out[d, e] = out[e, d] = _triple(weights, u[d], u[e], count)


@compiled
def _solve(matrix: Floats, vector: Floats, out: Floats) -> None:
    """Gaussian elimination that gives no slope to a direction in which the neighbours do not vary."""
    size, table = len(vector), matrix.copy()
    for d in range(size):
        out[d] = vector[d]
    for d in range(size):
        if table[d, d] <= _RIDGE * matrix[d, d] + 1e-30:
            table[d, d] = 1e300
        for e in range(d + 1, size):
            ratio = table[e, d] / table[d, d]
            out[e] -= ratio * out[d]
            for f in range(d, size):
                table[e, f] -= ratio * table[d, f]
    for d in range(size - 1, -1, -1):
        for e in range(d + 1, size):
            out[d] -= table[d, e] * out[e]
        out[d] /= table[d, d]


@compiled
def _smallest(values: Floats, count: int) -> np.float32:
    """The least of the first values, which it finds by their bits: a minimum of floats does not vectorise.

    The array's last place is used as scratch.
    """
    bits, least = values.view(np.int32), np.int32(_MAGNITUDE)
    for j in range(count):
        least = min(least, np.int32(bits[j] ^ ((bits[j] >> 31) & _MAGNITUDE)))
    bits[len(bits) - 1] = least ^ ((least >> 31) & _MAGNITUDE)
    return values[len(values) - 1]


@compiled
def _distances(z: Floats, row: int, excluded: Ints, first: int, count: int, u: Floats, squares: Floats) -> np.float32:
    """Fill in the offsets and the squared distances of a window. Gives the least distance."""
    for j in range(count):
        squares[j] = 0
    for d in range(len(z)):
        own, past, offsets = z[d, row], z[d, first:], u[d]
        for j in range(count):
            offsets[j] = past[j] - own
            squares[j] += offsets[j] * offsets[j]
    for other in excluded:
        if first <= other < first + count:
            squares[other - first] = _EXCLUDED
    return _smallest(squares, count)


@compiled
def _tilts(closeness: Floats, u: Floats, count: int, tilts: Floats, first: Floats, second: Floats) -> bool:
    """The empirical likelihood's n·pᵢ, by Newton's method. Gives whether it has a solution; if not, they are 1."""
    gradient, step, gram = np.empty(len(u)), np.empty(len(u)), np.empty((len(u), len(u)))
    for j in range(count):
        tilts[j], first[j] = 1, closeness[j]
    for _ in range(_NEWTON_STEPS):
        _multiply(second, first, first, 1.0, count)
        _moments(first, u, count, gradient)
        _gram(second, u, count, gram)
        _solve(gram, gradient, step)
        decrement = (step * gradient).sum()
        _combine(second, 0.0, step, u, count)
        _multiply(second, second, first, 1.0, count)
        damping = _F(1)
        # No change exceeds the decrement's root, so only a large step can leave the domain.
        if decrement > 0.64:
            steepest = _smallest(second, count)
            if steepest >= 0:
                break
            damping = _F(0.8 / max(-float(steepest), 0.8))
        for j in range(count):
            tilts[j] /= _F(1) + damping * second[j]
            first[j] = closeness[j] * tilts[j]
        if decrement < _NEWTON_TOLERANCE:
            return True
    for j in range(count):
        tilts[j] = 1
    return False


@compiled
def _integrated_square(
    weights: Floats, cells: Ints, count: int, overlaps: Floats, masses: Floats, smoothed: Floats
) -> tuple[float, float]:
    """∫f̂² and its derivative by log a, for values on a lattice. `smoothed` gets half its derivatives by the masses."""
    for node in range(len(masses)):
        masses[node] = 0
    for j in range(count):
        masses[cells[j]] += weights[j]
    reach, square, growth = overlaps.shape[1] // 2, 0.0, 0.0
    for node in range(reach, len(masses) - reach):
        if masses[node] != 0:
            smoothed[node] = _dot(masses[node - reach :], overlaps[0], 2 * reach + 1)
            square += masses[node] * smoothed[node]
            growth += masses[node] * _dot(masses[node - reach :], overlaps[1], 2 * reach + 1)
    return square, growth


@compiled
def criterion(
    y: Floats,
    z: Floats,
    excluded: Ints,
    importance: Floats,
    cushion: Floats,
    windows: Ints,
    a: float,
    method: int,
    cells: Ints,
    overlaps: Floats,
) -> Floats:
    """The sum of the losses, then of their derivatives by log a and by each log b.

    `y` and `z` (variables, n) are in units of their bandwidths. Row i of `excluded` holds the transitions that are
    left out with i, and that of `windows` the range within reach. Without `cells` the loss is the likelihood's. With
    them it is least squares, and `overlaps` has K ∗ K and its derivative by log a at the lattice's distances.
    """
    q, n = z.shape
    is_squares, totals = len(cells) > 0, np.zeros(q + 2)
    u, work = np.empty((q, n), _F), np.empty((6, n + 1), _F)
    closeness, tilts, weights, slopes, first, second = work[0], work[1], work[2], work[3], work[4], work[5]
    nodes = np.zeros((2, cells.max() + overlaps.shape[1] if is_squares else 0), _F)
    mean, moments, trend, gram = np.zeros(q), np.empty(q), np.empty(q), np.empty((q, q))
    for row in range(n):
        if importance[row] == 0:
            continue
        start, count = windows[row, 0], windows[row, 1] - windows[row, 0]
        nearest = _distances(z, row, excluded[row], start, count, u, closeness)
        if nearest > _LONELY and count < n:
            start, count = 0, n
            nearest = _distances(z, row, excluded[row], start, count, u, closeness)
        total = _F(0)
        for j in range(count):
            closeness[j] = _decay(_F(0.5) * (closeness[j] - nearest))
            total += closeness[j]

        is_solved = False
        if method == LOCAL_LINEAR:
            _moments(closeness, u, count, mean)
            for d in range(q):
                mean[d] /= total
                offsets, centre = u[d], _F(mean[d])
                for j in range(count):
                    offsets[j] -= centre
            _gram(closeness, u, count, gram)
            _solve(gram, mean, trend)
            _combine(tilts, 1.0, -total * trend, u, count)
        elif method == WEIGHTED:
            is_solved = _tilts(closeness, u, count, tilts, first, second)
        mass, least = _F(0), _F(-_EXCLUDED if is_squares else 0)
        if method == NADARAYA_WATSON:
            weights, mass = closeness, total
        else:
            for j in range(count):
                weights[j] = closeness[j] * max(tilts[j], least)
                mass += weights[j]

        own, values, density, growth = y[row], y[start:], _F(0), _F(0)
        for j in range(count):
            square = (values[j] - own) * (values[j] - own)
            slopes[j] = _decay(_F(0.5) * square)
            density += weights[j] * slopes[j]
            growth += weights[j] * slopes[j] * square
        unit = 1 / (a * _ROOT_TWO_PI)
        estimate, by_a = unit * density / mass, unit * (growth - density) / mass
        # From here on, factor · (slopes − level) / mass is the loss's derivative by the weights before they are scaled.
        if is_squares:
            integral, rise = _integrated_square(weights, cells[start:], count, overlaps, nodes[0], nodes[1])
            loss, by_a = integral / mass**2 - 2 * estimate, rise / mass**2 - 2 * by_a
            places, smoothed, scale = cells[start:], nodes[1], _F(1 / (mass * unit))
            for j in range(count):
                slopes[j] -= scale * smoothed[places[j]]
            factor, level = -2 * unit, _dot(weights, slopes, count) / mass
        else:
            estimate += cushion[row]
            loss, by_a, factor, level = -np.log(estimate), -by_a / estimate, -unit / estimate, density / mass
        for j in range(count):
            slopes[j] -= level

        if method == LOCAL_LINEAR:
            for j in range(count):
                slopes[j] = slopes[j] if tilts[j] > least else _F(0)
            level = _multiply(first, closeness, slopes, 1.0, count) / total
            _moments(first, u, count, moments)
            _solve(gram, moments, trend)
            _combine(second, -float(level), -trend, u, count)
        elif is_solved:
            _multiply(first, weights, weights, 1.0, count)
            _gram(first, u, count, gram)
            _multiply(first, first, slopes, 1.0, count)
            _moments(first, u, count, moments)
            _solve(gram, moments, trend)
            _combine(second, 0.0, -trend, u, count)
        if method == LOCAL_LINEAR or is_solved:
            front = closeness if method == LOCAL_LINEAR else weights
            for j in range(count):
                slopes[j] = front[j] * tilts[j] * (slopes[j] + second[j])
        else:
            _multiply(slopes, slopes, weights, 1.0, count)
        totals[0] += importance[row] * loss
        totals[1] += importance[row] * by_a
        for d in range(q):
            offsets, centre, by_b = u[d], _F(mean[d]), _F(0)
            for j in range(count):
                by_b += slopes[j] * (offsets[j] + centre) * (offsets[j] + centre)
            totals[2 + d] += importance[row] * factor * by_b / mass
    return totals
