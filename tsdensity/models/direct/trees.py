"""Extremely randomised regression trees (Geurts, Ernst and Wehenkel, 2006), grown and pruned in compiled loops.

scikit-learn's take most of a short series' time in their checks, and cannot judge several prunings in one pass.
"""

from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled

_MULTIPLIER, _MODULUS = 48_271, 2**31 - 1
"""Park and Miller's generator. It keeps a tree the same on every machine and in every thread."""


class Nodes(NamedTuple):
    """A node's `links` are its variable and its two children, which a leaf lacks. A child comes after its parent.

    Attributes:
        sizes, means: The number of each node's rows, and their mean targets.
        gains: The fall in the mean squared error that is owed to each variable.
    """

    links: Ints
    thresholds: Floats
    sizes: Ints
    means: Floats
    gains: Floats

    def pruned(self, least: float) -> Ints:
        """The links when no node with fewer rows is split."""
        links = self.links.copy()
        links[self.sizes < least, 1:] = -1
        return links


@compiled
def _grow(columns: Floats, rows: Ints, targets: Floats, leaf: int, tries: int, state: int, nodes: Nodes) -> int:
    """Fill in the nodes, and count them. Each owns a run of the `rows` and of their `targets` (outputs, rows)."""
    links, thresholds, sizes, means, gains = nodes
    starts, order, values = np.zeros(len(sizes), np.int64), np.arange(len(columns)), np.empty(len(rows), np.float32)
    sizes[0], count, node = len(rows), 1, 0
    while node < count:
        first, size, best, tried = np.uint64(starts[node]), sizes[node], 1e-9, 0
        for output in range(len(targets)):
            for k in range(np.uint64(size)):
                means[node, output] += targets[output, first + k]
            means[node, output] /= size
        for place in range(len(order) if size >= 2 * leaf else 0):
            state = state * _MULTIPLIER % _MODULUS
            other = place + state % (len(order) - place)
            order[place], order[other] = order[other], order[place]
            column = columns[order[place]]
            low = high = column[rows[first]]
            for k in range(np.uint64(size)):
                value = values[k] = column[rows[first + k]]
                low, high = (value if value < low else low), (value if value > high else high)
            if low == high:
                continue
            state = state * _MULTIPLIER % _MODULUS
            cut, below, gain = low + (high - low) * (state / _MODULUS), 0, 0.0
            for k in range(np.uint64(size)):
                below += values[k] <= cut
            for output in range(len(targets) if leaf <= below <= size - leaf else 0):
                total = 0.0
                for k in range(np.uint64(size)):
                    total += targets[output, first + k] if values[k] <= cut else 0.0
                gain += (total - below * means[node, output]) ** 2 * size / (below * (size - below))
            # Two variables often split a small node alike, and rounding errors must not choose between them.
            if gain > best * (1 + 1e-9):
                best, links[node, 0], thresholds[node], sizes[count] = gain, order[place], cut, below
            tried += 1
            if tried == tries:
                break
        if best > 1e-9:
            column, free = columns[links[node, 0]], starts[node]
            for row in range(free, free + size):
                if column[rows[row]] <= thresholds[node]:
                    rows[row], rows[free] = rows[free], rows[row]
                    for output in range(len(targets)):
                        targets[output, row], targets[output, free] = targets[output, free], targets[output, row]
                    free += 1
            links[node, 1], links[node, 2], starts[count], starts[count + 1] = count, count + 1, starts[node], free
            sizes[count + 1], count = size - sizes[count], count + 2
            gains[links[node, 0]] += best / len(rows) / len(targets)
        node += 1
    return count


def grow(columns: Floats, targets: Floats, rows: Ints, leaf: int, tries: int, seed: int) -> Nodes:
    """On some rows of the `columns` (variables, rows) and `targets` (rows, outputs). A leaf has at least `leaf` rows.

    A node's split is the best of a random cut in each of `tries` variables that vary there.
    """
    most = 2 * (len(rows) // leaf) + 3
    links = np.full((most, 3), -1, np.int32)
    links[:, 0] = 0
    nodes = Nodes(
        links, np.zeros(most), np.zeros(most, int), np.zeros((most, targets.shape[1])), np.zeros(len(columns))
    )
    count = _grow(columns, rows.astype(np.uint32), targets[rows].T.copy(), leaf, tries, seed, nodes)
    return Nodes(links[:count], nodes.thresholds[:count].copy(), nodes.sizes[:count], nodes.means[:count], nodes.gains)


@compiled
def leaves(variables: Floats, links: Ints, thresholds: Floats) -> Ints:
    """The leaf that each row falls in."""
    found = np.zeros(len(variables), np.int64)
    for row in range(len(variables)):
        node = 0
        while links[node, 1] > 0:
            node = links[node, 2 - (variables[row, links[node, 0]] <= thresholds[node])]
        found[row] = node
    return found


@compiled
def add_errors(
    nodes: Nodes, variables: Floats, targets: Floats, rows: Ints, leasts: Floats, totals: Floats, products: Floats
) -> None:
    """For the tree as pruned at each of the descending `leasts`, add the rows' errors to their `totals`.

    `products` gets the sum of their products with the errors that were already there.
    """
    links, thresholds, sizes, means, _ = nodes
    for row in rows:
        node = 0
        for pruning in range(len(leasts)):
            while links[node, 1] > 0 and sizes[node] >= leasts[pruning]:
                node = links[node, 2 - (variables[row, links[node, 0]] <= thresholds[node])]
            for output in range(targets.shape[1]):
                error = means[node, output] - targets[row, output]
                products[pruning] += error * totals[row, pruning, output]
                totals[row, pruning, output] += error
