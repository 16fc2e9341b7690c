"""Means that do not move, for returns."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.storable import storable
from tsdensity.models.mean.base import Mean, MeanFilter, MeanSample, antithetic_normals


@storable
@dataclass(frozen=True, eq=False)
class ConstantFilter(MeanFilter):
    """The draws of the mean."""

    means: Floats

    def start(self) -> Floats:
        return self.means[:, None].copy()

    def advance(self, state: Floats, values: Floats, exog: Floats) -> Floats:
        return np.tile(state[:, 0], (len(values), 1))

    def describe(self) -> str:
        return "constant" if len(self.means) > 1 else "zero"


@dataclass(frozen=True)
class ZeroMean(Mean):
    """μ = 0."""

    def estimate(self, sample: MeanSample) -> MeanFilter:
        return ConstantFilter(np.array([sample.zero]))


@dataclass(frozen=True)
class ConstantMean(Mean):
    """μ = Σ wₜxₜ / Σ wₜ, with weights inverse to the variances, and drawn from its normal sampling distribution."""

    reweighted = True

    def estimate(self, sample: MeanSample) -> MeanFilter:
        shares = sample.precisions / sample.precisions.sum()
        values = sample.values
        mean = shares @ values
        return ConstantFilter(mean + np.linalg.norm(shares * (values - mean)) * antithetic_normals(1)[:, 0])
