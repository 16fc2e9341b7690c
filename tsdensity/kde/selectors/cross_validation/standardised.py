"""The standardised sample on which a criterion is computed."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.kde.reference import GaussianReference
from tsdensity.kde.selectors.base import Problem
from tsdensity.kde.selectors.plugin import equal_rule
from tsdensity.kde.transitions import Transitions, rounding_step, subsample

_SURVEY = 20_000
"""Scales, quantiles and ties are read from this many pairs."""
_RAMP = 0.25
_LEAST = 0.02
"""No bandwidth falls below this share of the Gaussian rule."""


def _without_atom(pairs: Transitions) -> Transitions:
    """Drop the pairs that end in one value far more frequent than any other: it has no density to smooth."""
    values, counts = np.unique(pairs.thinned(_SURVEY).y, return_counts=True)
    runner_up, most = np.sort(np.append(counts, 0))[-2:]
    if most < max(5 * runner_up, 0.01 * counts.sum()):
        return pairs
    return pairs.take(pairs.y != values[counts.argmax()])


@dataclass(frozen=True, eq=False)
class StandardisedPairs:
    """Pairs in units of their robust scales. Bandwidth vectors are (a, b₁, …) in the same units."""

    pairs: Transitions
    scales: Floats
    start: Floats
    floor: Floats
    box: Floats | None
    """The lower and upper limits of the states that count in full, or None if all do."""

    @classmethod
    def of(cls, problem: Problem, trim: float) -> "StandardisedPairs":
        pairs = _without_atom(problem.transitions) if trim else problem.transitions
        survey = (pairs if len(pairs) > pairs.z.shape[1] + 2 else problem.transitions).thinned(_SURVEY)
        reference, centre = GaussianReference.robust(survey), np.median(survey.z, axis=0)
        scales = reference.scales
        start = np.full(len(scales), equal_rule(reference, GAUSSIAN, max(len(pairs), 1)))
        observed = (
            survey.y if problem.unsheared is None else problem.unsheared[subsample(len(problem.unsheared), _SURVEY)]
        )
        steps = np.array([rounding_step(column) for column in (observed, *survey.z.T)])
        floor = np.maximum(_LEAST * start, steps / scales / 2)
        tail = trim / (2 * len(centre))
        box = (np.quantile(survey.z, [tail, 1 - tail], axis=0) - centre) / scales[1:] if trim else None
        standard = Transitions((pairs.y - np.median(survey.y)) / scales[0], (pairs.z - centre) / scales[1:], pairs.time)
        return cls(standard, scales, np.maximum(start, floor), floor, box)

    def importance(self, z: Floats) -> Floats:
        """M(z): 1 in the box, falling to 0 just outside it, so that the criterion is continuous in the data."""
        if self.box is None:
            return np.ones(len(z))
        outside = np.maximum(self.box[0] - z, z - self.box[1]).max(axis=1)
        return np.clip(1 - outside / _RAMP, 0, 1)

    def cushion(self, y: Floats, count: int) -> Floats:
        """What is added to a density before its logarithm, so that one lonely value cannot set the bandwidth."""
        return np.full(len(y), 1e-300) if self.box is None else 1 / (count * np.pi * (1 + y * y))
