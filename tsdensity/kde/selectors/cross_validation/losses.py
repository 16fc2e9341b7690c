"""The compiled losses of one cell's transitions, each of which takes what it leaves out from the cell's estimate.

Each gives their sum and its derivative by log a. The cells have `weights`, at their `slots`, and `mass` is the sum
over all transitions. `lattice[0]` has the weights at each node, and `lattice[1]` gets the derivatives by those.
`direct` gains the derivatives by the weights of the cells from which something is left out.
"""

from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity.kde.selectors.cross_validation.vectors import dot

_F = np.float32
_KERNEL, _KERNEL_GROWTH, _OVERLAP, _OVERLAP_GROWTH = range(4)
"""The rows of a table of kernels: K and K ∗ K at the lattice's distances, and their derivatives by log a."""


class Members(NamedTuple):
    """The transitions, cell by cell.

    Attributes:
        firsts: Where each cell's transitions begin, and the last one's end.
        cells, nodes: Each transition's cell, and its value's place on the lattice.
        left_out: For each, the transitions that its estimate does without, filled up with −1.
        density_floor: What is added to its density before the logarithm.
        ranks: How many of the points at which a distribution function is judged lie below its value.
    """

    firsts: Ints
    cells: Ints
    nodes: Ints
    left_out: Ints
    importance: Floats
    density_floor: Floats
    ranks: Ints


@compiled
def of_densities(
    members: Members,
    cell: int,
    slots: Ints,
    weights: Floats,
    mass: float,
    kernels: Floats,
    lattice: Floats,
    direct: Floats,
) -> tuple[float, float]:
    """Least squares if `kernels` has the rows for it, and else the likelihood."""
    masses, by_masses, smoothed, smoothed_growth = lattice[0], lattice[1], lattice[2], lattice[3]
    band = kernels.shape[1]
    reach, is_squares = band // 2, len(kernels) > _OVERLAP
    _, cells, nodes, left_out, importance, density_floor, _ = members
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
            estimate = max(density * share, 0.0) + density_floor[row]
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
def of_distributions(
    members: Members,
    cell: int,
    slots: Ints,
    weights: Floats,
    mass: float,
    steps: Floats,
    lattice: Floats,
    direct: Floats,
) -> tuple[float, float]:
    """A node's row of `steps` has its kernel's distribution function at the points, and then that one's growth."""
    masses, by_masses = lattice[0], lattice[1]
    firsts, cells, nodes, left_out, importance, _, ranks = members
    count = steps.shape[1] // 2
    work = np.zeros((4, 2 * count), _F)
    whole, own, by_own, by_whole = work[0], work[1], work[2], work[3]
    for node in range(len(masses)):
        weight, step = masses[node], steps[node]
        for k in range(2 * count if weight != 0 else 0):
            whole[k] += weight * step[k]
    growth = own[count:]
    losses = by_a = by_mass = 0.0
    for row in range(firsts[cell], firsts[cell + 1]):
        rest = mass
        for k in range(2 * count):
            own[k] = whole[k]
        for other in left_out[row]:
            weight, step = weights[slots[cells[other]]] if other >= 0 else _F(0), steps[nodes[other]]
            rest -= float(weight)
            for k in range(2 * count):
                own[k] -= weight * step[k]
        share, rank = _F(1 / max(rest, 1e-3 * mass, 1e-10)), ranks[row]
        factor = _F(2 * importance[row] / count) * share
        squares = rise = by_rest = _F(0)
        for k in range(count):
            error = own[k] * share - _F(k >= rank)
            by_own[k] = factor * error
            by_whole[k] += by_own[k]
            squares += error * error
            rise += by_own[k] * growth[k]
            by_rest -= by_own[k] * own[k] * share
        losses += importance[row] * squares / count
        by_a += float(rise)
        by_mass += float(by_rest)
        for other in left_out[row]:
            if other >= 0 and weights[slots[cells[other]]] != 0:
                direct[slots[cells[other]]] -= by_rest + dot(by_own, steps[nodes[other]], count)
    for node in range(len(masses)):
        total, step = _F(by_mass), steps[node]
        for k in range(count if masses[node] != 0 else 0):
            total += by_whole[k] * step[k]
        by_masses[node] = total
    return losses, by_a
