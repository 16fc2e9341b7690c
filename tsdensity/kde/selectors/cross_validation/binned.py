"""The Gaussian criteria on one variable, from a table of counts whose size does not grow with n."""

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.kde.selectors.cross_validation.standardised import StandardisedPairs
from tsdensity.kde.transitions import subsample
from tsdensity.kde.weights import METHODS, Method
from tsdensity.kde.weights.weighted_nw import empirical_likelihood

_MAX_NODES = 512
_GAP_ROWS = 2_000
_FARTHEST = 100_000
_FLAT = 1e-14
"""Neighbours whose variance is below this get no slope."""


def _round(values: Floats, step: float) -> tuple[Floats, Ints]:
    """The fullest nodes of a lattice, and the node nearest to each value; −1 if that is not among them."""
    cells = np.rint(np.clip(values / step, -_FARTHEST, _FARTHEST)).astype(np.int32)
    lowest = cells.min()
    counts = np.bincount(cells - lowest) * (np.abs(np.arange(lowest, cells.max() + 1)) < _FARTHEST)
    filled = np.flatnonzero(counts)
    kept = np.sort(filled[np.argsort(-counts[filled], kind="stable")[:_MAX_NODES]])
    slots = np.full(len(counts), -1)
    slots[kept] = np.arange(len(kept))
    return step * (kept + lowest), slots[cells - lowest]


def _gaussian(nodes: Floats, scale: float) -> Floats:
    # The limit avoids subnormal numbers, which are slow.
    return np.exp(np.maximum(GAUSSIAN.logpdf((nodes - nodes[:, None]) / scale), -200))


def _tilts(method: Method, nodes: Floats, counts: Floats, closeness: Floats) -> Floats:
    """The factors that turn kernel weights into a balanced method's, with a row for each state."""
    offsets = nodes - nodes[:, None]
    if method is METHODS["wnw"]:
        return empirical_likelihood((offsets * closeness)[:, None], counts)[0]
    shares = closeness * counts / (closeness @ counts)[:, None]
    mean = (shares * offsets).sum(axis=1, keepdims=True)
    variance = (shares * (offsets - mean) ** 2).sum(axis=1, keepdims=True)
    return 1 - mean * (offsets - mean) / (variance + _FLAT)


class Binned:
    """The mean loss with every value rounded to a lattice, whose `steps` are a fraction of the bandwidths.

    Leaving one out is exact on the rounded data, since a transition at the state itself does not move the balance of
    the others. The further effect of the gap is averaged over some of the rows, and is taken not to move it either.
    """

    def __init__(
        self, sample: StandardisedPairs, steps: Floats, loss: str, gap: int, method: Method = METHODS["nw"]
    ) -> None:
        pairs, self.loss, self.method = sample.pairs, loss, method
        (self.y, row), (self.z, column) = _round(pairs.y, steps[0]), _round(pairs.z[:, 0], steps[1])
        kept = (row >= 0) & (column >= 0)
        row, column, time, self.coverage = row[kept], column[kept], pairs.time[kept], kept.mean()
        shape = len(self.y), len(self.z)
        self.counts = np.bincount(row * shape[1] + column, minlength=shape[0] * shape[1]).reshape(shape).astype(float)
        self.importance, self.density_floor = (
            sample.importance(self.z[:, None]),
            sample.density_floor(self.y, len(pairs)),
        )
        self.cells = np.nonzero(self.counts * self.importance)
        self.shares = self.counts[self.cells] / max(len(row), 1)
        # Blocks of neighbours in time, as (offset, row); the row itself comes first.
        rows = subsample(len(row), _GAP_ROWS)
        blocks = rows + np.array(sorted(range(-gap, gap + 1), key=abs))[:, None]
        inside = np.clip(blocks, 0, len(row) - 1)
        self.blocks = row[inside], column[inside], (blocks == inside) & (np.abs(time[inside] - time[rows]) <= gap)

    def __call__(self, bandwidths: Floats) -> tuple[float, None]:
        a, b = bandwidths
        in_y, in_z = _gaussian(self.y, a) / a, _gaussian(self.z, b)
        if self.method.balanced:
            in_z *= _tilts(self.method, self.z, self.counts.sum(axis=0), in_z).T
            in_z = np.maximum(in_z, 0) if self.loss == "ml" else in_z
        near = self.counts @ in_z
        total, joint = near.sum(axis=0), in_y @ near
        if self.loss == "ls":
            overlap = _gaussian(self.y, a * np.sqrt(2)) / (a * np.sqrt(2))
            smoothed = overlap @ near
            square = (smoothed * near).sum(axis=0)

        def losses(row: Ints, column: Ints, present: np.ndarray) -> Floats:
            """At the points in the first line of `row` and `column`, with those in all lines left out."""
            y, z = row[0], column[0]
            left_out = in_z[column, z] * present
            rest = total[z] - left_out.sum(axis=0)
            # Past this the subtraction is mostly rounding error, and the state counts as having no neighbour.
            scale = np.divide(1, rest, out=np.zeros(len(z)), where=rest > 1e-6)
            density = (joint[y, z] - (left_out * in_y[row, y]).sum(axis=0)) * scale
            if self.loss == "ml":
                return -self.importance[z] * np.log(
                    np.maximum(density, 1e-13 * in_y[0, 0] * scale) + self.density_floor[y]
                )
            within = np.array([(overlap[line, row] * left_out).sum(axis=0) for line in row])
            removed = (left_out * (2 * smoothed[row, z] - within)).sum(axis=0)
            return self.importance[z] * ((square[z] - removed) * scale**2 - 2 * density)

        value = self.shares @ losses(self.cells[0][None], self.cells[1][None], np.ones(1))
        if len(self.blocks[0]) > 1:
            value += np.mean(losses(*self.blocks) - losses(*(table[:1] for table in self.blocks)))
        return float(value), None
