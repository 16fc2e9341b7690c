"""The standardised sample on which a criterion is computed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.kde.reference import GaussianReference
from tsdensity.kde.selectors.base import Problem
from tsdensity.kde.selectors.plugin import equal_rule
from tsdensity.kde.transitions import Transitions, as_given, rounding_step, subsample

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


def _checked_weight(weight: Callable[..., Any], centre: Floats, scales: Floats, z: Floats) -> Floats:
    values = check_numbers("What weight returns", weight(as_given(centre + z * scales)))
    if values.shape != (len(z),) or not (np.isfinite(values) & (values >= 0)).all():
        raise InputError("weight(z) must return one finite number, not negative, for each state. Correct it.")
    return values


@dataclass(frozen=True, eq=False)
class StandardisedPairs:
    """Pairs in units of their robust scales. Bandwidth vectors are (a, b₁, …) in the same units."""

    pairs: Transitions
    centre: Floats
    scales: Floats
    start: Floats
    floor: Floats
    box: Floats | None
    """The lower and upper limits of the states that count in full, or None if all do."""
    weight: Callable[[Floats], Floats] | None = None
    """A user's M(z), for standardised states, which replaces the box."""

    @classmethod
    def of(cls, problem: Problem, trim: float, weight: Callable[..., Any] | None = None) -> "StandardisedPairs":
        pairs = _without_atom(problem.transitions) if trim else problem.transitions
        survey = (pairs if len(pairs) > pairs.z.shape[1] + 2 else problem.transitions).thinned(_SURVEY)
        reference, is_number = GaussianReference.robust(survey), pairs.continuous
        scales, centre = reference.scales, np.median(survey.z, axis=0) * is_number
        start = np.full(len(scales), equal_rule(reference, GAUSSIAN, max(len(pairs), 1)))
        unsheared = problem.unsheared
        observed = survey.y if unsheared is None else unsheared[subsample(len(unsheared), _SURVEY)]
        steps = np.array([rounding_step(column) for column in (observed, *survey.z.T)]) * np.append(1, is_number)
        floor = np.maximum(_LEAST * start, steps / scales / 2)
        tail = trim / (2 * max(is_number.sum(), 1))
        limits = (np.quantile(survey.z, [tail, 1 - tail], axis=0) - centre) / scales[1:]
        box = np.where(is_number, limits, [[-np.inf], [np.inf]]) if trim else None
        standard = replace(pairs, y=(pairs.y - np.median(survey.y)) / scales[0], z=(pairs.z - centre) / scales[1:])
        own = None if weight is None else partial(_checked_weight, weight, centre, scales[1:])
        if own and not own(standard.z).any():
            raise InputError("The weight is zero at every past state, so there is nothing to cross-validate. Widen it.")
        return cls(standard, centre, scales, np.maximum(start, floor), floor, box, own)

    @property
    def _widest(self) -> Floats:
        """For each bandwidth, the λ that stands for infinity; 0 unless its variable is categorical."""
        categories = self.pairs.categories or (None,) * self.pairs.z.shape[1]
        return np.array([0, *(0 if levels is None else levels.widest for levels in categories)])

    def as_kernels_take(self, bandwidths: Floats) -> Floats:
        """A categorical variable is searched by a width w from 0 to ∞ like any other. Its λ is ∝ w²/(1 + w²)."""
        return np.where(self._widest > 0, self._widest / (1 + bandwidths**-2.0), bandwidths)

    def kernel_elasticities(self, bandwidths: Floats) -> Floats:
        """The derivative of the logarithm of each b or λ by that of the width that is searched."""
        return np.where(self.pairs.continuous, 1, 2 / (1 + bandwidths[1:] ** 2))

    def as_searched(self, bandwidths: Floats) -> Floats:
        """The inverse of `as_kernels_take`."""
        return np.where(self._widest > 0, np.maximum(self._widest / bandwidths - 1, 1e-12) ** -0.5, bandwidths)

    def importance(self, z: Floats) -> Floats:
        """M(z): 1 in the box, falling to 0 just outside it, so that the criterion is continuous in the data."""
        if self.weight is not None:
            return self.weight(z)
        if self.box is None:
            return np.ones(len(z))
        outside = np.maximum(self.box[0] - z, z - self.box[1]).max(axis=1)
        return np.clip(1 - outside / _RAMP, 0, 1)

    def density_floor(self, y: Floats, count: int) -> Floats:
        """What is added to a density before its logarithm, so that one isolated value cannot set the bandwidth."""
        return np.full(len(y), 1e-300) if self.box is None else 1 / (count * np.pi * (1 + y * y))
