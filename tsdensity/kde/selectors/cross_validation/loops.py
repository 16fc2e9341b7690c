"""The compiled Gaussian criteria, one cell of states at a time.

They do in single precision what `Direct` does on arrays, and are tested against it. The weights and the estimate are
found once for a cell, and each of its transitions then takes out what it leaves out.
"""

from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity.kde.exponential import single_decay
from tsdensity.kde.selectors.cross_validation import losses, tilting
from tsdensity.kde.selectors.cross_validation.losses import Members
from tsdensity.kde.selectors.cross_validation.vectors import dot, multiply, smallest, triple

NADARAYA_WATSON, LOCAL_LINEAR, WEIGHTED = range(3)
LEAST_SQUARES, LIKELIHOOD, DISTRIBUTION = range(3)
_REACHES = (4.0, 4.0, 6.0)
"""For each method, in bandwidths from a block of cells. Beyond 4 a transition has under 4e-4 of the weight of one at
the state itself. The empirical likelihood can raise a far one's weight a thousandfold."""

_F = np.float32
_LONELY = 4.0
"""If the nearest squared distance is above this, transitions beyond the reach may count too."""
_EXCLUDED = 1e30


class Tally(NamedTuple):
    """How many transitions have each pair of a cell and a node."""

    cells: Ints
    nodes: Ints
    counts: Floats


@compiled
def _within(z: Floats, numeric: int, block: Ints, reach: float, slots: Ints, near: Floats, work: Floats) -> int:
    """Copy the columns of `z` for the cells within reach of a block's box to `near`, and give their number.

    `slots` gets each cell's place there; for the others a last place that stays empty. Only the first `numeric` rows of
    `z` are distances.
    """
    count = z.shape[1]
    for cell in range(count):
        work[cell] = 0
    for d in range(numeric):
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
def _distances(near: Floats, slot: np.uint32, size: int, categories: Floats, u: Floats, squares: Floats) -> np.float32:
    """Fill in the offsets from one of the `near` cells, and the squared distances. Gives the least."""
    counts = near[-1]
    for j in range(size):
        squares[j] = _F(0) if counts[j] > 0 else _F(_EXCLUDED)
    for d in range(len(u)):
        own, past, offsets = near[d, slot], near[d], u[d]
        for j in range(size):
            offsets[j] = past[j] - own
            squares[j] += offsets[j] * offsets[j]
    for d in range(len(categories)):
        own, past, each, any_gap = near[len(u) + d, slot], near[len(u) + d], categories[d, 0], categories[d, 1]
        for j in range(size):
            squares[j] -= _F(2) * (each * abs(past[j] - own) + any_gap) if past[j] != own else _F(0)
    return smallest(squares, size)


@compiled
def criterion(
    blocks: Ints,
    z: Floats,
    categories: Floats,
    members: Members,
    tally: Tally,
    kernels: Floats,
    width: int,
    method: int,
    loss: int,
) -> Floats:
    """The sum of the losses in some `blocks` of cells, then of their derivatives by log a and by each log b or log λ.

    A block is a row of cells that lie together, filled up with its first. `z` has a column for each cell: its numeric
    variables in bandwidths, its categorical ones, and its count. The lattice has `width` nodes.

    At a gap g between two levels, the log weight is g times the first number in the variable's row of `categories`,
    plus the second. The other two give its derivative by log λ in the same way.
    """
    q, n = len(z) - 1 - len(categories), z.shape[1]
    totals = np.zeros(len(z) + 1)
    near, u, work = np.zeros((len(z), n + 1), _F), np.empty((q, n), _F), np.zeros((7, n + 2), _F)
    counts, closeness, tilts, weights, slopes = near[-1], work[3], work[4], work[5], work[6]
    slots, lattice = np.empty(n, np.uint32), np.zeros((4, width), _F)
    moments: Floats = np.empty((q + 1, q))
    masses, by_masses = lattice[0], lattice[1]
    room = len(tally.cells) + 1
    cells, nodes, repeats = part = Tally(np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(room, _F))
    least = _F(0 if loss == LIKELIHOOD else -_EXCLUDED)
    for block in blocks:
        place, size, length, reach = 0, 0, 0, _REACHES[method]
        while place < len(block) and (place == 0 or block[place] != block[0]):
            if not size:
                size = _within(z, q, block, reach, slots, near, closeness)
                length = _tally_within(tally, slots, part)
            cell = block[place]
            # Alone in its cell, a transition can also keep what it leaves out from the tilts.
            gone = members.left_out[members.firsts[cell], : members.left_out.shape[1] * (z[-1, cell] == 1)]
            for other in gone:
                counts[slots[members.cells[other]]] -= other >= 0
            nearest = _distances(near, slots[cell], size, categories, u, closeness)
            if nearest > _LONELY and size < n:
                size, reach = 0, np.inf
                continue
            place += 1
            for j in range(size):
                closeness[j] = single_decay(_F(0.5) * (closeness[j] - nearest))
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
            if loss == DISTRIBUTION:
                total, by_a = losses.of_distributions(members, cell, slots, weights, mass, kernels, lattice, slopes)
            else:
                total, by_a = losses.of_densities(members, cell, slots, weights, mass, kernels, lattice, slopes)
            for pair in range(length):
                slopes[cells[pair]] += by_masses[nodes[pair]] * repeats[pair]

            if method == LOCAL_LINEAR:
                for j in range(size):
                    slopes[j] = slopes[j] if tilts[j] > least else _F(0)
                tilting.pull_back_linear(slopes, closeness, counts, u, size, tilts, moments, work)
            elif is_solved:
                tilting.pull_back_likelihood(slopes, weights, counts, u, size, tilts, work)
            else:
                multiply(slopes, slopes, weights, size)
            for other in gone:
                counts[slots[members.cells[other]]] += other >= 0
            totals[0] += total
            totals[1] += by_a
            for d in range(q):
                totals[2 + d] += triple(slopes, u[d], u[d], size)
            for d in range(len(categories)):
                own, past, each, any_gap = z[q + d, cell], near[q + d], categories[d, 2], categories[d, 3]
                by_width = _F(0)
                for j in range(size):
                    by_width += slopes[j] * (each * abs(past[j] - own) + any_gap) if past[j] != own else _F(0)
                totals[2 + q + d] += by_width
    return totals
