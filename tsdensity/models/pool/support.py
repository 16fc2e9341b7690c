"""Where a forecast may put its mass: bounds, a sign that the series has never had, and exact zeros."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.mixture import Mixture
from tsdensity.distributions.pooled import Pooled

_FREQUENT = 0.05


def has_frequent_zeros(values: Floats) -> bool:
    """Whether zeros are common, and either the floor of the series or more common than rounding explains."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    zeros, others = counts[distinct == 0].sum(), counts[distinct != 0]
    if zeros < max(_FREQUENT * counts.sum(), 2):
        return False
    return bool(distinct[0] == 0 or zeros > 2 * others.max(initial=0))


def _normalised(mixture: Mixture, weights: Floats, columns: slice = slice(None)) -> Mixture:
    parts = weights / weights.sum(axis=1, keepdims=True), mixture.centres[:, columns], mixture.scales[:, columns]
    return Mixture(mixture.kernel, *parts)


@dataclass(frozen=True)
class Support:
    """`leak` is the mass that a series which has never been negative leaves free to go below zero; else it is None.

    It keeps the log score finite on the day that the series does turn negative.
    """

    bounds: Bounds
    leak: float | None

    @property
    def limits(self) -> Bounds:
        return self.bounds if self.leak is None else Bounds(max(self.bounds.lower, 0), self.bounds.upper)

    def confine(self, mixture: Mixture, zero: Floats | None, loose: slice = slice(None)) -> Distribution:
        """A proper distribution from kernels and the probability of zero. The leak comes from the `loose` kernels."""
        rest = self._continuous(_normalised(mixture, mixture.weights), loose)
        return rest if zero is None else Inflated(rest, zero, np.zeros((1, 1)))

    def _continuous(self, mixture: Mixture, loose: slice) -> Continuous:
        if not self.leak or self.limits == self.bounds:
            return self.limits.confine(mixture)
        weights, available = mixture.weights.copy(), mixture.weights[:, loose].sum(axis=1, keepdims=True)
        leak = np.minimum(self.leak, available / 2)
        weights[:, loose] *= 1 - leak / available
        free = _normalised(mixture, mixture.weights[:, loose], loose)
        parts = self.limits.confine(_normalised(mixture, weights)), self.bounds.confine(free)
        return Pooled(parts, np.hstack([1 - leak, leak]))
