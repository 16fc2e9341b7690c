"""The Gaussian criteria and their gradients by compiled loops, on states that are gathered into small cells."""

from functools import partial

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.threads import in_threads, part_count
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.kde.selectors.cross_validation import loops
from tsdensity.kde.selectors.cross_validation.cells import blocks_of, cells_of, firsts
from tsdensity.kde.selectors.cross_validation.standardised import StandardisedPairs
from tsdensity.kde.transitions import Transitions
from tsdensity.kde.weights import METHODS, Method

_CODES = {METHODS["nw"]: loops.NADARAYA_WATSON, METHODS["ll"]: loops.LOCAL_LINEAR, METHODS["wnw"]: loops.WEIGHTED}
_NODES_PER_BANDWIDTH = {"ls": 5, "ml": 8}
"""Least squares convolves the whole lattice for each cell, so its lattice is coarser."""
_REACHES, _MOST_REACH = {"ls": 6.5, "ml": 5.5}, 256
"""Where K ∗ K and K are cut off, in bandwidths; and the most nodes that this may be."""
_FARTHEST = 1e9
"""In bandwidths. The square of anything farther could overflow in single precision."""


def _left_out(pairs: Transitions, order: Ints, gap: int) -> Ints:
    """For the pairs in this order, the places in it of those that are within the gap, filled up with −1."""
    nearby = order[:, None] + np.arange(-gap, gap + 1)
    inside = nearby.clip(0, len(pairs) - 1)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    is_close = (nearby == inside) & (np.abs(pairs.time[inside] - pairs.time[order, None]) <= gap)
    return np.where(is_close, places[inside], -1)


class Gathered:
    """The mean loss on some `pairs`, rounded finely enough for bandwidths of about `near`.

    Values move to a lattice, and states to the mean of their cell, of which there are about as many as `wanted`.
    """

    def __init__(
        self,
        sample: StandardisedPairs,
        pairs: Transitions,
        method: Method,
        loss: str,
        gap: int,
        near: Floats,
        wanted: int,
    ) -> None:
        self._method, self._loss, self._count = _CODES[method], loss, len(pairs)
        self._step = near[0] / _NODES_PER_BANDWIDTH[loss]
        self._values, nodes = np.unique(np.rint(pairs.y / self._step), return_inverse=True)
        cells = cells_of(pairs, near[1:], gap, wanted)
        order = np.argsort(cells.astype(np.int64) * len(self._values) + nodes, kind="stable")
        cells, nodes = cells[order], nodes[order]
        starts = firsts(cells)
        self._counts = np.diff(starts)
        self._z = np.add.reduceat(pairs.z[order], starts[:-1]).T / self._counts
        importance = sample.importance(pairs.z)[order]
        cushion = sample.cushion(self._step * self._values, len(pairs))[nodes]
        self._members = loops.Members(starts, cells, nodes, _left_out(pairs, order, gap), importance, cushion)
        self._blocks = blocks_of(self._z / near[1:, None], np.flatnonzero(np.add.reduceat(importance, starts[:-1])))
        distinct = firsts(cells, nodes)
        # A loop over the tally is quick if neighbours in it share neither their cell nor their node.
        mixed = np.random.default_rng(0).permutation(len(distinct) - 1)
        rows = distinct[mixed]
        self._tally = loops.Tally(cells[rows], nodes[rows], np.diff(distinct)[mixed].astype(np.float32))

    def _lattice(self, a: float) -> tuple[Ints, Floats]:
        """Each value's node, with empty stretches cut to the kernels' reach; and the kernels by distance."""
        reach = int(min(_REACHES[self._loss] * a / self._step, np.ptp(self._values), _MOST_REACH)) + 1
        places = np.cumsum(np.minimum(np.diff(self._values, prepend=-np.inf), reach)).astype(np.uint32)
        u = np.arange(-reach, reach + 1) * self._step / a
        kernels = [GAUSSIAN.pdf(u), GAUSSIAN.pdf(u) * (u * u - 1)]
        if self._loss == "ls":
            kernels += [GAUSSIAN.convolution(u), GAUSSIAN.convolution(u) * (u * u / 2 - 1)]
        table = (np.array(kernels) / a).astype(np.float32)
        table[:, [0, -1]] = 0
        return places, table

    def __call__(self, bandwidths: Floats) -> tuple[float, Floats]:
        """The criterion, and its derivatives by the logarithms of the bandwidths."""
        places, kernels = self._lattice(float(bandwidths[0]))
        states = (self._z / bandwidths[1:, None]).clip(-_FARTHEST, _FARTHEST)
        of_part = partial(
            loops.criterion,
            z=np.vstack([states, self._counts]).astype(np.float32, "C"),
            members=self._members._replace(nodes=places[self._members.nodes]),
            tally=self._tally._replace(nodes=places[self._tally.nodes]),
            kernels=kernels,
            width=int(places[-1]) + kernels.shape[1],
            method=self._method,
        )
        count = part_count(self._blocks.size * len(self._tally.cells))
        totals = np.sum(in_threads(of_part, [self._blocks[first::count].copy() for first in range(count)]), axis=0)
        return float(totals[0] / self._count), totals[1:] / self._count
