"""Distributions as their quantiles at fixed levels: the form in which they are averaged and drawn from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.mixture import CompiledMixture, Mixture

_SPACING, _REACH = 0.125, 4.75
SCORES = np.arange(-_REACH, _REACH + _SPACING / 2, _SPACING)
"""The levels as normal scores. They reach to one in a million."""

LEVELS = ndtr(SCORES)
MASSES = softmax(-(SCORES**2) / 2)
"""The probability that each quantile stands for."""

_OVERLAP = 0.65
"""A kernel's width over the distance to its neighbour. The density then ripples by under 0.1%."""

_UNFORESEEN = 1e-5
"""The mass of one very wide kernel, which keeps the log score of a wild outcome in proportion."""


@compiled
def _draw(quantiles: Floats, rows: Ints, scores: Floats) -> Floats:
    values = np.empty(len(scores))
    for path in range(len(scores)):
        place = (scores[path] + _REACH) / _SPACING
        place = min(place if place > 0 else 0.0, quantiles.shape[1] - 1 - 1e-9)
        lower = int(place)
        below = quantiles[rows[path], lower]
        values[path] = below + (place - lower) * (quantiles[rows[path], lower + 1] - below)
    return values


class QuantileTable(NamedTuple):
    """In each row, the probability `atom` of a point mass, and the `quantiles` of the rest at `LEVELS`."""

    quantiles: Floats
    atom: Floats

    def take(self, rows: Ints) -> "QuantileTable":
        return QuantileTable(self.quantiles[rows], self.atom[rows])

    def draw(self, rows: Ints, scores: Floats) -> Floats:
        """The value off the point mass that each standard normal score stands for, in the given row."""
        return _draw(self.quantiles, rows, scores)

    def smoothed(self) -> Mixture:
        """A Gaussian kernel at each quantile, as wide as the step to its neighbours."""
        quantiles = self.quantiles
        middle = self.quantiles[:, [len(SCORES) // 2]]
        size = np.abs(quantiles - middle) @ MASSES[:, None]
        size = np.maximum(size, 1e-12 * np.abs(middle) + 1e-150)
        steps = np.pad(np.maximum(np.diff(quantiles), 1e-4 * size), [(0, 0), (1, 1)], mode="edge")
        # The harmonic mean keeps a kernel at the edge of a mode out of the valley beside it.
        widths = 2 * _OVERLAP / (1 / steps[:, 1:] + 1 / steps[:, :-1])
        # Drawing the centres in takes back the variance that the kernels add.
        centres = quantiles - SCORES * widths * (_OVERLAP * _SPACING / 2)
        weights = np.tile(np.append((1 - _UNFORESEEN) * MASSES, _UNFORESEEN), (len(quantiles), 1))
        return Mixture(GAUSSIAN, weights, np.hstack([centres, middle]), np.hstack([widths, 10 * size]))


def mixed(tables: Sequence[QuantileTable], weights: Floats) -> Mixture:
    """The part off the point mass of a mixture of tables."""
    parts = [table.smoothed() for table in tables]
    shares = np.hstack([w * (1 - t.atom[:, None]) * p.weights for w, t, p in zip(weights, tables, parts, strict=True)])
    centres = np.hstack([part.centres for part in parts])
    scales = np.hstack([part.scales for part in parts])
    return CompiledMixture(GAUSSIAN, shares / shares.sum(axis=1, keepdims=True), centres, scales)
