"""A nonlinear mean, by local linear regression on the latest values."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.cholesky import back_substitute, factorise
from tsdensity._util.compiled import compiled
from tsdensity._util.errors import InputError
from tsdensity._util.storable import storable
from tsdensity.kde.residuals.density import single
from tsdensity.kde.residuals.sums import nearest
from tsdensity.kde.transitions import Transitions, lagged, subsample
from tsdensity.models.mean.base import Mean, MeanFilter, MeanSample

_LAGS, _NEIGHBOURS = (1, 2, 3, 5, 8), (15, 40, 120)
_JUDGED, _ANCHORS, _LATEST = 150, 600, 5000
"""Settings are judged at this many states, and the fit is kept at this many, among this many of the latest."""

_RIDGE = 0.01
"""As a share of the neighbours' mean squared distance. It steadies slopes across a thin cloud of states."""

_REACH = 1.001
"""Weights end at this multiple of the last neighbour's squared distance, so that equally far ones still count."""

_MARGIN = 0.05
"""Means stay within the past range, widened by this share: a line far from its neighbours says nothing."""


@storable
@dataclass(frozen=True, eq=False)
class LocalLinearFilter(MeanFilter):
    """A line at each of some past states. A state takes that of the nearest, at a cost that no history raises."""

    anchors: Floats
    lines: Floats
    lowest: float
    highest: float
    neighbours: int
    coefficients: float

    def start(self) -> Floats:
        """The latest values, newest first."""
        return np.full((1, self.anchors.shape[1]), (self.lowest + self.highest) / 2)

    def advance(self, state: Floats, values: Floats, exog: Floats) -> Floats:
        lags = self.anchors.shape[1]
        run = np.vstack([state[:, ::-1].T, values])
        states = np.stack([run[lags - lag : len(run) - lag].ravel() for lag in range(lags)], axis=1)
        state[:] = states[-len(state) :]
        cells = nearest(single(states), single(self.anchors))
        means = self.lines[cells, 0] + np.vecdot(states - self.anchors[cells], self.lines[cells, 1:])
        return means.clip(self.lowest, self.highest).reshape(values.shape)

    @property
    def size(self) -> float:
        return self.coefficients

    def describe(self) -> str:
        return f"local linear in {self.anchors.shape[1]} lag(s), on {self.neighbours} neighbours"


@compiled
def _lines(states: Floats, targets: Floats, anchors: Floats, squares: Floats, reaches: Floats) -> Floats:
    """At each anchor the intercept and slopes of a regression with Epanechnikov weights.

    `squares` are the squared distances (anchors, states), and `reaches` those at which each anchor's weights end.
    """
    size = states.shape[1] + 1
    lines = np.empty((len(anchors), size))
    near = np.empty(len(states) + 1, np.uint64)
    columns = np.empty((size + 1, len(states)))
    gram = np.empty((size + 1, size))
    for anchor in range(len(anchors)):
        count = np.uint64(0)
        for row in range(len(states)):
            near[count] = row
            count += np.uint64(squares[anchor, row] < reaches[anchor])
        spread = 0.0
        for j in range(count):
            weight = 1 - squares[anchor, near[j]] / reaches[anchor]
            spread += weight * squares[anchor, near[j]]
            columns[0, j] = math.sqrt(weight)
            columns[size, j] = columns[0, j] * targets[near[j]]
        for k in range(1, size):
            for j in range(count):
                columns[k, j] = columns[0, j] * (states[near[j], k - 1] - anchors[anchor, k - 1])
        for k in range(size + 1):
            for other in range(min(k + 1, size)):
                total = _RIDGE * spread / (size - 1) + 1e-9 if k == other > 0 else 0.0
                for j in range(count):
                    total += columns[k, j] * columns[other, j]
                gram[k, other] = total
        factorise(gram, size, size + 1)
        back_substitute(gram, gram[size])
        for k in range(size):
            lines[anchor, k] = gram[size, k]
    return lines


def _left_out_lines(pairs: Transitions, rows: Ints, counts: list[int]) -> list[Floats]:
    """The lines at some of the pairs' states, from each number of nearest others. Ties with the last of those count."""
    anchors = pairs.z[rows]
    squares = cdist(anchors, pairs.z, "sqeuclidean")
    squares[np.arange(len(rows)), rows] = np.inf
    least = np.sort(np.partition(squares, counts[-1] - 1)[:, : counts[-1]])
    return [_lines(pairs.z, pairs.y, anchors, squares, _REACH * least[:, count - 1] + 1e-24) for count in counts]


@dataclass(frozen=True)
class LocalLinear(Mean):
    """μ(z) is the intercept of a weighted regression on Zᵢ − z among the k states nearest to z.

    This is Farmer and Sidorowich's (1987) predictor. Leave-one-out cross-validation chooses k and the number of lags.
    """

    def estimate(self, sample: MeanSample) -> MeanFilter:
        targets = np.where(sample.weights > 0, sample.values, np.nan)[1:]
        pairs = Transitions.complete(targets, lagged(sample.values, tuple(range(1, max(_LAGS) + 1)))[:-1])
        pairs = pairs.take(slice(-_LATEST, None))
        losses = {}
        counts = [count for count in _NEIGHBOURS if count < len(pairs)]
        if not counts:
            raise InputError(
                f"The series is too short: a local linear fit needs {_NEIGHBOURS[0] + max(_LAGS) + 1} values in a row."
            )
        each = {lags: replace(pairs, z=np.ascontiguousarray(pairs.z[:, :lags])) for lags in _LAGS}
        judged = subsample(len(pairs), _JUDGED)
        for lags, some in each.items():
            if enough := [count for count in counts if count >= 4 * lags]:
                for count, lines in zip(enough, _left_out_lines(some, judged, enough), strict=True):
                    losses[lags, count] = np.abs(pairs.y[judged] - lines[:, 0]).mean()
        lags, count = min(losses, key=losses.__getitem__)
        anchors = subsample(len(pairs), _ANCHORS)
        lines = _left_out_lines(each[lags], anchors, [count])[0]
        margin = _MARGIN * np.ptp(pairs.y)
        # A transition at an anchor has no part in its own line; the others have.
        size = (len(pairs) - len(anchors)) * (lags + 1) / count
        states, lines = each[lags].z[anchors].astype(np.float32), lines.astype(np.float32)
        return LocalLinearFilter(states, lines, pairs.y.min() - margin, pairs.y.max() + margin, count, size)
