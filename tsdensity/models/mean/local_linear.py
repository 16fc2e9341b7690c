"""A nonlinear mean, by local linear regression on the latest values."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.kde.residuals.density import single
from tsdensity.kde.residuals.sums import nearest
from tsdensity.kde.transitions import Transitions, lagged
from tsdensity.models.mean.base import Mean, MeanFilter, MeanSample

_LAGS, _NEIGHBOURS = (1, 2, 3, 5, 8), (15, 40, 120)
_JUDGED, _ANCHORS, _LATEST = 150, 600, 5000
"""Settings are judged at so many states, and the fit is kept at so many, among so many of the latest."""

_RIDGE = 0.01
"""As a share of the neighbours' mean squared distance. It steadies slopes across a thin cloud of states."""

_MARGIN = 0.05
"""Means stay within the past range, widened by this share: a line far from its neighbours says nothing."""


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


def _lines(pairs: Transitions, anchors: Floats, distances: Floats, neighbours: np.ndarray) -> Floats:
    """At each anchor the intercept and slopes of a regression on its neighbours, with Epanechnikov weights."""
    weights = 1.001 - (distances / (distances[:, -1:] + 1e-12)) ** 2
    design = np.concatenate([np.ones((*neighbours.shape, 1)), pairs.z[neighbours] - anchors[:, None]], axis=2)
    weighted = design.mT * weights[:, None]
    ridge = _RIDGE * np.vecdot(weights, distances**2) / anchors.shape[1] + 1e-9
    gram = weighted @ design + ridge[:, None, None] * np.diag(np.arange(design.shape[2]) > 0)
    return np.linalg.solve(gram, weighted @ pairs.y[neighbours][..., None])[..., 0]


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
        for lags in _LAGS:
            some = Transitions(pairs.y, pairs.z[:, :lags], pairs.time)
            judged = some.thinned(_JUDGED)
            distances, neighbours = self._others(some, judged, counts[-1])
            for count in (count for count in counts if count >= 4 * lags):
                lines = _lines(some, judged.z, distances[:, :count], neighbours[:, :count])
                losses[lags, count] = np.abs(judged.y - lines[:, 0]).mean()
        lags, count = min(losses, key=losses.__getitem__)
        some = Transitions(pairs.y, pairs.z[:, :lags], pairs.time)
        anchors = some.thinned(_ANCHORS)
        margin = _MARGIN * np.ptp(pairs.y)
        lines = _lines(some, anchors.z, *self._others(some, anchors, count))
        # A transition at an anchor has no part in its own line; the others have.
        size = (len(pairs) - len(anchors)) * (lags + 1) / count
        return LocalLinearFilter(anchors.z, lines, pairs.y.min() - margin, pairs.y.max() + margin, count, size)

    @staticmethod
    def _others(pairs: Transitions, among: Transitions, count: int) -> tuple[Floats, np.ndarray]:
        """The distances and numbers of the pairs nearest to each of `among`, without itself."""
        distances, neighbours = KDTree(pairs.z).query(among.z, count + 1)
        order = np.argsort(pairs.time[neighbours] == among.time[:, None], axis=1, kind="stable")[:, :-1]
        return np.take_along_axis(distances, order, 1), np.take_along_axis(neighbours, order, 1)
