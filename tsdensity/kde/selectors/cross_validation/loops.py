"""The compiled Gaussian criteria, one cell of states at a time.

They do in single precision what `Direct` does on arrays, and are tested against it. The weights and the estimate are
found once for a cell, and each of its transitions then takes out what it leaves out.
"""

from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity.kde.selectors.cross_validation import tilting
from tsdensity.kde.selectors.cross_validation.vectors import decay, dot, multiply, smallest, triple

NADARAYA_WATSON, LOCAL_LINEAR, WEIGHTED = range(3)
_REACHES = (4.0, 4.0, 6.0)
"""For each method, in bandwidths from a block of cells. Beyond 4 a transition has under 4e-4 of the weight of one at
the state itself. The empirical likelihood can raise a far one's weight a thousandfold."""

_F = np.float32
_LONELY = 4.0
"""If the nearest squared distance is above this, transitions beyond the reach may count too."""
_EXCLUDED = 1e30
_KERNEL, _KERNEL_GROWTH, _OVERLAP, _OVERLAP_GROWTH = range(4)
"""The rows of a table of kernels: K and K ∗ K at the lattice's distances, and their derivatives by log a."""


class Members(NamedTuple):
    """The transitions, cell by cell.

    Attributes:
        firsts: Where each cell's transitions begin, and the last one's end.
        cells, nodes: Each transition's cell, and its value's place on the lattice.
        left_out: For each, the transitions that its estimate does without, filled up with −1.
    """

    firsts: Ints
    cells: Ints
    nodes: Ints
    left_out: Ints
    importance: Floats
    cushion: Floats


class Tally(NamedTuple):
    """How many transitions have each pair of a cell and a node."""

    cells: Ints
    nodes: Ints
    counts: Floats


@compiled
def _within(z: Floats, block: Ints, reach: float, slots: Ints, near: Floats, work: Floats) -> int:
    """Copy the columns of `z` for the cells within reach of a block's box to `near`, and give their number.

    `slots` gets each cell's place there; for the others a last place that stays empty. The last row of `z` is no state.
    """
    count = z.shape[1]
    for cell in range(count):
        work[cell] = 0
    for d in range(len(z) - 1):
        row, low, high = z[d], z[d, block[0]], z[d, block[0]]
        for cell in block:
            low, high = min(low, row[cell]), max(high, row[cell])
        for cell in range(count):
            beyond = max(low - row[cell], row[cell] - high, _F(0))
            work[cell] += beyond * beyond
    size = 0
    for cell in range(count):
        slots[cell] = count
        if work[cell] <= reach**2:
            slots[cell] = size
            for d in range(len(z)):
                near[d, size] = z[d, cell]
            size += 1
    return size


@compiled
def _tally_within(whole: Tally, slots: Ints, part: Tally) -> int:
    """Copy the tally of the cells that have a slot, and give its length."""
    length = np.uint64(0)
    for pair in range(len(whole.cells)):
        part.cells[length] = slot = slots[whole.cells[pair]]
        part.nodes[length] = whole.nodes[pair]
        part.counts[length] = whole.counts[pair]
        length += np.uint64(slot < len(slots))
    return int(length)


@compiled
def _distances(near: Floats, slot: np.uint32, size: int, u: Floats, squares: Floats) -> np.float32:
    """Fill in the offsets from one of the `near` cells, and the squared distances. Gives the least."""
    counts = near[-1]
    for j in range(size):
        squares[j] = _F(0) if counts[j] > 0 else _F(_EXCLUDED)
    for d in range(len(u)):
        own, past, offsets = near[d, slot], near[d], u[d]
        for j in range(size):
            offsets[j] = past[j] - own
            squares[j] += offsets[j] * offsets[j]
    return smallest(squares, size)


@compiled
def _losses(
    members: Members,
    cell: int,
    slots: Ints,
    weights: Floats,
    mass: float,
    kernels: Floats,
    lattice: Floats,
    direct: Floats,
) -> tuple[float, float]:
    """The losses of a cell's transitions, and their derivative by log a. `mass` is the sum of the weights.

    `lattice[0]` has the weights at each node, and `lattice[1]` gets the derivatives by those. `direct` gains the
    derivatives by the `weights` of the cells from which something is left out.
    """
    masses, by_masses, smoothed, smoothed_growth = lattice[0], lattice[1], lattice[2], lattice[3]
    band = kernels.shape[1]
    reach, is_squares = band // 2, len(kernels) > _OVERLAP
    _, cells, nodes, left_out, importance, cushion = members
    square = square_growth = 0.0
    for node in range(reach, len(masses) - reach if is_squares else 0):
        total = growth = _F(0)
        if masses[node] != 0:
            for k in range(np.uint64(band)):
                total += masses[np.uint64(node - reach) + k] * kernels[_OVERLAP, k]
                growth += masses[np.uint64(node - reach) + k] * kernels[_OVERLAP_GROWTH, k]
        smoothed[node], smoothed_growth[node] = total, growth
        square += masses[node] * total
        square_growth += masses[node] * growth
    losses = by_a = by_mass = by_square = 0.0
    gone, pulls = np.empty((left_out.shape[1], 2), np.int64), np.zeros(left_out.shape[1])
    for row in range(members.firsts[cell], members.firsts[cell + 1]):
        if importance[row] == 0:
            continue
        own, around = np.int64(nodes[row]), np.uint64(nodes[row] - reach)
        total = growth = _F(0)
        for k in range(np.uint64(band)):
            total += masses[around + k] * kernels[_KERNEL, k]
            growth += masses[around + k] * kernels[_KERNEL_GROWTH, k]
        count, rest, density, density_growth = 0, mass, np.float64(total), np.float64(growth)
        for k in range(left_out.shape[1]):
            other = left_out[row, k]
            weight = np.float64(weights[slots[cells[other]]] if other >= 0 else 0)
            if weight != 0:
                gone[count, 0], gone[count, 1] = slots[cells[other]], nodes[other]
                count += 1
                place = min(max(nodes[other] - own + reach, 0), band - 1)
                rest -= weight
                density -= weight * kernels[_KERNEL, place]
                density_growth -= weight * kernels[_KERNEL_GROWTH, place]
        share = 1 / max(rest, 1e-3 * mass, 1e-10)
        integral, integral_growth = square, square_growth
        for k in range(count if is_squares else 0):
            node, weight = gone[k, 1], np.float64(weights[gone[k, 0]])
            pulls[k], pull_growth = smoothed[node], float(smoothed_growth[node])
            for j in range(count):
                place = min(max(gone[j, 1] - node + reach, 0), band - 1)
                pulls[k] -= weights[gone[j, 0]] * kernels[_OVERLAP, place]
                pull_growth -= weights[gone[j, 0]] * kernels[_OVERLAP_GROWTH, place]
            integral -= weight * (smoothed[node] + pulls[k])
            integral_growth -= weight * (smoothed_growth[node] + pull_growth)
        if is_squares:
            loss, by_density, by_integral = integral * share**2 - 2 * density * share, -2 * share, share**2
        else:
            estimate = max(density * share, 0.0) + cushion[row]
            loss, by_density, by_integral = -np.log(estimate), -share / estimate, 0.0
        by_density *= importance[row]
        by_integral *= importance[row]
        by_rest = -share * (by_density * density + 2 * by_integral * integral)
        losses += importance[row] * loss
        by_a += by_density * density_growth + by_integral * integral_growth
        by_mass += by_rest
        by_square += by_integral
        for k in range(np.uint64(band)):
            by_masses[around + k] += _F(by_density) * kernels[_KERNEL, k]
        for j in range(count):
            place = min(max(gone[j, 1] - own + reach, 0), band - 1)
            direct[gone[j, 0]] -= by_density * kernels[_KERNEL, place] + by_rest + 2 * by_integral * pulls[j]
            factor, start = _F(2 * by_integral * weights[gone[j, 0]]), np.uint64(gone[j, 1] - reach)
            for k in range(np.uint64(band if is_squares else 0)):
                by_masses[start + k] -= factor * kernels[_OVERLAP, k]
    for node in range(len(masses)):
        by_masses[node] += _F(2 * by_square) * smoothed[node] + _F(by_mass)
    return losses, by_a


@compiled
def criterion(
    blocks: Ints, z: Floats, members: Members, tally: Tally, kernels: Floats, width: int, method: int
) -> Floats:
    """The sum of the losses in some `blocks` of cells, then of their derivatives by log a and by each log b.

    A block is a row of cells that lie together, filled up with its first. `z` is (variables, cells) in bandwidths, with
    the cells' counts in a last row. The lattice has `width` nodes. The loss is least squares if `kernels` has its rows.
    """
    q, n = len(z) - 1, z.shape[1]
    totals = np.zeros(q + 2)
    near, u, work = np.zeros((q + 1, n + 1), _F), np.empty((q, n), _F), np.zeros((7, n + 2), _F)
    counts, closeness, tilts, weights, slopes = near[-1], work[3], work[4], work[5], work[6]
    slots, lattice = np.empty(n, np.uint32), np.zeros((4, width), _F)
    moments: Floats = np.empty((q + 1, q))
    masses, by_masses = lattice[0], lattice[1]
    room = len(tally.cells) + 1
    cells, nodes, repeats = part = Tally(np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(room, _F))
    least = _F(-_EXCLUDED if len(kernels) > _OVERLAP else 0)
    for block in blocks:
        place, size, length, reach = 0, 0, 0, _REACHES[method]
        while place < len(block) and (place == 0 or block[place] != block[0]):
            if not size:
                size = _within(z, block, reach, slots, near, closeness)
                length = _tally_within(tally, slots, part)
            cell = block[place]
            # Alone in its cell, a transition can also keep what it leaves out from the tilts.
            gone = members.left_out[members.firsts[cell], : members.left_out.shape[1] * (z[-1, cell] == 1)]
            for other in gone:
                counts[slots[members.cells[other]]] -= other >= 0
            nearest = _distances(near, slots[cell], size, u, closeness)
            if nearest > _LONELY and size < n:
                size, reach = 0, np.inf
                continue
            place += 1
            for j in range(size):
                closeness[j] = decay(_F(0.5) * (closeness[j] - nearest))
            is_solved = method == WEIGHTED and tilting.likelihood_tilts(closeness, counts, u, size, tilts, work)
            if method == LOCAL_LINEAR:
                moments = tilting.linear_tilts(closeness, counts, u, size, tilts, work)
            for j in range(size):
                weights[j] = closeness[j] if method == NADARAYA_WATSON else closeness[j] * max(tilts[j], least)
                slopes[j] = 0
            mass = float(dot(weights, counts, size))
            for other in gone:
                mass += weights[slots[members.cells[other]]] if other >= 0 else 0.0

            for node in range(width):
                masses[node] = by_masses[node] = 0
            for pair in range(length):
                masses[nodes[pair]] += weights[cells[pair]] * repeats[pair]
            loss, by_a = _losses(members, cell, slots, weights, mass, kernels, lattice, slopes)
            for pair in range(length):
                slopes[cells[pair]] += by_masses[nodes[pair]] * repeats[pair]

            if method == LOCAL_LINEAR:
                for j in range(size):
                    slopes[j] = slopes[j] if tilts[j] > least else _F(0)
                tilting.pull_back_linear(slopes, closeness, counts, u, size, tilts, moments, work)
            elif is_solved:
                tilting.pull_back_likelihood(slopes, weights, counts, u, size, tilts, work)
            else:
                multiply(slopes, slopes, weights, 1.0, size)
            for other in gone:
                counts[slots[members.cells[other]]] += other >= 0
            totals[0] += loss
            totals[1] += by_a
            for d in range(q):
                totals[2 + d] += triple(slopes, u[d], u[d], size)
    return totals
