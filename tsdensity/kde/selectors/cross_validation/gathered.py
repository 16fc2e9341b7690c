"""The Gaussian criteria and their gradients by compiled loops, on states that are gathered into small cells."""

from functools import partial

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.threads import in_threads, part_count
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.kde.selectors.cross_validation import loops
from tsdensity.kde.selectors.cross_validation.cells import blocks_of, cells_of, firsts, isolated
from tsdensity.kde.selectors.cross_validation.direct import Direct, judged_points
from tsdensity.kde.selectors.cross_validation.losses import Members
from tsdensity.kde.selectors.cross_validation.standardised import StandardisedPairs
from tsdensity.kde.transitions import Transitions
from tsdensity.kde.weights import METHODS, Method

_CODES = {METHODS["nw"]: loops.NADARAYA_WATSON, METHODS["ll"]: loops.LOCAL_LINEAR, METHODS["wnw"]: loops.WEIGHTED}
_LOSSES = {"ls": loops.LEAST_SQUARES, "ml": loops.LIKELIHOOD, "cdf": loops.DISTRIBUTION}
_NODES_PER_BANDWIDTH = {"ls": 5, "ml": 8, "cdf": 5}
"""The likelihood alone does not pass over the whole lattice for each cell, so it can afford a finer one."""
_REACHES, _MOST_REACH = {"ls": 6.5, "ml": 5.5}, 1024
"""Where K ∗ K and K are cut off, in bandwidths; and the most nodes that this may be."""
_LEAST_DENSITY_FLOOR = 1e-7
"""Single precision cannot hold a smaller density."""
_GAPS = np.array([1.0, 2.0])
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
    A likelihood without a density_floor hangs on the few isolated transitions, so `Direct` gives the losses of those.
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
        self._sample, self._method, self._loss, self._count = sample, _CODES[method], loss, len(pairs)
        is_lonely = isolated(pairs, near, gap) if loss == "ml" and sample.box is None else np.zeros(len(pairs), bool)
        self._lonely = (
            Direct(sample, pairs, GAUSSIAN, method, loss, gap, loss_weights=is_lonely) if is_lonely.any() else None
        )
        self._points = judged_points(pairs.y) if loss == "cdf" else np.empty(0)
        self._step = near[0] / _NODES_PER_BANDWIDTH[loss]
        self._values, nodes = np.unique(np.rint(pairs.y / self._step), return_inverse=True)
        cells = cells_of(pairs, near[1:], gap, wanted)
        order = np.argsort(cells.astype(np.int64) * len(self._values) + nodes, kind="stable")
        cells, nodes = cells[order], nodes[order]
        starts = firsts(cells)
        self._counts = np.diff(starts)
        self._z = np.add.reduceat(pairs.z[order], starts[:-1]).T / self._counts
        importance = (sample.importance(pairs.z) * ~is_lonely)[order]
        density_floor = np.maximum(sample.density_floor(self._step * self._values, len(pairs)), _LEAST_DENSITY_FLOOR)[
            nodes
        ]
        ranks = np.searchsorted(self._points, pairs.y[order])
        self._members = Members(starts, cells, nodes, _left_out(pairs, order, gap), importance, density_floor, ranks)
        points = self._z * (pairs.continuous / near[1:])[:, None]
        self._blocks = blocks_of(points, np.flatnonzero(np.add.reduceat(importance, starts[:-1])))
        distinct = firsts(cells, nodes)
        # A loop over the tally is quick if neighbours in it share neither their cell nor their node.
        mixed = np.random.default_rng(0).permutation(len(distinct) - 1)
        rows = distinct[mixed]
        self._tally = loops.Tally(cells[rows], nodes[rows], np.diff(distinct)[mixed].astype(np.float32))

    def _lattice(self, a: float) -> tuple[Ints, Floats]:
        """Each value's node, with empty stretches cut to the kernels' reach; and the table that its loss takes."""
        if self._loss == "cdf":
            u = (self._points - self._step * self._values[:, None]) / a
            steps = np.hstack([GAUSSIAN.cdf(u), -u * GAUSSIAN.pdf(u)])
            # Products with numbers that are too small for single precision are slow.
            return np.arange(len(u), dtype=np.uint32), (steps * (np.abs(steps) > 1e-10)).astype(np.float32)
        reach = int(min(_REACHES[self._loss] * a / self._step, np.ptp(self._values), _MOST_REACH)) + 1
        places = np.cumsum(np.minimum(np.diff(self._values, prepend=-np.inf), reach)).astype(np.uint32)
        u = np.arange(-reach, reach + 1) * self._step / a
        kernels = [GAUSSIAN.pdf(u), GAUSSIAN.pdf(u) * (u * u - 1)]
        if self._loss == "ls":
            kernels += [GAUSSIAN.convolution(u), GAUSSIAN.convolution(u) * (u * u / 2 - 1)]
        table = (np.array(kernels) / a).astype(np.float32)
        table[:, [0, -1]] = 0
        return places, table

    def _categories(self, widths: Floats) -> Floats:
        """The lines in the gap between two levels that `loops.criterion` takes."""
        lines = []
        for levels, width in zip(self._sample.pairs.categories, widths, strict=False):
            if levels is not None:
                for at_one, at_two in (levels.log_weight(_GAPS, width), levels.elasticity(_GAPS, width)):
                    lines += [at_two - at_one, 2 * at_one - at_two]
        return np.array(lines, np.float32).reshape(-1, 4)

    def __call__(self, bandwidths: Floats) -> tuple[float, Floats]:
        """The criterion, and its derivatives by the logarithms of the bandwidths."""
        places, kernels = self._lattice(float(bandwidths[0]))
        is_number = self._sample.pairs.continuous
        numbers = (self._z / bandwidths[1:, None])[is_number].clip(-_FARTHEST, _FARTHEST)
        levels = (self._z - self._z[:, :1])[~is_number]
        of_part = partial(
            loops.criterion,
            z=np.vstack([numbers, levels, self._counts]).astype(np.float32, "C"),
            categories=self._categories(self._sample.as_kernels_take(bandwidths)[1:]),
            members=self._members._replace(nodes=places[self._members.nodes]),
            tally=self._tally._replace(nodes=places[self._tally.nodes]),
            kernels=kernels,
            width=len(places) if self._loss == "cdf" else int(places[-1]) + kernels.shape[1],
            method=self._method,
            loss=_LOSSES[self._loss],
        )
        count = part_count(self._blocks.size * len(self._tally.cells))
        totals = np.sum(in_threads(of_part, [self._blocks[first::count].copy() for first in range(count)]), axis=0)
        totals[2 + np.argsort(~is_number, kind="stable")] = totals[2:].copy()
        totals[2:] *= self._sample.kernel_elasticities(bandwidths)
        totals = totals / self._count + (np.append(*self._lonely(bandwidths)) if self._lonely else 0)
        return float(totals[0]), totals[1:]
