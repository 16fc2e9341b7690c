"""The Gaussian criteria and their gradients by compiled loops, over the pairs of transitions that are within reach."""

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.kde.selectors.cross_validation import loops
from tsdensity.kde.selectors.cross_validation.standardised import StandardisedPairs
from tsdensity.kde.transitions import Transitions
from tsdensity.kde.weights import METHODS, Method

_CODES = {METHODS["nw"]: loops.NADARAYA_WATSON, METHODS["ll"]: loops.LOCAL_LINEAR, METHODS["wnw"]: loops.WEIGHTED}
_CELLS_PER_BANDWIDTH, _OVERLAP_REACH = 8, 7
_FARTHEST = 1e9
"""In bandwidths. The square of anything farther could overflow in single precision."""


def _windows(ordered: Floats, width: float) -> Ints:
    return np.searchsorted(ordered, ordered[:, None] + loops.REACH * width * np.array([-1, 1]) * (1 + 1e-9))


def pairs_within_reach(pairs: Transitions, bandwidths: Floats) -> int:
    """How many pairs of transitions a `Windowed` criterion visits at these bandwidths."""
    return int(np.diff(_windows(np.sort(pairs.z[:, bandwidths[1:].argmin()]), bandwidths[1:].min())).sum())


class Windowed:
    """The mean loss on some `pairs`, which are sorted by the variable that is narrowest at the bandwidths `near`.

    For least squares the values are rounded to an eighth of the a that it is near.
    """

    def __init__(
        self, sample: StandardisedPairs, pairs: Transitions, method: Method, loss: str, gap: int, near: Floats
    ) -> None:
        self.lead, self.method, count = int(near[1:].argmin()), _CODES[method], len(pairs)
        order = np.argsort(pairs.z[:, self.lead], kind="stable")
        self.y, self.z = pairs.y[order], pairs.z[order]
        self.importance, self.cushion = sample.importance(self.z), sample.cushion(self.y, count)
        nearby = np.clip(order[:, None] + np.arange(-gap, gap + 1), 0, count - 1)
        is_close = np.abs(pairs.time[nearby] - pairs.time[order, None]) <= gap
        self.excluded = np.argsort(order)[np.where(is_close, nearby, order[:, None])]
        self.step = near[0] / _CELLS_PER_BANDWIDTH if loss == "ls" else None
        if self.step:
            self.nodes, self.slots = np.unique(np.rint(self.y / self.step), return_inverse=True)
            self.y = self.step * self.nodes[self.slots]

    def _lattice(self, a: float) -> tuple[Ints, Floats]:
        """Each value's cell, with empty stretches cut to the kernel's reach, and K ∗ K by cells with its growth."""
        if not self.step:
            return np.empty(0, np.uint32), np.empty((2, 0), np.float32)
        reach = int(min(_OVERLAP_REACH * a / self.step, np.ptp(self.nodes), 64 * _CELLS_PER_BANDWIDTH)) + 1
        cells = np.cumsum(np.minimum(np.diff(self.nodes, prepend=-np.inf), reach + 1)).astype(np.uint32)
        u = np.arange(-reach, reach + 1) * self.step / a
        return cells[self.slots], (GAUSSIAN.convolution(u) / a * [np.ones(len(u)), u * u / 2 - 1]).astype(np.float32)

    def __call__(self, bandwidths: Floats) -> tuple[float, Floats]:
        """The criterion, and its derivatives by the logarithms of the bandwidths."""
        a, b = float(bandwidths[0]), bandwidths[1:]
        y, z = (np.clip(table, -_FARTHEST, _FARTHEST).astype(np.float32, "C") for table in (self.y / a, (self.z / b).T))
        windows = _windows(self.z[:, self.lead], b[self.lead])
        totals = loops.criterion(
            y, z, self.excluded, self.importance, self.cushion, windows, a, self.method, *self._lattice(a)
        )
        return float(totals[0] / len(y)), totals[1:] / len(y)
